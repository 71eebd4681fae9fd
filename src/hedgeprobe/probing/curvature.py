"""A test of whether the plant bends away from the planner's linear model."""

import numpy as np

from hedgeprobe.kernels.probing.regression import INPUTS, OUTPUT
from hedgeprobe.probing.fit import MEMORY
from hedgeprobe.probing.surrogate import Surrogate

_WINDOW = 512
# Chi-squared passes these about once in 3,000: for the inputs' two curves, and for all seven.
_SURE = np.array([16.0, 27.0])
_MATERIAL = 1e-5  # of the variance that the inputs add in one step


def is_curved(surrogate: Surrogate, i: int) -> bool:
    """Whether squares and cubes of the inputs and of the output explain part of the recent errors."""
    fit, signals = surrogate.fit(i), surrogate.past(i, _WINDOW)
    outputs = signals[OUTPUT, MEMORY:]
    if fit is None or not fit.inputs or len(outputs) < 20 or not (spread := outputs.std()) > 0:
        return False
    regressors = fit.regressors(signals)
    predicted = regressors @ fit.coefficients
    is_input = fit.terms[:, 0] >= INPUTS
    inputs, gains = regressors[:, is_input], fit.coefficients[is_input]
    level, last = (np.array([predicted, signals[OUTPUT, MEMORY - 1 : -1]]) - outputs.mean()) / spread
    drive, squares = inputs @ gains, inputs * inputs
    linear = [np.ones(len(outputs)), level, last, drive]
    curved = [squares @ gains, squares * inputs @ gains, level**2, level**2 * level, last**2, last**2 * last]
    # With the errors as the last column, R ends in their part along each earlier one, and what is left.
    columns = np.array([*linear, *curved, last * drive, outputs - predicted]).T
    triangle = np.asarray(np.linalg.qr(columns, mode="r"))
    explained, left = triangle[:-1, -1] ** 2, triangle[-1, -1] ** 2
    bends = explained[len(linear) :].cumsum()[[1, -1]]
    spare = len(outputs) - len(explained)
    is_sure = bends * spare > _SURE * (1 + 20 / spare) * left
    return bool((is_sure & (bends > _MATERIAL * len(drive) * drive.var())).any())
