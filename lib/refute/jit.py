"""numba compilation with a disk cache that cannot go stale."""

import ast
import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
from llvmlite import binding
from numba.core import serialize, types
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult

from refute.background import interruptibly
from refute.files import read_cache, write_cache

# Reordering and fusing are allowed; NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
}
_WAITING = "Compiling a solver (once, about 10 s)"
_THIS_FILE = Path(__file__)


@cache
def fingerprint(module: Path) -> str:
    """A hash of a module and of all that it imports from the library, however indirectly."""
    found, pending = {_THIS_FILE}, [module]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _imports(path)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(found))).hexdigest()[:16]


@cache
def _imports(module: Path) -> list[Path]:
    """The library's files that a module imports at its top, where compiled code can see them."""
    names = []
    top = re.split(rb"\n(?:def |class |@)", module.read_bytes(), maxsplit=1)[0]
    for node in ast.parse(top).body:
        if isinstance(node, ast.ImportFrom):
            names += [str(node.module), *(f"{node.module}.{one.name}" for one in node.names)]
        elif isinstance(node, ast.Import):
            names += [one.name for one in node.names]
    parts = (name.split(".") for name in names)
    stems = [_THIS_FILE.parent.joinpath(*rest) for first, *rest in parts if first == "refute"]
    files = [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py")]
    return [path for path in files if path.is_file()]


class _DiskCache(NullCache):
    """One checked file for each function, signature and processor.

    numba's own cache watches only the file that defines a function, loads damaged machine code,
    and numbers its files in a shared index, so that one processor can be handed another's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        source = fingerprint(Path(inspect.getfile(function)))
        versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        self._function = function.__module__, function.__qualname__, source, versions

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        stored = read_cache("solvers", self._key(signature, context.codegen()))
        return None if stored is None else CompileResult._rebuild(context, *pickle.loads(stored))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses that hold in this process only
            stored = serialize.dumps(compiled._reduce())
            write_cache("solvers", self._key(signature, compiled.codegen), stored)

    def _key(self, signature: Any, codegen: Any) -> object:
        return self._function, [str(kind) for kind in signature], codegen.magic_tuple()


def jit(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use and keep the machine code on disk."""
    dispatcher: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _DiskCache(function)
    dispatcher._compile_for_args = partial(interruptibly, _WAITING, dispatcher._compile_for_args)
    return dispatcher


class _ForCallers(JITCodeLibrary):
    """Instructions that only callers turn into machine code.

    numba would optimise and translate each helper, and again with every helper above it.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # which is kept
        names = (one.name for one in self._final_module.global_variables)
        slots = (f'@"{name}" = common global i64 0' for name in names if "NumbaEnv" in name)
        self._final_module, self._finalized = binding.parse_assembly("\n".join(slots)), False


class _HelperCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _ForCallers(target.codegen(), "helper"), *rest)


def inner(function: Callable[..., Any]) -> Any:
    """Compile a helper of `jit` functions. It counts no references, so it cannot allocate."""
    bare: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(pipeline_class=_HelperCompiler, **bare, **_OPTIONS)(function)
    for_types = dispatcher.get_call_template

    def once_for_all_constants(arguments: Any, named: Any) -> Any:
        return for_types(tuple(map(types.unliteral, arguments)), named)

    dispatcher.get_call_template = once_for_all_constants
    return dispatcher
