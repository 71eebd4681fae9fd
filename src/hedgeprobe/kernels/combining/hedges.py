"""The Hedge rules for experts that may sleep. Each rule's own `adapt` sets the rate, as on raw losses.

The weights are shared among the experts that are awake, and a sleeping one is charged the learner's loss
(Freund, Schapire, Singer and Warmuth, 1997). With everyone awake this is the papers' round exactly.
"""

import math
from types import ModuleType

import numpy as np

from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    if_positive,
    larger,
    load,
    lowest,
    part,
    smaller,
    store,
    total,
)
from hedgeprobe.kernels.combining.losses import Goal
from hedgeprobe.kernels.combining.rule import (
    Fields,
    Row,
    Rule,
    count_seen,
    expert_losses,
    mix,
    weigh_shares,
    width_of,
)
from hedgeprobe.kernels.hedge import adahedge, doubling, fixed_rate, flipflop, restarting, variable_rate
from hedgeprobe.kernels.hedge.round import FLOOR, GAP, HEADER, LEAST, LOG_EXPERTS, MASS, OWN, RATE, SEGMENT
from hedgeprobe.kernels.jit import Floats, step

VARIANTS = (adahedge, flipflop, restarting, doubling, variable_rate, fixed_rate)
N_SEEN = MASS  # weights are not carried from round to round here, so their mass's slot is free
_SLOTS = {"rate": RATE, "segment": SEGMENT, "log_experts": LOG_EXPERTS, "floor": FLOOR, "n_seen": N_SEEN}
_SLOTS |= {f"own_{slot - OWN + 1}": slot for slot in range(OWN, HEADER)}


@step(inline=True)
def least_awake(values: Floats, awake: Floats) -> float:
    least = filled(math.inf)
    for at in range(0, len(awake), LANES):
        least = smaller(if_positive(load(awake, at), load(values, at), math.inf), least)
    return lowest(least)


@step(inline=True)
def hedge_masses(totals: Floats, least: float, rate: float, prior: Floats, out: Floats) -> float:
    """Write prior * exp(-rate (totals - least)), and return the sum. An infinite rate picks the leaders."""
    mass = filled(0.0)
    for at in range(0, len(prior), LANES):
        lag = load(totals, at) - least
        share = load(prior, at) * if_positive(lag, decay(rate * lag), 1.0)
        store(out, at, share)
        mass += share
    return total(mass)


@step(inline=True)
def size(width: int) -> int:
    return HEADER + 2 * width  # as on raw losses, where a restart looks for the totals


@step(inline=True)
def room(width: int) -> int:
    return 3 * width + LANES


def fields(n_experts: int) -> Fields:
    newcomer = HEADER + width_of(n_experts) - 1
    slots = {name: np.array([slot]) for name, slot in (_SLOTS | {"learner_total": newcomer}).items()}
    return slots | {"totals": HEADER + np.arange(n_experts)}


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    width = len(row.values)
    totals = part(work, 2 * width, width)
    # The last lane always sleeps, so it holds the learner's total: what a newcomer has been charged.
    newcomer = state[HEADER + width - 1]
    for at in range(0, width, LANES):
        store(totals, at, if_positive(load(row.seen, at), load(state, HEADER + at), newcomer))
    least = work[3 * width] = least_awake(totals, row.awake)
    work[3 * width + 1] = hedge_masses(totals, least, state[RATE], row.awake, work)
    return mix(work, row)


@step(inline=True)
def _charge(state: Floats, work: Floats, row: Row) -> None:
    """Add the losses in `work` to the totals, and find the round's mixability gap."""
    width = len(row.values)
    losses, totals = part(work, width, width), part(state, HEADER, width)
    floor, paid = least_awake(losses, row.awake), filled(0.0)
    for at in range(0, width, LANES):
        paid += load(work, at) * (load(losses, at) - floor)
    excess = total(paid)
    for at in range(0, width, LANES):
        charge = if_positive(load(row.awake, at), load(losses, at) - floor, excess)
        store(totals, at, smaller(load(work, 2 * width + at) + larger(charge, 0.0), 1e308))
    least, rate = least_awake(totals, row.awake), state[RATE]
    mix_loss = least - work[3 * width]
    if rate < math.inf:
        mix_loss -= (
            math.log(hedge_masses(totals, least, rate, row.awake, losses) / work[3 * width + 1]) / rate
        )
    state[GAP], state[LEAST] = max(excess - mix_loss, 0.0), least
    state[FLOOR] += floor


@step(inline=True)
def _adapt(state: Floats, variant: int) -> None:
    """Chosen as it runs, so that one compiled driver serves them all."""
    if variant == 0:
        adahedge.adapt(state)
    elif variant == 1:
        flipflop.adapt(state)
    elif variant == 2:
        restarting.adapt(state)
    elif variant == 3:
        doubling.adapt(state)
    elif variant == 4:
        variable_rate.adapt(state)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    width, n_seen = len(row.values), count_seen(row)
    expert_losses(row, goal, issued, outcome, part(work, width, width))
    _charge(state, work, row)
    if n_seen != state[N_SEEN]:
        state[N_SEEN], state[LOG_EXPERTS] = n_seen, math.log(n_seen)
    if n_seen > 1:
        _adapt(state, goal.variant)


def hedge_rule(kernel: ModuleType) -> Rule:
    """The combining rule for one of the `VARIANTS`."""
    first = kernel.start(1)
    start = tuple((name, float(first[slot])) for name, slot in _SLOTS.items())
    return Rule(forecast, weigh_shares, learn, size, room, fields, start)
