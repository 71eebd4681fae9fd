"""A table as its file holds it, before any cell is given a meaning."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

# In lower case. They stand for a missing number or time; as an id, NA is Namibia.
_NO_VALUE_WORDS = ("na", "n/a", "#n/a", "#na", "#nv", "n.a.", "<na>", "nan", "-nan", "nat", "null", "none")
MISSING = frozenset((*_NO_VALUE_WORDS, "", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?", "\\n"))
COMMENT = r"\s*(#|%|//|```)"
_STACKED_CELLS = 1_000_000

_NUMBER = re.compile(
    r"\(?[-+\N{MINUS SIGN}]?[$€£¥]? ?[-+]?([.,]?\d([\d.,'\N{RIGHT SINGLE QUOTATION MARK}]|\s\d{3})*"
    r"([ed][-+]?\d+)?|inf(inity)?)\s?[-%$€£¥]?\)?",
    re.IGNORECASE,
)
_TIME = re.compile(r"[^,;|\t]*?(\d[-/:]\d|\b(19|20)\d\d)([^,;|\t]|, \d{4})*")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    """Whether the cell looks like a number in some convention. Only `numbers` reads it."""
    return len(cell) < 100 and _NUMBER.fullmatch(cell.strip()) is not None


def is_value(cell: str) -> bool:
    """Whether the cell looks like a number or a time, and so like data and not like a name."""
    return is_number(cell) or (len(cell) < 50 and _TIME.fullmatch(cell.strip()) is not None)


def is_comment(cell: str) -> bool:
    return re.match(COMMENT, cell) is not None and not is_missing(cell)


@dataclass
class Cells:
    """Columns named by position, beside the header's names and each row's place in the file."""

    frame: pl.DataFrame
    header: list[str]
    places: pl.Series
    place_word: str = "line"
    # The decimal mark, where the format or the cells already read as numbers have settled it.
    decimal: str | None = None
    # Text and spreadsheets, which people edit, and which can hold blank rows and remarks.
    edited: bool = True

    units: list[str] = field(default_factory=list)
    _distinct: dict[str, pl.Series] = field(default_factory=dict)

    def distinct(self, key: str) -> pl.Series:
        """Every value of a column, and perhaps of rows since dropped: a short list to search first."""
        if key not in self._distinct:
            column = self.frame[key]
            self._distinct[key] = column.unique() if repeats(column) else column
        return self._distinct[key]

    def replace(self, column: pl.Series) -> None:
        self.frame = self.frame.with_columns(column)
        self._distinct.pop(column.name, None)

    def place(self, row: int) -> str:
        return f"{self.place_word} {self.places[row]}"

    def drop(self, rows: pl.Series) -> None:
        """Drop the rows marked true."""
        if rows.any():
            self.frame, self.places = self.frame.filter(~rows), self.places.filter(~rows)


def repeats(column: pl.Series) -> bool:
    """Whether it pays to work on the distinct values alone."""
    return column.dtype == pl.String and column.head(100_000).n_unique() < min(len(column), 100_000) / 2


def cell_by_cell(work: Callable[..., pl.DataFrame], *tables: Sequence[pl.Series]) -> Iterator[pl.DataFrame]:
    """What `work` gives for each column of the tables, which have one shape.

    Short columns go through it end to end, since a call to Polars costs as much as thousands of cells.
    """
    height = len(tables[0][0]) if tables[0] else 0
    count = max(_STACKED_CELLS // max(height, 1), 1)
    for first in range(0, len(tables[0]), count):
        stacks = [table[first : first + count] for table in tables]
        result = work(*map(pl.concat, stacks))
        yield from (result.slice(index * height, height) for index in range(len(stacks[0])))


def by_position(columns: list[pl.Series]) -> pl.DataFrame:
    """Users' names stay out of Polars expressions, where * and ^...$ are patterns."""
    return pl.DataFrame([column.alias(str(index)) for index, column in enumerate(columns)])
