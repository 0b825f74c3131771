"""Is there more in a fit's residuals than its errors explain?"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy import ndarray

from refute.fitting import Fit
from refute.invalidation.design import Design
from refute.invalidation.groups import numbered
from refute.invalidation.residuals import size
from refute.invalidation.residuals.correlated import p_correlated
from refute.invalidation.residuals.misfit import Misfit
from refute.invalidation.residuals.sign_flips import p_independent
from refute.invalidation.scatter import held_out_scatter
from refute.ode import SimulationError
from refute.problem import Noise

SIGNIFICANCE = 0.05
FEW = 12  # with fewer degrees of freedom, the shape of the residuals says little


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Each answer is computed when it is first asked for."""

    design: Design
    misfit: Misfit
    are_independent: bool  # the user has declared the errors so
    seed: int

    @staticmethod
    def of(design: Design, whole: Fit, are_independent: bool, seed: int) -> Diagnosis | None:
        """None if the fit failed, or if its sensitivities cannot be computed."""
        if whole.failure:
            return None
        try:
            fitted, jacobian = design.objective().linearise(whole.parameters)
        except SimulationError:
            return None
        rows, matrix = design.problem.rows, design.matrix
        used = np.flatnonzero(design.counted & (rows.censored == 0))
        residuals = (design.values - fitted)[used]
        if not (np.isfinite(residuals).all() and np.isfinite(jacobian[used]).all()):
            return None
        if ((residuals / design.sd[used]) ** 2).sum() <= design.negligible:
            residuals[:] = 0  # errors of the solver and of rounding are smooth, but are no misfit
        misfit = Misfit(
            rows=used,
            course=numbered(matrix.course[used]),
            run=numbered(matrix.series[used], rows.replicate[used]),
            channel=numbered(matrix.channel[used]),
            time=matrix.position[used],
            sd=whole.sd[used],
            fitted=fitted[used],
            residuals=residuals,
            jacobian=jacobian[used],
        )
        return Diagnosis(design, misfit, are_independent, seed)

    def assuming(self, are_independent: bool) -> Diagnosis:
        other = replace(self, are_independent=are_independent)
        vars(other)["p_independent"] = self.p_independent
        return other

    @cached_property
    def p_independent(self) -> float:
        return p_independent(self.misfit, self.seed)

    @cached_property
    def p_value(self) -> float:
        """Under the errors that are assumed."""
        return self.p_independent if self.are_independent else p_correlated(self.misfit, self.seed)

    @cached_property
    def largest(self) -> size.Largest:
        return size.largest(self.misfit, self.design.sd[self.misfit.rows], self._peaks)

    @cached_property
    def is_gross(self) -> bool:
        design = self.design
        scatter = held_out_scatter(design.problem, design.matrix, design.counted)
        return size.is_gross(self.misfit, self._blameworthy, self._peaks, scatter[self.misfit.rows])

    @cached_property
    def given_sd(self) -> ndarray | None:
        sd = self.design.problem.rows.sd[self.misfit.rows]
        if not (sd > 0).all():
            return None
        return Noise.of(self.design.problem, "sd", self.design.counted).divisors[self.misfit.rows]

    @property
    def freedom(self) -> int:
        """Of the chi-square."""
        return len(self.misfit.rows) - self.misfit.basis.shape[1]

    @cached_property
    def chi_square(self) -> float:
        """NaN unless the noise is given."""
        if self.given_sd is None:
            return math.nan
        return float(((self.misfit.residuals / self.given_sd) ** 2).sum())

    @cached_property
    def times_the_noise(self) -> float:
        """The misfit over the noise, given or seen in replicates, if it is far beyond it; else 0.

        Many residuals without any pattern show that this noise is too small, and count for nothing.
        """
        misfit = self.misfit
        sd = size.replicate_sd(misfit) if self.given_sd is None else self.given_sd
        if sd is None or not size.exceeds(((self._blameworthy / sd) ** 2).sum(), self.freedom):
            return 0.0
        is_credible = misfit.freedom < FEW or (self._noise_is_whole and self.has_pattern)
        return float(np.sqrt(np.mean((misfit.residuals / sd) ** 2))) if is_credible else 0.0

    @property
    def has_pattern(self) -> bool:
        """The residuals are smoother than independent errors."""
        return self.p_independent <= SIGNIFICANCE

    @property
    def is_too_large(self) -> bool:
        """Whatever the shape of the residuals."""
        return self.is_gross or (self.times_the_noise > 0 and self._noise_is_whole)

    @property
    def is_systematic(self) -> bool:
        return self.is_too_large or self.p_value <= SIGNIFICANCE

    @property
    def _noise_is_whole(self) -> bool:
        """Unlabelled replicates may share most of their error, and so show only a part of it."""
        is_labelled = (self.design.problem.rows.replicate >= 0).all()
        return bool(self.given_sd is not None or self.are_independent or is_labelled)

    @cached_property
    def _peaks(self) -> ndarray:
        return size.peaks(self.misfit, self.design.problem.rows.log_factors[self.misfit.rows])

    @cached_property
    def _blameworthy(self) -> ndarray:
        if self.are_independent:
            return self.misfit.residuals
        return size.beyond_gain_and_offset(self.misfit, self._peaks)
