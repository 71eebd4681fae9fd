"""The learners of many series as one matrix of states, and the runs that carry them forward."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from statistics import NormalDist
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.combining.catalogue import RULES
from hedgeprobe.combining.settings import MAX_EXPERTS, Settings
from hedgeprobe.combining.threads import in_parallel
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.combining import checks, conformal, history
from hedgeprobe.kernels.combining.drivers import driver_of, learner_size, work_size
from hedgeprobe.kernels.combining.losses import LOSSES
from hedgeprobe.kernels.combining.rule import Fields, nested, width_of
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.tables.arrays import as_count

MAX_LEARNED_VALUES = 1_000_000  # experts times quantiles
# A thread takes whole series, about this many values at a time, which stay in its cache.
_BLOCK = 200_000


class Blocks(Protocol):
    """Forecasts as (rows, 1 or quantiles, experts). An array will do; a table is gathered slice by slice."""

    def __getitem__(self, rows: slice, /) -> Floats: ...


@dataclass(frozen=True)
class Schedule:
    """Series s holds rows offsets[s] to offsets[s + 1], which are forecast in order and learned in order.

    Before row t is forecast, the first known[t] rows of its series are learned. A negative count means that
    the row is not forecast. The rest are learned at the end; to hold one back, make its outcome NaN.
    """

    offsets: Ints
    known: Ints

    def blocks(self, rows_each: int) -> Iterator[tuple[slice, slice]]:
        """Runs of whole series with about that many rows, as (series, rows)."""
        firsts = self.offsets.searchsorted(np.arange(0, len(self.known), max(rows_each, 1)))
        for first, end in pairwise(sorted({0, *firsts.tolist(), len(self.offsets) - 1})):
            yield slice(first, end), slice(int(self.offsets[first]), int(self.offsets[end]))


@dataclass(frozen=True)
class Issued:
    """What a run gives for each row. NaN marks a row with no forecast."""

    forecast: Floats
    """(rows, 1 or quantiles)"""
    radius: Floats
    """(rows, levels): each interval is the forecast plus and minus this."""
    flags: NDArray[np.bool_]
    """(rows, experts + 1): the absurd or infinite forecasts, then the outcome."""
    weights: Floats
    """(rows, 1 or quantiles, experts) if they were asked for, and otherwise without rows."""

    def __getitem__(self, rows: slice) -> "Issued":
        return Issued(self.forecast[rows], self.radius[rows], self.flags[rows], self.weights[rows])


class Engine:
    """One rule and loss for a fixed number of experts. It holds no state; a series' state is a row."""

    def __init__(self, settings: Settings, n_experts: int) -> None:
        self.settings, self.entry = settings, RULES[settings.rule]
        self.n_experts = as_count(n_experts, "The number of experts", least=0, most=MAX_EXPERTS)
        self.quantiles = settings.quantiles or (0.5,)
        as_count(n_experts * len(self.quantiles), "Experts times quantiles", least=0, most=MAX_LEARNED_VALUES)
        self._learner_size = learner_size(self.entry.kernel, n_experts)
        self._intervals_at = self._learner_size * len(self.quantiles)
        self.width = self._intervals_at + (conformal.STRETCHES + len(settings.level) if settings.level else 0)
        self._driver = driver_of(self.entry.kernel, self.entry.guarded)

        normal, clip = NormalDist(), settings.clip and not self.entry.convex
        shared = (
            settings.gradient,
            self.entry.variant,
            clip,
            settings.guard and self.entry.guarded and settings.loss != "log",
            not self.entry.convex,
        )
        scores = [(quantile, normal.inv_cdf(quantile)) for quantile in self.quantiles]
        self._goals = np.array(
            [(LOSSES.index(settings.loss), q, z, normal.pdf(z), *shared) for q, z in scores]
        )
        # For normal errors, the mean absolute error is sqrt(2 / pi) deviations.
        multipliers = [normal.inv_cdf(0.5 + level / 200) * math.sqrt(math.pi / 2) for level in settings.level]
        self._levels = np.column_stack([np.array(settings.level) / 100, multipliers])
        self.checks_values = settings.loss == "log" or self.entry.unit_losses

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.settings, self.n_experts)

    @cached_property
    def fields(self) -> Fields:
        """Each stored array's positions in a state, as (copies, 1 or quantiles, values)."""
        at_rule = history.HEADER + width_of(self.n_experts)
        learner = nested("history", 0, history.fields(self.n_experts))
        learner |= nested("rule", at_rule, self.entry.kernel.fields(self.n_experts))
        starts = np.arange(0, self._intervals_at, self._learner_size)[:, None]
        fields = {name: np.atleast_2d(positions)[:, None] + starts for name, positions in learner.items()}
        if self.settings.level:
            slots = np.split(np.arange(self._intervals_at, self.width)[None, None], [1, 2, 3], axis=2)
            names = "rounds", "mean_error", "streak", "stretches"
            fields |= {f"intervals.{name}": own for name, own in zip(names, slots, strict=True)}
        return fields

    @cached_property
    def _first_state(self) -> Floats:
        state, given = np.zeros(self.width), {"rate": self.settings.rate, "share": self.settings.share}
        for name, value in (*self.entry.kernel.start, *given.items()):
            if value is not None:
                state[self.fields[f"rule.{name}"]] = value
        return state

    def fresh(self, n_series: int) -> Floats:
        """States that have learned nothing."""
        states = _aligned_zeros(n_series * self.width).reshape(n_series, self.width)
        states[:] = self._first_state
        return states

    def export(self, states: Floats) -> dict[str, Floats]:
        """The states as named arrays of (series, 1 or quantiles, values)."""
        return {name: states.take(positions[0], axis=1) for name, positions in self.fields.items()}

    def rebuild(self, arrays: Mapping[str, Floats], n_experts: int | None = None) -> Floats:
        """States from `export`, by an engine with these settings and `n_experts`, the first of ours."""
        source = self if n_experts in (None, self.n_experts) else Engine(self.settings, n_experts or 0)
        n_series = len(arrays.get("history.rounds", ()))
        shapes = {name: (n_series, *positions.shape[1:]) for name, positions in source.fields.items()}
        if shapes != {name: np.shape(array) for name, array in arrays.items()}:
            raise InputError("The saved state does not fit its rule and experts.")
        # One gather along each row is several times faster than a scatter for each field.
        flat = [np.reshape(arrays[name], (n_series, math.prod(shapes[name][1:]))) for name in self.fields]
        origin, at = np.full(self.width, -1), 0
        for (name, positions), values in zip(self.fields.items(), flat, strict=True):
            kept = min(positions.shape[2], shapes[name][2])
            origin[positions[:, :, :kept]] = np.arange(at, at + values.shape[1]).reshape(shapes[name][1:])[
                :, :kept
            ]
            at += values.shape[1]
        origin[origin < 0] = at  # what is not stored comes from a column of zeros
        flat.append(np.zeros((n_series, 1)))
        states, each = np.empty((n_series, self.width)), _BLOCK // self.width + 1
        for start in range(0, n_series, each):  # the fields may be strided views of one buffer
            rows = slice(start, start + each)
            packed = np.concatenate([values[rows] for values in flat], axis=1, dtype=np.float64)
            if np.isnan(packed).any():
                raise InputError("The saved state holds NaN.")
            packed.take(origin, axis=1, out=states[rows], mode="clip")
        return states

    def widened(self, states: Floats, n_experts: int) -> tuple["Engine", Floats]:
        """The engine and states for more experts, the new ones last and missing until now."""
        wider = Engine(self.settings, n_experts)
        return wider, wider.rebuild(self.export(states), self.n_experts)

    def blank(self, n_rows: int, weights: bool = False) -> Issued:
        shape = (n_rows, len(self.quantiles))
        return Issued(
            np.full(shape, np.nan),
            np.full((n_rows, len(self._levels)), np.nan),
            np.zeros((n_rows, self.n_experts + 1), np.bool_),
            np.zeros((n_rows * weights, shape[1], self.n_experts)),
        )

    def scratch(self) -> Floats:
        return _aligned_zeros(work_size(self.entry.kernel, self.n_experts))

    def check(self, forecasts: Floats, outcomes: Floats) -> None:
        """Refuse values that the loss or the rule cannot take."""
        if self.checks_values:
            self.checker(*(np.require(values, np.float64, ["C", "W"]) for values in (forecasts, outcomes)))()

    def checker(self, forecasts: Floats, outcomes: Floats, bind: Any = partial) -> Callable[[], None]:
        """A call that does `check`, with whatever these contiguous arrays then hold."""
        unit_levels = np.array(self.quantiles if self.entry.unit_losses else ())
        search = bind(
            checks.first_refused, LOSSES.index(self.settings.loss), unit_levels, forecasts, outcomes
        )

        def check() -> None:
            fault, value = search()
            if fault == checks.LOSS:
                raise InputError(
                    f"Rule {self.settings.rule!r} needs losses from 0 to 1, and one is {value:g}. "
                    "Rule 'adahedge' takes losses on any scale."
                )
            if fault:
                name = "forecast" if fault == checks.FORECAST else "outcome"
                raise InputError(f"The log loss needs values from 0 to 1, and one {name} is {value:g}.")

        return check

    def run(
        self,
        forecasts: Blocks,
        outcomes: Floats,
        schedule: Schedule,
        states: Floats | None = None,
        issued: Issued | None = None,
        threads: int | None = None,
        progress: Callable[[float, float], None] | None = None,
        keep: bool = True,
    ) -> Issued:
        """Take every series through its schedule, from `states`, which are updated in place, or from nothing.

        `issued` is a `blank` to fill. Intervals learn from a row that is not forecast here only if its
        earlier forecast and radius are already in `issued`. Without `keep`, `states` stay as they were.
        """
        out = self.blank(len(outcomes)) if issued is None else issued
        longest = len(outcomes) // max(len(schedule.offsets) - 1, 1) or 1
        blocks = list(schedule.blocks(_BLOCK // (self.n_experts + 1 + self.width // longest)))
        for _, rows in blocks if self.checks_values else ():
            self.check(forecasts[rows], outcomes[rows])

        def run_block(block: tuple[slice, slice]) -> int:
            series, rows = block
            own = self.fresh(series.stop - series.start) if states is None else states[series]
            own = own if keep else own.copy()
            part = Schedule(
                schedule.offsets[series.start : series.stop + 1] - rows.start, schedule.known[rows]
            )
            writable = np.require(outcomes[rows], np.float64, ["C", "W"])  # one compilation serves all tables
            self.prepared(own, self.scratch(), part, forecasts[rows], writable, out[rows])()
            return rows.stop

        for done in in_parallel(run_block, blocks, threads):
            if progress:
                progress(done, len(outcomes))
        return out

    def prepared(
        self,
        states: Floats,
        scratch: Floats,
        schedule: Schedule,
        forecasts: Floats,
        outcomes: Floats,
        out: Issued,
        intervals: bool = True,
        bind: Any = partial,
    ) -> Callable[[], None]:
        """A call that does `run` on this thread, with whatever these checked, contiguous arrays then hold."""
        rows = (schedule.offsets, schedule.known, forecasts, outcomes, out.forecast)
        combine = bind(self._driver, states, scratch, self._goals, *rows, out.weights, out.flags)

        if self.settings.level and intervals:
            own = states, self._intervals_at, self._levels
            add_intervals = bind(conformal.run_intervals, *own, *rows, out.radius, out.flags)

            def with_intervals() -> None:
                combine()
                add_intervals()

            return with_intervals

        def without_crossing() -> None:
            combine()
            if len(out.weights) and forecasts.shape[1] == 1:  # the weights can move with their forecast
                order = np.argsort(out.forecast, axis=1, kind="stable")[:, :, None]
                out.weights[:] = np.take_along_axis(out.weights, order, axis=1)
            out.forecast.sort(axis=1)

        return without_crossing if len(self.quantiles) > 1 else combine

    def offsets_of(self, forecasts: Blocks, issued: Issued) -> Floats:
        """Each issued forecast less its weights times the experts' forecasts."""
        offsets, rows_each = issued.forecast.copy(), _BLOCK // (self.n_experts + 1) + 1
        if self.entry.convex and len(self.quantiles) == 1:
            return np.where(np.isnan(offsets), np.nan, 0.0)
        for start in range(0, len(offsets), rows_each):
            rows = slice(start, start + rows_each)
            weights = issued.weights[rows]
            offsets[rows] -= (weights * np.where(weights != 0, forecasts[rows], 0.0)).sum(axis=2)
        return offsets


@lru_cache(16)
def engine_for(settings: Settings, n_experts: int) -> Engine:
    """Shared between calls, since making one takes longer than combining a hundred rows."""
    return Engine(settings, n_experts)


def _aligned_zeros(size: int) -> Floats:
    """Starting on a cache line. A vector that straddles two is slow to read back."""
    padded = np.zeros(size + 8)
    return padded[-padded.__array_interface__["data"][0] % 64 // 8 :][:size]
