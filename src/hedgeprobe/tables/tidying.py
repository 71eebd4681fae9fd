"""Takes out what people and programs leave around the data: blank rows, remarks, padding."""

import logging
import re
import unicodedata

import polars as pl

from hedgeprobe.tables.cells import COMMENT, MISSING, Cells, is_comment, is_missing, is_value
from hedgeprobe.tables.faults import shown
from hedgeprobe.tables.header import extent
from hedgeprobe.tables.writing import FORMULA

log = logging.getLogger(__name__)


def drop_blank_rows(cells: Cells, label: str, timed: bool) -> None:
    """Rows with nothing in them, and comments, which have a mark in front and no number behind it."""
    first, *others = cells.frame.get_columns()
    if any(column.dtype != pl.String and not column.has_nulls() for column in others):
        return
    blank = _is_blank(first)
    comment = (
        first.cast(pl.String).str.contains(f"^{COMMENT}").fill_null(False)
        if first.dtype == pl.String
        else blank & False
    )
    if comment.any():
        comment &= ~first.str.strip_chars().str.to_lowercase().is_in(list(MISSING)).fill_null(True)
    for column in others:
        if blank.any():
            blank &= _is_blank(column)
        if comment.any():
            comment &= ~column.cast(pl.String).str.contains(r"^\s*[-+.]?[0-9]").fill_null(False)
    # Without times, a row's place is its time, and a blank row may have been a missing sample.
    if not timed and (inner := blank & ((~(blank | comment)).cum_sum(reverse=True) > 0)).any():
        message = "%s, %s: passed over a blank row (%d in all). If it is a missing sample, write NA in it."
        log.warning(message, label, cells.place(inner.arg_true()[0]), inner.sum())
    cells.drop(blank | comment)


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def drop_footer(cells: Cells, label: str) -> None:
    """Closing lines such as "Source: ...": a word that the first column has nowhere else, and no value."""
    first, height = cells.frame.to_series(), cells.frame.height
    while height > max(1, cells.frame.height - 50) and first.dtype == pl.String:
        row = [str(cell) for cell in cells.frame.row(height - 1) if cell is not None and str(cell).strip()]
        if len(row) >= (extent(cells.header) or cells.frame.width) or is_missing(first[height - 1] or ""):
            break
        if (
            any(map(is_value, row[1:]))
            or _is_lone_value(row[0])
            or (first.head(height - 1) == first[height - 1]).any()
        ):
            break
        if len(row) == 1 and re.fullmatch(r"[\w.-]+", row[0]) and not is_value(first[0] or ""):
            break  # one more id
        height -= 1
        if not is_comment(row[0]):
            log.warning(
                "%s, %s: passed over %s, which is not data.", label, cells.place(height), shown(row[0])
            )
    cells.frame, cells.places = cells.frame.head(height), cells.places.head(height)


def _is_lone_value(cell: str) -> bool:
    """A number or a date, and not a sentence with a year in it."""
    return is_value(cell) and sum(map(str.isalpha, cell)) <= 9 and ": " not in cell


def clean_labels(column: pl.Series, distinct: pl.Series, *, guarded: bool, missing: bool) -> pl.Series:
    """Ids or times as typed, less padding, with accents stored one way and null for an empty cell.

    `guarded` takes off the apostrophe that `write_table` puts on. `missing` reads NA and its like as null.
    """
    suspect = (r"^[^0-9]" if missing else r"^[' ]") + r"| $|[^ -~]|^$"
    odd = distinct.filter(distinct.str.contains(suspect)).unique()
    if odd.is_empty():
        return column
    clean = pl.Series([unicodedata.normalize("NFC", text) for text in odd.str.strip_chars()], dtype=pl.String)
    if guarded:
        clean = clean.str.replace(f"^'({FORMULA})", "${1}")
    clean = clean.set(clean.str.to_lowercase().is_in(list(MISSING) if missing else [""]), None)
    changed = clean.ne_missing(odd)
    return column.replace(odd.filter(changed), clean.filter(changed)) if changed.any() else column
