"""Descents from several starts, until one confirms another."""

from refute.fitting.coordinates import Coordinates
from refute.fitting.descent import Descent, against, descend
from refute.fitting.levenberg_marquardt import Effort
from refute.fitting.residuals import Data
from refute.fitting.starts import near_starts
from refute.ode import OK, Engine

FEWEST_STARTS, MOST_STARTS = 4, 16
_TIE = 1e-4  # as a share of the squares


def multistart(
    engine: Engine,
    data: Data,
    coordinates: Coordinates,
    effort: Effort,
    starts: int | None,
    seed: int,
) -> tuple[Descent, bool, list[Descent]]:
    """The best descent, whether it is confirmed, and all of them."""
    descents = []
    for start in near_starts(coordinates, seed, starts or MOST_STARTS):
        descents.append(descend(engine, data, coordinates, start, effort))
        best = _earliest_best(descents)
        effort = against(effort, best.objective, best.squares, lead=0.1)
        agreeing = sum(descent.confirms(best) for descent in descents)
        confirmed = best.outcome == OK and (agreeing > 1 or bool(starts) or not len(start))
        enough = starts or (FEWEST_STARTS if confirmed else MOST_STARTS)
        if len(descents) >= enough or not len(start):
            break
    return best, confirmed, descents


def _earliest_best(descents: list[Descent]) -> Descent:
    """Of optima that mirror each other, the one nearest to the given values is meant."""
    lowest = min(descents, key=lambda descent: descent.objective)
    bar = lowest.objective + _TIE * lowest.squares
    return next((descent for descent in descents if descent.objective < bar), lowest)
