"""Parquet files, if they unpack to no more than the limits."""

from pathlib import Path

import polars as pl

from hedgeprobe.tables.limits import check_shape, check_unpacked


def read_parquet(path: Path) -> pl.DataFrame:
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    rows, columns = table.select(pl.len()).collect().item(), len(table.collect_schema())
    check_shape(rows, columns)
    check_unpacked(8 * rows * columns, path.stat().st_size)
    frame = table.collect()
    # Repeated text is stored once, and would only swell later.
    text = sum(
        column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum()
        for column in frame
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
    )
    check_unpacked(int(text), path.stat().st_size)
    return frame
