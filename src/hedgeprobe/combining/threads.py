"""Sharing blocks of work among threads."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hedgeprobe.tables.arrays import as_count

_SLICE_ROWS = 500_000


def in_parallel(work: Callable[[Any], Any], items: list[Any], threads: int | None) -> Iterator[Any]:
    """Results in order, on as many threads as this process has cores unless told otherwise."""
    if threads is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        threads = int(os.environ.get("NUMBA_NUM_THREADS") or cores)
    if min(as_count(threads, "threads"), len(items)) <= 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        yield from pool.map(work, items)


def in_slices(work: Callable[[slice], Any], n_rows: int, threads: int | None) -> list[Any]:
    """The results for successive runs of rows, of which there is at least one."""
    runs = [slice(start, start + _SLICE_ROWS) for start in range(0, n_rows or 1, _SLICE_ROWS)]
    return list(in_parallel(work, runs, threads))
