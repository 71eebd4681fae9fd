"""Excel sheets, as the text that a CSV file of them would hold at full precision."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.tables.cells import Cells, by_position, cell_by_cell
from hedgeprobe.tables.header import HEAD_ROWS, Layout, count_named, find_layout
from hedgeprobe.tables.limits import check_shape, check_unpacked
from hedgeprobe.tables.names import name_key


def read_sheet(path: Path, named: Sequence[str], sheet: str | None, decimal: str) -> pl.DataFrame:
    """Every cell of the sheet called `sheet`, or else of the one sheet that has the `named` columns."""
    import zipfile

    import fastexcel

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
    book = fastexcel.read_excel(path.read_bytes())
    names = [name for name in book.sheet_names if sheet is None or name_key(name) == name_key(sheet)]
    if not names:
        raise unknown("sheet", sheet, book.sheet_names)
    grids: dict[str, pl.DataFrame] = {}
    if len(names) > 1:
        heads = {name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names}
        grids = {name: head.to_polars() for name, head in heads.items() if head.visible == "visible"}
        layouts = {name: _layout(grid, named) for name, grid in grids.items()}
        found = {name: layout.found for name, layout in layouts.items() if layout.start < grids[name].height}
        names = [name for name in found if found[name] == max(found.values())] or names[:1]
    if len(names) > 1:
        raise InputError(
            f"it has several sheets that could be meant ({', '.join(names)}). Choose with --sheet."
        )

    def load(dtype: Any) -> pl.DataFrame:
        cells = book.load_sheet(names[0], header_row=None, skip_rows=0, dtypes=dtype)
        check_shape(cells.height, cells.width)
        return cells.to_polars()

    # As text the library rounds numbers to nine decimals, and as floats it also parses text such as 007.
    # As booleans it gives null for all but true numbers and booleans, which tells the two apart.
    texts = grids[names[0]] if names[0] in grids else load("string")
    loads = (grid.get_columns() for grid in (texts, load("float"), load("boolean")))
    columns = cell_by_cell(partial(_as_text, decimal=decimal), *loads)
    return by_position([_short_stamps(column["text"], column["is_stamp"]) for column in columns])


def _as_text(text: pl.Series, numbers: pl.Series, flags: pl.Series, decimal: str) -> pl.DataFrame:
    spelled = numbers.cast(pl.String).str.strip_suffix(".0")
    spelled = spelled.str.replace(
        r"^(-?[1-9][0-9]{0,2}\.[0-9]{3})$", "${1}0"
    )  # so that 1.234 is not in doubt
    is_number = flags.is_not_null() & ~text.is_in(["true", "false"]).fill_null(False)
    text = spelled.str.replace(".", decimal, literal=True).zip_with(is_number, text)
    return pl.DataFrame({"text": text, "is_stamp": text.str.contains(r"^[0-9]{4}-[0-9]{2}-[0-9]{2} ")})


def _short_stamps(text: pl.Series, is_stamp: pl.Series) -> pl.Series:
    """A sheet stores a date as that day's midnight, and a time of day as a moment of its day zero."""
    stamps = text.filter(is_stamp)
    if stamps.is_empty():
        return text
    if stamps.str.starts_with("1899-12-31 ").all():
        return text.str.strip_prefix("1899-12-31 ")
    return text.str.strip_suffix(" 00:00:00") if stamps.str.ends_with(" 00:00:00").all() else text


def _layout(grid: pl.DataFrame, named: Sequence[str]) -> Layout:
    rows = [[cell or "" for cell in row] for row in grid.head(HEAD_ROWS).rows()]
    return find_layout(rows, count_named(rows, named))


def sheet_cells(grid: pl.DataFrame, named: Sequence[str]) -> Cells:
    """The table below the sheet's header."""
    layout = _layout(grid, named)
    rows = pl.int_range(layout.start + 1, grid.height + 1, dtype=pl.UInt32, eager=True)
    return Cells(
        grid.slice(layout.start),
        (layout.names + [""] * grid.width)[: grid.width],
        rows,
        "row",
        units=layout.units,
    )
