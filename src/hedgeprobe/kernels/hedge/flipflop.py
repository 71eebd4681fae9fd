"""FlipFlop (de Rooij et al., 2014): Follow the Leader and AdaHedge in turn, each with its own gap sum."""

import math

from hedgeprobe.kernels.hedge.round import GAP, LOG_EXPERTS, OWN, RATE, SEGMENT, new_state
from hedgeprobe.kernels.jit import Floats, step

PHI, ALPHA, LEADER_GAPS, HEDGE_GAPS = range(OWN, OWN + 4)
TUNED_PHI, TUNED_ALPHA = 2.37, 1.243


def start(n_experts: int, phi: float = TUNED_PHI, alpha: float = TUNED_ALPHA) -> Floats:
    return new_state(n_experts, math.inf, phi, alpha)


@step(inline=True)
def adapt(state: Floats) -> None:
    # Odd segments follow the leader.
    if int(state[SEGMENT]) & 1:
        state[LEADER_GAPS] += state[GAP]
        state[SEGMENT] += state[LEADER_GAPS] > state[PHI] / state[ALPHA] * state[HEDGE_GAPS]
    else:
        state[HEDGE_GAPS] += state[GAP]
        state[SEGMENT] += state[HEDGE_GAPS] > state[ALPHA] * state[LEADER_GAPS]
    state[RATE] = math.inf if int(state[SEGMENT]) & 1 else state[LOG_EXPERTS] / state[HEDGE_GAPS]
