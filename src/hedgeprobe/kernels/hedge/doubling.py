"""The doubling trick: halve the rate and restart once the best total reaches 2 ln K / rate^2."""

from hedgeprobe.kernels.hedge.round import FLOOR, LEAST, LOG_EXPERTS, RATE, new_state, restart
from hedgeprobe.kernels.jit import Floats, step


def start(n_experts: int) -> Floats:
    return new_state(n_experts, 1.0)


@step(inline=True)
def adapt(state: Floats) -> None:
    if state[FLOOR] + state[LEAST] >= 2 * state[LOG_EXPERTS] / state[RATE] ** 2:
        restart(state, state[RATE] / 2)
