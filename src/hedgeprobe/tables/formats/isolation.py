"""Reads Parquet, Excel and MATLAB files in a child process, with limits on its memory and time.

Their parsers are native code that trusts the sizes a file declares. A damaged or hollow file can make them
abort, loop or ask for terabytes, and no `except` in this process could catch that.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from hedgeprobe.errors import InputError
from hedgeprobe.tables.limits import check_shape, check_unpacked, unpacking_bytes, unpacking_seconds
from hedgeprobe.tables.options import ReadOptions

_REFUSED = 3


def read_apart(kind: str, path: Path, named: Sequence[str], options: ReadOptions) -> pl.DataFrame:
    size = path.stat().st_size
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "table.arrow")
        job = [kind, str(path), str(result), list(named), options.sheet, options.decimal]
        try:
            child = subprocess.run(
                [sys.executable, "-P", "-m", __name__],
                input=json.dumps(job).encode(),
                capture_output=True,
                timeout=unpacking_seconds(size),
                # Few threads, because their stacks count against the limit on memory.
                env=os.environ
                | {
                    "POLARS_MAX_THREADS": str(min(4, pl.thread_pool_size())),
                    "OPENBLAS_NUM_THREADS": "1",
                    "RUST_BACKTRACE": "0",
                },
            )
        except subprocess.TimeoutExpired as error:
            raise InputError(
                f"it is damaged: reading it as {kind} did not end in {error.timeout:.0f} s."
            ) from None
        if child.returncode == _REFUSED:
            raise InputError(json.loads(child.stdout.splitlines()[-1]))
        if child.returncode:
            raise InputError(
                f"it is a damaged {kind} file, or expands past the limit of "
                f"{unpacking_bytes(size) / 2**30:.1f} GiB for a file of its size. Save it again, or as CSV."
            )
        with result.open("rb") as file:
            return pl.read_ipc(file)


def unpack(
    kind: str, path: Path, named: Sequence[str], sheet: str | None, decimal: str | None
) -> pl.DataFrame:
    """The child's work."""
    if kind == "Excel":
        from hedgeprobe.tables.formats.excel import read_sheet

        return read_sheet(path, named, sheet, decimal or ".")
    if kind == "MATLAB":
        from hedgeprobe.tables.formats.matlab import read_variables

        return read_variables(path, named, sheet)
    table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    rows, columns = table.select(pl.len()).collect().item(), len(table.collect_schema())
    check_shape(rows, columns)
    check_unpacked(8 * rows * columns, path.stat().st_size)
    frame = table.collect()
    # Repeated text is stored once, and would only swell later.
    text = sum(
        column.cast(pl.String).str.len_bytes().cast(pl.Int64).sum()
        for column in frame
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
    )
    check_unpacked(int(text), path.stat().st_size)
    return frame


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":  # elsewhere the limit is missing or not enforced
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (size if soft < 0 else min(soft, size), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _main() -> None:
    kind, source, result, named, sheet, decimal = json.load(sys.stdin)
    _limit_memory(unpacking_bytes(Path(source).stat().st_size))
    try:
        unpack(kind, Path(source), named, sheet, decimal).write_ipc(result)
    except MemoryError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        detail = str(error).strip().partition("\n")[0][:200]
        print(
            json.dumps(
                str(error) if isinstance(error, InputError) else f"it cannot be read as {kind} ({detail})."
            )
        )
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main()
