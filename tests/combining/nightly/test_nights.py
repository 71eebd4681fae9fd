import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hedgeprobe as hp
from hedgeprobe.combining.nightly import terms

KEYS = {"time": "day", "series": "shop"}
DAY = pl.col("day")
NO_OUTCOME = pl.lit(None, pl.Float64).alias("y")


def outcomes_through(table, day):
    return table.with_columns(pl.when(day >= DAY).then("y"))


def assert_same(first, second):
    assert first.columns == second.columns
    for name in first.columns:
        if first[name].dtype.is_float():
            assert_allclose(first[name], second[name], rtol=1e-9)
        else:
            assert first[name].to_list() == second[name].to_list()


@pytest.mark.parametrize("days_listed", [2, 100], ids=["new rows", "all history"])
@pytest.mark.parametrize(
    "options", [{}, {"level": [80, 95]}, {"quantiles": [0.1, 0.5, 0.9]}, {"delay": 3, "level": 90}], ids=str
)
def test_night_by_night_equals_one_run(history, state, options, days_listed):
    issued = []
    for day in range(60):
        tonight = outcomes_through(history.filter(DAY.is_between(day - days_listed + 1, day)), day - 1)
        issued.append(hp.nightly(tonight, state, window=5, **KEYS, **options).to_table().filter(day == DAY))
    assert_same(pl.concat(issued), hp.combine(history, **KEYS, **options).to_table())


def test_outcomes_that_come_late_and_alone_act_as_a_delay(history, state):
    issued = []
    for day in range(60):
        if day >= 3:
            hp.nightly(history.filter(day - 3 == DAY).select("shop", "day", "y"), state, **KEYS)
        issued.append(
            hp.nightly(history.filter(day == DAY).with_columns(NO_OUTCOME), state, **KEYS).to_table()
        )
    assert_same(pl.concat(issued), hp.combine(history, delay=2, **KEYS).to_table())


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("delay", [0, 2])
def test_any_split_of_rows_that_share_times_equals_one_run(history, state, seed, delay):
    table, random = history.drop("shop"), np.random.default_rng(seed)
    ends = [*np.sort(random.choice(np.arange(4, len(table)), 25, replace=False)), len(table)]
    issued, start = [], 0
    for end in ends:
        relisted = int(random.integers(0, min(start, 9) + 1))
        night = hp.nightly(table[start - relisted : end], state, time="day", delay=delay, window=6)
        issued.append(night.to_table()[relisted:])
        start = end
    assert_same(pl.concat(issued), hp.combine(table, time="day", delay=delay).to_table())


@pytest.mark.parametrize("key", ["cutoff", "horizon"])
def test_several_horizons_equal_one_run(history, state, key):
    ahead = [history.with_columns(pl.col("a") + h, cutoff=DAY - h, horizon=h) for h in (1, 2, 3)]
    table = pl.concat(ahead).filter(pl.col("cutoff") >= 10).sort("cutoff", "shop", "day")
    other, issued = "horizon" if key == "cutoff" else "cutoff", []
    for today in range(10, 59):
        tonight = table.filter((pl.col("cutoff") == today) | (today == DAY)).sort(pl.col("cutoff") == today)
        night = hp.nightly(outcomes_through(tonight, today).drop(other), state, window=4, **KEYS)
        issued.append(night.to_table().filter(tonight["cutoff"] == today))
    assert_same(pl.concat(issued), hp.combine(table.drop(other), **KEYS).to_table())


def test_a_rerun_repeats_the_window_skips_older_rows_and_learns_nothing(history, state):
    past = history.filter(DAY < 50)
    first, again = (hp.nightly(past, state, window=10, **KEYS) for _ in range(2))
    recent = past["day"].to_numpy() >= 40
    assert again.forecast[recent].tolist() == first.forecast[recent].tolist()
    assert np.isnan(again.forecast[~recent]).all()
    changes = again.changes
    assert (changes.issued, changes.outcomes, changes.repeated, changes.skipped) == (
        0,
        0,
        30,
        (~recent).sum(),
    )
    assert_allclose(
        hp.nightly(history, state, **KEYS).forecast[-30:], hp.combine(history, **KEYS).forecast[-30:]
    )


