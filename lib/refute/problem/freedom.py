"""The same problem with more left to the fit. Rows stay as they are, and in their order."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from refute import limits
from refute.errors import listed, require_known
from refute.model import Model, add_parameter, initial_value
from refute.problem.experiments import OWN, Condition, Settings, set_by_all
from refute.problem.parameters import names_in, reaching, require_unset, resolve, spelling
from refute.problem.problem import Parameter, Problem, symbol_of

Names = str | Iterable[str]


def unfitted(problem: Problem) -> list[str]:
    """The constants and initial values that reach a measurement, and that nobody sets or fits."""
    model = problem.model
    taken = {*set_by_all(problem.conditions), *problem.experiments.varied, *problem.separate}
    taken |= problem.held
    found = reaching(model, problem.rows.output, taken) - taken
    return [
        spelling(model, name, model.changing)
        for name in model.initial
        if name in found and name not in model.assigned and not name.startswith(OWN)
    ]


def with_fitted(problem: Problem, names: Names) -> Problem:
    """Also fit these constants or initial values, from the values that they have now."""
    values, added = problem.all_fixed(), {}
    for name in resolve(problem.model, names, "fit"):
        symbol = symbol_of(name)
        if name not in problem.names and symbol not in problem.separate:
            # Starts come from the model, never from a measurement: that may be held out.
            added[symbol] = Parameter.around(name, initial_value(problem.model, symbol, values))
    require_unset(added, problem.conditions)
    return problem.with_same_rows(
        parameters=(*problem.parameters, *added.values()),
        fixed={name: value for name, value in problem.fixed.items() if name not in added},
        held=problem.held - added.keys(),
    )


def with_scaled(problem: Problem, observables: Names, offset: Names = ()) -> Problem:
    """Solve a factor for `observables` and a background for `offset`, one for each batch."""
    for column, names in {"scaled": observables, "offset": offset}.items():
        if found := measured_names(problem, names, column):
            table = problem.measurements
            is_solved = table[column] | table["observable"].isin(found)
            problem = replace(problem, measurements=table.assign(**{column: is_solved}))
    solved = len(problem.solved)
    limits.require_at_most(solved, limits.FITTED_PARAMETERS, "factors and backgrounds", "The fit")
    return problem


def measured_names(problem: Problem, names: Names, option: str) -> list[str]:
    found = [name.strip("[] ") for name in names_in(names, option)]
    require_known(found, problem.rows.observables, f"{option}: {{}} is not measured.")
    return list(dict.fromkeys(found))


def with_separate(problem: Problem, names: Names) -> Problem:
    """Fit a value of these for each condition, or for each labelled replicate of a condition."""
    wanted = resolve(problem.model, names, "separate")
    wanted = [name for name in dict.fromkeys(wanted) if symbol_of(name) not in problem.separate]
    if not wanted:
        return problem
    problem, labels = _split_by_replicate(with_fitted(problem, wanted))
    total = len(problem.parameters) + len(wanted) * (len(labels) - 1)
    limits.require_at_most(total, limits.FITTED_PARAMETERS, "parameters", "The fit")
    model, document = problem.model, problem.model.document()
    parameters = [one for one in problem.parameters if one.name not in wanted]
    conditions, separate, notes = list(problem.conditions), dict(problem.separate), []
    for shared in (one for one in problem.parameters if one.name in wanted):
        own = []
        for number, label in enumerate(labels):
            name = re.sub(r"[^A-Za-z0-9]+", "_", f"{shared.name} {label}").rstrip("_")
            while document.getElementBySId(name):
                name += "_"
            own.append(add_parameter(document.getModel(), name, shared.value))
            conditions[number] = _bound(conditions[number], shared.symbol, name, model)
        parameters += [replace(shared, name=name) for name in own]
        separate[shared.symbol] = tuple(own)
        notes.append(f"{shared.name} is fitted for each run on its own, as {listed(own, 6)}.")
    starts = {one.symbol: one.value for one in problem.parameters if one.name in wanted}
    return replace(
        problem,
        model=Model.from_document(document),
        conditions=tuple(conditions),
        parameters=tuple(parameters),
        fixed={**problem.fixed, **{n: v for n, v in starts.items() if math.isfinite(v)}},
        separate=separate,
        notes=(*problem.notes, *notes),
    )


def _split_by_replicate(problem: Problem) -> tuple[Problem, list[str]]:
    """A condition for each run, and a short label for each."""
    table = problem.measurements
    runs = pd.MultiIndex.from_frame(table[["condition", "replicate"]])
    replicates = table.groupby("condition")["replicate"].unique()
    is_unique = table["replicate"].nunique() == len(runs.unique())
    conditions, labels, names = [], [], {}
    for one in problem.conditions:
        own = sorted(replicates.get(one.name, []), key=lambda label: (len(label), label))
        for label in own:
            name = replicate_name(one.name, label) if len(own) > 1 else one.name
            names[one.name, label] = name
            conditions.append(replace(one, name=name))
            labels.append(label if label and is_unique else f"{one.name} {label}")
    table = table.assign(condition=[names[run] for run in runs])
    return replace(problem, measurements=table, conditions=tuple(conditions)), labels


def replicate_name(condition: str, label: str) -> str:
    if not label:
        return condition
    return f"replicate {label}" if condition == "default" else f"{condition}, replicate {label}"


def _bound(condition: Condition, symbol: str, own: str, model: Model) -> Condition:
    """The condition with `own` wherever the shared value of `symbol` was in force."""

    def rebound(settings: Settings, takes_it: bool) -> Settings:
        renamed = {name: own if value == symbol else value for name, value in settings.items()}
        return {symbol: own} | renamed if takes_it else renamed

    before = condition.preequilibration
    is_handed_on = before is not None and (symbol in model.species or symbol in model.changing)
    return replace(
        condition,
        settings=rebound(condition.settings, not is_handed_on),
        preequilibration=None if before is None else rebound(before, True),
    )
