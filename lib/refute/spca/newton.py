"""Smooth PCA by Newton's method on the missing cells, for matrices with few of them.

With the smoother S = (I + lambda D'D)^-1, the best fit to a complete matrix Y is S Y P P', where
P holds the leading eigenvectors of Y'SY. Its objective is |Y|^2 less their eigenvalues. So only
the missing cells of Y are unknown. Matrices have a row per series, and a block is fitted at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from refute.jit import inner, jit
from refute.lanes import BLOCK, lane, root, splat, total, where_positive
from refute.spca.algebra import diagonalise, factorise, substitute
from refute.spca.blocks import add, clear, copy, dot, get, pointer, put, zeros
from refute.spca.smoothing import Smoothing, factorise_penalised

_STEPS = 60
_FIRST_DAMPING, _LEAST_DAMPING = 1 / 16, 1 / 64


class _Gaps(NamedTuple):
    """A block for each missing cell, or each pair. A lane with fewer has nothing in the rest."""

    counts: ndarray  # of each lane
    series: ndarray
    time: ndarray
    smoother: ndarray  # between the times of two gaps
    loadings: ndarray  # of a gap's series, on every component
    scores: ndarray  # at its time
    coupling: ndarray  # how it turns each kept loading towards each dropped one
    gradient: ndarray  # half of it
    hessian: ndarray
    step: ndarray


class _Components(NamedTuple):
    factors: ndarray  # of I + lambda D'D
    smooth: ndarray  # S Y
    gram: ndarray  # Y'SY, in the axes of the loadings
    loadings: ndarray  # a row for each component
    spare: ndarray


@jit
def newton(
    filled: ndarray, seen: ndarray, gaps: int, smoothing: Smoothing, rank: int, tolerance: float
) -> None:
    """Move the cells of `filled` that are not `seen`, at most `gaps`, to their fitted values.

    Both are series x times x lanes, in C order, and `seen` holds 1 or 0.
    """
    series, times, _ = filled.shape
    cells = np.zeros((2 * gaps + 1, BLOCK), np.intp)
    missing = _Gaps(
        counts=cells[-1],
        series=cells[:gaps],
        time=cells[gaps:],
        smoother=zeros(gaps * gaps),
        loadings=zeros(gaps * series),
        scores=zeros(gaps * series),
        coupling=zeros(gaps * rank * (series - rank)),
        gradient=zeros(gaps),
        hessian=zeros(gaps * gaps),
        step=zeros(gaps),
    )
    parts = _Components(
        factors=zeros(3 * times),
        smooth=zeros(series * times),
        gram=zeros(series * series),
        loadings=zeros(series * series),
        spare=zeros(series * times + series * series),
    )
    _find_gaps(seen, smoothing.smoother, missing)
    _descend(filled, smoothing.penalty, rank, tolerance, missing, parts)


@inner
def _descend(
    filled: ndarray, penalty: ndarray, rank: int, tolerance: float, gaps: _Gaps, parts: _Components
) -> None:
    """Each lane has its own damping and its own end. Flags are 1 or 0.

    The Hessian has a positive part, less a coupling through the loadings. `damping` is the share
    of that coupling left out: at 0 the step is Newton's, and at 1 it is short but must descend.
    """
    (series, times, _), count, yes, no = filled.shape, len(gaps.step), splat(1.0), splat(0.0)
    for i in range(times):
        put(parts.spare, i, yes)
    for j in range(series):
        put(parts.loadings, j * series + j, yes)
    running = factorise_penalised(parts.spare, penalty, parts.factors)
    previous, damping, has_moved = splat(np.inf), no, no
    for _ in range(_STEPS):
        objective, rounding = _decompose(filled, rank, parts)
        has_risen = where_positive(previous + rounding - objective, no, has_moved)
        _move(filled, gaps, has_risen)  # back, to try again in the next round
        previous = where_positive(has_risen, previous, objective)
        less = where_positive(damping - _LEAST_DAMPING, 0.25 * damping, no)
        damping = where_positive(has_moved - has_risen, less, damping)
        running, damping = _more_damping(has_risen, running, damping)
        _linearise(filled, rank, parts, gaps)
        while True:
            _hessian(series, rank, 1.0 - damping, gaps)
            has_failed = (
                running * (1.0 - has_risen) * (1.0 - factorise(gaps.hessian, count - 1, count))
            )
            if not total(has_failed):
                break
            running, damping = _more_damping(has_failed, running, damping)
        copy(gaps.step, gaps.gradient, count)
        substitute(gaps.hessian, count - 1, count, gaps.step, 1)
        has_moved = running * (1.0 - has_risen)
        _move(filled, gaps, 0.0 - has_moved)
        # A damped step may be short only because it is damped, as near a saddle.
        enough = where_positive(damping, tolerance**2 * previous, tolerance * previous) + rounding
        promised = dot(gaps.step, 0, 1, gaps.gradient, 0, 1, count)
        running = where_positive(promised - enough, running, running - has_moved)
        has_moved = has_moved * running
        if not total(running):
            return
    _move(filled, gaps, has_moved)  # the last step was never tested


@inner
def _more_damping(has_failed: Any, running: Any, damping: Any) -> tuple[Any, Any]:
    """A lane that has failed at full damping stops running."""
    more = where_positive(damping - _FIRST_DAMPING / 4, 4.0 * damping, splat(_FIRST_DAMPING))
    running = where_positive(1.0 - damping, running, running * (1.0 - has_failed))
    return running, where_positive(
        has_failed, where_positive(1.0 - more, more, splat(1.0)), damping
    )


@inner
def _find_gaps(seen: ndarray, smoother: ndarray, gaps: _Gaps) -> None:
    (series, times, _), most, between = seen.shape, len(gaps.step), pointer(gaps.smoother)
    for member in range(BLOCK):
        count = 0
        for j in range(series):
            for i in range(times):
                if not seen[j, i, member]:
                    gaps.series[count, member], gaps.time[count, member] = j, i
                    count += 1
        gaps.counts[member] = count
        for c in range(count):
            row = pointer(smoother[gaps.time[c, member]])
            for d in range(c, count):
                between[(c * most + d) * BLOCK + member] = row[gaps.time[d, member]]


@inner
def _move(filled: ndarray, gaps: _Gaps, by: Any) -> None:
    for member in range(BLOCK):
        for c in range(gaps.counts[member] if lane(by, member) else 0):
            change = lane(by, member) * gaps.step[c, member]
            filled[gaps.series[c, member], gaps.time[c, member], member] += change


@inner
def _decompose(filled: ndarray, rank: int, parts: _Components) -> tuple[Any, Any]:
    """Update the eigenvectors of Y'SY. Return the objective and the size of its rounding error."""
    (series, times, _), (factors, smooth, gram, loadings, spare) = filled.shape, parts
    copy(smooth, filled, series * times)
    substitute(factors, 2, times, smooth, series)
    squares = splat(0.0)
    for a in range(series):
        squares = squares + dot(filled, a * times, 1, filled, a * times, 1, times)
    _symmetric_product(filled, smooth, series, times, gram)
    for a in range(series):
        for b in range(series):
            put(spare, a * series + b, dot(loadings, a * series, 1, gram, b * series, 1, series))
    _symmetric_product(spare, loadings, series, series, gram)
    diagonalise(gram, loadings, series)
    objective = squares
    for a in range(rank):
        objective = objective - get(gram, a * series + a)
    return objective, 1e-14 * squares


