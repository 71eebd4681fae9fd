"""Prediction intervals by adaptive conformal inference (Gibbs and Candès, 2021).

An interval's radius is (recent mean absolute error) * (a normal multiplier) * exp(stretch). A miss adds
STEP * level to the stretch and a hit takes off STEP * (1 - level), so the share of hits tends to the level.
Stretching the radius, where the paper moves the level of an empirical quantile, needs no window of errors and
never gives an infinite interval.
"""

import math
from typing import Any

from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.jit import Floats, Ints, driver, step

ROUNDS, MEAN_ERROR, STREAK, STRETCHES = range(4)
# The columns of `levels`, which ascend.
COVERAGE, MULTIPLIER = range(2)

STEP = 0.1
_ERROR_ROUNDS = 40.0
_LONGEST_STRETCH = 5.0
_FAR, _FEWEST_ROUNDS, _EARLY_ROUNDS = 10.0, 4, 16


@step
def _first_scale(forecasts: Floats, flags: Any, centre: float) -> float:
    """Before any error is known, all there is to go by is how far the experts lie from the forecast."""
    furthest = 0.0
    for k in range(len(forecasts)):
        if abs(forecasts[k]) < LARGEST and not flags[k]:
            furthest = max(furthest, abs(forecasts[k] - centre))
    return furthest


@step
def _issue(state: Floats, levels: Floats, scale: float, radii: Floats) -> None:
    radius, doubt = 0.0, 1 + 2 / (state[ROUNDS] + 1)
    for level in range(len(levels)):
        radius = max(radius, scale * doubt * levels[level, MULTIPLIER] * math.exp(state[STRETCHES + level]))
        radii[level] = radius


@step(inline=True)
def _rescale(state: Floats, error: float) -> None:
    """Huge errors count for more as they persist. Huge first ones are dropped when later ones are small."""
    scale = state[MEAN_ERROR]
    side = 1.0 if error > _FAR * scale > 0 else -1.0 if 0 < _FAR * error < scale else 0.0
    streak = state[STREAK] = state[STREAK] + side if state[STREAK] * side > 0 else side
    if streak > 0 and state[ROUNDS] >= _FEWEST_ROUNDS:
        error = min(error, _FAR * streak * scale)
    if -streak >= max(_FEWEST_ROUNDS, state[ROUNDS] / 2) and state[ROUNDS] < _EARLY_ROUNDS:
        state[ROUNDS] = 0.0
    state[ROUNDS] += 1
    state[MEAN_ERROR] += (error - scale) / min(state[ROUNDS], _ERROR_ROUNDS)


@step
def _learn(state: Floats, levels: Floats, error: float, radii: Floats, believed: bool) -> None:
    for level in range(len(levels)):
        stretch = state[STRETCHES + level] + STEP * (levels[level, COVERAGE] - (error <= radii[level]))
        state[STRETCHES + level] = min(max(stretch, -_LONGEST_STRETCH), _LONGEST_STRETCH)
    if believed:
        _rescale(state, error)


@driver
def run_intervals(
    states: Floats,
    start: int,
    levels: Floats,
    offsets: Ints,
    known: Ints,
    forecasts: Floats,
    outcomes: Floats,
    issued: Floats,
    radii: Floats,
    flags: Any,
) -> None:
    """Follow the same schedule as the forecasts did. The state is each row of `states` from `start` on."""
    for index in range(len(states)):
        state, first, end = states[index, start:], offsets[index], offsets[index + 1]
        learned = first
        for t in range(first, end + 1):
            while learned < (end if t == end else min(first + known[t], end)):
                error = abs(outcomes[learned] - issued[learned, 0])
                if error < LARGEST and radii[learned, 0] >= 0:
                    _learn(state, levels, error, radii[learned], not flags[learned, -1])
                learned += 1
            if t < end and known[t] >= 0:
                scale = state[MEAN_ERROR]
                if state[ROUNDS] == 0:
                    scale = _first_scale(forecasts[t, 0], flags[t], issued[t, 0])
                _issue(state, levels, scale, radii[t])
