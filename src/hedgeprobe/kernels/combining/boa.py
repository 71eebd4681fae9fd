"""Bernstein Online Aggregation (Wintenberger, 2017), with a rate per expert.

With r an expert's regret in a round: V += 2.2 r^2, then R += r - r^2 / sqrt(V), and
weight ~ exp(R / sqrt(V)) / sqrt(V).
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    highest,
    if_positive,
    larger,
    load,
    part,
    root,
    store,
)
from hedgeprobe.kernels.combining.losses import Goal
from hedgeprobe.kernels.combining.rule import (
    Row,
    Rule,
    fields_of,
    mix,
    two_vectors,
    unit_regrets,
    weigh_shares,
)
from hedgeprobe.kernels.jit import Floats, step

UNIT, LARGEST_SQUARES = range(2)
fields = partial(fields_of, scalars=("unit", "largest_squares"), vectors=("regrets", "squares", "rates"))

# An expert whose first regret is zero, up to rounding, would get an infinite rate and all the weight.
# It is treated like one that joins late: it starts from the largest V, the most cautious rate.
_ROUNDING = 1e-16


@step(inline=True)
def size(width: int) -> int:
    return LANES + 3 * width


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    width = len(row.values)
    regrets, rates = part(state, LANES, width), part(state, LANES + 2 * width, width)
    tops = filled(-math.inf)
    for at in range(0, width, LANES):
        tops = larger(if_positive(load(row.awake, at), load(regrets, at) * load(rates, at), -math.inf), tops)
    top = highest(tops)
    newcomer = 1 / math.sqrt(state[LARGEST_SQUARES]) if state[LARGEST_SQUARES] else 0.0
    for at in range(0, width, LANES):
        rate = load(rates, at)
        share = decay(top - load(regrets, at) * rate) * if_positive(rate, rate, newcomer)
        store(work, at, if_positive(load(row.awake, at), share, 0.0))
    return mix(work, row)


@step(inline=True)
def learn_fading(
    state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float, fade: float
) -> None:
    """Sums lose the share `fade` in each round in which their expert is awake."""
    width = len(row.values)
    regrets, squares = part(state, LANES, width), part(state, LANES + width, width)
    rates = part(state, LANES + 2 * width, width)
    state[UNIT] = unit_regrets(row, goal, issued, outcome, state[UNIT], part(work, width, width))
    before, largest = state[LARGEST_SQUARES], filled(0.0)
    negligible = 1e-300 if before else _ROUNDING
    for at in range(0, width, LANES):
        regret, awake, old = load(work, width + at), load(row.awake, at), load(squares, at)
        keep = 1 - fade * awake
        summed = keep * if_positive(old, old, awake * before) + 2.2 * regret * regret
        rate = if_positive(summed - negligible, 1 / root(summed), 0.0)
        store(squares, at, if_positive(rate, summed, 0.0))
        store(rates, at, rate)
        store(regrets, at, keep * load(regrets, at) + regret - regret * regret * rate)
        largest = larger(if_positive(rate, summed, 0.0), largest)
    state[LARGEST_SQUARES] = highest(largest)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    learn_fading(state, work, row, goal, issued, outcome, 0.0)


BOA = Rule(forecast, weigh_shares, learn, size, two_vectors, fields)
