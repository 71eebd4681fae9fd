"""AdaHedge over the four members of a pool, on the tangent of the loss at the pool's forecast.

Its prior, its lower rate and three other changes make it a heuristic.
 Losses are divided by their recent size, so that a series' loud stretches
do not drown its quiet ones. Sums fade slowly. The gaps start at one round's worth, so that the first
round does not hand all the weight to one member.
"""

import math

import numpy as np

from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.lanes import LANES, Lanes, load, lowest, smaller, store, total
from hedgeprobe.kernels.combining.losses import SQUARE, Goal, slope_of
from hedgeprobe.kernels.combining.rule import Fields, fields_of
from hedgeprobe.kernels.jit import Floats, step

ROUNDS, LOSS_SIZE, GAP_SUM = range(3)
LAGS = LANES  # each member's total, less the smallest
SIZE = 2 * LANES
# In `work`: the members' forecasts, then their shares.
SHARES, ROOM = LANES, 2 * LANES

_FIRST_GAP, _KEEP, _SIZE_ROUNDS = 0.5, 0.998, 20.0
_RATE = 0.8  # over the sum of the gaps; AdaHedge has ln 4


def fields() -> Fields:
    return fields_of(0, ("rounds", "loss_size", "gap_sum")) | {"lags": LAGS + np.arange(LANES)}


@step(inline=True)
def verdict(state: Floats, work: Floats, forecasts: Lanes, prior: Lanes) -> float:
    masses = prior * decay(load(state, LAGS) * (_RATE / (_FIRST_GAP + state[GAP_SUM])))
    shares = masses / total(masses)
    store(work, 0, forecasts)
    store(work, SHARES, shares)
    # Measured from one member, so that members who agree give exactly their forecast.
    return work[0] + total(shares * (forecasts - work[0]))


@step(inline=True)
def learn(state: Floats, work: Floats, goal: Goal, issued: float, outcome: float) -> None:
    slope = slope_of(goal.loss, goal.quantile, issued, outcome)
    if slope == 0:
        return
    state[ROUNDS] += 1
    before, newest = state[LOSS_SIZE], slope * (issued - outcome)
    size = state[LOSS_SIZE] = before + (newest - before) * (1 / min(state[ROUNDS], _SIZE_ROUNDS))
    if goal.loss != SQUARE:  # counting a large error for less would shift a quantile of skewed errors
        size = max(before, size / 4)
    if not 1e-300 < size < math.inf:
        return
    losses = (load(work, 0) - issued) * (slope / size)
    losses = smaller(losses - lowest(losses), 1e3)
    shares, temperature = load(work, SHARES), (_FIRST_GAP + state[GAP_SUM]) * (1 / _RATE)
    kept = max(total(shares * decay(losses * (1 / temperature))), 1e-80)
    state[GAP_SUM] = _KEEP * state[GAP_SUM] + max(total(shares * losses) + math.log(kept) * temperature, 0.0)
    lags = _KEEP * load(state, LAGS) + losses
    store(state, LAGS, lags - lowest(lags))
