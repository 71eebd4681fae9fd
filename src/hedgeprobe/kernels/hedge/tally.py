"""The running sums behind regret and its bounds: the slots below, then each expert's total.

Like a rule's totals, they count losses above each round's smallest. Unlike those, they never restart.
"""

import math

import numpy as np

from hedgeprobe.kernels.hedge.round import smallest
from hedgeprobe.kernels.jit import Floats, step

LEARNER = 0
BEST = 1  # the best expert's total
LEADER = 2  # what Follow the Leader would have lost
LEADER_CHANGES = 3
WIDEST = 4  # the largest range of losses in one round
RANGES = 5  # the sum of those ranges
LOWEST, HIGHEST = 6, 7  # over all losses
FLOORS = 8  # what the totals leave out
SEGMENTS = 9  # in which a round was played
HEADER = 10


def new_tally(n_experts: int) -> Floats:
    tally = np.zeros(HEADER + n_experts)
    tally[[LOWEST, HIGHEST]] = math.inf, -math.inf
    return tally


@step
def count_round(tally: Floats, losses: Floats, excess: float, segment: float) -> float:
    """Adds a round in which the learner lost `excess` above the smallest loss, which is returned."""
    totals, floor, best = tally[HEADER:], smallest(losses), tally[BEST]
    highest, leaders, leaders_loss, worst_leader = floor, 0, 0.0, 0.0
    for k in range(len(totals)):
        led = totals[k] == best
        totals[k] += losses[k] - floor
        highest = max(highest, losses[k])
        if led:
            leaders += 1
            leaders_loss += losses[k] - floor
            worst_leader = max(worst_leader, losses[k] - floor)
    tally[BEST] = smallest(totals)
    tally[LEARNER] += excess
    tally[LEADER] += leaders_loss / leaders
    tally[LEADER_CHANGES] += best + worst_leader > tally[BEST]
    tally[WIDEST] = max(tally[WIDEST], highest - floor)
    tally[RANGES] += highest - floor
    tally[LOWEST], tally[HIGHEST] = min(tally[LOWEST], floor), max(tally[HIGHEST], highest)
    tally[FLOORS] += floor
    tally[SEGMENTS] = segment
    return floor
