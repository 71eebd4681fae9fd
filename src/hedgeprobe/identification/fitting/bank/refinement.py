"""Refit a member of one output to its free run, which sensor noise does not bias.

Each Levenberg-Marquardt step is the conjugate posterior on the free run's derivatives, and the last one
gives the member's uncertainty.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hedgeprobe.identification.fitting.bank import curves
from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.members.dynamics import stabilised
from hedgeprobe.identification.members.evidence import cholesky, solve_upper
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.mixing.colour import colour_of, coloured, whitened
from hedgeprobe.kernels.identification.derivatives import differentiate, through_curve
from hedgeprobe.kernels.jit import Floats

# Prior precisions: of a unit's argument, and of a bend in a curve.
UNIT_STIFFNESS, CURVE_STIFFNESS = 0.1, 10.0


class Trial(NamedTuple):
    """A member with its starting lags in each window, and the free runs that they give, end to end."""

    member: Member
    starts: Floats
    log: Floats
    errors: Floats
    """0 on the rows that are not fitted."""
    squares: float

    @property
    def rows_per_observation(self) -> float:
        """Errors that persist from row to row say no more than this many times fewer independent ones."""
        persistence = float(self.errors[1:] @ self.errors[:-1]) / (self.squares + 1e-300)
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
        member = self.member
        self.depth, self.order, self.column = member.regressors.depth, member.n_feedback, member.own.start
        self._cut_windows()
        self._n_dynamic = member.coefficients.size + self.moves_units * member.regressors.projection.size
        self.size = self._n_dynamic + (0 if member.curve is None else member.curve.shape[1])
        every = np.arange(self.size + self._lags.size + 1)
        dynamic, curve, lags, errors = np.split(every, [self._n_dynamic, self.size, -1])
        # The parameter that each line of a window's derivatives belongs to, and so each product of lines.
        places = [np.concatenate([dynamic, own, curve, errors]) for own in lags.reshape(-1, self.order)]
        self._cells = np.ravel([own[:, None] * len(every) + own for own in places])

    def _cut_windows(self) -> None:
        """Lay the windows end to end in one log, with NaN for the outputs that a run is to give."""
        record = self.folds.record
        self.windows: list[slice] = []
        """Where each lies in a trial's log. Its first `depth` rows come before those simulated."""
        logs, counted = [record.log[:0]], [np.zeros(0, dtype=bool)]
        for start, stop in self.folds.windows(self.most_rows, self.depth + 2 * self.order + 2):
            seen = record.measured[start + self.depth : stop, self.column].copy()
            if self.hidden is not None:
                low, high = np.maximum(
                    self.folds.edges[self.hidden : self.hidden + 2] - start - self.depth, 0
                )
                seen[low:high] = False
            if len(used := np.flatnonzero(seen)):
                logs.append(record.log[start + used[0] : start + self.depth + used[-1] + 1])
                counted += [np.zeros(self.depth, dtype=bool), seen[used[0] : used[-1] + 1]]
                first = self.windows[-1].stop if self.windows else 0
                self.windows.append(slice(first, first + len(logs[-1])))
        self._log, self._counted = np.concatenate(logs), np.concatenate(counted)
        self.count = float(np.count_nonzero(self._counted))
        firsts = np.array([window.start for window in self.windows], dtype=np.int64)[:, None]
        self._lags = firsts + self.depth - 1 - np.arange(self.order)
        self.simulated = np.ones(len(self._log), dtype=bool)
        self.simulated[firsts + np.arange(self.depth)] = False
        self._rows = np.maximum(np.arange(len(self._log)), self.depth)  # the first have no lags to read
        self._measured = self._log[:, self.column].copy()
        self._measured_starts = self._measured[self._lags]
        self._log[self.simulated, self.column] = np.nan

    def start(self, lags: Floats | None = None) -> Trial:
        """The member's runs from these starting lags, or else from the measured ones less their noise."""
        trial = self._run(self.member, self._measured_starts if lags is None else lags)
        if lags is not None:
            return trial
        with np.errstate(over="ignore", invalid="ignore"):
            tables = (self._derivatives(trial, window, lags_only=True) for window in self.windows)
            sums = np.array([table[: self.order] @ table.T for table in tables])
        if not np.isfinite(sums).all():
            return trial
        unit = np.eye(self.order)
        change = np.linalg.solve(sums[..., : self.order] * (1 + 1e-12 * unit) + unit, sums[..., -1:])[..., 0]
        return min(trial, self._run(self.member, trial.starts + change), key=lambda each: each.squares)

    def states_and_measured(self, trial: Trial) -> tuple[Floats, Floats]:
        """The recursion's results and the outputs, on the rows that are fitted."""
        return trial.log[self._counted, self.column], self._measured[self._counted]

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
                factor = cholesky(curvature, damping)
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
        return colour_of(trial.errors[self._counted], most)

    def finish(self, trial: Trial) -> Member:
        """The member with its uncertainty, which allows for errors that are correlated in time."""
        colour, variance = self.colour(trial)
        curvature, _ = self._normal_equations(trial)
        penalty = self._penalty(self._prior(trial, curvature), trial)
        tables = (coloured(self._derivatives(trial, window)[:, ::-1], colour) for window in self.windows)
        spread = penalty + self._summed(tables)[:-1, :-1]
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
        log = self._log.copy()
        log[self._lags, self.column] = starts
        member.fill(log, self.depth)
        errors = self._as_fitted(self._measured - member.measure(log[:, self.column]), slice(None))
        return Trial(member, starts, log, errors, float(errors @ errors))

    def _move(self, trial: Trial, change: Floats) -> Trial:
        member, size = trial.member, trial.member.coefficients.size
        regressors, curve = member.regressors, member.curve
        if self.moves_units:
            turn = change[size : self._n_dynamic].reshape(regressors.projection.shape)
            regressors = replace(regressors, projection=regressors.projection + turn)
        if curve is not None:
            curve = np.array([curve[0], curve[1] + change[self._n_dynamic : self.size]])
        member = member.but(
            regressors=regressors, coefficients=member.coefficients + change[:size], curve=curve
        )
        member = stabilised(member) if regressors.is_linear else member
        return self._run(member, trial.starts + change[self.size :].reshape(trial.starts.shape))

    def _derivatives(self, trial: Trial, window: slice, lags_only: bool = False) -> Floats:
        """A line for the output's derivative by each parameter that acts in a window, then its errors."""
        member, regressors, log = trial.member, trial.member.regressors, trial.log[window]
        states, lags = log[:, self.column].copy(), slice(self._n_dynamic, self._n_dynamic + self.order)
        n_units, spare = len(regressors.projection), self.size - regressors.size + self.order + 1
        work = np.zeros((2 * n_units + 1 + self.order, len(log)))
        table = regressors.table(log, self._rows[: len(log)], spare, work[: n_units + 1])
        table[regressors.size :], skip = 0.0, lags.start * lags_only
        differentiate(states, self.depth, regressors.layout, member.recursion, table[: lags.stop], work, skip)
        if member.curve is not None:
            through_curve(states, member.curve, work[0], table[lags.stop : -1])
            table[skip : lags.stop] *= work[0]
        table = self._as_fitted(table[skip:], window)
        table[-1] = trial.errors[window]
        return table

    def _as_fitted(self, lines: Floats, window: slice) -> Floats:
        """Errors or their derivatives, with 0 on the rows that do not count. `lines` may be changed."""
        if self.whitener is not None:
            return whitened(lines, self.whitener, self._counted[window])
        lines.T[(~self._counted[window]).nonzero()] = 0.0
        return lines

    def _summed(self, tables: Iterable[Floats]) -> Floats:
        """The products of the windows' lines, by parameter."""
        with np.errstate(over="ignore", invalid="ignore"):  # a chaotic member has no useful derivatives
            products = np.ravel([table @ table.T for table in tables])
        sums = np.bincount(self._cells, products).astype(np.float64, copy=False)
        return sums.reshape(-1, self.size + self._lags.size + 1)

    def _normal_equations(self, trial: Trial) -> tuple[Floats, Floats]:
        sums = self._summed(self._derivatives(trial, window) for window in self.windows)
        return sums[:-1, :-1], sums[-1, :-1]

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
            log, width = trial.log[self.windows[0]], regressors.constant + 1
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
        penalty = prior * (trial.squares / self.count * trial.rows_per_observation)
        # The starting lags were measured, unless a curve hides them.
        np.fill_diagonal(penalty[self.size :, self.size :], 1.0 if trial.member.curve is None else 1e-2)
        return penalty
