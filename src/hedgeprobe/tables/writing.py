"""Output files that appear whole or not at all, and never take the place of an input."""

import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hedgeprobe.errors import InputError

if TYPE_CHECKING:
    import polars as pl

Inputs = Iterable[str | Path | None]

# A spreadsheet runs a cell that starts this way, unless it is a plain number. Apostrophes count as
# part of the start, so that reading can take off exactly the one that writing put on.
FORMULA = r"'*\s*[=+@-]"

_OTHER_FORMATS = re.compile(
    r"\.(xls[xmb]?|ods|mat|jsonl?|ndjson|feather|arrow|ipc|orc|avro|h5|hdf5?|nc|np[yz]|pkl|pickle|rds|"
    r"html?|xml|db|sqlite3?|gz|bz2|xz|zst|zip)"
)


def check_output(path: str | Path | None, inputs: Inputs = (), *, table: bool = False) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of `inputs`.

    Pass state files and the command's other outputs among `inputs` too; they need not exist yet, and None
    is passed over. With `table`, also refuse an extension that `write_table` does not write.
    """
    if path is None or str(path) == "-":
        return
    target = Path(os.path.realpath(path))
    if table and _OTHER_FORMATS.fullmatch(suffix := Path(path).suffix.lower()):
        raise InputError(f"Cannot write {path} as {suffix}. End the name in .csv, .tsv or .parquet.")
    if _is_stream(Path(path)):
        return
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
    if any(source is not None and _same_file(target, source) for source in inputs):
        raise InputError(
            f"Writing {path} would overwrite a file that this command uses. Choose another name."
        )
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"Cannot write {path}: it or its folder is read-only.")


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/null, which must be written to and never replaced."""
    return path.is_fifo() or path.is_char_device()


def _same_file(target: Path, source: str | Path) -> bool:
    try:
        if str(source) == "-":  # the shell may have opened the target as our standard input
            return os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
        return target.samefile(source)
    except (OSError, ValueError):
        return target == Path(os.path.realpath(source))


@contextmanager
def whole_file(path: str | Path, *, inputs: Inputs = ()) -> Iterator[Path]:
    """Yields a temporary path with the same extension, which becomes `path` if the block ends well."""
    check_output(path, inputs)
    if _is_stream(Path(path)):
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, Path(path).name)
            yield draft
            with draft.open("rb") as written, Path(path).open("wb") as stream:
                shutil.copyfileobj(written, stream)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".hedgeprobe-{secrets.token_hex(6)}{Path(path).suffix}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_table(frame: "pl.DataFrame", path: str | Path | None, *, inputs: Inputs = ()) -> None:
    """Write CSV, TSV or Parquet, by extension. None or "-" writes CSV to standard output.

    NaN becomes an empty cell, and text that a spreadsheet would run gets a leading apostrophe.
    """
    frame = frame.fill_nan(None)
    if path is None or str(path) == "-":
        sys.stdout.flush()
        for index, rows in enumerate(_inert(frame).iter_slices(100_000) if frame.height else [_inert(frame)]):
            sys.stdout.buffer.write(rows.write_csv(include_header=index == 0).encode())
        sys.stdout.buffer.flush()
        return
    check_output(path, table=True)
    suffix = Path(path).suffix.lower()
    with whole_file(path, inputs=inputs) as draft, draft.open("wb") as file:
        if suffix in (".parquet", ".pq"):
            frame.write_parquet(file, compression="snappy")  # twice as quick as zstd, to write and to read
        else:
            _inert(frame).write_csv(file, separator="\t" if suffix in (".tsv", ".tab") else ",")


def _inert(frame: "pl.DataFrame") -> "pl.DataFrame":
    """The table with every name and text cell made safe to open in a spreadsheet."""
    import polars as pl

    def guard(texts: pl.Series, spare_numbers: bool) -> pl.Series:
        texts = texts.cast(pl.String)
        runs = texts.str.contains(f"^{FORMULA}")
        if runs.any() and spare_numbers:
            runs &= ~texts.str.contains(r"^-[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$")
        return ("'" + texts).zip_with(runs, texts) if runs.any() else texts

    worded = (pl.String, pl.Categorical, pl.Enum)
    columns = (guard(column, spare_numbers=True) if column.dtype in worded else column for column in frame)
    names = guard(pl.Series(frame.columns), spare_numbers=False)
    return pl.DataFrame([column.alias(name) for name, column in zip(names, columns, strict=True)])
