"""Fixed share (Herbster and Warmuth, 1998): exponential weights, of which a share is spread evenly each round.

Unless a rate is given, it is AdaHedge's: ln K / the sum of the mixability gaps.
"""

import math
from functools import partial

from hedgeprobe.kernels.combining.hedges import hedge_masses, least_awake
from hedgeprobe.kernels.combining.lanes import LANES, filled, if_positive, load, part, store, total
from hedgeprobe.kernels.combining.losses import Goal
from hedgeprobe.kernels.combining.rule import (
    Row,
    Rule,
    count_seen,
    expert_losses,
    fields_of,
    mix,
    two_vectors,
    weigh_shares,
)
from hedgeprobe.kernels.jit import Floats, step

SHARE, RATE, GAP_SUM = range(3)
fields = partial(fields_of, scalars=("share", "rate", "gap_sum"), vectors=("masses",))


@step(inline=True)
def size(width: int) -> int:
    return LANES + width


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    # Masses average one, which is what a newcomer gets.
    for at in range(0, len(row.values), LANES):
        store(work, at, load(row.awake, at) * if_positive(load(row.seen, at), load(state, LANES + at), 1.0))
    return mix(work, row)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    if row.low == row.high:
        for at in range(0, len(row.values), LANES):
            store(
                state,
                LANES + at,
                if_positive(load(row.seen, at), load(state, LANES + at), load(row.awake, at)),
            )
        return
    width, share = len(row.values), state[SHARE]
    masses, losses = part(state, LANES, width), part(work, width, width)
    expert_losses(row, goal, issued, outcome, losses)
    floor, paid, held = least_awake(losses, row.awake), filled(0.0), filled(0.0)
    for at in range(0, width, LANES):
        paid += load(work, at) * (load(losses, at) - floor)
        held += load(row.awake, at) * if_positive(load(row.seen, at), load(masses, at), 1.0)
    rate = state[RATE] if state[RATE] else math.log(count_seen(row)) / state[GAP_SUM]
    kept = hedge_masses(losses, floor, rate, part(work, 0, width), losses)
    state[GAP_SUM] += max(total(paid) + math.log(kept) / rate, 0.0)
    # The experts that are awake share out what they held between them.
    earned, even = total(held) * (1 - share) / kept, total(held) * share / row.n_awake
    for at in range(0, width, LANES):
        store(
            masses, at, if_positive(load(row.awake, at), earned * load(losses, at) + even, load(masses, at))
        )


FIXED_SHARE = Rule(forecast, weigh_shares, learn, size, two_vectors, fields, (("share", 0.01),))
