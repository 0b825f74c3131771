"""The penalty on roughness, and what it does to each series by itself."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from refute.jit import inner
from refute.lanes import splat, where_positive
from refute.spca.algebra import factorise, substitute
from refute.spca.blocks import get, put

_DENSE_TIMES = 256  # the most for which the smoother is written out


class Smoothing(NamedTuple):
    """A roughness penalty, in the forms that the solvers use."""

    positions: ndarray
    penalty: ndarray  # [i, k] is entry (i, i - k) of lambda D'D
    smoother: ndarray  # (I + lambda D'D)^-1, or empty if that is too large


@lru_cache(maxsize=64)
def prepare(times: tuple[float, ...], smoothing: float) -> Smoothing:
    """Times are counted in mean steps, so even times give plain second differences."""
    count = len(times)
    positions = (np.array(times) - times[0]) * ((count - 1) / (times[-1] - times[0]))
    before, after = np.diff(positions)[:-1], np.diff(positions)[1:]
    stencil = np.array([1 / before, -1 / before - 1 / after, 1 / after]) * 2 / (before + after)
    penalty = np.zeros((count, 3))
    for a, b in zip(*np.tril_indices(3), strict=True):
        penalty[a : count - 2 + a, a - b] += smoothing * stencil[a] * stencil[b]
    smoother = smoothed(np.eye(count), penalty) if count <= _DENSE_TIMES else None
    return Smoothing(positions, penalty, np.eye(0) if smoother is None else smoother)


def smoothed(columns: ndarray, penalty: ndarray) -> ndarray | None:
    """Each complete column, smoothed. None if the penalty is so large that rounding spoils that."""
    from scipy.linalg import solveh_banded

    try:
        return np.ascontiguousarray(solveh_banded((penalty + [1, 0, 0]).T[::-1], columns))
    except np.linalg.LinAlgError:
        return None


@inner
def factorise_penalised(weights: ndarray, penalty: ndarray, factors: ndarray) -> Any:
    """Of diag(weights) + lambda D'D, which has a band of 2."""
    times = len(penalty)
    for i in range(times):
        put(factors, 3 * i, get(weights, i) + penalty[i, 0])
        for k in range(1, min(3, times - i)):
            put(factors, 3 * i + k, splat(penalty[i + k, k]))
    return factorise(factors, 2, times)


@inner
def whittaker(filled: ndarray, seen: ndarray, penalty: ndarray, spare: ndarray) -> None:
    """Smooth each series by itself, which is what smooth PCA does at full rank."""
    series, times, _ = filled.shape
    smooth, factors = spare[:times], spare[times:]
    for j in range(series):
        is_solved = factorise_penalised(seen[j], penalty, factors)
        for i in range(times):
            put(smooth, i, get(seen[j], i) * get(filled[j], i))
        substitute(factors, 2, times, smooth, 1)
        for i in range(times):
            put(filled[j], i, where_positive(is_solved, get(smooth, i), get(filled[j], i)))
