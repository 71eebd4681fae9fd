"""Reading and writing large files, and parsing time stamps, beside bare Polars."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Comparison, best_time
from hedgeprobe.tables.reading import read_table
from hedgeprobe.tables.times import time_values
from hedgeprobe.tables.writing import write_table

ROWS, EXPERTS, DAYS = 1_000_000, 8, 365


def panel(rows: int) -> pl.DataFrame:
    numbers = np.random.default_rng(0).normal(100, 10, (rows, 1 + EXPERTS)).round(4)
    row = pl.int_range(rows)
    keys = pl.select(
        series=pl.format("store {}", row // DAYS), time=(row % DAYS + 19_000).cast(pl.Date).cast(str)
    )
    return keys.hstack(pl.DataFrame(numbers, ["y", *(f"expert{k}" for k in range(EXPERTS))]))


def reading(work: str, path: Path, table: pl.DataFrame, bare: Callable[[], pl.DataFrame]) -> Comparison:
    def ours() -> pl.DataFrame:
        return read_table(path, named=["y"], text=["series"], times=["time"])

    assert ours().equals(table)
    assert bare().equals(table)
    return Comparison(f"Read {work}, 1,000,000 x 11", best_time(ours), best_time(bare), "Polars")


def comparisons() -> Iterator[Comparison]:
    table = panel(ROWS)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "panel.csv")
        ours, bare = best_time(lambda: write_table(table, path)), best_time(lambda: table.write_csv(path))
        write_table(table, path)
        yield Comparison("Write CSV and sync it to disk, 1,000,000 x 11", ours, bare, "Polars, not synced")
        yield reading("clean CSV", path, table, lambda: pl.read_csv(path))
        table.write_csv(path, separator=";", decimal_comma=True)
        yield reading(
            "CSV with decimal commas",
            path,
            table,
            lambda: pl.read_csv(path, separator=";", decimal_comma=True),
        )
        table.write_parquet(path := path.with_suffix(".parquet"))
        yield reading("Parquet", path, table, lambda: pl.read_parquet(path))

    days = pl.concat([table["time"]] * 10, rechunk=True)
    assert np.array_equal(time_values(days).values, days.str.to_date().dt.epoch("s"))
    ours, bare = best_time(lambda: time_values(days)), best_time(lambda: days.str.to_date("%Y-%m-%d"))
    yield Comparison("Parse 10,000,000 dates", ours, bare, "Polars, told the format")
