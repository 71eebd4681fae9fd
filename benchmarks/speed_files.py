"""Reading and writing files, and parsing time stamps. pandas is the peer, and bare Polars the limit."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.io import loadmat, savemat

from benchmarks.timing import GOAL, Comparison, best_time, run_python, timed
from hedgeprobe.tables.reading import read_table
from hedgeprobe.tables.times import time_values
from hedgeprobe.tables.writing import write_table

EXPERTS, DAYS = 8, 365
SHEET_ROWS = 50_000

OUR_PROCESS = """
import sys
from hedgeprobe.tables.reading import read_table
from hedgeprobe.tables.writing import write_table
write_table(read_table(sys.argv[1], named=["y"], text=["series"], times=["time"]), sys.argv[2])
"""
PANDAS_PROCESS = """
import sys, pandas
read = pandas.read_csv if sys.argv[1].endswith(".csv") else pandas.read_parquet
read(sys.argv[1]).to_csv(sys.argv[2], index=False)
"""


def numbers(rows, experts):
    values = np.random.default_rng(0).normal(100, 10, (rows, 1 + experts)).round(4)
    return pl.DataFrame(values, ["y", *(f"expert{k}" for k in range(experts))])


def panel(rows):
    row = pl.int_range(rows)
    keys = pl.select(
        series=pl.format("store {}", row // DAYS), time=(row % DAYS + 19_000).cast(pl.Date).cast(str)
    )
    return keys.hstack(numbers(rows, EXPERTS))


def shape(table):
    return f"{table.height:,} x {table.width:,}"


def reading_time(path, table):
    read = partial(read_table, path, named=["y"], text=["series"], times=["time"])
    assert read().equals(table)
    return best_time(read, budget=1)


def peer_time(table, *reads):
    """The fastest of these ways to read the table."""
    for read in reads:
        np.testing.assert_allclose(np.ravel(read()["y"]), table["y"], rtol=1e-14)
    return min(best_time(read, budget=1) for read in reads)


def reading_text(folder, whole, size):
    gaps = whole.with_columns(pl.when(pl.col(pl.Float64) < 123).then(pl.col(pl.Float64)))  # 1% of the values
    cases = [("CSV", whole, ",", "."), ("decimal commas", whole, ";", ","), ("CSV with NA", gaps, ",", ".")]
    for name, table, separator, decimal in cases:
        dialect = {"separator": separator, "decimal_comma": decimal == ","}
        table.write_csv(path := folder / "table.csv", null_value="NA", **dialect)
        ours, case = reading_time(path, table), f"{name}, {shape(table)}"
        read = partial(pd.read_csv, path, sep=separator, decimal=decimal, dtype={"time": str})
        peer = peer_time(
            table, read, partial(read, engine="pyarrow"), partial(read, engine="pyarrow", dtype=None)
        )
        yield Comparison(f"Read {size} text", ours, peer, "pandas", GOAL, case=case)
        bare = peer_time(table, partial(pl.read_csv, path, null_values="NA", **dialect))
        yield Comparison(f"Read {size} text, beside the limit", ours, bare, "bare Polars", case=case)


def reading_binary(folder, table, size):
    table.write_parquet(path := folder / "table.parquet")
    ours, case = reading_time(path, table), shape(table)
    peer, bare = (peer_time(table, partial(read, path)) for read in (pd.read_parquet, pl.read_parquet))
    yield Comparison(f"Read {size} Parquet", ours, peer, "pandas", GOAL, case=case)
    yield Comparison(f"Read {size} Parquet, beside the limit", ours, bare, "bare Polars", case=case)

    sheet = table.head(SHEET_ROWS * 11 // table.width)
    sheet.write_excel(path := folder / "table.xlsx")
    ours, bare = reading_time(path, sheet), peer_time(sheet, partial(pl.read_excel, path))
    yield Comparison(f"Read {size} Excel", ours, bare, "bare Polars", case=shape(sheet))

    vectors = table.select(pl.col(pl.Float64))
    savemat(path := folder / "table.mat", {column.name: column.to_numpy() for column in vectors})
    ours, bare = reading_time(path, vectors), peer_time(vectors, partial(loadmat, path))
    yield Comparison(f"Read {size} MATLAB", ours, bare, "bare SciPy", case=shape(vectors))


def synced(write, path):
    """Ours is on the disk when it returns, so the others must be too."""
    write(path)
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def writing(folder, table, size):
    frame = table.to_pandas()
    polars = {"csv": table.write_csv, "parquet": partial(table.write_parquet, compression="snappy")}
    for name, suffix in ("CSV", "csv"), ("Parquet", "parquet"):
        path, case = folder / f"out.{suffix}", f"{name}, {shape(table)}"
        ours = best_time(partial(write_table, table, path), budget=1)
        assert getattr(pl, f"read_{suffix}")(path).equals(table)
        write = partial(synced, partial(getattr(frame, f"to_{suffix}"), index=False), path)
        first, _ = timed(write)
        peer = first if first > 3 else best_time(write, budget=1)
        yield Comparison(f"Write {name}", ours, peer, "pandas", GOAL, case=shape(table))
        bare = best_time(partial(synced, polars[suffix], path), budget=1)
        yield Comparison(f"Write {size} files, beside the limit", ours, bare, "bare Polars", case=case)


def whole_processes(folder, table):
    """What a command pays for its files, imports included."""
    for name, path in ("CSV", folder / "small.csv"), ("Parquet", folder / "small.parquet"):
        write_table(table, path)
        seconds = []
        for script in (OUR_PROCESS, PANDAS_PROCESS):
            seconds.append(best_time(partial(run_python, "-c", script, path, folder / "copy.csv")))
            assert pl.read_csv(folder / "copy.csv").equals(table)
        yield Comparison(f"A process that copies {name} to CSV", *seconds, "pandas", GOAL, case=shape(table))


def dates(days):
    work, theirs = f"Parse {len(days):,} dates", days.to_pandas()
    parse = partial(pd.to_datetime, theirs, format="%Y-%m-%d")
    assert np.array_equal(time_values(days).values, parse().to_numpy("datetime64[s]").astype(float))
    ours, bare = best_time(partial(time_values, days)), best_time(partial(days.str.to_date, "%Y-%m-%d"))
    yield Comparison(work, ours, best_time(parse), "pandas, told the format", GOAL)
    yield Comparison(f"{work}, beside the limit", ours, bare, "bare Polars, told the format")


def comparisons():
    small, tall, wide = panel(1000), panel(1_000_000), numbers(10_000, 999)
    with tempfile.TemporaryDirectory() as name:
        for table, size in (tall, "large"), (wide, "large"), (small, "small"):
            for part in (reading_text, reading_binary, writing):
                yield from part(Path(name), table, size)
        yield from whole_processes(Path(name), small)
    yield from dates(pl.concat([tall["time"]] * 10, rechunk=True))