def test_a_changed_outcome_is_reported_and_the_first_stands(history, state):
    hp.nightly(history[:100], state, **KEYS)
    corrected = history.with_columns(history["y"].clone().scatter(90, 1.5))
    night = hp.nightly(corrected, state, **KEYS)
    assert night.changes.changed_outcomes == [(90, history["y"][90], 1.5)]
    assert_allclose(night.forecast, hp.combine(history, **KEYS).forecast)


@pytest.mark.parametrize("delay", [0, 3])
def test_only_an_open_row_whose_inputs_change_is_revised(history, state, delay):
    first = hp.nightly(outcomes_through(history, 54), state, delay=delay, **KEYS)
    moved = outcomes_through(history, 55).with_columns(pl.col("a") + DAY.is_in([50, 55, 57]))
    second, revised = hp.nightly(moved, state, **KEYS), history["day"].to_numpy() == 57
    assert second.changes.revised == 3
    assert second.forecast[~revised].tolist() == first.forecast[~revised].tolist()
    as_learned = outcomes_through(history, 55).with_columns(pl.col("a") + (DAY == 57))
    assert_allclose(second.forecast[revised], hp.combine(as_learned, delay=delay, **KEYS).forecast[revised])


def test_a_row_from_the_past_never_sees_its_future(history, state):
    hp.nightly(history.filter(DAY != 30), state, **KEYS)
    night = hp.nightly(history.filter(DAY == 30), state, **KEYS)
    assert np.isnan(night.forecast).all()
    assert (night.changes.late, night.changes.outcomes) == (3, 3)


def test_a_forecast_whose_outcome_never_comes_expires(history, state):
    gap = history.with_columns(pl.when(DAY != 30).then("y"))
    assert hp.nightly(gap.filter(DAY <= 39), state, window=10, **KEYS).changes.expired == 0
    assert hp.nightly(gap.filter(DAY == 40), state, **KEYS).changes.expired == 3
    assert hp.nightly(history.filter(DAY == 30), state, **KEYS).changes.skipped == 3


def test_experts_join_leave_and_are_matched_by_name(history, state):
    table = history.with_columns(pl.when(DAY >= 20).then("c"), pl.when(DAY < 40).then("a"))
    hp.nightly(table.filter(DAY < 20).drop("c"), state, **KEYS)
    one_shop = hp.nightly(table.filter(DAY.is_between(20, 39), shop="7"), state, **KEYS)
    hp.nightly(table.filter(DAY.is_between(20, 39)), state, **KEYS)
    last = hp.nightly(
        table.filter(DAY >= 40).select("c", "y", "day", "shop", pl.col("b").alias("B ")), state, **KEYS
    )
    assert (one_shop.changes.new_experts, last.changes.new_experts) == (["c"], [])
    assert_allclose(last.forecast, hp.combine(table, **KEYS).forecast[-60:])


def test_an_expert_may_start_giving_quantiles(history, state):
    options = {"quantiles": [0.1, 0.9], **KEYS}
    spread = 2.0 * (DAY >= 30)
    table = history.with_columns(
        (pl.col("a") - spread).alias("a_q0.1"), (pl.col("a") + spread).alias("a_q0.9")
    )
    hp.nightly(history.filter(DAY < 30), state, **options)
    hp.nightly(table.filter(DAY >= 30, shop="7"), state, **options)
    assert_allclose(hp.nightly(table, state, **options).forecast, hp.combine(table, **options).forecast)


