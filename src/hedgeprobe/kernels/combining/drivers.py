"""The driver that takes many series through their schedules, under one rule.

A series' rows are forecast in order and learned in order. `known[t]` says how many of its rows are learned
before row t is forecast; a negative count means that the row is not forecast. Rows that are left are learned
at the end. A row is learned at the weights of that moment, whatever was issued for it, so a learner's state
depends only on the rows that it has learned.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from hedgeprobe.kernels.combining import guards, history, shifts
from hedgeprobe.kernels.combining.lanes import LANES, filled, part, store
from hedgeprobe.kernels.combining.losses import PERCENTAGE, Goal
from hedgeprobe.kernels.combining.rule import LARGEST, Row, Rule, read_row, width_of
from hedgeprobe.kernels.jit import Floats, Ints, driver, step

# The columns of `goals`, which has a row for each learner of a series: one per quantile.
LOSS, QUANTILE, NORMAL_SCORE, NORMAL_DENSITY, GRADIENT, VARIANT, CLIP, GUARD, OFFSET = range(9)
_WHOLE, _SANE, _TRUSTED = range(3)  # the readings of a row


def learner_size(rule: Rule, n_experts: int) -> int:
    width = width_of(n_experts)
    return history.HEADER + width + rule.size(width)


def work_size(rule: Rule, n_experts: int) -> int:
    width = width_of(n_experts)
    return 3 * width + rule.room(width)


@step(inline=True)
def _flag_asleep(forecasts: Floats, row: Row, flags: Any) -> None:
    for k in range(len(forecasts)):
        if not row.awake[k] and not math.isnan(forecasts[k]):
            flags[k] = True


@step(inline=True)
def _goal(options: Floats, guarded: bool) -> Goal:
    quantile, score, density = options[QUANTILE], options[NORMAL_SCORE], options[NORMAL_DENSITY]
    return Goal(
        int(options[LOSS]), quantile, score, density, guarded or options[GRADIENT] > 0, int(options[VARIANT])
    )


@step(inline=True)
def _is_due(known: Ints, first: int, end: int, to_forecast: int, to_learn: int) -> bool:
    """Whether the next row to learn comes before the next row to forecast."""
    return to_forecast == end or (to_learn < end and to_learn - first < known[to_forecast])


@step(inline=True)
def _clear(values: Floats) -> None:
    for at in range(0, len(values), LANES):
        store(values, at, filled(0.0))


def driver_of(rule: Rule, guarded: bool) -> Callable[..., None]:
    """A guarded rule's state must start as zeros."""
    return _driver(rule.forecast, rule.weigh, rule.learn, rule.size, guarded)


@cache
def _driver(forecast: Any, weigh: Any, learn: Any, size: Any, guarded: bool) -> Callable[..., None]:
    # One flat function with one call of each step: every layer and every repeat adds seconds of compilation.
    @driver
    def run(
        states: Floats,
        scratch: Floats,
        goals: Floats,
        offsets: Ints,
        known: Ints,
        forecasts: Floats,  # (rows, 1 or quantiles, experts)
        outcomes: Floats,
        issued: Floats,  # (rows, quantiles)
        weights: Floats,  # (rows or 0, quantiles, experts)
        flags: Any,  # (rows, experts + 1): absurd forecasts, then the outcome
    ) -> None:
        n_levels, n_experts = len(goals), forecasts.shape[2]
        width = width_of(n_experts)
        each = history.HEADER + width + size(width)
        shares, work = part(scratch, 2 * width, width), part(scratch, 3 * width, len(scratch) - 3 * width)
        for learner in range(len(states) * n_levels):
            series, level = divmod(learner, n_levels)
            past = part(states[series], level * each, history.HEADER + width)
            state = part(states[series], level * each + history.HEADER + width, size(width))
            seen = part(past, history.HEADER, width)
            row = Row(part(scratch, 0, width), part(scratch, width, width), seen, 0.0, 0.0, 0.0, 0.0, 0.0)
            goal, source = _goal(goals[level], guarded), level if forecasts.shape[1] > 1 else 0
            guard, clip = guarded and goals[level, GUARD] > 0, goals[level, CLIP] > 0

            first, end = offsets[series], offsets[series + 1]
            to_forecast = to_learn = first
            while to_forecast < end or to_learn < end:
                learning = _is_due(known, first, end, to_forecast, to_learn)
                t = to_learn if learning else to_forecast
                to_learn, to_forecast = to_learn + learning, to_forecast + (not learning)
                outcome = outcomes[t]
                teaches = abs(outcome) < LARGEST and (outcome != 0 or goal.loss != PERCENTAGE)
                if learning and abs(outcome) >= LARGEST:
                    flags[t, n_experts] = True
                if not (teaches if learning else known[t] >= 0):
                    continue

                # An unusual row is read twice more: without its absurd forecasts, then its doubtful ones.
                floor, ceiling, believed = -LARGEST, LARGEST, outcome if learning else math.nan
                reading, verdict, low, high, n_seen = _WHOLE, 0, 0.0, 0.0, 0.0
                while True:
                    row = read_row(forecasts[t, source], floor, ceiling, row)
                    if guarded and reading == _TRUSTED:
                        break
                    low, high, n_seen = row.low, row.high, row.n_seen
                    if row.n_awake < n_experts:
                        _flag_asleep(forecasts[t, source], row, flags[t])
                    if not guarded or not guard or row.n_awake == 0:
                        break
                    if reading == _WHOLE:
                        if guards.is_usual(past, row, believed):
                            break
                        verdict = guards.judge_outcome(past, row, outcome) if learning else 0
                        believed = math.nan if verdict else believed
                    limits = guards.forecast_limits(past, row, believed, reading == _WHOLE)
                    floor, ceiling, reading = max(floor, limits[0]), min(ceiling, limits[1]), reading + 1
                if row.n_awake == 0:
                    if not learning:
                        issued[t, level] = math.nan
                    continue
                if guarded and verdict:
                    if not verdict & guards.ABSURD:
                        history.remember(past, low, high, outcome)
                    elif not verdict & guards.SHIFTED:
                        flags[t, n_experts] = True
                    if not (verdict & guards.SHIFTED and shifts.follow(past, row, outcome)):
                        continue
                    outcome -= goals[level, OFFSET] * past[history.SHIFT]
                    if outcome == 0 and goal.loss == PERCENTAGE:
                        continue

                combined = forecast(state, work, row, goal)
                if not learning:
                    moved = combined
                    if guarded and past[history.SHIFT_ROUNDS]:
                        moved += goals[level, OFFSET] * shifts.offset(past, row)
                    issued[t, level] = history.within_range(past, row, goal, moved) if clip else moved
                    if len(weights):
                        _clear(shares)
                        weigh(state, work, row, 1.0, shares)
                        for k in range(n_experts):
                            weights[t, level, k] = shares[k]
                    # With no delay and nothing unusual, this row is learned next, from the same forecast.
                    if not (teaches and to_learn == t and _is_due(known, first, end, to_forecast, t)):
                        continue
                    if guard and not (reading == _WHOLE and guards.is_usual(past, row, outcome)):
                        continue
                    to_learn += 1
                learn(state, work, row, goal, combined, outcome)
                history.mark_seen(past, row)
                if guarded and guard and not verdict:
                    if history.forget_false_start(past, low, high, outcome):
                        _clear(state)
                    history.trust(past, row, outcome)
                    if n_seen > row.n_seen:  # a newcomer was doubted, and may always lie that far out
                        past[history.TRUSTED] *= guards.GROWTH
                if (guard or clip) and not verdict:
                    history.remember(past, low, high, outcome)

    return run
