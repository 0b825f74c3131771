"""How every fit of one check is made, and how its residuals are judged."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from refute.fitting import Fit, best_fit
from refute.invalidation.design import Design
from refute.invalidation.residuals.diagnosis import Diagnosis
from refute.workers import Workers, parallel_map


class Search(NamedTuple):
    starts: int | None
    seed: int
    workers: Workers
    errors: str
    progress: bool
    is_compiled: bool  # the fits run without Python, so threads can share them

    def label(self, text: str) -> str:
        return text if self.progress else ""

    def map(self, function: Callable[[Any], Any], items: Iterable[Any], label: str) -> list[Any]:
        return parallel_map(
            function, items, self.workers, self.label(label), threads=self.is_compiled
        )

    def fit(self, design: Design, fold: int | None = None) -> Fit:
        """A fold's training rows, or all rows."""
        return best_fit(design.objective(fold), self.starts, self.seed)

    def diagnose(self, design: Design, whole: Fit) -> Diagnosis | None:
        return Diagnosis.of(design, whole, self.errors == "independent", self.seed)
