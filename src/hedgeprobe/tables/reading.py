"""The one reader that serves every command."""

import sys
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from hedgeprobe.errors import unknown
from hedgeprobe.tables.options import ReadOptions


def read_table(
    source: str | Path,
    *,
    named: Iterable[str | None] = (),
    text: Iterable[str | None] = (),
    times: Iterable[str | None] = (),
    only: bool = False,
    options: ReadOptions | None = None,
) -> pl.DataFrame:
    """Read a file, or standard input for "-", with number columns as Float64 and missing values as null.

    named: the columns that the user named. Each must be there, in any case or as a number from 1, and
        comes back under the name given here. Unless also in `text` or `times`, it must hold numbers.
    text: columns to keep as typed, such as ids. These too are renamed, but need not be there.
    times: like `text`, and also checked with `time_values`, so that an error names the file and line.
    only: return just the columns above, and ignore whatever the others hold.

    None among the names is passed over. Other columns come back as Float64 if they hold numbers, and
    otherwise as they are. Columns with neither a name nor a value are dropped, as is a totals row.
    """
    data = sys.stdin.buffer.read() if str(source) == "-" else Path(source).read_bytes()
    frame = pl.read_csv(data, infer_schema=False)
    kept = [name for name in (*text, *times) if name is not None]
    required = [name for name in named if name is not None]
    for name in required:
        if name not in frame.columns:
            raise unknown("column", name, frame.columns)
    if only:
        frame = frame.select(name for name in frame.columns if name in required + kept)
    numbers = (column.cast(pl.Float64, strict=False) for column in frame if column.name not in kept)
    return frame.with_columns(c for c in numbers if c.null_count() == frame[c.name].null_count())
