from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares, minimize

import refute
from refute import InputError
from refute.spca.alternating import alternate
from refute.spca.components import smooth_pca
from refute.spca.newton import newton
from refute.spca.smoothing import prepare

X = np.array(
    [
        [1.0, 0.73, np.nan, 0.385, 0.269, 0.18, 0.117, 0.078],
        [0.018, 0.292, 0.481, np.nan, 0.717, 0.798, 0.865, 0.916],
        [-0.015, 0.091, 0.158, 0.2, np.nan, 0.224, 0.209, 0.182],
    ]
).T
KNOWN = [
    (1, 1, 1.331490, [0.276395, 0.626507, 0.174688]),
    (2, 1, 0.021718, [0.557796, 0.616907, 0.186354]),
    (2, 100, 0.099809, [0.613482, 0.520601, 0.165862]),
    (3, 1, 0.016207, [0.557225, 0.605860, 0.217655]),
]


def waves(times, series, rank, missing, rng):
    """A smooth matrix of known rank, and a noisy copy with gaps."""
    phase = np.linspace(0, 3, times)[:, None] * np.arange(rank)
    truth = np.cos(phase) @ rng.normal(size=(rank, series))
    gaps = rng.random(truth.shape) < missing
    gaps[[0, -1]] = False
    return truth, np.where(gaps, np.nan, rng.normal(truth, 0.02))


@pytest.mark.parametrize(("rank", "smoothing", "minimum", "predictions"), KNOWN)
def test_known_minima_by_both_solvers(rank, smoothing, minimum, predictions):
    found = smooth_pca(X, rank, smoothing)
    assert found.objective == pytest.approx(minimum, abs=1e-6)
    assert found.fitted[np.isnan(X)] == pytest.approx(predictions, abs=1e-6)
    assert found.loadings.T @ found.loadings == pytest.approx(np.eye(rank))

    filled, seen = np.nan_to_num(X.T.copy(), nan=0.4), ~np.isnan(X.T.copy())
    sizes = np.arange(1.0, 9)  # a matrix for each lane
    block, penalty = filled[..., None] * sizes, prepare(tuple(range(8)), smoothing).penalty
    alternate(block, seen[..., None] * np.ones(8), penalty, rank, 1e-10)
    assert block[~seen] / sizes == pytest.approx(np.outer(predictions, np.ones(8)), abs=1e-5)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from([0.01, 1, 100]), st.booleans())
def test_scipy_cannot_improve_on_a_fit(seed, rank, smoothing, uneven):
    rng = np.random.default_rng(seed)
    data = waves(10, 4, 3, 0.15, rng)[1]
    steps = rng.uniform(0.3, 3, 10) if uneven else np.ones(10)
    times = np.cumsum(steps) / steps[1:].mean()
    found = smooth_pca(data, rank, smoothing, times * 60)

    def residuals(unknowns):
        scores, loadings = np.split(unknowns.reshape(-1, rank), [10])
        fitted = scores @ loadings.T
        slopes = np.diff(fitted, axis=0) / np.diff(times)[:, None]
        bends = 2 * np.diff(slopes, axis=0) / (times[2:] - times[:-2])[:, None]
        return np.append(np.nan_to_num(data - fitted), np.sqrt(smoothing) * bends)

    start = np.vstack([found.scores, found.loadings]).ravel()
    assert (residuals(start) ** 2).sum() == pytest.approx(found.objective, rel=1e-6)
    assert 2 * least_squares(residuals, start).cost > found.objective * (1 - 1e-5)


@pytest.mark.parametrize(("times", "series", "missing"), [(200, 50, 0.2), (400, 8, 0.9)])
def test_large_and_gappy_matrices_are_recovered(times, series, missing):
    truth, data = waves(times, series, 3, missing, np.random.default_rng(1))
    error = smooth_pca(data, 3, 1000.0).fitted - truth
    assert np.sqrt((error[np.isnan(data)] ** 2).mean()) < 0.02  # less than the noise


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("times", [8, 300])
@pytest.mark.parametrize("slope", [0.0, 1.0])
def test_matrices_of_lower_rank_than_asked(rank, times, slope):
    truth = np.outer(slope * np.linspace(1, 2, times), [1, 2, 0, 1])
    data = truth.copy()
    data[[3, -1], [0, 1]] = np.nan
    assert smooth_pca(data, rank, 1.0).fitted == pytest.approx(truth, abs=1e-5)


@pytest.mark.parametrize(
    "arguments", [(X, 0, 1), (X, 2, 0), (X[:, 0], 1, 1), (X[2:4], 1, 1), (X, 1, 1, [0] * 8)]
)
def test_bad_arguments(arguments):
    with pytest.raises(InputError, match="Smooth PCA needs|number of components"):
        smooth_pca(*arguments)


def dose_responses():
    """Measured Hog1 in 12 experiments, whose nearly equal eigenvalues make saddles."""
    table = pd.read_csv(Path(__file__).parents[2] / "data" / "hog_measurements.csv", comment="#")
    hog = table[table["observable"] == "yHog"]
    return hog.pivot(index="time", columns=["sln1_on", "NaCl"], values="value").to_numpy() / 100


@pytest.mark.parametrize(("rank", "smoothing"), [(9, 1e-3), (7, 1e-2), (5, 1e-3)])
def test_forecasts_reach_a_minimum_past_saddles(rank, smoothing):
    data, rough = dose_responses(), np.diff(np.eye(13), 2, axis=0)
    smoother = np.linalg.inv(np.eye(13) + smoothing * rough.T @ rough)
    for column in range(12):

        def objective(end, column=column):
            filled = data.copy()
            filled[-3:, column] = end
            return (filled**2).sum() - np.linalg.eigvalsh(filled.T @ smoother @ filled)[
                -rank:
            ].sum()

        hidden = data.copy()
        hidden[-3:, column] = np.nan
        found = smooth_pca(hidden, rank, smoothing)
        polished = minimize(objective, found.fitted[-3:, column], method="Nelder-Mead")
        assert polished.fun > found.objective * (1 - 1e-3)


def test_a_table_comes_back_with_its_labels():
    time = np.array([0, 1, 2, 4, 8.0])
    table = pd.DataFrame({"time": time, "A": 1 + time, "B": [2, 4, 6, np.nan, 18]})
    found = refute.smooth_pca(table, components=1, smoothing=5)
    assert found.fitted.loc[4, "B"] == pytest.approx(10, abs=1e-4)
    assert found.loadings.loc["B", 1] == pytest.approx(2 * found.loadings.loc["A", 1], abs=1e-4)


@pytest.mark.parametrize("solver", ["alternating", "newton"])
def test_a_matrix_gets_the_same_fit_whatever_is_in_the_other_lanes(solver):
    rng = np.random.default_rng(2)
    data = np.stack([waves(30, 12, 3, 0.2, rng)[1].T for _ in range(8)], axis=-1).copy()
    data[..., 3] *= 0  # this lane ends at once
    smoothing, seen = prepare(tuple(range(30)), 1.0), 1.0 * ~np.isnan(data)

    def fitted(lanes):
        filled, mask = np.nan_to_num(data[..., lanes]).copy(), seen[..., lanes].copy()
        if solver == "newton":
            newton(filled, mask, int((1 - mask).sum(axis=(0, 1)).max()), smoothing, 3, 1e-4)
        else:
            alternate(filled, mask, smoothing.penalty, 3, 1e-4)
        return filled

    together = fitted(list(range(8)))
    assert np.abs(together[np.isnan(data)]).mean() > 0.3
    for lane in range(8):
        assert np.array_equal(fitted([lane] * 8)[..., 0], together[..., lane])
