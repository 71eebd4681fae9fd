"""The hard limits on inputs, exact in floating point, and the check on each sample."""

import math

import numpy as np

from hedgeprobe.kernels.jit import Floats, driver, step
from hedgeprobe.kernels.posterior import LARGEST

# The rows of a box, which has one column per input.
LOW, HIGH, REST = range(3)


@step
def _furthest(previous: float, change: float) -> float:
    """previous + change, rounded back if rounding made the difference larger than the change."""
    value = previous + change
    while abs(value - previous) > abs(change):
        value = np.nextafter(value, previous)
    return value


@step
def _narrow(limits: Floats, max_step: Floats, previous: Floats, box: Floats) -> None:
    """The part of the limits within one step of the previous input. If there is none, the limits win."""
    for j in range(len(previous)):
        low, high = limits[LOW, j], limits[HIGH, j]
        box[LOW, j] = min(max(_furthest(previous[j], -max_step[j]), low), high)
        box[HIGH, j] = min(max(_furthest(previous[j], max_step[j]), low), high)
        box[REST, j] = min(max(limits[REST, j], box[LOW, j]), box[HIGH, j])


@step
def _confine(u: Floats, box: Floats) -> None:
    """Move an input into the box. NaN becomes rest."""
    for j in range(len(u)):
        u[j] = box[REST, j] if math.isnan(u[j]) else min(max(u[j], box[LOW, j]), box[HIGH, j])


@driver
def narrow(limits: Floats, max_step: Floats, previous: Floats, box: Floats) -> None:
    _narrow(limits, max_step, previous, box)


@driver
def confine(u: Floats, box: Floats) -> None:
    _confine(u, box)


@driver
def record(rows: Floats, n_rows: int, u: Floats, y: Floats) -> bool:
    """Put u in the last row of the log and [u | y] in a new one, if there is room and they are allowed."""
    if n_rows == len(rows):
        return False
    for j in range(len(u)):
        if not abs(u[j]) <= LARGEST:
            return False
    for i in range(len(y)):
        if abs(y[i]) > LARGEST:
            return False
    for j in range(len(u)):
        rows[n_rows - 1, j] = rows[n_rows, j] = u[j]
    for i in range(len(y)):
        rows[n_rows, len(u) + i] = y[i]
    return True


@driver
def confine_signal(inputs: Floats, limits: Floats, max_step: Floats, box: Floats) -> None:
    """Bring a whole signal within the limits, with a ramp from rest before it and to rest after it."""
    steps = len(inputs)
    for t in range(steps):
        _narrow(limits, max_step, inputs[t - 1] if t else limits[REST], box)
        _confine(inputs[t], box)
    for t in range(steps - 1, -1, -1):
        _narrow(limits, max_step, inputs[t + 1] if t + 1 < steps else limits[REST], box)
        _confine(inputs[t], box)
