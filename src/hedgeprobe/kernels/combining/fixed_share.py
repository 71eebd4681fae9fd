"""Fixed share (Herbster and Warmuth, 1998): exponential weights, with a share spread evenly each round.

The paper passes an expert's share to the others; here it goes to all, which only rescales the share.
Unless a rate is given, it is sqrt(ln K / V) / 2, where V sums the losses' variance under the weights and
fades by the same share. That choice is a heuristic.
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.hedges import hedge_masses, least_awake
from hedgeprobe.kernels.combining.lanes import LANES, Lanes, filled, if_positive, load, part, store, total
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

SHARE, RATE, UNIT, VARIANCE = range(4)
fields = partial(fields_of, scalars=("share", "rate", "unit", "variance"), vectors=("masses",))


@step(inline=True)
def size(width: int) -> int:
    return LANES + width


@step(inline=True)
def _masses(state: Floats, row: Row, at: int) -> Lanes:
    """They average one, which is what a newcomer gets."""
    return if_positive(load(row.seen, at), load(state, LANES + at), load(row.awake, at))


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    for at in range(0, len(row.values), LANES):
        store(work, at, load(row.awake, at) * _masses(state, row, at))
    return mix(work, row)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    width, share = len(row.values), state[SHARE]
    shares, losses = part(work, 0, width), part(work, width, width)
    state[UNIT] = unit_regrets(row, goal, issued, outcome, state[UNIT], losses)
    squares, held = filled(0.0), filled(0.0)
    for at in range(0, width, LANES):
        store(losses, at, 0.0 - load(losses, at))
        squares += load(shares, at) * load(losses, at) * load(losses, at)
        held += load(row.awake, at) * _masses(state, row, at)
    state[VARIANCE] = (1 - share) * state[VARIANCE] + total(squares)
    rate = state[RATE] * state[UNIT] if state[RATE] else math.sqrt(math.log(row.n_seen) / state[VARIANCE]) / 2
    kept = hedge_masses(losses, least_awake(losses, row.awake), rate, shares, losses)
    # The experts that are awake share out what they held between them.
    earned, even = total(held) * (1 - share) / kept, total(held) * share / row.n_awake
    for at in range(0, width, LANES):
        mass = if_positive(load(row.awake, at), earned * load(losses, at) + even, _masses(state, row, at))
        store(state, LANES + at, mass)


FIXED_SHARE = Rule(forecast, weigh_shares, learn, size, two_vectors, fields, (("share", 0.01),))
