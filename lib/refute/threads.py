"""Numbered tasks on threads, for work that is mostly compiled. They start at once and share memory.

The threads take turns: one runs Python, while the others are inside `alongside`. So nothing else
needs to be safe for threads. A task must not wait for a lock that is held across `alongside`,
as that of a `cached_property` is in Python 3.11.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Semaphore, Thread, local
from typing import Any, TypeVar

from refute.local_workers import Outcomes, Tasks

Value = TypeVar("Value")

_BRIEF = 0.003  # seconds: with shorter tasks, passing the turn costs more than it gains


class _Crew(local):
    """What the threads of one job share. Any other thread has neither."""

    turn: Any = None
    is_ended: Event | None = None


class _Ended(BaseException):
    """Nobody waits for the task any more."""


_crew = _Crew()


def on_threads(tasks: Tasks, count: int) -> Outcomes:
    """This thread is one of them. The others join in unless the first task proves brief."""
    waiting, turn, is_ended, is_brief = deque(tasks.items()), Semaphore(), Event(), Event()
    finished = deque[tuple[int, Any]]()
    errors: list[BaseException] = []

    def do_next() -> None:
        number, task = waiting.popleft()
        finished.append((number, task()))
        is_brief.set()

    def help_out() -> None:
        if is_brief.wait(_BRIEF):
            return
        with _in_crew(turn, is_ended):
            try:
                while waiting and not is_ended.is_set():
                    do_next()
            except BaseException as error:
                errors.append(error)
                is_ended.set()

    helpers = [Thread(target=help_out, daemon=True) for _ in range(min(count, len(tasks)) - 1)]
    for helper in helpers:
        helper.start()
    try:
        while waiting or any(helper.is_alive() for helper in helpers) or finished:
            with suppress(_Ended), _in_crew(turn, is_ended):
                if waiting:
                    do_next()
            for helper in () if waiting else helpers:
                helper.join(0.1)
            if errors:
                raise errors[0]
            while finished:
                yield finished.popleft()
    finally:
        is_ended.set()
        is_brief.set()
        for helper in helpers:
            helper.join()


@contextmanager
def _in_crew(turn: Semaphore, is_ended: Event) -> Iterator[None]:
    with turn:
        _crew.turn, _crew.is_ended = turn, is_ended
        try:
            yield
        finally:
            _crew.turn = _crew.is_ended = None


def alongside(function: Callable[..., Value], *arguments: Any) -> Value:
    """Call compiled code that touches only its arguments, and let another thread have its turn."""
    if _crew.turn is None:
        return function(*arguments)
    _crew.turn.release()
    try:
        return function(*arguments)
    finally:
        _crew.turn.acquire()
        heed()


def heed() -> None:
    """Long compiled work calls this, which also lets Python act on Ctrl-C."""
    if _crew.is_ended and _crew.is_ended.is_set():
        raise _Ended
