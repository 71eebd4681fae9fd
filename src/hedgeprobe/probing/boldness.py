"""The heuristic that starts an experiment gently, and keeps its inputs near those already tried."""

import math
from collections import deque

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.probing.fit import MEMORY
from hedgeprobe.probing.limits import InputLimits

_FIRST, _SMALL = 1e-6, 1e-3
_CREST, _FADE = 3.0, 0.98
_HARMLESS = 3e-3  # a share that is used without waiting for any answer
_BLIND = 0.68  # of the opening: the wait for an answer, which by default outlasts the longest lag
_CLEARANCE = 4.5  # noise deviations that the peaks of a response can reach and still go unseen
_LEAP = 4.0  # how many times larger an input may be than those that have had their answer


class Boldness:
    """`share` is how much of each input's reach from rest may be used now.

    It stays within a leap of the inputs that are old enough to have been answered.
    """

    def __init__(self, limits: InputLimits, opening: int) -> None:
        self._limits = limits
        self._reach = limits.scaled(limits.whole)
        self._furthest = abs(self._reach).max(axis=0)
        # A quarter of the opening covers the inputs that are too small to matter on any ordinary rig.
        self._early_growth, self._growth = (_SMALL / _FIRST) ** (4 / opening), _SMALL ** (-4 / (3 * opening))
        self.share = np.full(len(limits.rest), _FIRST)
        self.lowest, self.highest = np.full((2, len(limits.rest)), [[np.inf], [-np.inf]])
        self._power = np.zeros(len(limits.rest))
        self._blind_wait = math.ceil(_BLIND * opening)
        # The largest root mean square that each input had reached, now and at each earlier step.
        self._peaks = deque([self._power.copy()], max(self._blind_wait, MEMORY) + 1)
        self._paces = [[(self._blind_wait, _LEAP)] for _ in limits.rest]
        self.is_opening = True

    @property
    def box(self) -> Floats:
        return self._limits.unscaled(self.share * self._reach)

    @property
    def is_tiny(self) -> bool:
        return bool(self.share.max() < _SMALL)

    def pace(self, j: int, answers: list[tuple[int | None, float]]) -> None:
        """Tell, for each limited output, how late it answers input j, and its room in noise deviations.

        A response that is still unseen is no larger than the noise, so the room says how far it may grow.
        """
        self._paces[j] = [
            (self._blind_wait, max(_LEAP, room / _CLEARANCE)) if lag is None else (lag, _LEAP)
            for lag, room in answers
        ]

    def _answered(self) -> Floats:
        """The share that the answers so far allow each input."""
        peaks, oldest = self._peaks, len(self._peaks) - 1
        shares = [
            min(leap * peaks[min(wait, oldest)][j] for wait, leap in paces)
            for j, paces in enumerate(self._paces)
        ]
        return np.maximum(shares, _HARMLESS)

    def grow(self, u: Floats) -> None:
        """After a sample inside the limits. An input that is held back slowly loses its room."""
        distance = self._limits.scaled(u)
        self.lowest, self.highest = np.minimum(self.lowest, distance), np.maximum(self.highest, distance)
        self._power += 0.1 * ((distance / self._furthest) ** 2 - self._power)
        earned = np.minimum(4 * (self.highest - self.lowest), _CREST * np.sqrt(self._power))
        if self.is_opening:
            self._peaks.appendleft(np.maximum(self._peaks[0], np.sqrt(self._power)))
            earned = np.minimum(earned, self._answered())
            self.is_opening = bool(_LEAP * self._peaks[-1].min() < 1)
        grown = self.share * np.where(self.share < _HARMLESS, self._early_growth, self._growth)
        self.share = np.minimum(
            np.maximum(np.minimum(grown, earned), np.maximum(_FADE * self.share, _FIRST)), 1
        )

    def shrink(self, factor: float) -> None:
        self.share = np.maximum(factor * self.share, _FIRST)
