"""Go on learning, a block of rows at a time, and follow a plant that drifts.

Beside the fitted members run twins that forget at several rates. They get no weight until one of them
predicts clearly better than the twin that forgets nothing. From then on all members are weighed by
their recent errors.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.members.member import SETTLING_ROWS, Member
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.mixing.ensemble import Ensemble, Weights, padded
from hedgeprobe.identification.records.glitches import without_glitches
from hedgeprobe.identification.records.record import Record, hold_missing
from hedgeprobe.kernels.jit import Floats, Ints

BLOCK = 32
# The twins' memories, in rows per regressor.
MEMORIES = (6, 25, 100)
# The weight of a block's errors falls by this factor with each later block.
FADING = 0.85
# The log likelihood ratio at which a forgetting twin has shown a drift.
DRIFT_EVIDENCE = 15.0
# An input has moved if it has covered this share of its range in the fit.
MOVED = 0.02

Lessons = dict[Regressors, Floats]


@dataclass(eq=False)
class Tracker:
    ensemble: Ensemble
    """As of the last whole block."""
    fixed: bool
    recent: Floats
    """The rows before the block, then the block, of which `pending` rows have come."""
    products: Floats
    """Fading sums of products of errors, shape (free run or one step, outputs, members, members)."""
    evidence: Floats
    """For each member that forgets, the running evidence that it beats the twin that does not."""
    patience: float
    """The rows left before the fit's weights give way to those of recent errors."""
    moved: NDArray[np.bool_]
    """Which inputs have moved in the rows learned since the fit."""
    pending: int = 0
    _current: Ensemble | None = field(default=None, repr=False)

    @classmethod
    def after(cls, record: Record, ensemble: Ensemble, seeds: list[Member], fixed: bool) -> Self:
        """Carry on from the end of a record. Each of `seeds` is a member, and gets twins that forget."""
        twins = [_forgetting(seed, rows * seed.regressors.size) for seed in seeds for rows in MEMORIES]
        simulation, prediction = (
            Weights(*np.concatenate([weights, np.zeros((2, len(twins), record.n_outputs))], axis=1))
            for weights in (ensemble.simulation, ensemble.prediction)
        )
        ensemble = replace(
            ensemble, members=ensemble.members + twins, simulation=simulation, prediction=prediction
        )
        length, size = ensemble.depth + SETTLING_ROWS, len(ensemble.members)
        history = padded(record.log[record.starts[-1] :][-length:], length)[-length:]
        recent = np.vstack([history, np.zeros((BLOCK, history.shape[1]))])
        products = np.zeros((2, record.n_outputs, size, size))
        # Once a bank has seen twice the rows of its fit, the members that go on learning may be the best.
        return cls(
            ensemble,
            fixed,
            recent,
            products,
            np.zeros(size),
            np.inf if fixed else 2.0 * len(record.log),
            np.zeros(record.n_inputs, dtype=bool),
        )

    @property
    def adapting(self) -> bool:
        return self.patience <= 0

    def add(self, row: Any) -> None:
        self.recent[self.pending - BLOCK] = row
        self.pending, self._current = self.pending + 1, None
        if self.pending == BLOCK:
            self._finish_block()

    def extend(self, rows: Floats) -> None:
        while len(rows):
            # All but the last that the block has room for, which goes in as any row does.
            count, start = min(BLOCK - self.pending, len(rows)) - 1, self._first + self.pending
            self.recent[start : start + count] = rows[:count]
            self.pending += count
            self.add(rows[count])
            rows = rows[count + 1 :]

    def current(self) -> Ensemble:
        """The members after every row so far. Asking changes nothing that is learned later."""
        if self._current is None:
            ensemble = self.ensemble
            weights = np.array([*ensemble.simulation, *ensemble.prediction])
            used = np.flatnonzero(weights.any(axis=(0, 2)))
            members = [ensemble.members[index] for index in used]
            if self.pending:
                log, rows = self._block()
                if self._teaches(log):
                    members = _taught(members, _lessons(members, log, rows))
            weights = weights[:, used]
            if self.fixed:
                self._current = Ensemble.of(_merged(members, weights[2]), ensemble.span)
            else:
                simulation, prediction = Weights(*weights[:2]), Weights(*weights[2:])
                self._current = replace(
                    ensemble, members=members, simulation=simulation, prediction=prediction
                )
        return self._current

    def free_run_error(self) -> Floats:
        """The root mean square of recent blocks' free-run errors. It is 0 until the weights adapt."""
        weights = self.ensemble.simulation.overall.T
        squares = np.einsum("oi,oij,oj->o", weights, self.products[0], weights)
        return np.sqrt(np.maximum(squares, 0) * (1 - FADING) / BLOCK)

    @property
    def _first(self) -> int:
        return len(self.recent) - BLOCK

    def _block(self) -> tuple[Floats, Ints]:
        """The rows so far, and the block's complete ones. A bank bridges gaps and glitches."""
        log = self.recent[: self._first + self.pending]
        log = log if self.fixed else without_glitches(log, self.ensemble.n_outputs)
        rows, missing = np.arange(self._first, len(log)), np.isnan(log[self._first :])
        rows = rows[~missing.any(axis=1)] if missing.any() else rows
        return log if self.fixed else self._bridged(log), rows

    def _bridged(self, log: Floats) -> Floats:
        if np.isnan(log).any():
            log, depth = log.copy(), self.ensemble.depth
            hold_missing(log[:, self.ensemble.n_outputs :], np.zeros(log.shape[1]))
            hold_missing(log[:depth], np.zeros(log.shape[1]))
            self.ensemble.members[-1].fill(log, depth)
        return log

    @cached_property
    def _least_moves(self) -> Floats:
        return MOVED * np.ptp(self.ensemble.span, axis=0)

    def _teaches(self, log: Floats) -> bool:
        """Whether an input has just moved, or the outputs still answer one that did.

        Other rows hold only noise. Learning from them would wear away what is known of the dynamics.
        """
        n_outputs = self.ensemble.n_outputs
        if log.shape[1] == n_outputs:
            return bool((_range(log[self._first - 1 :]) > 1e-9).any())
        twin, least = self.ensemble.members[-1], self._least_moves
        if (_range(log[self._first - twin.regressors.depth - 1 :]) > least)[n_outputs:].any():
            return True
        swing = np.maximum(least[:n_outputs], 8 * np.sqrt(twin.noise.diagonal()))
        return bool(
            (_range(log) > least)[n_outputs:].any() and (_range(log[self._first :, :n_outputs]) > swing).any()
        )

    def _finish_block(self) -> None:
        log, rows = self._block()
        if len(rows) and self._teaches(log):
            members, bridged = self.ensemble.members, self._bridged(log)
            lessons = _lessons(members, log, rows)
            # Fixed orders skip the rows after a gap, but are judged on them.
            self._judge(bridged, rows, lessons if bridged is log else _lessons(members, bridged, rows))
            self.ensemble = replace(self.ensemble, members=_taught(members, lessons))
            if not self.moved.all():
                self.moved |= _range(log[self._first :, self.ensemble.n_outputs :]) > 0
        self.recent[:-BLOCK], self.pending = self.recent[BLOCK:], 0

    def _judge(self, log: Floats, rows: Ints, lessons: Lessons) -> None:
        """Score the members on a block that they have yet to learn, and weigh them anew if it is time."""
        members, first, n_outputs = self.ensemble.members, self._first, self.ensemble.n_outputs
        measured = log.take(rows, axis=0).T[:n_outputs]
        errors = np.zeros((2, n_outputs, len(members), len(rows)))
        for index, member in enumerate(members):
            if not member.output_error:
                sums = member.coefficients.dot(lessons[member.regressors][:-n_outputs])
                np.subtract(measured, member.link.forward(sums), out=errors[1, :, index])
        self._look_for_drift(np.vecdot(errors[1], errors[1]) + 1e-16, len(rows))
        if not self.adapting:
            return
        for index, member in enumerate(members):
            errors[0, member.own, index] = measured[member.own] - member.simulate(log, first)[rows - first].T
        self.products = FADING * self.products + errors @ errors.swapaxes(2, 3)
        prediction = self._weights(self.products[1], [not member.output_error for member in members])
        simulation = prediction if self.fixed else self._weights(self.products[0], [True] * len(members))
        self.ensemble = replace(self.ensemble, simulation=simulation, prediction=prediction)

    def _weights(self, products: Floats, allowed: list[bool]) -> Weights:
        from hedgeprobe.identification.mixing.weighting import shares

        members, weights = self.ensemble.members, Weights(*np.zeros((2, len(allowed), len(products))))
        for output, table in enumerate(products):
            places = [
                index for index, member in enumerate(members) if allowed[index] and output in member.columns
            ]
            linear = np.array([members[index].bounds is None for index in places])
            recent = table[np.ix_(places, places)]
            plain = shares(recent[None], linear)
            rich = plain if linear.all() else shares(recent[None], np.ones_like(linear))
            worthwhile = rich @ recent @ rich < 0.7 * (plain @ recent @ plain)
            weights.overall[places, output], weights.linear[places, output] = (
                rich if worthwhile else plain,
                plain,
            )
        return weights

    @cached_property
    def _sources(self) -> Ints:
        """For each twin, the member that it came from. Other members stand for themselves."""
        members = self.ensemble.members
        names = [member.name for member in members]
        return np.array(
            [
                index if member.memory == np.inf else names.index(member.name.rpartition(", ")[0])
                for index, member in enumerate(members)
            ]
        )

    def _look_for_drift(self, squares: Floats, count: int) -> None:
        """Page's cumulative sum test, of each twin against the member that it came from."""
        misfits = count / 2 * np.log(squares).sum(axis=0)
        # One block alone, such as one with a spike, cannot show a drift.
        gains = np.minimum(misfits[self._sources] - misfits - 1, 0.6 * DRIFT_EVIDENCE)
        self.evidence = np.minimum(np.maximum(self.evidence + gains, 0), DRIFT_EVIDENCE)
        self.patience = 0 if DRIFT_EVIDENCE in self.evidence.tolist() else max(self.patience - count, 0)


def _lessons(members: list[Member], log: Floats, rows: Ints) -> Lessons:
    """Twins share theirs. Members fitted to their free run learn no more."""
    learners = {member.regressors: member for member in members if not member.output_error}
    return {regressors: member.lesson(log, rows) for regressors, member in learners.items()}


def _taught(members: list[Member], lessons: Lessons) -> list[Member]:
    return [
        member if member.output_error else member.taught(lessons[member.regressors]) for member in members
    ]


def _range(log: Floats) -> Floats:
    return np.fmax.reduce(log) - np.fmin.reduce(log)


def _forgetting(member: Member, memory: float) -> Member:
    kept = min(memory / member.count, 1.0)
    name = f"{member.name}, memory {memory}"
    return member.but(
        name=name, memory=memory, factor=member.factor * np.sqrt(kept), count=member.count * kept
    )


def _merged(members: list[Member], weights: Floats) -> Member:
    """Members of one structure as a single member, with the uncertainty of the heaviest."""
    if len(members) == 1:
        return members[0]
    coefficients = np.einsum("mo,mop->op", weights, [member.coefficients for member in members])
    return members[weights.sum(axis=1).argmax()].but(coefficients=coefficients)
