"""One smooth PCA fit against scipy's `least_squares`, from the same start.

python -m benchmarks.spca
"""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from refute.spca.filling import fill_gaps, single_copy
from refute.spca.smoothing import prepare

RANK, SMOOTHING = 3, 10.0
BATCH = 45  # the distinct inner folds of a toy check


def toy_fold() -> np.ndarray:
    """The toy measurements, without the first diagonal fold."""
    table = pd.read_csv(Path(__file__).parents[1] / "data" / "toy_measurements.csv", comment="#")
    matrix = table.drop(columns="time").to_numpy(copy=True)
    row, column = np.indices(matrix.shape)
    matrix[((column - row) % 10 == 0) & (row % (len(matrix) - 1) > 0)] = np.nan
    return matrix


def by_newton(matrix: np.ndarray) -> Callable[[], np.ndarray]:
    """As the inner loop does it: a batch of fits in one call, which share the smoother."""
    one, smoothing = single_copy(matrix), prepare(tuple(range(len(matrix))), SMOOTHING)
    repeated = ("seen", "sizes", "series", "time", "weight", "account")
    batch = one._replace(
        first_target=np.arange(BATCH + 1) * one.gaps,
        **{name: np.concatenate([getattr(one, name)] * BATCH) for name in repeated},
    )

    def run() -> np.ndarray:
        filled = matrix.copy()
        filled[one.time, one.series] = fill_gaps(batch, smoothing, RANK, np.ones(1))[0][: one.gaps]
        return filled

    return run


def by_scipy(matrix: np.ndarray, exact_jacobian: bool) -> Callable[[], np.ndarray]:
    """Scores and loadings as unknowns, started at the components of the interpolated matrix."""
    (times, series), seen = matrix.shape, ~np.isnan(matrix)
    rough = np.sqrt(SMOOTHING) * np.diff(np.eye(times), 2, axis=0)
    linear = np.vstack([np.eye(matrix.size)[seen.ravel()], np.kron(rough, np.eye(series))])
    target = np.concatenate([matrix[seen], np.zeros(len(rough) * series)])
    interpolated = pd.DataFrame(matrix).interpolate().to_numpy()
    loadings = np.linalg.svd(interpolated)[2][:RANK].T
    start = np.vstack([interpolated @ loadings, loadings]).ravel()

    def split(unknowns: np.ndarray) -> list[np.ndarray]:
        return np.split(unknowns.reshape(-1, RANK), [times])

    def residuals(unknowns: np.ndarray) -> np.ndarray:
        scores, loadings = split(unknowns)
        return linear @ (scores @ loadings.T).ravel() - target

    def jacobian(unknowns: np.ndarray) -> np.ndarray:
        scores, loadings = split(unknowns)
        by_loading = np.einsum("ia,jk->ijka", scores, np.eye(series)).reshape(matrix.size, -1)
        return linear @ np.hstack([np.kron(np.eye(times), loadings), by_loading])

    def run() -> np.ndarray:
        found = least_squares(
            residuals, start, jacobian if exact_jacobian else "2-point", ftol=1e-4
        )
        scores, loadings = split(found.x)
        return scores @ loadings.T

    return run


def objective(matrix: np.ndarray, fitted: np.ndarray) -> float:
    """The minimum that goes with these predictions, by the same formula for every tool."""
    filled = np.where(np.isnan(matrix), fitted, matrix)
    rough = np.diff(np.eye(len(matrix)), 2, axis=0)
    smooth = np.linalg.solve(np.eye(len(matrix)) + SMOOTHING * rough.T @ rough, filled)
    return float((filled**2).sum() - np.linalg.eigvalsh(filled.T @ smooth)[-RANK:].sum())


def rows() -> list[dict]:
    matrix = toy_fold()
    tools = {
        "refute": by_newton(matrix),
        "scipy least_squares": by_scipy(matrix, exact_jacobian=False),
        "scipy least_squares, exact Jacobian": by_scipy(matrix, exact_jacobian=True),
    }
    found = []
    for tool, run in tools.items():
        reached, runs, started = objective(matrix, run()), 0, time.perf_counter()
        while (seconds := time.perf_counter() - started) < 0.5:
            run()
            runs += BATCH if tool == "refute" else 1
        work = "smooth PCA, one toy fold"
        found.append({"work": work, "tool": tool, "seconds": seconds / runs, "objective": reached})
    return found


if __name__ == "__main__":
    table = pd.DataFrame(rows())
    print(table.assign(ratio=table["seconds"] / table["seconds"][0]).to_string(index=False))
