"""Smooth PCA by alternating least squares, for large or very gappy matrices.

Given the loadings, the scores solve one banded system; given the scores, each series' loadings
solve a small one. A block of matrices is fitted at once: the last axis of every array has a lane
for each. `penalty[i, k]` is entry (i, i - k) of lambda D'D.
"""

from typing import Any

import numpy as np
from numpy import ndarray

from refute.jit import inner, jit
from refute.lanes import BLOCK, lane, root, splat, where_positive
from refute.spca.algebra import factorise, substitute
from refute.spca.blocks import add, clear, copy, dot, get, put, zeros


@jit
def alternate(
    filled: ndarray, seen: ndarray, penalty: ndarray, rank: int, tolerance: float
) -> None:
    """Move the cells of `filled` that are not `seen` to their fitted values.

    Both are series x times x lanes, in C order, and `seen` holds 1 or 0.
    """
    series, times, _ = filled.shape
    pairs = rank * (rank + 1) // 2
    loadings, scores, right = zeros(series * rank), zeros(times * rank), zeros(times * rank)
    banded, products = zeros(times * rank * (2 * rank + 1)), zeros(max(series, times) * pairs)
    sums, shared, small = zeros(pairs), zeros(pairs), zeros(rank * rank)
    is_used, previous = np.zeros((series, times)), np.empty(BLOCK)
    total = _survey(filled, seen, is_used)
    for member in range(BLOCK):
        previous[member] = np.inf  # the objective; NaN once the lane has ended
    _start(filled, rank, loadings, scores)
    for left in range(int(0.5 / np.sqrt(tolerance)), 0, -1):  # convergence is linear
        _products(loadings, series, rank, products)
        _score_equations(filled, seen, is_used, penalty, loadings, products, sums, banded, right)
        copy(scores, right, times * rank)
        factorise(banded, 2 * rank, times * rank)
        substitute(banded, 2 * rank, times * rank, scores, 1)
        objectives, running = total - dot(scores, 0, 1, right, 0, 1, times * rank), 0
        for member in range(BLOCK):
            objective, rounding = lane(objectives, member), 1e-14 * lane(total, member)
            if np.isnan(previous[member]) or not objective >= -1e8 * rounding:
                previous[member] = np.nan  # after a singular system, the gaps stay as they came
            elif left == 1 or previous[member] - objective <= tolerance * objective + rounding:
                _predict(filled, seen, member, rank, loadings, scores)
                previous[member] = np.nan
            else:
                previous[member], running = objective, running + 1
        if not running:
            return
        _products(scores, times, rank, products)
        _roughness(penalty, scores, rank, right, shared)
        _fit_loadings(filled, seen, is_used, scores, products, shared, sums, small, loadings)
        _orthonormalise(loadings, series, rank)


@inner
def _survey(filled: ndarray, seen: ndarray, is_used: ndarray) -> Any:
    """Mark the cells that any lane sees. Returns each lane's sum of squares."""
    series, times, _ = filled.shape
    total = splat(0.0)
    for j in range(series):
        for i in range(times):
            value = get(filled, j * times + i)
            total = total + get(seen, j * times + i) * value * value
            for member in range(BLOCK):
                is_used[j, i] += seen[j, i, member]
    return total


@inner
def _start(filled: ndarray, rank: int, loadings: ndarray, scores: ndarray) -> None:
    """Approach the plain principal components by subspace iteration."""
    series, times, _ = filled.shape
    for j in range(series):
        for a in range(rank):  # arbitrary, but not random
            put(loadings, j * rank + a, splat(np.cos(a * (j + 0.3) * (j + 1.7))))
    for _ in range(4):
        clear(scores, times * rank)
        for j in range(series):
            for i in range(times):
                add(scores, i * rank, get(filled, j * times + i), loadings, j * rank, rank)
        clear(loadings, series * rank)
        for j in range(series):
            for i in range(times):
                add(loadings, j * rank, get(filled, j * times + i), scores, i * rank, rank)
        _orthonormalise(loadings, series, rank)


@inner
def _orthonormalise(loadings: ndarray, series: int, rank: int) -> None:
    """Gram-Schmidt on the columns. One that adds nothing to the earlier ones becomes zero."""
    for a in range(rank):
        before = dot(loadings, a, rank, loadings, a, rank, series)
        for b in range(a):
            overlap = dot(loadings, a, rank, loadings, b, rank, series)
            for row in range(0, series * rank, rank):
                put(loadings, row + a, get(loadings, row + a) - overlap * get(loadings, row + b))
        after = dot(loadings, a, rank, loadings, a, rank, series)
        factor = where_positive(after - 1e-22 * before, 1.0 / root(after), splat(0.0))
        for row in range(0, series * rank, rank):
            put(loadings, row + a, factor * get(loadings, row + a))


