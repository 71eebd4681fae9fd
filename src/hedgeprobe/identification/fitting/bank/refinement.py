"""Refit a member of one output to its free run, which sensor noise does not bias.

Each Levenberg-Marquardt step is the conjugate posterior on the free run's derivatives, and the last one
gives the member's uncertainty.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hedgeprobe.identification.fitting.bank import curves
from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.members.dynamics import stabilised
from hedgeprobe.identification.members.evidence import cholesky, solve_upper
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.mixing.colour import colour_of, whitened
from hedgeprobe.kernels.identification.output_error import differentiate
from hedgeprobe.kernels.jit import Floats, Ints

# Prior precisions: of a unit's argument, and of a bend in a curve.
UNIT_STIFFNESS, CURVE_STIFFNESS = 0.1, 10.0


class Window(NamedTuple):
    log: Floats
    """With the member's depth of rows before those simulated."""
    measured: Floats
    counted: Floats
    """1 for each simulated row that is fitted, else 0."""


class Trial(NamedTuple):
    """A member with its starting lags in each window, and the free runs that they give."""

    member: Member
    starts: Floats
    logs: list[Floats]
    errors: list[Floats]

    @property
    def squares(self) -> float:
        return sum(float(errors @ errors) for errors in self.errors)

    @property
    def rows_per_observation(self) -> float:
        """Errors that persist from row to row say no more than this many times fewer independent ones."""
        persistence = sum(float(errors[1:] @ errors[:-1]) for errors in self.errors) / (self.squares + 1e-300)
        persistence = min(max(persistence, 0.0), 0.9)
        return (1 + persistence) / (1 - persistence)


