"""AdaHedge with restarts (van Erven, Grünwald, Koolen and de Rooij, 2011)."""

import math

from hedgeprobe.kernels.hedge.round import GAP, LOG_EXPERTS, OWN, RATE, new_state, restart
from hedgeprobe.kernels.jit import Floats, step

PHI, SPENT = OWN, OWN + 1


def start(n_experts: int, phi: float = 2.0) -> Floats:
    return new_state(n_experts, 1.0, phi)


@step(inline=True)
def adapt(state: Floats) -> None:
    state[SPENT] += state[GAP]
    if state[SPENT] >= (1 / state[RATE] + 1 / (math.e - 1)) * state[LOG_EXPERTS]:
        state[SPENT] = 0.0
        restart(state, state[RATE] / state[PHI])
