"""The residual test by itself, for studies that need no verdict."""

from dataclasses import replace

from refute.errors import InputError
from refute.invalidation.result import Result


def residual_test(result: Result) -> float:
    """The `p_value` that a check with `diagnose=False` left out.

    This fits all data, but looks neither for slips nor for a better optimum.
    """
    if result.evidence is None:
        raise InputError("A result loaded from a file does not hold the problem to fit.")
    evidence = result.evidence
    if evidence.first_whole is None:
        evidence = replace(evidence, first_whole=evidence.search.fit(evidence.design))
    return evidence.p_value
