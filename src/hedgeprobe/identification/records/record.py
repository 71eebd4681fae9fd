"""Callers' recordings as one standardised log, split where time jumps."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.errors import InputError
from hedgeprobe.identification.records.glitches import describe, find_glitches
from hedgeprobe.identification.records.signals import MAX_SIGNALS, Signals, as_signal, names_of, numbered
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.tables.arrays import as_floats, as_number, require_finite
from hedgeprobe.tables.frames import is_table

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Record:
    """All recordings, end to end."""

    signals: Signals
    log: Floats
    measured: NDArray[np.bool_]
    """Which outputs may be learned from, shape (rows, outputs)."""
    starts: Ints
    """The first row of each unbroken stretch."""
    recordings: Ints
    """The first row of each recording."""
    notes: tuple[str, ...] = ()
    """The glitches that were found in it."""

    @property
    def n_outputs(self) -> int:
        return len(self.signals.outputs)

    @property
    def n_inputs(self) -> int:
        return len(self.signals.inputs)

    @property
    def stretches(self) -> list[Span]:
        return spans_from(self.starts, len(self.log))

    @cached_property
    def _history(self) -> Ints:
        """How many rows of its stretch come before each row; -1 where an output is missing."""
        history = np.arange(len(self.log)) - np.repeat(
            self.starts, np.diff(self.starts, append=len(self.log))
        )
        return history if self.measured.all() else np.where(self.measured.all(axis=1), history, -1)

    def rows(self, depth: int) -> Ints:
        """The rows with every output measured and `depth` unbroken rows before them."""
        if len(self.starts) == 1 and self.measured.all():
            return np.arange(depth, len(self.log))
        return np.flatnonzero(self._history >= depth)

    def sample(self, depth: int, most: int) -> Ints:
        """At most `most` of those rows, always the same ones."""
        rows = self.rows(depth)
        return (
            rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
        )

    @cached_property
    def deepest(self) -> int:
        """The longest lag that leaves four fifths of the rows to learn from."""
        return max(int(np.quantile(self._history[self._history >= 0], 0.2)), 1)

    def restandardised(self) -> "Record":
        """The record with its centres, scales and ranges found anew. Its log is changed in place."""
        old = self.signals
        centre, scale, span = _standardise_all(self.log, old.names, centred=True, n_as_given=0)
        signals = replace(old, centre=old.centre + old.scale * centre, scale=old.scale * scale, span=span)
        return replace(self, signals=signals)


def spans_from(starts: Ints, stop: int) -> list[Span]:
    return list(zip(starts.tolist(), [*starts[1:].tolist(), stop], strict=True))


def too_short(record: Record, needed: int, usable: int) -> InputError:
    rows = len(record.log)
    has = (
        f"has {rows:,}"
        if usable >= rows or rows < needed
        else f"has {rows:,}, of which gaps leave about {usable:,}"
    )
    return InputError(f"The record is too short: this model needs at least {needed:,} rows, and it {has}.")


def read_record(
    u: Any, y: Any, time: Any, dt: float | None, *, centred: bool, scaled_outputs: bool, drops_glitches: bool
) -> Record:
    """`u`, `y` and `time` each hold one recording, or a list of them."""
    if y is None:
        raise InputError("y is needed. For outputs without inputs, pass u=None.")
    us, ys, times = _recordings(u, y, time)
    outputs = names_of(ys[0]) or numbered("y", as_signal(ys[0], "y").shape[1])
    inputs = [] if us[0] is None else names_of(us[0]) or numbered("u", as_signal(us[0], "u").shape[1])
    width = len(outputs) + len(inputs)
    check_names(outputs, inputs)
    raw = Signals(outputs, inputs, np.zeros(width), np.ones(width), np.zeros((2, width)))
    logs = [raw.log(*pair) for pair in zip(us, ys, strict=True)]
    firsts = np.cumsum([0, *map(len, logs)])
    steps = [_time_steps(stamps, like, len(log)) for stamps, like, log in zip(times, ys, logs, strict=True)]
    dt, gaps = _sample_time(steps, None if dt is None else as_number(dt, "dt", above=0))
    starts = np.unique(
        np.concatenate([firsts, *(gap + first for gap, first in zip(gaps, firsts, strict=False))])
    )

    log = logs[0] if len(logs) == 1 else np.vstack(logs)
    notes = []
    # This comes first, since a sentinel such as 9.9e37 would leave the standardised values no digits.
    for column, rows in find_glitches(log, len(outputs), starts[:-1]).items():
        notes.append(
            describe(raw.names[column], column < len(outputs), rows, log[rows, column], drops_glitches)
        )
        if drops_glitches:
            log[rows, column] = np.nan
    centre, scale, span = _standardise_all(log, raw.names, centred, 0 if scaled_outputs else len(outputs))
    signals = Signals(outputs, inputs, centre, scale, span, dt)
    return Record(
        signals, log, ~np.isnan(log[:, : len(outputs)]), starts[:-1], np.unique(firsts)[:-1], tuple(notes)
    )


def check_names(outputs: list[str], inputs: list[str]) -> None:
    if not outputs:
        raise InputError("y has no columns.")
    if len(outputs) + len(inputs) > MAX_SIGNALS:
        raise InputError(
            f"There are {len(inputs):,} inputs and {len(outputs):,} outputs; the limit is {MAX_SIGNALS} "
            "together. Time must run down the rows."
        )
    if repeated := sorted({name for name in outputs + inputs if (outputs + inputs).count(name) > 1}):
        raise InputError(f"{repeated[0]!r} names more than one input or output.")


def _standardise_all(
    log: Floats, names: list[str], centred: bool, n_as_given: int
) -> tuple[Floats, Floats, Floats]:
    centre, scale, span = np.zeros(len(names)), np.ones(len(names)), np.zeros((2, len(names)))
    for index, name in enumerate(names if len(log) else []):
        centre[index], scale[index], span[:, index] = _standardise(
            log[:, index], name, centred, index < n_as_given
        )
    return centre, scale, span


def _standardise(column: Floats, name: str, centred: bool, as_given: bool) -> tuple[float, float, Floats]:
    """Standardise a column in place. Returns its centre, its scale and its new range."""
    missing = np.isnan(column)
    values = column[~missing] if missing.any() else column.copy()
    if not values.size:
        raise InputError(f"{name} has no values.")
    ends = np.array([values.min(), values.max()])
    if as_given:
        return 0.0, 1.0, ends
    size = float(np.abs(ends).max()) or 1.0
    if ends[1] - ends[0] <= 1e-14 * size:  # constant but for rounding
        column[~missing] = ends[1] = ends[0]
        centre, scale = ends[0] * centred, size
    else:
        centre = float(values.mean()) * centred
        values -= centre
        values /= size  # so that the squares neither overflow nor vanish
        # Not by BLAS, whose threads take longer to wake than this takes.
        scale = size * float(np.sqrt(np.einsum("i,i", values, values) / len(values)))
    column -= centre
    column /= scale
    return centre, scale, (ends - centre) / scale


def _recordings(u: Any, y: Any, time: Any) -> tuple[list[Any], list[Any], list[Any]]:
    if not _is_several(u, y):
        return [u], [y], [time]
    for name, given in (("u", u), ("time", time)):
        if given is not None and (not isinstance(given, list | tuple) or len(given) != len(y)):
            raise InputError(f"y is a list of {len(y)} recordings, so {name} must be a list of {len(y)} too.")
    absent = [None] * len(y)
    return absent if u is None else list(u), list(y), absent if time is None else list(time)


def _is_several(u: Any, y: Any) -> bool:
    """Whether y is a list of recordings, as against a list of rows."""
    if not isinstance(y, list | tuple) or not y:
        return False
    if is_table(y[0]) or as_floats(y[0], "y").ndim == 2:
        return True
    if not all(hasattr(item, "__len__") and np.ndim(item) for item in y):
        return False
    lengths = [len(item) for item in y]
    if (
        isinstance(u, list | tuple)
        and [len(item) if hasattr(item, "__len__") else 1 for item in u] != lengths
    ):
        return len(u) == len(y) and max(lengths) > MAX_SIGNALS
    if u is not None and 8 < min(lengths) == max(lengths) <= min(len(y), MAX_SIGNALS):
        raise InputError(
            f"y could be {len(y):,} recordings of {lengths[0]} rows, or {len(y):,} rows of {lengths[0]} "
            "outputs. Give rows as one array, or each recording as an array of shape (rows, 1)."
        )
    return max(lengths) > max(len(y), 8) or (len(set(lengths)) > 1 and max(lengths) > 8)


def _time_steps(time: Any, like: Any, rows: int) -> Floats:
    """The intervals between a recording's time stamps, which a pandas index of dates also gives."""
    index: Any = getattr(like, "index", None)
    if time is None and getattr(getattr(index, "dtype", None), "kind", "") in ("M", "m"):
        time = index
    if time is None:
        return np.empty(0)
    array = np.asarray(time)
    if array.ndim > 1 and array.size == len(array):
        time = array = array.ravel()
    if array.shape != (rows,):
        raise InputError(f"time must hold one stamp for each of the {rows:,} rows, not shape {array.shape}.")
    if array.dtype.kind in "Mm":
        stamps = (array - array[:1]) / np.timedelta64(1, "s")
    elif array.dtype.kind in "OU":
        import polars as pl

        from hedgeprobe.tables.times import time_values

        stamps = time_values(pl.Series("time", array.tolist(), strict=False)).values
    else:
        stamps = as_floats(array, "time")
    require_finite(stamps, "time")
    steps = np.diff(stamps)
    if (steps <= 0).any():
        raise InputError(
            f"Time does not advance from data row {np.argmax(steps <= 0) + 1} to the next. Sort the rows, "
            "give separate recordings separately, or leave the stamps out and give dt."
        )
    return steps


