import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from hedgeprobe.combining import engine
from tests.combining.samples import sample, with_gaps

KINDS = {"polars": lambda table: table, "pandas": pl.DataFrame.to_pandas, "arrow": pl.DataFrame.to_arrow}
any_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))
LENGTHS = {"007": 40, "b": 1, "7": 25}


def one_series(n_rows=60, seed=0, **keys):
    X, y = sample(n_rows, 3, seed)
    return pl.DataFrame(keys | {"y": y} | dict(zip("abc", with_gaps(X, 0.1).T, strict=True))).fill_nan(None)


def days(n_rows):
    return np.datetime64("2024-01-01") + np.arange(n_rows)


def long_table():
    return pl.concat(one_series(n, n, shop=[name] * n, when=days(n)) for name, n in LENGTHS.items())


def as_arrays(table, **options):
    return hp.combine(table["a", "b", "c"].to_numpy(), table["y"].to_numpy(), **options).forecast


def first_affected(table, row, **options):
    """The rows whose forecast changes with one row's outcome."""
    changed = table.with_columns(table["y"].clone().scatter(row, table["y"][row] + 0.05))
    before, after = (hp.combine(own, **options).forecast for own in (table, changed))
    return table.filter(np.abs(before - after) > 0)


@any_kind
@pytest.mark.parametrize("order", ["by series", "by time", "shuffled"])
@pytest.mark.parametrize("ids", [pl.String, pl.Categorical])
def test_each_series_is_learned_alone_and_rows_keep_their_order(kind, order, ids, monkeypatch):
    monkeypatch.setattr("hedgeprobe.combining.threads._SLICE_ROWS", 10)
    table = long_table().cast({"shop": ids})
    expected = np.concatenate([as_arrays(part, delay=2) for part in table.partition_by("shop")])
    rows = {
        "by series": np.arange(len(table)),
        "by time": np.argsort(table["when"].to_numpy(), kind="stable"),
        "shuffled": np.random.default_rng(0).permutation(len(table)),
    }[order]
    given = kind(table[rows])
    result = hp.combine(given, target="y", time="when", series="shop", delay=2)
    assert_array_equal(result.forecast, expected[rows])
    assert type(result.weights) is type(result.to_table()) is type(result.series_scores()) is type(given)
    out = pl.DataFrame(result.to_table(weights=True))
    assert out["shop"].to_list() == table[rows]["shop"].to_list()
    mixed = sum(
        out[f"weight_{name}"].to_numpy() * table[rows][name].fill_null(0).to_numpy() for name in "abc"
    )
    assert_allclose(mixed + out["offset"].to_numpy(), result.forecast)


def test_threads_and_blocks_do_not_change_the_numbers(monkeypatch):
    table = long_table()
    whole = hp.combine(table, series="shop", level=90)
    monkeypatch.setattr(engine, "_BLOCK", 1)
    assert_array_equal(hp.combine(table, series="shop", level=90, threads=3).upper, whole.upper)


def test_several_columns_can_name_a_series():
    table = long_table().with_columns(region=pl.col("shop") == "b", size=pl.col("shop").str.len_chars())
    table = table.sample(fraction=1, shuffle=True, seed=0)
    by_two = hp.combine(table.drop("shop"), series=["size", "region"])
    assert_array_equal(by_two.forecast, hp.combine(table.drop("size"), series="shop").forecast)


def test_arrays_take_their_keys_as_arrays():
    table = long_table().sample(fraction=1, shuffle=True, seed=0)
    keys = {"series": table["shop"].to_list(), "time": table["when"].to_numpy()}
    assert_array_equal(as_arrays(table, **keys), hp.combine(table, series="shop").forecast)


