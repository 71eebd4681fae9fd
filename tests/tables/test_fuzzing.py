"""Whatever a file holds, the reader gives a table or an InputError."""

import random

import polars as pl
import pytest

from hedgeprobe.errors import InputError
from hedgeprobe.tables.times import time_values
from tests.tables.test_formats import matlab, parquet, workbook
from tests.tables.test_reading import SAVED
from tests.tables.test_times import SPELLINGS

PIECES = [
    *",;\t |\n\r\"'#%-+.:/\0eE09",
    *[
        "\n\n",
        ",,,",
        "Total",
        "NA",
        "inf",
        "1e999",
        "1.234",
        "1,234",
        "9" * 30,
        "y",
        "é",
        "٣",
        "²",
        "\ufeff",
        "sep=;\n",
    ],
]
REQUESTS = [
    {"named": ["y"], "text": ["series"], "times": ["time"]},
    {"named": ["y", "a"], "only": True},
    {"named": ["2", "3"], "times": ["2"], "day_first": True},
    {"decimal": ","},
    {},
]


def damaged(content, chance):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(chance.choice([1, 1, 2, 4, 12])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 0, 1, 1, 3, 20, len(data)])
        piece = chance.choice(PIECES).encode()
        data[start:end] = chance.choice([b"", piece, piece, piece, chance.randbytes(1), data[start:end] * 2])
    return bytes(data)


def outcome(read, content, request):
    try:
        table = read(content, **request)
    except InputError as error:
        assert "data.csv" in str(error)  # noqa: PT017
        return "refused"
    assert set(request.get("named", [])) <= set(table)
    return "read"


@pytest.mark.parametrize("seed", range(2))
def test_damaged_text(read, seed):
    chance, samples = random.Random(seed), list(SAVED.values())
    outcomes = {
        outcome(read, damaged(chance.choice(samples), chance), chance.choice(REQUESTS)) for _ in range(250)
    }
    assert outcomes == {"read", "refused"}


def test_damaged_times():
    chance, stamps = random.Random(0), "|".join(SPELLINGS.values()).split("|")
    refused = 0
    for _ in range(300):
        stamp = damaged(chance.choice(stamps), chance).decode(errors="replace")
        try:
            assert abs(time_values(pl.Series([stamp])).values[0]) < float("inf")
        except InputError:
            refused += 1
    assert 0 < refused < 300


def test_damaged_binary_files(read):
    chance, columns = random.Random(0), {"y": [1.5, 2.5, 3.0], "a": [4.0, 5.0, 7.0]}
    outcomes = set()
    for content in (workbook(Data=[["y"], [1]]), matlab(columns), parquet(pl.DataFrame(columns))):
        for _ in range(3):
            data = bytearray(content)
            data[chance.randrange(len(data) // 3, len(data))] = chance.randrange(256)
            outcomes.add(outcome(read, bytes(data), {"named": ["y"]}))
    assert outcomes == {"read", "refused"}
