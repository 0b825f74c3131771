"""The predictor that knows no biochemistry, with its settings chosen inside each training set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy import ndarray

from refute.errors import InputError, require_count
from refute.invalidation.design import Design
from refute.invalidation.inner_loop import inner_copies, outer_copies, training_weights
from refute.invalidation.schemes import MOST_REPEATS, Diagonals, InnerLoop, require_window
from refute.invalidation.tuning import INTERPOLATION, MEAN, Choice, Tuning
from refute.progress import showing
from refute.spca import Copies, fill_gaps, prepare
from refute.workers import parallel_map

_RANKS = (1, 2, 3, 4, 5, 6, 9, 12)  # and full rank
_SMOOTHINGS = (1e0, 1e1, 1e-1, 1e2, 1e-2, 1e3, 1e-3, 1e4, 1e-4)  # the likeliest first
_FOLDS_PER_THREAD = 4  # with fewer, a block of copies holds much that is not wanted
_TIE = 1e-9  # rounding must not settle one


@dataclass(frozen=True)
class Baseline:
    """What the inner loop may choose from, and how it holds out cells.

    - `rank`, `smoothing`: a value, a list to choose from, or None for the usual ones
    - `interpolation`: also offer each series' own linear interpolation, or its last value
    - `real_times`: on uneven times, also offer divided differences
    - `folds`: inner diagonals (10), or inner forecasts (one per series, fewer beyond 16 series)
    - `repeats`: of the inner folds, with wider steps or earlier windows
    - `window`: the length of an inner forecast window, by default the horizon
    - `blend`: average in the choices whose inner error is within this share of the lowest
    - `mean`: also offer each series' mean
    - `exhaustive`: score every setting. Otherwise cross-validation skips those far from the best
    """

    rank: int | Sequence[int] | None = None
    smoothing: float | Sequence[float] | None = None
    interpolation: bool = True
    real_times: bool = True
    folds: int | None = None
    repeats: int = 1
    window: float | None = None
    blend: float = 0.0
    mean: bool = False
    exhaustive: bool = True

    def __post_init__(self) -> None:
        require_settings(_listed(self.rank, _RANKS), _listed(self.smoothing, _SMOOTHINGS))
        if self.folds is not None:
            require_count("The baseline's folds", self.folds, 2)
        require_count("The baseline's repeats", self.repeats, 1, MOST_REPEATS)
        if not 0 <= self.blend < np.inf:
            raise InputError(f"The baseline's blend must be 0 or more, not {self.blend!r}.")
        if self.window is not None:
            require_window("The baseline's window", self.window)

    @staticmethod
    def named(name: str | Baseline) -> Baseline:
        """The default is "auto". The paper's is "spca", which neither interpolates nor blends."""
        if isinstance(name, Baseline):
            return name
        if name not in ("auto", "spca"):
            raise InputError(f"The baseline must be 'auto', 'spca' or a Baseline, not {name!r}.")
        if name == "spca":
            return Baseline(interpolation=False)
        return Baseline(blend=0.25, mean=True, exhaustive=False)

    def choices(self, design: Design) -> list[Choice]:
        full = min(design.matrix.present.shape)
        ranks = {min(rank, full) for rank in _listed(self.rank, (*_RANKS, full))}
        steps = np.diff(design.matrix.times)
        uneven = self.real_times and np.ptp(steps) > 1e-6 * steps.mean()
        spacings = ("index", "time") if uneven else ("index",)
        # Full rank is cheap and seldom bad, so it sets the mark that cuts the others short.
        order = sorted(ranks, key=lambda rank: (rank < full, abs(rank - 3)))
        settings = product(order, dict.fromkeys(_listed(self.smoothing, _SMOOTHINGS)), spacings)
        smooth = [Choice(*choice) for choice in settings]
        plain = {INTERPOLATION: self.interpolation, MEAN: self.mean}
        return [choice for choice, is_offered in plain.items() if is_offered] + smooth


def require_settings(ranks: list[int], smoothings: list[float]) -> None:
    if not (ranks and smoothings and all(0 < value < np.inf for value in smoothings)):
        raise InputError("The baseline needs a rank, and a smoothing above zero.")
    for rank in ranks:
        require_count("The baseline's rank", rank, 1)


def choose(
    design: Design, baseline: Baseline, label: str = "", threads: int = 1
) -> tuple[list[Choice], ndarray]:
    """Each fold's best choice in its inner loop, and the predictions of the held-out values."""
    weights, sizes = training_weights(design)
    choices = baseline.choices(design)
    errors = np.zeros((1, len(sizes)))
    if len(choices) > 1:
        loop = InnerLoop(baseline.folds, baseline.repeats, baseline.window)
        copies = inner_copies(design, weights, sizes, loop)
        errors = _inner_errors(design, baseline, choices, copies, label, threads)
    lowest = errors.min(axis=0)
    best = (errors <= lowest * (1 + _TIE)).argmax(axis=0)
    # Which of several close choices wins is largely luck, so their average predicts better.
    with np.errstate(all="ignore"):
        closeness = 1 - (errors / lowest - 1) / baseline.blend
    shares = np.where(closeness <= 1, np.maximum(closeness, 0), 0).round(3)
    shares[best, np.arange(len(best))] = 1
    predicted = _blended(design, outer_copies(design, sizes), choices, shares)
    return [choices[number] for number in best], predicted


def _inner_errors(
    design: Design,
    baseline: Baseline,
    choices: list[Choice],
    copies: Copies,
    label: str,
    threads: int,
) -> ndarray:
    """Choices x folds. Each thread tunes some of the folds."""
    folds = np.arange(len(design.held))
    groups = np.array_split(folds, max(min(threads, len(folds) // _FOLDS_PER_THREAD), 1))

    def score(choice: Choice, limits: ndarray) -> ndarray:
        return _run(design, copies, choice, limits)[1]

    def tune(group: ndarray) -> ndarray:
        tuning = Tuning(choices, np.isin(folds, group), 1 + baseline.blend, score, advance)
        if baseline.exhaustive or not isinstance(design.scheme, Diagonals):
            tuning.try_all()
        else:
            tuning.follow_valley()
        return tuning.errors[:, group]

    with showing(label, len(choices) * len(groups)) as advance:
        return np.hstack(parallel_map(tune, groups, threads, "", threads=True))


def predictions(design: Design, outer: Copies, chosen: Sequence[Choice]) -> ndarray:
    """The held-out values, on the transformed scale, with one choice for each fold."""
    choices = list(dict.fromkeys(chosen))
    shares = np.array([[choice == other for other in chosen] for choice in choices])
    return _blended(design, outer, choices, shares)


def _blended(design: Design, outer: Copies, choices: Sequence[Choice], shares: ndarray) -> ndarray:
    """`shares` has a weight for each choice and fold."""
    total = np.zeros(len(design.fold))
    for number in np.flatnonzero(shares.any(axis=1)).tolist():
        share = shares[number]
        values = _run(design, outer, choices[number], np.where(share, np.inf, 0.0))[0]
        total += share[design.fold] * np.where(share[design.fold], values, 0.0)
    return total / shares.sum(axis=0)[design.fold]


def _run(
    design: Design, copies: Copies, choice: Choice, limits: ndarray
) -> tuple[ndarray, ndarray]:
    times = design.matrix.times
    positions = times.tolist() if choice.spacing == "time" else range(len(times))
    return fill_gaps(copies, prepare(tuple(positions), choice.smoothing), choice.rank, limits)


def _listed(given: float | Sequence[float] | None, usual: Sequence[float]) -> list:
    return np.ravel(usual if given is None else given).tolist()
