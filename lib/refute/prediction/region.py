"""The confidence region: all parameters that fit nearly as well as the best ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy.special import chdtri, fdtri

from refute.errors import InputError, require_count
from refute.fitting import Fit, Objective, covariance_root, far_starts, fit, weighted_slopes
from refute.prediction.noise_size import NoiseSize, noise_size
from refute.problem import Noise, Problem, Scale
from refute.workers import Workers, parallel_map

MATERIAL = 0.1  # a difference in deviance that is no accident of the optimiser
_REACH = 100.0  # a profile goes this factor from the best value, or to a default bound beyond
_ROOM = 1e4  # the other parameters may go this much further to make up for it
_FURTHEST = math.log(1e20)  # in a coordinate that has no bound
_FAR_STARTS = 12


class Point(NamedTuple):
    position: ndarray  # of the parameters, in the coordinates of the region
    rise: float  # of the deviance above the best fit's; infinite if the simulation fails


class Request(NamedTuple):
    """The arguments that `profile`, `predict` and `challenge` share."""

    level: float
    scale: Scale
    seed: int
    starts: int | None
    workers: Workers
    progress: bool


@dataclass(frozen=True, eq=False)
class Region:
    """Its objective is the deviance, minus twice the log-likelihood, up to a constant."""

    given: Problem
    request: Request
    size: NoiseSize
    objective: Objective  # with room beyond the default bounds
    best: Fit

    @staticmethod
    def of(problem: Problem, request: Request, start: Mapping[str, float] | None = None) -> Region:
        """Fit, estimate the noise if it is not given, and fit again with those weights."""
        _require_sound(problem, request)
        scale, seed, starts = request.scale, request.seed, request.starts
        objective = Objective(problem, Noise.of(problem, scale))
        found = objective.minimise(start) if start else fit(problem, starts, scale, seed)
        is_auto = isinstance(scale, str) and scale == "auto"
        size = noise_size(objective, _succeeded(found), keeps_weights=not is_auto)
        noise = objective.noise
        if not noise.is_known:
            if is_auto:  # the first weights were a guess, and so were their residuals
                objective = Objective(problem, Noise.of(problem, size.sd))
                found = _succeeded(objective.minimise(found.parameters))
                size = noise_size(objective, found, keeps_weights=False)
            noise = replace(noise, divisors=size.sd, is_known=True)
        start = start or found.parameters
        found = _succeeded(Objective(problem, noise).minimise(start))
        roomy = _with_room(problem, problem.values(found.parameters))
        return Region(problem, request, size, Objective(roomy, noise), found)

    @cached_property
    def threshold(self) -> float:
        """The largest rise inside the region. It is higher where the noise is estimated."""
        level, freedom = self.request.level, self.size.freedom
        return float(chdtri(1, 1 - level) if freedom == math.inf else fdtri(1, freedom, level))

    @property
    def fit(self) -> Fit:
        """The best fit, for users."""
        return replace(self.best, problem=self.given)

    @cached_property
    def values(self) -> ndarray:
        return self.given.values(self.best.parameters)

    @cached_property
    def slopes(self) -> ndarray:
        return weighted_slopes(self.objective, self.best)

    @cached_property
    def knees(self) -> ndarray:
        """A coordinate is asinh(value / knee): linear near zero, and else logarithmic."""
        lengths = np.linalg.norm(self.slopes[:, : len(self.values)], axis=0)
        widths = np.minimum(1 / np.maximum(lengths, 1e-30), np.diff(self.given.bounds, axis=0)[0])
        linear = np.maximum(np.abs(self.values), np.where(widths < 1e29, widths, 0))
        is_log = [one.log for one in self.given.parameters]
        return np.where(is_log, 1e-30 * self.values, np.where(linear > 0, linear, 1.0))

    @cached_property
    def centre(self) -> Point:
        return Point(self.position(self.values), 0.0)

    @cached_property
    def root(self) -> ndarray:
        """R with RR' the linear covariance of the coordinates."""
        return covariance_root(self.slopes, np.hypot(self.values, self.knees), widest=1.0)

    @cached_property
    def limits(self) -> ndarray:
        """How far down and up each profile is followed, in coordinates."""
        reach = self.position(_reach(self.given, self.values))
        return np.clip(reach, self.centre.position - _FURTHEST, self.centre.position + _FURTHEST)

    def position(self, values: ndarray) -> ndarray:
        return np.arcsinh(values / self.knees)

    def parameters(self, position: ndarray) -> dict[str, float]:
        """By name, and within the bounds."""
        values = np.clip(self.knees * np.sinh(position), *self.objective.problem.bounds)
        return dict(zip(self.given.names, values.tolist(), strict=True))

    def point(self, found: Fit, penalty: float = 0.0) -> Point:
        """Where a fit ended. `penalty` is what its objective holds beyond the region's own."""
        rise = math.inf if found.failure else found.objective - penalty - self.best.objective
        return Point(self.position(np.array(list(found.parameters.values()))), rise)

    def other_optima(self) -> list[Point]:
        """Where fits from far away end. The region may have several parts."""
        if self.request.starts is not None:
            return []
        starts = far_starts(self.given, self.request.seed)[:_FAR_STARTS]
        objective = Objective(self.given, self.objective.noise)
        fits = self.map(objective.minimise, starts, "Looking for other optima")
        return list(map(self.point, fits))

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], label: str) -> list[Any]:
        """Spread fits of this problem over the workers."""
        label = label if self.request.progress else ""
        is_compiled = not self.objective.engine.takes_differences
        return parallel_map(function, items, self.request.workers, label, threads=is_compiled)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError("Expected a problem. Make one with refute.load(model, data).")


def _require_sound(problem: Problem, request: Request) -> None:
    require_problem(problem)
    if not problem.parameters:
        raise InputError("The problem has no fitted parameter, so nothing about it is uncertain.")
    if not (isinstance(request.level, Real) and 0.5 <= request.level <= 0.9999):
        raise InputError(f"level must be from 0.5 to 0.9999, such as 0.95, not {request.level!r}.")
    require_count("seed", request.seed, 0, 2**63 - 1)


def _succeeded(found: Fit) -> Fit:
    if found.failure:
        raise InputError(f"The fit failed, because {found.failure}.")
    return found


def _reach(problem: Problem, values: ndarray, beyond: float = 1.0) -> ndarray:
    """The bounds, of which the default ones give way: lower ones, then upper ones."""
    lower, upper = problem.bounds
    is_log = np.array([one.log for one in problem.parameters])
    highest = np.maximum(upper, np.abs(values) * _REACH) * beyond
    lowest = np.where(lower < 0, -highest, np.minimum(lower, values / _REACH) / beyond * is_log)
    is_default = [one.default_bounds for one in problem.parameters]
    return np.where(is_default, [lowest, highest], [lower, upper])


def _with_room(problem: Problem, values: ndarray) -> Problem:
    parameters = tuple(
        replace(one, lower=lower, upper=upper, default_bounds=False)
        for one, lower, upper in zip(
            problem.parameters, *_reach(problem, values, _ROOM), strict=True
        )
    )
    return replace(problem, parameters=parameters)
