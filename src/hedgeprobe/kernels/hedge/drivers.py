"""A Hedge rule on raw losses, one round at a time or down a whole array."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from hedgeprobe.kernels.hedge.round import GAP, RATE, SEGMENT, Adapt, round_of, totals_and_weights
from hedgeprobe.kernels.hedge.tally import BEST, LEARNER, count_round
from hedgeprobe.kernels.jit import Floats, driver, step

TRACED = ("losses", "regret", "rates", "gaps", "segments")


class Drivers(NamedTuple):
    """Each returns NaN, and changes nothing, when a loss is outside the rule's range."""

    update: Callable[[Floats, Floats, Floats], float]
    run: Callable[[Floats, Floats, Floats, Floats, Floats], float]


@cache
def drivers_of(adapt: Adapt, lowest: float, highest: float) -> Drivers:
    play = round_of(adapt)

    @step(inline=True)
    def allowed(losses: Floats) -> bool:
        inside = True
        for k in range(len(losses)):
            inside &= (losses[k] >= lowest) & (losses[k] <= highest)
        return inside

    @step
    def counted_round(state: Floats, tally: Floats, losses: Floats) -> float:
        segment = state[SEGMENT]
        excess = play(state, losses)
        return excess + count_round(tally, losses, excess, segment)

    @driver
    def update(state: Floats, tally: Floats, losses: Floats) -> float:
        return counted_round(state, tally, losses) if allowed(losses) else math.nan

    @driver
    def run(state: Floats, tally: Floats, losses: Floats, weights: Floats, trace: Floats) -> float:
        for t in range(len(losses)):
            if not allowed(losses[t]):
                return math.nan
        paid, regret, rates, gaps, segments = trace[0], trace[1], trace[2], trace[3], trace[4]
        current = totals_and_weights(state)[1]
        for t in range(len(losses)):
            for k in range(len(current)):
                weights[t, k] = current[k]
            rates[t], segments[t] = state[RATE], state[SEGMENT]
            paid[t] = counted_round(state, tally, losses[t])
            regret[t], gaps[t] = tally[LEARNER] - tally[BEST], state[GAP]
        return 0.0

    return Drivers(update, run)
