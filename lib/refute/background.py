"""Let Ctrl-C through while a long call into foreign code is under way."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from threading import Thread
from typing import Any, TypeVar

from refute.progress import held_up
from refute.threads import heed

Value = TypeVar("Value")


def interruptibly(label: str, function: Callable[..., Value], *arguments: Any) -> Value:
    """`function(*arguments)`, in a thread that Ctrl-C leaves behind to finish unobserved.

    Python acts on a signal only between calls, and one call to LLVM can take many seconds.
    """
    outcome: Future[Value] = Future()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    with held_up(label):
        while not outcome.done():
            wait([outcome], timeout=0.1)  # on Windows, an endless wait is deaf to Ctrl-C
            heed()
    return outcome.result()
