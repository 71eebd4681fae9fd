"""The members that are fitted to one-step errors, for all outputs at once."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hedgeprobe.identification.fitting.bank.structure import best_orders, most_lags
from hedgeprobe.identification.fitting.folds import N_FOLDS, Candidate, Folds
from hedgeprobe.identification.members import families
from hedgeprobe.identification.members.dynamics import poles, radius, stabilised
from hedgeprobe.identification.members.evidence import Moments
from hedgeprobe.identification.members.features import FeatureMap
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors, arx
from hedgeprobe.identification.records.record import Record
from hedgeprobe.kernels.jit import Floats, Ints

# Lags under a decaying prior, each with the rows per regressor that it needs.
LONG_LAGS = ((4, 3), (10, 3), (30, 3), (80, 12))
NONLINEAR_ROWS = 40_000


class Recipe(NamedTuple):
    """What it takes to fit a member with or without any fold."""

    name: str
    moments: Moments
    prior: Floats | None
    """None for one that picks among many terms, which each twin must do without its hidden rows."""
    bounds: Floats | None = None

    def member(self, hidden: int | None = None) -> Member:
        regression = self.moments.pooled(hidden)
        return regression.member(
            self.name, regression.sparse_prior() if self.prior is None else self.prior, self.bounds
        )

    def candidate(self, folds: Folds, stable: bool) -> Candidate:
        def free_run(member: Member, hidden: Iterable[int]) -> Floats:
            member = stabilised(member) if stable and member.is_linear else member
            return np.vstack([folds.free_run_errors(member, fold) for fold in hidden])

        member, twins = self.member(), [self.member(fold) for fold in range(N_FOLDS)]
        errors = np.vstack([free_run(twin, [fold]) for fold, twin in enumerate(twins)])
        # A member can run away where its twins do not. Then its own errors stand.
        own = free_run(member, range(N_FOLDS))
        errors = np.where((own**2).sum(axis=0) > 1.5 * (errors**2).sum(axis=0), own, errors)
        one_step = np.vstack([folds.one_step_errors(twin, fold) for fold, twin in enumerate(twins)])
        return Candidate(member, errors, one_step)


def earlier(delays: Ints, rows: int | Ints) -> Ints:
    """Delays shortened by a margin, since a response starts faintly. A delay of 1 or more stays so."""
    return np.maximum(delays - rows, np.minimum(delays, 1))


def linear_recipes(folds: Folds, delays: Ints) -> Iterator[Recipe]:
    """First the ARX of least BIC, then short ones, then ever longer ones."""
    record = folds.record
    n_outputs = record.n_outputs

    def moments_of(lags: int) -> Moments:
        first = earlier(delays, 2 if lags < 30 else lags)
        regressors = arx(n_outputs, record.n_inputs, lags, lags + delays - first, first)
        return Moments.gather(regressors, record.log, n_outputs, folds.groups(regressors.depth))

    shared, short = moments_of(most_lags(record, 3, 10)), most_lags(record, 5, 10)
    plain = {"ARX by BIC": best_orders(shared, n_outputs, delays, short)}
    plain |= {
        f"ARX {order}": arx(n_outputs, record.n_inputs, order, order, delays)
        for order in (1, 2)
        if order <= short
    }
    for name, regressors in plain.items():
        moments = shared.only(regressors)
        yield Recipe(name, moments, moments.pooled().vague())
    for lags in sorted({most_lags(record, rows, lags) for lags, rows in LONG_LAGS}):
        moments = shared if lags == most_lags(record, 3, 10) else moments_of(lags)
        yield Recipe(f"ARX {lags}, decaying prior", moments, moments.pooled().decaying_prior(n_outputs))


def nonlinear_bounds(record: Record) -> Floats:
    """What each output's recursion is held within: its range, and as much again on either side."""
    span = record.signals.span[:, : record.n_outputs]
    return (span + np.outer([-1, 1], np.ptp(span, axis=0))).T.copy()


def nonlinear_recipes(folds: Folds, delays: Ints, features: FeatureMap | None) -> Iterator[Recipe]:
    record = folds.record
    terms, first = min(families.MOST_TERMS, len(record.rows(0)) // 3), earlier(delays, 1)
    kinds = [
        ("quadratic", 2, lambda linear, tapped: families.polynomial(linear, tapped, 2, terms)),
        ("quadratic", 7, lambda linear, tapped: families.polynomial(linear, tapped, 2, terms)),
        ("cubic", 3, lambda linear, tapped: families.polynomial(linear, tapped, 3, terms)),
        ("cubic in shapes", 8, lambda linear, tapped: families.shape_polynomial(linear, tapped, 3, terms)),
        ("input curve", 6, lambda linear, tapped: families.input_curve(linear, tapped, record.n_outputs)),
    ]
    if features is not None:
        kinds += [
            ("own features", lags, lambda linear, _: replace(linear, features=features)) for lags in (2, 5)
        ]
    bounds = nonlinear_bounds(record)
    for (name, lags), extend in {
        (name, most_lags(record, 5, lags)): extend for name, lags, extend in kinds
    }.items():
        linear = arx(record.n_outputs, record.n_inputs, lags, lags + delays - first, first)
        regressors: Regressors = extend(
            linear, linear.matrix(record.log, record.sample(linear.depth, 4000))[:, :-1]
        )
        if not regressors.is_linear:
            moments = Moments.gather(
                regressors, record.log, record.n_outputs, folds.groups(regressors.depth, NONLINEAR_ROWS)
            )
            yield Recipe(f"ARX {lags}, {name}", moments, None, bounds)


def growth_of(members: list[Member]) -> float:
    """The factor by which the plant's free motion grows in a step, if all members are sure that it does."""
    sizes = [radius(member) for member in members]
    for member, size in zip(members, sizes, strict=True):
        if (size - 1) * member.count < 10:  # what an integrator's estimate can reach by chance
            return 1.0
        changes = [
            np.abs(poles(member.moved(1e-3 * change))).max() - size for change in member.deviations(16)
        ]
        if size - 1 < 3e3 * np.linalg.norm(changes):
            return 1.0
    return min(sizes)
