"""The real vectors and matrices of a MATLAB file, side by side."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat, whosmat
from scipy.sparse import issparse

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.tables.limits import check_shape, check_unpacked
from hedgeprobe.tables.names import name_key


def read_variables(path: Path, named: Sequence[str], variable: str | None) -> dict[str, NDArray[np.float64]]:
    """A vector u is the column u, a matrix u the columns u_1, u_2, ..., and a struct's field s.u.

    Time runs along the longer side. Variables of another length than the `named` ones are left out.
    """
    size = path.stat().st_size
    with path.open("rb") as file:
        shapes = {name: shape for name, shape, _ in whosmat(file)}
        if variable is not None:
            if variable not in shapes:
                raise unknown("variable", variable, shapes)
            shapes = {variable: shapes[variable]}
        check_unpacked(8 * sum(map(math.prod, shapes.values())), size)
        file.seek(0)
        arrays = dict(_arrays(loadmat(file, variable_names=list(shapes), simplify_cells=True), size))
    columns: dict[str, Any] = {}
    for name, array in arrays.items():
        check_shape(len(array), len(columns) + array.shape[1])
        for index, column in enumerate(array.T, 1):
            label = name if array.shape[1] == 1 else f"{name}_{index}"
            if columns.setdefault(label, column) is not column:
                raise InputError(f"two of its variables give a column {label!r}. Choose one with --sheet.")
    if not columns:
        raise InputError(
            "it has no real vector or matrix. Save tables and objects as plain arrays, or as CSV."
        )
    # The fields of the only struct need no prefix, unless the user gave one.
    prefix = next(iter(columns)).partition(".")[0] + "."
    if all(name.startswith(prefix) for name in columns) and not any("." in name for name in named):
        columns = {name.removeprefix(prefix): column for name, column in columns.items()}
    length = _length({name: len(column) for name, column in columns.items()}, named)
    kept = {name: column for name, column in columns.items() if len(column) == length}
    check_shape(length, len(kept))
    return {name: np.ascontiguousarray(column, np.float64) for name, column in kept.items()}


def _arrays(variables: Mapping[str, Any], size: int, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in variables.items():
        if issparse(value):
            check_unpacked(8 * math.prod(value.shape), size)
            value = value.toarray()
        if isinstance(value, Mapping):
            yield from _arrays(value, size, f"{prefix}{name}.")
        elif (
            isinstance(value, np.ndarray)
            and value.dtype.kind in "fiub"
            and value.ndim <= 2
            and value.size > 1
        ):
            matrix = value.reshape(len(value), -1)
            if not name.startswith("__"):
                yield prefix + name, matrix if len(matrix) >= matrix.shape[1] else matrix.T


def _length(lengths: Mapping[str, int], named: Sequence[str]) -> int:
    """The length of the named columns, or else the one that holds most of the data."""
    chosen: dict[str, int] = {}
    for name in named:
        matches = (
            [name] if name in lengths else [other for other in lengths if name_key(other) == name_key(name)]
        )
        if not matches and not name.strip().isdecimal():
            raise unknown("column", name, lengths)
        chosen |= {match: lengths[match] for match in matches}
    if len(set(chosen.values())) > 1:
        listed = ", ".join(f"{name} has {length:,}" for name, length in chosen.items())
        raise InputError(f"the named variables differ in length: {listed}.")
    counts = Counter((chosen or lengths).values())
    return max(counts, key=lambda length: length * counts[length])
