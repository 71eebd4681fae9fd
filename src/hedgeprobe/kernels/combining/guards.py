"""What a learner remembers of a series' values, to keep forecasts in range and to spot absurd ones.

A value is absurd when it lies well outside the range of past outcomes, and many times further from the other
values in its row than any has been lately. "Many" falls as the evidence grows, and stays high while a few
large values dominate the record, as they do with heavy tails and intermittent demand. All of it is heuristic.
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    highest,
    if_positive,
    larger,
    load,
    lowest,
    smaller,
    store,
    total,
)
from hedgeprobe.kernels.combining.losses import LOG, PINBALL, Goal
from hedgeprobe.kernels.combining.rule import LARGEST, Row, fields_of
from hedgeprobe.kernels.jit import Floats, step

_SCALARS = (
    *("rounds", "last", "low", "high", "times_low", "times_high", "streak"),
    *("largest_spread", "spread_sum", "largest_miss", "miss_sum", "n_seen"),
)
ROUNDS, LAST, LOW, HIGH, TIMES_LOW, TIMES_HIGH, STREAK = range(7)
# Two yardsticks, each a fading maximum and then a fading sum: the spread of a row's forecasts, and the
# spread of its forecasts and outcome together.
SPREAD, MISS = 7, 9
N_SEEN = 11
HEADER = 3 * LANES
fields = partial(fields_of, scalars=_SCALARS, vectors=("seen",))

USUAL, UNUSUAL, ABSURD_OUTCOME, SHIFT = range(4)
CONFIRMING_ROWS = 3
_KEEP = 0.998
_FIRST_FACTOR, _NEAR_COPY = 500.0, 1e-4
_SPREAD_FACTORS, _MISS_FACTORS = (5.0, 150.0), (10.0, 400.0)
_TIMES_AT_A_LIMIT = 3


@step(inline=True)
def _first_reach(distance: float, anchor: float) -> float:
    """The reach when one distance is all there is to go by. Near-copies of one value give none."""
    return _FIRST_FACTOR * distance if distance > _NEAR_COPY * abs(anchor) else 0.0


@step(inline=True)
def _reach(history: Floats, yardstick: int, factors: tuple[float, float]) -> float:
    """How far apart values may lie before one of them is suspect. Zero without a yardstick."""
    largest, summed = history[yardstick], history[yardstick + 1]
    if summed == 0 or history[LOW] == history[HIGH]:
        return _first_reach(largest, history[LAST])
    return largest * (factors[0] + factors[1] * (largest / summed))


@step(inline=True)
def is_usual(history: Floats, row: Row, outcome: float) -> bool:
    """The quick test that almost every row passes. `outcome` is NaN until it is known."""
    reach = _MISS_FACTORS[0] * history[MISS]
    far = (outcome - row.low > reach) | (row.high - outcome > reach)
    return (row.high - row.low <= _SPREAD_FACTORS[0] * history[SPREAD]) & (not far)


@step
def _nearest(row: Row, target: float) -> float:
    below, above = filled(-math.inf), filled(math.inf)
    for at in range(0, len(row.values), LANES):
        values = if_positive(load(row.awake, at), load(row.values, at), math.nan)
        below = larger(if_positive(values - target, math.nan, values), below)
        above = smaller(if_positive(values - target, values, math.nan), above)
    return highest(below) if target - highest(below) <= lowest(above) - target else lowest(above)


@step
def _outliers_stand_apart(row: Row, floor: float, ceiling: float, reach: float) -> bool:
    """False if most of the experts lie outside the limits and agree with each other: they foresee a jump."""
    count, low, high = filled(0.0), filled(math.inf), filled(-math.inf)
    for at in range(0, len(row.values), LANES):
        values = load(row.values, at)
        outside = if_positive(smaller(values - floor, ceiling - values), 0.0, load(row.awake, at))
        count += outside
        low = smaller(if_positive(outside, values, math.inf), low)
        high = larger(if_positive(outside, values, -math.inf), high)
    return 2 * total(count) <= row.n_awake or highest(high) - lowest(low) > reach


@step
def judge(history: Floats, row: Row, outcome: float) -> tuple[int, float, float]:
    """A verdict on the outcome, if it is known, and the limits outside which a forecast is absurd."""
    # Nothing is absurd within the range of past outcomes, taken half as wide again on each side.
    margin = (history[HIGH] - history[LOW]) / 2 if history[ROUNDS] else -math.inf
    floor, ceiling = history[LOW] - margin, history[HIGH] + margin
    known = not math.isnan(outcome)
    anchor = _nearest(row, outcome if known else row.mean)
    past_miss = _reach(history, MISS, _MISS_FACTORS)
    miss = past_miss if past_miss else _first_reach(row.high - row.low, anchor)
    if known and 0 < miss < abs(outcome - anchor):
        if floor <= outcome <= ceiling:
            if not floor <= anchor <= ceiling:
                return UNUSUAL, outcome, outcome  # even the best forecast is absurd
        elif margin != 0 or history[ROUNDS] == 1:  # the first change in a constant series may be of any size
            side = 1.0 if outcome > anchor else -1.0
            history[STREAK] = history[STREAK] + side if history[STREAK] * side > 0 else side
            return SHIFT if abs(history[STREAK]) >= CONFIRMING_ROWS else ABSURD_OUTCOME, -LARGEST, LARGEST

    # Experts who have always agreed leave only the size of their misses as a yardstick.
    reach = max(_reach(history, SPREAD, _SPREAD_FACTORS), past_miss / _MISS_FACTORS[0])
    by_agreement = reach == 0 and row.n_awake > 2
    if by_agreement or not known:
        anchor = _nearest(row, history[LAST] if history[ROUNDS] and not by_agreement else row.mean)
    if by_agreement:  # the forecast nearest the mean is at the edge of those that agree
        reach = _first_reach(min(row.high - anchor, anchor - row.low), anchor)
    elif reach == 0 and known:
        reach = _first_reach(abs(anchor - outcome), anchor)
    floor, ceiling = min(floor, anchor - reach), max(ceiling, anchor + reach)
    if reach > 0 and floor < anchor < ceiling and _outliers_stand_apart(row, floor, ceiling, reach):
        return UNUSUAL, max(floor, -LARGEST), min(ceiling, LARGEST)
    return UNUSUAL, -LARGEST, LARGEST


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
def mark_seen(history: Floats, row: Row) -> None:
    if row.n_seen == history[N_SEEN]:
        return
    history[N_SEEN] = row.n_seen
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