@pytest.mark.parametrize(
    "change",
    [
        {"rule": "auto"},
        {"loss": "absolute"},
        {"delay": 1},
        {"level": 90},
        {"window": 9},
        {"target": "a"},
        {"series": [], "experts": ["a"]},
    ],
    ids=str,
)
def test_a_contradiction_is_refused_and_changes_nothing(history, state, change):
    hp.nightly(history[:90], state, rule="mlpol", **KEYS)
    before = state.read_bytes()
    with pytest.raises(hp.InputError, match=f"was made with {next(iter(change))}"):
        hp.nightly(history, state, **KEYS | change)
    assert state.read_bytes() == before
    assert hp.nightly(history, state, **KEYS).settings.rule == "mlpol"


def test_a_mistyped_option_is_named_on_a_later_night_too(history, state):
    hp.nightly(history[:90], state, **KEYS)
    with pytest.raises(hp.InputError, match="Did you mean 'level'"):
        hp.nightly(history, state, levle=90, **KEYS)


def test_one_horizon_for_all_rows_equals_one_run(history, state):
    hp.nightly(history[:90], state, horizon=3, delay=1, **KEYS)
    night = hp.nightly(history, state, horizon=3, delay=1, **KEYS)
    assert_allclose(night.forecast, hp.combine(history, horizon=3, delay=1, **KEYS).forecast)


def test_outcomes_alone_must_fit_the_rows_that_share_their_time(history, state):
    table = history.drop("shop").filter(DAY == 20)
    hp.nightly(table.with_columns(NO_OUTCOME), state, time="day")
    with pytest.raises(hp.InputError, match="share one time"):
        hp.nightly(table.select("day", "y")[1:], state, time="day")
    assert hp.nightly(table[::-1][:2], state, time="day").changes.outcomes == 2


def test_the_state_stops_growing(state):
    random, sizes = np.random.default_rng(0), []
    for start in range(0, 40_000, 4000):
        values = dict(zip("yab", random.normal(size=(3, 4000)), strict=True))
        hp.nightly(pl.DataFrame({"day": np.arange(start, start + 4000), **values}), state, time="day")
        sizes.append(state.stat().st_size)
    assert sizes[-1] == sizes[3]


def test_series_written_on_several_shelves_keep_their_own_rows(history, state, monkeypatch):
    monkeypatch.setattr(terms, "_SHELF_VALUES", 0)
    monkeypatch.setattr(terms, "_SMALLEST_SHELF", 2)
    for last_day in 5, 30, 49:
        hp.nightly(history.filter(last_day >= DAY), state, window=5, **KEYS)
    assert_allclose(
        hp.nightly(history, state, **KEYS).forecast[-45:], hp.combine(history, **KEYS).forecast[-45:]
    )


def test_weights_are_those_of_one_run(history, state):
    hp.nightly(history[:100], state, **KEYS)
    night, whole = hp.nightly(history[91:], state, weights=True, **KEYS), hp.combine(history, **KEYS)
    assert np.isnan(night.weights.to_numpy()[:9]).all()
    assert_allclose(night.weights[9:].to_numpy(), whole.weights[100:].to_numpy(), atol=1e-12)


@pytest.mark.parametrize("delay", [0, 2])
def test_a_combiner_carries_on_from_a_nightly_state(history, state, delay):
    hp.nightly(history.filter(DAY < 59), state, delay=delay, **KEYS)
    row = history.filter(DAY == 59, shop="007").select("a", "b", "c")
    expected = hp.combine(history, delay=delay, **KEYS).forecast[-3]
    assert hp.load(state, series="007").predict(row) == pytest.approx(expected)


def test_a_nightly_job_carries_on_from_a_combiner(history, state):
    table, combiner = history.filter(shop="7").drop("shop"), hp.Combiner(3)
    for _, y, *row in table[:30].rows():
        combiner.update(row, y)
    combiner.save(state)
    assert_allclose(
        hp.nightly(table[30:], state, time="day").forecast, hp.combine(table, time="day").forecast[30:]
    )
