"""All the runs of a problem at one set of parameters, in compiled code."""

from typing import Any

import numpy as np

from refute.jit import inner, jit
from refute.lanes import BLOCK, at_address, call, load, shift, splat, store
from refute.ode.integrate.care import (
    ABSENT,
    FOLLOWED,
    PATIENCE,
    follow_troughs,
    keep_guards,
    read_guards,
)
from refute.ode.integrate.dormand_prince import advance_explicitly
from refute.ode.integrate.linear import copy, fastest_decay, fill, place
from refute.ode.integrate.memory import aligned
from refute.ode.integrate.ndf import advance_implicitly
from refute.ode.integrate.outcomes import OK, STIFF, TOO_MANY_STEPS, UNDEFINED
from refute.ode.integrate.reference import by_reference
from refute.ode.integrate.stepping import Integration, accept, count_step, next_time, observe, rates
from refute.ode.integrate.system import INSTANT, LOOKAHEAD, System

_STIFF_AT_REST = 500  # lifetimes of the fastest state within a run


@inner
def _fitted_switch(run: Integration, t: float) -> tuple[bool, Any]:
    """Whether a switch at t moves with a fitted parameter, and if so the lanes of its time."""
    rows, is_found, found = run.kernel.switches, False, run.later_switches
    for schedule in (run.earlier_switches, run.later_switches):
        for row in range(rows):
            if t > 0 and abs(schedule[row * BLOCK] - t) <= INSTANT * t:
                for j in range(1, run.width):
                    if schedule[place(row, j, rows)] != 0:
                        is_found, found = True, shift(schedule, row * BLOCK)
    return is_found, found


@inner
def _cross(run: Integration, t: float, earlier: float, phase: float) -> None:
    """Pass a switch: fire events, and let the sensitivities see a switch time that is fitted."""
    n, width = run.kernel.states, run.width
    scratch = run.stages
    is_moved, when = _fitted_switch(run, t)
    for side, sign in ((earlier, 1.0), (phase, -1.0)):
        if is_moved:
            rates(run, t, side, run.state, scratch)
            for j in range(1, width):
                delay = sign * when[place(0, j, run.kernel.switches)]
                for i in range(n):
                    run.state[place(i, j, n)] += delay * scratch[i * BLOCK]
        if sign > 0 and run.kernel.events:
            null = at_address(0)
            call(
                run.kernel.events, t, phase, earlier, run.state, run.constants, scratch, null, width
            )
            for i in range(n):
                if scratch[i * BLOCK] != run.state[i * BLOCK]:
                    run.standing[i] = FOLLOWED if scratch[i * BLOCK] else ABSENT
            copy(run.state, scratch, n * width)
            accept(run, run.state)


@inner
def _next_switch(run: Integration, t: float) -> float:
    """Work out the schedule that follows t, and keep the one that led there.

    A switch that only rounding parts from an output happens at the time of that output.
    """
    width, size = run.width, run.kernel.switches * run.width
    when, null, soon = run.later_switches, at_address(0), t + LOOKAHEAD * run.span
    copy(run.earlier_switches, when, size)
    call(run.kernel.schedule, t, soon, 0.0, run.state, run.constants, when, null, width)
    switch = np.inf
    for row in range(0, run.kernel.switches * BLOCK, BLOCK):
        switch = when[row] if t * (1 + INSTANT) < when[row] < switch else switch
    output = int(run.readings_done[0])
    while run.times[output] < switch * (1 - INSTANT) < np.inf:
        output += 1
    return run.times[output] if run.times[output] <= switch * (1 + INSTANT) < np.inf else switch


@inner
def _begin_stretch(run: Integration, t: float, phase: float) -> None:
    accept(run, run.state)
    if run.care:
        run.patience[0], run.last_switch[0] = PATIENCE, t
        follow_troughs(run, run.state, run.state, t, 0.0)
        if run.kernel.watch:
            read_guards(run, t, phase, run.state)
            keep_guards(run)


