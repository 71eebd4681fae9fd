"""AdaHedge (de Rooij, van Erven, Grünwald and Koolen, 2014): rate = ln K / the sum of the gaps."""

import math

from hedgeprobe.kernels.hedge.round import GAP, LOG_EXPERTS, OWN, RATE, new_state
from hedgeprobe.kernels.jit import Floats, step

GAP_SUM = OWN


def start(n_experts: int) -> Floats:
    return new_state(n_experts, math.inf)


@step(inline=True)
def adapt(state: Floats) -> None:
    state[GAP_SUM] += state[GAP]
    state[RATE] = state[LOG_EXPERTS] / state[GAP_SUM]
