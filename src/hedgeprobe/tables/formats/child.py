"""The process that `isolation` starts. Imports are most of its time, so it loads one format's alone."""

import gc
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from hedgeprobe.errors import InputError
from hedgeprobe.tables.limits import unpacking_bytes

REFUSED = 3


class Job(NamedTuple):
    kind: str
    source: str
    result: str
    named: list[str]
    sheet: str | None
    decimal: str | None


def unpack(job: Job) -> None:
    """Leaves Arrow in the result, or for MATLAB a line of names and then each column's float64 values."""
    source = Path(job.source)
    if job.kind == "Parquet":
        from hedgeprobe.tables.formats.parquet import read_parquet

        read_parquet(source).write_ipc(job.result)
    elif job.kind == "Excel":
        from hedgeprobe.tables.formats.excel import read_sheet

        read_sheet(source, job.named, job.sheet, job.decimal or ".").write_ipc(job.result)
    else:
        from hedgeprobe.tables.formats.matlab import read_variables

        columns = read_variables(source, job.named, job.sheet)
        with Path(job.result).open("wb") as file:
            file.write(f"{json.dumps(list(columns))}\n".encode())
            file.writelines(column.data for column in columns.values())


def _limit_memory(size: int) -> None:
    if sys.platform == "linux":  # elsewhere the limit is missing or not enforced
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        resource.setrlimit(resource.RLIMIT_DATA, (size if soft < 0 else min(soft, size), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _main() -> int:
    job = Job(*json.load(sys.stdin))
    _limit_memory(unpacking_bytes(Path(job.source).stat().st_size))
    try:
        unpack(job)
    except (MemoryError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        detail = str(error).strip().partition("\n")[0][:200]
        cause = (
            str(error) if isinstance(error, InputError) else f"it cannot be read as {job.kind} ({detail})."
        )
        print(json.dumps(cause), flush=True)
        return REFUSED
    return 0


if __name__ == "__main__":
    # So short a life needs no garbage collection and no tidy exit, which would add a fifth to it.
    gc.disable()
    os._exit(_main())
