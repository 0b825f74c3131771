"""Vector arithmetic and pointers for the numba solvers.

A block is eight lanes. Smooth PCA puts a matrix in each. In a simulation,
every quantity has lanes: its value in lane 0, then its derivative by each fitted parameter that
the run carries. Their number, the width, is padded to whole blocks of eight. An array holds the
first block of each of its rows, then the second of each, and so on. So one piece of code serves
any width, and works a block at a time.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

BLOCK = 8
_DOUBLE, _INDEX, INTEGER = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(_DOUBLE, BLOCK)
# (time, phase, earlier phase, states, constants, results, Jacobian or null, width)
MODEL_FUNCTION = ir.FunctionType(
    ir.VoidType(), [_DOUBLE] * 3 + [_DOUBLE.as_pointer()] * 4 + [INTEGER]
)
_POINTER = types.CPointer(types.float64)


def padded(count: int) -> int:
    return -(-count // BLOCK) * BLOCK


def emit_splat(builder: ir.IRBuilder, value: Any) -> Any:
    one = builder.insert_element(ir.Constant(VECTOR, ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(_INDEX, BLOCK), None))


def emit_block_address(builder: ir.IRBuilder, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), VECTOR.as_pointer())


@contextmanager
def emit_block_loop(builder: ir.IRBuilder, width: Any) -> Iterator[Any]:
    """A loop over the blocks of a row, which has at least one. Yields the first lane of each."""
    entry, loop, end = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    offset = builder.phi(INTEGER)
    yield offset
    following = builder.add(offset, INTEGER(BLOCK))
    offset.add_incoming(INTEGER(0), entry)
    offset.add_incoming(following, builder.block)
    builder.cbranch(builder.icmp_unsigned("<", following, width), loop, end)
    builder.position_at_end(end)


class _BlockType(types.Type):
    def __init__(self) -> None:
        super().__init__("Block")


_BLOCK = _BlockType()
register_model(_BlockType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _primitive(signature: Any, emit: Callable[..., Any]) -> Any:
    """A function for compiled code, with one signature and the instructions that `emit` writes."""

    def function(*arguments: Any) -> Any:
        raise NotImplementedError("only compiled code can call this")

    typers: dict[int, Any] = {
        1: lambda a: signature,
        2: lambda a, b: signature,
        3: lambda a, b, c: signature,
        9: lambda a, b, c, d, e, f, g, h, i: signature,
    }
    type_callable(function)(lambda context: typers[len(signature.args)])

    @lower_builtin(function, *signature.args)
    def lower(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        result = emit(builder, *arguments)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return function


def _emit_intrinsic(name: str, builder: ir.IRBuilder, block: Any) -> Any:
    kind = ir.FunctionType(VECTOR, [VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{BLOCK}f64")
    return builder.call(function, [block])


def _emit_where_positive(builder: ir.IRBuilder, test: Any, then: Any, otherwise: Any) -> Any:
    is_positive = builder.fcmp_ordered(">", test, ir.Constant(VECTOR, None))
    return builder.select(is_positive, then, otherwise)


def _emit_total(builder: ir.IRBuilder, block: Any) -> Any:
    kind = ir.FunctionType(_DOUBLE, [_DOUBLE, VECTOR])
    add = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.vector.reduce.fadd.v{BLOCK}f64"
    )
    return builder.call(add, [_DOUBLE(-0.0), block], fastmath=("reassoc",))


load = _primitive(
    _BLOCK(_POINTER, types.intp), lambda b, p, i: b.load(emit_block_address(b, p, i), align=8)
)
store = _primitive(
    types.void(_POINTER, types.intp, _BLOCK),
    lambda b, p, i, block: b.store(block, emit_block_address(b, p, i), align=8),
)
splat = _primitive(_BLOCK(types.float64), emit_splat)
magnitude = _primitive(_BLOCK(_BLOCK), partial(_emit_intrinsic, "fabs"))
root = _primitive(_BLOCK(_BLOCK), partial(_emit_intrinsic, "sqrt"))
where_positive = _primitive(_BLOCK(_BLOCK, _BLOCK, _BLOCK), _emit_where_positive)
total = _primitive(types.float64(_BLOCK), _emit_total)
lane = _primitive(types.float64(_BLOCK, types.intp), lambda b, x, i: b.extract_element(x, i))
shift = _primitive(_POINTER(_POINTER, types.intp), lambda b, p, i: b.gep(p, [i]))
at_address = _primitive(_POINTER(types.intp), lambda b, i: b.inttoptr(i, _DOUBLE.as_pointer()))
integers_at = _primitive(
    types.CPointer(types.int64)(types.intp), lambda b, i: b.inttoptr(i, INTEGER.as_pointer())
)
call = _primitive(
    types.void(types.intp, *[types.float64] * 3, *[_POINTER] * 4, types.intp),
    lambda b, address, *rest: b.call(b.inttoptr(address, MODEL_FUNCTION.as_pointer()), rest),
)


def heed_signals() -> None:
    """Call `refute.threads.heed`. What it raises passes up through all compiled callers."""
    raise NotImplementedError("only compiled code can call this")


type_callable(heed_signals)(lambda context: lambda: types.void)


@lower_builtin(heed_signals)
def _lower_heed_signals(context: Any, builder: ir.IRBuilder, *_: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    module = python.import_module(context.insert_const_string(builder.module, "refute.threads"))
    returned = python.call_method(module, "heed")
    python.decref(module)
    python.decref(returned)
    python.gil_release(lock)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
        context.call_conv.return_exc(builder)
    return context.get_dummy_value()


def _define_arithmetic(python_operator: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return (
            _BLOCK if _BLOCK in (left, right) and {left, right} <= {_BLOCK, types.float64} else None
        )

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        blocks = [x if x.type == VECTOR else emit_splat(builder, x) for x in arguments]
        return getattr(builder, instruction)(*blocks, flags=("contract",))

    type_callable(python_operator)(lambda context: typer)
    for pair in ((_BLOCK, _BLOCK), (_BLOCK, types.float64), (types.float64, _BLOCK)):
        lower_builtin(python_operator, *pair)(lower)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
