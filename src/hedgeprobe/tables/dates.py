"""The spellings of dates, months and times of day."""

import re
from typing import Any, Literal

import polars as pl
from numpy.typing import NDArray

from hedgeprobe.tables.faults import CellError, shown

_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:\d\d)?)?")
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "mez": 1, "mesz": 2}
_ZONE_HOURS |= {"eet": 2, "eest": 3, "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_CLOCK = (
    r"^(?<before>|.*?[^0-9:])(?<hour>[0-9]{1,5}):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9]|60))?"
    r"(?:[.,](?<fraction>[0-9]+))?\s*(?:(?<half>[ap])\.?m\.?)?\s*"
    rf"(?<zone>{'|'.join(sorted(_ZONE_HOURS, key=len, reverse=True))})?\s*"
    r"(?:(?<sign>[-+])(?<zone_hour>[01]?[0-9]):?(?<zone_minute>[0-5][0-9])?)?(?<after>\s[0-9]{4}|)(?:\[.*\])?$"
)
_CLOCK_REWRITES = (
    (r"^([0-9]{8})[t_ ]([0-9]{2})([0-9]{2})([0-9]{2})", "${1} ${2}:${3}:${4}"),
    (r"(^[0-9-]{10}[t ][0-9]{2})$", "${1}:00"),
    (r"(\s[0-9]{1,2})\s?([ap]m)$", "${1}:00${2}"),
    (r"^([0-9]{1,2}:[0-9]{2}[.,][0-9]+)$", "0:${1}"),  # minutes and seconds, as spreadsheets show them
)
_YEAR, _PART = "[12][0-9]{3}", "[0-9]{1,2}"
# Each turns a date's words, joined by single spaces, into those of a plainer spelling.
_DATE_REWRITES = (
    (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* |([0-9])(?:st|nd|rd|th|t)\b", "${2}"),
    (
        r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b",
        "${1}",
    ),
    (rf"^({_YEAR})([0-9]{{2}})([0-9]{{2}})$", "${1} ${2} ${3}"),
    (rf"^({_PART}) ?([a-z]{{3}}) ?([0-9]+)$", "${1} ${2} ${3}"),
    (rf"^([a-z]{{3}}) ({_PART}) ([0-9]+)$", "${2} ${1} ${3}"),
    (r"^([a-z]{3}) ?([0-9]{2}|[0-9]{4})$", "1 ${1} ${2}"),
    (rf"^({_PART}|q[1-4]) ({_YEAR})$", "${2} ${1}"),
    *((rf"^({_YEAR}) ?q{quarter + 1}$", f"${{1}} {3 * quarter + 1}") for quarter in range(4)),
    (rf"^({_YEAR})(?: ?m| )({_PART}|[a-z]{{3}})$", "${1} ${2} 1"),
    (rf"^({_YEAR}) ?w({_PART})$", "${1} w${2} 1"),
)
_FORMATS = (
    (rf"^{_YEAR} {_PART} {_PART}$", "%Y %m %d"),
    (rf"^{_YEAR} [a-z]{{3}} {_PART}$", "%Y %b %d"),
    (rf"^{_PART} [a-z]{{3}} {_YEAR}$", "%d %b %Y"),
    (rf"^{_PART} [a-z]{{3}} [0-9]{{2}}$", "%d %b %y"),
    (rf"^{_YEAR} w{_PART} [1-7]$", "%G w%V %u"),
)
_UNREADABLE = (
    "is not a date, a time or a number like the others. Write dates as 2024-01-31 or 2024-01-31 18:30."
)
_ORDER_FLAGS = "Pass --day-first or --month-first (in Python, day_first=)."


def read_stamps(
    stamps: pl.Series, day_first: bool | None
) -> tuple[NDArray[Any], Literal["date", "duration", "number"]]:
    """Whole microseconds for dates and durations, or the numbers that the stamps spell."""
    if (instants := _read_iso(stamps)) is not None:
        return instants.to_numpy(), "date"
    texts = stamps.str.strip_chars()
    numbers = texts.cast(pl.Float64, strict=False)
    if (
        2 * numbers.null_count() < len(texts)
        and not texts.str.contains(r"^(0[1-9]|1[0-2])\.(19|20)[0-9]{2}$").all()
    ):
        _refuse(stamps, numbers.is_null(), _UNREADABLE)
        return numbers.to_numpy(), "number"

    texts = texts.str.to_lowercase()
    for pattern, replacement in _CLOCK_REWRITES:
        texts = texts.str.replace(pattern, replacement)
    parts = texts.str.extract_groups(_CLOCK).struct.unnest()
    days = (parts["before"] + parts["after"]).fill_null(texts)
    clock, offset = _read_clock(parts)
    elapsed = days.str.contains(r"^(|-|[0-9]{1,5} days?,? )$") & parts["hour"].is_not_null()
    if 2 * elapsed.sum() > len(texts):
        _refuse(stamps, ~elapsed | clock.is_null(), _UNREADABLE)
        clock += days.str.extract("([0-9]+)").cast(pl.Int64).fill_null(0) * 86_400_000_000
        return ((-clock).zip_with(days == "-", clock) - offset.fill_null(0)).to_numpy(), "duration"

    _refuse(stamps, clock.is_null() | (clock > 86_401_000_000), _UNREADABLE)
    instants = _read_days(stamps, days, day_first).dt.epoch("us") + clock
    if offset.is_not_null().any():
        _refuse(
            stamps, offset.is_null(), "has no offset from UTC, and other times have one. Give it one too."
        )
    return (instants - offset.fill_null(0)).to_numpy(), "date"


def _refuse(stamps: pl.Series, rows: pl.Series, problem: str) -> None:
    if rows.any():
        row = rows.arg_true()[0]
        raise CellError(stamps.name, row, f"{shown(stamps[row])} {problem}")


def _read_iso(stamps: pl.Series) -> pl.Series | None:
    """The quick way, when every stamp has the ISO 8601 form of the first."""
    if not (first := _ISO.fullmatch(stamps[0])):
        return None
    gap, second, fraction, zone = first.groups()
    form = "%Y-%m-%d" + (f"{gap}%H:%M" if gap else "") + ":%S" * bool(second) + "%.f" * bool(fraction)
    instants = stamps.str.to_datetime(
        form + "%#z" * bool(zone), time_unit="us", strict=False, cache=False
    ).dt.epoch("us")
    year_1000 = -30_610_224_000_000_000  # %Y also takes a year of two digits
    return None if instants.has_nulls() or (instants < year_1000).any() else instants


def _read_clock(parts: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """Microseconds since midnight, null for an impossible hour; and ahead of UTC, null if none is given."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half, sign = pl.col("half"), pl.col("sign")
    hour = (
        pl.when(half.is_null())
        .then(number("hour"))
        .when(number("hour") <= 12)
        .then(number("hour") % 12 + 12 * (half == "p"))
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    minutes = (number("zone_hour") * 60 + number("zone_minute")) * pl.when(sign == "-").then(-1).otherwise(1)
    zone = pl.col("zone").replace_strict(_ZONE_HOURS, default=None, return_dtype=pl.Int64) * 60
    read = parts.select(
        clock=((hour * 60 + number("minute")) * 60 + number("second")) * 1_000_000 + fraction,
        offset=pl.when(sign.is_null()).then(zone).otherwise(minutes) * 60_000_000,
    )
    return read["clock"], read["offset"]


def _read_days(stamps: pl.Series, days: pl.Series, day_first: bool | None) -> pl.Series:
    spellings = days.unique()
    words = spellings.str.replace_all(r"[-/.,\s年月日]+", " ").str.strip_chars()
    for pattern, replacement in _DATE_REWRITES:
        words = words.str.replace_all(pattern, replacement)

    def read(*formats: tuple[str, str]) -> pl.Series:
        tries = (
            pl.when(pl.first().str.contains(shape)).then(pl.first()).str.to_date(form, strict=False)
            for shape, form in formats
        )
        return days.replace_strict(
            spellings, words.to_frame().select(pl.coalesce(tries)).to_series(), return_dtype=pl.Date
        )

    dates = read(*_FORMATS)
    if not dates.has_nulls():
        return dates
    long, short = rf"^{_PART} {_PART} {_YEAR}$", rf"^{_PART} {_PART} [0-9]{{2}}$"
    by_day, by_month = (
        dates.fill_null(read((long, f"{order} %Y"), (short, f"{order} %y"))) for order in ("%d %m", "%m %d")
    )
    _refuse(stamps, by_day.is_null() & by_month.is_null(), _UNREADABLE)
    if day_first is not None:
        dates = by_day if day_first else by_month
        _refuse(
            stamps, dates.is_null(), f"cannot have the {'day' if day_first else 'month'} first, as was asked."
        )
        return dates
    if not dates.fill_null(read((short, "%y %m %d"))).has_nulls():
        _refuse(stamps, days.str.contains(r"^[0-9]{2}-"), f"may start with the year. If not: {_ORDER_FLAGS}")
    if not by_day.has_nulls() and not by_month.has_nulls():
        _refuse(stamps, by_day != by_month, f"may have the day or the month first. {_ORDER_FLAGS}")
    dates = min(by_day, by_month, key=pl.Series.null_count)
    _refuse(
        stamps, dates.is_null(), "has its day and month in another order than the other dates. Correct it."
    )
    return dates
