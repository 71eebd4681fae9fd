"""Named arrays to bytes and back. A record is a run of entries that share one layout."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# [name, "float64" or "int64", shape] for each field of an entry.
Layout = list[list[Any]]

_TYPES = {"float64": "<f8", "int64": "<i8"}
# Fields are interleaved a block at a time, so that each does not sweep all of memory.
_CACHED_BYTES = 1_000_000


class Records(NamedTuple):
    """Many records, end to end."""

    keys: list[str]
    counts: NDArray[np.int64]
    """How many entries each key has."""
    arrays: Arrays
    """Each field, with all entries down its first axis."""


def layout_of(arrays: Arrays) -> Layout:
    return [
        [name, "float64" if array.dtype.kind == "f" else "int64", list(array.shape[1:])]
        for name, array in arrays.items()
    ]


def _entry_type(layout: Layout) -> np.dtype[Any]:
    return np.dtype([(name, _TYPES[kind], tuple(shape)) for name, kind, shape in layout])


def pack(arrays: Mapping[str, NDArray[Any]], layout: Layout, counts: Sequence[int]) -> Iterator[bytearray]:
    """One run of bytes per count."""
    entry, ends = _entry_type(layout), np.cumsum([0, *counts])
    each = _CACHED_BYTES * len(counts) // (int(ends[-1]) * entry.itemsize + 1) + 1
    for first in range(0, len(counts), each):
        block = ends[first : first + each + 1]
        data = bytearray(int(block[-1] - block[0]) * entry.itemsize)
        entries = np.ndarray(block[-1] - block[0], entry, data)
        for name, _, _ in layout:
            np.copyto(entries[name], arrays[name][block[0] : block[-1]], casting="safe")
        for start, end in pairwise(((block - block[0]) * entry.itemsize).tolist()):
            yield data[start:end]


def unpack(keys: list[str], sizes: list[int], data: bytearray, layout: Layout) -> Records:
    """The arrays are views of `data`. Raises ValueError if a size does not fit the layout."""
    entry = _entry_type(layout)
    if not entry.itemsize:
        counts, entries = np.ones(len(keys), np.int64), np.empty(len(keys), entry)
    else:
        counts, spare = np.divmod(np.array(sizes, np.int64), entry.itemsize)
        if spare.any():
            raise ValueError("a record does not fit its layout")
        entries = np.frombuffer(data, entry)
    return Records(keys, counts, {name: entries[name] for name, _, _ in layout})
