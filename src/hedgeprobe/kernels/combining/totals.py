"""Summing the losses of a combination, of the plain mean and of each expert."""

import math

from hedgeprobe.kernels.combining.losses import loss_of
from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.jit import Floats, Ints, driver

# For each group and quantile, `sums` has these three and `experts` has these three rows.
ROWS, COMBINATION, MEAN = range(3)
OWN_ROWS, OWN_LOSS, STAND_IN_LOSS = range(3)


@driver
def add_losses(
    loss: int,
    quantiles: Floats,
    offsets: Ints,
    forecasts: Floats,  # (rows, 1 or quantiles, experts)
    outcomes: Floats,  # NaN for the rows that are not scored
    issued: Floats,
    sums: Floats,
    experts: Floats,
) -> None:
    """The row's mean stands in for a missing forecast."""
    for group in range(len(sums)):
        for level in range(len(quantiles)):
            quantile, totals, own = quantiles[level], sums[group, level], experts[group, level]
            for t in range(offsets[group], offsets[group + 1]):
                row, outcome = forecasts[t, min(level, forecasts.shape[1] - 1)], outcomes[t]
                if math.isnan(outcome):
                    continue
                total, n_awake = 0.0, 0
                for k in range(len(row)):
                    if abs(row[k]) < LARGEST:
                        total, n_awake = total + row[k], n_awake + 1
                        own[OWN_ROWS, k] += 1
                        own[OWN_LOSS, k] += loss_of(loss, quantile, row[k], outcome)
                of_mean = loss_of(loss, quantile, total / max(n_awake, 1), outcome)
                for k in range(len(row) if n_awake < len(row) else 0):
                    if not abs(row[k]) < LARGEST:
                        own[STAND_IN_LOSS, k] += of_mean
                totals[ROWS] += 1
                totals[COMBINATION] += loss_of(loss, quantile, issued[t, level], outcome)
                totals[MEAN] += of_mean
