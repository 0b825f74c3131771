"""Bounded Levenberg-Marquardt, with no Python between its steps."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from refute.fitting.residuals import Data, linearise, room_for
from refute.jit import inner, jit
from refute.lanes import BLOCK, at_address, load, shift, splat, store, total
from refute.ode.integrate.linear import copy, fill, solve
from refute.ode.integrate.memory import aligned, end_to_end
from refute.ode.integrate.outcomes import ABORTED, OK
from refute.ode.integrate.reference import by_reference
from refute.ode.integrate.run import run_experiments
from refute.ode.integrate.system import System

_NEGLIGIBLE = 1e-6  # a gain, as a share of the sum of squares
_LONGEST_STEP = 2.0  # in any coordinate: a factor of about 7
_ERROR_SHARE = 1e-4  # the integration tolerance, as a share of the relative residual
_ROUGH_SHARE = 1e-3  # the same, behind a rival or while steps promise this share of the squares:
_FAR_FROM_END = 1e-2
_TIGHTEST = 1e-9
_FAINT = 1e-3  # a damping, as a share of the margin of agreement
_LAP, _PATIENCE = 5, 30  # simulations over which the pace is taken, and laps granted at that pace


class Effort(NamedTuple):
    simulations: int
    steps: float  # of the integrator, per experiment
    tolerance: float  # of the integrator, at first
    floor: float  # errors are relative down to this share of a state's peak
    care: int  # with it, also below that
    rival: float = np.inf  # the objective of the best fit so far
    margin: float = 0.0  # within this of it, the two agree
    goal: float = np.inf  # a descent that agrees goes on only if it may get below this


class Box(NamedTuple):
    """The search space. A coordinate is log p, or asinh(p / knee) for a linear parameter."""

    lower: np.ndarray
    upper: np.ndarray
    knees: np.ndarray  # where asinh turns from linear to logarithmic; 0 on the log scale


class Scratch(NamedTuple):
    """Where each of the optimiser's arrays starts in its memory, and where the last one ends."""

    normal: int  # the normal equations at the best point
    fresh: int  # and at the proposal
    room: int  # for `linearise`
    proposal: int
    step: int
    free: int
    row_weights: int
    right: int
    matrix: int
    hints: int  # the integrator's, at the best point
    end: int


@cache
def scratch_for(width: int, hints_size: int) -> Scratch:
    offsets = end_to_end(
        normal=width * width,
        fresh=width * width,
        room=room_for(width),
        proposal=width,
        step=width,
        free=width,
        row_weights=width,
        right=BLOCK * width,
        matrix=width * width,
        hints=hints_size,
    )
    return Scratch(**offsets)


class _Step(NamedTuple):
    """Pointers to a step, in lanes 1 on, and to what solving for it needs."""

    lanes: Any
    free: Any
    row_weights: Any
    right: Any
    matrix: Any


@inner
def _set_values(values: Any, x: Any, knees: np.ndarray) -> None:
    for j in range(len(knees)):
        values[2 * j] = knees[j] * np.sinh(x[j]) if knees[j] else np.exp(x[j])
        values[2 * j + 1] = knees[j] * np.cosh(x[j]) if knees[j] else values[2 * j]


@inner
def _move(target: Any, x: Any, step: Any, box: Box) -> None:
    for j in range(len(box.lower)):
        target[j] = min(max(x[j] + step[j + 1], box.lower[j]), box.upper[j])


@inner
def _propose(normal: Any, width: int, box: Box, x: Any, damping: float, into: _Step) -> float:
    """The damped step that stays in the box. Returns the gain that it promises."""
    count = len(box.lower)
    step, free, row_weights, right, matrix = into
    stride = (count + BLOCK - 1) & -BLOCK
    fill(step, width, splat(0.0))
    for j in range(count):
        slope = normal[j + 1]
        is_held = (x[j] <= box.lower[j] and slope > 0) or (x[j] >= box.upper[j] and slope < 0)
        free[j] = not is_held
    for _ in range(4):
        for i in range(count):
            row = shift(normal, (i + 1) * width)
            for j in range(0, stride, BLOCK):
                store(matrix, i * stride + j, free[i] * load(row, j + 1))
            matrix[i * stride + i] += damping if free[i] else 1.0
            store(right, i * BLOCK, splat(-row[0] if free[i] else step[i + 1]))
            row_weights[i] = 1.0 if free[i] else 1e300
        solve(matrix, count, right, BLOCK, row_weights)
        is_inside = True
        for j in range(count):
            if free[j]:
                step[j + 1] = min(max(right[j * BLOCK], box.lower[j] - x[j]), box.upper[j] - x[j])
                if step[j + 1] != right[j * BLOCK]:
                    free[j], is_inside = 0.0, False
        if is_inside:
            break
    curvature = splat(0.0)
    for j in range(0, width, BLOCK):
        pull = 2.0 * load(normal, j)
        for i in range(1, count + 1):
            pull = pull + step[i] * load(normal, i * width + j)
        curvature = curvature + pull * load(step, j)
    return -total(curvature)


@inner
def _choose_step(
    normal: Any, width: int, box: Box, x: Any, damping: float, negligible: float, step: _Step
) -> tuple[float, float, bool]:
    """Adjust the damping until the step is neither too long nor, if possible, too timid.

    A sloppy model's valleys are so flat that a damped step promises nothing long before the end.
    Returns the damping, the gain promised, and whether the step had to be shortened.
    """
    promised, may_relax = 0.0, True
    for _ in range(80):
        promised, longest = _propose(normal, width, box, x, damping, step), 0.0
        for j in range(len(box.lower)):
            longest = max(longest, abs(step.lanes[j + 1]))
        if not (promised >= 0 and longest <= _LONGEST_STEP):
            damping, may_relax = 3 * damping, False
        elif may_relax and promised < negligible and damping > 1e-5 * negligible:
            damping /= 4
        else:
            break
    return damping, promised, not may_relax


