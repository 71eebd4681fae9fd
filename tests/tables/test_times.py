from datetime import UTC, date, datetime, time, timedelta, timezone

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgeprobe.errors import InputError
from hedgeprobe.tables.times import time_values


def seconds(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


def read(*stamps, day_first=None):
    values, kind = time_values(pl.Series("when", stamps), day_first)
    return values.tolist(), kind


SPELLINGS = {
    (2024, 1, 31): "2024-01-31|2024/1/31|2024.01.31|20240131|31/01/2024|1/31/2024|31.01.2024|31.1.24|1/31/24|"
    "31 Jan 2024|31-JAN-24|31JAN2024|January 31, 2024|Wed, 31 Jan 2024|Wednesday, January 31st, 2024|"
    "2024-Jan-31|2024年1月31日|2024-W05-3|2024-01-31 00:00:00|2024-01-30 24:00|"
    "1/31/2024 12:00 AM| 2024-01-31 ",
    (
        2024,
        10,
        1,
    ): "2024-10|2024/10|10/2024|10.2024|Oct 2024|October 2024|Oct-24|2024 Oct|2024M10|"
    "2024Q4|2024-Q4|Q4 2024|2024年10月",
    (2024, 8, 21): "21 August 2024|Aug 21st 2024|21-Aug-2024|21. Aug. 2024",
    (2024, 9, 2): "2 Sept 2024|2024-W36|2024W36",
    (
        2024,
        1,
        31,
        18,
    ): "2024-01-31T18:00|2024-01-31 18:00:00.000|"
    "2024-01-31T18:00:00Z|2024-01-31T19:00:00+01:00|"
    "2024-01-31 23:30:00+0530|2024-01-31 13:00:00-05|2024-01-31 13:00-05:00|2024-01-31 18:00:00 UTC|"
    "2024-01-31 19:00 CET|31/01/2024 6:00 PM|1/31/2024 6pm|2024013118|202401311800|20240131180000|"
    "20240131T180000Z|2024-01-31T18|Wed Jan 31 18:00:00 2024|Wed, 31 Jan 2024 19:00:00 +0100|"
    "2024-01-31T19:00:00+01:00[Europe/Paris]|31-Jan-2024 18:00:00|31.01.2024, 18:00|2024-01-31 20:00 GMT+2",
    (
        2024,
        1,
        31,
        12,
        0,
        1,
        250_000,
    ): "2024-01-31 12:00:01.25|2024-01-31 12:00:01,250|1/31/2024 12:00:01.250000999 pm",
}


@pytest.mark.parametrize(
    ("stamp", "fields"), [(s, f) for f, stamps in SPELLINGS.items() for s in stamps.split("|")]
)
def test_each_spelling_gives_the_same_instant(stamp, fields):
    assert read(stamp) == ([seconds(*fields)], "date")


DAYS = [date(2024, 3, 1), date(2024, 1, 1), date(2024, 3, 1)] * 3
ISO = [day.isoformat() for day in DAYS]
STAMPS = pd.Series(pd.to_datetime(ISO))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(DAYS),
        pl.Series(ISO),
        pl.Series(ISO, dtype=pl.Categorical),
        pl.Series(DAYS).cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone("Asia/Tokyo"),
        pl.Series([20240301, 20240101, 20240301] * 3),
        nw.from_native(pl.Series(DAYS), series_only=True),
        STAMPS.astype("datetime64[s]"),
        STAMPS.astype("datetime64[ns]"),
        STAMPS.dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
        STAMPS.dt.tz_localize("UTC").dt.tz_convert(timezone(timedelta(hours=2))),
        STAMPS.dt.to_period("M"),
        STAMPS.astype("category"),
        STAMPS.astype(object),
        pd.Series(DAYS),
        pd.Series(DAYS, dtype="date32[pyarrow]"),
        pd.Series(ISO, index=range(9, 0, -1)),
        pd.Series(ISO, dtype="category"),
        pa.chunked_array([DAYS]),
        pa.chunked_array([ISO[:4], ISO[4:]]),
        pa.chunked_array([pa.array(ISO).dictionary_encode()]),
    ],
)
def test_each_dtype_gives_the_same_instants(column):
    values, kind = time_values(column)
    assert (values.tolist(), kind) == ([seconds(day.year, day.month, 1) for day in DAYS], "date")


