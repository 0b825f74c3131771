"""One way to spread work: here, over threads or local processes, or over a Dask cluster."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from typing import TypeVar

from refute.dask_workers import on_cluster
from refute.errors import InputError
from refute.local_workers import Lost, Outcomes, Tasks, in_batches, one_by_one
from refute.progress import inside_task, showing
from refute.threads import on_threads

# A number of local processes, the address of a Dask scheduler, or None for the default.
Workers = int | str | None
Item = TypeVar("Item")
Value = TypeVar("Value")

LOST = "Its worker died each time, perhaps for lack of memory."

_WORTH_PROCESSES = 4.0  # seconds of work left that repay starting processes
_WORTH_WARM_PROCESSES = 0.3  # the same, once they are running
_warm = False


def parallel_map(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    workers: Workers = None,
    progress: str = "Working",
    *,
    threads: bool = False,
) -> list[Value]:
    """`[function(item) for item in items]`, computed by several workers.

    `workers` is a number of processes or the address of a Dask scheduler. None takes either from
    the environment variable REFUTE_WORKERS, or else uses every core once the work proves long
    enough. Calls made inside `function` run serially. `progress` labels the bar that a terminal
    or a notebook shows after a second, and "" leaves it out. A worker's death costs only time.
    With `threads`, local workers are threads, which gains time only inside compiled fits.
    """
    values = dict(as_completed(function, items, workers, progress, threads=threads))
    return [values[index] for index in range(len(values))]


def as_completed(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    workers: Workers = None,
    progress: str = "",
    if_lost: Callable[[Item], Value] | None = None,
    threads: bool = False,
) -> Iterator[tuple[int, Value]]:
    """Like `parallel_map`, but yield each position and value as soon as it is ready.

    `if_lost` gives the value of an item whose workers keep dying, which is otherwise an error.
    It is for long tasks: each local worker then stands alone, and its death disturbs no other.
    """
    listed = list(items)
    tasks = {index: partial(_run, function, item) for index, item in enumerate(listed)}
    if inside_task.get():
        return _here(tasks)
    chosen = resolve(workers)
    if isinstance(chosen, str):
        outcomes = on_cluster(tasks, chosen)
    elif chosen == 1 or len(tasks) < 2:
        outcomes = _here(tasks)
    elif threads:
        outcomes = on_threads(tasks, chosen)
    elif if_lost:
        outcomes = one_by_one(tasks, chosen)
    elif workers is None:
        outcomes = _here_until_slow(tasks, chosen)
    else:
        outcomes = _on_processes(tasks, chosen)
    return _reporting(_replacing_lost(outcomes, listed, if_lost), progress, len(tasks))


def resolve(workers: Workers) -> int | str:
    """The number of local processes, or the scheduler's address, that `workers` stands for."""
    if workers is None:
        workers = os.environ.get("REFUTE_WORKERS") or cores()
    if isinstance(workers, str):
        if ":" in workers:
            return workers
        workers = int(workers) if workers.isdecimal() else workers
    if isinstance(workers, str | float) or workers < 1:
        raise InputError(
            "workers must be at least 1, or the address of a Dask scheduler such as "
            f"tcp://host:8786, not {workers!r}."
        )
    return workers


def threads_for(workers: Workers) -> int:
    """How many may work in this process."""
    chosen = 1 if inside_task.get() else resolve(workers)
    return chosen if isinstance(chosen, int) else 1


@cache
def cores() -> int:
    """The cores that this process may use, within a container's or a batch job's quota."""
    from joblib import cpu_count

    return cpu_count()


def _run(function: Callable[[Item], Value], item: Item) -> Value:
    token = inside_task.set(True)
    try:
        return function(item)
    finally:
        inside_task.reset(token)


def _replacing_lost(
    outcomes: Outcomes, items: list[Item], if_lost: Callable[[Item], Value] | None
) -> Outcomes:
    with closing(outcomes):  # which ends the workers, however the loop is left
        for index, value in outcomes:
            if value is not Lost:
                yield index, value
            elif if_lost:
                yield index, if_lost(items[index])
            else:
                raise ChildProcessError(f"Task {index + 1} of {len(items)} failed. {LOST}")


def _reporting(outcomes: Outcomes, label: str, total: int) -> Outcomes:
    with showing(label, total) as advance, closing(outcomes):
        for outcome in outcomes:
            advance()
            yield outcome


def _here(tasks: Tasks) -> Outcomes:
    return ((index, task()) for index, task in tasks.items())


def _here_until_slow(tasks: Tasks, processes: int) -> Outcomes:
    left = dict(tasks)
    for index in tasks:
        started = time.perf_counter()
        value = left.pop(index)()
        seconds = time.perf_counter() - started
        yield index, value
        # The first task may include compilation, so it does not speak for the others.
        expected = seconds * (len(left) if index else 1)
        if len(left) > 1 and expected > (_WORTH_WARM_PROCESSES if _warm else _WORTH_PROCESSES):
            yield from _on_processes(left, processes)
            return


def _on_processes(tasks: Tasks, processes: int) -> Outcomes:
    global _warm
    _warm = True
    return in_batches(tasks, processes)
