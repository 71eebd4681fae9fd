"""One output's current linear model, and what follows from it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.kernels.probing.regression import CONSTANT, INPUTS, OUTPUT, gather, simulate
from hedgeprobe.kernels.stability import is_stable

MEMORY = 64  # the longest lag
RESPONSE_STEPS = 400
_LARGEST_POLE = 0.999
_SURE = 25.0  # chi-squared, for one lag


class Response(NamedTuple):
    """What a unit impulse on each input does, and how well that is known."""

    weight: Floats
    """W: a change d in the coefficients changes the responses by d'Wd in summed squares."""
    error: float
    """The expected summed squared error of the responses, tr(W covariance)."""
    size: float
    """Their own sum of squares."""

    @property
    def relative_error(self) -> float:
        return math.sqrt(self.error / self.size) if self.size > 0 and self.error >= 0 else math.inf


@dataclass(eq=False)
class Fit:
    """A Student-t posterior of the coefficients of `terms`, which are pairs (signal, lag)."""

    terms: Ints
    coefficients: Floats
    covariance: Floats
    variance: float
    dof: float
    n_inputs: int
    _echo: Floats = field(init=False, default_factory=lambda: np.empty(0))

    @cached_property
    def inputs(self) -> list[int]:
        """The inputs that have been seen to move the output."""
        return sorted({signal - INPUTS for signal in self.terms[:, 0].tolist() if signal >= INPUTS})

    @property
    def dead_time(self) -> int:
        """The steps that the slowest of those inputs takes to show."""
        return max(int(self.terms[self.terms[:, 0] == INPUTS + j, 1].min()) for j in self.inputs)

    def answer(self, j: int) -> int | None:
        """The lag at which input j acts most, or None while luck could explain its effect."""
        own = np.flatnonzero(self.terms[:, 0] == INPUTS + j)
        if not len(own):
            return None
        gains, covariance = self.coefficients[own], self.covariance[np.ix_(own, own)]
        evidence = gains @ np.linalg.lstsq(covariance, gains)[0] if np.isfinite(covariance).all() else 0.0
        is_sure = evidence > _SURE * math.sqrt(len(own))
        return int(self.terms[own[abs(gains).argmax()], 1]) if is_sure else None

    def forecast(self, past: Floats, inputs: Floats) -> Floats:
        """The signals of `past`, carried on under these future inputs, (n_inputs, steps)."""
        signals = np.zeros((len(past), MEMORY + inputs.shape[1]))
        signals[CONSTANT], signals[:, :MEMORY], signals[INPUTS:, MEMORY:] = 1.0, past, inputs
        simulate(self.terms, self.coefficients, signals, MEMORY)
        return signals

    def outputs(self, past: Floats, inputs: Floats) -> Floats:
        """The future outputs alone."""
        return self.forecast(past, inputs)[OUTPUT, MEMORY:]

    def driven(self, signal: int, values: Floats) -> Floats:
        """The signals as these values on one of them move them from zero."""
        signals = np.zeros((INPUTS + self.n_inputs, MEMORY + len(values)))
        signals[signal, MEMORY:] = values
        simulate(self.terms, self.coefficients, signals, MEMORY)
        return signals

    def regressors(self, signals: Floats) -> Floats:
        """One row for each column of the signals after the first MEMORY."""
        rows = np.empty((signals.shape[1] - MEMORY, len(self.terms)))
        gather(self.terms, np.ascontiguousarray(signals), rows)
        return rows

    def echo(self, steps: int) -> Floats:
        """How one unit of noise in the equation shows in the outputs that follow."""
        if len(self._echo) < steps:
            self._echo = self.driven(OUTPUT, np.eye(1, steps)[0])[OUTPUT, MEMORY:]
        return self._echo[:steps]

    @property
    def noise(self) -> float:
        """The output's standard deviation at rest."""
        return float(np.sqrt(self.variance) * np.linalg.norm(self.stable.echo(MEMORY)))

    @cached_property
    def stable(self) -> "Fit":
        """This model with its poles drawn inside the unit circle, since an early fit can be unstable."""
        lags = np.where(self.terms[:, 0] == OUTPUT, self.terms[:, 1], 0)
        polynomial = np.zeros(lags.max() + 1)
        polynomial[lags], polynomial[0] = -np.nan_to_num(self.coefficients), 1.0
        if is_stable(-polynomial[1:] / _LARGEST_POLE ** np.arange(1, len(polynomial))):
            return replace(self)  # a fit that held itself would wait for the garbage collector
        shrink = _LARGEST_POLE / abs(np.roots(polynomial)).max(initial=_LARGEST_POLE)
        return replace(self, coefficients=self.coefficients * shrink**lags)

    def impulse(self, j: int, steps: int) -> Floats:
        """The stable model's signals after a unit impulse on one input."""
        return self.stable.driven(INPUTS + j, np.eye(1, steps)[0])

    @cached_property
    def response(self) -> Response:
        weight, size = np.zeros_like(self.covariance), 0.0
        for j in self.inputs:
            outputs = self.impulse(j, RESPONSE_STEPS)[OUTPUT]
            # The derivatives are the regressors passed through 1/A, which may as well act on the impulse.
            derivatives = self.regressors(self.stable.driven(INPUTS + j, self.stable.echo(RESPONSE_STEPS)))
            weight += derivatives.T @ derivatives
            size += float(outputs @ outputs)
        return Response(weight, float(np.vdot(weight, self.covariance)), size)
