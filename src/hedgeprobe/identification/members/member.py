"""One fitted model: a posterior over the coefficients of some regressors, and how to run it."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hedgeprobe.identification.links import IDENTITY, Link
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.records.record import hold_missing
from hedgeprobe.kernels.identification.learning import learn
from hedgeprobe.kernels.identification.output_error import filter_state
from hedgeprobe.kernels.identification.recursion import LINK_CODES, Recursion, run_ahead, run_free
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.kernels.posterior import FACTOR

# An unstable run stops growing here, in standard deviations, so that nothing overflows.
CEILING = 1e60
# How many measured rows the state of a member fitted to its free run is estimated from.
SETTLING_ROWS = 300
# The variances of noise in its recursion, over the sensor's, among which that estimate chooses.
DISTURBANCES = (0.0, 1e-8, 1e-6, 1e-4, 1e-2, 1.0, 1e3)
WINDOW_VALUES = 1_000_000


@dataclass(frozen=True, eq=False)
class Member:
    """Gives the log's `columns` as link(coefficients @ regressors), in the log's standardised units."""

    name: str
    regressors: Regressors
    columns: Ints
    coefficients: Floats
    """One row per column."""
    factor: Floats
    """Upper triangular R. The coefficients' covariance is `noise` ⊗ inverse(R'R)."""
    noise: Floats
    count: float
    """How many rows the noise was estimated from."""
    bounds: Floats | None = None
    """The least and greatest value that each column is held to."""
    link: Link = IDENTITY
    output_error: bool = False
    """Fitted to its free run. It then has one column, whose lags 1, 2, ... are its first taps."""
    curve: Floats | None = None
    """Knots and values of a static curve from the recursion's result to the measured output."""
    memory: float = math.inf
    """The rows over which it forgets, as it learns."""

    @property
    def is_linear(self) -> bool:
        return self.regressors.is_linear and self.curve is None and self.link is IDENTITY

    @property
    def own(self) -> slice:
        """Its `columns`, which are adjacent, as an index that copies nothing."""
        return slice(self.columns.item(0), self.columns.item(-1) + 1)

    @property
    def n_feedback(self) -> int:
        """How many taps read the member's own columns."""
        return sum(self.regressors.lag_counts[self.own])

    @property
    def recursion(self) -> Recursion:
        bounds = np.array([(-CEILING, CEILING)] * len(self.columns)) if self.bounds is None else self.bounds
        return self.coefficients, self.columns, bounds, LINK_CODES.get(self.link.name, 0)

    @property
    def _is_compiled(self) -> bool:
        return self.regressors.features is None and self.link.name in LINK_CODES

    def fill(self, log: Floats, first: int) -> None:
        """Replace the NaNs in this member's columns, from row `first` on, by its own recursion."""
        if self._is_compiled:
            run_free(log, first, self.regressors.layout, self.recursion, self.regressors.workspace())
            return
        outputs, (lowest, highest) = log[:, self.own], self.recursion[2].T
        missing = np.isnan(outputs)
        for row in first + np.flatnonzero(missing[first:].any(axis=1))[:, None]:
            values = self._outputs(log, row)[:, 0]
            np.minimum(np.maximum(values, lowest), highest, out=outputs[row[0]], where=missing[row[0]])

    def _outputs(self, log: Floats, rows: Ints) -> Floats:
        return self.link.forward(self.coefficients @ self.regressors.table(log, rows))

    def one_step(self, log: Floats, rows: Ints) -> Floats:
        """The outputs at `rows`, each from the log's rows before it."""
        outputs = [self._outputs(log, block) for block in self.regressors.blocks(rows)]
        return np.concatenate([np.empty((len(self.columns), 0)), *outputs], axis=1).T

    def simulate(self, log: Floats, first: int, known: int = 0) -> Floats:
        """The free run from row `first` on. The log is only read, and its rows before `known` are padding."""
        log = log.copy()
        if self.output_error:
            self._settle(log, max(known, first - SETTLING_ROWS), first)
        log[first:, self.own] = np.nan
        hold_missing(log[: self.regressors.depth], np.zeros(log.shape[1]))
        self.fill(log, self.regressors.depth)
        return self.measure(log[first:, self.own].copy())

    def predict(self, log: Floats, first: int, steps: int) -> Floats:
        """Each row from `first` on, from the outputs up to `steps` rows before it."""
        depth = self.regressors.depth
        if np.isnan(log).any():
            log = log.copy()
            self.fill(log, depth)
        if steps == 1:
            return self.one_step(log, np.arange(first, len(log)))
        log = log[first + 1 - steps - depth :]
        out = np.empty((len(log) + 1 - steps - depth, len(self.columns)))
        if self._is_compiled:
            window, work = np.empty((depth + steps, log.shape[1])), self.regressors.workspace()
            run_ahead(log, window, steps, self.regressors.layout, self.recursion, work, out)
            return out
        # In Python, many windows take each step together.
        length, (lowest, highest) = depth + steps, self.recursion[2].T
        for starts in np.array_split(
            np.arange(len(out)), 1 + len(out) * length * log.shape[1] // WINDOW_VALUES
        ):
            windows = log[(starts[:, None] + np.arange(length)).ravel()]
            for row in range(depth, length):
                outputs = self.one_step(windows, np.arange(row, len(windows), length))
                windows[row::length, self.own] = outputs.clip(lowest, highest)
            out[starts] = windows[length - 1 :: length, self.own]
        return out

    def measure(self, states: Floats) -> Floats:
        """The outputs for these results of the recursion."""
        return states if self.curve is None else np.interp(states, *self.curve)

    def _settle(self, log: Floats, start: int, stop: int) -> None:
        """Replace the noisy outputs before `stop` by the state that best explains them."""
        order, depth = self.n_feedback, self.regressors.depth
        start = max(start + order, depth)
        if start >= stop:
            return
        recent = log[start - depth : stop]
        hold_missing(recent[:depth], np.zeros(log.shape[1]))
        curve = np.empty((2, 0)) if self.curve is None else self.curve
        if self.curve is not None:
            states = np.linspace(curve[0, 0], curve[0, -1], 400)
            misses = np.abs(self.measure(states) - recent[depth - 1, self.columns]) + 1e-3 * np.abs(states)
            recent[:depth, self.columns] = states[misses.argmin()]
        scratch = (self.regressors.workspace(), np.empty(order), np.empty(order), np.empty((order, order)))
        model, trials = (self.regressors.layout, self.recursion, curve), [recent.copy() for _ in DISTURBANCES]
        misfits = [
            filter_state(trial, depth, *model, each, scratch)
            for trial, each in zip(trials, DISTURBANCES, strict=True)
        ]
        recent[:] = trials[np.fmin(misfits, np.inf).argmin()]

    def deviations(self, most: int = 48) -> Floats:
        """Changes to the coefficients whose outer products sum to their covariance.

        The sum is exact for up to `most` coefficients, and otherwise right on average.
        """
        size = self.coefficients.size
        directions = np.eye(size) if size <= most else np.random.default_rng(0).normal(size=(most, size))
        directions = directions.reshape(-1, *self.coefficients.shape) / (1 if size <= most else np.sqrt(most))
        variances, axes = np.linalg.eigh(self.noise)
        return axes * np.sqrt(np.maximum(variances, 0)) @ directions @ np.linalg.inv(self.factor).T

    def lesson(self, log: Floats, rows: Ints) -> Floats:
        """The regressors' table at these rows, then a line for what each column's sum should have been."""
        table, outputs = (
            self.regressors.table(log, rows, len(self.columns)),
            log.take(rows, axis=0)[:, self.own],
        )
        table[self.regressors.size :] = (outputs if self.link is IDENTITY else self.link.targets(outputs)).T
        return table

    def taught(self, lesson: Floats) -> Self:
        """The posterior after a lesson too. Rows that lack a value are passed over."""
        factor, mean, noise = self.factor.copy(), self.coefficients.copy(), self.noise.copy()
        kept, state = (
            math.exp(-lesson.shape[1] / self.memory),
            np.zeros((FACTOR + len(lesson) + 1, len(lesson))),
        )
        count = learn(lesson, kept, float(self.count), factor, mean, noise, state)
        return self.but(coefficients=mean, factor=factor, noise=noise, count=count)

    def learned(self, log: Floats, rows: Ints) -> Self:
        member = self
        for block in self.regressors.blocks(rows):
            member = member.taught(self.lesson(log, block))
        return member

    def moved(self, change: Floats) -> Self:
        return self.but(coefficients=self.coefficients + change)

    def but(self, **changes: Any) -> Self:
        """`dataclasses.replace` for inner loops, in a tenth of its time."""
        member = object.__new__(type(self))
        vars(member).update(vars(self), **changes)
        return member
