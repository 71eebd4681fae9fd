"""The small linear model that planning and the output limits rest on.

It keeps sums of products over many lags, and chooses among those lags afresh whenever it is asked. Inputs
are measured from rest in units of their ranges, and outputs from their first measurement.
"""

import math

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.regression import CONSTANT, INPUTS, OUTPUT, PERFECT, accumulate, select, widen
from hedgeprobe.probing.fit import MEMORY, Fit
from hedgeprobe.probing.limits import InputLimits

MAX_OUTPUTS = 200
OUTPUT_LAGS = 16
_INPUT_TERMS = 128  # shared among the inputs
_SETTLING = 8  # steps to wait at the start of a recording, and the longest gap that is bridged
_BRIDGED_WEIGHT = 0.1
_KEPT = 512 + MEMORY


class Surrogate:
    """One ARX model per output, with an intercept and a flat prior on the lags that the data support."""

    def __init__(self, n_outputs: int, limits: InputLimits) -> None:
        if n_outputs > MAX_OUTPUTS:
            raise InputError(f"Planning, output limits and accuracy work for at most {MAX_OUTPUTS} outputs.")
        self.n_outputs, self.n_inputs, self._limits = n_outputs, len(limits.rest), limits
        input_lags = min(max(_INPUT_TERMS // self.n_inputs, 4), MEMORY)
        self._terms = np.array(
            [(CONSTANT, 0)]
            + [(OUTPUT, lag) for lag in range(1, OUTPUT_LAGS + 1)]
            + [(INPUTS + j, lag) for j in range(self.n_inputs) for lag in range(input_lags)]
            + [(OUTPUT, 0)]
        )
        size = len(self._terms)
        self._grams, self._table = np.zeros((n_outputs, size, size)), np.zeros((size, size))
        self._counts = [0.0] * n_outputs
        self._signals = np.ones((n_outputs, INPUTS + self.n_inputs, 2 * _KEPT))
        self._fits: dict[tuple[int, bool], Fit | None] = {}
        self.origin = np.full(n_outputs, np.nan)
        self._signals[:, OUTPUT:] = 0.0
        self._now = _KEPT
        self._gaps = [0] * n_outputs  # bit k is set if the output k + 1 steps ago was missed
        self._usable = [0] * n_outputs  # steps since the output's lags could be trusted; negative until then

    def begin(self, held: Floats) -> None:
        """Start a recording. What came before it is only a guess, so learning waits until that has passed."""
        for i in range(self.n_outputs):
            fit = self.fit(i)
            longest = 0 if fit is None else int(fit.terms[:, 1].max())
            self._gaps[i] = -1
            self._usable[i] = -max(_SETTLING, longest)
        self._signals[:, INPUTS:, self._now - MEMORY : self._now] = self._limits.scaled(held)[:, None]

    def observe(self, u: Floats, y: Floats) -> None:
        if self._now == self._signals.shape[2]:
            self._signals[:, :, :_KEPT] = self._signals[:, :, _KEPT:]
            self._now = _KEPT
        self._signals[:, INPUTS:, self._now] = self._limits.scaled(u)
        for i, value in enumerate(y.tolist()):
            if math.isnan(value):
                self._bridge(i)
            else:
                self._learn(i, value)
        self._now += 1
        self._fits.clear()

    def _bridge(self, i: int) -> None:
        """Stand the model's prediction in for a missed measurement."""
        signals, now = self._signals[i], self._now
        self._gaps[i] = (self._gaps[i] << 1 | 1) % 2**OUTPUT_LAGS
        if self.is_lost(i):
            self._usable[i] = min(self._usable[i], -_SETTLING)
        fit = None if self.is_lost(i) else self.fit(i)
        if fit is None:
            signals[OUTPUT, now] = signals[OUTPUT, now - 1]
        else:
            signals[OUTPUT, now] = fit.forecast(self.past(i), signals[INPUTS:, now : now + 1])[0][0]
        self._usable[i] += 1

    def _learn(self, i: int, value: float) -> None:
        signals, now = self._signals[i], self._now
        if math.isnan(self.origin[i]):
            self.origin[i] = value
        first = now - OUTPUT_LAGS if self.is_lost(i) else now
        signals[OUTPUT, first : now + 1] = value - self.origin[i]
        if self._usable[i] >= 0:
            weight = _BRIDGED_WEIGHT if self._gaps[i] & 3 else 1.0
            accumulate(self._grams[i], self._terms, signals, now, weight, self._table[0])
            self._counts[i] += weight
        self._gaps[i] = (self._gaps[i] << 1) % 2**OUTPUT_LAGS
        self._usable[i] += 1

    def is_lost(self, i: int) -> bool:
        """Whether the output has gone unmeasured for too long to bridge."""
        return (self._gaps[i] + 1) % 2**_SETTLING == 0

    def is_tracked(self, i: int) -> bool:
        """Whether the output's recent past is known well enough to forecast from."""
        return self._usable[i] >= 0

    def missed(self, i: int) -> list[int]:
        """How many steps ago each recent measurement was missed."""
        return [k + 1 for k in range(_SETTLING) if self._gaps[i] >> k & 1]

    def past(self, i: int, steps: int = 0) -> Floats:
        """The signals over the lags that a forecast needs, and over up to `steps` usable ones before them."""
        steps = min(steps, max(self._usable[i], 0), _KEPT - MEMORY)
        return self._signals[i, :, self._now - MEMORY - steps : self._now]

    def fit(self, i: int, cautious: bool = False) -> Fit | None:
        """The model of one output, or None while there are too few samples.

        A cautious model also allows for lags that are too small to have been chosen. Sensor noise makes many.
        """
        if (i, cautious) not in self._fits:
            self._fits[i, cautious] = self._select(i, cautious) if self._counts[i] >= 6 else None
        return self._fits[i, cautious]

    def _select(self, i: int, cautious: bool) -> Fit:
        gram, table, chosen = self._grams[i], self._table, np.zeros(len(self._terms) - 1, np.int64)
        select(gram, self._counts[i], self._terms, table, chosen)
        dof = self._counts[i] - chosen.sum()
        variance = max(table[-1, -1], PERFECT * gram[-1, -1]) / dof
        if cautious:
            widen(gram, self._terms, table, chosen)
        kept = chosen.nonzero()[0]
        rows = table[kept]
        covariance = -variance * rows.take(kept, axis=1)
        return Fit(self._terms[kept], rows[:, -1].copy(), covariance, variance, dof, self.n_inputs)

    @property
    def error(self) -> float:
        """The estimated relative error of the impulse response, for the output that is known worst."""
        fits = map(self.fit, range(self.n_outputs))
        return max(math.inf if fit is None else fit.response.relative_error for fit in fits)
