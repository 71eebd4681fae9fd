import io
import os
import sys
import threading

import numpy as np
import polars as pl
import pytest

from hedgeprobe.errors import InputError
from hedgeprobe.tables import limits
from hedgeprobe.tables.reading import read_table

CLEAN = "series,time,y,a\n007,2024-01-05,1234.5,-2.25\nNA,2024-01-06,20,\nZürich,2024-01-13,0.5,3\n"
HEADER, BODY = CLEAN.split("\n", 1)
TABLE = {
    "series": ["007", "NA", "Zürich"],
    "time": ["2024-01-05", "2024-01-06", "2024-01-13"],
    "y": [1234.5, 20, 0.5],
    "a": [-2.25, None, 3],
}
KEYS = {"named": ["y"], "text": ["series"], "times": ["time"]}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
LONG = "".join(f"{row},{row % 7}.5\n" for row in range(1000))

SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": CLEAN.replace(",", ";"),
    "aligned": CLEAN.replace(",\n", ",NaN\n").replace(",", " \t  "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\N{NARROW NO-BREAK SPACE}234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces before quotes": CLEAN.replace("1234.5", ' "1,234.5"'),
    "padded": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators in the data": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "trailing separator in the header": HEADER + ",\n" + BODY,
    "one trailing separator": CLEAN.replace("0.5,3", "0.5,3,"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": GERMAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\N{COMBINING DIAERESIS}"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Forecasts of y, by series; draft\n\n" + CLEAN,
    "title in cells": "Report,,,\nTarget,y,,\nMade,2024-01-01,,\nRows,3,,\n,,,\n" + CLEAN,
    "comments": "# made 2024-01-01\n# y, a\n" + CLEAN.replace("NA,", "# paused, for, lunch, and, tea\nNA,"),
    "many comments": "# note\n" * 300 + CLEAN,
    "commented header": "# " + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
    "group names": "Keys,,Values,\n" + CLEAN,
    "units": f"{HEADER}\n,,MW,m3/h\n{BODY}",
    "labelled units": f"{HEADER}\nUnit,,EUR 2020,-\n{BODY}",
    "units in every column": f"{HEADER}\n[-],yyyy-mm-dd,%,1/s\n{BODY}",
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "names in another case": "Series , TIME,Y ,a\n" + BODY,
    "footer": CLEAN + "\nSource: National Grid, 2024\n(3 rows)\n",
    "footer in cells": CLEAN + "Made by planning,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "pandas index": "".join(
        f"{n},{line}\n" for n, line in zip(["", 0, 1, 2], CLEAN.splitlines(), strict=True)
    ),
    "R row names": HEADER + "\n" + "".join(f'"{n}",{line}\n' for n, line in enumerate(BODY.splitlines(), 1)),
    **{
        f"missing as {word}": CLEAN.replace(",\n", f",{word}\n")
        for word in ("NA", "N/A", "#N/A", "null", "nan")
    },
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_users_save_it_reads_like_a_clean_one(read, content):
    assert read(content, **KEYS) == TABLE


@pytest.mark.parametrize(
    "content",
    [
        "1.5 2\n3 -4\n",
        "   1.5000e+00\t   2.0e+00\t\n   3.0e+00\t  -4.0e+00\t\n",
        "1.5,2\n3,-4\n",
        "1.5, 2\n3, -4\n",
        "1,5;2\n3;-4\n",
        "1,5 2\n3 -4\n",
        "% rig A, 10 Hz\n% u y\n1.5 2\n% paused\n3 -4\n",
        "Dryer\n\n1.5 2\n3 -4\n",
        "u y\nV K\n1.5 2\n3 -4\n",
        "Sample rate,100\nu,y\n1.5,2\n3,-4\n",
        "Heat, W;Flow, l/s\n1,5;2\n3;-4\n",
        "u\t\ty\n1.5\t2\n3\t\t-4\n",
    ],
)
def test_columns_go_by_number_with_or_without_a_header(read, content):
    assert read(content, ["1", "2"]) == {"1": [1.5, 3], "2": [2, -4]}


@pytest.mark.parametrize(
    ("content", "named", "table"),
    [
        ("y\n1,5\n2,5\n", ["y"], {"y": [1.5, 2.5]}),
        ("Room temp\n1,5\n2,5\n", ["1"], {"1": [1.5, 2.5]}),
        ("y,0.1,0.9\n5,4,6\n", ["y"], {"y": [5], "0.1": [4], "0.9": [6]}),
        ("y,2,1\n5,4,6\n", ["y", "1"], {"y": [5], "2": [4], "1": [6]}),
        ("t,T\n1,2\n", ["T"], {"t": [1], "T": [2]}),
        ("*,^a$\n1,2\n", ["*"], {"*": [1], "^a$": [2]}),
        ("x^2,y\n1,2\n", ["y"], {"x^2": [1], "y": [2]}),
        ("#,y\n1,2\n", ["y"], {"#": [1], "y": [2]}),
        ("y,flag\n1,n\n2,y\n", ["y"], {"y": [1, 2], "flag": ["n", "y"]}),
        ("u,y\nNA,NA\n1,2\n#N/A,#N/A\n", ["y"], {"u": [None, 1, None], "y": [None, 2, None]}),
        ("NaN NaN\n1 2\n", ["1"], {"1": [None, 1], "2": [None, 2]}),
        ("valve,y\nTRUE,1\nFALSE,2\n", ["valve"], {"valve": [1, 0], "y": [1, 2]}),
        ('y,note\n1,"two\nlines"\n2,5" pipe\n', ["y"], {"y": [1, 2], "note": ["two\nlines", '5" pipe']}),
        (",y\n2024-01-01,1\n", ["y"], {"1": ["2024-01-01"], "y": [1]}),
        ("y,,b\n1,2,3\n", ["y"], {"y": [1], "2": [2], "b": [3]}),
        ("y,a\n1,\n2,\n", ["y"], {"y": [1, 2], "a": [None, None]}),
        ("id,y\nA,\nA,2\n", ["y"], {"id": ["A", "A"], "y": [None, 2]}),
        ("id,y\nA,-\nB,2\nC,\n", ["y"], {"id": ["A", "B", "C"], "y": [None, 2, None]}),
        ("day,y\nJan 2024,-\nFeb 2024,2\n", ["y"], {"day": ["Jan 2024", "Feb 2024"], "y": [None, 2]}),
        (",0,1\n0,1.5,2.5\n", ["0"], {"0": [1.5], "1": [2.5]}),
        ("id,y\n#1,1\n#2,2\n", ["y"], {"id": ["#1", "#2"], "y": [1, 2]}),
        ("id,y\na|b;c,1\nd|e;f,2\n", ["2"], {"id": ["a|b;c", "d|e;f"], "2": [1, 2]}),
        (
            "day,y\nJan 2024,1\nSeptember 2024,\n",
            ["y"],
            {"day": ["Jan 2024", "September 2024"], "y": [1, None]},
        ),
    ],
)
def test_unusual_tables_keep_every_row_and_column(read, content, named, table):
    assert read(content, named) == table


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv: it is empty"),
        ("y,a\n", "no rows of data"),
        ("yy,a\n1,2\n", "data.csv: Unknown column 'y'. Did you mean 'yy'"),
        ("1,2\n3,4\n", "no header, so name its columns by number"),
        ("y,a,a\n1,2,3\n", "columns 2 and 3 are both called 'a'"),
        ("y,a,y\n1,2,3\n", "columns 1 and 3 are both called 'y'"),
        ("Title\n\ny,a\n1,2\n\n3,oops\n5,6\n", "data.csv, line 6, column 'a': 'oops' is not a number"),
        ('y,a,note\n1,2,"a\nb"\n3,oops,c\n', "line 4, column 'a'"),
        ("y,a\n" + LONG + "1,oops\n", "line 1002, column 'a'"),
        ("y,a\n1,2.5\n1,tbd\n1,tbd\n1,tbd\n1,3.5\n", "line 3, column 'a'"),
        ("y,a\n1,2.5 kW\n1,3.5 kW\n", "line 2, column 'a': '2.5 kW' is not a number"),
        ("y,a\n1,2\n3,max\n5,6\n", "line 3, column 'a': 'max' is not a number"),
        ("y,a\n1,#DIV/0!\n2,#DIV/0!\n3,4\n", "line 2, column 'a': '#DIV/0!' is not a number"),
        ("id,y,a\nA,,oops\nB,1,2\nB,2,3\n", "line 2, column 'a'"),
        ('y,a\n1,2\n3,"', "line 3 cannot be split"),
        ("id,y\nA,oops\nA,2\n", "line 2, column 'y'"),
        ("y,a\n1,2\n1,234.5,2\n3,4\n", "line 3 has 3 fields, where the table has 2"),
        ("y,a\n1,234.5,2\n2,234.5,2\n", "line 2 has 3 fields"),
        ("y,a,\n1,2,\n1,234.5,2\n3,4,\n", "line 3, column '3': '2.0' lies past the header"),
        ("y,a\n" + LONG + "12", "line 1002 has 1 field,"),
        ("y,a,b\n1,2,3\n4,5\n,,\n6,7,8\n", "line 3 has 2 fields"),
        ("y a b\n1 2 3\n4 5\n6 7 8\n", "line 3 has 2 fields"),
        ('y,a\n1,2\n3,"4\n5,6\n', "line 3 cannot be split"),
        ("time,y\n2024-01-01,1\n\n2024-02-30,2\n", "line 4, column 'time': '2024-02-30' is not a date"),
        ("time,y\n2024-01-01,1\nNA,2\n2024-01-03,1\n", "line 3, column 'time': the time is missing"),
        ("time,y\n01/01/2024,1\n01/02/2024,2\n", "line 3, column 'time': '01/02/2024' .* --day-first"),
        (b"\x1f\x8b\x08\x00", "compressed"),
        ('{"y": [1, 2]}', "not in a format"),
    ],
)
def test_a_fault_is_named_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, ["y"], times=["time"])


