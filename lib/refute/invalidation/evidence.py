"""The fits behind a verdict, and the questions that the verdict may ask of them.

A fit that has missed its optimum looks just like a wrong model. Nothing here changes a fold's
reported predictions, because its held-out values would then have a say in them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from numpy import ndarray

from refute.fitting import AGREEMENT, Fit, far_starts, starts_in_other_units
from refute.invalidation.design import Design
from refute.invalidation.experiments import WholeExperiments
from refute.invalidation.neighbours import no_response
from refute.invalidation.remedies import Refit, Remedy, find_remedies, refit_slips
from refute.invalidation.residuals.diagnosis import Diagnosis
from refute.invalidation.search import Search

# Misfit that drift explains well is not searched for slips, unless the model loses by far.
_SUGGESTIVE, _LOPSIDED = 0.2, 5.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """The fits of some or all folds, and the errors of both sides."""

    design: Design
    search: Search
    fits: Mapping[int, Fit]
    model_errors: ndarray  # of each of these folds
    baseline_errors: ndarray  # of every fold
    first_whole: Fit | None  # a fit to all data; without one, the errors are all there is
    doubts_setup: bool = True
    # Of the slips, by whether the misfit is gross. Copies that assume other errors share them.
    _refits: dict[bool, list[Refit]] = field(default_factory=dict, repr=False)

    @property
    def model_error(self) -> float:
        return float(self.model_errors.sum())

    @property
    def baseline_error(self) -> float:
        return float(self.baseline_errors.sum())

    @cached_property
    def no_response_errors(self) -> ndarray | None:
        """Of every fold, if a level line predicts whole experiments better than the baseline.

        An experiment of a new kind can mislead the baseline so far that beating it shows nothing.
        """
        design = self.design
        if not isinstance(design.scheme, WholeExperiments):
            return None
        errors = np.bincount(design.fold, design.errors(no_response(design)))
        return errors if errors.sum() < self.baseline_error else None

    @property
    def errors_to_beat(self) -> ndarray:
        level = self.no_response_errors
        return self.baseline_errors if level is None else level

    @property
    def bar(self) -> float:
        """The highest held-out error with which a model passes."""
        return max(float(self.errors_to_beat.sum()), self.design.negligible)

    @cached_property
    def whole(self) -> Fit | None:
        """The fit to all data, made again if a fold's parameters already fit them better."""
        if (whole := self.first_whole) is None:
            return None
        every = [whole, *self.fits.values()]
        squares = self._squares(every, self.design.sd).sum(axis=1)
        squares[np.isnan(squares)] = np.inf
        best = int(squares.argmin())
        if not squares[best] * (1 + AGREEMENT) < squares[0]:
            return whole
        starts, seed = self.search.starts, self.search.seed
        again = self.design.objective().search(starts, seed, every[best].parameters)
        return again if whole.failure or again.objective < whole.objective else whole

    @cached_property
    def confirmed(self) -> list[bool]:
        """For each fold: a second start agreed, and the fit to all data does no better there."""
        agreed = np.array([one.confirmed for one in self.fits.values()])
        return (agreed & ~self._stalled(self.whole) if self.whole else agreed).tolist()

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        """Of the fit to all data."""
        return self.search.diagnose(self.design, self.whole) if self.whole else None

    @property
    def p_value(self) -> float:
        return self.diagnosis.p_value if self.diagnosis else math.nan

    @property
    def loses(self) -> bool:
        """To the baseline, and by more than the solver's error or the rounding of the data."""
        return self.model_error > self.bar

    @property
    def has_misfit(self) -> bool:
        """There is something in the residuals that is worth explaining."""
        found = self.diagnosis
        return bool(found and (found.is_systematic or (self.loses and found.has_pattern)))

    @cached_property
    def remedies(self) -> list[Remedy]:
        """The changes of the set-up that would remove the misfit, the likeliest first."""
        if not (self.doubts_setup and self.whole and self.diagnosis and self.has_misfit):
            return []
        is_lopsided = self.model_error > _LOPSIDED * self.baseline_error
        if not (self.diagnosis.is_systematic or is_lopsided or self.p_value <= _SUGGESTIVE):
            return []
        key = self.diagnosis.is_gross
        if key not in self._refits:
            self._refits[key] = refit_slips(self.design, self.search, self.whole, self.diagnosis)
        return find_remedies(self._refits[key], self.search, self.whole, self.diagnosis)

    def loses_after_second_try(self, whole: Fit) -> bool:
        """Start the doubtful folds again from the fit to all data, and keep the lower error.

        That start has seen the held-out values, which can only favour the model.
        """
        design = self.design
        doubtful = [fold for fold, sure in zip(self.fits, self.confirmed, strict=True) if not sure]
        again = self.search.map(partial(_resume, design, whole), doubtful, "Refitting")
        gains = [
            design.fold_errors(self.fits[fold])[fold] - design.fold_errors(one)[fold]
            for fold, one in zip(doubtful, again, strict=True)
        ]
        lowest = self.model_error - np.maximum(gains, 0).sum()
        return bool(lowest > self.bar)

    @cached_property
    def is_beaten_from_afar(self) -> bool:
        objective, whole = self.design.objective(), self.whole
        if not (whole and whole.parameters):
            return False
        starts = far_starts(objective.problem, self.search.seed) + starts_in_other_units(objective)
        tries = partial(objective.improves_on, whole)
        return any(self.search.map(tries, starts, "Looking for a better optimum"))

    def assuming(self, errors: str) -> Evidence:
        """The same fits, to be judged under another kind of `errors`."""
        other = replace(self, search=self.search._replace(errors=errors))
        for name in vars(self).keys() & {"whole", "confirmed", "is_beaten_from_afar"}:
            vars(other)[name] = vars(self)[name]  # costly, and the errors have no say in them
        if self.diagnosis:
            vars(other)["diagnosis"] = self.diagnosis.assuming(errors == "independent")
        return other

    def _stalled(self, whole: Fit) -> ndarray:
        """Which folds fit their own training rows worse than the fit to all data does."""
        design, folds = self.design, list(self.fits.values())
        sd, training = np.array([one.sd for one in folds]), design.training[list(self.fits)]
        own = self._squares(folds, sd).sum(axis=1, where=training)
        rival_sd = np.where(design.weights.noise.is_computed, whole.sd, sd)
        with np.errstate(all="ignore"):
            rival = self._squares([whole], rival_sd) + 2 * np.log(rival_sd / sd)
            return own * (1 - AGREEMENT) > rival.sum(axis=1, where=training) + design.negligible

    def _squares(self, fits: list[Fit], sd: ndarray) -> ndarray:
        with np.errstate(all="ignore"):
            squares = ((self.design.values - self.design.curves(fits)) / sd) ** 2
        return np.where(self.design.counted & (self.design.problem.rows.censored == 0), squares, 0)


def _resume(design: Design, earlier: Fit, fold: int) -> Fit:
    return design.objective(fold).minimise(earlier.parameters)
