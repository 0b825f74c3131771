"""Does the model predict held-out data? Schemes, baseline, residual test and verdict."""

from refute.invalidation.baseline import Baseline
from refute.invalidation.check import check
from refute.invalidation.design import Design, plan
from refute.invalidation.evidence import Evidence
from refute.invalidation.residual_test import residual_test
from refute.invalidation.residuals.contrast import p_contrast
from refute.invalidation.residuals.diagnosis import SIGNIFICANCE
from refute.invalidation.result import INVALIDATED, NOT_INVALIDATED, UNDECIDED, Result
from refute.invalidation.schemes import scheme_of
from refute.invalidation.search import Search
from refute.invalidation.sensitivity import baseline_errors, search_test_cells
from refute.invalidation.storage import load_result
from refute.invalidation.verdict import judge

__all__ = [
    "Baseline",
    "Design",
    "Evidence",
    "INVALIDATED",
    "NOT_INVALIDATED",
    "Result",
    "SIGNIFICANCE",
    "Search",
    "UNDECIDED",
    "baseline_errors",
    "check",
    "judge",
    "load_result",
    "p_contrast",
    "plan",
    "residual_test",
    "scheme_of",
    "search_test_cells",
]
