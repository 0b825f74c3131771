"""Experiments made ready to simulate, on whichever engine is right for them."""

import ctypes
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from refute.lanes import padded
from refute.ode.integrate.outcomes import ABORTED, BLOWS_UP, OK, TOO_MANY_STEPS, Simulation
from refute.ode.integrate.system import Kernel, System, system_for
from refute.ode.layout import lay_out, signature_of
from refute.ode.lost_events import refuse_lost_events
from refute.ode.plan import plan_for, without_lanes, without_runs
from refute.ode.solvers import (
    Accuracy,
    agree,
    lane_sizes,
    run_compiled,
    solve_by_roadrunner,
    solve_compiled,
    with_differences,
)
from refute.ode.translation import translate
from refute.ode.verification import Finding, cross_check, has_right_slopes, step_share_for
from refute.problem import Experiments

COMPILED, ROADRUNNER = "compiled", "libroadrunner"
_CALLBACK = ctypes.CFUNCTYPE(
    None, *[ctypes.c_double] * 3, *[ctypes.POINTER(ctypes.c_double)] * 4, ctypes.c_int64
)
_TIGHT, _LOOSE = Accuracy(1e-9), 1e-6


class Engine:
    """`obstacle` says why it runs on libRoadRunner, and is empty on the compiled path."""

    def __init__(self, experiments: Experiments, obstacle: str = "") -> None:
        signature = signature_of(experiments)
        self.translation = translation = translate(experiments.model, signature)
        self.layout = lay_out(experiments, signature, translation.states)
        self.values = experiments.values
        refuse_lost_events(translation.switches, signature, self.layout, self.values)
        obstacle = obstacle or translation.obstacle
        self.finding = None if obstacle else cross_check(translation, self.layout, self.values)
        self.obstacle = str(self.finding) if self.finding == Finding.ONLY_ROADRUNNER else obstacle
        self._errors: list[BaseException] = []

    @property
    def name(self) -> str:
        return ROADRUNNER if self.obstacle else COMPILED

    @property
    def account(self) -> str:
        """A sentence on which engine ran, why, and whether it was cross-checked."""
        if self.obstacle:
            return f"libRoadRunner ran, because {self.obstacle}; it was not cross-checked."
        return f"The compiled engine ran, because it covers the whole model; {self.finding}."

    @cached_property
    def takes_differences(self) -> bool:
        """Whether sensitivities come from differences, as they must where a jump spoils them."""
        if self.obstacle:
            return True
        may_spoil = len(self.values) and self.translation.switches.may_spoil_slopes
        return bool(may_spoil) and not has_right_slopes(self.solve, self.values)

    def simulate(self, values: np.ndarray, tolerance: float = 1e-9) -> Simulation:
        """Values and sensitivities."""
        if self.takes_differences:
            solve = partial(self.solve, accuracy=Accuracy(min(tolerance, 1e-9)))
            return with_differences(solve, np.array(values, float), lane_sizes(values))
        return self.solve(values, Accuracy(tolerance), slopes=True)

    def solve(
        self, values: np.ndarray, accuracy: Accuracy = _TIGHT, slopes: bool = False
    ) -> Simulation:
        """Values. The Jacobian means nothing, unless compiled code is asked for `slopes`.

        Rounding or a jump can defeat a tight tolerance. Two loose runs that agree then stand in.
        """
        solve = partial(self._solve, values, slopes=slopes)
        found = solve(accuracy)
        if found.outcome in (BLOWS_UP, TOO_MANY_STEPS) and accuracy.tolerance < _LOOSE:
            loose = solve(accuracy._replace(tolerance=_LOOSE))
            for tolerance in (_LOOSE / 10, _LOOSE * 10) if loose.outcome == OK else ():
                other = solve(accuracy._replace(tolerance=tolerance))
                if other.outcome == OK:
                    is_sound = agree(other.values, loose.values, self.layout, 1e-3).all()
                    return loose if is_sound else found
        return found

    def solve_once(self, values: np.ndarray, accuracy: Accuracy) -> Simulation:
        """The cheapest careful run: values alone, and nothing is tried again."""
        if self.obstacle:
            return self.solve(values)
        return run_compiled(self._without_lanes, values, accuracy)[0]

    def _solve(self, values: np.ndarray, accuracy: Accuracy, slopes: bool) -> Simulation:
        if self.obstacle:
            return solve_by_roadrunner(self.translation.roadrunner, self.layout, values, accuracy)
        system = self._compiled if slopes else self._without_lanes
        return solve_compiled(system, self.layout, values, accuracy)

    @cached_property
    def _compiled(self) -> System:
        code, count = self.translation.code, len(self.values)
        assert code
        share = step_share_for(self.translation, self.finding)
        return system_for(code.kernel, plan_for(code, self.layout, count, share), count, share)

    @cached_property
    def _without_lanes(self) -> System:
        full = self._compiled
        return system_for(full.kernel, without_lanes(full.plan), len(self.values), full.step_share)

    @cached_property
    def system(self) -> System:
        """For compiled code, whose caller must then call `raise_pending`."""
        if not self.takes_differences:
            return self._compiled
        callback = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        plan = without_runs(self.layout.results, len(self.values))
        return system_for(Kernel(), plan, len(self.values), np.inf, callback)

    def raise_pending(self) -> None:
        """Raise what the callback raised, which cannot pass through compiled code."""
        if self._errors:
            raise self._errors.pop()

    @cached_property
    def _callback(self) -> Any:
        """Differences behind the signature of a compiled function, for the same optimiser."""
        count, width = len(self.values), padded(len(self.values) + 1)

        def simulate(*arguments: Any) -> None:
            _, care, _, point, outcome, result, _, _ = arguments
            outcome[0] = ABORTED
            try:
                values, sizes = np.ctypeslib.as_array(point, (count, 2)).T
                solve = partial(self.solve, accuracy=Accuracy(1e-9, int(care), steps=1e5))
                found = with_differences(solve, values, sizes)
                lanes = np.ctypeslib.as_array(result, (self.layout.results, width))
                lanes[:] = 0
                lanes[:, 0], lanes[:, 1 : count + 1] = found.values, found.jacobian * sizes
                outcome[0] = found.outcome
            except BaseException as error:
                self._errors.append(error)

        return _CALLBACK(simulate)


@lru_cache(maxsize=64)
def engine_for(experiments: Experiments) -> Engine:
    """Equal experiments share an engine."""
    return Engine(experiments)
