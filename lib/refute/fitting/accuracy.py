"""How exactly a fit simulates, and whether that was enough."""

from collections.abc import Callable, Iterator

import numpy as np

from refute.fitting.coordinates import Coordinates
from refute.fitting.descent import Descent, against, descend
from refute.fitting.levenberg_marquardt import Effort
from refute.fitting.multistart import multistart
from refute.fitting.residuals import Data
from refute.fitting.result import Fit
from refute.ode import OK, Accuracy, Engine
from refute.ode.integrate.outcomes import CAREFUL, QUICK, TOO_SENSITIVE, Simulation
from refute.problem import Noise

_QUICK = Effort(simulations=300, steps=1e5, tolerance=1e-4, floor=0.03, care=QUICK)
_LOGARITHMIC = _QUICK._replace(floor=1e-4)  # errors must stay relative further down
_CAREFUL = _QUICK._replace(tolerance=1e-6, floor=1e-4, care=CAREFUL)
_TIGHT = _CAREFUL._replace(tolerance=1e-9, steps=1e6)
GLANCE = _QUICK._replace(simulations=1, steps=1e4)
_SECOND_LOOK = Accuracy(1e-5, steps=1e5)

NoiseOf = Callable[[np.ndarray], Noise]  # from the readings, in whose units it is


def search_accurately(
    engine: Engine,
    data: Data,
    coordinates: Coordinates,
    noise_of: NoiseOf,
    starts: int | None,
    seed: int,
    rival: Fit | None,
) -> tuple[Descent, bool, list[Descent]]:
    """`multistart`, with more effort until a better simulation bears its result out."""

    def holds(found: Descent, again: Simulation) -> bool:
        return again.outcome == OK and _is_close(found, again.values, noise_of(found.readings))

    for effort in _efforts(engine, data):
        if rival is not None:
            effort = against(effort, rival.objective, rival.sum_of_squares, lead=1.0)
        best, confirmed, descents = multistart(engine, data, coordinates, effort, starts, seed)
        if best.outcome != OK:
            if effort.care == QUICK:
                continue
            return best, False, descents
        if 0 <= best.objective - effort.rival < effort.margin:  # the rival stands, and has held
            return best, confirmed, descents
        values = coordinates.values(best.position)
        # A descent that met parameters which cannot be simulated may have ended at their edge.
        is_routine = effort.care == QUICK and not best.failures
        again = engine.solve_once(values, _SECOND_LOOK) if is_routine else engine.solve(values)
        if holds(best, again):
            return best, confirmed, descents

    first = coordinates.start
    retreats = (
        descend(engine, data, coordinates, x, _TIGHT._replace(simulations=1))
        for x in _towards(first, best)
    )
    for found in sorted([*descents, *retreats], key=lambda descent: descent.objective):
        if found.outcome == OK and holds(found, engine.solve(coordinates.values(found.position))):
            return found, False, descents
    nothing = np.full(len(best.readings), np.nan)
    outcome = again.outcome or TOO_SENSITIVE
    return best._replace(outcome=outcome, position=first, readings=nothing), False, descents


def _efforts(engine: Engine, data: Data) -> tuple[Effort, ...]:
    quick = _LOGARITHMIC if data.log_factors.any() else _QUICK
    if engine.obstacle:  # libRoadRunner has one tolerance only, and always heeds the guards
        return quick, _CAREFUL
    if engine.takes_differences:
        return (_CAREFUL,)
    return quick, _CAREFUL, _TIGHT


def _towards(start: np.ndarray, found: Descent) -> Iterator[np.ndarray]:
    return (found.position + share * (start - found.position) for share in np.logspace(-6, 0, 7))


def _is_close(found: Descent, careful: np.ndarray, noise: Noise) -> bool:
    count = len(noise.divisors)
    quick, careful = found.readings[:count], careful[:count]
    with np.errstate(all="ignore"):
        errors = (quick - careful) * noise.rows.transform_slopes(quick) / noise.sd(found.readings)
        squares = errors @ errors
        if squares != squares and (np.isfinite(quick) == np.isfinite(careful)).all():
            squares = np.nansum(errors**2)
    return bool(squares <= 0.01 * found.squares + 1e-6 * found.signal)
