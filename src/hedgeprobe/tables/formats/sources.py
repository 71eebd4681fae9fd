"""Opens a path or standard input, and hands it to the reader of its format."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import polars as pl

from hedgeprobe.errors import InputError
from hedgeprobe.tables.cells import Cells, by_position
from hedgeprobe.tables.formats.delimited import read_delimited
from hedgeprobe.tables.header import Wanted
from hedgeprobe.tables.limits import check_bytes
from hedgeprobe.tables.options import ReadOptions

_SIGNATURES = {
    b"PAR1\x15": "Parquet",
    b"PK\x03\x04": "Excel",
    b"\xd0\xcf\x11\xe0": "Excel",
    b"MATLAB 5": "MATLAB",
}
_REFUSED = {
    (b"MATLAB 7.3", b"\x89HDF"): "it is HDF5, as MATLAB writes with -v7.3. Save it with -v7, or as CSV.",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91"): "it is compressed. Unpack it, or pipe it in.",
    (b"SQLite format 3",): "it is a database or a saved state, not a table.",
    (
        b"%PDF",
        b"\x89PNG",
        b"\x93NUMPY",
        b"ARROW1",
        b"\x80\x04",
        b"\x80\x05",
        b"{",
        b"[{",
        b"<?xml",
        b"<html",
        b"<!DOCTYPE",
    ): ("it is not in a format that can be read: CSV, TSV, a whitespace table, Parquet, Excel or MATLAB."),
}


def load_cells(source: str | Path, label: str, wanted: Wanted, options: ReadOptions) -> Cells:
    """The content decides the format, since programs save text as .xls, and standard input has no name."""
    with _on_disk(source) as path, path.open("rb") as file:
        start = file.read(16)
        if not start:
            raise InputError("it is empty.")
        for signatures, reason in _REFUSED.items():
            if start.startswith(signatures):
                raise InputError(reason)
        kind = next((kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)), None)
        if kind is None and path.suffix.lower() == ".mat" and b"\0" in start:
            kind = "MATLAB"  # version 4 has no signature
        if kind is None and start.startswith(b"PAR1") and path.suffix.lower() == ".parquet":
            kind = "Parquet"
        if kind is None:
            return read_delimited(file, label, wanted, options)

        from hedgeprobe.tables.formats.excel import sheet_cells
        from hedgeprobe.tables.formats.isolation import read_apart

        frame = read_apart(kind, path, wanted.named, options)
    if kind == "Excel":
        return sheet_cells(frame, wanted.named)
    rows = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    return Cells(by_position(frame.get_columns()), frame.columns, rows, "row", edited=False)


@contextmanager
def _on_disk(source: str | Path) -> Iterator[Path]:
    """A pipe is copied to disk, so that it can be read twice and its size costs no memory."""
    path = Path(source)
    if str(source) != "-" and path.is_file():
        check_bytes(path.stat().st_size)
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "input")
        if str(source) == "-":
            _copy(sys.stdin.buffer, copy)
        else:
            with path.open("rb") as stream:
                _copy(stream, copy)
        yield copy


def _copy(stream: BinaryIO, path: Path) -> None:
    with path.open("wb") as file:
        while block := stream.read(2**20):
            check_bytes(file.tell() + len(block))
            file.write(block)
