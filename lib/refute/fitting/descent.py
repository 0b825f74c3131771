"""One start, followed downhill."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from refute.fitting.coordinates import Coordinates
from refute.fitting.levenberg_marquardt import Box, Effort, minimise, scratch_for
from refute.fitting.residuals import Data
from refute.fitting.result import AGREEMENT
from refute.ode import Engine
from refute.ode.integrate.memory import allocate
from refute.ode.integrate.outcomes import OK
from refute.threads import alongside

_WIDENING = math.log(1000)


class Descent(NamedTuple):
    """Where one run of the optimiser ended."""

    outcome: int
    objective: float
    squares: float
    signal: float
    simulations: int
    failures: int  # among the simulations
    position: np.ndarray
    readings: np.ndarray

    def confirms(self, best: "Descent") -> bool:
        return self.objective <= best.objective + AGREEMENT * best.squares + 1e-13 * best.signal


def against(effort: Effort, objective: float, squares: float, lead: float) -> Effort:
    """For a descent that matters only if it agrees with this fit, or passes it by `lead`.

    That is a share of the margin of agreement.
    """
    if not objective < effort.rival:
        return effort
    margin = AGREEMENT * squares
    return effort._replace(rival=objective, margin=margin, goal=objective - lead * margin)


def descend(
    engine: Engine, data: Data, coordinates: Coordinates, start: np.ndarray, effort: Effort
) -> Descent:
    """Default bounds give way for as long as that helps materially."""
    box = coordinates.box
    found = _within(engine, data, box, start, effort)
    for _ in range(4):
        is_known = abs(found.objective - effort.rival) < effort.margin / 200  # and widened already
        if found.outcome != OK or is_known:
            break
        if not (gives_way := coordinates.can_widen & on_bounds(found.position, box)).any():
            break
        below, above = gives_way
        box = Box(box.lower - _WIDENING * below, box.upper + _WIDENING * above, box.knees)
        wider = _within(engine, data, box, found.position, effort)
        simulations = found.simulations + wider.simulations
        is_material = wider.objective < found.objective - AGREEMENT / 4 * found.squares
        found = (wider if is_material else found)._replace(simulations=simulations)
        if not is_material:
            break
    return found


def on_bounds(position: np.ndarray, box: Box) -> np.ndarray:
    """Which coordinates are on their lower bound, then which are on their upper one."""
    return np.array([position <= box.lower + 1e-9, position >= box.upper - 1e-9])


def _within(engine: Engine, data: Data, box: Box, start: np.ndarray, effort: Effort) -> Descent:
    system, position = engine.system, start.copy()
    scratch = scratch_for(system.width, system.hints_size)
    readings = np.full(engine.layout.results, math.nan)
    memories = allocate(scratch.end), allocate(system.workspace.end)
    data = data._replace(groups=data.groups.copy())  # it is written to
    run = minimise if system.callback else partial(alongside, minimise)
    outcome, objective, squares, signal, simulations, failures = run(
        system, data, box, effort, position, scratch, *memories, readings
    )
    engine.raise_pending()
    return Descent(outcome, objective, squares, signal, simulations, failures, position, readings)