def test_a_late_surprise_in_a_long_column_is_read(read):
    table = read("y,a\n" + LONG + '"1,234.5",N/A\n7 ,1\n', ["y"])
    assert table["y"][-3:] == [999, 1234.5, 7]
    assert table["a"][-3:] == [5.5, None, 1]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("u,y\n1,2\n,\n3,4\n,\n", "line 3: passed over a blank row (1 in all)"),
        ("u,y\nV,K\n1,2\n", "took 'V, K', below the header, for units"),
        ("u,y\n1,2\nEnd of log\n", "line 3: passed over 'End of log'"),
        ("time,y\n45296,1\n45297,2\n", "spreadsheet dates"),
        (CLEAN + "\n", ""),
    ],
)
def test_what_might_have_been_meant_otherwise_gets_a_note(read, caplog, content, note):
    read(content, ["y"], text=["series"], times=["time"])
    assert note in caplog.text
    assert len(caplog.records) == bool(note)


def test_only_ignores_what_other_columns_hold(read):
    assert read("u,y,z,z\n1,2,3,4\n5,6,oops,7\n", ["y", None], only=True) == {"y": [2, 6]}


def test_one_column_cannot_go_by_two_names(read):
    with pytest.raises(InputError, match="'y' and '2' are the same column"):
        read("u,y\n1,2\n", ["y", "2"])


