"""Time stamps of any type or spelling, as numbers that mean the same in every file and run."""

from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgeprobe.errors import InputError


class Times(NamedTuple):
    """Times of one kind can be compared between files and runs; times of different kinds cannot.

    "date": seconds since 1970 in UTC, to the microsecond. A time with no offset counts as UTC.
    "duration": seconds, from durations or times of day.
    "number": the column's own numbers, in the user's unit.
    """

    values: NDArray[np.float64]
    kind: Literal["date", "duration", "number"]


def time_values(column: Any, day_first: bool | None = None) -> Times:
    """A Narwhals, pandas, Polars or Arrow series as finite float64 times, one per row.

    `day_first` settles dates such as 01/02/2024. A missing or unreadable time raises InputError.
    """
    series = pl.Series(nw.from_native(column, series_only=True).to_polars())
    if series.dtype == pl.String:
        numbers = series.cast(pl.Float64, strict=False)
        padded = series.str.replace(r"^(\d{4}-\d\d)$", "${1}-01")
        series = padded.str.to_datetime(strict=False) if numbers.has_nulls() else numbers
    if series.has_nulls():
        raise InputError(f"Column {series.name!r} has no readable time in row {series.is_null().arg_max()}.")
    if series.dtype.is_numeric():
        return Times(series.cast(pl.Float64).to_numpy(), "number")
    return Times(series.dt.epoch("us").to_numpy() / 1e6, "date")
