"""Is there smooth structure, if errors are independent? A test by random sign flips."""

from functools import lru_cache

import numpy as np
from numpy import ndarray

from refute.invalidation.residuals.misfit import Misfit

FLIPS = 999
_WIDTHS = np.array([0.05, 0.1, 0.2, 0.4])  # shares of a series


def p_independent(misfit: Misfit, seed: int) -> float:
    """The share of sign flips with as much smooth structure as the residuals have."""
    if misfit.freedom < 2:  # the fit has left nothing to test
        return np.nan
    residuals, basis, time = misfit.unexplained, misfit.basis, misfit.time[misfit.cell_rows]
    if not residuals.any():
        return 1.0
    corrected = residuals / np.sqrt(np.maximum(1 - (basis**2).sum(axis=1), 1e-8))
    signs, courses = _signs(len(corrected), seed), _courses(misfit.course[misfit.cell_rows], time)
    fitted = np.zeros((basis.shape[1], FLIPS + 1))
    for rows in courses:
        fitted += (basis[rows].T * corrected[rows]) @ signs[rows]
    smooth, total = np.zeros((2, len(_WIDTHS), FLIPS + 1)), np.zeros(FLIPS + 1)
    for rows in courses:
        draws = corrected[rows, None] * signs[rows] - basis[rows] @ fitted
        draws[:, 0] = residuals[rows]
        total += np.einsum("if,if->f", draws, draws)
        smooth += _smoothness(time[rows], draws)
    statistics = smooth.reshape(-1, FLIPS + 1) / np.maximum(total, 1e-12 * total[0])
    spread = np.maximum(statistics.std(axis=1, keepdims=True), 1e-9)
    largest = ((statistics - statistics.mean(axis=1, keepdims=True)) / spread).max(axis=0)
    return float(np.mean(largest >= largest[0] - 1e-6))


def _courses(course: ndarray, time: ndarray) -> list[slice]:
    """The cells of each course. A steady state stands alone."""
    starts = (np.diff(course) != 0) | np.isinf(time[1:])
    edges = [0, *(np.flatnonzero(starts) + 1), len(course)]
    return list(map(slice, edges[:-1], edges[1:]))


def _signs(cells: int, seed: int) -> ndarray:
    bits = np.random.default_rng(seed).integers(256, size=(cells, FLIPS // 8 + 1), dtype=np.uint8)
    return np.unpackbits(bits, axis=1, count=FLIPS + 1).view(np.int8) * 2 - 1


def _smoothness(time: ndarray, draws: ndarray) -> ndarray:
    """r'Kr of each column, for each width: measured in time, and in samples."""
    if len(time) == 1:
        return draws**2
    index = np.linspace(0, 1, len(time))
    scaled = (time - time[0]) / (time[-1] - time[0])
    axes = (index,) if np.abs(scaled - index).max() < 1e-9 else (scaled, index)
    sums = []
    for axis in axes:
        for root in _roots(tuple(axis.tolist())):
            waves = root @ draws
            sums.append(np.einsum("if,if->f", waves, waves))
    return np.reshape(sums, (len(axes), len(_WIDTHS), -1))


@lru_cache(maxsize=64)
def _roots(axis: tuple[float, ...]) -> list[ndarray]:
    """For each Gaussian kernel K a short matrix R with R'R = K, by pivoted Cholesky."""
    points, roots = np.array(axis), []
    for width in _WIDTHS:
        root, left = np.empty((0, len(points))), np.ones(len(points))
        while left[pivot := left.argmax()] > 1e-9:
            kernel = np.exp(-0.5 * ((points - points[pivot]) / width) ** 2)
            row = (kernel - root[:, pivot] @ root) / np.sqrt(left[pivot])
            root, left = np.vstack([root, row]), left - row**2
        roots.append(root)
    return roots
