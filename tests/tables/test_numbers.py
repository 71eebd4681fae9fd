import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgeprobe.errors import InputError
from hedgeprobe.tables import cells


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("1.234,5", 1234.5),
        ("12,34,567.5", 1234567.5),
        ("1 234 567", 1234567),
        ("1'234.50", 1234.5),
        ("0,125", 0.125),
        ("1234,567", 1234.567),
        (",5", 0.5),
        ("1,5E-03", 0.0015),
        ("1.5D+02", 150),
        ("+7", 7),
        ("\N{MINUS SIGN}2,5", -2.5),
        ("(1,234.50)", -1234.5),
        ("12.5-", -12.5),
        ("-$1,200.50", -1200.5),
        ("12,50 €", 12.5),
        ("12.5%", 0.125),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH DIGIT TWO}", 12),
        ("-Inf", -math.inf),
    ],
)
def test_spellings(read, cell, value):
    assert read(f"y;a\n1;{cell}\n2;{cell}\n", ["y"])["a"] == [value, value]


@pytest.mark.parametrize(
    "cell", ["1,2,3", "1.2.3", "12,34.5", "1 2", "10²", "1_000", "0x10", "5-6", "1e", "--5", "$", "%"]
)
def test_near_misses_are_refused(read, cell):
    with pytest.raises(InputError, match=r"line 3, column 'a': .* is not a number"):
        read(f"y;a\n1;2\n1;{cell}\n1;4\n", ["y"])


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("y;a\n5;7\n1.234;7\n", 1.234, 1234),
        ("y\ta\n5\t7\n1,234\t7\n", 1234, 1.234),
        ('y,a\n5,7\n"1,234",7\n', 1234, 1.234),
    ],
)
def test_a_mark_that_nothing_settles_needs_the_flag(read, content, point, comma):
    with pytest.raises(InputError, match=r"line 3, column 'y': '1.234' .* --decimal"):
        read(content, ["y"])
    assert read(content, ["y"], decimal=".")["y"] == [5, point]
    assert read(content, ["y"], decimal=",")["y"] == [5, comma]


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("y,a\n1.234,7\n", 1.234),
        ("y a\n1.234 7\n", 1.234),
        ("y;a\n1.234;7.5\n", 1.234),
        ("y;a\n1.234;7,5\n", 1234),
        ('y,a\n1.234,"7,5"\n', 1234),
        ('y,a\n"1,234",7.5\n', 1234),
        ("y;a\n1,234;7\n0,123;7\n", 1.234),
        ("y;a\n1.500;7\n1,5;7\n", 1500),
        ("y;a\n" + "1.234;7\n" * 500 + "1.234;7,5\n", 1234),
        ("y,a\n" + "1.234,7\n" * 500 + '"1.234,5","7,5"\n', 1234),
    ],
)
def test_other_cells_settle_the_mark(read, content, value):
    assert read(content, ["y"])["y"][0] == value


def test_thousands_far_down_a_file_with_decimal_commas(read):
    assert read("y;a\n" + "1,5;7\n" * 500 + "1.500;7\n", ["y"])["y"][-2:] == [1.5, 1500]


def test_marks_that_disagree_are_refused(read):
    with pytest.raises(InputError, match="line 4, column 'y': '3,5' does not go with the decimal mark"):
        read("y;a\n1.5;1\n2.5;1\n3,5;1\n", ["y"])
    with pytest.raises(InputError, match=r"'1\.5' does not go with --decimal ,"):
        read("y;a\n1.5;1\n", ["y"], decimal=",")
    with pytest.raises(InputError, match="--decimal must be"):
        read("y\n1\n", decimal=";")


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_read_back(read, values, marks):
    cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
    content = "id;y\n" + "".join(f"A;{cell}\n" for cell in cells)
    assert read(content, ["y"], text=["id"])["y"] == [float(f"{value:.2f}") for value in values]


@pytest.mark.parametrize("stacked_cells", [1, 6, 1000])
def test_columns_that_are_read_together_keep_their_own_marks(read, monkeypatch, stacked_cells):
    monkeypatch.setattr(cells, "_STACKED_CELLS", stacked_cells)
    content = "a;b;note;c;d\n1,5;1.5;1 st;$2;NA\n1.234;1,234;x;(3);7,25\nNA;2;y;4;8\n"
    assert read(content) == {
        "a": [1.5, 1234, None],
        "b": [1.5, 1234, 2],
        "note": ["1 st", "x", "y"],
        "c": [2, -3, 4],
        "d": [None, 7.25, 8],
    }
    with pytest.raises(InputError, match="line 4, column 'd'"):
        read(content.replace(";8", ";oops"))
