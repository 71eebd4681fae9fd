"""What a learner remembers of a series' values, to keep forecasts in range and for the guards to go by.

A row's extent is the distance from the lowest to the highest of its forecasts and its outcome.
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.lanes import LANES, larger, load, store
from hedgeprobe.kernels.combining.losses import LOG, PINBALL, Goal
from hedgeprobe.kernels.combining.rule import Row, fields_of
from hedgeprobe.kernels.jit import Floats, step

_SCALARS = (
    *("rounds", "last", "low", "high", "times_low", "times_high"),
    *("largest_spread", "spread_sum", "largest_miss", "miss_sum", "trusted_extent", "calm_rounds"),
    *("streak", "suspect", "shift", "shift_rounds", "farthest", "n_seen"),
)
ROUNDS, LAST, LOW, HIGH, TIMES_LOW, TIMES_HIGH = range(6)
# Two yardsticks from all values that were not absurd, each a fading maximum and then a fading sum:
# the spread of a row's forecasts, and the row's extent. The third is from the values that were learned.
SPREAD, MISS, TRUSTED = 6, 8, 10
CALM_ROUNDS, STREAK, SUSPECT, SHIFT, SHIFT_ROUNDS, FARTHEST, N_SEEN = range(11, 18)
HEADER = 5 * LANES
fields = partial(fields_of, scalars=_SCALARS, vectors=("seen",))

_KEEP = 0.998
_TIMES_AT_A_LIMIT = 3
_EARLY_ROUNDS, _CALM = 16, 8.0


@step(inline=True)
def extent(low: float, high: float, outcome: float) -> float:
    return max(high, outcome) - min(low, outcome)


@step(inline=True)
def _measure(history: Floats, yardstick: int, value: float) -> None:
    if value > 0:
        history[yardstick] = max(_KEEP * history[yardstick], value)
        history[yardstick + 1] = _KEEP * history[yardstick + 1] + value


@step(inline=True)
def remember(history: Floats, low: float, high: float, outcome: float) -> None:
    """Take in an outcome, and the range of its row's forecasts, none of which is absurd."""
    if history[ROUNDS] == 0 or outcome < history[LOW]:
        history[LOW], history[TIMES_LOW] = outcome, 0.0
    if history[ROUNDS] == 0 or outcome > history[HIGH]:
        history[HIGH], history[TIMES_HIGH] = outcome, 0.0
    history[TIMES_LOW] += outcome == history[LOW]
    history[TIMES_HIGH] += outcome == history[HIGH]
    history[ROUNDS] += 1
    _measure(history, SPREAD, high - low)
    _measure(history, MISS, extent(low, high, outcome))


@step(inline=True)
def trust(history: Floats, row: Row, outcome: float) -> None:
    """Take in a row that was learned as it is. It ends any streak or shift."""
    size = extent(row.low, row.high, outcome)
    if size > 0:
        history[TRUSTED] = max(_KEEP * history[TRUSTED], size)
    history[LAST], history[STREAK], history[SHIFT], history[SHIFT_ROUNDS] = outcome, 0.0, 0.0, 0.0


@step(inline=True)
def forget_false_start(history: Floats, low: float, high: float, outcome: float) -> bool:
    """The first rows have nothing to be judged by, so later ones judge them.

    They are forgotten once as many rows again have been far calmer. True if they misled the rule.
    """
    if history[ROUNDS] >= _EARLY_ROUNDS:
        return False
    size = _CALM * extent(low, high, outcome)
    history[CALM_ROUNDS] = history[CALM_ROUNDS] + 1 if 0 < size < history[MISS] else 0.0
    if 2 * history[CALM_ROUNDS] <= history[ROUNDS]:
        return False
    misled = size < history[TRUSTED]
    for field in range(N_SEEN):
        history[field] = 0.0
    return misled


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
    if history[SHIFT_ROUNDS]:
        low, high = min(low, history[FARTHEST]), max(high, history[FARTHEST])
    if goal.loss == LOG:  # a certainty that proves wrong would cost without limit
        low, high = max(low, row.low / 2), min(high, (1 + row.high) / 2)
    if goal.loss == PINBALL:  # a quantile may pass the record, but not a limit that outcomes keep hitting
        varied = history[LOW] < history[HIGH] and not history[SHIFT_ROUNDS]
        low = low if varied and history[TIMES_LOW] >= _TIMES_AT_A_LIMIT else -math.inf
        high = high if varied and history[TIMES_HIGH] >= _TIMES_AT_A_LIMIT else math.inf
    return min(max(forecast, low), high)
