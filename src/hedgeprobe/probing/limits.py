"""A rig's limits, checked once and then held exactly."""

from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.posterior import LARGEST
from hedgeprobe.kernels.probing.limits import HIGH, LOW, narrow
from hedgeprobe.tables.arrays import as_floats

MAX_INPUTS = 64
MAX_RAMP = 100_000


class InputLimits:
    """The lowest, highest and rest value of each input, and its largest change in one step."""

    def __init__(self, input_limits: Any, max_step: Any = None, rest: Any = None) -> None:
        if input_limits is None:
            raise InputError("input_limits are required: one (low, high) pair per input, such as [(-1, 1)].")
        self.low, self.high = _as_pairs(input_limits, "input_limits")
        count = len(self.low)
        if count > MAX_INPUTS:
            raise InputError(f"There are {count:,} inputs; the limit is {MAX_INPUTS}.")
        if not (np.abs([self.low, self.high]) <= LARGEST).all():
            raise InputError("Every input needs a finite lower and upper limit.")
        _require_order(self.low, self.high, "input_limits")
        self.span = self.high - self.low

        self.rest = np.clip(0.0, self.low, self.high) if rest is None else _per_input(rest, "rest", count)
        if not ((self.low <= self.rest) & (self.rest <= self.high)).all():
            raise InputError(f"rest is {self.rest.tolist()}, which is not within the input limits.")

        self.max_step = _per_input(_open_as(np.inf, max_step), "max_step", count)
        if not (self.max_step > 0).all():
            raise InputError(f"max_step must be positive, not {self.max_step.tolist()}.")
        resolution = np.spacing(np.maximum(abs(self.low), abs(self.high)))
        if (self.max_step < np.maximum(self.span / MAX_RAMP, 2 * resolution)).any():
            raise InputError(f"max_step must let each input cross its range within {MAX_RAMP:,} steps.")
        self.ramp_steps = int(np.ceil((self.span / self.max_step).max()))
        self.whole = np.array([self.low, self.high, self.rest])
        self.reach, self.scaled_step = self.scaled(self.whole[:2]), self.max_step / self.span

    def box_after(self, previous: Floats) -> Floats:
        """The lowest, the highest and the nearest to rest of the inputs that may follow `previous`."""
        box = np.empty_like(self.whole)
        narrow(self.whole, self.max_step, previous, box)
        return box

    def scaled(self, u: Floats) -> Floats:
        """Inputs as distances from rest, in units of their ranges."""
        return (u - self.rest) / self.span

    def unscaled(self, distance: Floats) -> Floats:
        """The reverse of `scaled`, which gives the limits themselves back without rounding."""
        u = np.where(distance <= self.reach[LOW], self.low, self.rest + distance * self.span)
        return np.where(distance >= self.reach[HIGH], self.high, u)


def as_output_limits(output_limits: Any, n_outputs: int) -> Floats:
    """Two rows, lowest and highest, with infinity where None left a side or an output open."""
    if isinstance(output_limits, list | tuple) and any(np.iterable(pair) for pair in output_limits):
        output_limits = [(None, None) if pair is None else pair for pair in output_limits]
    low, high = _as_pairs(output_limits, "output_limits")
    if len(low) != n_outputs:
        raise InputError(f"output_limits needs one pair per output: {n_outputs}, not {len(low)}.")
    _require_order(low, high, "output_limits")
    return np.array([low, high])


def _as_pairs(limits: Any, name: str) -> tuple[Floats, Floats]:
    pairs = np.atleast_2d(np.array(limits, dtype=object))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise InputError(f"{name} must be a list of (low, high) pairs, such as [(-1, 1)].")
    if any(map(np.iterable, pairs.flat)):
        raise InputError(f"{name} must hold numbers.")
    return as_floats(_open_as(-np.inf, pairs[:, 0]), name), as_floats(_open_as(np.inf, pairs[:, 1]), name)


def _open_as(infinity: float, values: Any) -> list[Any]:
    return [infinity if value is None else value for value in np.atleast_1d(np.array(values, dtype=object))]


def _require_order(low: Floats, high: Floats, name: str) -> None:
    for index in np.flatnonzero(~(low < high)):
        raise InputError(f"{name}[{index}] is ({low[index]}, {high[index]}); low must be below high.")


def _per_input(values: Any, name: str, count: int) -> Floats:
    array = as_floats(values, name)
    if array.shape not in ((), (1,), (count,)):
        raise InputError(f"{name} must be one number or one per input ({count}), not shape {array.shape}.")
    return np.broadcast_to(array, count).copy()
