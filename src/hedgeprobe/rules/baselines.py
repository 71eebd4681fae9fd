"""The rules that the two papers compare AdaHedge with."""

import math
from typing import Any, Self

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.hedge import doubling, fixed_rate, tally, variable_rate
from hedgeprobe.rules.rule import UNIT_RANGE, Rule
from hedgeprobe.tables.arrays import as_matrix, as_number


class FollowTheLeader(Rule):
    """All weight on the experts with the smallest total loss, split evenly.

    `bound` is Lemma 10 of de Rooij et al. (2014): the widest range of losses in a round, times the
    number of leader changes.
    """

    _kernel = fixed_rate

    @property
    def bound(self) -> float:
        return float(self._tally[tally.WIDEST] * self._tally[tally.LEADER_CHANGES])


class Hedge(Rule):
    """Weights proportional to exp(-rate * total loss), at a fixed rate.

    `bound` is Hoeffding's: ln K / rate + rate / 8 * (the widest range) * (the sum of the rounds' ranges).
    At the post-hoc rate it is sqrt(2 L* ln K) + ln K, where that is smaller.
    """

    _kernel = fixed_rate

    def __init__(self, n_experts: int, rate: float) -> None:
        infinite = isinstance(rate, float) and rate == math.inf
        self._start(n_experts, rate if infinite else as_number(rate, "rate", above=0))

    @classmethod
    def post_hoc(cls, losses: Any) -> Self:
        """A fresh rule at rate sqrt(2 ln K / L*), where L* is the best expert's total on `losses`.

        It has seen the future, so it is a yardstick and not a forecaster. Losses must lie in [0, 1].
        """
        matrix = as_matrix(losses, "losses")
        if not (matrix.size and matrix.min() >= 0 and matrix.max() <= 1):
            raise InputError("The post-hoc rate needs at least one round, and losses in [0, 1].")
        return cls(matrix.shape[1], _post_hoc_rate(matrix.shape[1], float(matrix.sum(axis=0).min())))

    @property
    def bound(self) -> float:
        sums, rate, log_experts = self._tally.tolist(), self.rate, math.log(self.n_experts)
        # A gap is also at most its round's range, which covers an infinite rate.
        gaps = sums[tally.RANGES] and sums[tally.RANGES] * min(rate * sums[tally.WIDEST] / 8, 1.0)
        bound = log_experts / rate + gaps
        if sums[tally.LOWEST] >= 0 and sums[tally.HIGHEST] <= 1:
            best = sums[tally.FLOORS] + sums[tally.BEST]
            if math.isclose(rate, _post_hoc_rate(self.n_experts, best)):
                return min(bound, math.sqrt(2 * best * log_experts) + log_experts)
        return bound


def _post_hoc_rate(n_experts: int, best_total: float) -> float:
    return math.sqrt(2 * math.log(n_experts) / best_total) if best_total and n_experts > 1 else math.inf


class DoublingHedge(Rule):
    """Hedge that halves its rate, and restarts, when a segment's best total reaches 2 ln K / rate^2.

    Losses must lie in [0, 1]. The 2011 paper leaves the details open; the first rate of 1 is our
    choice, so we claim no bound.
    """

    _kernel = doubling
    _loss_range = UNIT_RANGE


class VariableRateHedge(Rule):
    """Hedge at rate -ln(1 - min(1/4, sqrt(2 ln K / L*))), where L* is the best total so far.

    Losses must lie in [0, 1]. The 2011 paper takes its variable rate from Auer, Cesa-Bianchi and
    Gentile (2002). This formula was not checked against that source, so we claim no bound.
    """

    _kernel = variable_rate
    _loss_range = UNIT_RANGE
