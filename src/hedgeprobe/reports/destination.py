"""Where a report may be written. Commands ask before they do any work."""

from pathlib import Path

from hedgeprobe.errors import InputError
from hedgeprobe.tables.writing import Inputs, check_output

_PAGE, _STATE = b"<!doctype html>", b"SQLite format 3"


def check_report(path: str | Path | None, inputs: Inputs = ()) -> None:
    """Refuse a path that is one of `inputs`, and a file that is not a page.

    A result does not know which files it came from, so the second check is what guards them in Python.
    """
    if path is None:
        return
    if str(path) == "-":
        raise InputError("A report needs the name of a file, such as report.html.")
    check_output(path, inputs)
    if not (file := Path(path)).is_file():
        return
    with file.open("rb") as existing:
        start = existing.read(len(_PAGE))
    if start == _STATE or not (start in (b"", _PAGE) or file.suffix.lower() in (".html", ".htm")):
        raise InputError(f"A report would overwrite {path}, which is not a page. Choose another name.")
