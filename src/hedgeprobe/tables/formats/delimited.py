"""Text files: finds the separator, and has Polars split the lines, or `csv` where they are uneven."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

import numpy as np
import polars as pl

from hedgeprobe.errors import InputError
from hedgeprobe.tables.cells import Cells, is_comment, is_missing, is_number, is_value
from hedgeprobe.tables.formats.decoding import as_utf8
from hedgeprobe.tables.header import (
    HEAD_ROWS,
    Layout,
    Row,
    Wanted,
    count_named,
    extent,
    find_columns,
    find_layout,
    usual_width,
)
from hedgeprobe.tables.limits import MAX_LINE_BYTES, check_shape
from hedgeprobe.tables.numbers import PLAIN, SETTLES_POINT
from hedgeprobe.tables.options import ReadOptions
from hedgeprobe.tables.totals import is_total_label

_SEPARATORS = "\t;,| "  # a space stands for any run of spaces and tabs
_HEAD_BYTES = 100_000
_MOST_COMMENT_LINES = 5000
_BATCH_CELLS = 1_000_000


@dataclass
class _Head:
    """The first rows, as one separator splits them."""

    separator: str
    layout: Layout
    header: Row
    data: list[Row]
    lines_above: int


def read_delimited(file: BinaryIO, label: str, wanted: Wanted, options: ReadOptions) -> Cells:
    plain, lines, quotes = _survey(file)
    if options.encoding or not plain:
        file.seek(0)
        file = io.BytesIO(as_utf8(file.read(), label, wanted.named, options.encoding))
        _, lines, quotes = _survey(file)
    first_lines = _first_lines(file)
    head = _find_head(first_lines, wanted.named, options.decimal)
    check_shape(lines - head.lines_above, len(head.header))
    if (lines - head.lines_above) * len(head.header) > file.seek(0, io.SEEK_END) + 20 * _BATCH_CELLS:
        raise InputError(
            f"it has {len(head.header):,} columns, but most of its lines are far too short for that."
        )
    if not head.data:
        raise InputError("it has no rows of data.")
    typed = {index for name, index in find_columns(head.header, wanted).items() if name in wanted.typed}

    decimal = _decimal_mark(head, typed, options.decimal)
    split = None
    # Polars takes a quote after a space for text, and can panic at a quote that is never closed.
    spaced = head.separator != " " and any(f'{head.separator} "' in line for line in first_lines)
    if not spaced and quotes % 2 == 0:
        even = _single_spaced(file) if head.separator == " " else file
        if decimal and decimal != head.separator:
            split = _split_evenly(even, head, lines, _plain_columns(head, decimal) - typed, decimal)
        split = split or _split_evenly(even, head, lines, set(), ".")
    frame, places = split or _split_unevenly(file, head)
    return Cells(frame, head.header, places, decimal=decimal, units=head.layout.units)


def _decimal_mark(head: _Head, typed: set[int], stated: str | None) -> str | None:
    """The decimal mark, if the first rows settle it and do not use the other mark at all."""
    cells = [cell for row in head.data for index, cell in enumerate(row) if index not in typed]

    def numbers_with(mark: str) -> Iterator[str]:
        return (cell.strip().replace(mark, ".") for cell in cells if mark in cell and is_number(cell))

    for mark, other in (".,", ",."):
        if stated != other and not any(numbers_with(other)):
            # Programs that put commas or spaces between fields do not put points between thousands.
            given = stated == mark or (mark == "." and head.separator in ", ")
            if given or any(re.fullmatch(SETTLES_POINT, number) for number in numbers_with(mark)):
                return mark
    return None


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    while block := file.read(2**18):
        yield block + file.read(1) if block.endswith(b"\r") else block


def _count(mark: str, block: bytes) -> int:
    """Several times quicker than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(mark))) if ord(mark) in block else 0


def _survey(file: BinaryIO) -> tuple[bool, int, int]:
    """Whether the file needs no decoding (ASCII, no NUL or lone CR), and its counts of lines and quotes."""
    plain, lines, quotes, block = True, 0, 0, b"\n"
    for block in _blocks(file):
        codes = np.frombuffer(block, np.int8)
        feeds = codes == ord("\n")
        lines += int(np.count_nonzero(feeds))
        quotes += _count('"', block)
        plain = plain and bool(codes.min() > 0)
        if plain and b"\r" in block:
            plain = not ((codes[:-1] == ord("\r")) > feeds[1:]).any()
    return plain, lines + (not block.endswith(b"\n")), quotes