def test_an_optional_name_does_not_take_a_named_column(read):
    assert read("T,y\n1,2\n", ["T"], times=["t"]) == {"T": [1], "y": [2]}


def test_times_that_are_numbers_follow_the_decimal_mark(read):
    assert read("t;y\n0;1\n1,01;2\n2,125;3\n", times=["t"])["t"] == ["0", "1.01", "2.125"]
    assert read("t;y\n01.2024;1,5\n02.2024;2\n", times=["t"])["t"] == ["01.2024", "02.2024"]
    assert read("t;y\n13.01.2024;1,5\n14.01.2024;2\n", times=["t"])["t"] == ["13.01.2024", "14.01.2024"]


@pytest.mark.parametrize(
    ("name", "encoding"), [("T [°C]", "cp1252"), ("прогноз", "cp1251"), ("Łódź", "cp1250"), ("売上", "cp932")]
)
def test_a_named_column_settles_the_code_page(read, caplog, name, encoding):
    assert read(f"{name},a\n1,2\n".encode(encoding), [name]) == {name: [1], "a": [2]}
    assert f"was read as {encoding}" in caplog.text


@pytest.mark.parametrize(
    "name", ["°", "Nië Dôvü-Luçmödö", "73 ℃ 45 µm № 11", "佼歓表ェォィイ", "👩\u200d🔬 ✅"]
)
def test_valid_utf8_is_never_taken_for_a_code_page(read, name):
    assert read(f"id,y\n{name},1\n{name},2\n", ["y"], text=["id"])["id"] == [name, name]


