"""What a learner remembers of a series' values, to keep forecasts in range and to spot absurd ones.

A value is absurd when it lies well outside the range of past outcomes, and many times further from the other
values in its row than any has been lately. "Many" falls as the evidence grows, and stays high while a few
large values dominate the record, as they do with heavy tails and intermittent demand. All of it is heuristic.
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.lanes import LANES, larger, load, store
from hedgeprobe.kernels.combining.losses import LOG, PINBALL, Goal
from hedgeprobe.kernels.combining.rule import LARGEST, Row, fields_of
from hedgeprobe.kernels.jit import Floats, step

_SCALARS = (
    *("rounds", "last", "low", "high", "times_low", "times_high", "streak"),
    *("largest_spread", "spread_sum", "largest_miss", "miss_sum"),
)
ROUNDS, LAST, LOW, HIGH, TIMES_LOW, TIMES_HIGH, STREAK = range(7)
# Two yardsticks, each a fading maximum and then a fading sum: the spread of a row's forecasts, and the
# spread of its forecasts and outcome together.
SPREAD, MISS = 7, 9
HEADER = 3 * LANES
fields = partial(fields_of, scalars=_SCALARS, vectors=("seen",))

CONFIRMING_ROWS = 3
_KEEP = 0.998
_FIRST_FACTOR = 500.0
_SPREAD_FACTORS, _MISS_FACTORS = (5.0, 200.0), (10.0, 400.0)
_TIMES_AT_A_LIMIT = 3


@step(inline=True)
def _reach(history: Floats, yardstick: int, factors: tuple[float, float]) -> float:
    """How far apart values may lie before one of them is suspect. Zero without a yardstick."""
    largest, summed = history[yardstick], history[yardstick + 1]
    if summed == 0 or history[LOW] == history[HIGH]:
        return _FIRST_FACTOR * largest
    return largest * (factors[0] + factors[1] * (largest / summed))


@step(inline=True)
def spread_is_usual(history: Floats, row: Row) -> bool:
    return row.high - row.low <= _SPREAD_FACTORS[0] * history[SPREAD]


@step(inline=True)
def outcome_is_usual(history: Floats, row: Row, outcome: float) -> bool:
    return max(outcome - row.low, row.high - outcome) <= _MISS_FACTORS[0] * history[MISS]


@step
def _familiar(history: Floats) -> tuple[float, float]:
    """The range of past outcomes, half as wide again on each side. Nothing inside it is absurd."""
    if history[ROUNDS] == 0:
        return math.inf, -math.inf
    margin = (history[HIGH] - history[LOW]) / 2
    return history[LOW] - margin, history[HIGH] + margin


@step
def _nearest(row: Row, target: float) -> float:
    below, above = -math.inf, math.inf
    for k in range(len(row.values)):
        if row.awake[k] and row.values[k] <= target:
            below = max(below, row.values[k])
        elif row.awake[k]:
            above = min(above, row.values[k])
    return below if target - below <= above - target else above


@step
def sensible_forecasts(history: Floats, row: Row, outcome: float) -> tuple[float, float]:
    """The limits outside which a forecast of this row is absurd. `outcome` is NaN until it is known."""
    known = not math.isnan(outcome)
    target = outcome if known else history[LAST] if history[ROUNDS] else row.mean
    anchor, reach = _nearest(row, target), _reach(history, SPREAD, _SPREAD_FACTORS)
    floor, ceiling = _familiar(history)
    if known and history[MISS] and not floor <= anchor <= ceiling:
        if abs(anchor - outcome) > _reach(history, MISS, _MISS_FACTORS) and floor <= outcome <= ceiling:
            return outcome, outcome  # even the best forecast is absurd
    if reach == 0 and row.n_awake > 2:
        # With no past to go by, the forecast nearest the mean is at the edge of those that agree.
        anchor = _nearest(row, row.mean)
        reach = _FIRST_FACTOR * min(row.high - anchor, anchor - row.low)
    elif reach == 0 and known:
        reach = _FIRST_FACTOR * abs(anchor - outcome)
    floor, ceiling = min(floor, anchor - reach), max(ceiling, anchor + reach)
    if not floor < anchor < ceiling or reach == 0:
        return -LARGEST, LARGEST

    suspects, low, high = 0, math.inf, -math.inf
    for k in range(len(row.values)):
        if row.awake[k] and not floor < row.values[k] < ceiling:
            suspects, low, high = suspects + 1, min(low, row.values[k]), max(high, row.values[k])
    if suspects == 0 or (2 * suspects > row.n_awake and high - low <= reach):  # most agree on a jump
        return -LARGEST, LARGEST
    return max(floor, -LARGEST), min(ceiling, LARGEST)


@step
def outcome_is_absurd(history: Floats, row: Row, outcome: float) -> bool:
    floor, ceiling = _familiar(history)
    if floor <= outcome <= ceiling or (floor == ceiling and history[ROUNDS] > 1):
        return False  # the first change in a constant series may be of any size
    reach = _reach(history, MISS, _MISS_FACTORS) if history[MISS] else _FIRST_FACTOR * (row.high - row.low)
    return 0 < reach < abs(outcome - _nearest(row, outcome))


@step
def confirms_shift(history: Floats, row: Row, outcome: float) -> bool:
    """Count an absurd outcome, and say whether enough of them in a row lie on the same side."""
    side = 1.0 if outcome > row.mean else -1.0
    history[STREAK] = history[STREAK] + side if history[STREAK] * side > 0 else side
    return abs(history[STREAK]) >= CONFIRMING_ROWS


@step(inline=True)
def _measure(history: Floats, yardstick: int, value: float) -> None:
    if value > 0:
        history[yardstick] = max(_KEEP * history[yardstick], value)
        history[yardstick + 1] = _KEEP * history[yardstick + 1] + value


@step(inline=True)
def remember(history: Floats, row: Row, outcome: float) -> None:
    """Take in a row whose outcome is believed."""
    if history[ROUNDS] == 0 or outcome < history[LOW]:
        history[LOW], history[TIMES_LOW] = outcome, 0.0
    if history[ROUNDS] == 0 or outcome > history[HIGH]:
        history[HIGH], history[TIMES_HIGH] = outcome, 0.0
    history[TIMES_LOW] += outcome == history[LOW]
    history[TIMES_HIGH] += outcome == history[HIGH]
    history[ROUNDS] += 1
    history[LAST], history[STREAK] = outcome, 0.0
    _measure(history, SPREAD, row.high - row.low)
    _measure(history, MISS, max(row.high, outcome) - min(row.low, outcome))


@step(inline=True)
def mark_seen(row: Row) -> None:
    for at in range(0, len(row.values), LANES):
        store(row.seen, at, larger(load(row.seen, at), load(row.awake, at)))


@step(inline=True)
def within_range(history: Floats, row: Row, goal: Goal, forecast: float) -> float:
    """Clip to the span of past outcomes and the row's forecasts."""
    low, high = row.low, row.high
    if history[ROUNDS]:
        low, high = min(low, history[LOW]), max(high, history[HIGH])
    if goal.loss == LOG:  # a certainty that proves wrong would cost without limit
        low, high = max(low, row.low / 2), min(high, (1 + row.high) / 2)
    if goal.loss == PINBALL:  # a quantile may pass the record, but not a limit that outcomes keep hitting
        varied = history[LOW] < history[HIGH]
        low = low if varied and history[TIMES_LOW] >= _TIMES_AT_A_LIMIT else -math.inf
        high = high if varied and history[TIMES_HIGH] >= _TIMES_AT_A_LIMIT else math.inf
    return min(max(forecast, low), high)
