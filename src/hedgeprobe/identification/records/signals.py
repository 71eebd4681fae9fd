"""The names, units and ranges of a model's signals, and callers' data in those terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats, as_matrix
from hedgeprobe.tables.frames import as_frame, column_reader, is_table, table_like

LARGEST = 1e150
MAX_SIGNALS = 200


def as_signal(values: Any, name: str, columns: int | None = None) -> Floats:
    """Samples down the rows, with NaN for a missing one."""
    matrix = as_matrix(values, name, columns)
    if matrix.size and max(np.fmax.reduce(matrix, None), -np.fmin.reduce(matrix, None)) > LARGEST:
        index = np.argwhere(np.abs(matrix) > LARGEST)[0].tolist()
        raise InputError(f"{name}{index} is {matrix[tuple(index)]}. Mark a missing sample with NaN.")
    return matrix


def names_of(values: Any) -> list[str] | None:
    """The names that a table or a series carries."""
    if is_table(values):
        return [str(name) for name in as_frame(values).columns]
    name = getattr(values, "name", None)
    return [name] if isinstance(name, str) and name else None


def numbered(letter: str, count: int) -> list[str]:
    return [f"{letter}{index + 1}" for index in range(count)]


def _plain(values: Any) -> list[Any]:
    """The items of what may be one row, or else none."""
    if type(values) is np.ndarray:
        return values.tolist() if values.ndim == 1 and len(values) <= MAX_SIGNALS else []
    return [values] if isinstance(values, float) else values if type(values) is list else []


@dataclass(frozen=True, eq=False)
class Signals:
    """Arrays have one entry per column of a log: the outputs, then the inputs."""

    outputs: list[str]
    inputs: list[str]
    centre: Floats
    scale: Floats
    span: Floats
    """The least and greatest standardised value seen in the fit, shape (2, columns)."""
    dt: float | None = None

    @property
    def names(self) -> list[str]:
        return self.outputs + self.inputs

    def read(self, values: Any, name: str, names: list[str]) -> Floats:
        """A caller's inputs or outputs. A table's columns are matched by name, if the model has names."""
        if not is_table(values):
            return as_signal(values, name, len(names))
        frame = as_frame(values, name)
        columns = {str(column): column for column in frame.columns}
        absent = [each for each in names if each not in columns]
        if absent and names not in (numbered("u", len(names)), numbered("y", len(names))):
            raise unknown(f"column of {name}", absent[0], columns)
        chosen = values if absent else np.transpose([*map(column_reader(frame), map(columns.get, names))])
        return as_signal(chosen, name, len(names))

    def log(self, u: Any, y: Any, last: int = 0) -> Floats:
        """Standardised rows from a caller's data, or just the `last`. With y=None the outputs are NaN."""
        n_outputs = len(self.outputs)
        outputs = None if y is None else self.read(y, "y", self.outputs)
        if self.inputs and u is None:
            raise InputError(f"u is needed: the model has the inputs {', '.join(self.inputs)}.")
        if not self.inputs and outputs is not None and (u is None or is_table(u)):
            u = np.empty((len(outputs), 0))
        inputs = self.read(u, "u", self.inputs)
        if outputs is not None and len(outputs) != len(inputs):
            raise InputError(f"u has {len(inputs):,} rows and y has {len(outputs):,}; they must match.")
        log = np.empty((len(inputs[-last:]), len(self.centre)))
        columns = [*([np.nan] * n_outputs if outputs is None else outputs[-last:].T), *inputs[-last:].T]
        for line, column, (centre, scale) in zip(log.T, columns, self._units, strict=True):
            np.divide(column - centre, scale, out=line)
        return log

    def rows(self, u: Any, y: Any) -> Floats:
        """One row or several, in the caller's units. A flat sequence is one row, if it can be."""
        if y is None:
            raise InputError("y is needed. Mark a missing measurement with NaN.")
        if self.inputs and u is None:
            raise InputError(f"u is needed: the model has the inputs {', '.join(self.inputs)}.")
        outputs = self._flat_or_rows(y, "y", self.outputs)
        inputs = self._flat_or_rows(u, "u", self.inputs) if self.inputs else outputs[:, :0]
        if len(outputs) != len(inputs):
            raise InputError(f"u has {len(inputs):,} rows and y has {len(outputs):,}; they must match.")
        return np.concatenate([outputs, inputs], axis=1)

    def plain_row(self, u: Any, y: Any) -> list[float] | None:
        """One standardised row, if it comes as floats that need no closer look. On so few, NumPy is slow."""
        outputs, inputs = _plain(y), _plain(u)
        if len(outputs) != len(self.outputs) or len(inputs) != len(self.inputs):
            return None
        row = outputs + inputs
        for index, (centre, scale) in enumerate(self._units):
            if not isinstance(value := row[index], float) or abs(value) > LARGEST:
                return None
            row[index] = (value - centre) / scale
        return row

    @cached_property
    def _units(self) -> list[tuple[float, float]]:
        return list(zip(self.centre.tolist(), self.scale.tolist(), strict=True))

    def _flat_or_rows(self, values: Any, name: str, names: list[str]) -> Floats:
        if not isinstance(values, np.ndarray | float | list):
            if is_table(values):
                return self.read(values, name, names)
            if hasattr(values, "keys") and set(names) <= set(values.keys()):  # a dict, or a pandas row
                values = [values[each] for each in names]
        array = as_floats(values, name)
        if array.ndim > 1 or (len(names) == 1 and array.size != 1):
            return as_signal(array, name, len(names))
        if array.size == len(names) and not any(abs(value) > LARGEST for value in array.ravel().tolist()):
            return array.reshape(1, -1)
        return as_signal(array.reshape(1, -1), name, len(names))

    def restore(self, outputs: Floats, like: Any = None) -> Any:
        """Standardised outputs in the caller's units, and as a table if `like` is one."""
        values = outputs * self.scale[: len(self.outputs)] + self.centre[: len(self.outputs)]
        return table_like(like, dict(zip(self.outputs, values.T, strict=True))) if is_table(like) else values

    @property
    def gains(self) -> Floats:
        """What turns a standardised gain into the caller's units, shape (outputs, inputs)."""
        return self.scale[: len(self.outputs), None] / self.scale[len(self.outputs) :]
