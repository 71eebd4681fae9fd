import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from tests.combining.samples import rmse, sample

guarded = pytest.mark.parametrize("rule", ["auto", "convex"])


def loads(n_experts=5):
    X, y = sample(300, n_experts)
    return 5000 + 1000 * X, 5000 + 1000 * y


def lagged_experts(y):
    """The last value, a smoothed one, the mean so far and the value twelve rows ago."""
    last, smoothed = np.r_[y[0], y[:-1]], [y[0]]
    for value in y[:-1]:
        smoothed.append(0.8 * smoothed[-1] + 0.2 * value)
    return np.c_[last, smoothed, np.cumsum(last) / np.arange(1, len(y) + 1), np.r_[last[:12], y[:-12]]]


@guarded
@pytest.mark.parametrize("factor", [1000, -1000, 1e100, np.inf])
@pytest.mark.parametrize(("n_experts", "row"), [(5, 0), (5, 1), (5, 150), (3, 0), (2, 1), (2, 150)])
def test_an_absurd_forecast_counts_as_missing(rule, factor, n_experts, row):
    X, y = loads(n_experts)
    spoiled, missing = X.copy(), X.copy()
    spoiled[row, 1] *= factor
    missing[row, 1] = np.nan
    result = hp.combine(spoiled, y, rule, level=90)
    assert result.flags == [(row, "1", spoiled[row, 1])]
    assert_array_equal(result.upper, hp.combine(missing, y, rule, level=90).upper)
    assert result.weights[row, 1] == 0


@guarded
@pytest.mark.parametrize(("n_experts", "row"), [(2, 0), (1, 150)])
def test_with_nothing_to_compare_an_absurd_forecast_spoils_only_its_own_row(rule, n_experts, row):
    X, y = loads(n_experts)
    spoiled, missing = X.copy(), X.copy()
    spoiled[row, 0], missing[row, 0] = 1000 * X[row, 0], np.nan
    result = hp.combine(spoiled, y, rule)
    assert [flag.row for flag in result.flags] == [row]
    assert_array_equal(result.forecast[row + 1 :], hp.combine(missing, y, rule).forecast[row + 1 :])


@guarded
@pytest.mark.parametrize("rows", [[0], [1], [150], [150, 151], [50, 100, 150, 200]])
def test_an_absurd_outcome_teaches_nothing(rule, rows):
    X, y = loads()
    spoiled, missing = y.copy(), y.copy()
    spoiled[rows], missing[rows] = 1000 * y[rows], np.nan
    result = hp.combine(X, spoiled, rule, level=90)
    assert result.flags == [(row, None, spoiled[row]) for row in rows]
    assert_array_equal(result.forecast, hp.combine(X, missing, rule).forecast)
    assert (result.upper - result.lower)[10:].max() < 1000


@guarded
def test_forecasts_made_from_an_absurd_outcome_are_set_aside(rule):
    y = loads()[1]
    spoiled = np.where(np.arange(300) == 150, 1000 * y, y)
    forecast = hp.combine(lagged_experts(spoiled)[:, [0, 1, 3]], spoiled, rule).forecast
    assert np.abs(forecast - y).max() < 1000


@pytest.mark.parametrize("experts_follow", [True, False])
def test_a_true_shift_is_followed(experts_follow):
    X, y = loads()
    y[150:] += 1e6
    X[152:] += 1e6 * experts_follow
    result = hp.combine(X, y)
    assert [flag.row for flag in result.flags] == [150, 151]
    assert rmse(result.forecast[153:], y[153:]) < 80


def damage(X, y, spoiled_X, spoiled_y, start, rule="auto"):
    """RMSE from `start` on, over the clean run's."""
    spoiled, clean = (hp.combine(*data, rule).forecast[start:] for data in ((spoiled_X, spoiled_y), (X, y)))
    return rmse(spoiled, y[start:]) / rmse(clean, y[start:])


