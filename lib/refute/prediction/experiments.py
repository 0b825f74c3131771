"""Which experiment would tell rival models apart, or teach one model the most?"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from refute.errors import InputError, counted
from refute.fitting import Objective
from refute.prediction.candidates import Trial, expected_sd, settings_from, template_rows
from refute.prediction.record import Record
from refute.prediction.region import Point, Region, Request
from refute.prediction.rivals import aligned
from refute.prediction.survey import Survey
from refute.problem import Noise, Problem, Scale, conditions_from
from refute.workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class Challenge(Record):
    """Candidate experiments, ranked.

    - `table`, a row per candidate, the best first: a column per setting, and `score`, a distance
      in standard deviations of the noise. With rivals, a column `if NAME` follows for each model:
      how far its closest rival stays from the data after refitting, if NAME is true. The score is
      the mean over all such pairs. With one model, it is how far the outcome may lie from the
      best fit's.
    - `best`: the settings of the first row
    - `outcomes`: what each model expects of that experiment, in the columns model, time,
      observable, batch, simulated and sd
    - `notes`: what was assumed
    """

    table: pd.DataFrame
    best: dict[str, float]
    outcomes: pd.DataFrame
    notes: tuple[str, ...]

    def plot(self, **options: Any) -> Any:
        """The score against each setting, and what the models expect of the best experiment."""
        from refute.show.prediction.rivals import plot_challenge

        return plot_challenge(self, **options)


def challenge(
    rivals: Problem | Mapping[str, Problem],
    vary: Mapping[str, tuple[float, float] | Sequence[float]],
    *,
    like: str | None = None,
    times: Iterable[float] | None = None,
    candidates: int | None = None,
    scale: Scale = "auto",
    starts: int | None = None,
    seed: int = 0,
    workers: Workers = None,
    progress: bool = True,
) -> Challenge:
    """Rank experiments by how well they tell rivals apart, or by how open their outcome is.

    >>> refute.challenge({"linear": a, "saturating": b}, vary={"init(S)": (0.1, 5)}).best

    Args:
        rivals: Problems of the same measurements by name, or one problem.
        vary: For each constant or initial value that an experiment can set, a tuple (low, high)
            or a list of values.
        like: The condition whose other settings, observables, times and replicates the new
            experiment repeats. By default the one with the most measurements.
        times: Other times to measure at.
        candidates: How many to take from the ranges; by default nine for each.
        scale, starts, seed, workers, progress: As for `refute.profile`.
    """
    problems = aligned({"model": rivals} if isinstance(rivals, Problem) else rivals, fewest=1)
    request = Request(0.95, scale, seed, starts, workers, progress)
    first = next(iter(problems.values()))
    table, template = settings_from(vary, candidates, seed), template_rows(first, like, times)
    settings = table.to_dict("records")
    for problem in problems.values():
        conditions_from(problem.model, settings[0])  # refuses an unknown name before any fit

    if len(problems) == 1:
        survey = Survey.of(first, request)
        regions = dict.fromkeys(problems, survey.region)
        score = partial(_openness, survey.region, survey.extremes, template)
    else:
        regions = _on_shared_noise(problems, request)
        score = partial(_separation, regions, template)
    scores = next(iter(regions.values())).map(score, settings, "Trying experiments")
    if set(table) & set(scores[0]):
        raise InputError("A setting cannot be called 'score'. Rename it in the model.")
    table = table.join(pd.DataFrame(scores))
    if table["score"].isna().all():
        raise InputError("The fitted models cannot be simulated in any of these experiments.")
    table = table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
    best = {name: float(table[name][0]) for name in vary}
    notes = _notes(regions, template, table)
    return Challenge(table, best, _outcomes(regions, template, best), notes)


def _on_shared_noise(problems: Mapping[str, Problem], request: Request) -> dict[str, Region]:
    """The noise is that which the closest fit leaves. A poor model would call its misfit noise."""
    own = {name: Region.of(problem, request) for name, problem in problems.items()}
    closest = min(own.values(), key=lambda region: np.log(region.best.sd).sum())
    shared = {}
    for name, region in own.items():
        problem, sd = region.given, closest.best.sd
        objective = Objective(problem, replace(Noise.of(problem, sd), is_known=True))
        best = objective.minimise(region.best.parameters)
        shared[name] = replace(region, size=closest.size, objective=objective, best=best)
    return shared


def _separation(
    regions: Mapping[str, Region], template: pd.DataFrame, settings: Mapping[str, float]
) -> dict[str, float]:
    """Each model in turn makes the new data, and each rival is refitted to the old and the new."""
    trials = {name: Trial(region, template, settings) for name, region in regions.items()}
    distances: dict[str, list[float]] = {name: [] for name in trials}
    for true, rival in permutations(trials, 2):
        outcome, region = trials[true].outcome, regions[rival]
        distance = math.nan
        if np.isfinite(outcome).all():
            sd = expected_sd(regions[true].given, regions[true].best, template, outcome)
            request, objective = region.request, trials[rival].objective(outcome, sd)
            refitted = objective.search(request.starts, request.seed, region.best.parameters)
            # A rival that fits the old data better than the true model may give that lead up.
            before = max(region.best.objective, regions[true].best.objective)
            distance = np.sqrt(np.maximum(refitted.objective - before, 0))
        distances[true].append(distance)
    closest = {f"if {name}": float(np.min(own)) for name, own in distances.items()}
    return {"score": float(np.mean(list(distances.values())))} | closest


def _openness(
    region: Region, extremes: list[Point], template: pd.DataFrame, settings: Mapping[str, float]
) -> dict[str, float]:
    """How far from the expected outcome the ends of the parameters' profiles lead."""
    trial = Trial(region, template, settings)
    if not np.isfinite(trial.outcome).all():
        return {"score": math.nan}
    sd = expected_sd(region.given, region.best, template, trial.outcome)
    objective, added = trial.objective(trial.outcome, sd), []
    for point in extremes:
        parameters = region.parameters(point.position)
        found = objective.minimise(parameters, pinned=parameters)
        added.append(region.point(found).rise - point.rise)
    return {"score": math.sqrt(max([0, *filter(math.isfinite, added)]))}


