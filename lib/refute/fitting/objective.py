"""One problem, prepared once, to be minimised from any start."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from refute.fitting.accuracy import GLANCE, search_accurately
from refute.fitting.coordinates import Coordinates, given_coordinates
from refute.fitting.descent import Descent, descend, on_bounds
from refute.fitting.result import Fit
from refute.ode import Engine, calibration_of, data_of, engine_for, linearised, measured_curves
from refute.ode.integrate.outcomes import OK, PHRASES
from refute.problem import Noise, Problem

Values = Mapping[str, float] | None


class Objective:
    """The weighted squared errors of a problem's `training` rows, by default all.

    The `lent` rows have no say in the fit. They only give a factor or background of their own.
    """

    def __init__(
        self,
        problem: Problem,
        noise: Noise,
        training: np.ndarray | None = None,
        lent: np.ndarray | None = None,
    ) -> None:
        rows = problem.rows
        self.problem, self.noise = problem, noise
        self.training = np.ones(len(rows.time), bool) if training is None else training
        self._data = data_of(problem, noise, self.training)
        self._calibrating = self._data
        if lent is not None and lent.any():
            self._calibrating = data_of(problem, noise, self.training | lent)

    @property
    def engine(self) -> Engine:
        """Looked up, not kept: machine code cannot travel to another process."""
        return engine_for(self.problem.experiments)

    def minimise(self, start: Values = None, pinned: Values = None) -> Fit:
        """Go downhill from this start alone. The `pinned` parameters keep their values."""
        return self.search(1, 0, start, pinned)

    def improves_on(self, rival: Fit, start: Values) -> bool:
        """Whether this start leads to a materially better optimum."""
        best = self._descents(self._coordinates(start, None), 1, 0, rival)[0]
        return best.outcome == OK and best.objective < rival.to_beat

    def search(
        self,
        starts: int | None = None,
        seed: int = 0,
        around: Values = None,
        pinned: Values = None,
        rival: Fit | None = None,
    ) -> Fit:
        """From several starts, as `refute.fit` does. The first is `around`, or the given values.

        A start is given up once it is plainly losing to an earlier one, or to the `rival`.
        """
        is_given = around is None and pinned is None
        coordinates = self._given if is_given else self._coordinates(around, pinned)
        best, confirmed, descents = self._descents(coordinates, starts, seed, rival)
        values = coordinates.values(best.position)

        names, is_held = self.problem.names, on_bounds(best.position, coordinates.box).any(axis=0)
        simulated, solved = self._calibrated(best.readings)
        return Fit(
            parameters=dict(zip(names, values.tolist(), strict=True)),
            sum_of_squares=best.squares if best.outcome == OK else math.nan,
            objective=best.objective if best.outcome == OK else math.nan,
            failure=PHRASES[best.outcome],
            confirmed=confirmed,
            starts=len(descents),
            on_bound=tuple(names[i] for i in np.flatnonzero(is_held)),
            engine=self.engine.name,
            simulations=sum(descent.simulations for descent in descents),
            simulated=simulated,
            sd=self.noise.sd(best.readings),
            calibration=solved,
        )

    def glance(self, values: Values = None) -> float:
        """The sum of squares from one rough simulation. Infinite if that fails or takes long."""
        coordinates = self._coordinates(values, None)
        coordinates = replace(coordinates, can_widen=np.zeros_like(coordinates.can_widen))
        return descend(self.engine, self._data, coordinates, coordinates.start, GLANCE).squares

    def linearise(self, values: Values = None) -> tuple[np.ndarray, np.ndarray]:
        """Every row's simulated value, transformed, and its slope along each coordinate.

        A column for each of `Problem.solved` follows those of the fitted parameters.
        """
        simulated, jacobian = linearised(self.problem, values, self.noise, self.training)
        jacobian[:, : len(self.problem.names)] *= self._given.slopes(self.problem.values(values))
        return simulated, jacobian

    def curves(self, values: Values = None) -> pd.DataFrame:
        """As `Fit.curves`, at these values and calibrated from the training rows."""
        readings = np.zeros(0)
        if self.problem.solved:
            readings = self.engine.solve(self.problem.values(values)).values
        calibration = calibration_of(self.problem, self._calibrating, readings)
        return measured_curves(self.problem, values, calibration)

    def _descents(
        self, coordinates: Coordinates, starts: int | None, seed: int, rival: Fit | None
    ) -> tuple[Descent, bool, list[Descent]]:
        noise_of = self._noise_of_readings
        return search_accurately(
            self.engine, self._data, coordinates, noise_of, starts, seed, rival
        )

    def _calibrated(self, readings: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
        """Every row on the measured scale, and the factors and backgrounds by name."""
        rows = self.problem.rows
        if not rows.solved:
            return readings[: len(self.training)], {}
        calibration = calibration_of(self.problem, self._calibrating, readings)
        return calibration.apply(readings), calibration.by_name(rows)

    def _noise_of_readings(self, readings: np.ndarray) -> Noise:
        """In the model's units, where the integrator's errors are judged."""
        rows = self.problem.rows
        if not rows.solved:
            return self.noise
        factor = calibration_of(self.problem, self._data, readings).factor
        factor = np.where((factor > 0) & (rows.log_factors == 0), factor, 1.0)
        return replace(self.noise, divisors=self.noise.divisors / factor)

    @cached_property
    def _given(self) -> Coordinates:
        problem = self.problem
        start = problem.experiments.values
        if start.all():
            return given_coordinates(problem)
        return Coordinates.of(problem.parameters, start, self._knees_at_zero(start), problem.bounds)

    def _coordinates(self, around: Values, pinned: Values) -> Coordinates:
        """An earlier fit may have widened default bounds, so they reach as far as the start."""
        problem, pinned = self.problem, dict(pinned or {})
        start = problem.values(dict(around or {}) | pinned)
        lower, upper = problem.bounds
        bounds = np.array([np.minimum(lower, start), np.maximum(upper, start)])
        bounds = np.where([name in pinned for name in problem.names], start, bounds)
        return Coordinates.of(problem.parameters, start, self._knees_at_zero(start), bounds)

    def _knees_at_zero(self, start: np.ndarray) -> np.ndarray:
        """The value of each parameter that would move some observable by a third of its peak."""
        if start.all():
            return np.ones(len(start))
        found = self.engine.simulate(start, 1e-5)
        jacobian = found.jacobian[: len(self.training)]
        sizes = self.problem.rows.sizes(self.training)
        sizes[self.problem.rows.has_factor] = (
            np.abs(found.values).max() or 1.0
        )  # in the model's units
        effect = (np.abs(np.nan_to_num(jacobian)) / sizes[:, None]).max(axis=0)
        return np.divide(1 / 3, effect, out=np.ones(len(effect)), where=effect > 1e-99)
