"""The losses over whole arrays."""

import numpy as np

from hedgeprobe.kernels.combining.losses import LOSSES, fill_losses, fill_slopes
from hedgeprobe.kernels.jit import Floats


def losses_of(loss: str, quantile: float, forecasts: Floats, outcomes: Floats) -> Floats:
    """The loss of each of (rows, columns) forecasts. NaN gives NaN."""
    out = np.empty(forecasts.shape)
    fill_losses(LOSSES.index(loss), quantile, _plain(forecasts), _plain(outcomes), out)
    return out


def slopes_of(loss: str, quantile: float, forecasts: Floats, outcomes: Floats) -> Floats:
    """The loss's derivative at one forecast per row."""
    out = np.empty(len(outcomes))
    fill_slopes(LOSSES.index(loss), quantile, _plain(forecasts), _plain(outcomes), out)
    return out


def _plain(values: Floats) -> Floats:
    return np.require(values, np.float64, ["C", "A", "W"])
