"""Innocent explanations: does the misfit go away when one slip of the set-up is mended?"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from refute.errors import InputError, listed
from refute.fitting import Fit
from refute.invalidation.design import Design
from refute.invalidation.residuals.diagnosis import Diagnosis
from refute.invalidation.search import Search
from refute.invalidation.slips import Slip, likely_slips
from refute.ode import calibrated
from refute.problem import symbol_of, with_begin

_MATERIAL = 10.0  # a remedy lowers the squares by this many times the mean square that is left
_EACH = 2.0  # and by this many more for each value that it frees
_DECISIVE = 60.0  # the same for a factor that the sizes of the data do not call for
_CURED = 0.01  # the p-value above which no misfit is left
_MOST = 0.5  # of the squares, which a remedy must remove if it leaves a pattern
_TIED = 4.0  # mean squares within which the data cannot choose between remedies
_LEAST_FACTOR = 1.5  # a smaller factor is no slip of units, and could hide a wrong mechanism
_CLOCK_STEPS = 16


@dataclass(frozen=True)
class Remedy:
    name: str  # of what is freed
    cause: str  # completes "The misfit goes away if"
    option: str  # what to pass
    was_chosen: bool  # the user ruled it out, and not refute's defaults
    explained: float  # its share of the squares


class Refit(NamedTuple):
    slip: Slip
    design: Design
    fit: Fit


def refit_slips(design: Design, search: Search, whole: Fit, found: Diagnosis) -> list[Refit]:
    """A fit for each slip that merits one."""
    tries = [partial(_refit, design, whole, slip) for slip in likely_slips(whole, found)]
    tries.insert(0, partial(_best_clock, design, whole))
    return list(filter(None, search.map(call, tries, "Trying innocent explanations")))


def find_remedies(
    refits: list[Refit], search: Search, whole: Fit, found: Diagnosis
) -> list[Remedy]:
    """The best remedy, and those that do as well. Of these, the commoner slips come first."""
    design = found.design
    cures = []
    for refit in refits:
        freed = max(refit.design.problem.freedom - design.problem.freedom, 1)
        mean_square = max(refit.fit.sum_of_squares / max(found.freedom - freed, 1), 1e-12)
        gain = (whole.objective - refit.fit.objective) / mean_square
        is_material = freed < found.misfit.freedom and gain > _MATERIAL + _EACH * freed
        if is_material and _is_plausible(refit, gain) and _is_cured(whole, refit, search):
            cures.append(
                (refit.fit.objective + 2 * _EACH * freed * mean_square, mean_square, refit)
            )
    if not cures:
        return []
    lowest, mean_square, _ = min(cures, key=lambda cure: cure[0])
    tied = [refit for score, _, refit in cures if score <= lowest + _TIED * mean_square]
    tied = [refit for refit in tied if len(refit.slip.names) <= 1] or tied
    remedies = [_describe(design, whole, refit) for refit in tied]
    return list({one.cause: one for one in reversed(remedies)}.values())[::-1]


def _refit(design: Design, whole: Fit, slip: Slip) -> Refit | None:
    """From the fit so far and from the given values, on the same weights."""
    changed = replace(design, problem=slip.problem)
    kept = {name: value for name, value in whole.parameters.items() if name in slip.problem.names}
    with suppress(InputError):
        objective = changed.objective()
        near = objective.minimise(kept)
        if fits := [one for one in (near, objective.search(1, rival=near)) if not one.failure]:
            return Refit(slip, changed, min(fits, key=lambda one: one.objective))
    return None


def _best_clock(design: Design, whole: Fit) -> Refit | None:
    """Try a few origins up to the first time, and close in if one of them helps."""
    from scipy.optimize import minimize_scalar

    problem, refits = design.problem, []
    times = problem.rows.time[np.isfinite(problem.rows.time)]
    if not len(times):  # steady states have no clock
        return None
    first, length = float(times.min()), float(np.ptp(times) or times[0] - problem.begin)
    if not length:
        return None

    def objective(begin: float) -> float:
        with suppress(InputError):
            if refit := _refit(design, whole, Slip("clock", (), with_begin(problem, begin), begin)):
                refits.append(refit)
                return refit.fit.objective
        return whole.objective + whole.sum_of_squares

    step = length / 20
    tries = dict.fromkeys([first, problem.begin - step, (first + problem.begin) / 2])
    tries.pop(problem.begin, None)
    if min(map(objective, tries)) > whole.objective - 0.1 * whole.sum_of_squares:
        return None
    at_first = refits[0]
    options = {"maxiter": _CLOCK_STEPS, "xatol": length / 5000}
    minimize_scalar(
        objective,
        bounds=(min(first, problem.begin + length / 4) - length / 2, first),
        options=options,
    )
    best = min(refits, key=lambda refit: refit.fit.objective)
    is_tied = at_first.fit.objective - best.fit.objective < _TIED * best.fit.sum_of_squares / len(
        times
    )
    return at_first if is_tied else best


def _is_plausible(refit: Refit, gain: float) -> bool:
    """A free factor can absorb much of a real misfit, so a slip of units needs more evidence."""
    if refit.slip.kind != "scale":
        return True
    factors = _factors(refit)
    if min(factors) <= 0 or max(abs(math.log(one)) for one in factors) < math.log(_LEAST_FACTOR):
        return False
    return refit.slip.is_evident or gain > _DECISIVE


def _factors(refit: Refit) -> list[float]:
    """Of the observables that the slip scales."""
    rows = refit.design.problem.rows
    factors = calibrated(refit.design.problem, refit.fit.parameters)[0]
    return [
        float(factors[rows.observable == rows.observables.index(name)][0])
        for name in refit.slip.names
    ]


def _is_cured(whole: Fit, refit: Refit, search: Search) -> bool:
    left = search.diagnose(refit.design, refit.fit)
    if left is None or left.is_too_large:
        return False
    if left.p_independent <= _CURED:  # a pattern is left, which may pass for drift if it is minor
        is_doubtful = refit.slip.kind == "scale" and not refit.slip.is_evident
        if is_doubtful or _explained(whole, refit) < _MOST:
            return False
    return not left.p_value <= _CURED


def _explained(whole: Fit, refit: Refit) -> float:
    return min((whole.objective - refit.fit.objective) / whole.sum_of_squares, 1.0)


def _describe(design: Design, whole: Fit, refit: Refit) -> Remedy:
    problem, (kind, names, _, number, _) = design.problem, refit.slip
    name, was_chosen = listed(names) or f"the {kind}", False
    if kind == "clock":
        cause = f"the model's time 0 is {number:.4g} on the table's clock"
        option = f"pass begin={number:.4g}"
    elif kind == "time unit":
        cause = "the table and the model have different units of time"
        option = (
            f"{'multiply' if number > 1 else 'divide'} the times by {max(number, 1 / number):g}"
        )
    elif kind == "separate":
        cause = f"{name} may differ between the experiments"
        option = f"pass separate={list(names)}"
    elif kind == "reference":
        cause = f"the first value of each run of {name}, which divides the others, has an error too"
        option = f"pass scaled={list(names)}"
    elif kind == "scale":
        factors = listed([f"{one:.3g}" for one in _factors(refit)])
        cause = f"the units of {name} differ from the model's, by a factor of {factors}"
        option = f"convert them, or pass scaled={list(names)}"
    else:
        given = refit.design.problem.parameters[refit.design.problem.names.index(name)].value
        cause = (
            f"{name}, which is not fitted, is {refit.fit.parameters[name]:.3g} and not {given:.3g}"
        )
        is_fixed = symbol_of(name) in problem.fixed
        # A constant of zero switches a part of the mechanism off, which is no slip either.
        was_chosen = is_fixed or not problem.parameters or (given == 0 and name == symbol_of(name))
        option = "correct it, or stop fixing it" if is_fixed else "correct it, or add it to `fit`"
    return Remedy(name, cause, option, was_chosen, _explained(whole, refit))
