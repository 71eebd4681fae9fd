"""A model that starts from nothing: it keeps its first rows, and finds its structure from them."""

from dataclasses import dataclass, field, replace

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.fitting.request import Request
from hedgeprobe.identification.mixing.tracking import Tracker
from hedgeprobe.identification.records.signals import Signals
from hedgeprobe.kernels.jit import Floats

# The structure is found afresh each time that the rows double, up to about this many.
OPENING_ROWS = 500


@dataclass(eq=False)
class Opening:
    request: Request
    signals: Signals
    """The names and the sample time, with the caller's own units."""
    rows: list[Floats] = field(default_factory=list)
    _fit: tuple[Outcome, Tracker] | None = None
    _fitted: int = 0
    _learned: int = 0

    def __post_init__(self) -> None:
        self.needed = self.request.rows_needed(len(self.signals.outputs), len(self.signals.inputs))

    def add(self, row: Floats) -> None:
        self.rows.append(row)
        if self._checkpoint >= OPENING_ROWS and not self._is_usable():
            # Wait, in bounded memory, for the inputs to move or the measurements to come.
            del self.rows[: -self.needed]
            self._fit, self._fitted = None, 0

    @property
    def is_over(self) -> bool:
        return self._checkpoint >= OPENING_ROWS

    @property
    def _checkpoint(self) -> int:
        doublings = (len(self.rows) // self.needed).bit_length() - 1
        return 0 if doublings < 0 else self.needed << doublings

    def _is_usable(self) -> bool:
        inputs = np.array(self.rows)[:, len(self.signals.outputs) :]
        moved = not inputs.size or (np.fmax.reduce(inputs) > np.fmin.reduce(inputs)).any()
        return bool(moved) and self.fit() is not None

    def fit(self) -> tuple[Outcome, Tracker] | None:
        """The fit at the last doubling, carried on through the rows since. None while they are too few."""
        if self._fitted != self._checkpoint:
            self._fitted = self._learned = self._checkpoint
            outputs, inputs = np.split(
                np.array(self.rows[: self._fitted]), [len(self.signals.outputs)], axis=1
            )
            try:
                record = self.request.read(inputs, outputs, None, self.signals.dt)
                named = replace(record.signals, outputs=self.signals.outputs, inputs=self.signals.inputs)
                self._fit = self.request.fit(replace(record, signals=named))
            except InputError:  # missing samples have left too few rows
                self._fit = None
        if self._fit is not None:
            outcome, tracker = self._fit
            rows = np.reshape(self.rows[self._learned :], (-1, len(self.signals.names)))
            tracker.extend((rows - outcome.signals.centre) / outcome.signals.scale)
            self._learned = len(self.rows)
        return self._fit