def _outcomes(
    regions: Mapping[str, Region], template: pd.DataFrame, settings: Mapping[str, float]
) -> pd.DataFrame:
    tables = []
    for name, region in regions.items():
        outcome = Trial(region, template, settings).outcome
        rows = region.given.measurements.iloc[template["row"]]
        sd = expected_sd(region.given, region.best, template, outcome)
        sd = sd / region.given.rows.transform_slopes(np.ones(len(region.best.sd)))[template["row"]]
        sd = np.where(rows["transform"] == "lin", sd, sd * outcome)
        tables.append(
            rows.assign(model=name, time=template["time"].array, simulated=outcome, sd=sd)
        )
    columns = ["model", "time", "observable", "batch", "simulated", "sd"]
    return pd.concat(tables)[columns].drop_duplicates(ignore_index=True)


def _notes(
    regions: Mapping[str, Region], template: pd.DataFrame, table: pd.DataFrame
) -> tuple[str, ...]:
    region = next(iter(regions.values()))
    problem = region.given
    like = problem.measurements["condition"].iloc[template["row"].iloc[0]]
    source = f"the condition {like}" if len(problem.conditions) > 1 else "the measured one"
    size = counted(len(template), "measurement")
    sentences = [
        f"Each experiment is otherwise like {source}, and has {size}. "
        f"Its errors are taken to be independent, with {region.size.description}."
    ]
    if failed := int(table["score"].isna().sum()):
        sentences.append(f"No score, because a simulation failed: {counted(failed, 'candidate')}.")
    return (*sentences, *problem.notes)