@dataclass(eq=False)
class Refinement:
    """The fit of one member to sampled windows of a record, without the rows of the `hidden` fold."""

    member: Member
    folds: Folds
    most_rows: int
    hidden: int | None = None
    moves_units: bool = False
    """Whether the projection is fitted too."""
    stiffness: float = 1.0
    """The prior precision of each nonlinear term's effect on the output."""
    whitener: Floats | None = None
    """The polynomial that errors pass through before they are squared, if the noise is coloured."""

    def __post_init__(self) -> None:
        record, member = self.folds.record, self.member
        self.depth, self.order, self.column = (
            member.regressors.depth,
            member.n_feedback,
            int(member.columns[0]),
        )
        self.windows = []
        for start, stop in self.folds.windows(self.most_rows, self.depth + 2 * self.order + 2):
            rows = np.arange(start + self.depth, stop)
            counted = record.measured[rows, self.column] & (self.folds.fold_of(rows) != self.hidden)
            if counted.any():
                used = np.flatnonzero(counted)
                log = record.log[start + used[0] : rows[used[-1]] + 1]
                counted = counted[used[0] : used[-1] + 1].astype(np.float64)
                self.windows.append(Window(log, log[self.depth :, self.column].copy(), counted))
        self.count = sum(window.counted.sum() for window in self.windows)
        self._lags = self.depth - 1 - np.arange(self.order)
        self._measured_starts = np.array([window.log[self._lags, self.column] for window in self.windows])
        self._n_dynamic = member.coefficients.size + self.moves_units * member.regressors.projection.size
        self.size = self._n_dynamic + (0 if member.curve is None else member.curve.shape[1])
        every = np.arange(self.size + self._measured_starts.size)
        dynamic, curve, lags = np.split(every, [self._n_dynamic, self.size])
        self._places = [np.concatenate([dynamic, own, curve]) for own in lags.reshape(-1, self.order)]

    def start(self, lags: Floats | None = None) -> Trial:
        """The member's runs from these starting lags, or else from the measured ones less their noise."""
        trial = self._run(self.member, self._measured_starts if lags is None else lags)
        if lags is not None:
            return trial
        curvature, slope = self._normal_equations(trial)
        own = slice(self.size, None)
        if not np.isfinite(curvature).all():
            return trial
        change = np.linalg.solve(
            curvature[own, own] * (1 + 1e-12 * np.eye(trial.starts.size)) + np.eye(trial.starts.size),
            slope[own],
        )
        return min(
            trial,
            self._run(self.member, trial.starts + change.reshape(trial.starts.shape)),
            key=lambda each: each.squares,
        )

    def states_and_measured(self, trial: Trial) -> tuple[Floats, Floats]:
        """The recursion's results and the outputs, on the rows that are fitted."""
        counted = np.concatenate([window.counted for window in self.windows]) > 0
        states = np.concatenate([log[self.depth :, self.column] for log in trial.logs])
        return states[counted], np.concatenate([window.measured for window in self.windows])[counted]

    def improve(self, trial: Trial, steps: int, tolerance: float = 1e-3) -> Trial:
        """Stops early once two steps in a row gain less than `tolerance` of the squared error."""
        damping, stalled, prior = 1e-5 if trial.member.is_linear else 1e-3, 0, None
        for _ in range(steps):
            curvature, slope = self._normal_equations(trial)
            prior = self._prior(trial, curvature) if prior is None else prior
            penalty = self._penalty(prior, trial)
            offset = self._offset(trial)
            cost = trial.squares + offset @ penalty @ offset
            curvature, slope = curvature + penalty, slope - penalty @ offset
            if not np.isfinite(curvature).all():
                break
            for _ in range(7):
                factor = cholesky(curvature + np.diag(damping * curvature.diagonal()))
                change = solve_upper(factor, solve_upper(factor, slope, transposed=True))
                moved = self._move(trial, change)
                gain = cost - moved.squares - (offset + change) @ penalty @ (offset + change)
                if gain > 0:
                    break
                damping = max(10 * damping, 1e-11)
            else:
                break
            trial, damping = moved, damping / 10
            stalled = stalled + 1 if gain < tolerance * cost else 0
            if stalled == 2 or trial.squares < 1e-24 * self.count:
                break
        return trial

    def colour(self, trial: Trial, most: int = 20) -> tuple[Floats, float]:
        """The polynomial that whitens the errors of the fitted rows, and the variance left."""
        counted = np.concatenate([window.counted for window in self.windows]) > 0
        return colour_of(np.concatenate(trial.errors)[counted], most)

    def finish(self, trial: Trial) -> Member:
        """The member with its uncertainty, which allows for errors that are correlated in time."""
        from scipy.signal import lfilter

        colour, variance = self.colour(trial)
        curvature, _ = self._normal_equations(trial)
        penalty = self._penalty(self._prior(trial, curvature), trial)
        spread = penalty.copy()
        for places, derivatives, _ in self._derivatives(trial):
            coloured = lfilter([1.0], colour, derivatives[::-1], axis=0)
            spread[np.ix_(places, places)] += coloured.T @ coloured
        root = solve_upper(cholesky(spread), curvature + penalty, transposed=True)
        # With the starting lags first, the factor's next block is marginal over them.
        size, spare = trial.member.coefficients.size, trial.starts.size
        # What the record cannot decide, such as between inputs that move together, gets a wide prior.
        wide = np.sqrt(variance + 1e-20) / 30 * np.eye(size, spare + size, k=spare)
        stacked = np.vstack([np.hstack([root[:, self.size :], root[:, :size]]), wide])
        factor = np.asarray(np.linalg.qr(stacked, "r"))[spare:, spare:]
        return replace(
            trial.member,
            factor=factor,
            count=self.count,
            noise=np.array([[variance * self.count / max(self.count - self.size, 1)]]),
        )

    def _run(self, member: Member, starts: Floats) -> Trial:
        logs, errors = [], []
        for window, lags in zip(self.windows, starts, strict=True):
            log = window.log.copy()
            log[self._lags, self.column], log[self.depth :, self.column] = lags, np.nan
            member.fill(log, self.depth)
            logs.append(log)
            error = window.measured - member.measure(log[self.depth :, self.column])
            errors.append(self._as_fitted(error, window))
        return Trial(member, starts, logs, errors)

    def _move(self, trial: Trial, change: Floats) -> Trial:
        member, size = trial.member, trial.member.coefficients.size
        regressors, curve = member.regressors, member.curve
        if self.moves_units:
            turn = change[size : self._n_dynamic].reshape(regressors.projection.shape)
            regressors = replace(regressors, projection=regressors.projection + turn)
        if curve is not None:
            curve = np.array([curve[0], curve[1] + change[self._n_dynamic : self.size]])
        member = replace(
            member, regressors=regressors, coefficients=member.coefficients + change[:size], curve=curve
        )
        member = stabilised(member) if regressors.is_linear else member
        return self._run(member, trial.starts + change[self.size :].reshape(trial.starts.shape))

    def _derivatives(self, trial: Trial) -> Iterator[tuple[Ints, Floats, Floats]]:
        """For each window: which parameters matter, the output's derivatives by them, and its errors."""
        member = trial.member
        work, feedback = member.regressors.workspace(), np.empty(self.order)
        for index, (window, log, errors) in enumerate(
            zip(self.windows, trial.logs, trial.errors, strict=True)
        ):
            out = np.zeros((len(log), self._n_dynamic + self.order))
            differentiate(log, self.depth, member.regressors.layout, member.recursion, work, feedback, out)
            out = out[self.depth :]
            if member.curve is not None:
                out = curves.chain(out, log[self.depth :, self.column], member.curve)
            yield self._places[index], self._as_fitted(out, window), errors

    def _as_fitted(self, values: Floats, window: Window) -> Floats:
        """Errors or their derivatives, with 0 on the rows that do not count. `values` may be changed."""
        if self.whitener is not None:
            return whitened(values, self.whitener, window.counted > 0)
        values[window.counted == 0] = 0.0
        return values

    def _normal_equations(self, trial: Trial) -> tuple[Floats, Floats]:
        total = self.size + trial.starts.size
        curvature, slope = np.zeros((total, total)), np.zeros(total)
        with np.errstate(over="ignore", invalid="ignore"):  # a chaotic member has no useful derivatives
            for places, derivatives, errors in self._derivatives(trial):
                curvature[places[:, None], places] += derivatives.T @ derivatives
                slope[places] += errors @ derivatives
        return curvature, slope

    def _offset(self, trial: Trial) -> Floats:
        """The parameters, less the centre of their prior."""
        member = trial.member
        turned = (member.regressors.projection - self.member.regressors.projection).ravel()
        parts = [member.coefficients[0], turned[: self.moves_units * turned.size]]
        parts += [] if member.curve is None else [member.curve[1]]
        return np.concatenate([*parts, (trial.starts - self._measured_starts).ravel()])

    def _prior(self, trial: Trial, curvature: Floats) -> Floats:
        """The prior precision of the parameters."""
        regressors, prior = trial.member.regressors, np.zeros_like(curvature)
        # A smooth input cannot rule out large coefficients of opposite signs, which ring after a step.
        inputs = np.arange(self.order, regressors.constant)
        prior[inputs, inputs] = 1.0
        terms = np.arange(regressors.constant + 1, regressors.size)
        prior[terms, terms] = self.stiffness * curvature[terms, terms] / self.count
        if self.moves_units:
            log, width = trial.logs[0], regressors.constant + 1
            tapped = regressors.matrix(log, np.arange(self.depth, len(log)))[:, :width]
            spread = tapped.T @ tapped / len(tapped) + 1e-4 * np.eye(width)
            units = slice(regressors.size, self._n_dynamic)
            prior[units, units] = UNIT_STIFFNESS * np.kron(np.eye(len(regressors.projection)), spread)
        if trial.member.curve is not None:
            prior[self._n_dynamic : self.size, self._n_dynamic : self.size] = (
                CURVE_STIFFNESS * curves.roughness(self.size - self._n_dynamic)
            )
        return prior

    def _penalty(self, prior: Floats, trial: Trial) -> Floats:
        """The prior in units of squared error."""
        penalty = prior * trial.squares / self.count * trial.rows_per_observation
        starts = np.arange(self.size, len(prior))
        # The starting lags were measured, unless a curve hides them.
        penalty[starts, starts] = 1.0 if trial.member.curve is None else 1e-2
        return penalty
