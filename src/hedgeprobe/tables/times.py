"""Time stamps of any type or spelling, as numbers that mean the same in every file and run."""

from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hedgeprobe.errors import InputError
from hedgeprobe.tables.faults import CellError

Kind = Literal["date", "duration", "number"]

# Digits after YYYYMMDD, and the first year. Ten digits from 1950 on stay clear of Unix times until 2031.
_COMPACT_DATES = ((0, 1800), (2, 1950), (4, 1900), (6, 1900))
_LAST_YEAR = 2199


class Times(NamedTuple):
    """Times of one kind can be compared between files and runs; times of different kinds cannot.

    "date": seconds since 1970 in UTC, to the microsecond. A time with no offset counts as UTC.
    "duration": seconds, from durations or times of day.
    "number": the column's own numbers, in the user's unit. They may be a read-only view of the column.
    """

    values: NDArray[np.float64]
    kind: Kind


def time_values(column: Any, day_first: bool | None = None) -> Times:
    """A Narwhals, pandas, Polars or Arrow series as finite float64 times, one per row.

    `day_first` settles dates such as 01/02/2024. A missing or unreadable time raises InputError.
    """
    series = nw.from_native(column, series_only=True)
    name, dtype = str(series.name), series.dtype
    if series.null_count():
        raise CellError(
            name, series.is_null().arg_true()[0], "the time is missing. Fill it in, or remove the row."
        )
    if series.is_empty():
        return Times(np.empty(0), "date" if dtype in (nw.Date, nw.Datetime) else "number")
    if dtype.is_numeric():
        return _from_numbers(series.cast(nw.Float64).to_numpy(), name)
    if dtype == nw.Date and series.implementation.is_polars():  # whole days need no microseconds
        return Times(series.cast(nw.Int32).to_numpy() * 86_400.0, "date")
    if dtype in (nw.Date, nw.Datetime):
        if getattr(dtype, "time_zone", None):
            series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Times(_seconds(np.asarray(series.to_numpy(), "datetime64[us]")), "date")
    if dtype == nw.Duration:
        return Times(_seconds(np.asarray(series.to_numpy(), "timedelta64[us]")), "duration")
    if dtype.is_nested() or dtype in (nw.Boolean, nw.Binary):
        raise InputError(f"Column {name!r} holds {dtype} values, not times.")
    return _from_labels(series, name, day_first)


def _seconds(microseconds: NDArray[Any]) -> NDArray[np.float64]:
    """Every time passes through this one division, so that an instant always gets the same number."""
    return microseconds.view(np.int64) / 1e6


def _from_labels(series: "nw.Series[Any]", name: str, day_first: bool | None) -> Times:
    """Text, categories, periods and Python objects. Only distinct values are parsed."""
    import polars as pl

    from hedgeprobe.tables.cells import repeats
    from hedgeprobe.tables.dates import read_stamps

    if series.implementation.is_pandas_like():
        codes, distinct = series.to_native().factorize()
        if hasattr(distinct, "to_timestamp"):
            return Times(_seconds(np.asarray(distinct.to_timestamp(), "datetime64[us]"))[codes], "date")
        labels = pl.Series(name, list(map(str, distinct.tolist())), pl.String)
    else:
        labels, codes = series.to_polars(), None
        labels = labels.dt.to_string("%H:%M:%S%.f") if labels.dtype == pl.Time else labels.cast(pl.String)
        if repeats(labels):
            texts, labels = labels, labels.unique(maintain_order=True)
            codes = texts.cast(pl.Enum(labels)).to_physical().to_numpy()
    try:
        values, kind = read_stamps(labels, day_first)
        times = _from_numbers(values, name) if kind == "number" else Times(_seconds(values), kind)
    except CellError as error:
        row = error.row if codes is None else int(np.argmax(codes == error.row))
        raise CellError(name, row, error.problem) from None
    return times if codes is None else Times(times.values[codes], times.kind)


def _from_numbers(values: NDArray[np.float64], name: str) -> Times:
    low, high = values.min(), values.max()
    if not np.isfinite([low, high]).all():
        row = int(np.argmin(np.isfinite(values)))
        raise CellError(name, row, f"the time is {values[row]}. Correct it, or remove the row.")
    for digits, first_year in _COMPACT_DATES:
        if first_year * 10.0 ** (digits + 4) < low and high < (_LAST_YEAR + 1) * 10.0 ** (digits + 4):
            seconds = _compact_dates(values, digits)
            if seconds is not None:
                return Times(seconds, "date")
    return Times(values, "number")


def _compact_dates(values: NDArray[np.float64], digits: int) -> NDArray[np.float64] | None:
    """Seconds, if every value is a date such as 20240131, followed by `digits` digits of HHMMSS."""
    whole = values.astype(np.int64)
    if (whole != values).any():
        return None
    days, clock = np.divmod(whole, 10**digits)
    first = days.min()
    spelled = np.arange(first, days.max() + 1)
    month, day = spelled // 100 % 100 - 1, spelled % 100 - 1
    months = ((spelled // 10_000 - 1970) * 12 + month).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + day
    real = (month >= 0) & (month < 12) & (dates.astype("datetime64[M]") == months)
    hour, minute, second = (
        np.arange(10**digits) * 10 ** (6 - digits) // unit % 100 for unit in (10_000, 100, 1)
    )
    on_clock = ((hour < 24) | (hour + minute + second == 24) & (hour == 24)) & (minute < 60) & (second < 60)
    seconds = np.where(real, dates.view(np.int64) * 86_400.0, np.nan)[days - first]
    seconds += np.where(on_clock, hour * 3600.0 + minute * 60 + second, np.nan)[clock]
    return None if np.isnan(seconds).any() else seconds
