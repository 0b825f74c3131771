"""The profiles of all parameters, around the best optimum that any of them finds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from refute.errors import listed
from refute.prediction.assumptions import assumptions
from refute.prediction.region import MATERIAL, Point, Region, Request
from refute.prediction.walk import Pace, Path, Step, walk
from refute.problem import Problem

_MOST_RESTARTS, _MOST_ROUNDS = 5, 3


class End(NamedTuple):
    parameter: int
    side: int  # -1 for the lower end, 1 for the upper


@dataclass(frozen=True, eq=False)
class Survey:
    region: Region
    paths: dict[End, list[Path]]  # the last one of each leads furthest
    optima: list[Point]  # from far starts
    restarts: int = 0

    @staticmethod
    def of(problem: Problem, request: Request, names: Sequence[str] | None = None) -> Survey:
        """Of these parameters, or of all. A better optimum makes it start again from there."""
        region, restarts = Region.of(problem, request), 0
        numbers = [problem.names.index(name) for name in names or problem.names]
        ends = [End(number, side) for number in numbers for side in (-1, 1)]
        far = [region.parameters(one.position) for one in region.other_optima()]
        while True:
            optima = [region.point(region.objective.minimise(one, one)) for one in far]
            survey = Survey(region, {end: [] for end in ends}, optima, restarts)
            survey._explore(may_stop=restarts < _MOST_RESTARTS)
            if not survey._has_better or restarts == _MOST_RESTARTS:
                return survey
            far.append(region.best.parameters)
            region = Region.of(problem, request, region.parameters(survey._lowest.position))
            restarts += 1

    @property
    def points(self) -> list[Point]:
        """All that were met inside the region."""
        inside = [one for one in self.optima if one.rise <= self.region.threshold]
        walked = [
            step.point for paths in self.paths.values() for p in paths for step in p.steps[1:]
        ]
        return [self.region.centre, *inside, *walked]

    @property
    def extremes(self) -> list[Point]:
        """The ends of all profiles."""
        return [path.steps[-1].point for paths in self.paths.values() for path in paths]

    @property
    def notes(self) -> tuple[str, ...]:
        region, sentences = self.region, []
        if self._has_better:
            sentences.append("Better optima kept turning up, so the best one may not be known yet.")
        elif self.restarts:
            sentences.append("A better optimum than the first fit's turned up, and is used.")
        if apart := self._with_separate_parts():
            sentences.append(
                f"Another optimum fits nearly as well, with other values of {listed(apart)}. "
                "The intervals span both."
            )
        if with_prior := [one.name for one in region.given.parameters if one.prior]:
            sentences.append(f"The priors of {listed(with_prior)} count as data.")
        return (*assumptions(region), *sentences, *region.given.notes)

    @property
    def _lowest(self) -> Point:
        return min(self.points, key=lambda point: point.rise)

    @property
    def _has_better(self) -> bool:
        return self._lowest.rise <= -MATERIAL

    def _with_separate_parts(self) -> list[str]:
        names = {
            self.region.given.names[end.parameter]: None
            for end, (first, *later) in self.paths.items()
            for path in later
            if abs(path.steps[0].at - first.steps[0].at)
            > 2 * abs(first.steps[-1].at - first.steps[0].at)
        }
        return list(names)

    def _explore(self, may_stop: bool) -> None:
        """From the best fit, and then from any point that lies beyond an end."""
        region = self.region
        starts = dict.fromkeys(self.paths, region.centre)
        for _ in range(_MOST_ROUNDS):
            if not starts or (may_stop and self._has_better):
                return
            found = region.map(partial(_profile, region), starts.items(), "Profiling")
            for end, path in zip(starts, found, strict=True):
                self.paths[end].append(path)
            starts = self._beyond_the_ends()

    def _beyond_the_ends(self) -> dict[End, Point]:
        points, centre, found = self.points, self.region.centre.position, {}
        positions = np.array([point.position for point in points])
        for (number, side), paths in self.paths.items():
            distances = side * (positions[:, number] - centre[number])
            reached = side * (paths[-1].steps[-1].at - centre[number])
            if not paths[-1].is_open and distances.max() > 1.01 * reached:
                found[End(number, side)] = points[distances.argmax()]
        return found


def _profile(region: Region, task: tuple[End, Point]) -> Path:
    (number, side), start = task
    name, covariances = region.given.names[number], region.root @ region.root[number]

    def hold(target: float, _: Step, guess: ndarray, starts: int) -> Step:
        around = region.parameters(np.where(np.arange(len(guess)) == number, target, guess))
        found = region.objective.search(starts, region.request.seed, around, {name: around[name]})
        return Step(target, region.point(found))

    return walk(
        hold,
        first=Step(start.position[number], start),
        drift=covariances / covariances[number],
        error=side * np.sqrt(covariances[number]),
        limit=region.limits[int(side > 0), number],
        pace=Pace(region.threshold, climb=0.5, starts=2),
    )
