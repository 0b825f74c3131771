from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest

import refute
from refute.invalidation import residual_test
from refute.invalidation.residuals import correlated
from refute.invalidation.residuals.bins import Bins
from refute.invalidation.residuals.error_kinds import Errors, Whitened, WithMisfit
from refute.invalidation.residuals.misfit import Misfit
from refute.invalidation.residuals.sign_flips import _signs, p_independent
from refute.invalidation.suspects import flux_sensitivities
from refute.problem.experiments import Condition

TIME = np.tile([0, 1, 2, 4, 7, 10, 15, 20, 30, 45, 60, 90.0], 3)
SERIES = np.repeat([0, 1, 2], 12)
JACOBIAN = np.column_stack([np.exp(-TIME / 10), TIME / 90 * SERIES, np.ones(36), 2 * np.ones(36)])


def misfit_of(residuals, rows=slice(None)):
    series, ones = SERIES[rows], np.ones(len(residuals))
    fitted = JACOBIAN[rows, 0]
    return Misfit(None, series, series, series, TIME[rows], ones, fitted, residuals, JACOBIAN[rows])


def p_value(residuals, seed=0):
    return p_independent(misfit_of(residuals), seed)


def test_the_p_value_follows_its_definition():
    noise = np.random.default_rng(0).normal(size=36) + 0.4 * np.sin(TIME / 15)
    project = np.eye(36) - JACOBIAN @ np.linalg.pinv(JACOBIAN)
    draws = project @ ((project @ noise / np.sqrt(np.diag(project)))[:, None] * _signs(36, 5))
    draws[:, 0] = project @ noise
    statistics = []
    for axis in (TIME / 90, np.arange(36) % 12 / 11):
        for width in (0.05, 0.1, 0.2, 0.4):
            kernel = np.exp(-0.5 * ((axis - axis[:, None]) / width) ** 2)
            kernel *= SERIES[:, None] == SERIES
            ratio = (draws * (kernel @ draws)).sum(axis=0) / (draws**2).sum(axis=0)
            statistics.append((ratio - ratio.mean()) / ratio.std())
    largest = np.max(statistics, axis=0)
    assert 0.001 < p_value(noise, 5) == np.mean(largest >= largest[0])


@pytest.mark.parametrize("noise", ["normal", "growing", "heavy"])
def test_noise_is_flagged_one_time_in_twenty(noise):
    rng = np.random.default_rng(1)
    draws = rng.standard_t(3, (400, 36)) if noise == "heavy" else rng.normal(size=(400, 36))
    draws *= 0.1 + TIME / 90 if noise == "growing" else 1
    flagged = sum(p_value(draw, seed) <= 0.05 for seed, draw in enumerate(draws))
    assert binomtest(flagged, 400, 0.05).pvalue > 0.01


def test_replicates_are_averaged():
    twice = np.random.default_rng(0).normal(size=(36, 2))
    rows = np.repeat(np.arange(36), 2)
    assert p_independent(misfit_of(twice.ravel(), rows), 0) == p_value(twice.mean(axis=1))


def test_the_restricted_likelihoods_follow_their_definition():
    """Against dense matrices, on runs of unequal length."""
    rows = np.arange(31)
    residuals = np.random.default_rng(0).normal(size=31)
    bins = Bins.of(misfit_of(residuals, rows))
    kind = Errors(white=1, slow=2, correlation=0.6, offset=3, with_misfit=True)
    whitened = Whitened(bins, [Errors(white=1), kind])
    scores = whitened.scores(bins.residuals)
    alone = whitened.likelihood.logs(*scores[1:])[1]
    with_misfit = WithMisfit(whitened, [1]).log_likelihoods(*scores)

    same, used = SERIES[rows, None] == SERIES[rows], bins.counts > 0
    errors = np.eye(31) + same * (2 * 0.6 ** np.abs(rows[:, None] - rows) + 3)
    jacobian, curves = bins.jacobian[used], bins.curves[used][:, :10]

    def dense(covariance):
        inverse = np.linalg.inv(covariance)
        normal = jacobian.T @ inverse @ jacobian
        left = inverse - inverse @ jacobian @ np.linalg.solve(normal, jacobian.T @ inverse)
        sizes = np.linalg.slogdet(covariance)[1] + np.linalg.slogdet(normal)[1]
        return -(sizes + (31 - 3) * np.log(residuals @ left @ residuals)) / 2

    assert alone[0] == pytest.approx(dense(errors))
    assert with_misfit[2, 0] == pytest.approx(dense(errors + 16 * same * (curves @ curves.T)))


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_correlated_errors_are_seldom_taken_for_misfit_and_a_large_wave_is(correlation):
    rng, steps = np.random.default_rng(2), np.arange(12)
    root = np.linalg.cholesky(correlation ** np.abs(steps - steps[:, None]))
    draws = (rng.normal(size=(60, 3, 12)) @ root.T).reshape(60, 36)
    flagged = sum(correlated.p_correlated(misfit_of(draw), 0) <= 0.05 for draw in draws)
    assert binomtest(flagged, 60, 0.05, "greater").pvalue > 0.05
    wave = 20 * np.tile(np.sin(steps / 2), 3)
    assert correlated.p_correlated(misfit_of(draws[0] + wave), 0) <= 0.01


