"""Named arrays to bytes and back. A record is a run of entries that share one layout."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# [name, "float64" or "int64", shape] for each field of an entry.
Layout = list[list[Any]]

_TYPES = {"float64": "<f8", "int64": "<i8"}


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


def pack(arrays: Mapping[str, NDArray[Any]], layout: Layout, counts: Sequence[int]) -> list[bytearray]:
    """One run of bytes per count."""
    entry, ends = _entry_type(layout), np.cumsum([0, *counts])
    data = bytearray(int(ends[-1]) * entry.itemsize)
    entries = np.ndarray(ends[-1], entry, data)
    for name, _, _ in layout:
        np.copyto(entries[name], arrays[name], casting="safe")
    return [data[start:end] for start, end in pairwise((ends * entry.itemsize).tolist())]


def unpack(keys: list[str], blobs: list[bytes], layout: Layout) -> Records:
    """The arrays are views of one buffer. Raises ValueError if a record does not fit the layout."""
    entry = _entry_type(layout)
    if not entry.itemsize:
        counts, entries = np.ones(len(keys), np.int64), np.empty(len(keys), entry)
    else:
        counts, spare = np.divmod(np.fromiter(map(len, blobs), np.int64), entry.itemsize)
        if spare.any():
            raise ValueError("a record does not fit its layout")
        entries = np.frombuffer(bytearray().join(blobs), entry)
    return Records(keys, counts, {name: entries[name] for name, _, _ in layout})
