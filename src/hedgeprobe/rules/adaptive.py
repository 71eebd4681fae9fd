"""The rules that set their own learning rate from the mixability gap."""

import math

from hedgeprobe.kernels.hedge import adahedge, flipflop, restarting, tally
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.rules.rule import UNIT_RANGE, Rule
from hedgeprobe.tables.arrays import as_number


def _difficulty(sums: Floats) -> float:
    """sqrt(S (L+ - L*)(L* - L-) / (L+ - L-)) of the 2014 bounds, in an order that cannot overflow."""
    best, ranges = sums[tally.BEST], sums[tally.RANGES]
    return math.sqrt(sums[tally.WIDEST]) * math.sqrt(best * (1 - best / ranges)) if ranges else 0.0


class AdaHedge(Rule):
    """Hedge at rate ln K / (the sum of past mixability gaps), for losses of any sign and scale.

    From de Rooij, van Erven, Grünwald and Koolen, "Follow the Leader If You Can, Hedge If You Must",
    JMLR 15 (2014). `bound` is its Theorem 8.
    """

    _kernel = adahedge

    @property
    def bound(self) -> float:
        log_experts, widest = math.log(self.n_experts), float(self._tally[tally.WIDEST])
        return 2 * _difficulty(self._tally) * math.sqrt(log_experts) + widest * (16 / 3 * log_experts + 2)


class FlipFlop(Rule):
    """Follow the Leader while that is working, and AdaHedge while it is not. Losses of any scale.

    From the same 2014 paper, with its tuned `phi` and `alpha`. `bound` is the smaller of the two in
    its Theorem 15.
    """

    _kernel = flipflop

    def __init__(
        self, n_experts: int, phi: float = flipflop.TUNED_PHI, alpha: float = flipflop.TUNED_ALPHA
    ) -> None:
        self.phi, self.alpha = as_number(phi, "phi", above=1), as_number(alpha, "alpha", above=0)
        self._start(n_experts, self.phi, self.alpha)

    @property
    def bound(self) -> float:
        sums, log_experts = self._tally, math.log(self.n_experts)
        widest, leader_regret = sums[tally.WIDEST], sums[tally.LEADER] - sums[tally.BEST]
        ratio = self.phi / (self.phi - 1)
        as_leader = ((ratio + 2) * self.alpha + 1) * leader_regret + widest * (ratio + 2)
        c = ratio + self.phi / self.alpha + 2
        constant = c * ((c + 2 / 3) * log_experts + math.sqrt(log_experts) + 1) + 1
        as_hedge = c * _difficulty(sums) * math.sqrt(log_experts) + widest * constant
        return float(min(as_leader, as_hedge))


class RestartingAdaHedge(Rule):
    """Hedge that divides its rate by `phi`, and restarts, when the gaps reach (1/rate + 1/(e-1)) ln K.

    From van Erven, Grünwald, Koolen and de Rooij, "Adaptive Hedge", NIPS 2011. Losses must lie in
    [0, 1]. `bound` is its Lemma 4, for the segments that were started.
    """

    _kernel = restarting
    _loss_range = UNIT_RANGE

    def __init__(self, n_experts: int, phi: float = 2.0) -> None:
        self.phi = as_number(phi, "phi", above=1, below=1e6)
        self._start(n_experts, self.phi)

    @property
    def bound(self) -> float:
        segments, log_experts = float(self._tally[tally.SEGMENTS]), math.log(self.n_experts)
        inverse_rates = (self.phi**segments - 1) / (self.phi - 1)
        return 2 * log_experts * inverse_rates + segments * (log_experts / (math.e - 1) + 1 / 8)