# The event never fires, but it moves the model to the general engine.
@pytest.mark.parametrize("event", ["", "\nat (S > 100): S = 1"], ids=["compiled", "general"])
def test_flux_sensitivities_match_the_closed_form(event):
    time = np.arange(9.0)
    problem = refute.load("S -> ; k*S; k = 0.3; S = 2" + event, {"time": time, "S": time}, "k")
    waves = np.arange(1, 4) * np.pi / 8
    expected = -0.5 * 2 * np.exp(-0.5 * time)[:, None] * np.sin(np.outer(time, waves)) / waves
    assert flux_sensitivities(problem, {"k": 0.5}, 8.0) == pytest.approx(expected, abs=1e-3)


def test_fluxes_are_left_alone_during_preequilibration():
    problem = refute.load("-> S; a\nS -> ; S\na = 2; S = 0", {"time": range(5), "S": [1] * 5}, [])
    name = problem.conditions[0].name
    problem = replace(problem, conditions=(Condition(name, {"a": 2.0}, {"a": 1.0}),))
    found, wave = flux_sensitivities(problem, {}, 4.0), np.pi / 4
    t = np.arange(5)
    expected = 2 * (np.cos(wave * t) + wave * np.sin(wave * t) - np.exp(-t)) / (1 + wave**2)
    assert found[:, 0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("step", [1, 2, 3])
def test_the_wrong_reaction_is_the_first_suspect(toy, linear_step, step):
    result = refute.check(toy(0.001, edits=linear_step(step)), scale=None)
    assert result.suspects[0] == f"step{step}" and len(result.suspects) == 6
    assert result.suspect_scores["explained"].between(0, 1).all()


def test_a_planted_change_of_flux_is_recovered(toy):
    planted = {"vmax3*P2": "(1 + 0.1*cos(2*pi*time/21))*vmax3*P2"}
    result = refute.check(toy(0.0005, truth_edits=planted, fit="kin,vmax3,kout"), scale=None)
    curve = result.flux_changes.query("reaction == 'step3'")
    assert result.suspects[0] == "step3"
    assert np.allclose(curve["change"], 0.1 * np.cos(2 * np.pi * curve["time"] / 21), atol=0.01)


def test_suspects_on_the_general_engine():
    model = "one: A -> B; a*A\ntwo: B -> ; {}\nat (A > 100): A = 1\nA = 1; B = 0; a = 1; b = 0.5"
    table = {"time": np.arange(16) / 2, "A": 1, "B": 1}
    truth = refute.load(model.format("b*B/(1 + B)"), table, []).simulate()["simulated"]
    problem = refute.load(model.format("b*B"), table, "a,b")
    problem = problem.with_measured(np.random.default_rng(0).normal(truth, 0.001))
    result = refute.check(problem, folds=3, starts=1)
    assert (result.engine, result.suspects) == ("libroadrunner", ["two", "one"])


@pytest.mark.parametrize("errors", ["correlated", "independent"])
def test_the_test_by_itself_gives_the_p_value_of_a_full_check(toy, errors):
    problem = toy(0.02)
    expected = refute.check(problem, errors=errors, seed=3).p_value
    assert 0.001 < expected < 1
    assert residual_test(refute.check(problem, errors=errors, seed=3, diagnose=False)) == expected
