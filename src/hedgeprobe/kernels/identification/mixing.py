"""Weights for a mix of models, by AdaHedge on the gradient of the mix's squared error."""

import numpy as np

from hedgeprobe.kernels.hedge import adahedge
from hedgeprobe.kernels.hedge.round import round_of, totals_and_weights
from hedgeprobe.kernels.jit import Floats, driver
from hedgeprobe.kernels.vectors import dot

_play = round_of(adahedge.adapt)


@driver
def _play_rounds(state: Floats, products: Floats, rounds: int, gradient: Floats, total: Floats) -> None:
    weights = totals_and_weights(state)[1]
    for index in range(rounds):
        stretch = products[index % len(products)]
        for member in range(weights.size):
            gradient[member] = dot(stretch[member], weights)
        _play(state, gradient)
        for member in range(weights.size):
            total[member] += (index + 1) * weights[member]


def hedge_weights(products: Floats, rounds: int) -> Floats:
    """The mean weights played in cycling through the stretches, with later rounds counting more."""
    size = products.shape[1]
    total = np.zeros(size)
    _play_rounds(adahedge.start(size), products, rounds, np.empty(size), total)
    return total / total.sum()
