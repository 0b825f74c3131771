"""Which of the baseline's settings the inner loop scores, and how far.

A fold's search depends on its own errors alone. A choice is *close* while its error is below
`room` times the lowest, and its scoring stops once it cannot be.
"""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray


class Choice(NamedTuple):
    rank: int
    smoothing: float
    spacing: str  # differences by "index" or by "time"

    @property
    def method(self) -> str:
        return {INTERPOLATION: "interpolation", MEAN: "mean"}.get(self, "spca")

    @staticmethod
    def of_folds(folds: pd.DataFrame) -> list["Choice"]:
        """Read from `Result.folds`."""
        return list(map(Choice, *(folds[name].tolist() for name in Choice._fields)))


INTERPOLATION = Choice(0, 0.0, "time")
MEAN = Choice(-1, 0.0, "time")

Score = Callable[[Choice, ndarray], ndarray]  # each fold's inner error, as far as its limit


class Tuning:
    """`errors` has a row for each choice and a column for each fold. The unscored are infinite.

    Only the folds in the mask `own` are tuned. `advance` is called once for each choice.
    """

    def __init__(
        self,
        choices: Sequence[Choice],
        own: ndarray,
        room: float,
        score: Score,
        advance: Callable[[], None],
    ) -> None:
        self.errors = np.full((len(choices), len(own)), np.inf)
        self._row = {choice: row for row, choice in enumerate(choices)}
        self._own, self._room, self._score, self._advance = own, room, score, advance
        self._lowest = np.full(len(own), np.inf)  # of smooth PCA

    def try_all(self, but_ranks: Sequence[int] = ()) -> None:
        for choice in self._row:
            if choice.rank not in but_ranks:
                self._try(choice, self._own)
                self._advance()

    def follow_valley(self) -> None:
        """Try the top rank, then each from the lowest up, beside the choices that are close.

        This serves where cells lie between training cells. Errors of forecasts are too rugged.
        """
        smooth = [choice for choice in self._row if choice.rank > 0]
        *lower_ranks, top_rank = sorted({choice.rank for choice in smooth})
        smoothings = sorted({choice.smoothing for choice in smooth}, reverse=True)
        spacings = sorted({choice.spacing for choice in smooth})
        settings = product((*lower_ranks, top_rank), spacings, smoothings)
        grid = [self._row[Choice(rank, one, spacing)] for rank, spacing, one in settings]
        shape = (len(lower_ranks) + 1, len(spacings), len(smoothings), -1)
        self.try_all(but_ranks=lower_ranks)
        was_close = np.ones_like(self._own)  # at the rank before
        for rank in lower_ranks:
            is_close = self.errors[grid].reshape(shape) < self._room * self._lowest
            goes_on = was_close | is_close[-1].any(axis=(0, 1))
            was_close = np.zeros_like(was_close)
            for spacing, close in zip(spacings, is_close.any(axis=0), strict=True):
                # Too much smoothing harms every rank alike, and too little harms some far more.
                starts = close & (np.cumsum(close, axis=0) == 1) & goes_on
                was_close |= self._walk([Choice(rank, one, spacing) for one in smoothings], starts)

    def _walk(self, line: list[Choice], starts: ndarray) -> ndarray:
        """From each fold's start, both ways while choices are close. Returns where any was."""
        is_close, going = np.zeros_like(starts), np.zeros_like(starts[0])
        for place, choice in enumerate(line):
            is_close[place] = going = self._try(choice, going | starts[place])
            self._advance()
        going, turns = np.zeros_like(going), is_close & starts
        for place in range(len(line) - 1, 0, -1):
            going = self._try(line[place - 1], going | turns[place])
        return np.asarray(is_close.any(axis=0))

    def _try(self, choice: Choice, wanted: ndarray) -> ndarray:
        """Score a choice for the folds that want it. Returns those in which it is close."""
        if not wanted.any():
            return wanted
        limits = np.where(wanted, self._room * self._lowest, 0.0)
        errors = self._score(choice, limits)
        is_close = errors < limits
        np.copyto(self.errors[self._row[choice]], errors, where=is_close)
        if choice.rank > 0:
            np.minimum(self._lowest, errors, out=self._lowest, where=is_close)
        return is_close