@inner
def _symmetric_product(
    left: ndarray, right: ndarray, rows: int, length: int, into: ndarray
) -> None:
    for a in range(rows):
        for b in range(a + 1):
            product = dot(left, a * length, 1, right, b * length, 1, length)
            put(into, a * rows + b, product)
            put(into, b * rows + a, product)


@inner
def _linearise(filled: ndarray, rank: int, parts: _Components, gaps: _Gaps) -> None:
    (series, times, _), count, every_score = filled.shape, len(gaps.step), parts.spare
    clear(every_score, series * times)
    for a in range(series):
        for j in range(series):
            loading = get(parts.loadings, a * series + j)
            add(every_score, a * times, loading, parts.smooth, j * times, times)
    scores, loadings = pointer(gaps.scores), pointer(gaps.loadings)
    for member in range(BLOCK):
        for c in range(gaps.counts[member]):
            j, i = gaps.series[c, member], gaps.time[c, member]
            gaps.gradient[c, member] = filled[j, i, member]
            for a in range(series):
                at = (c * series + a) * BLOCK + member
                scores[at] = pointer(every_score)[(a * times + i) * BLOCK + member]
                loadings[at] = pointer(parts.loadings)[(a * series + j) * BLOCK + member]
    for c in range(count):
        fitted = dot(gaps.scores, c * series, 1, gaps.loadings, c * series, 1, rank)
        put(gaps.gradient, c, get(gaps.gradient, c) - fitted)
    dropped = series - rank
    for a in range(rank):
        for b in range(rank, series):
            weight = 1.0 / root(get(parts.gram, a * series + a) - get(parts.gram, b * series + b))
            for c in range(count):
                turn = get(gaps.scores, c * series + a) * get(gaps.loadings, c * series + b)
                turn = turn + get(gaps.scores, c * series + b) * get(gaps.loadings, c * series + a)
                put(gaps.coupling, (c * rank + a) * dropped + b - rank, turn * weight)


@inner
def _hessian(series: int, rank: int, share: Any, gaps: _Gaps) -> None:
    count, pairs = len(gaps.step), rank * (series - rank)
    for c in range(count):
        for d in range(c, count):
            projected = dot(gaps.loadings, c * series, 1, gaps.loadings, d * series, 1, rank)
            turned = dot(gaps.coupling, c * pairs, 1, gaps.coupling, d * pairs, 1, pairs)
            turned = where_positive(share, share * turned, splat(0.0))  # it may be infinite
            direct = get(gaps.smoother, c * count + d) * projected
            put(gaps.hessian, c * count + d - c, (1.0 if c == d else 0.0) - direct - turned)
