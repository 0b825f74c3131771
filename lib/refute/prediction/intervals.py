"""Which values of each parameter do the data allow? Profile-likelihood intervals."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from refute.errors import InputError, require_known
from refute.fitting import Fit
from refute.prediction.record import Record
from refute.prediction.region import Request
from refute.prediction.survey import End, Survey
from refute.problem import Problem, Scale
from refute.workers import Workers

_OPEN = {(False, False): "", (True, False): "below", (False, True): "above", (True, True): "both"}


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Record):
    """The intervals of a problem's parameters.

    - `table`, a row per parameter: name, value, lower, upper, determined (the data give both
      ends), open ("below", "above", "both" or ""). An open end is the bound that you gave, or
      else zero or infinity.
    - `curves`, a row per refit: name, part (stretches that are not joined have different numbers),
      value, rise (of minus twice the log-likelihood)
    - `threshold`: the rise at which an interval of this `level` ends
    - `fit`: the best fit, with the weights that the intervals rest on
    - `notes`: what was assumed, and any sign that it does not hold
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    level: float
    threshold: float
    fit: Fit
    notes: tuple[str, ...]

    @property
    def undetermined(self) -> list[str]:
        """The parameters whose interval lacks an end."""
        return list(self.table["name"][~self.table["determined"]])

    def plot(self, **options: Any) -> Any:
        """Each parameter's profile, with the threshold."""
        from refute.show.prediction.plots import plot_profile

        return plot_profile(self, **options)


def profile(
    problem: Problem,
    parameters: str | Iterable[str] | None = None,
    *,
    level: float = 0.95,
    scale: Scale = "auto",
    starts: int | None = None,
    seed: int = 0,
    workers: Workers = None,
    progress: bool = True,
) -> Profile:
    """A confidence interval for each parameter: the values at which the others can still fit.

    >>> refute.profile(refute.load("model.ant", "data.csv")).table

    It assumes that the model is right and that the errors are independent.

    Args:
        problem: From `refute.load`.
        parameters: The names to profile; by default all that are fitted.
        level: How often an interval should hold the true value.
        scale: "auto" uses the given noise, or else estimates it from the residuals. Any other
            scale of `refute.fit` fixes the weights, and leaves their overall size to estimate.
        starts: Of the first fit. None also looks for other optima, far from the given values.
        seed: Of the random starts.
        workers: A number of cores, or the address of a Dask scheduler.
        progress: Show a bar.
    """
    names = None
    if parameters is not None and isinstance(problem, Problem):
        names = [parameters] if isinstance(parameters, str) else list(dict.fromkeys(parameters))
        require_known(names, problem.names, "{} is not a fitted parameter.")
        if not names:
            raise InputError("Name at least one parameter to profile.")
    survey = Survey.of(problem, Request(level, scale, seed, starts, workers, progress), names)
    region = survey.region
    rows = [_interval(survey, end.parameter) for end in survey.paths if end.side > 0]
    table = pd.DataFrame(rows, columns=["name", "value", "lower", "upper", "determined", "open"])
    return Profile(table, _curves(survey), level, region.threshold, region.fit, survey.notes)


def _interval(survey: Survey, number: int) -> tuple[str, float, float, float, bool, str]:
    region, parameter = survey.region, survey.region.given.parameters[number]
    below, above = (survey.paths[End(number, side)][-1] for side in (-1, 1))
    lowest, highest = parameter.lower, parameter.upper
    if parameter.default_bounds:
        lowest, highest = -math.inf if lowest < 0 else 0.0, math.inf
    lower, upper = (
        region.knees[number] * math.sinh(path.end(region.threshold)) for path in (below, above)
    )
    is_open = (below.is_open, above.is_open)
    return (
        parameter.name,
        region.values[number],
        lowest if below.is_open else lower,
        highest if above.is_open else upper,
        not any(is_open),
        _OPEN[is_open],
    )


def _curves(survey: Survey) -> pd.DataFrame:
    names, knees = survey.region.given.names, survey.region.knees
    rows = [
        (number, side * part, knees[number] * np.sinh(step.at), step.point.rise)
        for (number, side), paths in survey.paths.items()
        for part, path in enumerate(paths)
        for step in path.steps[int(side < 0 and not part) :]
    ]
    ordered = [(names[number], *rest) for number, *rest in sorted(rows)]
    return pd.DataFrame(ordered, columns=["name", "part", "value", "rise"])
