"""The round that all Hedge rules share: play weights exp(-rate * totals), see losses, find the gap.

A state is one array: the slots below, then each expert's total, then each expert's weight.
Totals leave out each round's smallest loss. The weights ignore it, and a large one would drown the rest.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from hedgeprobe.kernels.exponential import exp_negative
from hedgeprobe.kernels.jit import EXTREMES, SUMS, Floats, step

RATE = 0  # for the next round
GAP = 1  # the last round's mixability gap
SEGMENT = 2  # of the next round, counted from 1
LOG_EXPERTS = 3
LEAST = 4  # the smallest total
FLOOR = 5  # what the totals leave out
MASS = 6  # the weights' sum before they were normalised
OWN = 7  # the first of five slots that a rule may use
HEADER = 12

Adapt = Callable[[Floats], None]


def state_size(n_experts: int) -> int:
    return HEADER + 2 * n_experts


def new_state(n_experts: int, rate: float, *own: float) -> Floats:
    """Uniform weights at a first rate, and the first values of a rule's own slots."""
    state = np.zeros(state_size(n_experts))
    state[[RATE, SEGMENT, LOG_EXPERTS, MASS]] = rate, 1, math.log(n_experts), n_experts
    state[OWN : OWN + len(own)] = own
    state[HEADER + n_experts :] = 1 / n_experts
    return state


@step(inline=True)
def totals_and_weights(state: Floats) -> tuple[Floats, Floats]:
    middle = (len(state) + HEADER) >> 1
    return state[HEADER:middle], state[middle:]


@step(math=EXTREMES, inline=True)
def smallest(values: Floats) -> float:
    least = math.inf
    for k in range(len(values)):
        least = values[k] if values[k] < least else least
    return least


@step(math=SUMS, inline=True)
def _dot_above(weights: Floats, values: Floats, floor: float) -> float:
    total = 0.0
    for k in range(len(values)):
        total += weights[k] * _difference(values[k], floor)
    return total


@step(inline=True)
def _difference(value: float, floor: float) -> float:
    """A subtraction that a caller's freedom to reorder sums cannot reach."""
    return value - floor


@step(math=SUMS, inline=True)
def exponential_mass(totals: Floats, least: float, rate: float, out: Floats) -> float:
    """Writes exp(-rate (totals - least)) and returns its sum. An infinite rate picks the leaders."""
    mass = 0.0
    for k in range(len(totals)):
        lag = _difference(totals[k], least)
        share = exp_negative(-rate * lag) if lag > 0 else 1.0
        out[k] = share
        mass += share
    return mass


@step(inline=True)
def restart(state: Floats, rate: float) -> None:
    """Forget the totals and start the next segment."""
    totals_and_weights(state)[0][:] = 0.0
    state[LEAST] = state[FLOOR] = 0.0
    state[RATE] = rate
    state[SEGMENT] += 1


@cache
def round_of(adapt: Adapt) -> Callable[[Floats, Floats], float]:
    """One rule's round on finite losses. It returns the learner's loss above the round's smallest."""

    @step(inline=True)
    def play(state: Floats, losses: Floats) -> float:
        totals, weights = totals_and_weights(state)
        rate = state[RATE]
        floor = smallest(losses)
        excess = _dot_above(weights, losses, floor)
        for k in range(len(totals)):
            totals[k] += losses[k] - floor
        least = smallest(totals)

        # The mix loss comes from totals, because a weight that has underflowed would never recover.
        mix_loss = least - state[LEAST]
        if rate < math.inf:
            mix_loss -= math.log(exponential_mass(totals, least, rate, weights) / state[MASS]) / rate
        state[GAP] = max(excess - mix_loss, 0.0)
        state[LEAST] = least
        state[FLOOR] += floor

        if len(totals) > 1:
            adapt(state)
        state[MASS] = exponential_mass(totals, state[LEAST], state[RATE], weights)
        scale = 1.0 / state[MASS]
        for k in range(len(weights)):
            weights[k] *= scale
        return excess

    return play
