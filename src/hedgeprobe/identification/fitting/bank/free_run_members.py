"""The members that are fitted to their free run, one output at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hedgeprobe.identification.fitting.bank import curves
from hedgeprobe.identification.fitting.bank.equation_members import earlier, nonlinear_bounds
from hedgeprobe.identification.fitting.bank.refinement import Refinement, Trial
from hedgeprobe.identification.fitting.folds import MOST_ROWS, N_FOLDS, Candidate, Folds
from hedgeprobe.identification.members import families
from hedgeprobe.identification.members.dynamics import radius, stabilised
from hedgeprobe.identification.members.evidence import Moments
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors, taps_of
from hedgeprobe.identification.mixing.colour import COLOUR_LAGS, is_slow
from hedgeprobe.identification.mixing.ensemble import padded
from hedgeprobe.kernels.jit import Floats, Ints

ORDERS = (1, 2, 3, 4, 6, 8, 12, 16)
MOST_COEFFICIENTS = 80
MOST_TERMS = 40
MOST_STEPS = 35
NETWORK_SIZES = (3, 5, 8)
NONLINEAR_ROWS = 6000
# The rows per parameter at which a fit says much about held-out rows.
PLENTY = 60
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
    def whitened_score(self) -> float:
        """Akaike's criterion on whitened errors, which a fit to slow noise does not improve."""
        variance = self.refinement.colour(self.trial)[1]
        return float(variance * np.exp(2 * self.refinement.size / self.refinement.count))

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
            before = self.fits[:1]
            for delays, count in self._input_lags(order):
                taps = taps_of([self.column], 1, order), taps_of(self.inputs, delays, count)
                self._fit_linear(Regressors(np.vstack(taps)))
            idle = idle + 1 if not self.fits or (before and self.fits[0] is before[0]) else 0
            caught_up = not self.fits or self.fits[0].score(0) < 1.2 * self.best
            if idle >= (2 if caught_up else 4):
                break
        if self.fits:
            price = np.log(self.fits[0].refinement.count) * self.fits[0].trial.rows_per_observation
            cautious = min(self.fits, key=lambda fit: fit.score(price) * fit.handicap)
            for fit in [self.fits[0], *(self.fits[1:2] if cautious is self.fits[0] else [cautious])]:
                yield from self._validated(fit, fit.member, steps=8)
            settled = min(self.fits, key=lambda fit: (fit.handicap, fit.bic))
            slow = any(is_slow(fit.trial.errors[fit.refinement.simulated]) for fit in (cautious, settled))
            if slow and self.fits[0].score(0) > EXACT:
                yield from self._whitened(cautious)

    def _whitened(self, cautious: Fit) -> Iterator[Candidate]:
        """The best order on whitened errors (Box-Jenkins), so that slow noise is not taken for dynamics."""

        def refitted(member: Member, whitener: Floats) -> Fit:
            refinement = Refinement(member, self.folds, self.rows, whitener=whitener)
            return Fit(refinement, refinement.improve(refinement.start(), MOST_STEPS))

        fit, starts = cautious, [each.member for each in self.fits if each.member.n_feedback <= 4]
        for members in ([cautious.member], starts or [cautious.member]):
            plain = replace(fit.refinement, member=fit.member, whitener=None)
            whitener = plain.colour(plain.start(fit.trial.starts), COLOUR_LAGS)[0]
            fit = min(
                (refitted(member, whitener) for member in members), key=lambda each: each.bic * each.handicap
            )
        fit = refitted(replace(fit.member, name=f"{fit.member.name}, whitened"), whitener)
        for candidate in self._validated(fit, fit.member, steps=8, slack=np.inf):
            yield replace(candidate, favoured=True)

    def _input_lags(self, order: int) -> list[tuple[Ints, int]]:
        """First lags and counts to try. A faint start makes a delay look long, so low orders try earlier."""
        options = [(self.delays, order)]
        if order <= 4 and (self.delays > 1).any():
            options += [(earlier(self.delays, 1), order), (earlier(self.delays, 1), order + 1)]
        if order <= 4 and (self.delays > 2).any():
            options += [(earlier(self.delays, np.maximum(self.delays // 2, 2)), order + 1)]
        return options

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
        self.rows = min(self.rows, NONLINEAR_ROWS)
        # Dynamics that only mimic a curve would get in the way, so build on a low order that comes close.
        close = [fit.member for fit in self.fits if fit.score(0) < 1.2 * self.fits[0].score(0)]
        base = min(
            [each for each in starts if each in close] or starts[:1],
            key=lambda each: abs(each.n_feedback - 2.4),
        )
        fits = self._output_curve(starts[:3] + curves.generic_starts(starts[0], self.folds))
        for refinement in self._extensions(base):
            if not refinement.member.regressors.is_linear and refinement.count >= 3 * refinement.size:
                fits.append(Fit(refinement, refinement.improve(refinement.start(), MOST_STEPS, 5e-3)))

        wanted, leader = 0.9 * self.fits[0].score(2), np.inf
        for fit in sorted(fits, key=lambda fit: fit.score(2)):
            # With few rows, a close fit may be overfitting, and its twins must start afresh to show it.
            plenty = fit.refinement.count > PLENTY * fit.refinement.size
            if fit.score(2) > min(wanted, 1.5 * min(self.best, rival), 1.2 * leader if plenty else np.inf):
                continue
            if not plenty and fit.whitened_score > self.fits[0].whitened_score:
                continue
            afresh = not plenty and not fit.member.regressors.is_linear
            start, steps = (fit.refinement.member, MOST_STEPS) if afresh else (fit.member, 6)
            for candidate in self._validated(fit, start, steps):
                leader = min(leader, max(fit.score(2), 0.8 * candidate.mean_square[0]))
                yield candidate

    def _extensions(self, linear: Member) -> Iterator[Refinement]:
        """The linear member with nonlinear terms, which start at zero."""
        record, taps = self.record, linear.regressors
        tapped = taps.matrix(record.log, record.sample(taps.depth, 4000))[:, :-1]
        bounds, curve = nonlinear_bounds(record)[linear.columns], curves.saturation(record, self.column)

        def extended(
            name: str, regressors: Regressors, moves_units: bool = False, stiffness: float = 1.0
        ) -> Refinement:
            coefficients = np.pad(linear.coefficients, ((0, 0), (0, len(regressors.terms))))
            member = replace(
                linear,
                name=f"{linear.name}, {name}",
                regressors=regressors,
                coefficients=coefficients,
                bounds=bounds,
                curve=curve,
            )
            return Refinement(member, self.folds, self.rows, moves_units=moves_units, stiffness=stiffness)

        yield extended("input curve", families.input_curve(taps, tapped, record.n_outputs))
        for name, degree in (("quadratic", 2), ("cubic", 3)):
            regressors = families.shape_polynomial(taps, tapped, degree, min(MOST_TERMS, len(tapped) // 12))
            yield extended(name, regressors, stiffness=0.3)
            if len(tapped) < PLENTY * MOST_TERMS:
                yield extended(f"mild {name}", regressors, stiffness=10.0)
        for units in NETWORK_SIZES:
            yield extended(f"network of {units}", families.network(taps, tapped, units), moves_units=True)

    def _output_curve(self, starts: list[Member]) -> list[Fit]:
        """The best static curve after linear dynamics (Wiener). The best starts get the most steps."""
        fits = []
        for start in starts:
            member = replace(start, name=f"OE {start.n_feedback}, output curve", bounds=curves.UNBOUNDED)
            refinement = Refinement(member, self.folds, self.rows)
            if refinement.count > 3 * (refinement.size + curves.KNOTS):
                fits.append(Fit(refinement, refinement.start()))
        for steps, survivors in ((6, 2), (20, 1)):
            fits = sorted((self._curved(fit, steps) for fit in fits), key=lambda fit: fit.bic)[:survivors]
        return fits

    def _curved(self, fit: Fit, steps: int) -> Fit:
        member = replace(fit.member, curve=curves.fitted(*fit.refinement.states_and_measured(fit.trial)))
        refinement = replace(fit.refinement, member=member)
        return Fit(refinement, refinement.improve(refinement.start(fit.trial.starts), steps, 5e-3))

    def _validated(self, fit: Fit, start: Member, steps: int, slack: float = 3.0) -> Iterator[Candidate]:
        """Refit without each fold in turn. Gives up as soon as the member cannot earn weight."""
        errors: list[Floats] = []
        allowed = slack * (self.best + EXACT) * len(self.folds.rows)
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
