"""Options that every command shares."""

from enum import StrEnum
from typing import Annotated

import typer

from refute.errors import InputError


class Extent(StrEnum):
    full = "full"
    quick = "quick"


ExtentOption = Annotated[Extent, typer.Option(help="The papers' own effort, or a quick look.")]
WorkersOption = Annotated[
    int | None,
    typer.Option("--workers", metavar="N", help="Cores to use. Default: all."),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler instead."),
]


def chosen_workers(workers: int | None, scheduler: str | None) -> int | str | None:
    """The `workers` argument of the library that the two options stand for."""
    if workers is not None and scheduler is not None:
        raise InputError("Give --workers or --scheduler, not both.")
    if workers is not None and workers < 1:
        raise InputError(f"--workers must be at least 1, not {workers}.")
    if scheduler is not None and ":" not in scheduler:
        raise InputError(f"--scheduler must look like tcp://host:8786, not {scheduler!r}.")
    return scheduler or workers
