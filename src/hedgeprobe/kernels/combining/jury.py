"""AdaHedge over the four members of a pool, on the tangent of the loss at the pool's forecast.

Three changes make it a heuristic. Losses are divided by their recent size, so that a series' loud stretches
do not drown its quiet ones. Sums fade slowly. The gaps start at one round's worth, so that the first
round does not hand all the weight to one member.
"""

import math

import numpy as np

from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.lanes import LANES, Lanes, load, lowest, smaller, store, total
from hedgeprobe.kernels.combining.losses import Goal, slope_of
from hedgeprobe.kernels.combining.rule import Fields, fields_of
from hedgeprobe.kernels.jit import Floats, step

ROUNDS, LOSS_SIZE, GAP_SUM = range(3)
LAGS = LANES  # each member's total, less the smallest
SIZE = 2 * LANES
# In `work`: the members' forecasts, then their shares.
SHARES, ROOM = LANES, 2 * LANES

_FIRST_GAP, _KEEP, _SIZE_ROUNDS = 0.5, 0.998, 20.0


def fields() -> Fields:
    return fields_of(0, ("rounds", "loss_size", "gap_sum")) | {"lags": LAGS + np.arange(LANES)}


@step(inline=True)
def verdict(state: Floats, work: Floats, forecasts: Lanes, prior: Lanes) -> float:
    masses = prior * decay(load(state, LAGS) * (1 / (_FIRST_GAP + state[GAP_SUM])))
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
    state[LOSS_SIZE] += (slope * (issued - outcome) - state[LOSS_SIZE]) * (
        1 / min(state[ROUNDS], _SIZE_ROUNDS)
    )
    if not 1e-300 < state[LOSS_SIZE] < math.inf:
        return
    losses = (load(work, 0) - issued) * (slope / state[LOSS_SIZE])
    losses = smaller(losses - lowest(losses), 1e3)
    shares, temperature = load(work, SHARES), _FIRST_GAP + state[GAP_SUM]
    kept = max(total(shares * decay(losses * (1 / temperature))), 1e-80)
    state[GAP_SUM] = _KEEP * state[GAP_SUM] + max(total(shares * losses) + math.log(kept) * temperature, 0.0)
    lags = _KEEP * load(state, LAGS) + losses
    store(state, LAGS, lags - lowest(lags))
