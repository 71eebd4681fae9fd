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

import numpy as np
import polars as pl

from hedgeprobe.errors import InputError
from hedgeprobe.tables.formats import child
from hedgeprobe.tables.limits import unpacking_bytes, unpacking_seconds
from hedgeprobe.tables.options import ReadOptions


def read_apart(kind: str, path: Path, named: Sequence[str], options: ReadOptions) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "table")
        run_child(child.Job(kind, str(path), str(result), list(named), options.sheet, options.decimal))
        with result.open("rb") as file:
            if kind != "MATLAB":
                return pl.read_ipc(file)
            names = json.loads(file.readline())
            columns = np.fromfile(file).reshape(len(names), -1)
            return pl.DataFrame(dict(zip(names, columns, strict=True)))


def run_child(job: child.Job) -> None:
    size = Path(job.source).stat().st_size
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", child.__name__],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=unpacking_seconds(size),
            # Few threads, because their stacks count against the limit on memory.
            env=os.environ
            | {
                "POLARS_MAX_THREADS": str(min(4, pl.thread_pool_size())),
                "POLARS_THP": "1",  # huge pages, since page faults are much of a large table's cost
                "OPENBLAS_NUM_THREADS": "1",
                "RUST_BACKTRACE": "0",
            },
        )
    except subprocess.TimeoutExpired as error:
        raise InputError(
            f"it is damaged: reading it as {job.kind} did not end in {error.timeout:.0f} s."
        ) from None
    if done.returncode == child.REFUSED:
        raise InputError(json.loads(done.stdout.splitlines()[-1]))
    if done.returncode:
        raise InputError(
            f"it is a damaged {job.kind} file, or expands past the limit of "
            f"{unpacking_bytes(size) / 2**30:.1f} GiB for a file of its size. Save it again, or as CSV."
        )
