"""How rows are filed changes no result, and a night rewrites little."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import hedgeprobe as hp
from hedgeprobe.combining.nightly import terms

KEYS = {"time": "day", "series": "shop"}


def untidy_nights(seed, kind):
    """Shuffled tables in which series come and go, rows come late or again, and outcomes are missing."""
    random = np.random.default_rng(seed)
    shop, day, ahead = np.indices((5, 30, 1 if kind == "plain" else 2)).reshape(3, -1)
    y = 50 + shop + random.normal(size=len(day))
    whole = pl.DataFrame({"shop": shop, "day": day, "y": y, **{name: random.normal(y) for name in "ab"}})
    if kind in ("horizon", "cutoff"):
        whole = whole.with_columns(**{kind: ahead + 1 if kind == "horizon" else day - ahead - 1})
    for today in range(8, 30, 2):
        listed = (day <= today) & (day >= today - random.integers(1, 10)) & (random.random(5) < 0.7)[shop]
        tonight = whole.with_columns(pl.when((day < today) & (random.random(len(y)) < 0.8)).then("y"))
        if today > 20:
            tonight = tonight.with_columns(c=pl.col("a") + 1)
        rows = np.flatnonzero(
            listed & (random.random((5, 30)) < 0.9)[shop, day] | (day == today) & (shop == 0)
        )
        yield tonight[random.permutation(rows)]


@pytest.mark.parametrize("kind", ["plain", "repeats", "horizon", "cutoff"])
@pytest.mark.parametrize("seed", range(2))
def test_series_that_share_a_shelf_get_what_each_would_get_alone(tmp_path, monkeypatch, seed, kind):
    monkeypatch.setattr(terms, "_SHELF_VALUES", 0)
    monkeypatch.setattr(terms, "_SMALLEST_SHELF", 2)
    options = KEYS | {"window": 4, "level": 90, "delay": seed}
    for tonight in untidy_nights(seed, kind):
        together = hp.nightly(tonight, tmp_path / "all.db", **options).to_table()
        for (shop,), own in tonight.group_by("shop"):
            alone = hp.nightly(own, tmp_path / f"{shop}.db", **options).to_table()
            assert_frame_equal(together.filter(shop=shop), alone)


def ledger_records(state):
    with closing(sqlite3.connect(state)) as database:
        return set(database.execute("SELECT key, data FROM records WHERE section = 'ledger'"))


def test_a_night_rewrites_only_the_newest_and_the_oldest_rows(history, state):
    hp.nightly(history.filter(pl.col("day") < 50), state, window=30, **KEYS)
    for day in range(50, 55):
        before = ledger_records(state)
        hp.nightly(history.filter(day=day), state, **KEYS)
        after = ledger_records(state)
        assert len(after) == 30
        assert len(after - before) == 3
