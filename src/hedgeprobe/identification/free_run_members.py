"""The members that are fitted to their free run, one output at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hedgeprobe.identification import curves, families
from hedgeprobe.identification.dynamics import radius, stabilised
from hedgeprobe.identification.ensemble import padded
from hedgeprobe.identification.equation_members import earlier, nonlinear_bounds
from hedgeprobe.identification.evidence import Moments
from hedgeprobe.identification.folds import MOST_ROWS, N_FOLDS, Candidate, Folds
from hedgeprobe.identification.member import Member
from hedgeprobe.identification.refinement import Refinement, Trial
from hedgeprobe.identification.regressors import Regressors, taps_of
from hedgeprobe.kernels.jit import Floats, Ints

ORDERS = (1, 2, 3, 4, 6, 8, 12, 16)
MOST_COEFFICIENTS = 80
MOST_TERMS = 40
MOST_STEPS = 35
NETWORK_SIZES = (3, 5, 8)
NONLINEAR_ROWS = 6000
# A mean square of standardised errors that leaves nothing to gain.
EXACT = 1e-12


@dataclass(frozen=True, eq=False)
class Fit:
    refinement: Refinement
    trial: Trial

    @property
    def member(self) -> Member:
        return self.trial.member

    def score(self, price: float) -> float:
        """The mean square, raised by `price` rows' worth for each parameter."""
        count = self.refinement.count
        return float((self.trial.squares / count + EXACT**2) * np.exp(price * self.refinement.size / count))

    @cached_property
    def bic(self) -> float:
        return self.score(np.log(self.refinement.count))

    @cached_property
    def handicap(self) -> float:
        """A mode too slow for the record to show is often a drift of the noise, and must do far better."""
        return 2.0 if radius(self.member) > 1 - 8 / self.refinement.count else 1.0


