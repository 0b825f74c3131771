"""How simple may the model be? Simplify it step by step, for as long as the data allow."""

import math
from collections.abc import Iterable
from functools import cache, partial
from typing import Any

import pandas as pd

from refute.errors import InputError
from refute.invalidation import check
from refute.problem import Problem
from refute.reduction.attempts import Attempt, Referee
from refute.reduction.candidates import Candidates, own, usual
from refute.reduction.result import TRIAL_COLUMNS, Reduction
from refute.reduction.variants import Family
from refute.workers import Workers, parallel_map


def reduce(
    problem: Problem,
    candidates: Candidates | None = None,
    *,
    workers: Workers = None,
    progress: bool = True,
    **options: Any,
) -> Reduction:
    """Simplify the model one step at a time, until every further step would lose to the baseline.

    By default a step drops a reaction, drops an interaction, or makes a saturating law linear.
    `candidates` names your own instead: each gives constants new values and reactions new rate
    laws, as in `{"no leak": {"k5": 0}, "mass action": {"step1": "vmax1*S"}}`. While the model
    itself loses to the baseline, a step is judged against the held-out error of its parent.

    `options` are those of `refute.check`, such as `scheme`, `scale`, `seed` and `starts`. With
    `starts=1` each fit only goes on from its parent's, which is several times faster.
    """
    if not isinstance(problem, Problem):
        raise InputError("reduce needs a problem. Make one with refute.load(model, data).")
    if candidates is None:
        family = Family(problem, usual(problem))
    else:
        family = Family(problem, own(problem, candidates))
    full = check(problem, workers=workers, progress=progress, diagnose="residuals", **options)
    assert full.evidence
    search = _Search(
        Referee(family, full.evidence.design, full.evidence.errors_to_beat, full.evidence.search)
    )
    path = [Attempt.of((), full.evidence, full.verdict, full.reason)]
    while math.isfinite(full.model_error):
        label = f"Step {len(path)}" if progress else ""
        if not (simpler := search.step(path[-1], workers, label)):
            break
        path.append(simpler)
    return Reduction(
        path=pd.DataFrame([search.describe(attempt) for attempt in path]),
        trials=pd.DataFrame(search.trials, columns=TRIAL_COLUMNS),
        full=full,
        problems=tuple(search.problem(attempt.member) for attempt in path),
        models=tuple(
            family.as_fitted(search.problem(attempt.member).model, attempt.whole.parameters)
            for attempt in path
        ),
    )


class _Search:
    """A greedy search. Candidates that once looked hopeless wait until nothing else is left."""

    def __init__(self, referee: Referee) -> None:
        self.referee, self.family = referee, referee.family
        self.problem = cache(self.family.plain_problem)
        self.waiting: set[int] = set()
        self.trials: list[dict[str, Any]] = []

    def step(self, parent: Attempt, workers: Workers, label: str) -> Attempt | None:
        """The next model on the path, or None if every candidate fails against this parent."""
        referee, bar = self.referee, self.referee.bar(parent)
        simplify = partial(referee.simplify, parent)
        waiting = set(self.waiting)
        fresh = self._possible(parent, set(range(len(self.family.candidates))) - self.waiting)
        promising, others = [], []
        for attempt in parallel_map(simplify, fresh, workers, label):
            # A model rarely predicts values better than it fits them.
            if referee.design.fold_errors(attempt.whole).sum() <= bar:
                promising.append(attempt)
            else:
                others.append(attempt)
                self.waiting.add(attempt.member[-1])
        for attempt in sorted(promising, key=self._bic):
            if best := self._choose([referee.hold_out(parent, attempt, workers)], bar):
                return best
        others += parallel_map(simplify, self._possible(parent, waiting), workers, label)
        judged = parallel_map(partial(referee.hold_out, parent), others, workers, label)
        return self._choose(judged, bar)

    def describe(self, attempt: Attempt) -> dict[str, Any]:
        member, problem = attempt.member, self.problem(attempt.member)
        rows, freedom = int(self.referee.design.counted.sum()), problem.freedom
        noise = self.referee.design.weights.noise
        deviance = noise.deviance(attempt.whole.objective, attempt.whole.sum_of_squares)
        if not noise.is_known:  # its size is one more parameter
            freedom += 1
        return {
            "step": len(member),
            "change": self.family.candidates[member[-1]].name if member else "full model",
            "parameters": len(problem.parameters),
            "verdict": attempt.verdict,
            "model_error": attempt.error,
            "p_value": attempt.p_value,
            "aic": deviance + 2 * freedom,
            "bic": deviance + math.log(rows) * freedom,
        }

    def _possible(self, parent: Attempt, numbers: Iterable[int]) -> list[int]:
        """Those that would still change the model."""
        now = self.problem(parent.member).model
        return [n for n in sorted(numbers) if self.problem((*parent.member, n)).model != now]

    def _choose(self, judged: list[Attempt], bar: float) -> Attempt | None:
        """Record the attempts, and take the one with the lowest BIC among those that pass."""
        best = min((one for one in judged if one.error <= bar), key=self._bic, default=None)
        for attempt in judged:
            if attempt.error <= bar:
                outcome = "accepted" if attempt is best else "passed"
                self.waiting.discard(attempt.member[-1])
            else:
                outcome = "rejected" if math.isfinite(attempt.error) else "failed to fit"
                self.waiting.add(attempt.member[-1])
            folds = len(attempt.fold_parameters)
            extra = {"outcome": outcome, "bar": bar, "folds": folds, "reason": attempt.reason}
            self.trials.append(self.describe(attempt) | extra)
        return best

    def _bic(self, attempt: Attempt) -> float:
        return round(self.describe(attempt)["bic"], 6)  # rounding must not settle a tie
