"""ML-Poly (Gaillard, Stoltz and van Erven, 2014), with the running bound that R opera gives it.

With r an expert's regret in a round: weight ~ max(sum r, 0) / (sum r^2 + the largest r^2 of any expert).
"""

from functools import partial

from hedgeprobe.kernels.combining.lanes import LANES, filled, highest, if_positive, larger, load, part, store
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

UNIT, LARGEST_SQUARE = range(2)
fields = partial(fields_of, scalars=("unit", "largest_square"), vectors=("regrets", "squares"))


@step(inline=True)
def size(width: int) -> int:
    return LANES + 2 * width


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    width = len(row.values)
    regrets, squares = part(state, LANES, width), part(state, LANES + width, width)
    for at in range(0, width, LANES):
        lead = load(regrets, at) * load(row.awake, at)
        store(work, at, if_positive(lead, lead / (load(squares, at) + state[LARGEST_SQUARE] + 1e-100), 0.0))
    return mix(work, row)


@step(inline=True)
def learn_fading(
    state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float, fade: float
) -> None:
    """Sums lose the share `fade` in each round in which their expert is awake."""
    width = len(row.values)
    regrets, squares = part(state, LANES, width), part(state, LANES + width, width)
    state[UNIT] = unit_regrets(row, goal, issued, outcome, state[UNIT], part(work, width, width))
    largest = filled(state[LARGEST_SQUARE] * (1 - fade))
    for at in range(0, width, LANES):
        regret, keep = load(work, width + at), 1 - fade * load(row.awake, at)
        store(regrets, at, keep * load(regrets, at) + regret)
        store(squares, at, keep * load(squares, at) + regret * regret)
        largest = larger(regret * regret, largest)
    state[LARGEST_SQUARE] = highest(largest)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    learn_fading(state, work, row, goal, issued, outcome, 0.0)


MLPOL = Rule(forecast, weigh_shares, learn, size, two_vectors, fields)
