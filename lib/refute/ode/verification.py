"""Comparing a compiled model with libRoadRunner, on a trial that its data have no say in.

The finding is a function of the trial alone, so keeping it on disk changes nothing but the time.
"""

import math
from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refute.errors import InputError
from refute.files import read_cache, write_cache
from refute.jit import fingerprint
from refute.model import initial_value
from refute.ode.integrate.outcomes import BLOWS_UP, OK, TOO_MANY_STEPS, Simulation
from refute.ode.integrate.system import system_for
from refute.ode.layout import Layout
from refute.ode.plan import plan_for
from refute.ode.solvers import Accuracy, agree, solve_by_roadrunner, solve_compiled
from refute.ode.translation import Translation

_MOST_STATES = 200  # beyond this, libRoadRunner takes far longer than the job itself
_TIMES = np.append(0, (np.arange(16) + math.sqrt(0.5)) / 16)  # no model switches at one of these
_SHORT_STEP = 1 / 20_000
_SHARE = 1e-4  # of an output's peak


class Finding(StrEnum):
    AGREED = "it was cross-checked, and agrees with libRoadRunner on a trial run of the model"
    COMPILED_HOLDS = (
        "it was cross-checked: libRoadRunner differed on a trial run of the model, "
        "and came to agree with shorter steps"
    )
    NEEDS_SHORT_STEPS = (
        "it was cross-checked, and takes short steps because only then does it agree with "
        "libRoadRunner on a trial run of the model"
    )
    ONLY_ROADRUNNER = "only libRoadRunner can finish a trial run of the model"
    NO_OPINION = "it was not cross-checked, as no trial run of the model gave a sure second opinion"
    TOO_LARGE = f"it was not cross-checked, as the model has over {_MOST_STATES} states"
    DISAGREED = "the engines disagree"


class _Trial(NamedTuple):
    """One experiment at the model's own values, and one with each input nudged."""

    span: float
    stand_ins: tuple[tuple[str, float], ...]  # for inputs to which the model gives no value


def step_share_for(translation: Translation, finding: Finding | None) -> float:
    return _SHORT_STEP if finding == Finding.NEEDS_SHORT_STEPS else translation.switches.step_share


def cross_check(translation: Translation, layout: Layout, values: np.ndarray) -> Finding:
    """A disagreement that tighter runs with short steps do not settle is refused."""
    if len(translation.states) > _MOST_STATES:
        return Finding.TOO_LARGE
    finding = _remembered(translation, _trial_for(translation, layout, values))
    if finding == Finding.DISAGREED:
        raise InputError(
            "The compiled engine and libRoadRunner disagree about this model, even at tight "
            "tolerances and with short steps, so neither result can be trusted."
        )
    return finding


def _trial_for(translation: Translation, layout: Layout, values: np.ndarray) -> _Trial:
    initial, stand_ins = translation.switches.model.initial, []
    for i, (name, _) in enumerate(translation.signature.inputs):
        if initial[name] != initial[name]:
            source = layout.sources[-1, i]
            value = values[source] if source >= 0 else layout.inputs[-1, i]
            stand_ins.append((name, _rounded(value)))
    return _Trial(_rounded(layout.spans.max()), tuple(stand_ins))


def _rounded(value: float) -> float:
    return float(f"{value:.0e}")


@lru_cache(maxsize=1024)
def _remembered(translation: Translation, trial: _Trial) -> Finding:
    signature = translation.signature
    design = [name for name, _ in signature.inputs], signature.outputs
    kind = signature.preequilibrates, signature.is_endless
    code = fingerprint(Path(__file__)), version("libroadrunner")
    key = translation.switches.model.sbml, design, kind, trial, code
    if stored := read_cache("cross-checks", key):
        return Finding[stored.decode()]
    finding = _compare(translation, trial)
    write_cache("cross-checks", key, finding.name.encode())
    return finding


def _compare(translation: Translation, trial: _Trial) -> Finding:
    model, stand_ins = translation.switches.model, dict(trial.stand_ins)
    own = np.array(
        [initial_value(model, name, stand_ins) for name, _ in translation.signature.inputs]
    )
    nudge = np.random.default_rng(0).uniform(0.01, 0.1, len(own))
    points = [own, np.where(own == 0, 0.01 * nudge, own * (1 + nudge))][: 1 + bool(len(own))]
    findings = {_compare_on(translation, _layout(translation, one, trial.span)) for one in points}
    gravest_first = (
        Finding.DISAGREED,
        Finding.NEEDS_SHORT_STEPS,
        Finding.COMPILED_HOLDS,
        Finding.AGREED,
        Finding.ONLY_ROADRUNNER,
        Finding.NO_OPINION,
    )
    return next(finding for finding in gravest_first if finding in findings)


