"""Callers' numbers as the arrays that kernels take, or an error that names the argument."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.frames import is_table, table_values

_FLOAT = np.dtype(np.float64)


def as_floats(values: Any, name: str) -> Floats:
    """Contiguous, writable float64, so that each kernel compiles once. It may be the caller's own memory."""
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.flags.carray:
        return values
    if is_table(values):
        values = table_values(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"found {array.dtype}")
        array = np.require(array, _FLOAT, ("C", "A", "W"))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold real numbers, in rows of equal length ({error}).") from None
    return np.where(values.mask, np.nan, array) if np.ma.isMaskedArray(values) else array


def as_row(values: Any, name: str, length: int) -> Floats:
    """One sample of `length` numbers. A bare number will do for a length of one."""
    row = as_floats(values, name)
    if row.ndim == 1 and len(row) == length:
        return row
    if row.size != length or row.squeeze().ndim > 1:
        raise InputError(f"{name} must hold {length} value{'s' * (length != 1)}, not shape {row.shape}.")
    return row.reshape(length)


def as_matrix(values: Any, name: str, columns: int | None = None) -> Floats:
    """Samples down the rows. A flat sequence is one column."""
    matrix = as_floats(values, name)
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1) if matrix.size else matrix.reshape(0, columns or 1)
    if matrix.ndim != 2:
        raise InputError(f"{name} must have one row per time step, not shape {matrix.shape}.")
    if columns is not None and matrix.shape[1] != columns:
        raise InputError(f"{name} must have {columns} column{'s' * (columns != 1)}, not {matrix.shape[1]}.")
    return matrix


def require_finite(array: Floats, name: str) -> None:
    """Refuse NaN and infinity, naming the first."""
    finite = np.isfinite(array)
    if not finite.all():
        index = np.argwhere(~finite)[0].tolist()
        raise InputError(f"{name}{index or ''} is {array[tuple(index)]}; it must be finite.")


def as_count(value: Any, name: str, least: int = 1, most: int | None = None) -> int:
    """A whole-number setting within its stated limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {int(value):,}; the limit is {most:,}.")
    return int(value)


def as_number(value: Any, name: str, above: float = -math.inf, below: float = math.inf) -> float:
    """A finite setting strictly between two limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not above < float(value) < below:
        limits = [f" above {above:g}"] * (above > -math.inf) + [f" below {below:g}"] * (below < math.inf)
        raise InputError(f"{name} must be a finite number{' and'.join(limits)}, not {value!r}.")
    return float(value)
