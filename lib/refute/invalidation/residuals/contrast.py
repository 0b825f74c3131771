"""Could a weighted sum of the errors be this large by chance?"""

from dataclasses import replace

import numpy as np
from numpy import ndarray
from scipy.special import stdtr

from refute.invalidation.residuals.bins import Bins
from refute.invalidation.residuals.diagnosis import Diagnosis
from refute.invalidation.residuals.error_kinds import KINDS, Whitened


def p_contrast(found: Diagnosis, contrast: ndarray, observed: float) -> float:
    """Two-sided, for `contrast` times the errors of the measurements in `found.misfit`.

    Each kind of error gives a t-test, and counts by how well it explains the residuals.
    """
    misfit = found.misfit.evened
    if not misfit.residuals.any():
        return 0.0
    bins = Bins.of(misfit)
    if bins.freedom < 2:
        return np.nan
    means = Bins.of(replace(misfit, residuals=contrast * misfit.sd**2)).residuals
    errors = Whitened(bins, KINDS[:1] if found.are_independent else KINDS)
    _, squares, pull = errors.scores(bins.residuals)
    sizes = errors.likelihood.left(squares, pull)[:, 0] / bins.freedom
    spreads = errors.root.swapaxes(2, 3) @ (means * bins.counts[..., None])
    variances = np.maximum(sizes * (spreads**2).sum(axis=(1, 2, 3)), 1e-300)
    p_values = 2 * stdtr(bins.freedom, -abs(observed) / np.sqrt(variances))
    plausibility = errors.likelihood.logs(squares, pull)[:, 0]
    return float(np.average(p_values, weights=np.exp(plausibility - plausibility.max())))