@pytest.mark.parametrize("shift", [-5000, 3000, 1e6])
@pytest.mark.parametrize("delay", [0, 3])
def test_a_shift_is_followed_at_once_and_within_range(shift, delay):
    X, y = loads()
    y[150:] += shift
    result, start = hp.combine(X, y, level=90, delay=delay), 153 + delay
    assert rmse(result.forecast[start:], y[start:]) < 80
    assert (result.upper - result.lower)[250:].max() < 1000
    past = y[: -1 - delay]
    lowest, highest = np.minimum.accumulate(past), np.maximum.accumulate(past)
    assert (result.forecast[1 + delay :] >= np.minimum(lowest, X.min(axis=1)[1 + delay :])).all()
    assert (result.forecast[1 + delay :] <= np.maximum(highest, X.max(axis=1)[1 + delay :])).all()


def test_a_shift_is_dropped_when_the_experts_catch_up():
    X, y = loads()
    y[100:] += 1e6
    X[200:] += 1e6
    errors = np.abs(hp.combine(X, y).forecast - y)
    assert errors[200] < 0.02 * 1e6
    assert np.delete(errors, 200)[103:].max() < 500


def test_an_absurd_outcome_during_a_shift_teaches_nothing():
    X, y = loads()
    y[100:] += 1e6
    result = hp.combine(X, np.where(np.arange(300) == 200, 1e9, y))
    assert [flag.row for flag in result.flags] == [100, 101, 200]
    assert np.abs(result.forecast - y)[103:].max() < 300


def test_quantiles_keep_their_spread_under_a_shift():
    X, y = loads()
    y[100:] -= 1e6
    low, high = hp.combine(X, y, quantiles=[0.1, 0.9]).forecast[103:].T
    assert 0.65 < np.mean((low < y[103:]) & (y[103:] < high)) < 0.9


def test_shares_never_take_a_shift():
    X, y = loads()
    y[150:] += 1e6
    result = hp.combine(X, y, "convex")
    assert_allclose(result.forecast, (result.weights * X).sum(axis=1))


@guarded
@pytest.mark.parametrize("code", [-999_999, 0])
@pytest.mark.parametrize("length", [2, 4, 50])
def test_a_run_of_codes_for_missing_data_leaves_no_trace(rule, code, length):
    X, y = loads()
    spoiled, missing, end = y.copy(), y.copy(), 150 + length
    spoiled[150:end], missing[150:end] = code, np.nan
    assert_allclose(*(hp.combine(X, own, rule).forecast[end + 1 :] for own in (spoiled, missing)), atol=1)


