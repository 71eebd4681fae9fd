"""The Hedge rules for experts that may sleep. Each rule's own `adapt` sets the rate, as on raw losses.

The setting is the specialists' of Freund, Schapire, Singer and Warmuth (1997). The weights are shared among
the experts that are awake, and here a sleeping one is charged the learner's loss. With everyone awake this is
the papers' round exactly.
"""

import math
from types import ModuleType

import numpy as np

from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    if_positive,
    load,
    lowest,
    part,
    smaller,
    store,
    total,
)
from hedgeprobe.kernels.combining.losses import Goal, slope_of
from hedgeprobe.kernels.combining.rule import (
    Fields,
    Row,
    Rule,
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
_MODEST = 30.0  # a weight that underflowed stays negligible after a gain of exp(30)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(2, 12))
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
    width, lows = len(row.values), filled(math.inf)
    totals = part(work, 2 * width, width)
    # The last lane always sleeps, so it holds the learner's total: what a newcomer has been charged.
    newcomer = state[HEADER + width - 1]
    for at in range(0, width, LANES):
        own = if_positive(load(row.seen, at), load(state, HEADER + at), newcomer)
        store(totals, at, own)
        lows = smaller(if_positive(load(row.awake, at), own, math.inf), lows)
    least = work[3 * width] = lowest(lows)
    work[3 * width + 1] = hedge_masses(totals, least, state[RATE], row.awake, work)
    return mix(work, row)


@step(inline=True)
def _tangent_gap(shares: Floats, losses: Floats, rate: float, widest: float) -> float:
    """The mixability gap of losses whose weighted mean is zero: ln(1 + s) / rate, with s usually tiny.

    Each round waits for this, and the two series take a third of the time of an exponential and a logarithm.
    """
    sums = filled(0.0)
    for at in range(0, len(losses), LANES):
        x, c = load(losses, at) * -rate, _EXP_SERIES
        if rate * widest < 0.25:
            x2 = x * x
            x4 = x2 * x2
            low = (c[0] + c[1] * x) + x2 * (c[2] + c[3] * x)
            high = (c[4] + c[5] * x) + x2 * (c[6] + c[7] * x) + x4 * (c[8] + c[9] * x)
            sums += load(shares, at) * x2 * (low + x4 * high)
        else:
            sums += load(shares, at) * (decay(load(losses, at) * rate) - 1)
    s = total(sums)
    if s > 0.02:
        return math.log1p(s) / rate
    s2 = s * s
    series = (1 - s / 2) + s2 * (1 / 3 - s / 4) + s2 * s2 * ((1 / 5 - s * (1 / 6)) + s2 * (1 / 7 - s / 8))
    return s * (1 / rate) * series


@step(inline=True)
def _gap(state: Floats, work: Floats, awake: Floats, excess: float) -> float:
    """The mixability gap from the charged totals, which holds even where a weight has underflowed."""
    width, rate = len(awake), state[RATE]
    gap = excess - (state[LEAST] - work[3 * width])
    if rate < math.inf:
        mass = hedge_masses(part(state, HEADER, width), state[LEAST], rate, awake, part(work, width, width))
        gap += math.log(mass / work[3 * width + 1]) / rate
    return gap


@step(inline=True)
def _charge(state: Floats, work: Floats, row: Row, floor: float, excess: float) -> None:
    """Add the losses in `work`, less their smallest, to the totals."""
    width, lows = len(row.values), filled(math.inf)
    for at in range(0, width, LANES):
        charge = if_positive(load(row.awake, at), load(work, width + at) - floor, excess)
        totals = smaller(load(work, 2 * width + at) + charge, 1e308)
        store(state, HEADER + at, totals)
        lows = smaller(if_positive(load(row.awake, at), totals, math.inf), lows)
    state[LEAST] = lowest(lows)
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
    width = len(row.values)
    losses, widest = part(work, width, width), math.inf
    expert_losses(row, goal, issued, outcome, losses)
    if goal.gradient:  # the tangent's extremes are at the row's, and its weighted mean is zero
        slope = slope_of(goal.loss, goal.quantile, issued, outcome)
        ends = slope * (row.low - issued), slope * (row.high - issued)
        floor = min(ends[0], ends[1])
        excess, widest = -floor, max(-floor, max(ends[0], ends[1]))
    else:
        floor, paid = least_awake(losses, row.awake), filled(0.0)
        for at in range(0, width, LANES):
            paid += load(work, at) * (load(losses, at) - floor)
        excess = total(paid)
    _charge(state, work, row, floor, excess)
    if goal.gradient and state[RATE] * excess < _MODEST:
        state[GAP] = max(_tangent_gap(work, losses, state[RATE], widest), 0.0)
    else:
        state[GAP] = max(_gap(state, work, row.awake, excess), 0.0)
    if row.n_seen != state[N_SEEN]:
        state[N_SEEN], state[LOG_EXPERTS] = row.n_seen, math.log(row.n_seen)
    if row.n_seen > 1:
        _adapt(state, goal.variant)


def hedge_rule(kernel: ModuleType) -> Rule:
    """The combining rule for one of the `VARIANTS`."""
    first = kernel.start(1)
    start = tuple((name, float(first[slot])) for name, slot in _SLOTS.items())
    return Rule(forecast, weigh_shares, learn, size, room, fields, start)
