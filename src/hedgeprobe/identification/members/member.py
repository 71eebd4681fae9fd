"""One fitted model: a posterior over the coefficients of some regressors, and how to run it."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hedgeprobe.identification.links import IDENTITY, Link
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.records.record import hold_missing
from hedgeprobe.kernels import posterior
from hedgeprobe.kernels.identification.output_error import filter_state
from hedgeprobe.kernels.identification.recursion import LINK_CODES, Recursion, run_ahead, run_free
from hedgeprobe.kernels.jit import Floats, Ints

# An unstable run stops growing here, in standard deviations, so that nothing overflows.
CEILING = 1e60
# How many measured rows the state of a member fitted to its free run is estimated from.
SETTLING_ROWS = 300
# The variances of noise in its recursion, over the sensor's, among which that estimate chooses.
DISTURBANCES = (0.0, 1e-8, 1e-6, 1e-4, 1e-2, 1.0, 1e3)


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
        return slice(self.columns[0], self.columns[-1] + 1)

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
        missing, (lowest, highest) = np.isnan(log[:, self.columns]), self.recursion[2].T
        for row in first + np.flatnonzero(missing[first:].any(axis=1))[:, None]:
            values = np.clip(self.one_step(log, row)[0], lowest, highest)
            log[row, self.columns] = np.where(missing[row], values, log[row, self.columns])

    def one_step(self, log: Floats, rows: Ints) -> Floats:
        """The outputs at `rows`, each from the log's rows before it."""
        values = [
            self.coefficients @ self.regressors.table(log, block) for block in self.regressors.blocks(rows)
        ]
        return self.link.forward(np.concatenate([np.empty((len(self.columns), 0)), *values], axis=1).T)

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
        log, depth = log.copy(), self.regressors.depth
        self.fill(log, depth)
        if steps == 1:
            return self.one_step(log, np.arange(first, len(log)))
        log = log[first + 1 - steps - depth :]
        out = np.empty((len(log) + 1 - steps - depth, len(self.columns)))
        if self._is_compiled:
            window, work = np.empty((depth + steps, log.shape[1])), self.regressors.workspace()
            run_ahead(log, window, steps, self.regressors.layout, self.recursion, work, out)
        else:
            for start in range(len(out)):
                out[start] = self.simulate(log[start : start + depth + steps], depth)[-1]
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

    def learned(self, log: Floats, rows: Ints) -> Self:
        """The posterior after these rows too. Rows that lack a value are passed over."""
        scale = self.factor.diagonal()
        unit_factor, kept = self.factor / scale[:, None], math.exp(-len(rows) / self.memory)
        state = posterior.new_state(unit_factor, kept * scale**2, unit_factor @ self.coefficients.T)
        count = kept * self.count
        if kept < 1:
            # What is forgotten gives way to a weak prior about the present mean, so nothing winds up.
            weight = math.sqrt((1 - kept) * (self.noise.diagonal().mean() + 1e-9))
            _absorb(state, weight * np.eye(len(scale)), np.ascontiguousarray(weight * self.coefficients.T))
        for block in self.regressors.blocks(rows):
            x, y = self.regressors.matrix(log, block).copy(), log[block[:, None], self.columns]
            y = y if self.link is IDENTITY else self.link.targets(y)
            if not _absorb(state, x, y):
                complete = (np.abs(np.hstack([x, y])) <= posterior.LARGEST).all(axis=1)
                x, y = x[complete], y[complete]
                _absorb(state, x, y)
            count += len(x)
        unit_factor, inverse_pivots, targets, scatter = posterior.parts(state)
        coefficients = targets.T.copy()
        posterior.back_substitute_rows(state, coefficients)
        noise = (kept * self.count * self.noise + scatter) / max(count, 1)
        factor = unit_factor / np.sqrt(inverse_pivots)[:, None]
        return replace(self, coefficients=coefficients, factor=factor, noise=noise, count=count)

    def moved(self, change: Floats) -> Self:
        return replace(self, coefficients=self.coefficients + change)


def _absorb(state: Floats, x: Floats, y: Floats) -> bool:
    return posterior.run(state, posterior.new_row(state), x, y, np.empty_like(y), np.empty(len(y)))