def _compare_on(translation: Translation, layout: Layout) -> Finding:
    """Neither engine is an oracle. Only readings on which each agrees with itself are evidence."""
    code, none = translation.code, np.zeros(0)
    assert code
    try:
        roadrunner = translation.roadrunner
    except InputError:
        return Finding.NO_OPINION

    def ours(tolerance: float, share: float = translation.switches.step_share) -> Simulation:
        system = system_for(code.kernel, plan_for(code, layout, 0, share), 0, share)
        return solve_compiled(system, layout, none, Accuracy(tolerance))

    def theirs(tolerance: float, share: float = math.inf) -> Simulation:
        return solve_by_roadrunner(roadrunner, layout, none, Accuracy(tolerance), share)

    def same(one: Simulation, other: Simulation, share: float = _SHARE) -> np.ndarray:
        return agree(one.values, other.values, layout, share)

    found, expected = ours(1e-9), theirs(1e-10)
    if expected.outcome != OK:
        return Finding.NO_OPINION
    if found.outcome == OK and same(found, expected).all():
        return Finding.AGREED
    short, reference = ours(1e-10, _SHORT_STEP), theirs(1e-11, _SHORT_STEP)
    if reference.outcome != OK:
        return Finding.NO_OPINION
    if found.outcome != OK or short.outcome != OK:
        is_stuck = found.outcome in (BLOWS_UP, TOO_MANY_STEPS) and same(expected, reference).all()
        return Finding.ONLY_ROADRUNNER if is_stuck else Finding.NO_OPINION
    if same(short, reference).all():
        return Finding.COMPILED_HOLDS if same(found, short).all() else Finding.NEEDS_SHORT_STEPS
    is_sure = same(ours(1e-8, _SHORT_STEP * 1.3), short, _SHARE / 10)
    is_sure &= same(theirs(1e-9, _SHORT_STEP * 1.3), reference, _SHARE / 10)
    return Finding.DISAGREED if (is_sure & ~same(short, reference)).any() else Finding.NO_OPINION


def _layout(translation: Translation, inputs: np.ndarray, span: float) -> Layout:
    """Every output at the trial's times, after a pre-equilibration if the model has any."""
    origins, outputs = (
        int(translation.signature.preequilibrates),
        len(translation.signature.outputs),
    )
    times = [[math.inf]] * origins + [list(span * _TIMES)]
    results, runs = len(_TIMES) * outputs, origins + 1
    return Layout(
        inputs=np.array([inputs * 1.1] * origins + [inputs]),
        sources=np.full((runs, len(inputs)), -1),
        origin=np.zeros(runs, int),
        inherits=np.arange(runs).repeat(len(translation.states)).reshape(runs, -1) > 0,
        ends=np.array([one[-1] for one in times]),
        spans=np.full(runs, times[-1][-1]),
        first_time=np.cumsum([0] + [len(one) + 1 for one in times]),
        times=np.concatenate([[*one, math.nan] for one in times]),
        first_copy=np.array([0] * runs + [results]),
        copies=np.arange(results).repeat(2).reshape(results, 2),
        outputs=np.arange(results) % outputs,
        origins=origins,
        results=results,
    )


def has_right_slopes(solve: Callable[..., Simulation], values: np.ndarray) -> bool:
    """Whether the sensitivities foretell a small change, at a point near these values."""
    nudge = np.random.default_rng(0).uniform(0.01, 0.1, len(values))
    point = np.where(values == 0, 0.01 * nudge, values * (1 + nudge))
    step = 1e-2 * nudge * point
    here, ahead, behind = solve(point, slopes=True), solve(point + step), solve(point - step)
    errors = np.abs((ahead.values - behind.values) / 2 - here.jacobian @ step)
    allowed = 0.02 * np.abs(here.jacobian) @ np.abs(step) + 1e-7 * np.abs(here.values).max()
    return not (errors > allowed).any()
