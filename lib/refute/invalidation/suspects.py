"""Which reaction is wrong? Ask how much of the misfit a slow change of each flux would explain."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np
import pandas as pd
from numpy import ndarray

from refute.invalidation.evidence import Evidence
from refute.invalidation.residuals.misfit import Misfit
from refute.model import TIME, Formula, Model, Reaction, edited, unused_prefix
from refute.ode import SimulationError, sensitivities
from refute.problem import Parameter, Problem

_WAVES = (1, 2, 3)
_CURVE_POINTS = 41


def no_suspects() -> tuple[pd.DataFrame, pd.DataFrame]:
    scores, changes = _empty_tables()
    return scores.copy(), changes.copy()


@cache
def _empty_tables() -> tuple[pd.DataFrame, pd.DataFrame]:
    return _tables({}, np.empty(0), np.empty((0, _CURVE_POINTS)), np.zeros(_CURVE_POINTS))


def find_suspects(evidence: Evidence) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each suspect's share of the misfit, and the change of flux behind it.

    No reaction is blamed for what a slip explains. A value that the user fixed comes first.
    """
    whole, found, remedies = evidence.whole, evidence.diagnosis, evidence.remedies
    if not (whole and found and evidence.has_misfit) or not all(one.was_chosen for one in remedies):
        return no_suspects()
    scores, changes = _reactions(evidence.design.problem, whole.parameters, found.misfit.evened)
    if remedies:
        fixed = [(one.name, one.explained, f"the fixed value of {one.name}") for one in remedies]
        scores = pd.concat([pd.DataFrame(fixed, columns=scores.columns), scores], ignore_index=True)
    return scores, changes


def _reactions(
    problem: Problem, fitted: Mapping[str, float], misfit: Misfit
) -> tuple[pd.DataFrame, pd.DataFrame]:
    reactions = problem.model.reactions
    times = problem.rows.time[misfit.rows]
    end = float(times[np.isfinite(times)].max(initial=problem.begin)) - problem.begin
    if not reactions or misfit.freedom < 1 or end <= 0:
        return no_suspects()
    try:
        effects = misfit.beyond_fit(flux_sensitivities(problem, fitted, end)[misfit.rows])
    except SimulationError:
        return no_suspects()
    if not np.isfinite(effects).all():
        return no_suspects()
    effects = effects.reshape(-1, len(reactions), len(_WAVES)).transpose(1, 0, 2)
    total = misfit.unexplained @ misfit.unexplained
    # The ridge says that a flux changes by about its own size at most. Without it, a reaction
    # that hardly matters could explain the misfit with an absurd change, or with solver error.
    normal = effects.transpose(0, 2, 1) @ effects + total / misfit.freedom * np.eye(len(_WAVES))
    overlap = misfit.unexplained @ effects
    amplitudes = np.linalg.solve(normal, overlap[..., None])[..., 0]
    phase = np.linspace(0, 1, _CURVE_POINTS)
    changes = amplitudes @ np.cos(np.pi * np.outer(_WAVES, phase))
    # A flux can stop, but it cannot fall further. A smaller change explains less.
    possible = 1 / np.maximum(-changes.min(axis=1), 1)
    explained = (amplitudes * overlap).sum(axis=1) / total * possible * (2 - possible)
    labels = {name: _label(name, reaction) for name, reaction in reactions.items()}
    return _tables(labels, explained, possible[:, None] * changes, problem.begin + phase * end)


def _label(name: str, reaction: Reaction) -> str:
    """Its id, or its equation if nobody has named it."""
    if not re.fullmatch(r"(\w+_)?_J\d+", name):
        return name

    def side(parts: tuple[tuple[str, Formula], ...]) -> str:
        counts = (
            "" if n == 1 else f"{n:g} " if isinstance(n, float) else f"{n} " for _, n in parts
        )
        return " + ".join(
            count + species for count, (species, _) in zip(counts, parts, strict=True)
        )

    return f"{side(reaction.reactants)} -> {side(reaction.products)}".strip()


def flux_sensitivities(problem: Problem, fitted: Mapping[str, float], end: float) -> ndarray:
    """Sensitivities to b, at 0, when each flux is multiplied by 1 + sum b_k cos(k pi t / end)."""
    model, prefix, amplitudes = _modulated(problem.model)
    running = f"{prefix}running"
    conditions = tuple(
        replace(
            one,
            settings={**one.settings, running: 1.0},
            preequilibration=None
            if one.preequilibration is None
            else {**one.preequilibration, running: 0.0},
        )
        for one in problem.conditions
    )
    extra = tuple(Parameter(name, 0.0, -1.0, 1.0, log=False) for name in amplitudes)
    modulated = problem.with_same_rows(
        model=model,
        conditions=conditions,
        parameters=problem.parameters + extra,
        fixed={**problem.fixed, f"{prefix}end": end},
    )
    return sensitivities(modulated, fitted)[1][:, len(problem.parameters) :]


@lru_cache(maxsize=16)
def _modulated(model: Model) -> tuple[Model, str, list[str]]:
    prefix = unused_prefix(model, "flux_")
    end, running = f"{prefix}end", f"{prefix}running"
    amplitudes = {name: [f"{prefix}{name}_{k}" for k in _WAVES] for name in model.reactions}
    # The waves stand still after the end, so that a steady state can still be reached.
    phase = ("min", ("divide", TIME, end), 1.0)
    waves = [("times", running, ("cos", ("times", k * math.pi, phase))) for k in _WAVES]

    def modulate(name: str, formula: Formula) -> Formula:
        if name not in amplitudes:
            return formula
        terms = (("times", b, wave) for b, wave in zip(amplitudes[name], waves, strict=True))
        return ("times", formula, ("plus", 1.0, *terms))

    names = [name for group in amplitudes.values() for name in group]
    document = edited(model, modulate, dict.fromkeys(names, 0.0) | {end: 1.0, running: 1.0})
    return Model.from_document(document), prefix, names


def _tables(
    labels: dict[str, str], explained: ndarray, changes: ndarray, times: ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    names, shown = np.array(list(labels), dtype=str), np.array(list(labels.values()), dtype=str)
    order = np.lexsort((shown, -explained.round(6)))
    scores = {"reaction": names[order], "explained": explained[order], "label": shown[order]}
    curves = {
        "reaction": names[order].repeat(_CURVE_POINTS),
        "time": np.tile(times, len(names)),
        "change": changes[order].ravel(),
    }
    return pd.DataFrame(scores), pd.DataFrame(curves)
