"""Tells a sensor's spike from a real change, by whether the next sample is back on course."""

import math

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.regression import OUTPUT, predict
from hedgeprobe.probing.fit import Fit

_WILD = 6.0  # deviations
_FEWEST, _REMEMBERED = 3, 16  # errors behind the recent variance
_RARE = 16  # samples between spikes; more frequent ones are the sensor's noise


class SpikeFilter:
    """Watches one output. `judge` predicts it; until there is one, the last sample does."""

    def __init__(self) -> None:
        self.judge: Fit | None = None
        self._suspect: tuple[float, float] | None = None  # the last sample's prediction and allowed error
        self._variance, self._count, self._next_allowed = 0.0, 0, _FEWEST

    @property
    def is_undecided(self) -> bool:
        """Whether the last sample was wild, so that it should not be learned yet."""
        return self._suspect is not None

    def acquit(self) -> None:
        """Let the last sample stand, since no next one can speak against it."""
        self._suspect = None

    def mend(self, signals: Floats, now: int) -> bool:
        """If the sample before column `now` proves a spike, put its prediction in its place and say so."""
        outputs, mended = signals[OUTPUT], False
        if self._suspect is not None:
            measured, (outputs[now - 1], allowed) = outputs[now - 1], self._suspect
            mended = bool(abs(outputs[now] - self._predict(signals, now)) <= allowed)
            if not mended:
                outputs[now - 1] = measured
            self._suspect, self._next_allowed = None, self._count + (_RARE if mended else 1)
        predicted = self._predict(signals, now)
        error = float(outputs[now]) - predicted
        allowed = _WILD * math.sqrt(max(self._variance, self.judge.variance if self.judge else 0.0))
        if abs(error) > allowed and self._count >= self._next_allowed:
            self._suspect = predicted, allowed
        elif math.isfinite(error * error):
            self._count += 1
            self._variance += (error * error - self._variance) / min(self._count, _REMEMBERED)
        return mended

    def _predict(self, signals: Floats, now: int) -> float:
        if self.judge is None:
            return float(signals[OUTPUT, now - 1])
        return predict(self.judge.terms, self.judge.coefficients, signals, now)
