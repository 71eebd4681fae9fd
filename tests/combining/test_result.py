import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from hedgeprobe.combining.catalogue import RULES
from tests.combining.samples import EVERY_RULE, rmse, sample, with_gaps

FIGURES = {
    "square": lambda f, y: np.sqrt(np.mean((f - y) ** 2, axis=-1)),
    "absolute": lambda f, y: np.mean(np.abs(f - y), axis=-1),
    "percentage": lambda f, y: 100 * np.mean(np.abs(f / y - 1), axis=-1),
    "pinball": lambda f, y: np.mean(np.maximum(0.8 * (y - f), 0.2 * (f - y)), axis=-1),
    "log": lambda f, y: -np.mean(y * np.log(f) + (1 - y) * np.log(1 - f), axis=-1),
}


@pytest.mark.parametrize(("loss", "figure"), FIGURES.items())
def test_scores_are_the_usual_figures(loss, figure):
    X, y = sample(200, 3)
    result = hp.combine(X, y, loss=loss, quantiles=0.8 if loss == "pinball" else None)
    assert_allclose(list(result.expert_scores.values()), figure(X.T, y))
    grid = np.array([(a, b, 100 - a - b) for a, b in itertools.product(range(101), repeat=2) if a + b <= 100])
    best_on_grid = figure(grid / 100 @ X.T, y).min()
    expected = [figure(result.forecast, y), figure(X.mean(axis=1), y), figure(X.T, y).min(), best_on_grid]
    assert_allclose(list(result.scores.values()), expected, rtol=2e-3)
    assert result.scores["best_convex"] <= best_on_grid * (1 + 1e-12)
    assert result.score < result.scores["mean"]


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_the_best_mix_survives_perfect_and_wild_experts(loss):
    X, y = sample()
    clean = hp.combine(X, y, loss=loss).scores["best_convex"]
    assert hp.combine(np.c_[X, y], y, loss=loss).scores["best_convex"] == 0
    assert (
        0.9 * clean
        < hp.combine(np.c_[X, X[:, 0] * 1e40], y, loss=loss).scores["best_convex"]
        <= clean * 1.0001
    )


def test_an_expert_is_scored_where_it_has_a_forecast():
    X, y = sample()
    X, y[5] = with_gaps(X), np.nan
    result, errors = hp.combine(X, y), (X - y[:, None]) ** 2
    assert_allclose(list(result.expert_scores.values()), np.sqrt(np.nanmean(errors, axis=0)))
    assert_allclose(
        result.row_regrets(), np.nan_to_num((result.forecast - y)[:, None] ** 2 - errors), atol=1e-15
    )


def test_an_expert_that_never_forecasts_is_not_the_best():
    X, y = sample()
    assert hp.combine(np.c_[X, y * np.nan], y).scores == pytest.approx(hp.combine(X, y).scores)


def test_regret_is_against_each_series_best_expert():
    parts = [sample(50, seed=seed) for seed in range(3)]
    X, y = map(np.concatenate, zip(*parts, strict=True))
    result = hp.combine(X, y, series=np.repeat([5, 3, 4], 50))
    best = [((X - y[:, None]) ** 2).sum(axis=0).min() for X, y in parts]
    assert result.regret == pytest.approx(((result.forecast - y) ** 2).sum() - sum(best))
    assert result.series_scores()["series"].to_list() == [5, 3, 4]
    assert_allclose(result.series_scores()["best_expert"], np.sqrt(np.array(best) / 50))


@pytest.mark.parametrize("options", EVERY_RULE, ids=list(RULES))
def test_a_bound_is_stated_only_where_it_is_proved(options):
    X, y = sample(500)
    result, entry = hp.combine(X, y, **options), RULES[options["rule"]]
    assert (
        (result.bound is None) == (entry.raw_rule is None) == result.guarantee.startswith("No regret bound")
    )
    if result.bound is not None:
        rival = result.scores["best_convex" if result.settings.gradient else "best_expert"]
        assert result.regret - 1e-9 <= 500 * (result.score**2 - rival**2) <= result.bound
    assert hp.combine(X, y, delay=1, **options).bound is None
    assert hp.combine(with_gaps(X), y, **options).bound is None


