from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import refute
from refute import Baseline, InputError
from refute.invalidation import baseline
from refute.invalidation.baseline import choose
from refute.invalidation.design import plan
from refute.invalidation.sensitivity import baseline_errors, search_test_cells
from refute.spca.components import smooth_pca

BY_NAME = [1, 2, 3, 4, 0]  # the matrix has P1 to P4, and then S
RANKS, SMOOTHINGS = (1, 2, 3, 5), (0.01, 1.0, 100.0)


def matrix_of(problem):
    return problem.measurements["measured"].to_numpy().reshape(5, -1)[BY_NAME].T


def inner_folds(scheme, outer):
    row, column = np.indices(outer.shape)
    if scheme == "cv":
        return [((column - row) % 10 == k) & (row % 21 > 0) & ~outer for k in range(10)]
    end = 22 - outer.sum(axis=0)
    return [(column == j) & (row < end[j]) & (row >= end[j] - 4) for j in range(5)]


@pytest.mark.parametrize("scheme", ["cv", "forecast"])
def test_the_inner_loop_agrees_with_a_plain_search(toy, scheme):
    """Sharing trials between folds and cutting hopeless settings short must change nothing."""
    problem = toy(0.02)
    design, data = plan(problem, scheme, "max"), matrix_of(problem)
    chosen, predicted = choose(design, Baseline(RANKS, SMOOTHINGS, interpolation=False))
    blended = choose(design, Baseline(RANKS, SMOOTHINGS, interpolation=False, blend=0.5))[1]
    for fold, outer in enumerate(design.held.transpose(0, 2, 1)):
        scale = np.abs(np.where(outer, 0, data)).max(axis=0)
        scaled, errors = data / scale, {}
        for setting in product(RANKS, SMOOTHINGS):
            errors[setting] = sum(
                (
                    (smooth_pca(np.where(outer | inner, np.nan, scaled), *setting).fitted - scaled)
                    ** 2
                )[inner].sum()
                for inner in inner_folds(scheme, outer)
            )
        own = np.flatnonzero(design.fold == fold)
        own = own[np.argsort(design.matrix.cell[design.row[own]])]
        best = min(errors, key=errors.get)
        assert chosen[fold][:2] == best
        expected = smooth_pca(np.where(outer, np.nan, scaled), *best).fitted * scale
        assert predicted[own] == pytest.approx(expected.T[outer.T], abs=1e-4)

        shares = {
            key: max(1 - (error / errors[best] - 1) / 0.5, 0) for key, error in errors.items()
        }
        fits = [smooth_pca(np.where(outer, np.nan, scaled), *key).fitted for key in shares]
        expected = np.average(fits, axis=0, weights=list(shares.values())) * scale
        assert blended[own] == pytest.approx(expected.T[outer.T], abs=2e-4)
    assert np.abs(blended - predicted).max() > 2e-3


def test_interpolation_and_last_value(toy):
    problem = toy()
    data = matrix_of(problem)
    between = data[1:-1] - (data[:-2] + data[2:]) / 2
    for scheme, expected in {"cv": between, "forecast": data[18:] - data[17]}.items():
        table = baseline_errors(problem, [0], [1], scheme=scheme, scale=None)
        assert table["error"].item() == pytest.approx((expected**2).sum())
        assert table["share"].item() == pytest.approx((expected**2).sum() / (data**2).sum())


def test_only_the_default_offers_the_last_value():
    plateaus = np.minimum(np.arange(20)[:, None], np.arange(6, 12))
    table = pd.DataFrame(plateaus, columns=list("ABCDEF")).assign(time=range(20))
    design = plan(refute.load("A + B + C -> D + E + F; A", table, []), "forecast")
    assert {0} == {choice.rank for choice in choose(design, Baseline.named("auto"))[0]}
    assert 0 not in {choice.rank for choice in choose(design, Baseline.named("spca"))[0]}


def test_uneven_times_are_used_when_they_help():
    time = np.cumsum(np.random.default_rng(0).uniform(0.1, 2, 15))
    problem = refute.load("-> S; k; k = 1", {"time": time, "S": (time / 10) ** 2}, "k")
    assert {choice.spacing for choice in choose(plan(problem), Baseline.named("spca"))[0]} == {
        "time"
    }


def test_a_fixed_setting_gives_its_row_of_the_table(toy):
    fixed = Baseline(4, 0.005, interpolation=False)
    result = refute.check(toy(), baseline=fixed, diagnose=False, starts=1)
    table = baseline_errors(toy(), [3, 4], [0.005, 1]).set_index(["rank", "smoothing"])
    assert result.baseline_error == pytest.approx(table["error"][4, 0.005])
    assert search_test_cells(result, [1, 200]) == pytest.approx(table["error"][4, 1])
    assert table["error"][4, 1] < result.baseline_error


def test_repeats_are_averaged(toy):
    problem, options = toy(), {"starts": 1, "diagnose": False}
    once = refute.check(problem, **options)
    thrice = refute.check(problem, repeats=3, baseline=Baseline(folds=12, repeats=10), **options)
    assert (thrice.scored, len(thrice.cells)) == (100, 300)
    assert thrice.model_error == pytest.approx(once.model_error, rel=0.15)


def test_sharing_a_baseline(toy, linear_step):
    true, wrong = toy(), toy(edits=linear_step(1))
    first = refute.check(true)
    shared, alone = refute.check(wrong, baseline=first), refute.check(wrong)
    pd.testing.assert_frame_equal(shared.cells, alone.cells)
    pd.testing.assert_frame_equal(shared.folds, alone.folds)
    for other, options in [(toy(seed=1), {}), (true, {"scale": None}), (true, {"folds": 5})]:
        with pytest.raises(InputError, match="reused only with the same"):
            refute.check(other, baseline=first, **options)


@pytest.mark.parametrize(
    "options", [{"rank": 0}, {"rank": []}, {"rank": 1.5}, {"smoothing": 0}, {"folds": 1}]
)
def test_bad_settings(options):
    with pytest.raises(InputError, match="baseline"):
        Baseline(**options)


@pytest.mark.parametrize(("rank", "noise"), [(2, 0.02), (4, 0.2), (6, 0.02)])
def test_following_the_valley_finds_what_scoring_every_setting_finds(rank, noise, monkeypatch):
    rng, time = np.random.default_rng(rank), np.linspace(0, 1, 24)
    values = np.cos(4 * np.outer(time, range(rank))) @ rng.normal(size=(rank, 10))
    table = pd.DataFrame(rng.normal(values, noise)).add_prefix("S").assign(time=time)
    model = "".join(f"S{i} -> ; k*S{i}; S{i} = 1\n" for i in range(10)) + "k = 1"
    design, default = plan(refute.load(model, table, "k")), Baseline.named("auto")
    calls, fill_gaps = [], baseline.fill_gaps
    monkeypatch.setattr(baseline, "fill_gaps", lambda *all: calls.append(1) or fill_gaps(*all))

    chosen, predicted = choose(design, default)
    followed = len(calls)
    best, expected = choose(design, replace(default, exhaustive=True))
    assert chosen == best
    assert design.errors(predicted).sum() == pytest.approx(design.errors(expected).sum(), rel=0.01)
    assert followed < 0.7 * (len(calls) - followed)


def test_a_forecast_scores_every_setting(toy):
    design, default = plan(toy(0.005), "forecast"), Baseline.named("auto")
    found, expected = choose(design, default), choose(design, replace(default, exhaustive=True))
    assert np.array_equal(found[1], expected[1])
