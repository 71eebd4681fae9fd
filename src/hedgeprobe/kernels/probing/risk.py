"""How far a future input sequence could carry one output past its limits."""

import math

from hedgeprobe.kernels.jit import SUMS, Floats, Ints, driver, step
from hedgeprobe.kernels.probing.regression import OUTPUT, propagate, simulate


@step(math=SUMS)
def _variance(covariance: Floats, derivatives: Floats) -> float:
    total = 0.0
    for p in range(len(derivatives)):
        inner = 0.0
        for q in range(len(derivatives)):
            inner += covariance[p, q] * derivatives[q]
        total += inner * derivatives[p]
    return abs(total)


@driver
def measure_excess(
    model: tuple[Ints, Floats, Floats],
    signals: Floats,
    noise: Floats,
    limits: tuple[float, float, float],
    derivatives: Floats,
    excess: Floats,
) -> None:
    """At each future step, how far the band around the predicted output reaches past the nearer limit.

    `model` is terms, coefficients and their covariance. `limits` is lowest, highest and the band's
    half-width in deviations. `noise` is the variance that noise adds by each step. The model's own
    uncertainty enters to first order.
    """
    terms, coefficients, covariance = model
    lowest, highest, deviations = limits
    simulate(terms, coefficients, signals, derivatives)
    propagate(terms, coefficients, derivatives)
    first = signals.shape[1] - len(excess)
    for t in range(len(excess)):
        output = signals[OUTPUT, first + t]
        band = deviations * math.sqrt(noise[t] + _variance(covariance, derivatives[t]))
        reach = max(lowest - output, output - highest) + band
        excess[t] = math.inf if math.isnan(reach) else reach
