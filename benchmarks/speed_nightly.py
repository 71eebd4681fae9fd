"""One more day for many saved series, by command line, after short histories and long ones."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks.timing import Comparison, run_python, timed

EXPERTS, ALLOWED_SECONDS = 8, 5.0
KEYS = {"time": "day", "series": "shop"}


def one_day(day: int, n_series: int) -> pl.DataFrame:
    random = np.random.default_rng(day)
    y = 100 + 10 * random.normal(size=n_series)
    experts = {f"model{k}": (y + random.normal(0, 1 + k, n_series)).round(3) for k in range(EXPERTS)}
    table = pl.DataFrame({"shop": np.arange(n_series), "y": y.round(3), **experts})
    return table.with_columns(
        pl.format("shop{}", "shop").alias("shop"), day=pl.date(2024, 1, 1) + pl.duration(days=day)
    )


def _nights(n_series: int, histories: tuple[int, ...]) -> Iterator[tuple[float, str]]:
    """The median of three nights after each history. Each brings yesterday's outcomes and today's rows."""
    rows_of, day, sample = partial(one_day, n_series=n_series), 0, []
    with tempfile.TemporaryDirectory() as folder:
        state, tonight, out = (Path(folder, name) for name in ("state.db", "tonight.csv", "out.csv"))
        flags = "--time=day", "--series=shop", "--state", state, "--out", out
        for history in histories:
            for start in range(day, history, each := 2_000_000 // n_series):
                days = pl.concat(map(rows_of, range(start, min(start + each, history))))
                hp.nightly(days, state, **KEYS)
                sample.append(days.filter(shop="shop77"))
            seconds = []
            for day in range(history, history + 3):
                today = rows_of(day)
                pl.concat([rows_of(day - 1), today.with_columns(y=pl.lit(None, pl.Float64))]).write_csv(
                    tonight
                )
                seconds.append(timed(partial(run_python, "-m", "hedgeprobe", "combine", tonight, *flags))[0])
                sample.append(today.filter(shop="shop77"))
            expected = hp.combine(pl.concat(sample).unique("day", maintain_order=True), **KEYS).forecast[-1]
            np.testing.assert_allclose(pl.read_csv(out)["forecast"][n_series + 77], expected)
            yield float(np.median(seconds)), f"after {history:,} days"


def comparisons() -> Iterator[Comparison]:
    for n_series, histories in (100_000, (3, 30, 300)), (1000, (30, 3000)):
        for seconds, case in _nights(n_series, histories):
            work = f"Command, one more day for {n_series:,} saved series"
            budget = ALLOWED_SECONDS if n_series == 100_000 else None
            yield Comparison(work, seconds, budget, "budget", 1, case=case)
