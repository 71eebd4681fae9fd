"""Parquet, Excel and MATLAB files."""

import io
import struct
import sys
import zipfile
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse
from scipy.io import savemat

from hedgeprobe.errors import InputError
from hedgeprobe.tables.formats import child, isolation


@pytest.fixture
def in_process(monkeypatch):
    """Sound files need no child process, which would cost each test a third of a second."""
    monkeypatch.setattr(isolation, "run_child", child.unpack)


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


def matlab(variables, **options):
    savemat(file := io.BytesIO(), variables, **options)
    return file.getvalue()


def parquet(table):
    table.write_parquet(file := io.BytesIO())
    return file.getvalue()


def test_a_sheet_reads_like_a_csv_file_at_full_precision(read):
    rows = [
        [],
        ["Forecasts"],
        ["Series", "Time", "y", 0.9],
        [None, None, "MW", "MW"],
        ["007", date(2024, 1, 2), 1.234, 1.23456789012345e-7],
        [7, date(2024, 1, 3), "N/A", "1,234.5"],
        [],
        ["NA", date(2024, 1, 4), 5, None],
        ["Total", None, 6.234, 1234.5],
    ]
    assert read(workbook(Notes=[["Read me"]], Data=rows), ["y"], text=["series"], times=["time"]) == {
        "series": ["007", "7", "NA"],
        "time": ["2024-01-02", "2024-01-03", "2024-01-04"],
        "y": [1.234, None, 5],
        "0.9": [1.23456789012345e-7, 1234.5, None],
    }


def test_times_in_a_sheet(read, in_process):
    rows = [["a", "b"], [datetime(2024, 1, 2), time(0, 0, 1)], [datetime(2024, 1, 2, 0, 0, 1), time(9, 30)]]
    assert read(workbook(Log=rows), times=["a", "b"]) == {
        "a": ["2024-01-02 00:00:00", "2024-01-02 00:00:01"],
        "b": ["00:00:01", "09:30:00"],
    }


def test_true_numbers_beside_text_with_decimal_commas(read, in_process):
    book = workbook(Data=[["y"], [1.234], ["2,5"], ["1.234"]])
    assert read(book, ["y"], decimal=",") == {"y": [1.234, 2.5, 1234]}
    with pytest.raises(InputError, match="does not go with"):
        read(book, ["y"])


def test_faults_in_a_workbook_are_named(read, in_process):
    book = workbook(Old=[["y"], [1]], New=[[], ["y"], [2], ["oops"], [3]])
    assert read(book, ["y"], sheet="old") == {"y": [1]}
    for sheet, message in [
        (None, r"\(Old, New\). Choose with --sheet"),
        ("Odd", "Did you mean 'Old'"),
        ("New", "row 4, column 'y'"),
    ]:
        with pytest.raises(InputError, match=message):
            read(book, ["y"], sheet=sheet)
    with pytest.raises(InputError, match="no rows of data"):
        read(workbook(Empty=[]), ["y"])


def test_parquet_gives_the_types_that_text_would(read):
    table = pd.DataFrame(
        {
            "ID": [7, 8, 9],
            "ds": [date(2024, 1, 2)] * 3,
            "y": [1, np.nan, 3],
            "a": ["1.5", "NA", "2"],
            "b": [1, 2, 4],
        },
        index=[5, 3, 9],
    )
    assert read(table.to_parquet(), ["y"], text=["id"], times=["ds"]) == {
        "id": ["7", "8", "9"],
        "ds": [date(2024, 1, 2)] * 3,
        "y": [1, None, 3],
        "a": [1.5, None, 2],
        "b": [1, 2, 4],
    }


def test_parquet_columns_of_other_types(read, in_process):
    content = parquet(
        pl.DataFrame({"y": [None, 1], "on": [None, True], "list": [None, [2]], "": [None, [2]]})
    )
    assert read(content, ["on"])["on"] == [None, 1]
    for keys in ({"named": ["list"]}, {"text": ["list"]}, {"times": ["list"]}):
        with pytest.raises(InputError, match="holds List"):
            read(content, **keys)


U, Y = [1.0, -1.0, 1.0], [0.5, 0.25, 4.0]


def test_matlab_vectors_lie_side_by_side(read):
    content = matlab({"u": np.int8(U), "y": np.c_[Y], "Ts": 4, "note": "rig A", "other": np.arange(9)})
    assert read(content, ["u", "Y"]) == {"u": U, "Y": Y}


@pytest.mark.parametrize(
    ("variables", "named"),
    [
        ({"z": np.c_[U, Y]}, ["z_1", "z_2"]),
        ({"z": np.array([U, Y]), "limits": [0, 1]}, ["1", "2"]),
        ({"z": sparse.csc_array(np.c_[U, Y])}, ["1", "2"]),
        ({"data": {"u": U, "y": Y}}, ["u", "y"]),
        ({"a": {"u": U}, "b": {"y": Y}}, ["a.u", "b.y"]),
    ],
)
def test_matlab_matrices_and_structs(read, in_process, variables, named):
    assert read(matlab(variables, do_compression=True), named) == dict(zip(named, [U, Y], strict=True))


def test_faults_in_a_matlab_file_are_named(read, in_process):
    content = matlab({"u": U, "y": [1, 2]})
    assert read(content, ["1"], sheet="y") == {"1": [1, 2]}
    for file, named, message in [
        (content, ["u", "y"], "differ in length: u has 3, y has 2"),
        (content, ["uu"], "Did you mean 'u'"),
        (matlab({"z": [1j, 2j]}), ["z"], "no real vector"),
        (b"MATLAB 7.3 MAT-file" + bytes(500), ["u"], "Save it with -v7"),
    ]:
        with pytest.raises(InputError, match=message):
            read(file, named)


def test_files_that_expand_past_the_limits_are_refused(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "a")
    swollen = bytearray(file.getvalue())
    struct.pack_into("<I", swollen, swollen.index(b"PK\x01\x02") + 24, 4_000_000_000)
    for content in (
        bytes(swollen),
        matlab({"z": sparse.csc_array((10**8, 1000))}),
        parquet(pl.select(y=pl.repeat("a" * 100_000, 50_000))),
    ):
        with pytest.raises(InputError, match=r"expands .*limit"):
            read(content)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit on memory")
def test_a_parser_that_aborts_does_not_take_us_with_it(read):
    corners = workbook(Data={0: ["y"], 1_000_000: [None] * 16_000 + [1]})
    with pytest.raises(InputError, match="expands past the limit"):
        read(corners)


def test_a_parser_that_takes_too_long_is_stopped(read, monkeypatch):
    monkeypatch.setattr(isolation, "unpacking_seconds", lambda size: 0.001)
    with pytest.raises(InputError, match="did not end"):
        read(matlab({"u": U}))


def test_a_truncated_file_is_refused(read):
    for content in (
        workbook(Data=[["y"], [1]]),
        matlab({"y": np.arange(99)}),
        parquet(pl.DataFrame({"y": Y})),
    ):
        with pytest.raises(InputError, match=r"data\.csv: it cannot be read as"):
            read(content[: len(content) // 2])
