"""What every rule in the catalogue must do. A new rule gets these for free."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from hedgeprobe.combining.catalogue import RULES
from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.panel import schedule_of
from hedgeprobe.combining.settings import Settings
from hedgeprobe.kernels.combining.losses import LOSSES
from tests.combining.samples import EVERY_RULE, rmse, sample, with_gaps

pytestmark = pytest.mark.parametrize("options", EVERY_RULE, ids=list(RULES))


def stepped(combiner, X, y):
    forecasts = []
    for row, outcome in zip(X, y, strict=True):
        forecasts.append(combiner.predict(row))
        combiner.update(row, outcome)
    return np.array(forecasts)


@pytest.mark.parametrize("extra", [{}, {"delay": 3}, {"quantiles": [0.2, 0.5, 0.9]}, {"loss": "absolute"}])
def test_steps_give_the_arrays_numbers(options, extra):
    X, y = sample()
    X, y[::7] = with_gaps(X), np.nan
    assert_array_equal(
        stepped(hp.Combiner(5, **options, **extra), X, y), hp.combine(X, y, **options, **extra).forecast
    )


def test_late_updates_give_the_numbers_of_a_delay(options):
    (X, y), combiner, forecasts = sample(), hp.Combiner(5, **options), []
    for t, row in enumerate(X):
        forecasts.append(combiner.predict(row))
        if t >= 4:
            combiner.update(X[t - 4], y[t - 4])
    assert_array_equal(forecasts, hp.combine(X, y, delay=4, **options).forecast)


def test_predicting_and_refused_updates_change_nothing(options):
    (X, y), combiner = sample(), hp.Combiner(experts=list("abcde"), level=90, **options)
    stepped(combiner, X, y)
    before = pickle.dumps(combiner)
    for row in X[0], X[1] * 1e6, [np.inf, np.nan, 0, 0, 0], {"a": 0.5, "new": 0.4}:
        combiner.predict(row)
        combiner.interval(row)
    for row, outcome in (X[0, :4], 0.5), (X[0], "high"), (X[0], [1, 2]), ({"new": "text"}, 0.5), (X[:2], 0.5):
        with pytest.raises(hp.InputError):
            combiner.update(row, outcome)
    assert pickle.dumps(combiner) == before


@pytest.mark.parametrize("delay", [0, 5])
def test_no_forecast_sees_its_future(options, delay):
    X, y = sample()
    X[:70, 4] = np.nan
    other_X, other_y = X.copy(), y.copy()
    other_X[61 + delay :], other_y[60:] = 1 - X[::-1][61 + delay :], 1 - y[60:]
    other_X[61 + delay] = X[61 + delay]
    first, second = (
        hp.combine(*data, delay=delay, level=80, **options) for data in ((X, y), (other_X, other_y))
    )
    assert_array_equal(first.forecast[: 61 + delay], second.forecast[: 61 + delay])
    assert_array_equal(first.upper[: 61 + delay], second.upper[: 61 + delay])
    assert first.upper[61 + delay] != second.upper[61 + delay]


@pytest.mark.parametrize("loss", LOSSES)
def test_column_order_does_not_matter(options, loss):
    if loss in ("log", "percentage") and RULES[options["rule"]].unit_losses:
        with pytest.raises(hp.InputError, match="losses from 0 to 1"):
            hp.combine([[0.9, 0.1]], [0.05], loss=loss, **options)
        return
    X, y = sample()
    X, order = with_gaps(X), [3, 0, 4, 2, 1]
    plain, shuffled = (hp.combine(values, y, loss=loss, **options) for values in (X, X[:, order]))
    assert_allclose(shuffled.forecast, plain.forecast, atol=1e-9)
    assert_allclose(shuffled.weights, plain.weights[:, order], atol=1e-7)


@pytest.mark.parametrize(("scale", "shift"), [(1e-120, 0), (1e120, 0), (3, -1000)])
@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_units_and_shifts_do_not_matter(options, loss, scale, shift):
    X, y = sample()
    X, rescaled = with_gaps(X), dict(options)
    if RULES[options["rule"]].unit_losses:
        scale = 1  # these rules are defined on losses in [0, 1]
    if "rate" in options:
        rescaled["rate"] /= scale ** (2 if loss == "square" else 1)
    moved = hp.combine(X * scale + shift, y * scale + shift, loss=loss, **rescaled)
    assert_allclose(
        (moved.forecast - shift) / scale, hp.combine(X, y, loss=loss, **options).forecast, atol=1e-7
    )


def test_the_forecast_is_weights_times_forecasts_plus_offset(options):
    X, y = sample()
    X = with_gaps(X, 0.5)
    result, nobody = hp.combine(X, y, **options), np.isnan(X).all(axis=1)
    assert nobody.any()
    assert_array_equal(np.isnan(result.forecast), nobody)
    assert_allclose(np.nansum(result.weights * X, axis=1) + result.offset, result.forecast)
    assert_allclose(result.weights.sum(axis=1), 1.0 - nobody)
    assert not result.weights[np.isnan(X)].any()
    if RULES[options["rule"]].convex:
        assert (result.weights >= 0).all()
        assert not result.offset[~nobody].any()


def test_a_forecast_stays_within_past_outcomes_and_its_row(options):
    X, y = sample(300)
    X, y = X * 0.5 + 0.4, (y > 0.62) * 1.0
    forecast = hp.combine(X, y, **options).forecast
    assert (forecast[1:] >= np.minimum(np.minimum.accumulate(y)[:-1], X.min(axis=1)[1:])).all()
    assert (forecast[1:] <= np.maximum(np.maximum.accumulate(y)[:-1], X.max(axis=1)[1:])).all()


@pytest.mark.parametrize("loss", ["square", "absolute", "pinball"])
def test_degenerate_experts_give_finite_weights(options, loss):
    X, y = sample(400, 3)
    infinite = np.where(np.arange(400)[:, None] % 5 == [0, 1, 9], [np.inf, -1e200, 0], X)
    cases = [(X[:, [0, 0, 0]], y), (0 * X, 0 * y), (0 * X + [0.1, 0.2, 0.3], 0 * y + 0.2), (X[:, :1], y)]
    for forecasts, outcomes in [*cases, (np.c_[X, y], y), (np.c_[y, y], y), (infinite, y)]:
        result = hp.combine(forecasts, outcomes, loss=loss, **options)
        assert np.isfinite(result.forecast).all()
        assert_allclose(result.weights.sum(axis=1), 1)
    assert len(result.flags) == 160


def test_it_learns(options):
    X, y = sample(2000)
    X[:, 2] = y
    assert rmse(hp.combine(X, y, **options).forecast[1500:], y[1500:]) < 0.8 * rmse(X.mean(axis=1), y)


def test_a_row_without_an_outcome_teaches_nothing(options):
    X, y = sample()
    known = np.arange(len(y)) % 3 > 0
    gappy = hp.combine(X, np.where(known, y, np.nan), **options).forecast
    assert np.isfinite(gappy).all()
    assert_array_equal(gappy[known], hp.combine(X[known], y[known], **options).forecast)


def test_an_expert_who_joins_was_missing_until_then(options):
    X, y = sample(n_experts=7)
    X[:40, 2:], X[:80, 6], X[90:, 0] = np.nan, np.nan, np.nan
    rows = [{f"m{k}": value for k, value in enumerate(row) if not np.isnan(value)} for row in X]
    assert_allclose(
        stepped(hp.Combiner(**options), rows, y), hp.combine(X, y, **options).forecast, atol=1e-10
    )


@pytest.mark.parametrize("extra", [{"level": [50, 90], "delay": 2}, {"quantiles": [0.1, 0.9], "delay": 1}])
@pytest.mark.parametrize("n_experts", [5, 35])
def test_a_saved_or_copied_combiner_carries_on_exactly(options, extra, n_experts, tmp_path):
    (X, y), combiner = sample(60, n_experts), hp.Combiner(n_experts, **options, **extra)
    X = with_gaps(X)
    stepped(combiner, X[:30], y[:30])
    combiner.save(tmp_path / "state")
    twins = [hp.load(tmp_path / "state"), copy.deepcopy(combiner)]
    expected = stepped(combiner, X[30:], y[30:])
    for twin in twins:
        assert_array_equal(stepped(twin, X[30:], y[30:]), expected)
        if "level" in extra:
            assert_array_equal(twin.interval(X[0]), combiner.interval(X[0]))


@pytest.mark.parametrize("n_experts", [1, 2, 3, 30, 31])
def test_steps_stay_inside_their_arrays(options, n_experts):
    X, y = sample(20, n_experts)
    engine = Engine(Settings.of(**options), n_experts)
    state, scratch = (
        np.r_[np.full(64, 7.0), own.ravel(), np.full(64, 7.0)] for own in (engine.fresh(1), engine.scratch())
    )
    schedule, out = schedule_of(np.array([0, 20]), None, None, 0), engine.blank(20, weights=True)
    engine.prepared(state[None, 64:-64], scratch[64:-64], schedule, X[:, None], y, out)()
    assert (np.r_[state[:64], state[-64:], scratch[:64], scratch[-64:]] == 7).all()
    assert_array_equal(out.forecast[:, 0], hp.combine(X, y, **options).forecast)


@pytest.mark.parametrize("seed", range(20))
def test_wild_values_never_poison_it(options, seed):
    random, unit = np.random.default_rng(seed), RULES[options["rule"]].unit_losses
    shape = (150, random.choice([1, 2, 3, 6, 34]) + 1)
    values = random.integers(0, 3, shape) / 2 if seed % 2 else random.random(shape)
    loss = random.choice(["square", "absolute", "pinball"] if unit else LOSSES)
    if not unit and loss != "log":
        values *= 10.0 ** np.repeat(random.choice([-300, -140, -8, 0, 0, 0, 8, 140], 5), 30)[:, None]
        values *= np.where(random.random(shape) < 0.03, 10.0 ** random.integers(-9, 9, shape), 1)
    X, y = np.hsplit(with_gaps(values, random.choice([0, 0.4]), seed), [-1])
    extra = {"quantiles": [0.1, 0.9]} if loss == "pinball" else {"level": 90}
    result = hp.combine(X, y, loss=loss, delay=seed % 3, **options, **extra)
    assert np.isfinite(result.weights).all()
    for figures in result.forecast, result.offset, result.offset if result.upper is None else result.upper:
        assert_array_equal(np.isfinite(figures).reshape(150, -1).all(axis=1), ~np.isnan(X).all(axis=1))