@inner
def _products(rows: ndarray, count: int, rank: int, products: ndarray) -> None:
    """For each row, the lower triangle of its outer product, by columns."""
    at = 0
    for row in range(0, count * rank, rank):
        for a in range(rank):
            for b in range(a, rank):
                put(products, at, get(rows, row + a) * get(rows, row + b))
                at += 1


@inner
def _unpack(triangle: ndarray, rank: int, matrix: ndarray, corner: int, band: int) -> None:
    """Write a triangle into a banded matrix, from the column `corner` on."""
    at = 0
    for a in range(rank):
        for below in range(rank - a):
            put(matrix, (corner + a) * (band + 1) + below, get(triangle, at))
            at += 1


@inner
def _score_equations(
    filled: ndarray,
    seen: ndarray,
    is_used: ndarray,
    penalty: ndarray,
    loadings: ndarray,
    products: ndarray,
    sums: ndarray,
    banded: ndarray,
    right: ndarray,
) -> None:
    series, times, _ = filled.shape
    rank, pairs = len(loadings) // series, len(sums)
    band = 2 * rank
    clear(right, times * rank)
    clear(banded, times * rank * (band + 1))
    for i in range(times):
        clear(sums, pairs)
        for j in range(series):
            if is_used[j, i]:
                weight = get(seen, j * times + i)
                add(sums, 0, weight, products, j * pairs, pairs)
                add(right, i * rank, weight * get(filled, j * times + i), loadings, j * rank, rank)
        _unpack(sums, rank, banded, i * rank, band)
    for a in range(rank):
        # A component that has vanished must not make the system singular.
        vanished = 1.0 - dot(loadings, a, rank, loadings, a, rank, series)
        for i in range(times):
            column = (i * rank + a) * (band + 1)
            put(banded, column, get(banded, column) + vanished + penalty[i, 0])
            for k in range(1, min(3, times - i)):
                put(banded, column + k * rank, splat(penalty[i + k, k]))


@inner
def _roughness(
    penalty: ndarray, scores: ndarray, rank: int, spare: ndarray, triangle: ndarray
) -> None:
    """Z' lambda D'D Z for the scores Z, with a trace of ridge against vanished components."""
    times = len(penalty)
    clear(spare, times * rank)
    for i in range(times):
        for k in range(max(i - 2, 0), min(i + 3, times)):
            add(spare, i * rank, splat(penalty[max(i, k), abs(i - k)]), scores, k * rank, rank)
    ridge, at = 1e-13 * dot(scores, 0, rank, scores, 0, rank, times) + 1e-300, 0
    for a in range(rank):
        for b in range(a, rank):
            entry = dot(scores, a, rank, spare, b, rank, times)
            put(triangle, at, entry + ridge if a == b else entry)
            at += 1


@inner
def _fit_loadings(
    filled: ndarray,
    seen: ndarray,
    is_used: ndarray,
    scores: ndarray,
    products: ndarray,
    shared: ndarray,
    sums: ndarray,
    small: ndarray,
    loadings: ndarray,
) -> None:
    series, times, _ = filled.shape
    rank, pairs = len(loadings) // series, len(sums)
    clear(loadings, series * rank)
    for j in range(series):
        copy(sums, shared, pairs)
        for i in range(times):
            if is_used[j, i]:
                weight = get(seen, j * times + i)
                add(sums, 0, weight, products, i * pairs, pairs)
                value = weight * get(filled, j * times + i)
                add(loadings, j * rank, value, scores, i * rank, rank)
        _unpack(sums, rank, small, 0, rank - 1)
        factorise(small, rank - 1, rank)
        substitute(small, rank - 1, rank, loadings[j * rank :], 1)


@inner
def _predict(
    filled: ndarray, seen: ndarray, member: int, rank: int, loadings: ndarray, scores: ndarray
) -> None:
    series, times, _ = filled.shape
    for j in range(series):
        for i in range(times):
            if not seen[j, i, member]:
                value = 0.0
                for a in range(rank):
                    value += scores[i * rank + a, member] * loadings[j * rank + a, member]
                filled[j, i, member] = value
