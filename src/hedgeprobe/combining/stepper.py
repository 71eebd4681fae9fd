"""An engine and one state, with everything for a single row made ready, so that a step costs one call."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from struct import Struct
from typing import Any

import numpy as np

from hedgeprobe.combining.engine import Engine, Issued, Schedule
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats, bound
from hedgeprobe.tables.arrays import as_floats, as_row

# One row: forecast and then learned, or only learned.
_FORECAST = Schedule(np.array([0, 1]), np.array([0]))
_LEARN = Schedule(np.array([0, 1]), np.array([-1]))
_UNKNOWN = np.array([math.nan])
_FLOATS = {float, np.float64}


class Stepper:
    def __init__(self, engine: Engine, state: Floats) -> None:
        self.engine, self.state = engine, state
        self.forecasts = np.zeros((1, len(engine.quantiles), engine.n_experts))
        self._levels = self.forecasts[0] if len(engine.quantiles) > 1 else self.forecasts[0, 0]
        self._shape, self._outcome = (engine.n_experts,), np.array([math.nan])
        # Looking through bytes is twenty times faster than `any` on an array.
        self._flags, blank = bytearray(engine.n_experts + 1), engine.blank(1)
        flags = np.frombuffer(self._flags, np.bool_).reshape(1, -1)
        self.out = Issued(blank.forecast, blank.radius, flags, blank.weights)
        self._scratch = engine.scratch()
        self._plain_length = engine.n_experts if engine.n_experts and len(engine.quantiles) == 1 else None
        self._pack = partial(Struct(f"{engine.n_experts}d").pack_into, self.forecasts.data, 0)

    def _prepared(self, schedule: Schedule, outcome: Floats, intervals: bool = True) -> Callable[[], None]:
        arrays = self.state, self._scratch, schedule, self.forecasts, outcome, self.out
        return self.engine.prepared(*arrays, intervals=intervals, bind=bound)

    _forecast = cached_property(lambda self: self._prepared(_FORECAST, _UNKNOWN, intervals=False))
    _with_interval = cached_property(lambda self: self._prepared(_FORECAST, _UNKNOWN))
    _learn = cached_property(lambda self: self._prepared(_LEARN, self._outcome))
    _issue_and_learn = cached_property(lambda self: self._prepared(_FORECAST, self._outcome))
    _check = cached_property(lambda self: self.engine.checker(self.forecasts, self._outcome, bound))

    def __reduce__(self) -> tuple[Any, ...]:
        return Stepper, (self.engine, self.state)

    def load(self, row: Any, outcome: float) -> None:
        """Check a row, of one value for each expert or one for each of its quantiles, and copy it in."""
        # Plain floats need none of the conversions that would take most of a step's time.
        if type(row) is list and len(row) == self._plain_length and _FLOATS.issuperset(map(type, row)):
            self._pack(*row)
        elif (values := as_floats(row, "row")).shape == self._shape:
            self._levels[...] = values
        elif values.shape == (*self._shape, len(self.engine.settings.quantiles)):
            self.forecasts[0] = values.T
        elif self.engine.n_experts:
            self._levels[...] = as_row(values, "row", self.engine.n_experts)
        else:
            raise InputError("This combiner has no experts yet. Give it n_experts, or rows by name.")
        if self.engine.checks_values:
            self._outcome[0] = outcome
            self._check()

    def forecast(self, interval: bool = False) -> Floats:
        """Issue the loaded row, into `out`."""
        if 1 in self._flags:
            self.out.flags[:] = False
        (self._with_interval if interval else self._forecast)()
        return self.out.forecast

    def learn(self, outcome: float, issue: bool = False) -> bool:
        """Learn the loaded row, and say whether a value was flagged.

        Intervals learn from the one in `out`, or with `issue` from the one that the row would get now.
        """
        if 1 in self._flags:
            self.out.flags[:] = False
        self._outcome[0] = outcome
        (self._issue_and_learn if issue else self._learn)()
        return 1 in self._flags

    def weights(self) -> Floats:
        """(1 or quantiles, experts), for a row in which all experts agree."""
        engine, out = self.engine, self.engine.blank(1, weights=True)
        engine.prepared(
            self.state, engine.scratch(), _FORECAST, np.zeros_like(self.forecasts), _UNKNOWN, out
        )()
        return out.weights[0]
