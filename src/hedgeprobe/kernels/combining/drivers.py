"""The driver that takes many series through their schedules, under one rule.

A series' rows are forecast in order and learned in order. `known[t]` says how many of its rows are learned
before row t is forecast; a negative count means that the row is not forecast. Rows that are left are learned at
the end. A row is learned at the weights of that moment, whatever was issued for it, so a learner's state
depends only on the rows that it has learned.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

from hedgeprobe.kernels.combining import guards
from hedgeprobe.kernels.combining.lanes import LANES, filled, part, store
from hedgeprobe.kernels.combining.losses import PERCENTAGE, Goal
from hedgeprobe.kernels.combining.rule import LARGEST, Row, Rule, read_row, width_of
from hedgeprobe.kernels.jit import Floats, Ints, driver, step

# The columns of `goals`, which has a row for each learner of a series: one per quantile.
LOSS, QUANTILE, NORMAL_SCORE, NORMAL_DENSITY, GRADIENT, VARIANT, CLIP, GUARD = range(8)


class Series(NamedTuple):
    """One series' rows, as one of its learners sees them."""

    forecasts: Floats  # (rows, 1 or quantiles, experts)
    outcomes: Floats
    known: Ints
    issued: Floats  # (rows, quantiles)
    weights: Floats  # (rows or 0, quantiles, experts)
    flags: Any  # (rows, experts + 1): absurd forecasts, then the outcome


def learner_size(rule: Rule, n_experts: int) -> int:
    width = width_of(n_experts)
    return guards.HEADER + width + rule.size(width)


def work_size(rule: Rule, n_experts: int) -> int:
    width = width_of(n_experts)
    return 3 * width + rule.room(width)


@step
def _flag_asleep(forecasts: Floats, row: Row, flags: Any) -> None:
    for k in range(len(forecasts)):
        if not row.awake[k] and not math.isnan(forecasts[k]):
            flags[k] = True


@step
def _screen(history: Floats, forecasts: Floats, row: Row, outcome: float, flags: Any) -> Row:
    """The row without its absurd forecasts."""
    floor, ceiling = guards.sensible_forecasts(history, row, outcome)
    row = read_row(forecasts, floor, ceiling, row)
    _flag_asleep(forecasts, row, flags)
    return row


@step
def _judge(
    history: Floats, state: Floats, forecasts: Floats, row: Row, outcome: float, flags: Any
) -> tuple[Row, float, bool]:
    """The row and outcome to learn from, when either looks unusual, and whether the outcome is believed."""
    row = read_row(forecasts, -LARGEST, LARGEST, row)
    if guards.outcome_is_absurd(history, row, outcome):
        if not guards.confirms_shift(history, row, outcome):
            flags[len(forecasts)] = True
            row = _screen(history, forecasts, row, math.nan, flags)
            return row, min(max(outcome, row.low), row.high), False
        # What was learned of the old level would only slow the way to the new one.
        for at in range(0, len(state), LANES):
            store(state, at, filled(0.0))
        return row, outcome, True
    return _screen(history, forecasts, row, outcome, flags), outcome, True


def driver_of(rule: Rule, guarded: bool) -> Callable[..., None]:
    """A guarded rule's state must start as zeros."""
    return _driver(rule.forecast, rule.weigh, rule.learn, rule.size, guarded)


@cache
def _driver(forecast: Any, weigh: Any, learn: Any, size: Any, guarded: bool) -> Callable[..., None]:
    @step
    def record_weights(state: Floats, work: Floats, row: Row, padded: Floats, out: Floats) -> None:
        for at in range(0, len(padded), LANES):
            store(padded, at, filled(0.0))
        weigh(state, work, row, 1.0, padded)
        for k in range(len(out)):
            out[k] = padded[k]

    @step(inline=True)
    def follow(learner: Floats, scratch: Floats, options: Floats, series: Series, level: int) -> None:
        n_rows, n_inputs, n_experts = series.forecasts.shape
        width, source = width_of(n_experts), min(level, n_inputs - 1)
        history, state = part(learner, 0, guards.HEADER), part(learner, guards.HEADER + width, size(width))
        work = part(scratch, 3 * width, len(scratch) - 3 * width)
        seen = part(learner, guards.HEADER, width)
        row = Row(part(scratch, 0, width), part(scratch, width, width), seen, 0.0, 0.0, 0.0, 0.0)
        goal = Goal(
            int(options[LOSS]),
            options[QUANTILE],
            options[NORMAL_SCORE],
            options[NORMAL_DENSITY],
            guarded or options[GRADIENT] > 0,
            int(options[VARIANT]),
        )
        guard, clip = guarded and options[GUARD] > 0, options[CLIP] > 0

        # `held` is the row whose forecast is still in `work`. With no delay it is learned next.
        next_forecast, next_lesson, held, combined, usual = 0, 0, -1, 0.0, True
        while next_forecast < n_rows or next_lesson < n_rows:
            learning = next_forecast == n_rows or next_lesson < min(series.known[next_forecast], n_rows)
            t = next_lesson if learning else next_forecast
            next_lesson, next_forecast = next_lesson + learning, next_forecast + (not learning)
            outcome, forecasts, believed = series.outcomes[t], series.forecasts[t, source], True
            if learning and not abs(outcome) < LARGEST:
                series.flags[t, n_experts] = not math.isnan(outcome)
                continue
            if (outcome == 0 and goal.loss == PERCENTAGE) if learning else series.known[t] < 0:
                continue

            if held != t:
                held = -1
                row = read_row(forecasts, -LARGEST, LARGEST, row)
                if row.n_awake < n_experts:
                    _flag_asleep(forecasts, row, series.flags[t])
                usual = not guard or guards.spread_is_usual(history, row)
            if guarded and guard and row.n_awake:
                if learning and not (usual and guards.outcome_is_usual(history, row, outcome)):
                    row, outcome, believed = _judge(history, state, forecasts, row, outcome, series.flags[t])
                    held = -1
                elif not usual and held != t:
                    row = _screen(history, forecasts, row, math.nan, series.flags[t])
            if row.n_awake == 0:
                if not learning:
                    series.issued[t, level] = math.nan
                continue
            if held != t:
                combined, held = forecast(state, work, row, goal), t

            if learning:
                learn(state, work, row, goal, combined, outcome)
                guards.mark_seen(row)
                if believed and (guard or clip):
                    guards.remember(history, row, outcome)
                held = -1
            else:
                series.issued[t, level] = (
                    guards.within_range(history, row, goal, combined) if clip else combined
                )
                if len(series.weights):
                    record_weights(
                        state, work, row, part(scratch, 2 * width, width), series.weights[t, level]
                    )

    @driver
    def run(
        states: Floats,
        scratch: Floats,
        goals: Floats,
        offsets: Ints,
        known: Ints,
        forecasts: Floats,
        outcomes: Floats,
        issued: Floats,
        weights: Floats,
        flags: Any,
    ) -> None:
        width = width_of(forecasts.shape[2])
        each = guards.HEADER + width + size(width)
        for index in range(len(states)):
            a, b = offsets[index], offsets[index + 1]
            series = Series(forecasts[a:b], outcomes[a:b], known[a:b], issued[a:b], weights[a:b], flags[a:b])
            for level in range(len(goals)):
                follow(part(states[index], level * each, each), scratch, goals[level], series, level)

    return run
