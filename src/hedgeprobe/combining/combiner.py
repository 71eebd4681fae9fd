"""`Combiner`: one series, a row at a time."""

import math
import os
from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hedgeprobe.combining.batch import by_level
from hedgeprobe.combining.engine import Engine, Issued, Schedule
from hedgeprobe.combining.names import is_key
from hedgeprobe.combining.result import Flag, flags_in
from hedgeprobe.combining.saving import Lesson, Snapshot, read_snapshot, write_snapshot
from hedgeprobe.combining.settings import Settings, expert_names
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats, as_row
from hedgeprobe.tables.frames import as_frame, is_table

if TYPE_CHECKING:
    from hedgeprobe.store import StateFile

_FORECAST = Schedule(np.array([0, 1]), np.array([0]))
_LEARN = Schedule(np.array([0, 1]), np.array([-1]))
_UNKNOWN = np.array([math.nan])


class _Stepper:
    """An engine and one state, with arrays for a single row kept ready."""

    def __init__(self, engine: Engine, state: Floats) -> None:
        self.engine, self.state, self.scratch = engine, state, engine.scratch()
        self.flat_shape, self.outcome = (engine.n_experts,), _UNKNOWN.copy()
        # Looking through bytes is twenty times faster than `any` on an array.
        self.flag_bytes, blank = bytearray(engine.n_experts + 1), engine.blank(1)
        flags = np.frombuffer(self.flag_bytes, np.bool_).reshape(1, -1)
        self.out = Issued(blank.forecast, blank.radius, flags, blank.weights)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stepper, (self.engine, self.state)

    def run(self, schedule: Schedule, forecasts: Floats, outcome: float) -> None:
        if 1 in self.flag_bytes:
            self.out.flags[:] = False
        self.outcome[0] = outcome
        self.engine.advance(self.state, self.scratch, schedule, forecasts, self.outcome, self.out)


