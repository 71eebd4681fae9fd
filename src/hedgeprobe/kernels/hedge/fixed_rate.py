"""Hedge at a fixed rate. At an infinite one it is Follow the Leader."""

import math

from hedgeprobe.kernels.hedge.round import new_state
from hedgeprobe.kernels.jit import Floats, step


def start(n_experts: int, rate: float = math.inf) -> Floats:
    return new_state(n_experts, rate)


@step(inline=True)
def adapt(state: Floats) -> None:
    """The rate stays."""