@inner
def _is_losing(objective: float, pace: float, effort: Effort) -> bool:
    """At this gain per lap, the descent will not come to agree with its rival."""
    return objective - _PATIENCE * max(pace, 0.0) > effort.rival + effort.margin


@inner
def _has_arrived(
    normal: Any, width: int, box: Box, x: Any, objective: float, effort: Effort, step: _Step
) -> bool:
    """The descent agrees with its rival, and even an all but undamped step would not pass it."""
    if not -effort.margin / 200 < objective - effort.rival < effort.margin:
        return False
    hope = _propose(normal, width, box, x, _FAINT * effort.margin, step)
    return hope >= 0 and objective - hope > effort.goal


@jit
def minimise(
    system: System,
    data: Data,
    box: Box,
    effort: Effort,
    position: np.ndarray,
    at: Scratch,
    own_memory: np.ndarray,
    system_memory: np.ndarray,
    best: np.ndarray,
) -> tuple[int, float, float, float, int, int]:
    """Move `position` downhill, and write its readings into `best`.

    Returns the outcome at the start, the objective, the sums of squares of residuals and signal,
    the number of simulations, and how many of them failed.
    """
    width, count = system.width, len(position)
    own, work, shared = aligned(own_memory), aligned(system_memory), system.workspace
    values, result = shift(work, shared.values), shift(work, shared.results)
    hints, best_hints = shift(work, shared.hints), shift(own, at.hints)
    normal, fresh, room = shift(own, at.normal), shift(own, at.fresh), shift(own, at.room)
    proposal, x = shift(own, at.proposal), at_address(position.ctypes.data)
    step = _Step(
        lanes=shift(own, at.step),
        free=shift(own, at.free),
        row_weights=shift(own, at.row_weights),
        right=shift(own, at.right),
        matrix=shift(own, at.matrix),
    )
    for j in range(count):
        proposal[j] = x[j]
    objective = squares = signal = promised = last_gain = lap_start = np.inf
    damping, caution, budget, stalls, used = -1.0, 3.0, effort.steps, 0, 0
    tolerance, detours, failures = effort.tolerance, 0, 0
    is_anchor = True  # the proposal is the current point, at the start or at a new tolerance
    while True:
        copy(hints, best_hints, system.hints_size)
        _set_values(values, proposal, box.knees)
        outcome, steps = run_experiments(
            by_reference(system), tolerance, effort.floor, effort.care, budget, work
        )
        used, failures = used + 1, failures + (outcome != OK)
        found = found_squares = found_signal = np.inf
        if outcome == OK:
            outcome, found, found_squares, found_signal = linearise(
                by_reference(data), by_reference(system.plan), result, values, width, room, fresh
            )
        if outcome == ABORTED or (outcome != OK and used == 1):
            return outcome, np.inf, np.inf, 0.0, used, failures
        gained = objective - found if outcome == OK else -np.inf
        is_accepted = outcome == OK and (is_anchor or gained > 0)
        if is_accepted:
            objective, squares, signal = found, found_squares, found_signal
            budget = min(effort.steps, (50_000 if effort.care else 2000) + 10 * steps)
            copy(normal, fresh, width * width)
            for j in range(count):
                x[j] = proposal[j]
            copy(best_hints, hints, system.hints_size)
            for k in range(len(best)):
                best[k] = result[k * system.plan.row_width]
        if used >= effort.simulations or squares <= 1e-18 * signal:
            break
        if is_accepted and _has_arrived(normal, width, box, x, objective, effort, step):
            break
        if used % _LAP == 0:
            if _is_losing(objective, lap_start - objective, effort):
                break
            lap_start = objective
        if outcome == OK and not is_accepted and detours < 2:
            # A step along a curved valley climbs its wall. A short one from there may come down.
            regained = _propose(fresh, width, box, proposal, 10 * damping, step)
            if gained + regained > promised / 2:
                _move(proposal, proposal, step.lanes, box)
                detours += 1
                continue
        detours, negligible = 0, _NEGLIGIBLE * squares
        if damping < 0:
            damping = 0.1 * squares
        elif not is_anchor:
            if is_accepted:
                damping *= max(0.1, 1 - (2 * gained / promised - 1) ** 3)
                caution = 3.0
            else:
                damping, caution = damping * caution, 2 * caution
            stalls += gained < negligible / 4 and promised < 4 * negligible
            is_leaving_plateau = gained > 3 * last_gain > 0
            stalls = 0 if gained > negligible or is_leaving_plateau else stalls
            last_gain = gained
        damping, promised, is_cut_short = _choose_step(
            normal, width, box, x, damping, negligible, step
        )
        is_done = stalls >= 2 or not promised > (0 if is_cut_short else negligible / 4)
        # Integrate no more exactly than the residuals need.
        is_rough = objective > effort.rival or promised > _FAR_FROM_END * squares
        share = _ROUGH_SHARE if is_rough else _ERROR_SHARE
        needed = max(_TIGHTEST, share * np.sqrt(squares / signal))
        is_anchor = not system.callback and needed < tolerance / (3 if is_done else 10)
        if is_anchor:
            tolerance, stalls = needed, 0
            fill(step.lanes, width, splat(0.0))
        elif is_done:
            break
        _move(proposal, x, step.lanes, box)
    return OK, objective, squares, signal, used, failures