def _lines(file: BinaryIO) -> Iterator[str]:
    file.seek(0)
    while line := file.readline(MAX_LINE_BYTES + 1):
        if len(line) > MAX_LINE_BYTES:
            raise InputError(f"it has a line longer than the limit of {MAX_LINE_BYTES // 2**20} MiB.")
        yield line.decode()


def _first_lines(file: BinaryIO) -> list[str]:
    lines, filled, size = [], 0, 0
    for line in islice(_lines(file), _MOST_COMMENT_LINES):
        lines.append(line)
        if line.strip() and not is_comment(line):
            filled, size = filled + 1, size + len(line)
        if filled == HEAD_ROWS or (filled >= 10 and size > _HEAD_BYTES) or file.tell() > 10 * MAX_LINE_BYTES:
            break
    return lines


def _rows(
    lines: Iterable[str], separator: str, above: int = 0, strict: bool = False
) -> Iterator[tuple[int, Row]]:
    """Each row, with the number of the line that it starts on."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = above + 1
    try:
        for row in reader:
            yield start, row
            start = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {start} cannot be split into fields ({error}). Check its quotes.") from None


def _find_head(lines: list[str], named: Sequence[str], decimal: str | None) -> _Head:
    """Of the separators that show most of the named columns, keeps the one that best makes a table."""
    text = "".join(lines)
    stated = re.match(r'"?sep=([\t;,|])"?\s*\n', text)  # Excel's way to say it
    if stated:
        return _Split(["", *lines[1:]], stated[1], named).head()
    splits, failure = [], None
    for separator in [mark for mark in _SEPARATORS if mark in text or mark.isspace()]:
        try:
            splits.append(_Split(lines, separator, named))
        except InputError as error:  # a wide line is one overlong field to the wrong separator
            failure = error
    most = max((split.most for split in splits), default=0)
    heads = [split.head() for split in splits if split.most == most]

    def rank(head: _Head) -> tuple[bool, bool, int, int, bool]:
        names, rows, width = head.layout.names, head.data[:20], usual_width(head.data[:20])
        valued = [row for row in rows if any(map(is_value, row))]
        fits = bool(valued) and extent(names) <= width and 0 < extent(valued[0]) <= len(names)
        unread = sum(len(cell) for row in rows for cell in row if not is_value(cell) and not is_missing(cell))
        uneven = sum(len(row) != width for row in valued)
        several = width > 1 and head.separator != decimal
        return fits and width > 1, fits, -unread if valued else -len(text), -uneven, several

    best = heads[0] if len(heads) == 1 else max(heads, key=rank, default=None)
    if best is None or (failure and len(best.header) < 2):
        raise failure or InputError("it has no rows of data.")
    return best


class _Split:
    """The first lines, cut at one separator. `most` counts the named columns in the best row."""

    def __init__(self, lines: list[str], separator: str, named: Sequence[str]) -> None:
        self._lines, self._separator = lines, separator
        self._numbered = list(_rows(lines, separator))
        self._rows = [row for _, row in self._numbered]
        check_shape(0, max(map(len, self._rows), default=0))
        self._found = count_named(self._rows, named)
        self.most = max(self._found, default=0)

    def head(self) -> _Head:
        lines, separator, layout = self._lines, self._separator, find_layout(self._rows, self._found)
        header, data = layout.names, self._rows[layout.start :]
        width = usual_width(data)
        above = self._numbered[layout.start][0] - 1 if data else len(lines)
        if 0 < len(header) == width - 1 == extent(data[0]) - 1 and lines[above].startswith(f'"1"{separator}'):
            header = ["", *header]  # R gives no name to its row numbers
        if not header or not any(extent(row) > len(header) for row in data if len(row) == width):
            header = header + [""] * (width - len(header))
        return _Head(separator, layout, header, data, above)


def _single_spaced(file: BinaryIO) -> BinaryIO:
    """The same lines, with one space between fields and none around them."""
    spaced = io.BytesIO()
    file.seek(0)
    while block := file.read(2**20) + file.readline(MAX_LINE_BYTES):
        lines = pl.Series([block.decode()]).str.replace_all(r"[ \t]{2,}|\t", " ")
        spaced.write(
            lines.item().replace("\r", "").replace(" \n", "\n").replace("\n ", "\n").strip(" ").encode()
        )
    return spaced


def _plain_columns(head: _Head, decimal: str) -> set[int]:
    """The columns whose first cells Polars would read as numbers."""
    plain = re.compile(f"({PLAIN})?".replace(r"\.", f"[{decimal}]")).fullmatch
    rows = [row for row in head.data if len(row) == len(head.header)]
    return {index for index, cells in enumerate(zip(*rows, strict=True)) if all(map(plain, cells))}


def _split_evenly(
    file: BinaryIO, head: _Head, lines: int, floats: set[int], decimal: str
) -> tuple[pl.DataFrame, pl.Series] | None:
    """None unless every line is blank or one whole row, with plain numbers in the `floats` columns."""
    width = len(head.header)
    file.seek(0)
    try:
        frame = pl.read_csv(
            file,
            has_header=False,
            separator=head.separator,
            decimal_comma=decimal == ",",
            skip_lines=head.lines_above,
            schema={str(index): pl.Float64 if index in floats else pl.String for index in range(width)},
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        return None
    if frame.height != lines - head.lines_above:
        return None
    # Polars says nothing when it reads 1.500 as 1.5 among decimal commas, or when it pads a short row.
    if decimal == "," and _count_outside_text(".", file, head, frame):
        return None
    if frame.to_series((extent(head.header) or width) - 1).has_nulls():
        filled = frame.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
        if _count_outside_text(head.separator, file, head, frame) != filled * (width - 1):
            return None
    return frame, pl.int_range(head.lines_above + 1, lines + 1, dtype=pl.UInt32, eager=True)


def _count_outside_text(mark: str, file: BinaryIO, head: _Head, frame: pl.DataFrame) -> int:
    """How often the rows hold this character, other than within the cells that were kept as text."""
    count = sum(_count(mark, block) for block in _blocks(file))
    count -= sum(line.count(mark) for line in islice(_lines(file), head.lines_above))
    texts = (column for column in frame if count and column.dtype == pl.String)
    return count - sum(int(text.str.count_matches(mark, literal=True).sum()) for text in texts)


def _split_unevenly(file: BinaryIO, head: _Head) -> tuple[pl.DataFrame, pl.Series]:
    width = len(head.header)
    schema = {str(index): pl.String for index in range(width)}
    rows = _rows(islice(_lines(file), head.lines_above, None), head.separator, head.lines_above, strict=True)
    frames, places = [pl.DataFrame(schema=schema)], [pl.Series(dtype=pl.UInt32)]
    filled = (numbered for numbered in rows if numbered[1])
    while batch := list(islice(filled, _BATCH_CELLS // width)):
        even = [row if len(row) == width else _evened(row, line, head.header) for line, row in batch]
        frames.append(pl.DataFrame(dict(zip(schema, zip(*even, strict=True), strict=True)), schema))
        places.append(pl.Series([line for line, _ in batch], dtype=pl.UInt32))
    return pl.concat(frames), pl.concat(places)


def _evened(row: Row, line: int, header: Row) -> Row:
    """A row at the header's width, if that cannot put a number in the wrong column."""
    width = len(header)
    is_remark = not any(map(is_number, row[1:])) and (is_comment(row[0]) or not any(map(is_value, row)))
    if is_remark or re.match(r"[^\W\d]+:(\s|$)", row[0]):  # such as "Source: Eurostat, 2024"
        row = [" ".join(row)]
    elif not (extent(row) <= width and len(row) >= (extent(header) or width)) and not is_total_label(row[0]):
        raise InputError(
            f"line {line} has {len(row)} field{'s' * (len(row) != 1)}, where the table has {width}. "
            "Give each column a field, empty if need be, and quote any that holds the separator."
        )
    return (row + [""] * width)[:width]
