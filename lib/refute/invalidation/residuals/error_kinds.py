"""The usual kinds of error, and how likely residuals are under each, with and without misfit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from refute.invalidation.residuals.bins import TERMS, WIDTHS, Bins

_STRENGTHS = 4.0 ** np.arange(8)  # the misfit's variance over that of the errors


class Errors(NamedTuple):
    """The variances of five kinds of error within a run."""

    white: float = 0.0
    slow: float = 0.0
    correlation: float = 0.0  # of the slow part, from one bin to the next
    offset: float = 0.0
    gain: float = 0.0
    trend: float = 0.0
    with_misfit: bool = False  # misfit is looked for on top of these errors too


KINDS = (
    Errors(white=1, with_misfit=True),
    Errors(slow=1, correlation=0.3),
    Errors(slow=1, correlation=0.6, with_misfit=True),
    Errors(slow=1, correlation=0.8),
    Errors(slow=1, correlation=0.95, with_misfit=True),
    *(Errors(white=white, slow=1 - white, correlation=0.9) for white in (0.25, 0.5, 0.75)),
    *(Errors(white=1, offset=size) for size in (0.7, 4, 25)),
    *(Errors(white=1, gain=size) for size in (0.7, 4, 25)),
    Errors(white=0.08, slow=0.92, correlation=0.97),
    Errors(white=1, offset=1, trend=5),
    Errors(white=1, offset=4, trend=30),
    Errors(white=1, offset=3, gain=3, with_misfit=True),
    Errors(slow=1, correlation=0.6, offset=3, gain=3),
)


class Whitened:
    """The bins as some kinds of error see them. The first axis of every array is the kind."""

    def __init__(self, bins: Bins, kinds: Sequence[Errors]) -> None:
        self.bins = bins
        is_used, steps = bins.counts > 0, np.arange(bins.counts.shape[1])
        white, slow, correlation, *shared, _ = np.array(kinds, float).T[..., None, None, None]
        shapes = np.concatenate([bins.offset, bins.gain, bins.trend], axis=2)
        covariance = (shapes * np.concatenate(shared, axis=3)) @ shapes.swapaxes(1, 2)
        covariance += slow * (correlation[..., 0] ** steps)[..., np.abs(steps - steps[:, None])]
        covariance[..., steps, steps] += white[..., 0] / np.maximum(bins.counts, 1)
        # The factor is triangular, so the padding at a run's end has no say in what precedes it.
        self.root = np.linalg.cholesky(covariance)
        self.inverse = _inverse_of_lower(self.root) * is_used[..., None]
        self.jacobian = self.inverse @ bins.jacobian
        self._slopes = self.jacobian.reshape(len(kinds), is_used.size, -1).swapaxes(1, 2)
        self.normal = self._slopes @ self._slopes.swapaxes(1, 2)
        self.log_determinant = 2 * (np.log(self.root[..., steps, steps]) * is_used).sum(axis=(1, 2))
        self.likelihood = _Restricted(self.normal, self.log_determinant, bins.freedom)

    def scores(self, columns: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        """Columns of runs x bins: whitened, their squares, and their pull on the parameters."""
        white = self.inverse @ columns
        flat = white.reshape(len(white), -1, columns.shape[2])
        return white, np.einsum("kic,kic->kc", flat, flat), self._slopes @ flat

    def draw(self, generator: np.random.Generator, counts: ndarray) -> ndarray:
        """So many columns of each kind."""
        draws = [
            self.root[kind] @ generator.standard_normal((*self.bins.counts.shape, counts[kind]))
            for kind in np.flatnonzero(counts)
        ]
        return np.concatenate(draws, axis=2)


class WithMisfit:
    """Some of the kinds with misfit on top, of every width and strength (Woodbury's identity)."""

    def __init__(self, errors: Whitened, kinds: Sequence[int]) -> None:
        bins = self._bins = errors.bins
        self._kinds = list(kinds)
        curves = (errors.inverse[self._kinds] @ bins.curves).swapaxes(2, 3)
        curves = curves.reshape(*curves.shape[:2], len(WIDTHS), TERMS, -1)
        sizes, axes = np.linalg.eigh(self._by_course(curves @ curves.swapaxes(3, 4)))
        course = np.searchsorted(bins.first_runs, np.arange(len(bins.counts)), "right") - 1
        self._curves = axes[:, course].swapaxes(3, 4) @ curves
        sizes = np.maximum(sizes, 0).swapaxes(1, 2).reshape(len(kinds), len(WIDTHS), 1, -1)
        strengths = _STRENGTHS[:, None] / bins.counts.max()
        self._shrinkage = strengths / (1 + strengths * sizes)  # kinds x widths x strengths x terms
        overlap = self._along_curves(errors.jacobian)[:, :, None]
        self._coupling = overlap.swapaxes(3, 4) * self._shrinkage[..., None, :]
        normals = errors.normal[self._kinds, None, None] - self._coupling @ overlap
        growth = np.log1p(strengths * sizes).sum(axis=3)
        log_determinants = errors.log_determinant[self._kinds, None, None] + growth
        self._likelihood = _Restricted(normals, log_determinants, bins.freedom)

    def log_likelihoods(self, white: ndarray, squares: ndarray, pull: ndarray) -> ndarray:
        """From `Whitened.scores`, a row for each kind and misfit."""
        along = self._along_curves(white)
        squares = squares[self._kinds, None, None] - self._shrinkage @ along**2
        pull = pull[self._kinds, None, None] - self._coupling @ along[:, :, None]
        return self._likelihood.logs(squares, pull).reshape(-1, white.shape[3])

    def _along_curves(self, white: ndarray) -> ndarray:
        """Kinds x widths x the terms of all courses x columns."""
        sums = self._by_course(self._curves @ white[self._kinds, :, None])
        terms = len(self._bins.first_runs) * TERMS
        return sums.swapaxes(1, 2).reshape(len(sums), len(WIDTHS), terms, white.shape[3])

    def _by_course(self, of_runs: ndarray) -> ndarray:
        firsts = self._bins.first_runs
        return of_runs if len(firsts) == of_runs.shape[1] else np.add.reduceat(of_runs, firsts, 1)


class _Restricted:
    """The likelihood of what the parameters leave unexplained, with a free overall size."""

    def __init__(self, normal: ndarray, log_determinant: ndarray, freedom: int) -> None:
        self._solver, self._freedom = np.linalg.inv(normal), freedom
        self.log_size = log_determinant + np.linalg.slogdet(normal)[1]

    def left(self, squares: ndarray, pull: ndarray) -> ndarray:
        explained = np.einsum("...pc,...pc->...c", pull, self._solver @ pull)
        return np.maximum(squares - explained, 1e-300)

    def logs(self, squares: ndarray, pull: ndarray) -> ndarray:
        return -(self.log_size[..., None] + self._freedom * np.log(self.left(squares, pull))) / 2


def _inverse_of_lower(lower: ndarray) -> ndarray:
    """Of many small triangular matrices, a row at a time, which is far quicker than one by one."""
    inverse = np.zeros_like(lower)
    for i in range(lower.shape[-1]):
        inverse[..., i, i] = pivot = 1 / lower[..., i, i]
        known = lower[..., i : i + 1, :i] @ inverse[..., :i, :i]
        inverse[..., i, :i] = -pivot[..., None] * known[..., 0, :]
    return inverse
