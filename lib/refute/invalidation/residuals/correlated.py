"""Is there smooth misfit beyond what correlated errors would give?

The statistic compares two mixtures of restricted likelihoods, each with a free overall size:
errors alone, and errors plus a smooth curve that the runs of a course share. Draws from the
errors alone calibrate it. Everything is linear, so nothing is refitted.
"""

import numpy as np
from numpy import ndarray

from refute.invalidation.residuals.bins import Bins
from refute.invalidation.residuals.error_kinds import KINDS, Whitened, WithMisfit
from refute.invalidation.residuals.misfit import Misfit

_BATCHES = (49, 150, 400)  # of draws, which stop once the p-value is clearly large or small
_ENOUGH = 25  # draws that reach the observed statistic
_AT_ONCE = 50  # draws that are scored together, which bounds the memory


def p_correlated(misfit: Misfit, seed: int) -> float:
    """The share of draws from plausible errors that look as much like misfit as the residuals."""
    if not misfit.residuals.any():
        return 1.0
    bins = Bins.of(misfit.evened)
    if bins.freedom < 2:
        return np.nan
    errors = Whitened(bins, KINDS)
    rivals = WithMisfit(errors, [number for number, one in enumerate(KINDS) if one.with_misfit])
    observed, plausibility = _statistic(errors, rivals, bins.residuals)
    chances = np.exp(plausibility[:, 0] - _log_mean(plausibility))
    generator = np.random.default_rng(seed)
    reached = total = 0
    for count in _BATCHES:
        draws = errors.draw(generator, generator.multinomial(count, chances / chances.sum()))
        for first in range(0, count, _AT_ONCE):
            found = _statistic(errors, rivals, draws[..., first : first + _AT_ONCE])[0]
            reached += int((found >= observed).sum())
        total += count
        if reached >= _ENOUGH or (reached == 0 and total > 100):
            break
    return (reached + 1) / (total + 1)


def _statistic(errors: Whitened, rivals: WithMisfit, columns: ndarray) -> tuple[ndarray, ndarray]:
    """For each column the log of the likelihood ratio, and its likelihood under each kind."""
    white, squares, pull = errors.scores(columns)
    alone = errors.likelihood.logs(squares, pull)
    return _log_mean(rivals.log_likelihoods(white, squares, pull)) - _log_mean(alone), alone


def _log_mean(logs: ndarray) -> ndarray:
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).mean(axis=0))
