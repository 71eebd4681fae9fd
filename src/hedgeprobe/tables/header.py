"""Finds the header among a file's first rows, and the columns that the user named."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.tables.cells import is_comment, is_missing, is_number, is_value
from hedgeprobe.tables.names import name_key

HEAD_ROWS = 200
_MOST_UNIT_ROWS = 3
# A date, and not a name or unit with a year in it.
_DATED = re.compile(r"(?i)^\s*\d|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|q\d)")

Row = list[str]


@dataclass
class Wanted:
    """The columns that the user named, and those to keep as typed, which need not be there."""

    named: list[str]
    typed: list[str]


@dataclass
class Layout:
    """`names` is empty without a header. `found` counts the user's columns among them."""

    names: Row
    start: int
    found: int = 0
    units: Row = field(default_factory=list)


def count_named(rows: list[Row], named: Sequence[str]) -> list[int]:
    """How many of the `named` columns each row holds."""
    wanted = {name_key(name) for name in named if not name.strip().isdecimal()}
    return [len(wanted.intersection(map(name_key, _uncommented(row)))) if wanted else 0 for row in rows]


def find_layout(rows: list[Row], found: list[int]) -> Layout:
    """The header is the row with most named columns `found`, or else the wordiest row above the data."""
    names = [_uncommented(row) for row in rows]
    width, most = usual_width(rows), max(found, default=0)
    if most:
        candidates = [i for i in range(len(rows)) if found[i] == most]
    elif rows and len(rows[0]) > 1 and rows[0] == ["", *map(str, range(len(rows[0]) - 1))]:
        candidates = [0]  # how pandas heads an array
    else:
        start = _first_data_row(rows)
        first = rows[start] if start < len(rows) else []
        fields = extent(first) - (first[:1] == ["1"])  # R gives no name to its row numbers
        fitting = [i for i in range(start) if len(names[i]) >= fields and extent(names[i]) <= width]
        candidates = [i for i in fitting if 2 * _words(names[i]) >= max(1, _filled(first))]
        if not candidates:
            return Layout([], start)

    def rank(index: int) -> tuple[bool, int, int]:
        comment = is_comment(rows[index][0])
        fullness = _filled(names[index]) + 2 * _words(names[index])
        # Notes that mention a named column come before the header, and units come after it.
        return not comment, fullness, index if most or comment else -index

    header = rows.index(rows[max(candidates, key=rank)])  # files that were joined repeat their header
    if rows[header][0].strip() in ("#", "%") and len(rows[header]) == width:
        names[header] = rows[header]  # a column called #, and not a comment mark
    start, units = _after_units(rows, header + 1)
    return Layout([name.strip() for name in names[header]], start, most, units)


def usual_width(rows: list[Row]) -> int:
    """The commonest number of fields in the rows that hold values."""

    widths = Counter(len(row) for row in _last_valued(rows) or reversed(rows) if row)
    return widths.most_common(1)[0][0] if widths else 0


def _last_valued(rows: list[Row]) -> list[Row]:
    valued = (row for row in reversed(rows) if any(map(is_value, row)) and not is_comment(row[0]))
    return list(islice(valued, 20))


def extent(row: Row) -> int:
    """The number of fields, without the empty ones at the end."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1].strip()), 0)


def _words(row: Row) -> int:
    return sum(
        bool(cell.strip()) and not is_number(cell) and not (is_value(cell) and _DATED.search(cell))
        for cell in row
    )


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _uncommented(row: Row) -> Row:
    """NumPy and MATLAB scripts write the header as a comment."""
    if not row or not row[0].lstrip().startswith(("#", "%")):
        return row
    first = row[0].lstrip("#% ")
    return [first, *row[1:]] if first else row[1:]


def _first_data_row(rows: list[Row]) -> int:
    """The first row with values in most of the columns where the last rows have them."""
    valued = _last_valued(rows)
    width, last = usual_width(valued), valued[: (len(valued) + 1) // 2]
    counts = Counter(i for row in last for i, cell in enumerate(row) if is_value(cell))
    columns = [i for i, count in counts.items() if 2 * count > len(last)] or list(counts)
    for index, row in enumerate(rows):
        if row and not is_comment(row[0]) and 2 * len(row) > width:
            cells = [row[i] for i in columns if i < len(row) and row[i].strip(" -")]
            if 2 * sum(is_value(cell) or is_missing(cell) for cell in cells) > len(cells):
                return index
    return len(rows)


def _after_units(rows: list[Row], start: int) -> tuple[int, Row]:
    """The first row from `start` that is not blank, a comment or units; and the units."""
    units: list[Row] = []
    for index, row in enumerate(rows[start:], start):
        if not _filled(row) or (is_comment(row[0]) and not any(map(is_number, row[1:]))):
            continue
        if len(units) == _MOST_UNIT_ROWS or not _is_units(row, rows[index + 1 : index + 21]):
            return index, [cell for row in units for cell in row if cell.strip()]
        units.append(row)
    return len(rows), []


def _is_units(row: Row, below: list[Row]) -> bool:
    """Units have no value, and put a word or a dash above values. With an id, they need words above all."""
    if _words(row) < _filled(row):
        return False
    over_values, has_id = [], False
    for index, cell in enumerate(row):
        column = [other[index] for other in below if index < len(other)]
        if any(map(is_value, column)):
            over_values.append(cell.strip())
        elif not is_missing(cell) and not re.match(r"(?i)\s*([(\[]|unit|einheit)", cell):
            if cell in column:
                return False
            has_id = True
    if has_id and any(map(is_missing, over_values)):
        return False
    return any(cell == "-" or not is_missing(cell) for cell in over_values)


def find_columns(header: Row, wanted: Wanted) -> dict[str, int]:
    """Each name's position: by its exact spelling, else loosely, else (if named) as a number from 1."""
    required, optional = wanted.named, wanted.typed
    keys: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        keys.setdefault(name_key(name), []).append(index)
    choices = [name or str(index + 1) for index, name in enumerate(header)]
    owners: dict[int, str] = {}
    for name in dict.fromkeys([*required, *sorted(optional, key=lambda name: name not in header)]):
        loose = keys.get(name_key(name), []) if name.strip() else []
        matches = [index for index in loose if header[index] == name.strip()] or loose
        if name not in required:
            matches = [index for index in matches if index not in owners]
        elif not matches and name.strip().isdecimal() and len(name) < 10 and 1 <= int(name) <= len(header):
            matches = [int(name) - 1]
        elif not matches:
            hint = "" if any(header) else " It has no header, so name its columns by number."
            raise InputError(f"{unknown('column', name, choices)}{hint}")
        if len(matches) > 1:
            raise repeated(name, matches[0], matches[1])
        if matches and owners.setdefault(matches[0], name) != name:
            raise InputError(f"{owners[matches[0]]!r} and {name!r} are the same column. Name it once.")
    return {name: index for index, name in owners.items()}


def repeated(name: str, first: int, second: int) -> InputError:
    return InputError(f"columns {first + 1} and {second + 1} are both called {name!r}. Rename one of them.")
