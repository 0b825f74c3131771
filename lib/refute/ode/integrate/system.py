"""What the integrators are told about a model and its experiments, and where they keep things."""

from typing import NamedTuple

import numpy as np

from refute.lanes import BLOCK, padded
from refute.ode.integrate.memory import end_to_end

LOOKAHEAD = 1e-10  # share of an experiment: a phase this far past a switch finds the next one
INSTANT = 1e-13  # times that differ by less than this share are the same
STAGES = 12  # arrays of the size of the state that an integrator may use


# How a run or an experiment sets one input.
SETTING = np.dtype(
    [
        ("number", float),  # NaN leaves the model's own value
        ("source", np.int64),  # the fitted parameter that sets it instead, or -1
        ("lane", np.int64),  # of that parameter, or 0
    ]
)
RUN = np.dtype(
    [
        ("width", np.int64),
        ("origin", np.int64),  # the pre-equilibration to start from, or -1
        ("first_reading", np.int64),
        ("end", float),
        ("span", float),  # the last finite time, or else that of the whole problem
    ]
)


class Kernel(NamedTuple):
    """Addresses of the model's functions, and the sizes of what they read and write."""

    start: int = 0  # settings -> constants and initial states
    schedule: int = 0  # a phase -> the times of the switches that follow it
    rates: int = 0
    eliminate: int = 0  # 0 if the elimination of the Jacobian is too long to write out
    events: int = 0  # 0 if there are none
    watch: int = 0  # 0 if there are no guards, and no powers whose base may be negative
    pattern: int = 0  # the table of the Jacobian's entries
    entries: int = 0
    guards: int = 0
    guard_row: int = 0  # room for all that `watch` writes
    constants: int = 0
    states: int = 0
    switches: int = 0


class Plan(NamedTuple):
    """The runs to make, and where their readings go."""

    runs: np.ndarray  # of RUN
    origins: int  # so many of the first runs are pre-equilibrations
    inherits: np.ndarray  # the states that each run takes from its origin
    settings: np.ndarray  # of SETTING: a row for each run, then for each experiment
    times: np.ndarray  # of each run's readings, in order and closed by NaN
    readings: np.ndarray  # for each: its function, where its settings start, and its result
    # A map has the number of lanes, then for each further lane 1 + its parameter's position.
    maps: np.ndarray  # the last has every parameter that any has
    map_of: np.ndarray  # each result
    row_width: int  # of the results, whose rows lie one after the other


class Workspace(NamedTuple):
    """Where each array of a simulation starts in its memory, and where the last one ends."""

    values: int  # each parameter, followed by how fast it changes along its lane
    results: int
    hints: int  # for each run the sizes of its states, then whether each is stiff
    constants: int
    state: int
    earlier_switches: int  # the schedule that led to the present time
    later_switches: int
    stages: int
    origins: int
    entries: int
    factors: int
    matrix: int
    row_weights: int
    peaks: int
    floors: int
    standing: int
    seeds: int
    guards: int
    patience: int
    last_switch: int
    is_in_doubt: int
    small: int
    readings_done: int
    steps_left: int
    unheeded: int
    end: int


def _hints_size(kernel: Kernel, plan: Plan) -> int:
    return padded(len(plan.runs) * (kernel.states + 1))


def _workspace(kernel: Kernel, plan: Plan, parameters: int) -> Workspace:
    n, width = kernel.states, int(plan.runs["width"].max(initial=BLOCK))
    offsets = end_to_end(
        values=2 * max(parameters, 1),
        results=len(plan.map_of) * plan.row_width,
        hints=_hints_size(kernel, plan),
        constants=kernel.constants * width,
        state=n * width,
        earlier_switches=kernel.switches * width,
        later_switches=kernel.switches * width,
        stages=STAGES * n * width,
        origins=plan.origins * n * plan.row_width,
        entries=kernel.entries,
        factors=kernel.entries,
        matrix=n * padded(n),
        row_weights=n,
        peaks=n,
        floors=n,
        standing=n,
        seeds=n,
        guards=2 * kernel.guard_row,
        patience=1,
        last_switch=1,
        is_in_doubt=1,
        small=8 * BLOCK,
        readings_done=1,
        steps_left=1,
        unheeded=1,
    )
    return Workspace(**offsets)


class System(NamedTuple):
    """All that a simulation needs. With a `callback`, Python code stands in for the kernel."""

    kernel: Kernel
    plan: Plan
    workspace: Workspace
    width: int  # of a row with a lane for every parameter
    hints_size: int
    callback: int
    step_share: float  # the longest step, as a share of an experiment's length


def system_for(
    kernel: Kernel, plan: Plan, parameters: int, step_share: float, callback: int = 0
) -> System:
    workspace, hints_size = _workspace(kernel, plan, parameters), _hints_size(kernel, plan)
    return System(kernel, plan, workspace, padded(parameters + 1), hints_size, callback, step_share)
