"""Held-out trials: the record is cut into four stretches of time, and each is hidden in turn."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hedgeprobe.identification.members.member import SETTLING_ROWS, Member
from hedgeprobe.identification.mixing.ensemble import padded
from hedgeprobe.identification.records.record import Record, Span, hold_missing
from hedgeprobe.kernels.jit import Floats, Ints

N_FOLDS = 4
# A long record is sampled by this many rows in at most this many pieces, to bound the time.
MOST_ROWS, MOST_PIECES = 24_000, 32


class Run(NamedTuple):
    """Rows `first` to `stop` are simulated; the measured rows from `known` on come before them."""

    fold: int
    known: int
    first: int
    stop: int


@dataclass(frozen=True, eq=False)
class Candidate:
    """A member fitted to every row, and the errors of its twins on the rows that each did not see."""

    member: Member
    free_run: Floats
    """Shape (held-out rows, the member's columns), with 0 where nothing was measured."""
    one_step: Floats | None = None
    favoured: bool = False
    """Whether it stands unless the held-out rows clearly prefer others."""

    @property
    def mean_square(self) -> Floats:
        return (self.free_run**2).mean(axis=0)


class Folds:
    """`lead` measured rows precede each free run, and no run is longer than `horizon`."""

    def __init__(self, record: Record, lead: int, horizon: int = MOST_ROWS) -> None:
        self.record, self.lead, self.horizon = record, lead, horizon
        usable = record.rows(lead)
        self.edges: Ints = np.r_[0, usable[len(usable) * np.arange(1, N_FOLDS) // N_FOLDS], len(record.log)]
        self.runs: list[Run] = []
        for start, stop in self.windows(MOST_ROWS, lead + 1):
            known = int(record.starts[np.searchsorted(record.starts, start, "right") - 1])
            for fold, (low, high) in enumerate(pairwise(self.edges.tolist())):
                first, end = max(start, low, known + lead), min(stop, high)
                self.runs += [
                    Run(fold, known, row, min(row + horizon, end)) for row in range(first, end, horizon)
                ]
        self.runs = self.runs[:: 1 + len(self.runs) // (2 * MOST_PIECES)]
        self.rows: Ints = np.concatenate(
            [np.arange(0), *(np.arange(run.first, run.stop) for run in self.runs)]
        )
        """The held-out rows."""

    def fold_of(self, rows: Ints) -> Ints:
        return np.searchsorted(self.edges, rows, "right") - 1

    def groups(self, depth: int, most: int | None = None) -> list[Ints]:
        """The rows of each fold that regressors of this depth can learn from, thinned to about `most`."""
        rows = self.record.sample(depth, most or len(self.record.log))
        return np.split(rows, np.searchsorted(rows, self.edges[1:-1]))

    def windows(self, most: int, shortest: int) -> list[Span]:
        """Unbroken spans of at most `most` rows in all, spread over the record."""
        spans = [(start, stop) for start, stop in self.record.stretches if stop - start >= shortest]
        total = sum(stop - start for start, stop in spans)
        if total > most:
            length = max(most // (2 * N_FOLDS), shortest)
            spans = [
                (row, min(row + length, stop))
                for start, stop in spans
                for row in range(start, stop - shortest + 1, length)
            ]
            total = sum(stop - start for start, stop in spans)
        count = min(len(spans), MOST_PIECES, -(-len(spans) * most // max(total, 1)))
        stride = (len(spans) - 1) / max(count - 1, 1)
        return [spans[round(index * stride)] for index in range(count)]

    def free_run_errors(self, member: Member, fold: int) -> Floats:
        """The errors of a member on the runs of one fold."""
        depth = member.regressors.depth
        return self._errors(member, fold, lambda log, first: member.simulate(log, first, depth))

    def one_step_errors(self, member: Member, fold: int) -> Floats:
        return self._errors(member, fold, lambda log, first: member.predict(log, first, 1))

    def _errors(self, member: Member, fold: int, run: Callable[[Floats, int], Floats]) -> Floats:
        record, errors = self.record, [np.empty((0, len(member.columns)))]
        depth = member.regressors.depth
        for _, known, first, stop in (each for each in self.runs if each.fold == fold):
            start = max(known, first - depth - SETTLING_ROWS * member.output_error)
            log = padded(record.log[start:stop], depth)
            hold_missing(log[:, record.n_outputs :], np.zeros(record.n_inputs))
            hold_missing(log[:depth], np.zeros(log.shape[1]))
            error = record.log[first:stop, member.own] - run(log, depth + first - start)
            errors.append(np.where(record.measured[first:stop, member.own], error, 0.0))
        return np.concatenate(errors)


def horizon_for(growth: float) -> int:
    """The longest free run by which to judge a model whose errors grow by this factor in a step."""
    return MOST_ROWS if growth <= 1 else min(max(int(np.log(10) / np.log(growth)), 2), MOST_ROWS)