def _sample_time(steps: list[Floats], dt: float | None) -> tuple[float | None, list[Ints]]:
    """The sample time, and the rows of each recording that follow a gap."""
    if not any(map(len, steps)):
        return dt, []
    usual = float(np.median(np.concatenate(steps)))
    for index, each in enumerate(steps):
        if len(each) > 8 and not 0.8 < np.median(each) / usual < 1.25:
            raise InputError(
                f"Recording {index + 1} is sampled every {np.median(each):g} and others every {usual:g}. "
                "Resample them to one rate."
            )
    gaps = []
    for each in steps:
        # A stamp that is merely late is made up for by the intervals beside it.
        padded = np.pad(each, 1, constant_values=usual)
        gaps.append((each > 1.5 * usual) & (padded[:-2] + each + padded[2:] > 3.6 * usual))
    found = float(np.concatenate([each[~gap] for each, gap in zip(steps, gaps, strict=True)]).mean())
    if dt is not None and not 0.9 < dt / found < 1.1:
        raise InputError(f"dt is {dt:g}, but the time stamps are {found:g} apart.")
    return dt or float(f"{found:.12g}"), [np.flatnonzero(gap) + 1 for gap in gaps]


def hold_missing(columns: Floats, first: Floats) -> None:
    """Replace each NaN, in place, by the value before it, or by `first` where there is none."""
    missing = np.isnan(columns)
    for index in np.flatnonzero(missing.any(axis=0)) if missing.any() else ():
        values = np.append(first[index], columns[:, index])
        latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
        columns[:, index] = values[latest[1:]]