@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), st.integers(-12 * 60, 14 * 60))
def test_text_and_dtypes_agree_to_the_bit(moment, minutes):
    local = moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(minutes=minutes)))
    expected = read(moment)
    assert read(local.isoformat()) == read(f"{local:%d %b %Y %I:%M:%S.%f %p %z}") == expected
    assert time_values(pd.Series([moment], dtype="datetime64[ns]")).values.tolist() == expected[0]


def test_offsets_keep_the_order_across_a_change_of_daylight_saving():
    values, _ = read("2024-10-27 02:30+02:00", "2024-10-27 02:00+01:00", "2024-10-27 02:30+01:00")
    assert np.diff(values).tolist() == [1800, 1800]


def test_spellings_may_be_mixed():
    assert read("2024-01-31", "1 Feb 2024 06:00")[0] == [seconds(2024, 1, 31), seconds(2024, 2, 1, 6)]


def test_one_date_or_the_flag_settles_the_order():
    assert (
        read("01/02/2024", "13/02/2024")[0][0]
        == read("01/02/2024", day_first=True)[0][0]
        == seconds(2024, 2, 1)
    )
    assert (
        read("01/02/2024", "01/13/2024")[0][0]
        == read("01/02/2024", day_first=False)[0][0]
        == seconds(2024, 1, 2)
    )
    assert read("2024-01-02", day_first=True)[0] == [seconds(2024, 1, 2)]
    with pytest.raises(InputError, match="cannot have the day first"):
        read("01/13/2024", day_first=True)


@pytest.mark.parametrize(
    ("stamps", "values", "kind"),
    [
        (["0", "1.01", " 2e1"], [0, 1.01, 20], "number"),
        ([2007, 2008], [2007, 2008], "number"),
        ([1704067200, 1704067201], [1704067200, 1704067201], "number"),
        ([20240131, 20240132], [20240131, 20240132], "number"),
        (
            ["00:00:01.5", "9:30", "30:00:00", "01:02.5", "-0:00:02"],
            [1.5, 34200, 108000, 62.5, -2],
            "duration",
        ),
        (["1 days 00:00:01"], [86401], "duration"),
        ([timedelta(milliseconds=1500)], [1.5], "duration"),
        ([time(9, 30, 0, 500_000)], [34200.5], "duration"),
    ],
)
def test_times_that_are_not_dates(stamps, values, kind):
    assert read(*stamps) == (values, kind)


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (["2024-01-01"] * 9 + ["soon"], "Column 'when', row 10 .*'soon' is not a date"),
        (["2024-01-01", "2024-02-30"], "row 2 .* is not a date"),
        (["2024-01-01", "24-01-02"], "row 2 .* may start with the year"),
        (["2024-01-01 25:00"], "is not a date"),
        (["2024-01-01 10:00 XYZ"], "is not a date"),
        (["1", "2", "x"], "row 3 .* is not a date"),
        (["Monday"], "is not a date"),
        (["2024-01-01", None], "row 2 .* missing"),
        ([1.0, float("nan")], "row 2 .* is nan"),
        (["01/01/2024", "01/02/2024"], "row 2 .* --day-first or --month-first"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "row 3 .* another order"),
        (["2024-01-01 10:00+01:00", "2024-01-01 11:00"], "row 2 .* no offset"),
        ([True], "Boolean values, not times"),
    ],
)
def test_a_bad_time_is_named_with_its_row(stamps, message):
    with pytest.raises(InputError, match=message):
        read(*stamps)