def test_quantiles_never_cross_and_are_calibrated():
    random, levels = np.random.default_rng(0), np.array([0.05, 0.25, 0.5, 0.55, 0.95])
    X, y = sample(4000)
    y += random.exponential(0.3, 4000)
    result = hp.combine(X, y, quantiles=levels)
    assert (np.diff(result.forecast) >= 0).all()
    assert_allclose((y[:, None] < result.forecast).mean(axis=0), levels, atol=0.03)
    errors = y[:, None] - result.forecast
    pinball = np.maximum(levels * errors, (levels - 1) * errors).mean(axis=0)
    assert_allclose(list(result.pinball.values()), pinball)
    assert result.crps == pytest.approx(2 * pinball.mean())
    assert_allclose(np.einsum("tkq,tk->tq", result.weights, X) + result.offset, result.forecast)
    assert result.to_table().columns[:2] == ["forecast", "forecast_q0.05"]


def test_experts_may_give_their_own_quantiles():
    X, y = sample(1500)
    own = X[:, :, None] + [-0.2, 0, 0.2]
    result = hp.combine(own, y, "convex", quantiles=[0.1, 0.5, 0.9])
    assert_allclose((result.weights * own).sum(axis=1) + result.offset, result.forecast)
    assert_array_equal(result.forecast[:, 2], hp.combine(own[:, :, 2], y, "convex", quantiles=0.9).forecast)


@pytest.mark.parametrize("delay", [0, 10])
def test_intervals_cover_through_changes_of_scale(delay):
    X, y = sample(3000)
    y += np.random.default_rng(0).standard_t(3, 3000) * np.repeat([0.05, 1, 0.2], 1000)
    result = hp.combine(X, y, level=[50, 90], delay=delay)
    inside = 100 * ((result.lower <= y[:, None]) & (y[:, None] <= result.upper)).mean(axis=0)
    assert_allclose(inside, [50, 90], atol=1)
    assert_allclose(list(result.coverage.values()), inside)
    assert (np.diff(result.upper) >= 0).all()


def test_intervals_are_not_clipped():
    result = hp.combine(np.full((200, 2), [0.1, 0.2]), np.arange(200) % 4 == 0, level=90)
    assert result.lower[-1] < 0 <= result.forecast.min()


def test_the_repr_gives_the_scores():
    X, y = sample()
    result = hp.combine(X, y)
    assert f"5 experts, 120 rows, rule 'auto'; RMSE: combination {rmse(result.forecast, y):.6g}" in repr(
        result
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "mlpoll"}, "Did you mean 'mlpol'"),
        ({"loss": "squared"}, "Did you mean 'square'"),
        ({"levels": 90}, "Did you mean 'level'"),
        ({"delay": -1}, "at least 0"),
        ({"horizon": 0}, "at least 1"),
        ({"level": 0.9}, "in percent"),
        ({"quantiles": [10, 90]}, "between 0 and 1"),
        ({"quantiles": [0.9, 0.1]}, "ascending"),
        ({"quantiles": [0.1, 0.9], "loss": "absolute"}, "pinball"),
        ({"quantiles": [0.1, 0.9], "level": 90}, "two ends"),
        ({"rate": 1.0}, "has no rate"),
        ({"rule": "hedge"}, "needs a rate"),
        ({"gradient": False}, "does not work"),
        ({"loss": "log", "y": [0, 2]}, "one outcome is 2"),
        ({"experts": ["a", "a"]}, "Two experts are named 'a'"),
        ({"experts": ["a"]}, "2 experts and 1 names"),
        ({"time": "day"}, "one value per row"),
        ({"threads": 0}, "threads"),
        ({"y": [1, 2, 3]}, "2 rows of forecasts"),
        ({"y": None}, "Give the outcomes"),
        ({"forecasts": [[1, 2], [3]]}, "equal length"),
        ({"forecasts": np.ones((2, 0))}, "one or more experts"),
        ({"forecasts": np.ones((2, 2, 2))}, "not shape"),
        ({"forecasts": np.ones((2, 100_001))}, "the limit is 100,000"),
    ],
)
def test_bad_input_is_refused_with_the_cause(options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.combine(**{"forecasts": [[0.1, 0.2], [0.3, 0.4]], "y": [0, 1]} | options)


def test_scores_do_not_depend_on_the_size_of_blocks(monkeypatch):
    X, y = sample(200)
    X[:150, 0], y[::9], series = np.nan, np.nan, np.repeat([0, 1, 2], [3, 190, 7])
    expected = hp.combine(X, y, series=series, quantiles=[0.2, 0.8]).scores
    monkeypatch.setattr("hedgeprobe.combining.comparison._BLOCK", 60)
    assert hp.combine(X, y, series=series, quantiles=[0.2, 0.8]).scores == pytest.approx(expected)
