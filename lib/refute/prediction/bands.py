"""What does the model predict, and how sure is that? Profile-likelihood bands."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy import ndarray

from refute.errors import listed
from refute.fitting import Fit
from refute.prediction.pull import Pull, follow
from refute.prediction.record import Record
from refute.prediction.region import Request
from refute.prediction.survey import Survey
from refute.prediction.wanted import Wanted
from refute.problem import Problem, Scale
from refute.workers import Workers

_ALIKE = 0.99  # the correlation from which one value's profile serves for another
_FEW = 12  # values, each of which then gets a profile of its own


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Record):
    """Simulated values with their intervals.

    - `table`, a row per value: time, condition, observable, value, lower, upper. An end that the
      data do not limit is infinite.
    - `level`: how often each interval should hold the true value
    - `fit`: the best fit, with the weights that the intervals rest on
    - `measured`: the measurements of these series in the model's units, with the columns time,
      condition, observable and measured
    - `notes`: what was assumed, and any sign that it does not hold
    """

    table: pd.DataFrame
    level: float
    fit: Fit
    measured: pd.DataFrame
    notes: tuple[str, ...]

    def plot(self, **options: Any) -> Any:
        """A panel for each observable, with a curve and a band for each condition."""
        from refute.show.prediction.plots import plot_prediction

        return plot_prediction(self, **options)


def predict(
    problem: Problem,
    outputs: str | Iterable[str] | None = None,
    times: Iterable[float] | None = None,
    conditions: Any = None,
    *,
    level: float = 0.95,
    scale: Scale = "auto",
    starts: int | None = None,
    seed: int = 0,
    workers: Workers = None,
    progress: bool = True,
) -> Prediction:
    """Any quantity of the fitted model in any condition, with the range that the data allow.

    >>> refute.predict(problem, ["M"], range(0, 91, 5), {"dose": 10}).plot()

    The band is for the true value, without the noise of a new measurement. It assumes that the
    model is right and that the errors are independent.

    Args:
        problem: From `refute.load`.
        outputs: Symbols of the model, measured or not. By default the measured series.
        times: On the table's clock; infinity is the steady state. By default the measured span.
        conditions: As for `refute.simulate`. By default those of the problem.
        level, scale, starts, seed, workers, progress: As for `refute.profile`.
    """
    wanted = Wanted.of(problem, outputs, times, conditions)
    survey = Survey.of(problem, Request(level, scale, seed, starts, workers, progress))
    region, points = survey.region, survey.points
    simulate = wanted.simulator(region)
    best, slopes = wanted.linearised(region)
    curves = np.array([best, *(simulate(point) for point in points[1:])])
    anchors, anchor_of, signs = _anchors(slopes @ region.root, np.ptp(curves, axis=0) != 0)
    peaks = pd.Series(np.abs(best)).groupby(wanted.table["output"]).transform("max").to_numpy()

    pulls = []
    for row, (holder, place) in wanted.held(region, anchors).items():
        for side in (-1, 1):
            furthest = int(np.nanargmax(side * curves[:, row]))
            start = (points[furthest], curves[furthest, row])
            pulls.append(Pull(row, side, holder, place, best[row], slopes[row], peaks[row], *start))
    paths = region.map(partial(follow, region), pulls, "Predicting")

    walked = [simulate(step.point) for path in paths for step in path.steps[1:]]
    curves = np.vstack([curves, *walked])
    ends = {-1: np.nanmin(curves, axis=0), 1: np.nanmax(curves, axis=0)}
    for pull, path in zip(pulls, paths, strict=True):
        for side in (-1, 1) if path.is_open else ():
            is_served = (anchor_of == pull.row) & (signs * pull.side == side)
            has_followed = side * (ends[side] - best) > 10 * np.abs(best)
            is_anchor = np.arange(len(best)) == pull.row
            ends[side][is_served & (has_followed | is_anchor)] = side * math.inf
    table = wanted.table[["time", "condition", "observable"]]
    table = table.assign(value=best, lower=ends[-1], upper=ends[1])
    notes = survey.notes + _notes(problem, conditions, np.isnan(curves).any())
    return Prediction(table, level, region.fit, wanted.measured(region), notes)


def _anchors(errors: ndarray, varies: ndarray) -> tuple[list[int], ndarray, ndarray]:
    """The values that get a profile; for every value which one serves it, and with what sign.

    Each row of `errors` is a value's linear error along the region's axes. Values that err
    together reach their ends at the same parameters.
    """
    lengths = np.linalg.norm(errors, axis=1)
    directions = errors / np.maximum(lengths, 1e-300)[:, None]
    is_needed = varies & (lengths > 0)
    anchors: list[int] = []
    anchor_of, likeness = np.full(len(errors), -1), np.zeros(len(errors))
    enough = _ALIKE if is_needed.sum() > _FEW else math.inf
    while is_needed.any():
        row = int(np.where(is_needed, np.abs(likeness), np.inf).argmin())
        cosines = directions @ directions[row]
        is_closer = np.abs(cosines) > np.abs(likeness)
        is_closer[anchors], is_closer[row] = False, True
        anchor_of[is_closer], likeness[is_closer] = row, cosines[is_closer]
        anchors.append(row)
        is_needed &= np.abs(likeness) < enough
        is_needed[row] = False
    return anchors, anchor_of, np.sign(likeness)


def _notes(problem: Problem, conditions: Any, has_failures: bool) -> tuple[str, ...]:
    sentences = []
    if has_failures:
        sentences.append(
            "Some parameters that fit the data cannot be simulated here, and are left out."
        )
    if problem.solved:
        sentences.append("Values are in the model's units, without factors and backgrounds.")
    if problem.separate and conditions is not None:
        sentences.append(
            f"{listed(list(problem.separate))} differs between runs. A new condition that does not "
            "set it takes the median, and its band leaves that variation out."
        )
    return tuple(sentences)
