"""A test of whether the plant bends away from the planner's linear model."""

import numpy as np

from hedgeprobe.kernels.probing.regression import INPUTS, OUTPUT
from hedgeprobe.probing.fit import MEMORY
from hedgeprobe.probing.surrogate import Surrogate

_WINDOW = 512
_SURE = 30.0  # chi-squared with 7 degrees of freedom passes this once in 10,000
_MATERIAL = 1e-5  # of the output's variance


def is_curved(surrogate: Surrogate, i: int) -> bool:
    """Whether squares and cubes of the inputs and of the output explain part of the recent errors."""
    fit, signals = surrogate.fit(i), surrogate.past(i, _WINDOW)
    outputs = signals[OUTPUT, MEMORY:]
    if fit is None or not fit.inputs or len(outputs) < 20 or not outputs.std() > 0:
        return False
    regressors = fit.regressors(signals)
    predicted = regressors @ fit.coefficients
    is_input = fit.terms[:, 0] >= INPUTS
    inputs, gains = regressors[:, is_input], fit.coefficients[is_input]
    level, last = (np.array([predicted, signals[OUTPUT, MEMORY - 1 : -1]]) - outputs.mean()) / outputs.std()
    drive, squares = inputs @ gains, inputs * inputs
    linear = [np.ones(len(outputs)), level, last, drive]
    curved = [squares @ gains, squares * inputs @ gains, level**2, level**2 * level, last**2, last**2 * last]
    basis, _ = np.linalg.qr(np.array([*linear, *curved, last * drive]).T)
    errors = outputs - predicted
    explained = (errors @ basis) ** 2
    bend, left = explained[len(linear) :].sum(), errors @ errors - explained.sum()
    spare = len(outputs) - len(explained)
    return bool(
        bend * spare > _SURE * (1 + 20 / spare) * left and bend > _MATERIAL * len(outputs) * outputs.var()
    )
