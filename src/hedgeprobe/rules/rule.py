"""What every rule on raw losses offers, and the record of a run."""

import math
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.hedge import tally
from hedgeprobe.kernels.hedge.drivers import TRACED, Drivers, drivers_of
from hedgeprobe.kernels.hedge.round import RATE, totals_and_weights
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.tables.arrays import as_count, as_matrix, as_row
from hedgeprobe.tables.frames import as_frame, is_table, table_like

MAX_EXPERTS = 1_000_000
UNIT_RANGE = (0.0, 1.0)
# Totals of such losses stay finite for tens of millions of rounds.
ANY_RANGE = (-1e300, 1e300)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """One row per round. Regret, segments and the bound count from the rule's first round."""

    losses: Floats
    """What the rule paid: weights times the experts' losses."""
    regret: Floats
    """The rule's total loss so far, less the best expert's."""
    weights: Any
    """As played, before the round's losses were seen. A table if the losses were one."""
    rates: Floats
    gaps: Floats
    """Mixability gaps."""
    segments: Ints
    """Which segment a round fell in, from 1. A restart or a switch of FlipFlop starts the next."""
    bound: float | None
    """The bound proved on the final regret, for these losses. None where the rule has none."""

    def __repr__(self) -> str:
        regret = self.regret[-1] if len(self.regret) else 0.0
        bound = "none" if self.bound is None else f"{self.bound:.6g}"
        return f"Run({len(self.losses):,} rounds, regret {regret:.6g}, bound {bound})"


class Rule:
    """Each round a rule plays `weights`, sees every expert's loss and pays their weighted mean."""

    _kernel: ModuleType
    _loss_range: ClassVar[tuple[float, float]] = ANY_RANGE
    _drivers: ClassVar[Drivers]

    def __init_subclass__(cls) -> None:
        cls._drivers = drivers_of(cls._kernel.adapt, *cls._loss_range)

    def __init__(self, n_experts: int) -> None:
        self._start(n_experts)

    def _start(self, n_experts: int, *parameters: float) -> None:
        self.n_experts = as_count(n_experts, "n_experts", most=MAX_EXPERTS)
        self._state: Floats = self._kernel.start(self.n_experts, *parameters)
        self._tally = tally.new_tally(self.n_experts)

    @property
    def weights(self) -> Floats:
        """The shares for the next round."""
        return totals_and_weights(self._state)[1].copy()

    @property
    def rate(self) -> float:
        """The learning rate for the next round."""
        return float(self._state[RATE])

    @property
    def regret(self) -> float:
        """The total loss so far, less the best expert's."""
        return float(self._tally[tally.LEARNER] - self._tally[tally.BEST])

    @property
    def bound(self) -> float | None:
        """The bound proved on `regret` for the losses so far. None where the rule has none."""
        return None

    def update(self, losses: Any) -> float:
        """Play one round, and return the loss paid."""
        losses = as_row(losses, "losses", self.n_experts)
        paid = self._drivers.update(self._state, self._tally, losses)
        if math.isnan(paid):
            raise self._refusal(losses)
        return paid

    def run(self, losses: Any) -> Run:
        """Play one round per row, carrying on from the rounds before."""
        matrix = as_matrix(losses, "losses", self.n_experts)
        weights, trace = np.empty_like(matrix), np.empty((len(TRACED), len(matrix)))
        if math.isnan(self._drivers.run(self._state, self._tally, matrix, weights, trace)):
            raise self._refusal(matrix)
        if is_table(losses):
            weights = table_like(losses, dict(zip(as_frame(losses).columns, weights.T, strict=True)))
        paid, regret, rates, gaps, segments = trace
        return Run(paid, regret, weights, rates, gaps, segments.astype(np.int64), self.bound)

    def _refusal(self, losses: Floats) -> InputError:
        lowest, highest = self._loss_range
        index = np.argwhere(~((losses >= lowest) & (losses <= highest)))[0].tolist()
        advice = " AdaHedge takes losses on any scale." if self._loss_range == UNIT_RANGE else ""
        return InputError(
            f"losses{index} is {losses[tuple(index)]}; "
            f"{type(self).__name__} needs finite losses in [{lowest:g}, {highest:g}].{advice}"
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_experts={self.n_experts}, regret {self.regret:.6g})"
