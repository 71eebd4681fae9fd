"""`Combiner`: one series, a row at a time."""

import math
import os
from collections import deque
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hedgeprobe.combining.engine import engine_for
from hedgeprobe.combining.names import is_key
from hedgeprobe.combining.result import Flag, flags_in
from hedgeprobe.combining.saving import Lesson, Snapshot, read_snapshot, widened, write_snapshot
from hedgeprobe.combining.settings import Settings, expert_names
from hedgeprobe.combining.stepper import Stepper
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats, as_row
from hedgeprobe.tables.frames import as_frame, is_table

if TYPE_CHECKING:
    from hedgeprobe.store import StateFile


_IN_ORDER = (np.ndarray, list, tuple)
_NO_INTERVAL = math.nan, np.empty(0)


class Combiner:
    """Combines one row of forecasts at a time, and gives the same numbers as `combine`.

    >>> combiner = Combiner(experts=["arima", "ets"])
    >>> combiner.predict({"arima": 10.0, "ets": 14.0})
    12.0
    >>> combiner.update({"arima": 10.0, "ets": 14.0}, 11.0)

    A row is a sequence in the order of `experts`, or a mapping, pandas series or one-row table by name.
    A name that is left out is missing, and a new one joins. With quantiles, an expert may give one for each.
    If outcomes come late, call `update` when they come. `delay` and `horizon` are for replays, with the
    outcomes at hand: each update then waits its turn. The other settings are those of `combine`.
    """

    def __init__(
        self,
        n_experts: int | None = None,
        rule: str = "auto",
        loss: str | None = None,
        delay: int = 0,
        *,
        experts: Iterable[str] | None = None,
        horizon: int = 1,
        **options: Any,
    ) -> None:
        self.settings = Settings.of(rule, loss, delay, **options).ahead(horizon)
        self.experts = expert_names(experts, n_experts)
        self.rounds = 0
        """How many updates it has had."""
        self.flags: list[Flag] = []
        """The absurd and infinite values in the row that the last update learned."""
        self._numbered = experts is None and n_experts is not None
        self._waiting: deque[Lesson] = deque()
        engine = engine_for(self.settings, len(self.experts))
        self._stepper = Stepper(engine, engine.fresh(1))

    @property
    def n_experts(self) -> int:
        return len(self.experts)

    @property
    def weights(self) -> Floats:
        """For a row with every expert: (experts,), or (experts, quantiles) before these are sorted."""
        weights = self._stepper.weights()
        return weights.T if len(weights) > 1 else weights[0]

    def predict(self, row: Any) -> Any:
        """The combined forecast, or an array of quantiles; NaN if no expert gives one. Changes nothing."""
        issued = self._read(row, math.nan)[0].forecast()
        return issued.item() if issued.size == 1 else issued[0].copy()

    def interval(self, row: Any) -> tuple[Any, Any]:
        """The prediction interval's ends, or arrays of them for several levels. Changes nothing."""
        if not self.settings.level:
            raise InputError("Intervals need a level, as in Combiner(..., level=90).")
        stepper = self._read(row, math.nan)[0]
        centre, radius = stepper.forecast(interval=True).item(), stepper.out.radius[0]
        radius = radius.item() if len(radius) == 1 else radius
        return centre - radius, centre + radius

    def update(self, row: Any, y: float | None, interval: tuple[Any, Any] | None = None) -> None:
        """Learn a row's outcome. None or NaN teaches nothing.

        If other updates have come since `interval` was called for this row, hand back what it gave, so that
        coverage is measured on the intervals that were used.
        """
        outcome = float(y) if isinstance(y, float) else as_row(y, "y", 1).item()
        stepper, names = self._read(row, outcome)
        settings = self.settings
        if settings.delay or interval is not None:
            issued = (
                self._issued(stepper, interval) if settings.level or interval is not None else _NO_INTERVAL
            )
            self._waiting.append(Lesson(stepper.forecasts.copy(), outcome, *issued))
        if names is not self.experts:
            self._stepper, self.experts, self._numbered = stepper, names, False
        self.rounds += 1
        if not self._waiting:
            self._learn(outcome, bool(settings.level))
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
            Stepper(snapshot.engine, snapshot.state),
            deque(snapshot.waiting),
        )
        combiner._learn_overdue()
        return combiner

    def __repr__(self) -> str:
        rule, loss = self.settings.rule, self.settings.loss
        return f"Combiner({self.n_experts:,} experts, rule {rule!r}, {loss} loss, {self.rounds:,} updates)"

    def _learn_overdue(self) -> None:
        while len(self._waiting) > self.settings.delay:
            (forecasts, outcome, centre, radius), stepper = self._waiting.popleft(), self._stepper
            if self.settings.level:
                stepper.out.forecast[0], stepper.out.radius[0] = centre, radius
            if forecasts.shape != stepper.forecasts.shape:
                forecasts = widened(forecasts, forecasts.shape[1], self.n_experts)
            stepper.forecasts[...] = forecasts
            self._learn(outcome)

    def _learn(self, outcome: float, issue: bool = False) -> None:
        stepper, self.flags = self._stepper, []
        if stepper.learn(outcome, issue):
            row, outcomes = np.array([self.rounds - 1 - self.settings.delay]), np.array([outcome])
            self.flags = flags_in(row, stepper.out.flags, self.experts, stepper.forecasts, outcomes)

    def _issued(self, stepper: Stepper, interval: Any) -> tuple[float, Floats]:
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
        return stepper.forecast(interval=True).item(), stepper.out.radius[0].copy()

    def _read(self, row: Any, outcome: float) -> tuple[Stepper, list[str]]:
        """A stepper that holds the row, and the experts' names. Both are new if the row adds experts."""
        stepper, names = self._stepper, self.experts
        if type(row) is dict and list(row) == names and not self.settings.quantiles:  # the usual row by name
            row = list(row.values())
        elif not isinstance(row, _IN_ORDER) and (named := self._by_name(row)) is not None:
            names, row = self._lined_up(named)
            if len(names) > stepper.engine.n_experts:
                stepper = Stepper(*stepper.engine.widened(stepper.state, len(names)))
        stepper.load(row, outcome)
        return stepper, names

    def _by_name(self, row: Any) -> Mapping[Any, Any] | None:
        if isinstance(row, dict | Mapping):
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
        given, names = named, self.experts
        if strangers := given.keys() - names:
            given = {str(name): value for name, value in named.items()}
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
        values: list[Any] = [given.get(name) for name in names]
        if self.settings.quantiles and any(np.ndim(value) for value in values):
            values = [value if np.ndim(value) else [value] * len(self.settings.quantiles) for value in values]
        return names, values
