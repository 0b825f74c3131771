"""Residuals averaged in a few bins for each run, with the shapes that could explain them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy import ndarray

from refute.invalidation.groups import first_of, mean_by, numbered, sum_by
from refute.invalidation.residuals.misfit import Misfit, span

MOST_BINS = 24  # a longer run is averaged in bins, so that drift may be slower in proportion
WIDTHS = (0.12, 0.3, 0.7)  # of the misfit's Gaussian kernel, as shares of a course
TERMS = 10  # eigenfunctions of each kernel


@dataclass(frozen=True, eq=False)
class Bins:
    """Weighted means as runs x bins x columns. A shorter run is padded with zeros at its end."""

    counts: ndarray  # of the measurements in each bin
    first_runs: ndarray  # of each course
    residuals: ndarray
    jacobian: ndarray
    curves: ndarray  # what a smooth misfit is made of: `TERMS` columns for each width
    offset: ndarray  # the effect of a run's offset, of its gain and of its trend
    gain: ndarray
    trend: ndarray

    @property
    def freedom(self) -> int:
        return int(np.count_nonzero(self.counts)) - self.jacobian.shape[2]

    @staticmethod
    def of(misfit: Misfit) -> Bins:
        run = numbered(misfit.course, misfit.run)
        rank, length = _ranks(run, misfit.time)
        position = rank // -(-length // MOST_BINS)
        number = numbered(run, position)
        counts, first = np.bincount(number), first_of(number)

        def means(columns: ndarray) -> ndarray:
            return sum_by(number, columns) / counts[:, None]

        def padded(columns: ndarray) -> ndarray:
            result = np.zeros((run.max() + 1, position.max() + 1, columns.shape[1]))
            result[run[first], position[first]] = columns
            return result

        def relative(values: ndarray, group: ndarray) -> ndarray:
            sizes = np.sqrt(np.maximum(mean_by(group, values**2), 1e-300))
            return means((values / sizes)[:, None])

        weights = 1 / misfit.sd
        rank, length = _ranks(misfit.course, misfit.time)
        place = means((rank / np.maximum(length - 1, 1))[:, None])[:, 0]
        courses = misfit.course[first_of(run)]
        return Bins(
            counts=padded(counts[:, None])[..., 0],
            first_runs=first_of(courses),
            residuals=padded(means((weights * misfit.residuals)[:, None])),
            jacobian=padded(span(means(weights[:, None] * misfit.jacobian))),
            curves=padded(_eigenfunctions()[np.rint(place * 200).astype(int)]),
            offset=padded(relative(weights, run)),
            trend=padded(relative(weights, run) * place[:, None]),
            gain=padded(relative(weights * misfit.fitted, misfit.channel)),
        )


def _ranks(group: ndarray, time: ndarray) -> tuple[ndarray, ndarray]:
    """For each measurement, its place among its group's distinct times, and their number."""
    cell = numbered(group, time)
    lengths = np.bincount(group[first_of(cell)])
    return cell - (np.cumsum(lengths) - lengths)[group], lengths[group]


@cache
def _eigenfunctions() -> ndarray:
    """For each width, columns R with RR' close to the kernel, at 201 places from 0 to 1."""
    places, columns = np.linspace(0, 1, 201), []
    for width in WIDTHS:
        sizes, vectors = np.linalg.eigh(np.exp(-0.5 * ((places - places[:, None]) / width) ** 2))
        columns.append(vectors[:, -TERMS:] * np.sqrt(np.maximum(sizes[-TERMS:], 0)))
    return np.hstack(columns)
