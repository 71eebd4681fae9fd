"""Where one limited output may go under given inputs."""

import math

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.regression import INPUTS, OUTPUT, propagate
from hedgeprobe.probing.fit import MEMORY, Fit
from hedgeprobe.probing.surrogate import Surrogate

_RECENT, _LATEST, _REHEARSED = 24, 6, 96
_FEW_TERMS, _MANY_TERMS = 6, 12


class Outlook:
    """A band around the forecast: Student's t on the noise, plus the model's uncertainty to first order.

    Three checks on the recent past guard against a wrong model. Large one-step errors raise the noise, a
    sudden run of them on one side shifts the forecast, and a poor free run widens the band. It also widens
    with the forecast's swing, to allow for bias.
    """

    def __init__(self, surrogate: Surrogate, i: int, fit: Fit, limits: Floats, normal: float, steps: int):
        self.fit, self._past = fit, surrogate.past(i)
        self._lowest, self._highest = (limits - surrogate.origin[i]).tolist()
        recent = surrogate.past(i, _RECENT)
        errors = recent[OUTPUT, MEMORY:] - fit.regressors(recent) @ fit.coefficients
        variance = max(fit.variance, errors @ errors / max(len(errors), 1))
        echo = fit.echo(steps + MEMORY)
        squares = echo * echo
        bridged = sum(squares[k : k + steps] for k in surrogate.missed(i))
        self._noise = variance * (squares[:steps].cumsum() + bridged)
        self._usual_band = normal * math.sqrt(fit.variance * squares.sum())
        bias = errors[-_LATEST:].sum() / _LATEST
        self.fits_but_for_a_load = bool(((errors[-_LATEST:] - bias) ** 2).sum() < 4 * _LATEST * fit.variance)
        self.is_loaded = bool(bias**2 * _LATEST > 12 * fit.variance)
        self._shift = self.is_loaded * bias * echo[:steps].cumsum()
        self._bias = _bias(surrogate.fit(i) or fit)
        self._deviations = student_quantile(normal, fit.dof) * self._surprise(surrogate.past(i, _REHEARSED))

    def _surprise(self, signals: Floats) -> float:
        """How many times worse the model runs freely over the past than its noise can explain."""
        steps, worst = signals.shape[1] - MEMORY, 1.0
        for first in (0, steps // 2) if steps > _RECENT else ():
            future = signals[:, first + MEMORY :]
            outputs = self.fit.outputs(signals[:, first : first + MEMORY], future[INPUTS:])
            errors = future[OUTPUT] - outputs
            worst = max(worst, errors @ errors / (1.5 * self._noise[: len(errors)].sum()))
        return math.sqrt(worst)

    def excess(self, inputs: Floats) -> Floats:
        """How far the band reaches past the nearer limit at each step, under these inputs."""
        fit = self.fit
        signals = fit.forecast(self._past, inputs)
        derivatives = fit.regressors(signals)
        propagate(fit.terms, fit.coefficients, derivatives)
        doubt = abs(np.vecdot(derivatives @ fit.covariance, derivatives))
        outputs = signals[OUTPUT, MEMORY:] + self._shift
        band = self._deviations * np.sqrt(self._noise + doubt)
        band += self._bias * np.maximum.accumulate(abs(outputs - self._past[OUTPUT, -1]))
        return np.maximum(self._lowest - outputs, outputs - self._highest) + band

    def harm(self, inputs: Floats) -> float:
        """The summed squares by which the forecast, with only the usual noise, passes the limits."""
        outputs = self.fit.stable.outputs(self._past, inputs) + self._shift
        excess = np.maximum(self._lowest - outputs, outputs - self._highest) + self._usual_band
        return float(np.maximum(excess, 0) @ excess / self.fit.variance)

    def room(self, inputs: Floats) -> Floats:
        """How far the output could fall and rise at each step, with a typical allowance for the model."""
        steps = inputs.shape[1]
        outputs = self.fit.stable.outputs(self._past, inputs) + self._shift[:steps]
        band = self._deviations * np.sqrt(self._noise[:steps] * (1 + len(self.fit.terms) / self.fit.dof))
        return np.array([outputs - self._lowest, self._highest - outputs]) - band


def _bias(fit: Fit) -> float:
    """The share of a swing that the model may miss.

    A model that needs many lags, as under sensor noise, is part of a longer one whose rest it cannot see yet.
    """
    length = min((len(fit.terms) - _FEW_TERMS) / (_MANY_TERMS - _FEW_TERMS), 1)
    return 2 * length * min(fit.response.relative_error, 0.25) if length > 0 and fit.inputs else 0.0


def student_quantile(normal: float, dof: float) -> float:
    """Student's quantile at the level of this normal one, by Wallace's approximation."""
    return math.sqrt(dof * math.expm1(min((normal * (8 * dof + 3) / (8 * dof + 1)) ** 2 / dof, 100)))
