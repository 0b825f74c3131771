"""Where fits begin. Draws go by a parameter's name, so their order in a file does not count."""

from functools import lru_cache

import numpy as np

from refute.fitting.coordinates import Coordinates
from refute.model import initial_value
from refute.problem import Problem

_SPREADS = (0.4, 1.0, 2.0)
_FAR_STARTS, _FAR = 48, 10.0  # the last search: how many starts, and how far off they may be
_TIME_FACTORS = (30.0, 1e3, 3e4, 1e6, 1 / 30, 1e-3, 1 / 3e4)  # reach any pair of common units


def near_starts(coordinates: Coordinates, seed: int, count: int) -> np.ndarray:
    """The start itself, then draws that reach from a factor of about 1.5 to one of about 10."""
    start, (lower, upper, _) = coordinates.start, coordinates.box
    if count == 1:
        return start[None]
    draws = start + _offsets(seed, count - 1, len(start))[:, coordinates.ranks]
    return np.vstack([start, np.where(draws < lower, 2 * start - draws, draws).clip(lower, upper)])


@lru_cache(maxsize=8)
def _offsets(seed: int, count: int, size: int) -> np.ndarray:
    spreads = np.resize(_SPREADS, (count, 1))
    return spreads * np.random.default_rng(seed).standard_normal((count, size))


def far_starts(problem: Problem, seed: int) -> list[dict[str, float]]:
    """For a last search: two near starts can agree on the wrong period of an oscillation."""
    ranks = np.argsort(np.argsort(problem.names))
    factors = (
        _FAR ** np.random.default_rng(seed).uniform(-1, 1, (_FAR_STARTS, len(ranks)))[:, ranks]
    )
    return _named(problem, np.clip(problem.values() * factors, *problem.bounds))


def rescaled_starts(problem: Problem, training: np.ndarray) -> list[dict[str, float]]:
    """The given values in other units of time, and with amounts of the size of the data.

    Default bounds give way to these starts, and chosen ones hold.
    """
    from refute.fitting.dimensions import powers  # scipy takes a while to import

    given, by_symbol = problem.values(), powers(problem.model)
    of_time, of_amount = np.reshape([by_symbol[p.symbol] for p in problem.parameters], (-1, 2)).T
    is_default = [parameter.default_bounds for parameter in problem.parameters]
    lower, upper = np.where(is_default, [[-np.inf], [np.inf]], problem.bounds)
    ratio = _size_ratio(problem, training)
    starts = [
        np.clip(given * time**of_time * size**of_amount, lower, upper)
        for size in ((1.0,) if 0.1 < ratio < 10 else (1.0, ratio))
        for time in (1.0, *_TIME_FACTORS)
    ]
    distinct = {start.tobytes(): start for start in starts if (start != given).any()}
    return _named(problem, np.array(list(distinct.values())))


def _size_ratio(problem: Problem, training: np.ndarray) -> float:
    """The largest measurement over the largest initial value of a species."""
    model, values = problem.model, problem.all_fixed()
    initial = [
        abs(initial_value(model, name, values)) for name in [*model.species, *model.rate_rules]
    ]
    largest = np.fmax.reduce(initial, initial=0)
    return float(problem.rows.sizes(training).max() / largest) if 0 < largest < np.inf else 1.0


def _named(problem: Problem, starts: np.ndarray) -> list[dict[str, float]]:
    return [dict(zip(problem.names, row, strict=True)) for row in starts.tolist()]
