"""The one reader that serves every command."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from hedgeprobe.errors import InputError
from hedgeprobe.tables.cells import Cells, is_number, is_value
from hedgeprobe.tables.faults import CellError, shown
from hedgeprobe.tables.formats.sources import load_cells
from hedgeprobe.tables.header import Wanted, extent, find_columns, repeated
from hedgeprobe.tables.numbers import NumberColumn, find_numbers, usual_mark
from hedgeprobe.tables.options import ReadOptions
from hedgeprobe.tables.tidying import clean_labels, drop_blank_rows, drop_footer
from hedgeprobe.tables.totals import labelled_totals, sums_the_rest

log = logging.getLogger(__name__)

_ROW_LABELS = ("", "Unnamed: 0", "__index_level_0__")  # as pandas and R leave them
_SERIAL_DATES = (32_874, 54_789)  # 1990 and 2050, as spreadsheets count days


def read_table(
    source: str | Path,
    *,
    named: Iterable[str | None] = (),
    text: Iterable[str | None] = (),
    times: Iterable[str | None] = (),
    only: bool = False,
    options: ReadOptions | None = None,
) -> pl.DataFrame:
    """Read a file, or standard input for "-", with number columns as Float64 and missing values as null.

    named: the columns that the user named. Each must be there, in any case or as a number from 1, and
        comes back under the name given here. Unless also in `text` or `times`, it must hold numbers.
    text: columns to keep as typed, such as ids. These too are renamed, but need not be there.
    times: like `text`, and also checked with `time_values`, so that an error names the file and line.
    only: return just the columns above, and ignore whatever the others hold.

    None among the names is passed over. Other columns come back as Float64 if they hold numbers, and
    otherwise as they are. Row numbers without a name are dropped, as is a totals row. What was passed over
    is logged as a warning. A file without rows of data is refused.
    """
    required, ids, stamps = ([name for name in names if name is not None] for names in (named, text, times))
    label = "standard input" if str(source) == "-" else str(source)
    wanted, options = Wanted(required, ids + stamps), options or ReadOptions()
    try:
        cells = load_cells(source, label, wanted, options)
        return _Table(cells, label, wanted, stamps, only, options).read()
    except _Placed as error:
        raise InputError(f"{label}, {error}") from None
    except (InputError, pl.exceptions.PolarsError) as error:
        raise InputError(f"{label}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror or error}.") from None
    except MemoryError:
        raise InputError(f"{label}: it does not fit in memory. Split it.") from None


class _Placed(InputError):
    """A message that starts with its place in the file."""


class _Table:
    """Gives the cells their meaning. Until the end, a column goes by its position, as its key."""

    def __init__(
        self, cells: Cells, label: str, wanted: Wanted, times: list[str], only: bool, options: ReadOptions
    ) -> None:
        self.cells, self.label, self.only, self.options = cells, label, only, options
        if cells.frame.is_empty():
            raise InputError("it has no rows of data.")
        header = pl.Series(cells.header, dtype=pl.String)
        cells.header = (
            clean_labels(header, header, guarded=cells.edited, missing=False).fill_null("").to_list()
        )
        self.chosen = {str(index): name for name, index in find_columns(cells.header, wanted).items()}
        self.names = {
            str(index): name or str(index + 1) for index, name in enumerate(cells.header)
        } | self.chosen
        self.times = [key for key, name in self.chosen.items() if name in times]
        self.ids = [key for key, name in self.chosen.items() if name in wanted.typed and name not in times]

    def read(self) -> pl.DataFrame:
        cells = self.cells
        if units := [unit for unit in cells.units if unit.strip("-=: ")]:
            log.warning("%s: took %s, below the header, for units.", self.label, shown(", ".join(units)))
        if cells.edited:
            drop_blank_rows(cells, self.label, timed=bool(self.times))
            drop_footer(cells, self.label)
        for key in self.ids + self.times:
            self._clean_labels(key)
        self._drop_totals(labelled_totals(cells, self.ids, self.times))
        if cells.frame.is_empty():
            raise InputError("it has no rows of data.")
        try:
            self._read_numbers()
            for key in self.times:
                self._check_times(key)
            keys = [key for key in cells.frame.columns if self._is_kept(key)]
        except CellError as error:
            place = f"{cells.place(error.row)}, column {self.names[error.column]!r}"
            raise _Placed(f"{place}: {error.problem}") from None
        seen: dict[str, str] = {}
        for key in keys:
            if (first := seen.setdefault(self.names[key], key)) != key:
                raise repeated(self.names[key], int(first), int(key))
        return pl.DataFrame([cells.frame[key].alias(self.names[key]) for key in keys])

    def _clean_labels(self, key: str) -> None:
        """An id is text in every format, so that a series is the same series in each."""
        cells, dtype = self.cells, self.cells.frame[key].dtype
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            raise InputError(f"column {self.names[key]!r} holds {dtype} values, not ids or times.")
        if dtype.is_temporal() or (key in self.times and dtype.is_numeric()):
            return
        if dtype.is_float():
            cells.replace(cells.frame[key].fill_nan(None).cast(pl.String).str.strip_suffix(".0"))
        elif dtype != pl.String:
            cells.replace(cells.frame[key].cast(pl.String))
        column = cells.frame[key]
        clean = clean_labels(column, cells.distinct(key), guarded=cells.edited, missing=key in self.times)
        if clean is not column:
            cells.replace(clean)

    def _check_times(self, key: str) -> None:
        from hedgeprobe.tables.times import time_values  # only times need Narwhals

        try:
            values, kind = time_values(self.cells.distinct(key), self.options.day_first)
        except CellError:  # either the row is wanted, or the fault was in a row since dropped
            values, kind = time_values(self.cells.frame[key], self.options.day_first)
        if kind == "number" and _SERIAL_DATES[0] <= values.min() and values.max() < _SERIAL_DATES[1]:
            message = (
                "%s: %r holds plain numbers. If they are spreadsheet dates, times are in days, not seconds."
            )
            log.warning(message, self.label, self.names[key])

    def _drop_totals(self, rows: pl.Series) -> None:
        if count := rows.sum():
            more = f", and {count - 1:,} more" if count > 1 else ""
            log.warning(
                "%s, %s: passed over a totals row%s.", self.label, self.cells.place(rows.arg_true()[0]), more
            )
            self.cells.drop(rows)

    def _read_numbers(self) -> None:
        cells, stated = self.cells, self.options.decimal
        plain = stated == "." or (stated is None and cells.decimal == ".")
        columns = (
            column
            for column in cells.frame
            if column.name not in self.ids and (column.name not in self.times or _has_marked_numbers(column))
        )
        numbers = find_numbers(columns, required=self.chosen.keys() - self.times, point=plain)
        usual = usual_mark(numbers.values(), cells.decimal)
        rough = [
            column.rough(stated or usual) if isinstance(column, NumberColumn) else column
            for key, column in numbers.items()
            if key not in self.times
        ]
        totals = pl.repeat(False, cells.frame.height, eager=True)
        for row in (cells.frame.height - 1, 0):
            if not totals.any() and not self._has_keys(row) and sums_the_rest(rough, row):
                totals = totals.scatter(row, True)

        read = []
        for key, column in numbers.items():
            if key in self.chosen or not self.only:
                values = column.values(stated, usual, totals) if isinstance(column, NumberColumn) else column
                if key not in self.times:
                    read.append(values)
                elif values.ne_missing(cells.frame[key].cast(pl.Float64, strict=False)).any():
                    cells.replace(values.cast(pl.String).str.strip_suffix(".0"))
        cells.frame = cells.frame.with_columns(read)
        self._drop_totals(totals)

    def _has_keys(self, row: int) -> bool:
        """Whether the row has a date or an id. Then it is data, even as the sum of the other series."""
        frame = self.cells.frame
        times = [frame[key].slice(row, 1) for key in self.times]
        texts = [time.to_physical().cast(pl.String).item() or "" for time in times]
        if not all(map(is_value, texts)):
            return False
        dated = any(
            time.dtype.is_temporal() or not re.fullmatch(r"-?[0-9]*[.,]?[0-9]*", text)
            for time, text in zip(times, texts, strict=True)
        )
        return dated or any(frame[key].is_not_null()[row] for key in self.ids)

    def _is_kept(self, key: str) -> bool:
        header, column, index = self.cells.header, self.cells.frame[key], int(key)
        if key in self.chosen:
            return True
        if self.cells.place_word == "line" and 0 < extent(header) <= index:
            filled = column.cast(pl.String).str.contains(r"^\s*[-+.]?[0-9]")
            if filled.any():  # a separator inside a number has pushed the row to the right
                row = filled.arg_true()[0]
                raise CellError(
                    key, row, f"{shown(column[row])} lies past the header. Name its column, or mend the row."
                )
        if self.only:
            return False
        if header[index] in _ROW_LABELS and column.dtype == pl.Float64:
            is_first = any(header) and (index == 0 or header[index] != "")
            return column.null_count() < len(column) and not (is_first and (column == column.round()).all())
        return True


def _has_marked_numbers(times: pl.Series) -> bool:
    """Times that are numbers follow the file's decimal mark."""
    if times.dtype != pl.String:
        return False
    first = times.drop_nulls().head(3)
    return any(map(is_number, first)) and times.str.contains("[.,]").any()
