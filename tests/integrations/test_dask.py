import os
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

import hedgeprobe as hp
from hedgeprobe.integrations import dask as adapter


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def panel(n_series=7, n_times=60, seed=0):
    """Sorted by time, so that every series spans every partition. It has gaps and absurd values."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"series": np.tile([f"{s:03}" for s in range(n_series)], n_times)})
    table["time"] = pd.date_range("2024-01-01", periods=n_times).repeat(n_series)
    table["y"] = 50 + random.normal(size=len(table))
    for noise, name in enumerate("abc", 1):
        table[name] = table["y"] + random.normal(1, noise / 2, len(table))
    for name in "yab":
        table.loc[random.random(len(table)) < 0.05, name] = np.nan
    table.loc[len(table) // 2 - 1, "y"] = table.loc[2 * len(table) // 3, "c"] = 1e7
    return table


def shuffled(table):
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def with_horizons(table):
    return pd.concat([table.assign(horizon=h, a=table["a"] + h) for h in (1, 2, 4)], ignore_index=True)


def with_cutoffs(table):
    table = with_horizons(table).rename(columns={"series": "unique_id", "time": "ds"})
    return table.assign(cutoff=table["ds"] - pd.to_timedelta(table.pop("horizon"), "D")).drop(
        columns="horizon", errors="ignore"
    )


def split(table, n_partitions=6):
    return dd.from_pandas(table, n_partitions, sort=False)


def assert_as_in_memory(lazy, **options):
    expected = hp.combine(lazy.compute(), **options).to_table()
    result = hp.combine(lazy, **options)
    found = result.compute()
    assert expected["forecast"].notna().any()
    assert_frame_equal(found, expected, check_exact=True)
    assert found.dtypes.to_dict() == result.dtypes.to_dict()
    return found


MANY_SERIES = {
    "unsorted": (shuffled, {}),
    "no times": (lambda table: table.drop(columns="time"), {"delay": 2}),
    "tied times": (lambda table: shuffled(table.assign(time=table["time"].dt.day // 3)), {}),
    "times as text": (
        lambda t: shuffled(t.assign(time=t["time"].dt.strftime("%d/%m/%Y"))),
        {"day_first": True},
    ),
    "times as the index": (lambda table: table.set_index("time"), {}),
    "two id columns": (lambda table: table.assign(shop=table.index % 2), {"series": ["series", "shop"]}),
    "categorical ids": (lambda table: table.astype({"series": "category"}), {}),
    "horizons": (lambda table: shuffled(with_horizons(table)), {"level": 90}),
    "cutoffs": (lambda table: shuffled(with_cutoffs(table)), {"level": [80, 95]}),
    "quantiles": (lambda table: table.assign(**{"a_q0.1": table["a"] - 1}), {"quantiles": [0.1, 0.5, 0.9]}),
    "named experts": (lambda table: table, {"experts": ["c", "a"], "horizon": 3, "loss": "absolute"}),
}


@pytest.mark.parametrize(("change", "options"), MANY_SERIES.values(), ids=MANY_SERIES)
def test_many_series_give_the_rows_and_numbers_that_they_give_in_memory(change, options):
    assert_as_in_memory(split(change(panel())), **options)


@pytest.mark.parametrize(
    "options", [{}, {"delay": 9, "level": [80, 95]}, {"horizon": 2, "quantiles": [0.1, 0.9]}]
)
@pytest.mark.parametrize("times", ["distinct", "tied", "none"])
def test_a_lone_series_is_relayed_through_its_partitions(times, options):
    table = panel(1, 120).drop(columns=["series", "time"])
    if times != "none":
        table["time"] = table.index // (4 if times == "tied" else 1)
    found = assert_as_in_memory(split(table, 20), **options)
    assert found["flagged"].iloc[[59, 80]].all()  # an outcome at the end of a partition, and a forecast


def test_a_lone_series_with_an_id_is_relayed_when_the_id_is_set_aside():
    assert "series" not in assert_as_in_memory(split(panel(1)), series=[])


def test_a_lone_series_out_of_order_is_refused_and_the_advice_works():
    lazy = split(shuffled(panel(1).drop(columns="series")))
    with pytest.raises(hp.InputError, match=r"back in time.*sort_values\('time'\)"):
        hp.combine(lazy).compute()
    assert_as_in_memory(lazy.sort_values("time"))


def test_a_lone_series_with_several_horizons_needs_one_partition():
    table = with_horizons(panel(1).drop(columns="series"))
    with pytest.raises(hp.InputError, match="one series with several horizons"):
        hp.combine(split(table))
    assert_as_in_memory(split(table, 1))


@pytest.mark.parametrize("ids", [["series"], []])
def test_empty_partitions_change_nothing(ids):
    lazy = split(panel(2)[[*ids, "time", "y", "a", "b"]])
    assert_as_in_memory(lazy[~lazy["time"].dt.day.between(1, 22)], level=90)


def test_each_partition_keeps_its_rows_so_that_the_forecast_can_be_assigned():
    table = shuffled(panel())
    lazy = dd.from_pandas(table, 5)
    result = hp.combine(lazy)
    assert result.partitions[3].compute().index.equals(lazy.partitions[3].compute().index)
    joined = lazy.assign(forecast=result["forecast"]).compute().sort_index()
    assert_frame_equal(joined, table.assign(forecast=hp.combine(table).forecast), check_dtype=False)


def test_nothing_is_computed_until_it_is_asked_for():
    def refuse(*_, **__):
        raise AssertionError("computed")

    with dask.config.set(scheduler=refuse):
        for table in panel(), panel().drop(columns="series"):
            assert isinstance(hp.combine(split(table)), dd.DataFrame)


def test_roles_are_those_of_the_whole_table():
    table = panel()
    table.insert(0, "n", table.index)  # no shuffled part of it counts rows
    table["note"] = pd.Series(["late"], [len(table) - 1], "string")  # empty in all partitions but the last
    found = assert_as_in_memory(split(table))
    np.testing.assert_array_equal(found["forecast"], hp.combine(panel()).forecast)
    assert_as_in_memory(split(table.assign(n=table["a"] + 1)))
    with pytest.raises(hp.InputError, match="'note' is mostly numbers"):
        hp.combine(split(table.assign(note=table["note"].replace("late", "1.5"))))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"series": "serie"}, "Did you mean 'series'"),
        ({"rule": "atuo"}, "Did you mean 'auto'"),
        ({"y": np.zeros(420)}, "in a column"),
        ({"experts": ["a", "y"]}, "as the target"),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises(hp.InputError, match=message):
        hp.combine(split(panel()), **options)


@pytest.mark.parametrize("column", ["series", "time"])
def test_a_bad_cell_is_placed_in_the_callers_partitions(column):
    table = panel()
    table.loc[2 * 70 + 4, column] = None
    with pytest.raises(hp.InputError, match=rf"partitions\[2\]: Column '{column}', row 5 "):
        hp.combine(split(table)).compute()


def test_no_task_holds_the_whole_table(monkeypatch):
    sizes, build = [], adapter._Job.panel
    monkeypatch.setattr(adapter._Job, "panel", lambda job, rows: sizes.append(len(rows)) or build(job, rows))
    for table in panel(100, 12), panel(1, 1200).drop(columns="series"):
        sizes.clear()
        hp.combine(split(table, 8)).compute()
        assert sum(sizes) == 1200
        assert max(sizes) < 300


def test_a_lone_series_is_read_no_sooner_than_it_is_needed(tmp_path, monkeypatch):
    split(panel(1).drop(columns="series")).to_parquet(tmp_path)
    result, events = hp.combine(dd.read_parquet(tmp_path)), []
    read, build = adapter.own_frame, adapter._Job.panel
    monkeypatch.setattr(adapter, "own_frame", lambda rows: events.append("read") or read(rows))
    monkeypatch.setattr(adapter._Job, "panel", lambda job, rows: events.append("learn") or build(job, rows))
    result.compute(scheduler="threads", num_workers=4)
    assert events == ["read", "learn"] * 6


@pytest.fixture(scope="module")
def cluster():
    hp.combine(with_cutoffs(panel()), level=90)  # the workers then find the kernels compiled
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.mark.parametrize(("n_series", "default_client"), [(40, True), (40, False), (1, True)])
def test_a_cluster_gives_the_same_numbers_though_a_worker_is_killed_mid_run(
    cluster, tmp_path, n_series, default_client
):
    table = shuffled(with_cutoffs(panel(n_series))) if n_series > 1 else panel(1, 400).drop(columns="series")
    split(table, 8).to_parquet(tmp_path / "in", write_index=False)
    marker = tmp_path / "victim"

    def die_in_third_run():
        """One worker kills itself, while it holds finished forecasts and rows that are still to do."""
        from hedgeprobe.combining.engine import Engine

        run, calls = Engine.run, []

        def counted(*arguments, **options):
            calls.append(None)
            if len(calls) == 3 and not marker.exists():
                marker.write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return run(*arguments, **options)

        Engine.run = counted

    with Client(cluster, set_as_default=default_client) as client:
        client.wait_for_workers(2, timeout=60)
        workers = set(client.run(os.getpid).values())
        client.run(die_in_third_run)
        result = hp.combine(dd.read_parquet(tmp_path / "in"), level=90)
        client.compute(result.to_parquet(tmp_path / "out", write_index=False, compute=False)).result(120)
    assert int(marker.read_text()) in workers - {os.getpid()}
    found = dd.read_parquet(tmp_path / "out").compute().reset_index(drop=True)
    assert_frame_equal(found, hp.combine(table, level=90).to_table(), check_exact=True, check_dtype=False)
