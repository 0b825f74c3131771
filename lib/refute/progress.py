"""A bar for work that lasts, wherever somebody is watching: in a terminal or a notebook."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread
from typing import Any

_PATIENCE = 1.0  # seconds before a bar appears
_TICK = 0.25
_labels: list[str] = []  # of the bar, then of the work within it
inside_task = ContextVar("inside_task", default=False)  # there, the whole work has its bar


@contextmanager
def showing(label: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps. Without a label, nothing is shown.

    A thread draws the bar, so that it appears and its clock runs during a long first step too.
    There is one bar at a time.
    """
    began, ended, done = time.time(), Event(), 0

    def advance() -> None:
        nonlocal done
        done += 1

    def draw() -> None:
        if ended.wait(_PATIENCE):
            return
        with _bar(label, total) as bar:
            bar.start_t = began
            while True:
                bar.n, bar.postfix = done, "".join(_labels[1:2])
                bar.refresh()
                if ended.wait(_TICK):
                    return

    is_watched = _is_notebook() or (sys.stderr and sys.stderr.isatty())
    if not (label and is_watched) or inside_task.get() or _labels:
        yield advance
        return
    _labels.append(label)
    (thread := Thread(target=draw, daemon=True)).start()
    try:
        yield advance
    finally:
        ended.set()
        thread.join()
        _labels.clear()


@contextmanager
def held_up(cause: str) -> Iterator[None]:
    """Name a wait beside the bar of the work that it delays, or else by itself."""
    if not _labels:
        with showing(cause):
            yield
        return
    _labels.append(cause)
    try:
        yield
    finally:
        _labels[1:] = [label for label in _labels[1:] if label != cause]


def _is_notebook() -> bool:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return hasattr(shell, "kernel")


def _bar(label: str, total: int | None) -> Any:
    """The environment variable TQDM_DISABLE turns it off."""
    from tqdm import tqdm

    counted = "{desc}: {bar:20} {n_fmt}/{total_fmt}, {remaining} left{postfix}"
    # As text that is wiped afterwards, it leaves nothing in a saved notebook.
    file = sys.stdout if _is_notebook() else sys.stderr
    form = counted if total else "{desc}: {elapsed}{postfix}"
    return tqdm(desc=label, total=total, bar_format=form, smoothing=0, leave=False, file=file)