@inner
def _integrate(run: Integration, end: float) -> int:
    """From time 0 to `end`, stopping at every switch."""
    t, phase = 0.0, -1.0
    while True:
        if t < np.inf:
            _cross(run, t, phase, t)
        if next_time(run) == t:
            observe(run, t, run.state)
        if t == end:
            return OK
        if run.steps_left[0] <= 0:
            return TOO_MANY_STEPS
        count_step(run)
        switch = _next_switch(run, t)
        phase = (t + switch) / 2 if switch < np.inf else 2 * t + 1
        _cross(run, t, t, phase)
        _begin_stretch(run, t, phase)
        stop, outcome = min(switch, end), STIFF
        if run.kernel.states == 0:
            while next_time(run) < stop:
                observe(run, next_time(run), run.state)
            outcome = OK
        elif run.is_stiff[0] == 0 and stop < np.inf:
            outcome, t = advance_explicitly(run, t, stop, phase)
            run.is_stiff[0] = outcome == STIFF
        if outcome == STIFF:
            outcome = advance_implicitly(run, t, stop, phase)
        if outcome != OK:
            return outcome
        t = stop


@inner
def _guess_sizes(run: Integration) -> float:
    """Fill in unknown sizes from the initial state. Returns the smallest size worth resolving."""
    smallest = np.inf
    for i in range(run.kernel.states):
        smallest = min(smallest, run.peaks[i]) if run.peaks[i] > 0 else smallest
    smallest = smallest if smallest < np.inf else 1e-3
    for i in range(run.kernel.states):
        if run.sizes[i] == 0:
            run.sizes[i] = run.peaks[i] if run.peaks[i] > 0 else smallest
    return 1e-12 * smallest


@inner
def _learn_sizes(run: Integration, least: float) -> bool:
    """Take the peaks as the sizes. True if one was so overrated that the run must be repeated."""
    repeat = False
    for i in range(run.kernel.states):
        if run.peaks[i] > 0:
            size = max(run.peaks[i], least)
            repeat |= size < run.sizes[i] / 20
            run.sizes[i] = size
    return repeat


@inner
def _prepare(
    system: System, r: int, tolerance: float, floor: float, care: int, budget: float, work: Any
) -> Integration:
    """The pointers and limits of run r."""
    kernel, plan, at = system.kernel, system.plan, system.workspace
    span, first = plan.runs[r].span, plan.runs[r].first_reading
    return Integration(
        kernel=kernel,
        width=plan.runs[r].width,
        row_width=plan.row_width,
        tolerance=tolerance,
        floor=floor,
        longest_step=system.step_share * span,
        care=care,
        span=span,
        reserve=budget / 2,
        constants=shift(work, at.constants),
        state=shift(work, at.state),
        sizes=shift(work, at.hints + r * kernel.states),
        peaks=shift(work, at.peaks),
        floors=shift(work, at.floors),
        standing=shift(work, at.standing),
        seeds=shift(work, at.seeds),
        guards=shift(work, at.guards),
        patience=shift(work, at.patience),
        last_switch=shift(work, at.last_switch),
        is_in_doubt=shift(work, at.is_in_doubt),
        stages=shift(work, at.stages),
        entries=shift(work, at.entries),
        factors=shift(work, at.factors),
        matrix=shift(work, at.matrix),
        row_weights=shift(work, at.row_weights),
        small=shift(work, at.small),
        values=shift(work, at.values),
        settings=at_address(plan.settings.ctypes.data),
        times=shift(at_address(plan.times.ctypes.data), first),
        readings=np.intp(plan.readings.ctypes.data) + first * plan.readings.strides[0],
        results=shift(work, at.results),
        readings_done=shift(work, at.readings_done),
        steps_left=shift(work, at.steps_left),
        unheeded=shift(work, at.unheeded),
        is_stiff=shift(work, at.hints + len(plan.runs) * kernel.states + r),
        earlier_switches=shift(work, at.earlier_switches),
        later_switches=shift(work, at.later_switches),
    )


