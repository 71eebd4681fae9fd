"""The small linear model that planning and the output limits rest on.

It keeps sums of products over many lags, and chooses among those lags afresh whenever it is asked. Inputs
are measured from rest in units of their ranges, and outputs from their first measurement.
"""

import math

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.regression import (
    CONSTANT,
    INPUTS,
    OUTPUT,
    PERFECT,
    accumulate,
    admit_doubted,
    doubt,
    predict,
    select,
)
from hedgeprobe.probing.fit import MEMORY, Fit
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.spikes import SpikeFilter

MAX_OUTPUTS = 200
OUTPUT_LAGS = 16
_INPUT_TERMS = 128  # shared among the inputs
_SETTLING = 8  # steps to wait at the start of a recording, and the longest gap that is bridged
_BRIDGED_WEIGHT = 0.1
_KEPT = 512 + MEMORY


class Surrogate:
    """One ARX model per output, with an intercept and a flat prior on the lags that the data support."""

    def __init__(self, n_outputs: int, limits: InputLimits, cautious: bool = False) -> None:
        if n_outputs > MAX_OUTPUTS:
            raise InputError(f"Planning, output limits and accuracy work for at most {MAX_OUTPUTS} outputs.")
        self.n_outputs, self.n_inputs, self._limits = n_outputs, len(limits.rest), limits
        self._cautious = cautious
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
        self._fits: dict[int, tuple[Fit, Fit]] = {}
        self._waiting: list[list[float]] = [[] for _ in range(n_outputs)]  # weights of rows not yet learned
        self._spikes = [SpikeFilter() for _ in range(n_outputs)]
        self.origin = np.full(n_outputs, np.nan)
        self._signals[:, OUTPUT:] = 0.0
        self._now, self.n_samples = _KEPT, 0
        self._gaps = [0] * n_outputs  # bit k is set if the output k + 1 steps ago was missed
        self._usable = [0] * n_outputs  # steps since the output's lags could be trusted; negative until then

    def begin(self, held: Floats) -> None:
        """Start a recording. What came before it is only a guess, so learning waits until that has passed."""
        for i in range(self.n_outputs):
            self._spikes[i].acquit()
            self._learn(i)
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
            self._waiting[i].append(self._bridge(i) if math.isnan(value) else self._store(i, value))
        self._now += 1
        self.n_samples += 1
        for i in range(self.n_outputs):
            # A mature model changes little in a few steps. The outputs take turns, between the plans.
            period = 1 if self._counts[i] < 128 else 4 if self._counts[i] < 256 else 8
            if (self.n_samples + 2 * i + 1) % period == 0 and not self._spikes[i].is_undecided:
                self._learn(i)
            if self.is_review_due:
                self._spikes[i].judge = self.fit(i)

    @property
    def is_review_due(self) -> bool:
        """Whether to consult the models now. Doing so at set samples keeps a replay quick and exact."""
        return self.n_samples % (16 if self.n_samples < 1024 else 64) == 2

    def _learn(self, i: int) -> None:
        weights = self._waiting[i]
        if any(weights):
            signals = self._signals[i, :, self._now - MEMORY - len(weights) : self._now]
            accumulate(self._grams[i], self._terms, signals, np.array(weights), self._table[0])
            self._counts[i] += sum(weights)
            self._fits.pop(i, None)
        weights.clear()

    def _bridge(self, i: int) -> float:
        """Stand the model's prediction in for a missed measurement, which teaches nothing."""
        signals, now = self._signals[i], self._now
        self._spikes[i].acquit()
        self._gaps[i] = (self._gaps[i] << 1 | 1) % 2**OUTPUT_LAGS
        if self.is_lost(i):
            self._usable[i] = min(self._usable[i], -_SETTLING)
        fit = None if self.is_lost(i) else self.fit(i)
        if fit is None:
            signals[OUTPUT, now] = signals[OUTPUT, now - 1]
        else:
            signals[OUTPUT, now] = predict(fit.terms, fit.coefficients, signals, now)
        self._usable[i] += 1
        return 0.0

    def _store(self, i: int, value: float) -> float:
        """Put a measurement among the signals, and return the weight that its row deserves."""
        if math.isnan(self.origin[i]):
            self.origin[i] = value
        first = self._now - OUTPUT_LAGS if self.is_lost(i) else self._now
        self._signals[i, OUTPUT, first : self._now + 1] = value - self.origin[i]
        if self._spikes[i].mend(self._signals[i], self._now):
            self._waiting[i][-1] = 0.0
            self._gaps[i] |= 1  # from here on, the spike counts as a missed measurement
        weight = 0.0 if self._usable[i] < 0 else _BRIDGED_WEIGHT if self._gaps[i] & 3 else 1.0
        self._gaps[i] = (self._gaps[i] << 1) % 2**OUTPUT_LAGS
        self._usable[i] += 1
        return weight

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
        if self._counts[i] < 6:
            return None
        if i not in self._fits:
            with np.errstate(all="ignore"):
                self._fits[i] = self._select(i)
        return self._fits[i][cautious]

    def _select(self, i: int) -> tuple[Fit, Fit]:
        gram, chosen = self._grams[i], np.zeros(len(self._terms) - 1, np.int64)
        select(gram, self._counts[i], self._terms, self._table, chosen)
        dof = self._counts[i] - chosen.sum()
        variance = max(self._table[-1, -1], PERFECT * gram[-1, -1]) / dof

        def read() -> Fit:
            kept = chosen.nonzero()[0]
            block = np.concatenate([kept, [-1]])
            table = self._table[block].take(block, axis=1)
            admit_doubted(table, chosen[kept])
            covariance = -variance * table[:-1, :-1]
            return Fit(self._terms[kept], table[:-1, -1].copy(), covariance, variance, dof, self.n_inputs)

        plain = read()
        if not self._cautious:
            return plain, plain
        doubt(gram, self._terms, self._table, chosen)
        return plain, read()

    @property
    def error(self) -> float:
        """The estimated relative error of the impulse response, for the output that is known worst."""
        fits = map(self.fit, range(self.n_outputs))
        with np.errstate(all="ignore"):
            return max(math.inf if fit is None else fit.response.relative_error for fit in fits)