class FreeRunSearch:
    """Finds members for one output. They start from `guide`, a linear member of all outputs."""

    def __init__(self, folds: Folds, column: int, delays: Ints, guide: Candidate) -> None:
        self.folds, self.record, self.column = folds, folds.record, column
        n_outputs, span = self.record.n_outputs, self.record.signals.span
        self.inputs = n_outputs + np.flatnonzero(span[0, n_outputs:] < span[1, n_outputs:])
        self.delays = delays[self.inputs - n_outputs]
        self.best = float(guide.mean_square[column])
        """The least held-out mean square so far."""
        self.rows = max(MOST_ROWS // n_outputs, 4000)
        self.fits: list[Fit] = []
        """The linear fits, best first."""
        self._guide_runs, member = [], stabilised(guide.member)
        for start, stop in folds.windows(self.rows, 4):
            depth = member.regressors.depth
            log, first = padded(self.record.log[start:stop], depth), depth + min(depth, (stop - start) // 4)
            log[first:, :n_outputs] = member.simulate(log, first)
            self._guide_runs.append(log[first:])

    def linear(self) -> Iterator[Candidate]:
        """The best of rising orders, and the best once errors that persist count as fewer rows."""
        idle = 0
        for order in ORDERS:
            options = [(self.delays, order)]
            if order <= 4:
                options += [
                    (earlier(self.delays, 1), order + 1),
                    (earlier(self.delays, self.delays // 2), order + 1),
                ]
            before = self.fits[:1]
            for delays, count in {
                tuple(delays): (delays, count) for delays, count in reversed(options)
            }.values():
                self._fit_linear(
                    Regressors(
                        np.vstack([taps_of([self.column], 1, order), taps_of(self.inputs, delays, count)])
                    )
                )
            idle = idle + 1 if not self.fits or (before and self.fits[0] is before[0]) else 0
            caught_up = not self.fits or self.fits[0].score(0) < 1.2 * self.best
            if idle >= (2 if caught_up else 4):
                break
        if self.fits:
            price = np.log(self.fits[0].refinement.count) * self.fits[0].trial.rows_per_observation
            cautious = min(self.fits, key=lambda fit: fit.score(price) * fit.handicap)
            for fit in [self.fits[0], *(self.fits[1:2] if cautious is self.fits[0] else [cautious])]:
                yield from self._validated(fit, fit.member, steps=8)

    def _fit_linear(self, regressors: Regressors) -> None:
        """Start from least squares on the guide's free run, which has no sensor noise to bias it."""
        depth, own = regressors.depth, np.array([self.column])
        if regressors.size > MOST_COEFFICIENTS or max(map(len, self._guide_runs)) < depth + regressors.size:
            return
        parts = [
            Moments.gather(regressors, log, self.record.n_outputs, [np.arange(depth, len(log))])
            for log in self._guide_runs
        ]
        regression = Moments(regressors, np.concatenate([part.sums for part in parts])).pooled()
        member = regression.member("", regression.vague())
        member = replace(member, columns=own, coefficients=member.coefficients[own], output_error=True)
        refinement = Refinement(
            stabilised(replace(member, name=f"OE {member.n_feedback}")), self.folds, self.rows
        )
        if refinement.count >= 5 * (refinement.size + member.n_feedback * len(refinement.windows)):
            self.fits.append(Fit(refinement, refinement.improve(refinement.start(), MOST_STEPS)))
            self.fits.sort(key=lambda fit: fit.bic * fit.handicap)

    def nonlinear(self, rival: float) -> Iterator[Candidate]:
        """Curves and units added to the linear fits. `rival` is the best mean square of other members."""
        starts = [fit.member for fit in self.fits if fit.member.n_feedback <= 8]
        if not starts or min(self.best, rival) < EXACT:
            return
        self.rows, self.rival = min(self.rows, NONLINEAR_ROWS), rival
        yield from self._output_curve(starts[:3] + curves.generic_starts(starts[0], self.folds))
        # Dynamics that only mimic a curve would get in the way, so build on the lowest order that comes close.
        close = [
            fit.member
            for fit in self.fits
            if fit.member in starts and fit.score(0) < 1.2 * self.fits[0].score(0)
        ]
        linear = min(close or starts[:1], key=lambda member: abs(member.n_feedback - 2.4))
        rows = self.record.sample(linear.regressors.depth, 4000)
        tapped = linear.regressors.matrix(self.record.log, rows)[:, :-1]
        terms = min(MOST_TERMS, len(rows) // 12)
        curve = families.input_curve(linear.regressors, tapped, self.record.n_outputs)
        yield from self._extended("input curve", linear, curve)
        for name, degree in (("quadratic", 2), ("cubic", 3)):
            regressors = families.shape_polynomial(linear.regressors, tapped, degree, terms)
            yield from self._extended(name, linear, regressors, stiffness=0.3)
            yield from self._extended(f"mild {name}", linear, regressors, stiffness=10.0)
        for units in NETWORK_SIZES:
            regressors = families.network(linear.regressors, tapped, units)
            yield from self._extended(f"network of {units}", linear, regressors, moves_units=True)

    def _extended(
        self,
        name: str,
        linear: Member,
        regressors: Regressors,
        moves_units: bool = False,
        stiffness: float = 1.0,
    ) -> Iterator[Candidate]:
        member = replace(
            linear,
            name=f"{linear.name}, {name}",
            regressors=regressors,
            coefficients=np.pad(linear.coefficients, ((0, 0), (0, len(regressors.terms)))),
            bounds=nonlinear_bounds(self.record)[linear.columns],
            curve=curves.saturation(self.record, self.column),
        )
        refinement = Refinement(member, self.folds, self.rows, moves_units=moves_units, stiffness=stiffness)
        if not regressors.is_linear and refinement.count >= 3 * refinement.size:
            fit = Fit(refinement, refinement.improve(refinement.start(), MOST_STEPS, 5e-3))
            if self._is_promising(fit):
                # The twins start afresh, since so flexible a fit would remember the hidden rows.
                yield from self._validated(fit, member, MOST_STEPS)

    def _output_curve(self, starts: list[Member]) -> Iterator[Candidate]:
        """A static curve after linear dynamics (Wiener). The best starts get the most steps."""
        fits = []
        for start in starts:
            member = replace(start, name=f"OE {start.n_feedback}, output curve", bounds=curves.UNBOUNDED)
            if (refinement := Refinement(member, self.folds, self.rows)).count > 3 * (
                refinement.size + curves.KNOTS
            ):
                fits.append(Fit(refinement, refinement.start()))
        for steps, survivors in ((6, 2), (20, 1)):
            fits = sorted((self._curved(fit, steps) for fit in fits), key=lambda fit: fit.bic)[:survivors]
        if fits and self._is_promising(fits[0]):
            yield from self._validated(fits[0], fits[0].member, steps=8)

    def _curved(self, fit: Fit, steps: int) -> Fit:
        member = replace(fit.member, curve=curves.fitted(*fit.refinement.states_and_measured(fit.trial)))
        refinement = replace(fit.refinement, member=member)
        return Fit(refinement, refinement.improve(refinement.start(fit.trial.starts), steps, 5e-3))

    def _is_promising(self, fit: Fit) -> bool:
        return fit.score(2) < min(0.9 * self.fits[0].score(2), 1.5 * min(self.best, self.rival))

    def _validated(self, fit: Fit, start: Member, steps: int) -> Iterator[Candidate]:
        """Refit without each fold in turn. Gives up as soon as the member cannot earn weight."""
        errors: list[Floats] = []
        allowed = 3 * (self.best + EXACT) * len(self.folds.rows)
        for hidden in range(N_FOLDS):
            twin = replace(fit.refinement, member=start, hidden=hidden)
            if twin.count <= twin.size:
                return
            errors.append(self.folds.free_run_errors(twin.improve(twin.start(), steps, 5e-3).member, hidden))
            allowed -= float((errors[-1] ** 2).sum())
            if not allowed > 0:
                return
        candidate = Candidate(fit.refinement.finish(fit.trial), np.vstack(errors))
        self.best = min(self.best, float(candidate.mean_square[0]))
        yield candidate