@inner
def _start(system: System, r: int, run: Integration, origins: Any) -> bool:
    """Work out the constants and the initial state of run r. False if that is not finite."""
    kernel, plan, n, width = run.kernel, system.plan, run.kernel.states, run.width
    settings = at_address(np.intp(plan.settings.ctypes.data) + r * plan.settings.strides[0])
    fill(run.constants, kernel.constants * width, splat(0.0))
    fill(run.state, n * width, splat(0.0))
    call(kernel.start, 0.0, 0.0, 0.0, run.state, settings, run.constants, run.values, width)
    origin = shift(origins, plan.runs[r].origin * n * plan.row_width)
    for i in range(n):
        for j in range(i * BLOCK, n * width if plan.inherits[r, i] else 0, n * BLOCK):
            store(run.state, j, load(origin, j))
        run.peaks[i] = abs(run.state[i * BLOCK])
        run.standing[i], run.seeds[i] = FOLLOWED if run.peaks[i] else ABSENT, 0.0
        if not run.peaks[i] < np.inf:
            return False
    if plan.runs[r].origin >= 0:  # what is fast in a steady state is no passing transient
        call(kernel.rates, 0.0, 0.0, 0.0, run.state, run.constants, run.stages, run.entries, BLOCK)
        if fastest_decay(kernel.pattern, run.entries, n) * run.span > _STIFF_AT_REST:
            run.is_stiff[0] = True
    return True


@inner
def run_experiments(
    system: System, tolerance: float, floor: float, care: int, budget: float, work: Any
) -> tuple[int, float]:
    """From the workspace's `values`, write a row of lanes per reading into its `results`.

    Returns the outcome, and the most steps that a run took of its `budget`. Errors are
    relative down to `floor` times a state's peak, and with `care` below it too.
    """
    plan, at, n = system.plan, system.workspace, system.kernel.states
    if system.callback:
        values, results = shift(work, at.values), shift(work, at.results)
        answer, null = shift(work, at.small), at_address(0)
        call(system.callback, tolerance, float(care), 0.0, values, answer, results, null, 0)
        return int(answer[0]), 0.0
    origins, most_steps = shift(work, at.origins), 0.0
    for r in range(len(plan.runs)):
        run = by_reference(_prepare(system, r, tolerance, floor, care, budget, work))
        for _ in range(5):
            if not _start(system, r, run, origins):
                return UNDEFINED, 0.0
            run.readings_done[0], run.steps_left[0], least = 0, budget, _guess_sizes(run)
            outcome = _integrate(run, plan.runs[r].end)
            if outcome != OK:
                return outcome, 0.0
            if not _learn_sizes(run, least):
                break
        most_steps = max(most_steps, budget - run.steps_left[0])
        if r < plan.origins:
            copy(shift(origins, r * n * plan.row_width), run.state, n * run.width)
    return OK, most_steps


@jit
def simulate_lanes(
    system: System,
    values: np.ndarray,
    slopes: np.ndarray,
    tolerance: float,
    floor: float,
    care: int,
    budget: float,
    memory: np.ndarray,
    readings: np.ndarray,
    jacobian: np.ndarray,
) -> tuple[int, bool]:
    """One simulation, into `readings` and a `jacobian` of zeros.

    A parameter's lane is per `slopes` of that parameter. Returns the outcome, and whether some
    state fell too low to be followed.
    """
    work, at, plan = aligned(memory), system.workspace, system.plan
    for j in range(len(values)):
        work[at.values + 2 * j], work[at.values + 2 * j + 1] = values[j], slopes[j]
    outcome, _ = run_experiments(by_reference(system), tolerance, floor, care, budget, work)
    if outcome == OK:
        for k in range(len(readings)):
            lanes, m = shift(work, at.results + k * plan.row_width), plan.map_of[k]
            readings[k] = lanes[0]
            for j in range(1, plan.maps[m, 0]):
                jacobian[k, plan.maps[m, j] - 1] = lanes[j] / slopes[plan.maps[m, j] - 1]
    return outcome, work[at.is_in_doubt] != 0
