"""How an experiment was run, written into the model and the conditions.

What stands there needs no support from the solvers, and is exported with the model.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import libsbml
import numpy as np
import pandas as pd

from refute import limits
from refute.errors import InputError, listed
from refute.model import (
    COMPARISONS,
    TIME,
    Formula,
    Model,
    add_parameter,
    add_rule,
    edited,
    from_ast,
    initial_value,
    is_a,
    reached,
    rewrite,
    substitute,
    to_ast,
    walk,
    with_values,
)
from refute.problem.experiments import OWN, START_OF, Settings
from refute.problem.problem import Problem

Steps = tuple[tuple[float, float], ...]  # an input's later values, each after its time
BEGIN, _RUNNING, _STEPS_OF = f"{OWN}begin", f"{OWN}running", f"{OWN}steps_"


def with_begin(problem: Problem, begin: float) -> Problem:
    """The same problem, with the model's time 0 at this time of the table's clock."""
    shift = float(begin) - problem.begin
    model = problem.model
    moved = problem.with_same_rows(
        model=with_values(model, {BEGIN: float(begin)}) if BEGIN in model.constants else model,
        conditions=tuple(replace(one, begin=one.begin + shift) for one in problem.conditions),
    )
    _require_begun(moved)
    return moved


def _require_begun(problem: Problem) -> None:
    """Only a resting state can be measured before the model starts."""
    rows = problem.rows
    starts = [
        -np.inf if one.preequilibration is not None else one.begin for one in problem.conditions
    ]
    if len(early := rows.time[rows.time < np.array(starts)[rows.condition]]):
        raise InputError(f"begin: the model starts after the measurement at {early.min():g}.")


def with_inputs(problem: Problem, inputs: Mapping[str, Sequence[Steps]]) -> Problem:
    """Each input follows its steps, given for each condition, from the value that this sets."""
    if not inputs:
        return problem
    count = sum(len(one) for steps in inputs.values() for one in set(steps))
    limits.require_at_most(count, limits.INPUT_STEPS, "steps of its inputs", "The table")
    document = problem.model.document()
    target = _with_begin_constant(document, problem)
    settings = [dict(one.settings) for one in problem.conditions]
    for name, steps in inputs.items():
        start = add_parameter(target, START_OF + name, initial_value(problem.model, name))
        chosen = add_parameter(target, _STEPS_OF + name, 0.0)
        numbers = {one: float(n) for n, one in enumerate(sorted(set(steps) - {()}), start=1)}
        cases: list[Formula] = []
        for one, number in numbers.items():
            later = [part for t, value in one[::-1] for part in (value, ("geq", TIME, _since(t)))]
            cases += [("piecewise", *later, start), ("eq", chosen, number)]
        target.removeInitialAssignment(name)
        target.getElementBySId(name).setConstant(False)
        rule = target.createAssignmentRule()
        rule.setVariable(name)
        rule.setMath(to_ast(("piecewise", *cases, start) if cases else start))
        for own, one in zip(settings, steps, strict=True):
            own |= {start: own.pop(name), chosen: numbers.get(one, 0.0)}
    return _changed(problem, document, settings)


def with_relative(problem: Problem, observables: Sequence[str]) -> Problem:
    """These are measured as a fold change over the first time of their series."""
    if not observables:
        return problem
    document = problem.model.document()
    target = _with_begin_constant(document, problem)
    table = problem.measurements.copy()
    settings = [dict(one.settings) for one in problem.conditions]
    for name in observables:
        is_own = table["observable"] == name
        firsts = table[is_own].groupby("condition")["time"].min()
        if not np.isfinite(firsts).all():
            raise InputError(f"relative: {name!r} needs a first time that is not a steady state.")
        _require_fold_change(
            name, table[is_own & (table["time"] == table["condition"].map(firsts))]
        )
        first = add_parameter(target, f"{OWN}first_{name}", firsts.min())
        for own, one in zip(settings, problem.conditions, strict=True):
            own[first] = float(firsts.get(one.name, firsts.min()))
        reference = add_parameter(target, f"{OWN}reference_{name}", 1.0, is_constant=False)
        _remember(target, reference, name, ("geq", TIME, _since(first)))
        is_later = ("gt", TIME, ("max", _since(first), 0.0))
        fold = ("piecewise", ("divide", name, reference), is_later, 1.0)
        table.loc[is_own, ["output", "relative"]] = (
            add_rule(target, f"{OWN}fold_{name}", fold),
            True,
        )
    return replace(_changed(problem, document, settings), measurements=table)


def require_references(problem: Problem, observables: Sequence[str]) -> None:
    """A fold change over an initial value of 0 does not exist."""
    table = problem.measurements
    at_start = table[table["observable"].isin(observables) & (table["time"] == problem.begin)]
    settings = {one.name: one.settings for one in problem.conditions}
    for condition, name in sorted(set(zip(at_start["condition"], at_start["output"], strict=True))):
        numbers = {n: v for n, v in settings[condition].items() if not isinstance(v, str)}
        if initial_value(problem.model, name, problem.all_fixed() | numbers) == 0:
            raise InputError(
                f"relative: the model starts with {name} = 0, over which there is no fold change. "
                "Give it an initial value, or let it reach a steady state first with `rest`."
            )


def with_rest(problem: Problem, rest: Settings) -> Problem:
    """Each condition starts from its steady state under `rest`, while the clock stands at 0."""
    model, before = problem.model, dict(rest)
    if any(TIME in walk(formula) for formula in model.formulas()):
        model, before[_RUNNING] = _with_stopped_clock(model), 0.0
    before |= {name: 0.0 for name in model.constants if name.startswith(_STEPS_OF)}
    resting = replace(problem, model=model, rest=before)
    conditions = resting.rested(problem.conditions)
    given = {name for one in problem.conditions for name in one.settings} - before.keys()
    kept = given.intersection(conditions[0].preequilibration or {})
    notes = []
    own = (name.removeprefix(START_OF) for name in kept)
    if shown := sorted(name for name in own if not name.startswith(OWN)):
        notes.append(f"Already in force during the rest, as the table sets it: {listed(shown)}.")
    if late := [f"init({name})" for name in sorted(given - kept)]:
        notes.append(f"Set after the rest, and not before it: {listed(late)}.")
    return replace(resting, conditions=conditions, notes=(*problem.notes, *notes))


def _since(time: Formula) -> Formula:
    return ("minus", time, BEGIN)


def _with_begin_constant(document: libsbml.SBMLDocument, problem: Problem) -> libsbml.Model:
    if BEGIN not in problem.model.constants:
        add_parameter(document.getModel(), BEGIN, problem.begin)
    return document.getModel()


def _changed(
    problem: Problem, document: libsbml.SBMLDocument, settings: Sequence[Settings]
) -> Problem:
    pairs = zip(problem.conditions, settings, strict=True)
    conditions = tuple(replace(one, settings=own) for one, own in pairs)
    return replace(problem, model=Model.from_document(document), conditions=conditions)


def _require_fold_change(name: str, firsts: pd.DataFrame) -> None:
    means = firsts.groupby("condition")["measured"].mean()
    if len(off := means[~means.between(0.6, 1.5)]):
        raise InputError(
            f"relative: {name!r} is {off.iloc[0]:.3g} at the first time of the condition "
            f"{off.index[0]!r}, where a fold change is 1. If the table lacks the reference, add "
            f"its row. If the units are arbitrary, use scaled=[{name!r}] instead."
        )


def _remember(target: libsbml.Model, memory: str, value: str, when: Formula) -> None:
    event = target.createEvent()
    event.setId(f"{memory}_taken")
    event.setUseValuesFromTriggerTime(True)
    trigger = event.createTrigger()
    trigger.setInitialValue(False)
    trigger.setPersistent(True)
    trigger.setMath(to_ast(when))
    assignment = event.createEventAssignment()
    assignment.setVariable(memory)
    assignment.setMath(to_ast(value))


def _with_stopped_clock(model: Model) -> Model:
    """While the constant `_RUNNING` is 0, time stands at 0 and no timed event fires."""
    sources = model.definitions

    def is_timed(formula: Formula) -> bool:
        used = [sources[name] for name in reached([formula], sources) if name in sources]
        return any(TIME in walk(one) for one in (formula, *used))

    def stopped(part: Formula, rewritten: Formula) -> Formula:
        if is_a(part, *COMPARISONS):  # just before 0, so that `time >= 0` is yet to come
            return substitute(part, {TIME: ("plus", clock, ("times", not_running, -1e-300))})
        return clock if part == TIME else rewritten

    clock, not_running = ("times", _RUNNING, TIME), ("minus", 1.0, _RUNNING)
    document = edited(model, lambda _, formula: rewrite(formula, stopped), {_RUNNING: 1.0})
    for event in document.getModel().getListOfEvents():
        trigger = event.getTrigger()
        if trigger and trigger.isSetMath() and is_timed(test := from_ast(trigger.getMath())):
            trigger.setMath(to_ast(("and", test, ("gt", _RUNNING, 0.0))))
    return Model.from_document(document)
