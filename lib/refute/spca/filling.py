"""Fill the gaps in many copies of one matrix, a block at a time, and add up the errors."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from refute.jit import inner, jit
from refute.lanes import BLOCK, splat, where_positive
from refute.spca.alternating import alternate
from refute.spca.blocks import dot, get, pointer, put, zeros
from refute.spca.newton import newton
from refute.spca.smoothing import Smoothing, whittaker
from refute.threads import alongside

# Beyond either of these, Newton's dense matrices cost more than its few steps save.
_NEWTON_GAPS, _NEWTON_SERIES = 120, 24
# Beyond these, many copies are scored sooner by alternating.
_FEW_GAPS, _FEW_SERIES = 40, 8


class Copies(NamedTuple):
    """Copies of one matrix with different cells hidden, and the cells to predict in each.

    A target's weighted squared error is charged to an account. Targets are sorted by copy.
    """

    values: ndarray  # series x times
    seen: ndarray  # copies x series x times
    sizes: ndarray  # copies x series
    first_target: ndarray  # of each copy, and one past the last
    series: ndarray  # of each target, like the following
    time: ndarray
    weight: ndarray
    account: ndarray
    gaps: int  # the most cells that one copy does not see


def single_copy(matrix: ndarray) -> Copies:
    """Predict the missing cells of a matrix that has a row per time."""
    gaps = np.isnan(matrix.T)
    series, time = map(np.ascontiguousarray, np.nonzero(gaps))
    values, seen = np.nan_to_num(matrix.T).copy(), ~gaps[None].copy()
    first, nothing = np.array([0, len(time)]), np.zeros(len(time))
    sizes = np.ones((1, len(gaps)))
    return Copies(
        values=values,
        seen=seen,
        sizes=sizes,
        first_target=first,
        series=series,
        time=time,
        weight=nothing,
        account=0 * time,
        gaps=len(time),
    )


class _Block(NamedTuple):
    """The copies that are being fitted, each in a lane of series x times x lanes."""

    members: ndarray
    filled: ndarray  # with each series brought to one size
    seen: ndarray  # 1 or 0
    spare: ndarray


def fill_gaps(
    copies: Copies, smoothing: Smoothing, rank: int, limits: ndarray, tolerance: float = 1e-4
) -> tuple[ndarray, ndarray]:
    """The prediction of every target, and the error of every account.

    Rank 0 only interpolates, and a negative one takes each series' mean.
    A copy is skipped once all the accounts that it serves have reached their `limits`.
    """
    series, times = copies.values.shape
    is_large = series > _NEWTON_SERIES or copies.gaps > _NEWTON_GAPS or not len(smoothing.smoother)
    if copies.weight.any():  # only the errors are wanted
        is_large |= series > _FEW_SERIES or copies.gaps > _FEW_GAPS
    # Two loops, so that the solver for large matrices is compiled only for those who need it.
    loop = _large if is_large and 0 < rank < min(series, times) else _small
    predicted, errors = np.empty(len(copies.series)), np.zeros(len(limits))
    filled, seen = zeros(2 * series * times).reshape(2, series, times, BLOCK)
    block = _Block(np.empty(BLOCK, np.intp), filled, seen, zeros(4 * times))
    alongside(loop, copies, smoothing, rank, limits, tolerance, block, predicted, errors)
    return predicted, errors


@jit
def _small(
    copies: Copies,
    smoothing: Smoothing,
    rank: int,
    limits: ndarray,
    tolerance: float,
    block: _Block,
    predicted: ndarray,
    errors: ndarray,
) -> None:
    block.members[-1] = -1
    while _take_next(copies, smoothing.positions, limits, errors, block):
        if rank >= min(copies.values.shape):
            whittaker(block.filled, block.seen, smoothing.penalty, block.spare)
        elif rank < 0:
            _average(block.filled, block.seen)
        elif rank > 0:
            newton(block.filled, block.seen, copies.gaps, smoothing, rank, tolerance)
        _charge(copies, block, predicted, errors)


@jit
def _large(
    copies: Copies,
    smoothing: Smoothing,
    rank: int,
    limits: ndarray,
    tolerance: float,
    block: _Block,
    predicted: ndarray,
    errors: ndarray,
) -> None:
    block.members[-1] = -1
    while _take_next(copies, smoothing.positions, limits, errors, block):
        alternate(block.filled, block.seen, smoothing.penalty, rank, tolerance)
        _charge(copies, block, predicted, errors)


@inner
def _take_next(
    copies: Copies, positions: ndarray, limits: ndarray, errors: ndarray, block: _Block
) -> bool:
    """Enter the next copies that are still wanted, if any, with their gaps interpolated.

    The last one also takes the lanes that are left.
    """
    members, count = block.members, 0
    for copy in range(members[-1] + 1, len(copies.seen)):
        if _is_wanted(copies, copy, limits, errors):
            for member in range(count, BLOCK):
                members[member] = copy
            count += 1
            if count == BLOCK:
                break
    series, times = copies.values.shape
    for j in range(series if count else 0):
        for member in range(BLOCK):
            block.spare[0, member] = copies.sizes[members[member], j]
            is_seen, seen = copies.seen[members[member], j], pointer(block.seen[j])
            for i in range(times):
                seen[i * BLOCK + member] = is_seen[i]
        per_size = 1.0 / get(block.spare, 0)
        for i in range(times):
            put(block.filled[j], i, copies.values[j, i] * per_size)
        _interpolate(block.filled[j], block.seen[j], positions, block.spare)
    return count > 0


@inner
def _is_wanted(copies: Copies, copy: int, limits: ndarray, errors: ndarray) -> bool:
    for k in range(copies.first_target[copy], copies.first_target[copy + 1]):
        if errors[copies.account[k]] < limits[copies.account[k]]:
            return True
    return False


@inner
def _charge(copies: Copies, block: _Block, predicted: ndarray, errors: ndarray) -> None:
    for member, copy in enumerate(block.members):
        if member and copy == block.members[member - 1]:
            return
        for k in range(copies.first_target[copy], copies.first_target[copy + 1]):
            j, i = copies.series[k], copies.time[k]
            predicted[k] = block.filled[j, i, member] * copies.sizes[copy, j]
            miss = predicted[k] - copies.values[j, i]
            errors[copies.account[k]] += copies.weight[k] * miss * miss


@inner
def _average(filled: ndarray, seen: ndarray) -> None:
    series, times, _ = filled.shape
    for j in range(series):
        mean = dot(seen[j], 0, 1, filled[j], 0, 1, times) / dot(seen[j], 0, 1, seen[j], 0, 1, times)
        for i in range(times):
            put(filled[j], i, mean)


@inner
def _interpolate(filled: ndarray, seen: ndarray, positions: ndarray, spare: ndarray) -> None:
    """Draw straight lines through the gaps of one series, and repeat its end values."""
    value, position = splat(0.0), splat(-1e100)  # of the latest cell that is seen
    for i in range(len(positions)):
        value = where_positive(get(seen, i), get(filled, i), value)
        position = where_positive(get(seen, i), splat(positions[i]), position)
        put(filled, i, value)
        put(spare, i, position)
    position = splat(1e100)
    for i in range(len(positions) - 1, -1, -1):
        value = where_positive(get(seen, i), get(filled, i), value)
        position = where_positive(get(seen, i), splat(positions[i]), position)
        share = (positions[i] - get(spare, i)) / (position - get(spare, i))
        line = (1.0 - share) * get(filled, i) + share * value
        put(filled, i, where_positive(get(seen, i), value, line))
