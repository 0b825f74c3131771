"""How the baseline's error depends on its settings.

Both functions look at the held-out cells. Choosing settings from them favours the baseline, so
they return errors and never a verdict.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from refute.errors import InputError
from refute.invalidation.baseline import predictions, require_settings
from refute.invalidation.design import Design, plan
from refute.invalidation.experiments import WholeExperiments
from refute.invalidation.inner_loop import outer_copies, training_weights
from refute.invalidation.result import Result
from refute.invalidation.tuning import INTERPOLATION, Choice
from refute.problem import Problem


def baseline_errors(
    problem: Problem,
    ranks: Iterable[int],
    smoothings: Iterable[float],
    *,
    real_times: bool = False,
    **design_options: Any,
) -> pd.DataFrame:
    """The held-out `error`, and its `share` of the sum of squares, for every fixed setting.

    Rank 0 is interpolation, or the last value. `design_options` are `scheme`, `scale`, `folds`,
    `repeats` and `horizon`, as in `refute.check`.
    """
    design = plan(problem, **design_options)
    settings = list(product(ranks, map(float, smoothings)))
    require_settings([rank or 1 for rank, _ in settings], [value for _, value in settings])
    spacing = "time" if real_times else "index"
    choices = [
        Choice(int(rank), value, spacing) if rank else INTERPOLATION for rank, value in settings
    ]
    errors = _errors(design, ([choice] * len(design.held) for choice in choices))
    table = pd.DataFrame(settings, columns=["rank", "smoothing"])
    return table.assign(error=errors, share=np.divide(errors, design.sum_of_squares))


def search_test_cells(result: Result, factors: Iterable[float] = (0.1, 0.3, 1, 3, 10)) -> float:
    """The paper's variant: the lowest error when every fold's smoothing is scaled by one factor."""
    if result.design is None:
        raise InputError("A result loaded from a file does not hold the problem to search.")
    chosen = Choice.of_folds(result.folds)
    variants = (
        [Choice(rank, smoothing * factor, spacing) for rank, smoothing, spacing in chosen]
        for factor in factors
    )
    return min(_errors(result.design, variants))


def _errors(design: Design, variants: Iterable[Sequence[Choice]]) -> list[float]:
    if isinstance(design.scheme, WholeExperiments):
        raise InputError(f"Smooth PCA cannot predict {design.scheme.label}.")
    outer = outer_copies(design, training_weights(design)[1])
    return [float(design.errors(predictions(design, outer, chosen)).sum()) for chosen in variants]
