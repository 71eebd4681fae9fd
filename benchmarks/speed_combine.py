"""Combining by array, step, table and command line beside river, and how its cost grows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks.peers import river_seconds
from benchmarks.timing import Comparison, best_time, peak_bytes, timed
from hedgeprobe.combining.catalogue import RULES
from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.panel import schedule_of
from hedgeprobe.combining.settings import Settings

TARGETS = {10: {"auto": 20, "adahedge": 100, "mlpol": 100, "boa": 100}}
TARGETS[1000] = {"auto": 20, "adahedge": 120, "mlpol": 120, "boa": 120}


def sample(n_rows, n_experts, missing=0.0):
    """Values in [0, 1], which every rule and loss takes. A third of the experts are good."""
    random = np.random.default_rng(0)
    y = random.uniform(0.4, 0.6, n_rows)
    X = random.random((n_rows, n_experts))
    X -= 0.5
    X *= np.where(np.arange(n_experts) % 3, 0.7, 0.05)
    X += y[:, None]
    if missing:
        X[:, 1:][random.random((n_rows, n_experts - 1)) < missing] = np.nan
    return X, y


def panel(n_series, n_days, n_experts, missing=0.0):
    X, y = sample(n_series * n_days, n_experts, missing)
    ids = pl.Series([f"item{number}" for number in range(n_series)]).gather(np.arange(len(y)) // n_days)
    days = pl.Series(np.tile(np.arange(n_days, dtype=np.int32), n_series)).cast(pl.Date)
    return pl.DataFrame({"series": ids, "time": days, "y": y} | {f"m{k}": X[:, k] for k in range(n_experts)})


def check(forecast, X, y):
    """The second half is no worse than the average expert's."""
    half = len(y) // 2
    assert np.abs(forecast - y)[half:].mean() < np.nanmean(np.abs(X - y[:, None])[half:])


def _arrays() -> Iterator[Comparison]:
    for n_rows, n_experts in (100_000, 10), (10_000, 1000), (100, 10):
        X, y = sample(n_rows, n_experts)
        peer, size = river_seconds(X, y), f"{n_rows:,} x {n_experts:,}"
        cases = [{"rule": rule} | ({"rate": 0.1} if rule == "hedge" else {}) for rule in RULES]
        if n_rows == 100_000:
            cases += [{"loss": loss} for loss in ("absolute", "percentage", "pinball", "log")]
            cases += [{"level": 90}, {"delay": 6}]
        for options in cases[: 1 if n_rows == 100 else None]:
            run = partial(hp.combine, X, y, **options)
            check(run().forecast, X, y)
            target = TARGETS[n_experts].get(options.get("rule")) if n_rows > 100 else None
            label = ", ".join(f"{name}={value}" for name, value in options.items())
            yield Comparison(f"`combine`, {label}, {size}", best_time(run, 5, 0.4), peer, "river", target)
        if n_rows == 100_000:
            with_weights = best_time(lambda X=X, y=y: hp.combine(X, y).weights)
            yield Comparison(f"`combine` and its `weights`, {size}", with_weights, peer, "river")


def _steps() -> Iterator[Comparison]:
    X, y = sample(20_000, 10)
    peer, rows, combiner = (
        river_seconds(X, y) / len(y),
        list(zip(X, y.tolist(), strict=True)),
        hp.Combiner(10),
    )

    def run():
        forecasts = []
        for row, outcome in rows:
            forecasts.append(combiner.predict(row))
            combiner.update(row, outcome)
        return forecasts

    assert run() == hp.combine(X, y).forecast.tolist()
    yield Comparison("`Combiner.predict` + `update`, 10 experts", best_time(run) / len(y), peer, "river", 2)
    while combiner.rounds < 1_000_000:
        run()
    yield Comparison("The same after a million steps", best_time(run) / len(y), peer, "river", 2)


def _tables() -> Iterator[Comparison]:
    table, size = panel(30_000, 365, 8), "30,000 series x 365 x 8"
    X, y = np.array(table[:, 3:].to_numpy()[:, None], order="C"), table["y"].to_numpy()
    schedule, engine = schedule_of(np.arange(0, len(y) + 1, 365), None, None, 0), Engine(Settings.of(), 8)
    run = partial(engine.run, X, y, schedule, threads=1)
    expected = run().forecast[:, 0]
    kernel = min(timed(run)[0] for _ in range(2))
    for name, convert in ("Polars", lambda: table), ("pandas", table.to_pandas):
        given = convert()
        hp.combine(given.head(1000))
        (one, result), (two, _) = (timed(partial(hp.combine, given, threads=threads)) for threads in (1, 2))
        assert np.array_equal(result.forecast, expected)
        yield Comparison(f"{name} table, {size}, one thread", one, kernel, "our kernel", 1 / 1.5)
        yield Comparison(f"{name} table, {size}, two threads", two, one, "one thread", 1.7)
    held = table.estimated_size()
    peak = held + peak_bytes(partial(hp.combine, table))
    yield Comparison(f"Polars table, {size}, peak memory with the table", peak, held, "the table", 1 / 3, "B")


def _tenfold():
    """(what grows, the small job, the large one), all with gaps, three quantiles and a delay."""
    base = {"n_series": 20, "n_days": 400, "n_experts": 40}
    for grows, label in ("n_days", "rows"), ("n_series", "series"), ("n_experts", "experts"):
        tables = (panel(**base | {grows: base[grows] * times}, missing=0.1) for times in (1, 10))
        yield (
            label,
            *(partial(hp.combine, table, quantiles=[0.1, 0.5, 0.9], delay=3, threads=1) for table in tables),
        )


def _growth() -> Iterator[Comparison]:
    for label, small, large in _tenfold():
        assert (np.diff(large().forecast) >= 0).all()
        work = f"Ten times the {label}, with gaps, quantiles and delay"
        yield Comparison(work, best_time(large, 3), 10 * best_time(small), "ten small runs", 0.8)
        yield Comparison(
            f"{work}: memory", peak_bytes(large), 10 * peak_bytes(small), "ten small runs", 1, "B"
        )


def comparisons() -> Iterator[Comparison]:
    for part in _arrays, _steps, _tables, _growth:
        yield from part()
