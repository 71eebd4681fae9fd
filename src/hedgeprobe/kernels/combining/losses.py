"""The losses, and what a rule needs to know of them to learn from an outcome."""

import math
from typing import NamedTuple

from hedgeprobe.kernels.jit import Floats, driver, step

LOSSES = ("square", "absolute", "percentage", "pinball", "log")
SQUARE, ABSOLUTE, PERCENTAGE, PINBALL, LOG = range(len(LOSSES))
LEAST_PROBABILITY = 1e-12


class Goal(NamedTuple):
    """What a learner aims at. Every loss but the pinball has the quantile 1/2."""

    loss: int
    quantile: float
    normal_score: float  # the standard normal's point at that quantile
    normal_density: float  # and its density there
    gradient: bool  # learn from the loss's tangent at the forecast, not from the loss itself
    variant: int  # which of a family of rules


@step(inline=True)
def _probability(forecast: float) -> float:
    return min(max(forecast, LEAST_PROBABILITY), 1 - LEAST_PROBABILITY)


@step
def loss_of(loss: int, quantile: float, forecast: float, outcome: float) -> float:
    error = forecast - outcome
    if loss == SQUARE:
        return error * error
    if loss == ABSOLUTE:
        return abs(error)
    if loss == PERCENTAGE:
        return abs(error / outcome)
    if loss == PINBALL:
        return error * ((error > 0) - quantile)
    probability = _probability(forecast)
    return -outcome * math.log(probability) - (1 - outcome) * math.log1p(-probability)


@step(inline=True)
def slope_of(loss: int, quantile: float, forecast: float, outcome: float) -> float:
    """The loss's derivative in the forecast; zero at a kink."""
    error = forecast - outcome
    if loss == SQUARE or error == 0:
        return 2 * error
    if loss == LOG:
        probability = _probability(forecast)
        return error / (probability * (1 - probability))
    side = (error > 0) - quantile
    if loss == PINBALL:
        return side
    return 2 * side if loss == ABSOLUTE else 2 * side / abs(outcome)


@driver
def fill_losses(loss: int, quantile: float, forecasts: Floats, outcomes: Floats, out: Floats) -> None:
    for t in range(len(outcomes)):
        for k in range(forecasts.shape[1]):
            out[t, k] = loss_of(loss, quantile, forecasts[t, k], outcomes[t])


@driver
def fill_slopes(loss: int, quantile: float, forecasts: Floats, outcomes: Floats, out: Floats) -> None:
    for t in range(len(outcomes)):
        out[t] = slope_of(loss, quantile, forecasts[t], outcomes[t])
