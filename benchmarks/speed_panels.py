"""Many series from one table beside the bare kernel, and how the cost of combining grows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks.forecasts import panel
from benchmarks.timing import Comparison, best_time, peak_bytes, timed
from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.panel import schedule_of
from hedgeprobe.combining.settings import Settings


def _tables() -> Iterator[Comparison]:
    table, work = panel(30_000, 365, 8), "30,000 series x 365 x 8"
    X, y = np.array(table[:, 3:].to_numpy()[:, None], order="C"), table["y"].to_numpy()
    schedule, engine = schedule_of(np.arange(0, len(y) + 1, 365), None, None, 0), Engine(Settings.of(), 8)
    run = partial(engine.run, X, y, schedule, threads=1)
    expected = run().forecast[:, 0]
    kernel = min(timed(run)[0] for _ in range(2))
    by_time = np.arange(len(y)).reshape(-1, 365).T.ravel()
    for case, convert, rows in (
        ("Polars", lambda: table, slice(None)),
        ("Polars in chunks", lambda: pl.concat(table.iter_slices(100_000), rechunk=False), slice(None)),
        ("pandas", table.to_pandas, slice(None)),
        ("Polars in time order", lambda: table[by_time], by_time),
    ):
        given = convert()
        assert np.array_equal(hp.combine(given).forecast, expected[rows])
        one, two = (min(timed(partial(hp.combine, given, threads=n))[0] for _ in range(2)) for n in (1, 2))
        yield Comparison(f"{work}, one thread", one, kernel, "our kernel", 1 / 1.5, case=case)
        yield Comparison(f"{work}, two threads", two, one, "one thread", 1.7, case=case)
        peak = table.estimated_size() + peak_bytes(partial(hp.combine, given))
        yield Comparison(f"{work}, peak memory", peak, table.estimated_size(), "the table", 1 / 3, "B", case)


def _growth() -> Iterator[Comparison]:
    base, work = {"n_series": 20, "n_days": 400, "n_experts": 40}, "Tenfold, with gaps, quantiles and delay"
    for grows, case in ("n_days", "rows"), ("n_series", "series"), ("n_experts", "experts"):
        tables = (panel(**base | {grows: base[grows] * times}, missing=0.1) for times in (1, 10))
        small, large = (
            partial(hp.combine, own, quantiles=[0.1, 0.5, 0.9], delay=3, threads=1) for own in tables
        )
        assert (np.diff(large().forecast) >= 0).all()
        yield Comparison(work, best_time(large, 3), 10 * best_time(small), "ten small runs", 0.8, case=case)
        memory = peak_bytes(large), 10 * peak_bytes(small)
        yield Comparison(f"{work}: memory", *memory, "ten small runs", 1, "B", case)


def comparisons() -> Iterator[Comparison]:
    yield from _tables()
    yield from _growth()
