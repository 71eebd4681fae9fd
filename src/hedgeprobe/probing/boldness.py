"""The heuristic that starts an experiment gently, and keeps its inputs near those already tried."""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.probing.limits import InputLimits

_FIRST, _SMALL = 1e-6, 1e-3
_CREST, _FADE = 3.0, 0.98


class Boldness:
    """`share` is how much of each input's reach from rest may be used now."""

    def __init__(self, limits: InputLimits, opening: int) -> None:
        self._limits = limits
        self._reach = limits.scaled(np.array([limits.low, limits.high, limits.rest]))
        self._furthest = abs(self._reach).max(axis=0)
        # A quarter of the opening covers the inputs that are too small to matter on any ordinary rig.
        self._early_growth, self._growth = (_SMALL / _FIRST) ** (4 / opening), _SMALL ** (-4 / (3 * opening))
        self.share = np.full(len(limits.rest), _FIRST)
        self.lowest, self.highest = np.full((2, len(limits.rest)), [[np.inf], [-np.inf]])
        self._power = np.zeros(len(limits.rest))

    @property
    def box(self) -> Floats:
        return self._limits.unscaled(self.share * self._reach)

    @property
    def is_tiny(self) -> bool:
        return bool(self.share.max() < _SMALL)

    def grow(self, u: Floats) -> None:
        """After a sample inside the limits. An input that is held back slowly loses its room."""
        distance = self._limits.scaled(u)
        self.lowest, self.highest = np.minimum(self.lowest, distance), np.maximum(self.highest, distance)
        self._power += 0.1 * ((distance / self._furthest) ** 2 - self._power)
        earned = np.minimum(4 * (self.highest - self.lowest), _CREST * np.sqrt(self._power))
        grown = self.share * np.where(self.share < _SMALL, self._early_growth, self._growth)
        self.share = np.minimum(
            np.maximum(np.minimum(grown, earned), np.maximum(_FADE * self.share, _FIRST)), 1
        )

    def shrink(self, factor: float) -> None:
        self.share = np.maximum(factor * self.share, _FIRST)
