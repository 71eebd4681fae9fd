"""Which values of a row to leave out. All of it is heuristic.

A value is absurd when it lies well outside the range of past outcomes, and many times further from the other
values in its row than any has been lately. "Many" falls as the evidence grows, and stays high while a few
large values dominate the record, as they do with heavy tails and intermittent demand.

A value is doubtful when it is only a few times further out than anything learned. Real series have those too,
so it is not reported. Leaving it out costs little if it is right, and learning it costs much if it is wrong.
"""

import math

from hedgeprobe.kernels.combining import shifts
from hedgeprobe.kernels.combining.history import (
    HIGH,
    LAST,
    LOW,
    MISS,
    ROUNDS,
    SHIFT_ROUNDS,
    SPREAD,
    STREAK,
    SUSPECT,
    TRUSTED,
)
from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    highest,
    if_positive,
    larger,
    load,
    lowest,
    smaller,
    total,
)
from hedgeprobe.kernels.combining.rule import LARGEST, Row
from hedgeprobe.kernels.jit import Floats, step

# A verdict on an outcome is a sum of these. Zero means that it is believed.
SUSPECTED, ABSURD, SHIFTED = 1, 2, 4

_FIRST_FACTOR, _NEAR_COPY = 500.0, 1e-4
_SPREAD_FACTORS, _MISS_FACTORS = (5.0, 150.0), (10.0, 400.0)
_FIRST_DOUBT, _DOUBT_FACTORS = 12.0, (2.5, 6.0)
_CLEAR_OF_THE_REST = 4.0
# A doubted outcome or newcomer raises the yardstick by this factor, so that what recurs comes to be trusted.
GROWTH = 1.5


@step(inline=True)
def _first_reach(factor: float, distance: float, anchor: float) -> float:
    """The reach when one distance is all there is to go by. Near-copies of one value give none."""
    return factor * distance if distance > _NEAR_COPY * abs(anchor) else 0.0


@step(inline=True)
def _reach(history: Floats, yardstick: int, factors: tuple[float, float]) -> float:
    """How far apart values may lie before one of them is suspect. Zero without a yardstick."""
    largest, summed = history[yardstick], history[yardstick + 1]
    if summed == 0 or history[LOW] == history[HIGH]:
        return _first_reach(_FIRST_FACTOR, largest, history[LAST])
    return largest * (factors[0] + factors[1] * (largest / summed))


@step(inline=True)
def _trusted_reach(history: Floats) -> float:
    return history[TRUSTED] * (_DOUBT_FACTORS[0] + _DOUBT_FACTORS[1] / max(history[ROUNDS], 1.0))


@step(inline=True)
def is_usual(history: Floats, row: Row, outcome: float) -> bool:
    """The quick test that almost every row passes. `outcome` is NaN until it is known."""
    reach = _DOUBT_FACTORS[0] * history[TRUSTED]
    far = (outcome - row.low > reach) | (row.high - outcome > reach)
    unsettled = (history[STREAK] != 0) | (history[SHIFT_ROUNDS] != 0)
    return (row.high - row.low <= min(reach, _SPREAD_FACTORS[0] * history[SPREAD])) & (not far | unsettled)


@step
def _nearest(row: Row, target: float) -> float:
    below, above = filled(-math.inf), filled(math.inf)
    for at in range(0, len(row.values), LANES):
        values = if_positive(load(row.awake, at), load(row.values, at), math.nan)
        below = larger(if_positive(values - target, math.nan, values), below)
        above = smaller(if_positive(values - target, values, math.nan), above)
    return highest(below) if target - highest(below) <= lowest(above) - target else lowest(above)


@step
def _outliers(row: Row, floor: float, ceiling: float) -> tuple[float, float]:
    """The share of the forecasts that lie outside the limits, and their spread."""
    count, low, high = filled(0.0), filled(math.inf), filled(-math.inf)
    for at in range(0, len(row.values), LANES):
        values = load(row.values, at)
        outside = if_positive(smaller(values - floor, ceiling - values), 0.0, load(row.awake, at))
        count += outside
        low = smaller(if_positive(outside, values, math.inf), low)
        high = larger(if_positive(outside, values, -math.inf), high)
    return total(count) / row.n_awake, highest(high) - lowest(low)


