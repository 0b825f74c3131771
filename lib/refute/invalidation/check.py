"""Compare a model's predictions of held-out measurements with those of a baseline."""

import math
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy import ndarray
from numpy.typing import ArrayLike

from refute.errors import InputError, listed, require_count
from refute.invalidation import tables
from refute.invalidation.baseline import Baseline, choose
from refute.invalidation.design import Design, plan
from refute.invalidation.evidence import Evidence
from refute.invalidation.experiments import HoldOut, WholeExperiments
from refute.invalidation.neighbours import from_neighbours
from refute.invalidation.notes import notes
from refute.invalidation.result import Result
from refute.invalidation.search import Search
from refute.invalidation.suspects import find_suspects, no_suspects
from refute.invalidation.tuning import Choice
from refute.invalidation.verdict import judge
from refute.invalidation.wild import describe_wild, without_wild_values
from refute.ode import engine_for
from refute.problem import Problem, Scale
from refute.workers import Workers, threads_for


def check(
    problem: Problem,
    scheme: str = "cv",
    scale: Scale = "auto",
    seed: int = 0,
    workers: Workers = None,
    *,
    errors: str = "correlated",
    baseline: str | Baseline | Result = "auto",
    folds: int | ArrayLike = 10,
    repeats: int = 1,
    horizon: float = 0.2,
    hold_out: HoldOut = None,
    starts: int | None = None,
    diagnose: bool | Literal["residuals"] = True,
    progress: bool = True,
) -> Result:
    """Does the model predict held-out measurements as well as a method without biochemistry?

    >>> result = refute.check(refute.load("model.ant", "data.csv"))
    >>> result.verdict, result.reason

    - `problem`: from `refute.load`
    - `scheme`: "cv" holds out diagonals; "forecast" the end of one series at a time;
      "condition" and "replicate" whole experiments
    - `scale`: "auto", "max", "mean", "sd", None, or a divisor for each measurement
    - `seed`: of the starts and of the residual test
    - `workers`: a number of cores, or the address of a Dask scheduler
    - `errors`: "correlated" allows for drift, and a gain or an offset in each run. "independent"
      declares that every measurement has an error of its own
    - `baseline`: "auto", the paper's "spca", a `Baseline`, or the result of another model on the
      same data and folds, whose baseline is then reused
    - `folds`: how many diagonals, or a fold number for each measurement (negative: never held out).
      For whole experiments, the most folds that they are dealt into
    - `repeats`: of the diagonals, each time with a wider step
    - `horizon`: how many times a forecast covers, or below 1 the share of each series
    - `hold_out`: the conditions or replicates to hold out together, by name or as a pattern such
      as "pulse*". A list of such lists makes several folds
    - `starts`: per fit; None goes on until a second start confirms the optimum
    - `diagnose`: "residuals" skips the suspects. False also skips the fit to all data and the
      residual test, which leaves the paper's rule, `baseline_wins`
    - `progress`: show a bar in a terminal or a notebook, once the work has taken a second
    """
    if not isinstance(problem, Problem):
        raise InputError("check needs a problem. Make one with refute.load(model, data).")
    if diagnose not in (True, False, "residuals"):
        raise InputError(f"diagnose must be True, False or 'residuals', not {diagnose!r}.")
    if errors not in ("correlated", "independent"):
        raise InputError(f"errors must be 'correlated' or 'independent', not {errors!r}.")
    seed = require_count("seed", seed, 0, 2**63 - 1)
    starts = None if starts is None else require_count("starts", starts, 1)
    design = plan(problem, scheme, scale, folds, repeats, horizon, hold_out)
    problem.require_fittable()
    is_compiled = not engine_for(problem.experiments).takes_differences
    search, count = Search(starts, seed, workers, errors, progress, is_compiled), len(design.held)
    if isinstance(baseline, Result):
        _require_same_cells(design, baseline)
        design = design.counting(baseline.residuals["counted"].to_numpy())
    elif diagnose and baseline == "auto":
        design = without_wild_values(design, search.fit)
    baseline_settings, chosen, rival = _baseline(design, baseline, search)

    tasks = [*range(count), None] if diagnose else range(count)
    fits = search.map(partial(search.fit, design), tasks, "Fitting")
    cells = tables.cells(design, fits[:count], rival)
    evidence = Evidence(
        design=design,
        search=search,
        fits=dict(enumerate(fits[:count])),
        model_errors=np.bincount(design.fold, cells["model_error"]),
        baseline_errors=np.bincount(design.fold, cells["baseline_error"]),
        first_whole=fits[count] if diagnose else None,
    )

    verdict, reason = judge(evidence)
    if wild := describe_wild(design):
        reason += f" Left out as wild: {listed(wild)}."
    whole, found = evidence.whole, evidence.diagnosis
    scores, changes = find_suspects(evidence) if diagnose is True else no_suspects()
    is_known = found is not None and found.given_sd is not None
    given = {"seed": seed, "starts": starts, "baseline": baseline_settings, "errors": errors}
    return Result(
        verdict=verdict,
        reason=reason,
        model_error=evidence.model_error,
        baseline_error=evidence.baseline_error,
        sum_of_squares=design.sum_of_squares,
        p_value=evidence.p_value,
        p_independent=found.p_independent if found else math.nan,
        chi_square=found.chi_square if found else math.nan,
        freedom=found.freedom if found and is_known else None,
        notes=notes(evidence),
        scored=design.scored,
        unscored=design.unscored,
        engine=fits[0].engine,
        engine_account=design.objective().engine.account,
        settings=design.settings | given,
        cells=pd.DataFrame(cells, copy=False),
        folds=tables.folds(design, fits[:count], evidence.confirmed, chosen),
        fold_parameters=tables.fold_parameters(problem, fits[:count]),
        parameters=tables.parameters(design, whole),
        residuals=tables.residuals(design, whole),
        suspect_scores=scores,
        flux_changes=changes,
        evidence=evidence,
    )


def _baseline(
    design: Design, baseline: str | Baseline | Result, search: Search
) -> tuple[Any, dict[str, list], ndarray]:
    """Its settings, its choice in each fold, and its predictions on the natural scale."""
    names = ("method", *Choice._fields)
    if isinstance(baseline, Result):
        columns = {name: baseline.folds[name].tolist() for name in names}
        return baseline.settings["baseline"], columns, baseline.cells["baseline"].to_numpy()
    settings: Any = baseline
    if isinstance(baseline, Baseline):
        settings = {name: np.asarray(value).tolist() for name, value in asdict(baseline).items()}
    if not isinstance(design.scheme, WholeExperiments):
        label = search.label("Tuning the baseline")
        choices, predicted = choose(
            design, Baseline.named(baseline), label, threads_for(search.workers)
        )
        chosen = [(choice.method, *choice) for choice in choices]
    elif baseline == "auto":
        methods, predicted = from_neighbours(design, design.scheme)
        chosen = [(method, 0, 0.0, "time") for method in methods]
    else:
        raise InputError(f"Smooth PCA cannot predict {design.scheme.label}. Leave `baseline` out.")
    columns = dict(zip(names, map(list, zip(*chosen, strict=True)), strict=True))
    return settings, columns, design.problem.rows.untransform(predicted, design.row)


def _require_same_cells(design: Design, other: Result) -> None:
    mine = design.columns()
    if not (
        all(other.settings.get(name) == value for name, value in design.settings.items())
        and all(other.residuals[name].array.equals(mine[name]) for name in mine)
    ):
        raise InputError(
            "A baseline can be reused only with the same measurements, scheme, scale and folds."
        )
