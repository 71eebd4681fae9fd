"""Members and their weights, run together on standardised logs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hedgeprobe.identification.links import IDENTITY
from hedgeprobe.identification.members.dynamics import balance, shift_for, stabilised
from hedgeprobe.identification.members.member import SETTLING_ROWS, Member
from hedgeprobe.kernels.jit import Floats

# A nonlinear member may depart from the linear mix by this many times that mix's largest held-out error.
# Beyond it the departure fades out, since the member has run away or has been taken out of its depth.
TRUSTED, DISTRUSTED = 2.0, 6.0


class Weights(NamedTuple):
    """Each has shape (members, outputs), and each column sums to one."""

    overall: Floats
    linear: Floats
    """Among the linear members alone. Nonlinear members are kept near their mix."""


def padded(log: Floats, rows: int) -> Floats:
    """The log, after `rows` repeats of its first row."""
    return np.concatenate([log[:1].repeat(rows, axis=0), log])


def limited(departures: Floats, reach: Floats | float) -> Floats:
    """What is kept of a nonlinear member's departures from the linear mix."""
    allowed = TRUSTED * ((DISTRUSTED * reach - np.abs(departures)) / (DISTRUSTED - TRUSTED)).clip(0, reach)
    return departures.clip(-allowed, allowed)


@dataclass(frozen=True, eq=False)
class Ensemble:
    members: list[Member]
    simulation: Weights
    prediction: Weights
    span: Floats
    """The range of each of the log's columns in the fit."""
    reach: Floats
    """The linear mix's largest held-out error, in a free run and in one step, shape (2, outputs)."""
    stable: bool = False
    """Whether the plant was found not to be unstable, so that no linear member may be in a free run."""

    @classmethod
    def of(cls, member: Member, span: Floats) -> Self:
        weights = Weights(*np.ones((2, 1, len(member.columns))))
        return cls([member], weights, weights, span, np.zeros((2, len(member.columns))))

    @cached_property
    def runners(self) -> dict[Member, Member]:
        """The members that have weight in a free run, each as it is run."""
        used = [member for member, _ in self.weighted(self.simulation.overall + self.simulation.linear)]
        return {member: stabilised(member) if self.stable and member.is_linear else member for member in used}

    @cached_property
    def rest(self) -> Floats:
        """A row of the log at which the plant is steady: at the mean inputs, unless it integrates."""
        row, n_outputs = np.zeros(self.span.shape[1]), self.n_outputs
        lead = max(self.weighted(self.simulation.linear), key=lambda pair: pair[1].sum())[0]
        if lead.is_linear and not self._is_near(lead, balance(lead, row[n_outputs:], len(row))):
            row = shift_for(lead, lead.coefficients[:, lead.regressors.constant], len(row))
            row *= np.abs(row).max() < 100  # a drift that no input balances
        outputs = sum(
            np.bincount(member.columns, shares * self._resting(member, row)[member.columns], n_outputs)
            for member, shares in self.weighted(self.simulation.linear)
        )
        return np.r_[outputs, row[n_outputs:]]

    def _is_near(self, member: Member, outputs: Floats) -> bool:
        low, high = self.span[:, member.columns]
        return bool((np.abs(outputs) <= 3 * (high - low) + np.maximum(-low, high)).all())

    def _resting(self, member: Member, row: Floats) -> Floats:
        """`row`, with a member's columns at that member's own steady state if it has one nearby."""
        row, member = row.copy(), self.runners.get(member, member)
        if member.regressors.is_linear and member.link is IDENTITY:
            outputs = balance(member, row[self.n_outputs :], len(row))
        else:
            depth = member.regressors.depth
            log = padded(row[None], depth + SETTLING_ROWS)
            log[depth:, member.columns] = np.nan
            member.fill(log, depth)
            outputs = log[-1, member.columns]
        if member.curve is not None or self._is_near(member, outputs):
            row[member.columns] = outputs
        return row

    @cached_property
    def depth(self) -> int:
        return max(member.regressors.depth for member in self.members)

    @property
    def n_outputs(self) -> int:
        return self.simulation.overall.shape[1]

    def linear_part(self) -> Self:
        simulation, prediction = self.simulation.linear, self.prediction.linear
        return replace(
            self, simulation=Weights(simulation, simulation), prediction=Weights(prediction, prediction)
        )

    def weighted(self, weights: Floats) -> list[tuple[Member, Floats]]:
        """The members that count, each with the weights of its own columns."""
        return [
            (member, row[member.columns])
            for member, row in zip(self.members, weights, strict=True)
            if row.any()
        ]

    def start(self, member: Member, log: Floats, first: int) -> Floats:
        """The log as a member starts from it. With no measured rows before `first`, it starts at rest."""
        if first == self.depth:
            log[:first] = self._resting(member, self.rest)
        return log

    def simulate(self, log: Floats, first: int) -> Floats:
        """The free run from row `first` on. The log's first `depth` rows are padding."""

        def run(member: Member) -> Floats:
            return self.runners[member].simulate(self.start(member, log, first), first, self.depth)

        return self._mix(self.simulation, self.reach[0], len(log) - first, run)

    def predict(self, log: Floats, first: int, steps: int) -> Floats:
        reach = self.reach[int(steps == 1)]
        return self._mix(
            self.prediction, reach, len(log) - first, lambda member: member.predict(log, first, steps)
        )

    def _mix(self, weights: Weights, reach: Floats, rows: int, run: Callable[[Member], Floats]) -> Floats:
        if len(self.members) == 1:
            return run(self.members[0])
        total, base = np.zeros((2, self.n_outputs, rows)).transpose(0, 2, 1)
        for member, overall, linear in zip(self.members, *weights, strict=True):
            if member.is_linear and (overall.any() or linear.any()):
                outputs = run(member)
                total[:, member.own] += overall[member.own] * outputs
                base[:, member.own] += linear[member.own] * outputs
        for member, shares in self.weighted(weights.overall):
            if not member.is_linear:
                own = base[:, member.own]
                total[:, member.own] += shares * (own + limited(run(member) - own, reach[member.own]))
        return np.ascontiguousarray(total)
