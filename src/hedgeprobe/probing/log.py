"""Everything that an experiment applied and measured."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.posterior import LARGEST
from hedgeprobe.kernels.probing.limits import record
from hedgeprobe.tables.arrays import as_matrix

if TYPE_CHECKING:
    import polars as pl


class Log:
    """Row t pairs the input u[t] with the output y[t] that was measured before u[t] acted.

    So a recording of n steps has n + 1 rows. Its first y is NaN unless it was given, and its last u is the
    input that the rig was left holding. `starts` lists the first row of each unbroken recording.
    """

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        self.starts: list[int] = []
        self.n_inputs, self.n_outputs = n_inputs, n_outputs
        self._rows = np.empty((256, n_inputs + n_outputs))
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __repr__(self) -> str:
        return f"Log({len(self):,} rows in {len(self.starts)} recording{'s' * (len(self.starts) != 1)})"

    @property
    def u(self) -> Floats:
        """The inputs, with shape (rows, n_inputs)."""
        return self._rows[: self._length, : self.n_inputs].copy()

    @property
    def y(self) -> Floats:
        """The outputs, with shape (rows, n_outputs). NaN marks a missed measurement."""
        return self._rows[: self._length, self.n_inputs :].copy()

    @property
    def held(self) -> Floats:
        """A view of the input that the rig is holding."""
        return self._rows[self._length - 1, : self.n_inputs]

    def samples(self, first: int) -> tuple[Floats, Floats]:
        """The outputs from this row on, each with the input of the row before it."""
        rows = np.arange(first, self._length)
        inputs = self._rows[rows - 1, : self.n_inputs]
        inputs[rows == 0] = np.nan
        return inputs, self._rows[rows, self.n_inputs :]

    def recordings(self) -> Iterator[tuple[Floats, Floats]]:
        """The (u, y) of each unbroken recording."""
        u, y = self.u, self.y
        for first, end in pairwise([*self.starts, len(self)]):
            yield u[first:end], y[first:end]

    def to_polars(self) -> "pl.DataFrame":
        """Columns recording, step, u1, u2, ... and y1, y2, ..."""
        import polars as pl

        rows = np.arange(len(self))
        recording = np.searchsorted(self.starts, rows, side="right")
        columns = {"recording": recording, "step": rows - np.array(self.starts, dtype=int)[recording - 1]}
        for letter, values in (("u", self.u), ("y", self.y)):
            columns |= {f"{letter}{index + 1}": column for index, column in enumerate(values.T)}
        return pl.DataFrame(columns)

    def add_recording(self, u: Floats, y: Floats) -> None:
        """Start a recording with these rows."""
        require_samples(u, y)
        self._reserve(len(u))
        self._rows[self._length : self._length + len(u)] = np.hstack([u, y])
        self.starts.append(self._length)
        self._length += len(u)

    def add_step(self, u: Floats, y: Floats) -> None:
        """Note that u was applied and then y was measured."""
        if not record(self._rows, self._length, u, y):
            require_samples(u, y)
            self._reserve(1)
            record(self._rows, self._length, u, y)
        self._length += 1

    def _reserve(self, count: int) -> None:
        if self._length + count > len(self._rows):
            rows = np.empty((max(2 * self._length, self._length + count), self._rows.shape[1]))
            rows[: self._length] = self._rows[: self._length]
            self._rows = rows


def require_samples(u: Floats, y: Floats) -> None:
    """Inputs must be known; outputs may be NaN, but not infinite."""
    for bad in u[~(abs(u) <= LARGEST)]:
        raise InputError(f"An applied input is {bad}; it must be finite and at most {LARGEST:g} in size.")
    for bad in y[abs(y) > LARGEST]:
        raise InputError(f"An output is {bad}; it must be at most {LARGEST:g} in size, or NaN if missed.")


def as_recordings(past: Any, n_inputs: int, n_outputs: int) -> list[tuple[Floats, Floats]]:
    """An earlier log, given as (u, y), as a list of such pairs or as a `Log`."""
    if isinstance(past, Log):
        past = list(past.recordings())
    pairs = [] if past is None else past if isinstance(past, list) else [past]
    if not all(isinstance(pair, tuple) and len(pair) == 2 for pair in pairs):
        raise InputError("past must be a tuple (u, y), a list of such tuples, or an experiment's log.")
    recordings = [(as_matrix(u, "past u", n_inputs), as_matrix(y, "past y", n_outputs)) for u, y in pairs]
    for u, y in recordings:
        if len(u) != len(y):
            raise InputError(f"past u has {len(u)} rows and past y has {len(y)}; they must match.")
        require_samples(u, y)
    return [(u, y) for u, y in recordings if len(u)]
