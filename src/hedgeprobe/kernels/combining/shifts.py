"""Outcomes that stay far from every expert: three on one side confirm a shift.

The shift is kept beside the rule, as the outcomes' mean distance from their rows' means. So it is followed at
once and dropped at once, and what the rule knows of the experts survives both. A heuristic.
"""

import math

from hedgeprobe.kernels.combining.history import FARTHEST, LAST, SHIFT, SHIFT_ROUNDS, STREAK, SUSPECT, TRUSTED
from hedgeprobe.kernels.combining.rule import Row
from hedgeprobe.kernels.jit import Floats, step

CONFIRMING_ROWS = 3
_SAME_SHIFT = 5.0  # a miss within this factor of a shift is part of it
# A surprise of this many extents starts the mean afresh, and raises the yardstick in case it is noise.
_STEADY, _GROWTH = 2.0, 1.02


@step(inline=True)
def open_reach(history: Floats, miss: float) -> float:
    """How far the nearest expert must miss for a streak or shift to go on. Zero if none is on that side."""
    size = history[SUSPECT] - history[LAST] if history[STREAK] * miss > 0 else history[SHIFT]
    return max(history[TRUSTED], abs(size) / _SAME_SHIFT) if size * miss > 0 else 0.0


@step(inline=True)
def is_stuck(history: Floats, outcome: float) -> bool:
    """A suspect outcome again, to the last digit, as with a code for missing data."""
    return outcome == history[SUSPECT] and (history[STREAK] != 0 or history[SHIFT_ROUNDS] != 0)


@step(inline=True)
def confirms(history: Floats, miss: float) -> bool:
    """Count a suspect outcome, which lies `miss` above the nearest forecast."""
    if not (history[SHIFT_ROUNDS] and 0 < miss / history[SHIFT] < _SAME_SHIFT):
        side = math.copysign(1.0, miss)
        history[STREAK] = history[STREAK] + side if history[STREAK] * side > 0 else side
        if abs(history[STREAK]) < CONFIRMING_ROWS:
            return False
        history[SHIFT], history[SHIFT_ROUNDS] = 0.0, 0.0
    history[STREAK] = 0.0
    return True


@step
def follow(history: Floats, row: Row, outcome: float) -> bool:
    """Take in an outcome of a confirmed shift. True once the shift is steady enough to learn beneath it."""
    surprise, stuck = outcome - row.mean - history[SHIFT], outcome == history[SUSPECT]
    if history[SHIFT_ROUNDS] == 0 or (outcome - history[FARTHEST]) * history[SHIFT] > 0:
        history[FARTHEST] = outcome
    if stuck:
        history[SHIFT_ROUNDS] = 0.0
    elif history[SHIFT_ROUNDS] and abs(surprise) > _STEADY * history[TRUSTED]:
        history[TRUSTED], history[SHIFT_ROUNDS] = _GROWTH * history[TRUSTED] or abs(surprise), 0.0
    history[SHIFT_ROUNDS] += 1
    history[SHIFT] += surprise / history[SHIFT_ROUNDS]
    history[SUSPECT] = outcome
    return history[SHIFT_ROUNDS] > CONFIRMING_ROWS


@step(inline=True)
def offset(history: Floats, row: Row) -> float:
    """What to add to this row's forecast. Nothing once its experts have moved to the new level themselves."""
    shift, gap = history[SHIFT], history[SUSPECT] - row.mean
    return shift if history[STREAK] or abs(gap - shift) < abs(gap) else 0.0
