"""An engine and one state, with everything for a single row made ready, so that a step costs one call."""

import math
from typing import Any

import numpy as np

from hedgeprobe.combining.engine import Engine, Issued, Schedule
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats, as_row

_FORECAST = Schedule(np.array([0, 1]), np.array([0]))
_LEARN = Schedule(np.array([0, 1]), np.array([-1]))


def _is_plain_list(row: Any) -> bool:
    """A list of floats needs none of the checks that take most of a step's time."""
    return type(row) is list and set(map(type, row)) == {float}


class Stepper:
    def __init__(self, engine: Engine, state: Floats) -> None:
        self.engine, self.state = engine, state
        self.forecasts = np.zeros((1, len(engine.quantiles), engine.n_experts))
        self._levels = self.forecasts[0] if len(engine.quantiles) > 1 else self.forecasts[0, 0]
        self._shape, self._outcome = (engine.n_experts,), np.array([math.nan])
        # Looking through bytes is twenty times faster than `any` on an array.
        self._flags, blank = bytearray(engine.n_experts + 1), engine.blank(1)
        flags = np.frombuffer(self._flags, np.bool_).reshape(1, -1)
        self.out, scratch = Issued(blank.forecast, blank.radius, flags, blank.weights), engine.scratch()
        self._forecast = engine.prepared(
            state, scratch, _FORECAST, self.forecasts, np.array([math.nan]), self.out
        )
        self._learn = engine.prepared(state, scratch, _LEARN, self.forecasts, self._outcome, self.out)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, (self.engine, self.state)

    def load(self, row: Any, outcome: float) -> None:
        """Check a row, of one value for each expert or one for each of its quantiles, and copy it in."""
        values = as_floats(np.array(row) if _is_plain_list(row) else row, "row")
        if values.shape == self._shape:
            self._levels[...] = values
        elif values.shape == (*self._shape, len(self.engine.settings.quantiles)):
            self.forecasts[0] = values.T
        elif self.engine.n_experts:
            self._levels[...] = as_row(values, "row", self.engine.n_experts)
        else:
            raise InputError("This combiner has no experts yet. Give it n_experts, or rows by name.")
        if self.engine.checks_values:
            self.engine.check(self.forecasts, np.array([outcome]))

    def forecast(self) -> Floats:
        """Issue the loaded row, into `out`."""
        if 1 in self._flags:
            self.out.flags[:] = False
        self._forecast()
        return self.out.forecast

    def learn(self, outcome: float) -> bool:
        """Learn the loaded row, for which `out` holds any interval. Says whether a value was flagged."""
        if 1 in self._flags:
            self.out.flags[:] = False
        self._outcome[0] = outcome
        self._learn()
        return 1 in self._flags

    def weights(self) -> Floats:
        """(1 or quantiles, experts), for a row in which all experts agree."""
        engine, out = self.engine, self.engine.blank(1, weights=True)
        agreed, unknown = np.zeros_like(self.forecasts), np.array([math.nan])
        engine.prepared(self.state, engine.scratch(), _FORECAST, agreed, unknown, out)()
        return out.weights[0]