def test_the_encoding_can_be_given(read):
    content = "id,y\nшлюз,1\n".encode("koi8-r")
    assert read(content, text=["id"], encoding="koi8-r")["id"] == ["шлюз"]
    for wrong in ("utf-8", "klingon", "hex"):
        with pytest.raises(InputError, match=f"--encoding {wrong}"):
            read(content, encoding=wrong)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    assert read_table("-", **KEYS).to_dict(as_series=False) == TABLE


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert read_table(pipe, **KEYS).to_dict(as_series=False) == TABLE


def test_a_path_is_not_a_pattern(tmp_path):
    (tmp_path / "run[1].csv").write_text("y\n1\n")
    assert read_table(tmp_path / "run[1].csv")["y"].to_list() == [1]
    for absent in (tmp_path / "*.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot read"):
            read_table(absent)


def test_limits(read, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as hollow:
        hollow.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 4 GiB"):
        read_table(tmp_path / "huge.csv")
    with pytest.raises(InputError, match="20,001 columns; the limit is 20,000"):
        read("1," * limits.MAX_COLUMNS + "1\n")
    with pytest.raises(InputError, match="the limit is 500,000,000 cells"):
        read("1," * 999 + "1" + "\n" * 600_000)
    with pytest.raises(InputError, match="far too short"):
        read("1," * 999 + "1" + "\n" * 400_000)
    with pytest.raises(InputError, match="limit of 8 MiB"):
        read("1" * (limits.MAX_LINE_BYTES + 1))
    monkeypatch.setattr(limits, "MAX_BYTES", 10)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    with pytest.raises(InputError, match="standard input: it is larger than the limit"):
        read_table("-")


@pytest.mark.parametrize(
    ("raw", "named", "tidy", "rows"),
    [
        ("dryer.dat", ["1", "2"], "dryer.csv", 1000),
        ("dataBenchmark.csv", ["uEst", "yEst"], "tanks_train.csv", 1024),
        ("dataBenchmark.mat", ["uval", "yval"], "tanks_test.csv", 1024),
        ("tclab_sine_test_5min_period.csv", ["Q1", "T1", "T2"], "tclab_train.csv", 901),
    ],
)
def test_raw_logs_match_their_tidied_copies(real_data, raw, named, tidy, rows):
    table = read_table(real_data / "systems" / "raw" / raw, named=named, times=["time"])
    assert table.height == rows
    np.testing.assert_allclose(
        table[named], pl.read_csv(real_data / "systems" / tidy, infer_schema_length=None), rtol=1e-4
    )
