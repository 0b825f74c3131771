"""What both integrators share: the state of a run, error control and output."""

from typing import Any, NamedTuple

import numpy as np

from refute.jit import inner
from refute.lanes import (
    BLOCK,
    at_address,
    call,
    heed_signals,
    integers_at,
    lane,
    load,
    magnitude,
    shift,
    splat,
    store,
    total,
)
from refute.ode.integrate.outcomes import QUICK, SEEDED

# Sensitivities only steer the optimiser, so their squared error counts this much less.
_SENSITIVITY_WEIGHT = 1e-5
_HEED_AFTER = 1e7  # operations, roughly: some hundredths of a second


class Integration(NamedTuple):
    """One run in progress. Apart from the kernel and the numbers, all are pointers."""

    kernel: Any
    width: int
    row_width: int  # of the results
    tolerance: float
    floor: float  # the usual floor, as a share of a state's size
    longest_step: float
    care: int
    span: float  # the length of the experiment
    reserve: float  # with fewer steps left than this, no trough is followed
    constants: Any
    state: Any
    sizes: Any  # the expected size of each state
    peaks: Any  # the largest size that each has had
    floors: Any  # the size of each below which its error is no longer relative
    standing: Any  # whether the trough of each is followed
    seeds: Any  # added to the rates of a seeded run
    guards: Any  # at the end of a step, then at its start
    patience: Any
    last_switch: Any  # its time
    is_in_doubt: Any  # some state has fallen too low to be followed
    stages: Any
    entries: Any  # of the Jacobian
    factors: Any
    matrix: Any
    row_weights: Any  # make the pivots of the matrix comparable
    small: Any  # 64 numbers of scratch
    values: Any
    settings: Any
    times: Any  # of the readings, closed by NaN
    readings: int  # the address of their rows in the plan
    results: Any
    readings_done: Any
    steps_left: Any
    unheeded: Any  # the work done since Python last had a say
    is_stiff: Any
    earlier_switches: Any
    later_switches: Any


@inner
def rates(run: Integration, t: float, phase: float, state: Any, result: Any) -> None:
    call(run.kernel.rates, t, phase, 0.0, state, run.constants, result, at_address(0), run.width)
    add_seeds(run, result)


@inner
def add_seeds(run: Integration, result: Any) -> None:
    if run.care == SEEDED:
        for i in range(run.kernel.states):
            result[i * BLOCK] += run.seeds[i]


@inner
def count_step(run: Integration) -> None:
    run.steps_left[0] -= 1
    run.unheeded[0] += (run.kernel.states + 4) * (run.kernel.states + run.width)
    if run.unheeded[0] > _HEED_AFTER:
        run.unheeded[0] = 0
        heed_signals()


@inner
def next_time(run: Integration) -> float:
    return run.times[int(run.readings_done[0])]


@inner
def observe(run: Integration, t: float, state: Any) -> None:
    """Record the readings at t, which is the next time."""
    done, readings, width = int(run.readings_done[0]), integers_at(run.readings), run.width
    while run.times[done] == t:
        function, settings = readings[3 * done], shift(run.settings, readings[3 * done + 1])
        result = shift(run.results, readings[3 * done + 2] * run.row_width)
        for j in range(width, run.row_width, BLOCK):
            store(result, j, splat(0.0))
        call(function, t, t, 0.0, state, settings, result, run.values, width)
        done += 1
    run.readings_done[0] = done


@inner
def usual_floor(run: Integration, i: int) -> float:
    return run.floor * max(run.sizes[i], run.peaks[i])


@inner
def allowance(run: Integration, i: int, value: float) -> float:
    """The size against which errors in state i are measured."""
    return abs(value) + run.floors[i]


@inner
def error_norm(run: Integration, error: Any, state: Any) -> float:
    """The root mean square of the error, in units of the tolerance. NaN counts as infinite."""
    n, width = run.kernel.states, run.width
    first, others = splat(0.0), splat(0.0)
    for i in range(n):
        row = i * BLOCK
        size = allowance(run, i, state[row])
        ratio = load(error, row) / (size + magnitude(load(state, row)))
        first = first + ratio * ratio
        for j in range(row + n * BLOCK, n * width, n * BLOCK):
            ratio = load(error, j) / (size + magnitude(load(state, j)))
            others = others + ratio * ratio
    squares = lane(first, 0) + _SENSITIVITY_WEIGHT * total(first + others)
    norm = np.sqrt(squares / n) / run.tolerance
    return norm if norm == norm else np.inf


@inner
def accept(run: Integration, state: Any) -> None:
    for i in range(run.kernel.states):
        run.peaks[i] = max(run.peaks[i], abs(state[i * BLOCK]))
        if run.care == QUICK:
            run.floors[i] = usual_floor(run, i)


@inner
def first_step(run: Integration, slope: Any, span: float, power: float) -> float:
    """A step over which the state changes by tolerance^power."""
    speed = error_norm(run, slope, run.state) * run.tolerance
    return min(span, run.longest_step, run.tolerance**power / speed)
