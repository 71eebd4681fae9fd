"""Finding the values that a loss or a rule cannot take. Those that are missing or infinite pass."""

import math

from hedgeprobe.kernels.combining.losses import LOG, PERCENTAGE, loss_of
from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.jit import Floats, driver, step

FINE, FORECAST, OUTCOME, LOSS = range(4)


@step(inline=True)
def _is_improbable(value: float) -> bool:
    return math.isfinite(value) and not 0 <= value <= 1


@driver
def first_refused(loss: int, unit_levels: Floats, forecasts: Floats, outcomes: Floats) -> tuple[int, float]:
    """What is wrong, and its value. `unit_levels` are the quantiles at which no loss may pass 1."""
    for t in range(len(outcomes)):
        outcome = outcomes[t]
        if loss == LOG:
            for k in range(forecasts.shape[2]):
                if _is_improbable(forecasts[t, 0, k]):
                    return FORECAST, forecasts[t, 0, k]
            if _is_improbable(outcome):
                return OUTCOME, outcome
        if not abs(outcome) < LARGEST or (loss == PERCENTAGE and outcome == 0):
            continue
        for level in range(len(unit_levels)):
            for forecast in forecasts[t, min(level, forecasts.shape[1] - 1)]:
                size = loss_of(loss, unit_levels[level], forecast, outcome)
                if size > 1 and abs(forecast) < LARGEST:
                    return LOSS, size
    return FINE, 0.0
