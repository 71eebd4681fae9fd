"""Every rule and loss by array, table, step and command line, beside river."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks.forecasts import panel, sample
from benchmarks.peers import river_seconds
from benchmarks.timing import GOAL, Comparison, best_time, run_python
from hedgeprobe.combining.catalogue import RULES
from hedgeprobe.kernels.combining.losses import LOSSES

OPTIONS = [{"rule": rule} | ({"rate": 0.1} if rule == "hedge" else {}) for rule in RULES]
OPTIONS += [{"loss": loss} for loss in LOSSES if loss != "square"] + [{"level": 90}, {"delay": 6}]
CASES = {"{}={}".format(*next(iter(options.items()))): options for options in OPTIONS}
SIZES = (100, 10), (100_000, 10), (10_000, 1000)
# The rules with targets of their own, at the two large sizes.
TARGETS = {"rule=auto": (20, 20)} | {f"rule={rule}": (100, 120) for rule in ("adahedge", "mlpol", "boa")}


def checked_forecasts(X, y, options):
    """The array call's, which every other call must equal. Its second half must beat the average expert's."""
    forecast, half = hp.combine(X, y, **options).forecast, len(y) // 2
    assert np.abs(forecast - y)[half:].mean() < np.abs(X - y[:, None])[half:].mean()
    return forecast


def _whole(n_rows, n_experts) -> Iterator[Comparison]:
    (X, y), size = sample(n_rows, n_experts), f"{n_rows:,} x {n_experts:,}"
    peer, table = river_seconds(X, y), panel(1, n_rows, n_experts)
    tables = {"Polars": table, "pandas": table.to_pandas()}
    for case, options in CASES.items():
        expected, seconds = (
            checked_forecasts(X, y, options),
            best_time(partial(hp.combine, X, y, **options), 9, 0.3),
        )
        if case in TARGETS and n_rows > 100:
            yield Comparison(f"Array, {size}, {case}", seconds, peer, "river", TARGETS[case][n_experts > 10])
        yield Comparison(f"Array, {size}", seconds, peer, "river", GOAL, case=case)
        for kind, given in tables.items():
            run = partial(hp.combine, given, **options)
            assert np.array_equal(run().forecast, expected)
            yield Comparison(
                f"Table, {size}", best_time(run, 9, 0.2), peer, "river", GOAL, case=f"{kind}, {case}"
            )
    if n_rows == 100_000:
        for case, read in ("weights", lambda result: result.weights), ("scores", repr):
            seconds = best_time(lambda read=read: read(hp.combine(X, y)))
            yield Comparison(f"Array, {size}, then more", seconds, peer, "river", GOAL, case=case)


def _step_through(combiner, rows):
    forecasts = []
    for row, outcome in rows:
        forecasts.append(combiner.predict(row))
        combiner.update(row, outcome)
    return forecasts


def _steps(n_rows, n_experts) -> Iterator[Comparison]:
    (X, y), work = sample(n_rows, n_experts), f"Step, {n_experts:,} experts"
    peer, rows = river_seconds(X, y) / n_rows, list(zip(X, y.tolist(), strict=True))
    named = [({f"m{k}": value for k, value in enumerate(row.tolist())}, outcome) for row, outcome in rows]
    cases = {case: (options, rows) for case, options in CASES.items()} | {"rows by name": ({}, named)}
    for case, (options, own) in cases.items():
        run = partial(_step_through, hp.Combiner(n_experts, **options), own)
        assert run() == checked_forecasts(X, y, options).tolist()
        yield Comparison(work, best_time(run, 9, 0.3) / n_rows, peer, "river", GOAL, case=case)
    if n_experts == 10:
        run = partial(_step_through, combiner := hp.Combiner(10), rows)
        yield Comparison(f"{work}, rule=auto", best_time(run) / n_rows, peer, "river", 2)
        while combiner.rounds < 1_000_000:
            run()
        yield Comparison("The same after a million steps", best_time(run) / n_rows, peer, "river", 2)


def _commands(n_rows, n_experts) -> Iterator[Comparison]:
    X, y = sample(n_rows, n_experts)
    with tempfile.TemporaryDirectory() as folder:
        given, out = Path(folder, "given.csv"), Path(folder, "out.csv")
        panel(1, n_rows, n_experts).drop("series").write_csv(given)
        peer = best_time(partial(run_python, "-m", "benchmarks.peers", given, out), 3)
        assert pl.read_csv(out)["forecast"].is_finite().sum() == n_rows
        for case, options in CASES.items():
            flags = [f"--{name}={value}" for name, value in options.items()]
            seconds = best_time(
                partial(run_python, "-m", "hedgeprobe", "combine", given, "--out", out, *flags), 2, 1
            )
            assert np.array_equal(pl.read_csv(out)["forecast"], checked_forecasts(X, y, options))
            yield Comparison(
                f"Command, {n_rows:,} x {n_experts:,}", seconds, peer, "river script", GOAL, case=case
            )


def comparisons() -> Iterator[Comparison]:
    for part, sizes in (_whole, SIZES), (_steps, [(5000, 10), (500, 1000)]), (_commands, SIZES):
        for size in sizes:
            yield from part(*size)