@pytest.mark.parametrize("delay", [0, 2])
def test_rows_that_share_a_time_do_not_see_each_other(delay):
    table = one_series(time=np.arange(60) // 4)
    assert first_affected(table, 21, delay=delay)["time"].min() == 6 + delay


@pytest.mark.parametrize("timed", [True, False])
def test_each_horizon_has_its_own_weights_and_wait(timed):
    parts = {h: one_series(seed=h, time=np.arange(60), ahead=[h] * 60) for h in (1, 2, 7)}
    table = pl.concat(parts.values()).sort("time", maintain_order=True)
    forecast = hp.combine(table if timed else table.drop("time"), horizon="ahead").forecast
    for h, part in parts.items():
        assert_array_equal(forecast[table["ahead"] == h], as_arrays(part, delay=h - 1))
        assert_array_equal(hp.combine(part.drop("ahead"), horizon=h).forecast, as_arrays(part, delay=h - 1))


def windows(step, ahead=4, n_windows=15):
    cutoff = np.repeat(np.arange(n_windows) * step, ahead)
    ds = cutoff + np.tile(np.arange(1, ahead + 1), n_windows)
    return one_series(len(ds), unique_id=["a"] * len(ds), ds=days(99)[ds], cutoff=days(99)[cutoff])


@pytest.mark.parametrize("step", [1, 2, 4])
def test_overlapping_windows_learn_only_up_to_their_cutoff(step):
    table = windows(step).sample(fraction=1, shuffle=True, seed=0)
    for row in table.with_row_index().filter(pl.col("ds") < days(99)[8])["index"]:
        affected = first_affected(table, row)
        assert affected["cutoff"].min() == table["cutoff"].filter(table["cutoff"] >= table["ds"][row]).min()
        assert set(affected["ds"] - affected["cutoff"]) == {table["ds"][row] - table["cutoff"][row]}


@any_kind
def test_future_rows_need_no_cutoff(kind):
    table = windows(4)
    future = pl.col("cutoff") == pl.col("cutoff").max()
    blanked = table.with_columns(pl.when(~future).then(pl.col("cutoff", "y")))
    assert_array_equal(hp.combine(kind(blanked)).forecast, hp.combine(table).forecast)


def test_a_real_statsforecast_table_works_as_it_is():
    models = pytest.importorskip("statsforecast.models")
    from statsforecast import StatsForecast

    history = (
        long_table().filter(pl.col("shop") != "b").select(unique_id="shop", ds="when", y="y").to_pandas()
    )
    forecaster = StatsForecast([models.Naive(), models.HistoricAverage()], freq="D")
    table = forecaster.cross_validation(df=history, h=3, n_windows=8, level=[80])
    point, spread = hp.combine(table), hp.combine(table, quantiles=[0.1, 0.5, 0.9])
    assert point.experts == spread.experts == ["Naive", "HistoricAverage"]
    assert point.series_scores()["horizon"].tolist() == [1, 2, 3] * 2
    own = table[[f"{name}{end}" for name in point.experts for end in ("-lo-80", "", "-hi-80")]].to_numpy()
    keys = {"series": table["unique_id"], "time": table["ds"], "cutoff": table["cutoff"]}
    by_array = hp.combine(own.reshape(-1, 2, 3), table["y"], quantiles=[0.1, 0.5, 0.9], **keys)
    assert_array_equal(spread.forecast, by_array.forecast)


def test_keys_and_indexes_are_never_experts():
    extras = {"n": np.arange(60), "Unnamed: 0": 5 + np.arange(60), "store_id": [3] * 60, "Year": [2024] * 60}
    extras["t"] = np.arange(60) * 7
    table = one_series(**extras, note=["x"] * 60, holiday=[True] * 60)
    result = hp.combine(table)
    assert result.experts == ["a", "b", "c"]
    assert result.roles.ignored == (*extras, "note", "holiday")
    assert hp.combine(table, experts=["C", "n"]).experts == ["c", "n"]


def test_a_pandas_index_gives_keys_and_is_kept():
    table = long_table().sample(fraction=1, shuffle=True, seed=0)
    indexed = table.to_pandas().set_index(["shop", "when"])
    result = hp.combine(indexed, series="shop")
    assert_array_equal(result.forecast, hp.combine(table, series="shop").forecast)
    assert result.weights.index.equals(indexed.index)
    assert result.to_table().index.equals(indexed.index)
    dated = one_series().to_pandas().set_index(pd.period_range("2020-01", periods=60, freq="M"))
    assert_array_equal(hp.combine(dated[::-1]).forecast[::-1], as_arrays(one_series()))


def test_outcomes_given_apart_are_not_taken_for_an_expert():
    table = one_series().rename({"y": "load"}).to_pandas()
    assert hp.combine(table, table["load"]).experts == ["a", "b", "c"]
    assert hp.combine(pd.DataFrame(np.eye(3)), [1, 2, 3]).experts == ["0", "1", "2"]


def test_later_changes_to_the_input_do_not_reach_the_result():
    X, y = sample()
    table, polars_table = pd.DataFrame(X).assign(y=y), one_series()
    expected = [hp.combine(X, y).scores] * 2 + [hp.combine(polars_table).scores]
    results = [hp.combine(X, y), hp.combine(table), hp.combine(polars_table)]
    X[:], y[:], table.iloc[:, :], polars_table[0, "y"] = 0, 0, 0.0, 9.0
    assert [result.scores for result in results] == expected


@any_kind
def test_a_table_without_rows_gives_no_forecasts(kind):
    result = hp.combine(kind(windows(1).clear()), level=90)
    assert result.forecast.shape == result.upper.shape == (0,)
    assert len(result.to_table(weights=True)) == len(result.series_scores()) == 0
    assert np.isnan(result.scores["best_convex"])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "yy"}, "Did you mean 'y'"),
        ({}, {"experts": ["a", "y"], "target": "y"}, "named twice"),
        ({}, {"experts": ["a", "y"]}, "Name the column of outcomes"),
        ({}, {"y": [1.0], "target": "y"}, "not both"),
        ({}, {"time": ["a", "b"]}, "one column"),
        ({}, {"experts": []}, "No column of forecasts"),
        ({"cutoff": 1}, {}, "name the time column"),
        ({"cutoff": 1, "time": pl.date(2020, 1, 1)}, {}, "holds numbers and the time column holds dates"),
        ({"series": pl.when(pl.col("y") > 0.5).then(pl.lit("a"))}, {}, "series id is missing"),
        ({"time": pl.Series(["06:00", "18:00"] * 30)}, {}, "could mix days"),
        ({"h": 2}, {}, "Name it as the horizon"),
        ({"horizon": 0}, {}, "steps ahead from 1"),
        ({"b": pl.col("b").cast(str).fill_null("n.a.")}, {}, "mostly numbers but holds text, such as 'n.a.'"),
        ({"y": pl.lit("high")}, {}, "not numbers"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(change, options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.combine(one_series().with_columns(**change), **options)


def test_an_unnamed_date_index_comes_back_as_it_was():
    days = pd.date_range("2024-01-01", periods=3)[::-1]
    result = hp.combine(pd.DataFrame({"a": [1.0, 2, 3], "b": [2.0, 3, 5], "y": [1.0, 2, 4]}, index=days))
    assert result.forecast[-1] == 4
    pd.testing.assert_index_equal(result.weights.index, days)
    assert result.to_table().sort_values("time").index[0] == days[-1]


def test_series_that_start_late_in_a_table_in_time_order_stay_apart():
    parts = [
        one_series(200, seed, shop=[f"shop {seed}"] * 200, when=days(200))[40 * seed :] for seed in range(4)
    ]
    result = hp.combine(pl.concat(parts).sort("when", maintain_order=True), series="shop")
    assert result.series_scores()["shop"].to_list() == [f"shop {seed}" for seed in range(4)]
    for forecast, part in zip(result.to_table().partition_by("shop"), parts, strict=True):
        assert_array_equal(forecast["forecast"], as_arrays(part))


@pytest.mark.parametrize(
    "convert",
    [
        *KINDS.values(),
        lambda table: table.to_pandas().convert_dtypes(),
        lambda table: table.to_pandas(use_pyarrow_extension_array=True),
    ],
)
@pytest.mark.parametrize("width", [pl.Float32, pl.Float64])
def test_floats_with_gaps_read_alike_however_they_are_held(convert, width, monkeypatch):
    monkeypatch.setattr("hedgeprobe.combining.tabular._MANY_ROWS", 0)
    table = one_series().cast(width)
    in_chunks = pl.concat(table.iter_slices(7), rechunk=False)
    assert_array_equal(hp.combine(convert(in_chunks), threads=2).forecast, as_arrays(table))
