"""Which of several models predicts best, and is that more than chance?"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from refute.errors import InputError, listed
from refute.invalidation import (
    INVALIDATED,
    NOT_INVALIDATED,
    SIGNIFICANCE,
    Evidence,
    Result,
    check,
    p_contrast,
    plan,
)
from refute.prediction.record import Record
from refute.prediction.rivals import aligned
from refute.problem import Problem, Scale
from refute.workers import Workers


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Record):
    """Rival models on the same folds, weights and baseline.

    - `table`, a row per model, the lowest held-out error first: name, verdict, parameters (how
      many are estimated), model_error, p_value (how often chance would put it this far behind the
      first), aic, bic (both counted from their lowest)
    - `best`: the name of the model that beats all others by more than chance, or None
    - `reason`: the outcome in plain sentences
    - `results`: each model's `Result`, by name
    """

    table: pd.DataFrame
    best: str | None
    reason: str
    baseline_error: float
    results: Mapping[str, Result]
    notes: tuple[str, ...]

    def plot(self, **options: Any) -> Any:
        """The held-out errors beside the baseline's, and AIC and BIC."""
        from refute.show.prediction.rivals import plot_comparison

        return plot_comparison(self, **options)


def compare(
    rivals: Mapping[str, Problem],
    scheme: str = "cv",
    scale: Scale = "auto",
    seed: int = 0,
    workers: Workers = None,
    **options: Any,
) -> Comparison:
    """Check several models of the same measurements, and say whether one predicts best.

    >>> refute.compare({"linear": a, "saturating": b}).best

    Args:
        rivals: Problems from `refute.load`, by name.
        scheme, scale, seed, workers: As for `refute.check`.
        options: Any other argument of `refute.check`, such as `errors` or `progress`.
    """
    problems = aligned(rivals, fewest=2)
    if options.get("diagnose") is False:
        raise InputError("A comparison needs the fit to all data, so diagnose cannot be False.")
    options |= {"scheme": scheme, "scale": scale, "seed": seed, "workers": workers}
    splitting = {name: options[name] for name in options.keys() & {"folds", "hold_out"}}
    designs = (plan(problem, scheme, **splitting) for problem in problems.values())
    if len({repr(design.settings.get("hold_out")) for design in designs}) > 1:
        raise InputError(
            f"The models differ in which {scheme}s they can predict from the others. "
            "Name some that all can, with hold_out."
        )
    results = {name: check(problem, **options) for name, problem in problems.items()}
    # A value is wild only if it is for every model, or the others would be let off it.
    fullest = max(results.values(), key=lambda result: result.residuals["counted"].sum())
    for name, result in results.items():
        if not result.residuals["counted"].equals(fullest.residuals["counted"]):
            options["baseline"] = fullest
            results[name] = check(problems[name], **options)
        if not np.allclose(results[name].residuals["sd"], fullest.residuals["sd"]):
            raise InputError(f"{name!r} describes the noise in another way than its rivals do.")

    evidence = {name: one.evidence for name, one in results.items() if one.evidence}
    names = sorted(results, key=lambda name: np.nan_to_num(results[name].model_error, nan=math.inf))
    leader = evidence[names[0]]
    table = pd.DataFrame(
        {
            "name": name,
            "verdict": results[name].verdict,
            "parameters": problems[name].freedom,
            "model_error": results[name].model_error,
            "p_value": _p_value(leader, evidence[name]) if name != names[0] else math.nan,
        }
        | _criteria(evidence[name])
        for name in names
    )
    table[["aic", "bic"]] -= table[["aic", "bic"]].min()
    doubtful = [name for name in names[1:] if not _is_settled(evidence[name])]
    best, reason = _conclusion(table, doubtful)
    notes = tuple(dict.fromkeys(note for result in results.values() for note in result.notes))
    return Comparison(table, best, reason, fullest.baseline_error, results, notes)


def _p_value(leader: Evidence, other: Evidence) -> float:
    """The larger of two: for the held-out predictions, and for the fits to all data.

    A difference of squared errors is linear in the measurements, so its spread follows from that
    of their errors. The second test keeps one unlucky fold from deciding.
    """
    design, found = leader.design, leader.diagnosis
    if not (found and leader.whole and other.whole and math.isfinite(other.model_error)):
        return math.nan
    count, everywhere = len(design.values), np.arange(len(design.values))
    held_out = [
        design.curves(list(one.fits.values()))[design.fold, design.row] for one in (leader, other)
    ]
    whole = design.curves([leader.whole, other.whole])
    p_values = []
    for rows, (own, rival) in ((design.row, held_out), (everywhere, whole)):
        is_used = np.isin(rows, found.misfit.rows)
        rows, own, rival = rows[is_used], own[is_used], rival[is_used]
        slopes = 2 * (own - rival) / design.sd[rows] ** 2 / np.bincount(rows)[rows]
        gain = float(slopes @ (design.values[rows] - (own + rival) / 2))
        contrast = np.bincount(rows, slopes, count)[found.misfit.rows]
        is_real = gain > design.negligible
        p_values.append(p_contrast(found, contrast, gain) if is_real else 1.0)
    return float(np.max(p_values))


def _criteria(evidence: Evidence) -> dict[str, float]:
    design, whole = evidence.design, evidence.whole
    noise, freedom = design.weights.noise, design.problem.freedom
    deviance = noise.deviance(whole.objective, whole.sum_of_squares) if whole else math.nan
    return {
        "aic": deviance + 2 * freedom,
        "bic": deviance + math.log(design.counted.sum()) * freedom,
    }


def _is_settled(evidence: Evidence) -> bool:
    """A fit that has missed its optimum looks just like a worse model."""
    whole = evidence.whole
    if not whole or whole.failure or not math.isfinite(evidence.model_error):
        return False
    return whole.confirmed


def _conclusion(table: pd.DataFrame, doubtful: list[str]) -> tuple[str | None, str]:
    first, others = table.iloc[0], table.iloc[1:]
    name = str(first["name"])
    if not math.isfinite(first["model_error"]):
        return None, "No winner: none of the models could be fitted and simulated."
    if doubtful:
        return None, (
            f"No winner: {name} has the lowest held-out error, but the fit of {listed(doubtful)} "
            "failed or is unconfirmed. Try other starting values."
        )
    if close := list(others["name"][~(others["p_value"] <= SIGNIFICANCE)]):
        reason = (
            f"No winner: {name} has the lowest held-out error, but its lead over {listed(close)} "
            "could be chance."
        )
        if fallen := list(table["name"][table["verdict"] == INVALIDATED]):
            return None, f"{reason} Invalidated all the same: {listed(fallen)}."
        return None, f"{reason} `challenge` looks for an experiment that tells them apart."
    reason = f"{name} predicts better than {listed(list(others['name']))}, by more than chance."
    if first["verdict"] != NOT_INVALIDATED:
        reason += f" That does not make it right: its own verdict is {first['verdict']}."
    return name, f"The model {reason}"
