"""Priors given as a number, a diagonal or a matrix."""

from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats

SMALLEST, LARGEST = 1e-100, 1e100


def as_positive(values: Any, name: str, size: int) -> Floats:
    """`size` positive numbers, from one or from that many."""
    array = as_floats(values, name)
    if array.shape not in ((), (1,), (size,)):
        raise InputError(f"{name} must be one number or {size}, not shape {array.shape}.")
    if not ((array >= SMALLEST) & (array <= LARGEST)).all():
        raise InputError(f"{name} must be positive, between {SMALLEST:g} and {LARGEST:g}.")
    return np.broadcast_to(array, size).copy()


def as_positive_definite(values: Any, name: str, size: int) -> Floats:
    """A symmetric positive definite matrix, from itself, its diagonal or one number."""
    matrix = as_floats(values, name)
    if matrix.ndim < 2:
        return np.diag(as_positive(matrix, name, size))
    if matrix.shape != (size, size):
        raise InputError(f"{name} must be {size} x {size}, not shape {matrix.shape}.")
    scale = np.sqrt(as_positive(np.diag(matrix), f"The diagonal of {name}", size))
    unit = matrix / np.outer(scale, scale)
    if not (np.isfinite(unit).all() and np.allclose(unit, unit.T) and np.linalg.eigvalsh(unit)[0] > 0):
        raise InputError(f"{name} must be symmetric and positive definite.")
    return (matrix + matrix.T) / 2
