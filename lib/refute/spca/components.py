"""Smooth PCA: minimise |W o (X - M)|^2 + lambda |D M|^2 over matrices M of a given rank.

D takes second differences in time, W is 0 on missing cells, and nothing is centred.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from refute.errors import InputError, require_count
from refute.spca.filling import fill_gaps, single_copy
from refute.spca.smoothing import prepare, smoothed


@dataclass(frozen=True, eq=False)
class SmoothPCA:
    """`fitted` is `scores @ loadings.T`; the loadings are orthonormal.

    From a DataFrame these three are DataFrames too, with its times and series as labels.
    """

    fitted: Any
    scores: Any
    loadings: Any
    objective: float


def smooth_pca(
    table: Any, components: int, smoothing: float, times: ArrayLike | None = None
) -> SmoothPCA:
    """Fit a table or an array that has a row per time, a column per series, and NaN in its gaps.

    >>> refute.smooth_pca(table, components=2, smoothing=10).fitted

    Rows count as evenly spaced, unless there are `times`, or a column or an index named "time".
    """
    if not isinstance(table, pd.DataFrame):
        return _fit(table, components, smoothing, times)
    clocks = [name for name in table.columns if str(name).lower() == "time"]
    table = table.set_index(clocks[0]) if clocks else table
    if times is None and str(table.index.name).lower() == "time":
        times = table.index
    found = _fit(table, components, smoothing, times)
    numbers = pd.RangeIndex(1, found.scores.shape[1] + 1, name="component")
    return SmoothPCA(
        fitted=pd.DataFrame(found.fitted, table.index, table.columns),
        scores=pd.DataFrame(found.scores, table.index, numbers),
        loadings=pd.DataFrame(found.loadings, table.columns, numbers),
        objective=found.objective,
    )


def _fit(matrix: Any, rank: int, smoothing: float, times: ArrayLike | None) -> SmoothPCA:
    try:
        data = np.asarray(matrix, dtype=float)
        positions = np.arange(len(data)) if times is None else np.asarray(times, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"Smooth PCA needs a table of numbers: {error}.") from None
    is_matrix = data.ndim == 2 and data.size and not np.isinf(data).any()
    if not is_matrix or (np.isfinite(data).sum(axis=0) < 2).any():
        raise InputError("Smooth PCA needs a matrix with two finite values or more in each column.")
    rank = require_count("The number of components", rank, 1)
    if not (isinstance(smoothing, Real) and 0 < float(smoothing) < np.inf):
        raise InputError(f"Smooth PCA needs a positive smoothing, not {smoothing!r}.")
    is_ordered = np.isfinite(positions).all() and (np.diff(positions) > 0).all()
    if positions.shape != (len(data),) or not is_ordered:
        raise InputError("Smooth PCA needs one time for each row, in increasing order.")
    roughness = prepare(tuple(positions.tolist()), float(smoothing))
    filled, copy = data.T.copy(), single_copy(data)
    filled[copy.series, copy.time] = fill_gaps(copy, roughness, rank, np.ones(1), 1e-10)[0]
    if (smooth := smoothed(filled.T, roughness.penalty)) is None:
        raise InputError("Smooth PCA needs less smoothing, or times that are more evenly spaced.")
    eigenvalues, vectors = np.linalg.eigh(filled @ smooth)
    loadings = vectors[:, ::-1][:, :rank]
    scores = smooth @ loadings
    objective = (filled**2).sum() - eigenvalues[-rank:].sum()
    return SmoothPCA(scores @ loadings.T, scores, loadings, float(objective))
