"""One more day for 100,000 saved series, by command line, after a short history and a long one."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks.timing import Comparison, timed

SERIES, EXPERTS, ALLOWED_SECONDS = 100_000, 8, 5.0
KEYS = {"time": "day", "series": "shop"}


def one_day(day: int) -> pl.DataFrame:
    random = np.random.default_rng(day)
    y = 100 + 10 * random.normal(size=SERIES)
    experts = {f"model{k}": (y + random.normal(0, 1 + k, SERIES)).round(3) for k in range(EXPERTS)}
    table = pl.DataFrame({"shop": np.arange(SERIES), "y": y.round(3), **experts})
    return table.with_columns(
        pl.format("shop{}", "shop").alias("shop"), day=pl.date(2024, 1, 1) + pl.duration(days=day)
    )


def comparisons() -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as folder:
        state, tonight, out = (Path(folder, name) for name in ("state.db", "tonight.csv", "out.csv"))
        command = [
            sys.executable,
            "-m",
            "hedgeprobe",
            "combine",
            tonight,
            "--time",
            "day",
            "--series",
            "shop",
        ]
        command += ["--state", state, "--out", out]
        day, sample = 0, []
        for history in 20, 120:
            while day < history:
                days = pl.concat(map(one_day, range(day, min(day + 20, history))))
                hp.nightly(days, state, **KEYS)
                sample.append(days.filter(shop="shop77"))
                day = min(day + 20, history)
            seconds = []
            for day in range(day, day + 3):  # noqa: B020
                table = one_day(day)
                pl.concat([one_day(day - 1), table.with_columns(y=pl.lit(None, pl.Float64))]).write_csv(
                    tonight
                )
                seconds.append(timed(partial(subprocess.run, command, check=True, capture_output=True))[0])
                sample.append(table.filter(shop="shop77"))
            expected = hp.combine(pl.concat(sample).unique("day", maintain_order=True), **KEYS).forecast[-1]
            np.testing.assert_allclose(pl.read_csv(out)["forecast"][SERIES + 77], expected)
            work = f"One more day for {SERIES:,} saved series after {history} days, command line"
            yield Comparison(work, min(seconds), ALLOWED_SECONDS, "budget", 1)