@step(inline=True)
def _plausible(history: Floats) -> tuple[float, float]:
    """Nothing is absurd within the range of past outcomes, taken half as wide again on each side."""
    margin = (history[HIGH] - history[LOW]) / 2 if history[ROUNDS] else -math.inf
    return history[LOW] - margin, history[HIGH] + margin


@step
def judge_outcome(history: Floats, row: Row, outcome: float) -> int:
    """A verdict, which is also counted towards a shift."""
    # An expert that merely repeats a suspect outcome does not vouch for its recurrence.
    stuck = shifts.is_stuck(history, outcome) and history[TRUSTED] > 0
    anchor = _nearest(row, history[LAST] if stuck else outcome)
    miss, spread, (floor, ceiling) = outcome - anchor, row.high - row.low, _plausible(history)
    # The first change in a constant series may be of any size.
    novel = not floor <= outcome <= ceiling and (floor != ceiling or history[ROUNDS] == 1)
    reach = _reach(history, MISS, _MISS_FACTORS) or _first_reach(_FIRST_FACTOR, spread, anchor)
    absurd = novel and 0 < reach < abs(miss)
    if not absurd:
        if history[ROUNDS] == 0 and not history[SHIFT_ROUNDS]:  # it may be a bias, so it starts no streak
            return SUSPECTED if 0 < _first_reach(_FIRST_DOUBT, spread, anchor) < abs(miss) else 0
        reach = shifts.open_reach(history, miss) or novel * _trusted_reach(history)
        if not 0 < reach < abs(miss):
            return 0
    if shifts.confirms(history, miss):
        return SHIFTED + ABSURD * absurd
    history[SUSPECT] = outcome
    if not absurd and abs(history[STREAK]) == 1:
        history[TRUSTED] *= GROWTH
    return SUSPECTED + ABSURD * absurd


@step
def forecast_limits(history: Floats, row: Row, outcome: float, absurd: bool) -> tuple[float, float]:
    """The limits outside which a forecast is absurd, or else doubtful. `outcome` is NaN unless believed."""
    known = not math.isnan(outcome)
    floor, ceiling = _plausible(history)
    reach, factor = _trusted_reach(history), _FIRST_DOUBT
    if absurd:
        # Experts who have always agreed leave only the size of their misses as a yardstick.
        reach = max(
            _reach(history, SPREAD, _SPREAD_FACTORS), _reach(history, MISS, _MISS_FACTORS) / _MISS_FACTORS[0]
        )
        factor, best = _FIRST_FACTOR, _nearest(row, outcome)
        far = 0 < _reach(history, MISS, _MISS_FACTORS) < abs(outcome - best)
        if far and floor <= outcome <= ceiling and not floor <= best <= ceiling:
            return outcome, outcome  # even the best forecast is absurd
    elif 0 < reach < abs(outcome - history[LAST]) and not floor <= outcome <= ceiling:
        return -LARGEST, LARGEST  # the series has moved, and the rule must learn who stayed behind
    else:
        floor, ceiling = math.inf, -math.inf
    # With no outcome to go by, the last one may be stale. Then a doubt needs the rest of the row to agree.
    by_agreement = row.n_awake > 2 and (reach == 0 or not (absurd or known))
    target = outcome if known else history[LAST] if history[TRUSTED] else row.mean
    anchor = _nearest(row, row.mean if by_agreement else target)
    if by_agreement:  # the forecast nearest the mean is at the edge of those that agree
        rest = min(row.high - anchor, anchor - row.low)
        reach = max(reach, _CLEAR_OF_THE_REST * rest) if reach else _first_reach(factor, rest, anchor)
    elif reach == 0 and known:
        reach = _first_reach(factor, abs(anchor - outcome), anchor)
    floor, ceiling = min(floor, anchor - reach), max(ceiling, anchor + reach)
    share, spread = _outliers(row, floor, ceiling)
    # Several experts may foresee a jump, so a mere doubt overrules only a few until the outcome is known.
    apart = (share <= 1 / 2 or spread > reach) if absurd or known else share <= 1 / 3
    return (floor, ceiling) if reach > 0 and floor < anchor < ceiling and apart else (-LARGEST, LARGEST)
