"""A rate that follows the best total so far: -ln(1 - min(1/4, sqrt(2 ln K / best)))."""

import math

from hedgeprobe.kernels.hedge.round import FLOOR, LEAST, LOG_EXPERTS, RATE, new_state
from hedgeprobe.kernels.jit import Floats, step

_LARGEST_SHRINK = 0.25


def start(n_experts: int) -> Floats:
    return new_state(n_experts, -math.log1p(-_LARGEST_SHRINK))


@step(inline=True)
def adapt(state: Floats) -> None:
    shrink = math.sqrt(2 * state[LOG_EXPERTS] / (state[FLOOR] + state[LEAST]))
    state[RATE] = -math.log1p(-min(shrink, _LARGEST_SHRINK))
