"""One output's current linear model, and what follows from it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.kernels.probing.regression import INPUTS, OUTPUT, propagate, simulate

MEMORY = 64  # the longest lag
RESPONSE_STEPS = 400
_LARGEST_POLE = 0.999
_SURE = 25.0  # chi-squared, for one lag


class Response(NamedTuple):
    """What a unit impulse on each input does, and how well that is known."""

    regressors: Floats
    """The regressors along each impulse response, (n_inputs, steps, n_terms)."""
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
    _echo: Floats = field(init=False, default_factory=lambda: np.empty((0, 1)))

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

    def forecast(self, past: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        """The outputs under these future inputs, (n_inputs, steps), and the regressors along the way."""
        signals = np.ones((len(past), MEMORY + inputs.shape[1]))
        signals[:, :MEMORY], signals[INPUTS:, MEMORY:] = past, inputs
        regressors = np.empty((inputs.shape[1], len(self.terms)))
        simulate(self.terms, self.coefficients, signals, regressors)
        return signals[OUTPUT, MEMORY:], regressors

    def regressors(self, signals: Floats) -> Floats:
        """One row for each column of the signals after the first MEMORY."""
        times = np.arange(MEMORY, signals.shape[1])
        return signals[self.terms[:, 0], times[:, None] - self.terms[:, 1]]

    def echo(self, steps: int) -> Floats:
        """How one unit of noise in the equation shows in the outputs that follow."""
        if len(self._echo) < steps:
            self._echo = np.eye(steps, 1)
            propagate(self.terms, self.coefficients, self._echo)
        return self._echo[:steps, 0]

    @property
    def noise(self) -> float:
        """The output's standard deviation at rest."""
        return float(np.sqrt(self.variance) * np.linalg.norm(self.stable.echo(MEMORY)))

    @cached_property
    def stable(self) -> "Fit":
        """This model with its poles drawn inside the unit circle, since an early fit can be unstable."""
        lags = np.where(self.terms[:, 0] == OUTPUT, self.terms[:, 1], 0)
        companion = np.eye(max(lags.max(), 1), k=-1)
        companion[0, lags[lags > 0] - 1] = np.nan_to_num(self.coefficients[lags > 0])
        radius = abs(np.linalg.eigvals(companion)).max()
        if radius <= _LARGEST_POLE:
            return self
        return replace(self, coefficients=self.coefficients * (_LARGEST_POLE / radius) ** lags)

    def impulse(self, j: int, steps: int) -> tuple[Floats, Floats]:
        """The stable model's outputs and regressors after a unit impulse on one input."""
        signals, regressors = (
            np.zeros((INPUTS + self.n_inputs, MEMORY + steps)),
            np.empty((steps, len(self.terms))),
        )
        signals[INPUTS + j, MEMORY] = 1.0
        simulate(self.terms, self.stable.coefficients, signals, regressors)
        return signals[OUTPUT, MEMORY:], regressors

    @cached_property
    def response(self) -> Response:
        regressors = np.zeros((self.n_inputs, RESPONSE_STEPS, len(self.terms)))
        weight, size = np.zeros_like(self.covariance), 0.0
        for j in self.inputs:
            outputs, derivatives = self.impulse(j, RESPONSE_STEPS)
            regressors[j] = derivatives
            propagate(self.terms, self.stable.coefficients, derivatives)
            weight += derivatives.T @ derivatives
            size += float(outputs @ outputs)
        return Response(regressors, weight, float(np.vdot(weight, self.covariance)), size)
