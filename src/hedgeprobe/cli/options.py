"""Options that several commands share.

A command that reads a table takes the four file options and passes them on together:

    def command(file: File, decimal: Decimal = None, day_first: DayFirst = None,
                sheet: Sheet = None, encoding: Encoding = None, out: Out = None, json: Json = False):
        table = read_table(file, options=ReadOptions(decimal, day_first, sheet, encoding))
"""

from pathlib import Path
from typing import Annotated, Any

import typer

from hedgeprobe.tables.options import ReadOptions

__all__ = [
    "DayFirst",
    "Decimal",
    "Encoding",
    "File",
    "Files",
    "Json",
    "Out",
    "ReadOptions",
    "Report",
    "Sheet",
    "names",
    "option",
]

_FORMATS = "CSV, TSV, a whitespace table, Parquet, Excel or MATLAB .mat; - reads standard input."


def option(metavar: str | None, text: str) -> Any:
    """A flag named after its parameter. `text` states the default, where there is one worth stating."""
    return typer.Option(metavar=metavar, help=text, show_default=False)


File = Annotated[str, typer.Argument(metavar="FILE", help=_FORMATS)]
Files = Annotated[list[str], typer.Argument(metavar="FILE...", help=_FORMATS)]

Decimal = Annotated[str | None, option("MARK", "The decimal mark, . or , if the file leaves it open.")]
DayFirst = Annotated[
    bool | None,
    typer.Option(
        "--day-first/--month-first",
        help="How to read 01/02/2024, if the file leaves it open.",
        show_default=False,
    ),
]
Sheet = Annotated[str | None, option("NAME", "The Excel sheet or MATLAB variable, if there are several.")]
Encoding = Annotated[str | None, option("NAME", "The file's encoding, such as cp1252, if names look wrong.")]

Out = Annotated[Path | None, option("FILE", "Write the table here, as .csv, .tsv or .parquet.")]
Report = Annotated[Path | None, option("PAGE", "Write an HTML page of plots and tables here.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]


def names(listed: str | None) -> list[str]:
    """The columns in an option such as `--inputs a,b`."""
    return [name.strip() for name in (listed or "").split(",") if name.strip()]