def test_an_expert_that_repeats_a_code_does_not_vouch_for_it():
    y = loads()[1]
    spoiled = np.where(np.arange(300) // 4 == 30, -999_999, y)
    assert damage(lagged_experts(y), y, lagged_experts(spoiled), spoiled, 125) < 1.5


@guarded
@pytest.mark.parametrize("factor", [10, -1, 0])
@pytest.mark.parametrize("row", [0, 1, 2, 5, 200])
def test_a_moderately_wrong_value_does_little_harm(rule, factor, row):
    X, y = loads()
    spoiled_X, spoiled_y = X.copy(), y.copy()
    spoiled_X[row, 0] *= factor
    spoiled_y[row] *= factor
    assert damage(X, y, spoiled_X, y, row, rule) < 1.05
    assert damage(X, y, X, spoiled_y, row, rule) < 1.05


def test_a_first_outcome_that_nothing_could_judge_is_forgotten():
    X, y = loads(1)
    spoiled = np.r_[10 * y[0], y[1:]]
    assert damage(X, y, X, spoiled, 2) < 1.05
    result = hp.combine(X, spoiled, level=90)
    assert (result.upper - result.lower)[30:].max() < 1000


def test_an_expert_that_stays_apart_comes_to_be_used():
    X, y = loads()
    X[:, 0] = y + 5000
    result = hp.combine(X, y)
    assert not result.flags
    assert result.weights[0, 0] == 0
    assert result.weights[20:, 0].all()


@pytest.mark.parametrize("delay", [3, 6])
def test_experts_that_follow_a_move_at_different_speeds_are_not_doubted(delay):
    y = loads()[1]
    y[150:] -= np.minimum(np.arange(150), 10) * 150
    X = lagged_experts(y)[20:]
    assert hp.combine(X, y[20:], delay=delay).weights.all()


def test_a_combiner_saved_during_a_shift_carries_on_exactly(tmp_path):
    (X, y), combiner, forecasts = loads(), hp.Combiner(5), []
    y[20:30] += 1e6
    for row, outcome in zip(X[:35], y, strict=False):
        forecasts.append(combiner.predict(row))
        combiner.update(row, outcome)
        combiner.save(tmp_path / "state")
        combiner = hp.load(tmp_path / "state")
    assert_array_equal(forecasts, hp.combine(X, y).forecast[:35])


@guarded
def test_a_jump_that_most_experts_foresee_is_believed(rule):
    X, y = loads()
    X[150:, 1:] += 1e6
    y[150:] += 1e6
    result = hp.combine(X, y, rule)
    assert not result.flags
    assert result.forecast[150] > 5e5


ORDINARY = {
    "heavy tails": lambda random, t: random.standard_t(3, len(t)),
    "skewed": lambda random, t: random.lognormal(0, 1, len(t)),
    "intermittent": lambda random, t: random.poisson(8, len(t)) * (random.random(len(t)) < 0.05),
    "constant start": lambda random, t: np.where(t < 50, 7, random.normal(500, 10, len(t))),
    "seasonal peak": lambda random, t: random.normal(100, 5, len(t)) + 150 * (t % 12 == 11),
    "rare events": lambda random, t: random.random(len(t)) < 0.02,
    "explosive growth": lambda random, t: np.exp(t / 20 + random.normal(0, 0.1, len(t))),
    "nights at zero": lambda random, t: (
        np.maximum(0, -np.cos(t * np.pi / 12)) * random.uniform(500, 900, len(t))
    ),
}


@pytest.mark.parametrize("kind", ORDINARY)
@pytest.mark.parametrize("columns", [[0, 1, 2, 3], [1, 3]])
def test_ordinary_series_are_left_alone(kind, columns):
    for seed in range(10):
        y = ORDINARY[kind](np.random.default_rng(seed), np.arange(400)) * 1.0
        assert not hp.combine(lagged_experts(y)[1:, columns], y[1:]).flags


def test_the_guards_do_not_depend_on_units_or_shift():
    X, y = loads()
    X[40, 2], y[90] = 1e7, -1e7
    plain, moved = hp.combine(X, y), hp.combine(X / 500 - 11, y / 500 - 11)
    assert [flag[:2] for flag in moved.flags] == [(40, "2"), (90, None)]
    assert_allclose((moved.forecast + 11) * 500, plain.forecast)


def test_the_guards_and_clipping_can_be_switched_off():
    X, y = loads()
    X[150, 0] *= 1000
    assert not hp.combine(X, y, guard=False).flags
    rising = np.arange(50.0)
    assert hp.combine(rising - 5, rising).forecast[-1] == 48
    assert hp.combine(rising - 5, rising, clip=False).forecast[-1] == pytest.approx(49, abs=0.1)


def test_the_log_loss_never_gives_a_certainty():
    X = np.random.default_rng(0).uniform(0.05, 0.3, (500, 3))
    assert hp.combine(X, np.arange(500) == 0, loss="log").forecast.min() >= 0.025


def test_quantiles_of_counts_are_not_negative_once_zero_recurs():
    y = ORDINARY["intermittent"](np.random.default_rng(0), np.arange(400)) * 1.0
    assert hp.combine(lagged_experts(y), y, quantiles=[0.05, 0.5, 0.95]).forecast[y.argmax() + 1 :].min() >= 0


def test_experts_that_start_as_near_copies_set_no_yardstick():
    X, y = loads(3)
    X[:20] = X[:20, :1] * [1, 1 + 1e-15, 1 + 1e-6]
    assert not hp.combine(X, y).flags