class Combiner:
    """Combines one row of forecasts at a time, and gives the same numbers as `combine`.

    >>> combiner = Combiner(experts=["arima", "ets"])
    >>> combiner.predict({"arima": 10.0, "ets": 14.0})
    12.0
    >>> combiner.update({"arima": 10.0, "ets": 14.0}, 11.0)

    A row is a sequence in the order of `experts`, or a mapping, pandas series or one-row table by name. A name
    that is left out is missing, and a new one joins. With quantiles, each expert may give one value for each.
    If outcomes come late, call `update` when they come. `delay` is for replays in which they are at hand: each
    update then takes effect that many updates later. The other settings are those of `combine`.
    """

    def __init__(
        self,
        n_experts: int | None = None,
        rule: str = "auto",
        loss: str | None = None,
        delay: int = 0,
        *,
        experts: Iterable[str] | None = None,
        **options: Any,
    ) -> None:
        self.settings = Settings.of(rule, loss, delay, **options)
        self.experts = expert_names(experts, n_experts)
        self.rounds = 0
        """How many updates it has had."""
        self.flags: list[Flag] = []
        """The absurd and infinite values in the row that the last update learned."""
        self._numbered = experts is None and n_experts is not None
        self._waiting: deque[Lesson] = deque()
        engine = Engine(self.settings, len(self.experts))
        self._stepper = _Stepper(engine, engine.fresh(1))

    @property
    def n_experts(self) -> int:
        return len(self.experts)

    @property
    def weights(self) -> Floats:
        """For a row with every expert: (experts,), or (experts, quantiles) before these are sorted."""
        engine, state = self._stepper.engine, self._stepper.state
        out, row = engine.blank(1, weights=True), np.zeros((1, 1, self.n_experts))
        engine.advance(state, engine.scratch(), _FORECAST, row, _UNKNOWN, out, sort=False)
        return out.weights[0].T if len(engine.quantiles) > 1 else out.weights[0, 0]

    def predict(self, row: Any) -> Any:
        """The combined forecast, or an array of quantiles; NaN if no expert gives one. Changes nothing."""
        stepper, forecasts, _ = self._read(row, math.nan)
        stepper.run(_FORECAST, forecasts, math.nan)
        issued = stepper.out.forecast
        return issued.item() if issued.size == 1 else issued[0].copy()

    def interval(self, row: Any) -> tuple[Any, Any]:
        """The prediction interval's ends, or arrays of them for several levels. Changes nothing."""
        if not self.settings.level:
            raise InputError("Intervals need a level, as in Combiner(..., level=90).")
        stepper, forecasts, _ = self._read(row, math.nan)
        stepper.run(_FORECAST, forecasts, math.nan)
        centre, radius = stepper.out.forecast.item(), stepper.out.radius[0]
        radius = radius.item() if len(radius) == 1 else radius
        return centre - radius, centre + radius

    def update(self, row: Any, y: float | None, interval: tuple[Any, Any] | None = None) -> None:
        """Learn a row's outcome. None or NaN teaches nothing.

        If other updates have come since `interval` was called for this row, hand back what it gave, so that
        coverage is measured on the intervals that were used.
        """
        outcome = float(y) if isinstance(y, float) else as_row(y, "y", 1).item()
        stepper, forecasts, names = self._read(row, outcome)
        if self.settings.level or self.settings.delay or interval is not None:
            self._waiting.append(
                Lesson(forecasts.copy(), outcome, *self._issued(stepper, forecasts, interval))
            )
        if names is not self.experts:
            self._stepper, self.experts, self._numbered = stepper, names, False
        self.rounds += 1
        if not self._waiting:
            self._learn(forecasts, outcome)
        else:
            self._learn_overdue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a state file that `hedgeprobe.load` reads."""
        stepper = self._stepper
        snapshot = Snapshot(
            stepper.engine, self.experts, self._numbered, self.rounds, stepper.state, list(self._waiting)
        )
        write_snapshot(path, snapshot)

    @classmethod
    def restore(cls, file: "StateFile", series: Any = None, horizon: int | None = None) -> Self:
        """`series` and `horizon` pick one learner from a file that holds many."""
        snapshot, combiner = read_snapshot(file, series, horizon), cls.__new__(cls)
        combiner.settings, combiner.experts, combiner.flags = snapshot.engine.settings, snapshot.experts, []
        combiner._numbered, combiner.rounds = snapshot.numbered, snapshot.rounds
        combiner._stepper, combiner._waiting = (
            _Stepper(snapshot.engine, snapshot.state),
            deque(snapshot.waiting),
        )
        combiner._learn_overdue()
        return combiner

    def __repr__(self) -> str:
        rule, loss = self.settings.rule, self.settings.loss
        return f"Combiner({self.n_experts:,} experts, rule {rule!r}, {loss} loss, {self.rounds:,} updates)"

    def _learn_overdue(self) -> None:
        while len(self._waiting) > self.settings.delay:
            lesson, out = self._waiting.popleft(), self._stepper.out
            out.forecast[0], out.radius[0] = lesson.centre, lesson.radius
            self._learn(lesson.widened(self.n_experts), lesson.outcome)

    def _learn(self, forecasts: Floats, outcome: float) -> None:
        stepper, self.flags = self._stepper, []
        stepper.run(_LEARN, forecasts, outcome)
        if 1 in stepper.flag_bytes:
            row = self.rounds - 1 - self.settings.delay
            self.flags = flags_in(row, stepper.out.flags[0], self.experts, forecasts[0], outcome)

    def _issued(self, stepper: _Stepper, forecasts: Floats, interval: Any) -> tuple[float, Floats]:
        """The centre and radius of the caller's interval, or else of the one that would be issued now."""
        n_levels = len(self.settings.level)
        if interval is not None:
            ends = as_floats(interval, "interval")
            if ends.size != 2 * n_levels or not n_levels or len(ends) != 2:
                raise InputError(
                    "interval must be the lower and upper ends that `interval` gave for this row."
                )
            lower, upper = ends.reshape(2, n_levels)
            return (lower[0] + upper[0]) / 2, (upper - lower) / 2
        if not n_levels:
            return math.nan, np.empty(0)
        stepper.run(_FORECAST, forecasts, math.nan)
        return stepper.out.forecast.item(), stepper.out.radius[0].copy()

    def _read(self, row: Any, outcome: float) -> tuple[_Stepper, Floats, list[str]]:
        """The row as (1, 1 or quantiles, experts), the experts' names, and a stepper that is wide enough."""
        stepper, names = self._stepper, self.experts
        if type(row) is not np.ndarray and (named := self._by_name(row)) is not None:
            names, row = self._lined_up(named)
            if len(names) > self.n_experts:
                stepper = _Stepper(*stepper.engine.widened(stepper.state, len(names)))
        values = as_floats(row, "row")
        if values.shape == stepper.flat_shape:
            forecasts = values[None, None]
        elif values.shape == (len(names), len(self.settings.quantiles)):
            forecasts = np.ascontiguousarray(by_level(values[None], self.settings.quantiles))
        elif not names:
            raise InputError("This combiner has no experts yet. Give it n_experts, or rows by name.")
        else:
            forecasts = as_row(values, "row", len(names))[None, None]
        if stepper.engine.checks_values:
            stepper.engine.check(forecasts, np.array([outcome]))
        return stepper, forecasts, names

    def _by_name(self, row: Any) -> Mapping[Any, Any] | None:
        if isinstance(row, list | tuple):
            return None
        if isinstance(row, Mapping):
            return row
        if is_table(row):
            frame = as_frame(row, "row")
            if len(frame) != 1:
                raise InputError(f"row must be one row, not {len(frame):,}. `combine` takes whole tables.")
            return dict(zip(frame.columns, frame.row(0), strict=True))
        if hasattr(row, "to_dict") and list(row.index) != list(range(len(row))):  # a pandas series with names
            if not row.index.is_unique:
                raise InputError("row has two forecasts under one name.")
            return row.astype(object).where(row.notna(), None).to_dict()
        return None

    def _lined_up(self, named: Mapping[Any, Any]) -> tuple[list[str], list[Any]]:
        given, names = {str(name): value for name, value in named.items()}, self.experts
        strangers = given.keys() - names
        new = [name for name in given if name in strangers and not is_key(name)] if strangers else []
        if new and self._numbered:
            if len(new) != len(names):
                raise InputError(
                    f"This combiner's {len(names)} experts have no names yet, and the row names {len(new)}."
                )
            names = new
        elif new:
            names = names + new
        values = [given.get(name) for name in names]
        if self.settings.quantiles and any(np.ndim(value) for value in values):
            values = [value if np.ndim(value) else [value] * len(self.settings.quantiles) for value in values]
        return names, values
