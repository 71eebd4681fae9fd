"""Time and frequency responses of an ensemble's linear members, and how uncertain they are.

Everything here is in standardised units. A member's uncertainty is carried through to first order, and
members are taken to err together, since they learned from the same rows.
"""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import Any

import numpy as np

from hedgeprobe.identification.links import IDENTITY
from hedgeprobe.identification.members import dynamics
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.mixing.ensemble import Ensemble
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_number

# Takes a member to an array whose second axis runs over the member's columns.
Quantity = Callable[[Member], Any]
NUDGE = 1e-4
LONGEST_RESPONSE = 20_000


def normal_quantile(level: Any) -> float:
    """The half width, in standard deviations, of a central interval of `level` percent."""
    return NormalDist().inv_cdf(0.5 + as_number(level, "level, in percent,", above=1, below=100) / 200)


def linearised(ensemble: Ensemble) -> Ensemble:
    """The linear members, or else the single member's tangent at rest."""
    member = ensemble.members[0]
    if len(ensemble.members) > 1 or member.is_linear:
        return ensemble.linear_part()
    linear, depth = Regressors(member.regressors.taps), member.regressors.depth
    log, row = np.tile(ensemble.rest, (depth + 1, 1)), np.array([depth])
    if member.regressors.features is not None:
        linear = Regressors(
            np.array(
                [
                    (lag, column)
                    for column in range(log.shape[1])
                    for lag in range(column < ensemble.n_outputs, depth + 1)
                ]
            )
        )

    lags, columns = linear.taps.T
    spans = np.ptp(ensemble.span, axis=0)[columns]
    sizes = 1e-5 * np.where(spans > 0, spans, 1.0)

    def nudged(tap: int, sign: int) -> Floats:
        moved = log.copy()
        moved[depth - lags[tap], columns[tap]] += sign * sizes[tap]
        return member.regressors.table(moved, row)

    # The regressors with each tap nudged up, with each nudged down, and at rest.
    tables = [np.hstack([nudged(tap, sign) for tap in range(len(lags))]) for sign in (1, -1)]
    tables.append(member.regressors.table(log, row))

    def tangent(member: Member) -> Floats:
        up, down, rest = (member.link.forward(member.coefficients @ table) for table in tables)
        slopes = (up - down) / (2 * sizes)
        return np.column_stack([slopes, rest[:, 0] - slopes @ log[depth - lags, columns]])

    slopes = tangent(member)
    changes = np.array(
        [(tangent(member.moved(NUDGE * change)) - slopes) / NUDGE for change in member.deviations()]
    )
    noise = (changes**2).sum(axis=(0, 2)) + 1e-300
    covariance = np.einsum("kop,koq,o->pq", changes, changes, 1 / (noise * len(noise))) + 1e-12 * np.eye(
        linear.size
    )
    factor = np.linalg.cholesky(np.linalg.inv(covariance)).T
    member = replace(
        member, regressors=linear, coefficients=slopes, factor=factor, noise=np.diag(noise), link=IDENTITY
    )
    return Ensemble.of(member, ensemble.span)


def mean_of(ensemble: Ensemble, quantity: Quantity) -> Any:
    total: Any = None
    for member, shares in ensemble.weighted(ensemble.simulation.overall):
        values = np.moveaxis(quantity(ensemble.runners[member]), 1, -1)
        total = np.zeros((*values.shape[:-1], ensemble.n_outputs), values.dtype) if total is None else total
        total[..., member.columns] += shares * values
    return np.moveaxis(total, -1, 1)


def deviation_of(ensemble: Ensemble, quantity: Quantity, mean: Any, directions: int = 48) -> Floats:
    """The standard deviation of a quantity: the members' own, and their disagreement about `mean`."""

    def own(member: Member) -> Floats:
        centre = quantity(member)
        changes = (
            quantity(member.moved(NUDGE * change)) - centre for change in member.deviations(directions)
        )
        return np.sqrt(sum(np.abs(change) ** 2 for change in changes)) / NUDGE

    disagreement = mean_of(ensemble, lambda member: np.abs(quantity(member) - mean[:, member.columns]) ** 2)
    return np.sqrt(mean_of(ensemble, own) ** 2 + disagreement)


def _free_motion(member: Member, steps: int, width: int, column: int, lag: int) -> Floats:
    """A linear member's outputs after a unit pulse in one column, `lag` rows before the first of them."""
    depth = max(member.regressors.depth, lag)
    coefficients = member.coefficients.copy()
    coefficients[:, member.regressors.constant] = 0
    log = np.zeros((depth + steps, width))
    log[depth:, member.columns], log[depth - lag, column] = np.nan, 1.0
    replace(member, coefficients=coefficients).fill(log, depth)
    return log[depth:, member.columns]


def pulse(ensemble: Ensemble, steps: int) -> Quantity:
    """Shape (steps, outputs, inputs)."""
    width, n_outputs = ensemble.span.shape[1], ensemble.n_outputs

    def response(member: Member) -> Floats:
        out = np.empty((steps, len(member.columns), width - n_outputs))
        for column in range(n_outputs, width):
            out[:, :, column - n_outputs] = _free_motion(member, steps, width, column, 0)
        return out

    return response


def step(ensemble: Ensemble, steps: int) -> Quantity:
    response = pulse(ensemble, steps)
    return lambda member: response(member).cumsum(axis=0)


def frequency(ensemble: Ensemble, angles: Floats) -> Quantity:
    return lambda member: dynamics.frequency_response(
        member, angles, ensemble.n_outputs, ensemble.span.shape[1]
    )


def noise_spread(ensemble: Ensemble, steps: int) -> Floats:
    """The standard deviation that noise in the equations builds up in a free run, shape (steps, outputs)."""

    def spread(member: Member) -> Floats:
        if member.output_error or not member.is_linear:
            return np.zeros((steps, len(member.columns)))
        motions = [
            _free_motion(member, steps - 1, ensemble.span.shape[1], column, 1) for column in member.columns
        ]
        paths = np.concatenate([np.eye(len(motions))[None], np.stack(motions, axis=2)])
        return np.sqrt(np.maximum((paths @ member.noise * paths).sum(axis=2), 0).cumsum(axis=0))

    return mean_of(ensemble, spread)


def ramp_slopes(ensemble: Ensemble) -> Floats:
    """The slope of each step response that still climbs steadily after the record's length, else 0."""
    members = [ensemble.runners[member] for member, _ in ensemble.weighted(ensemble.simulation.overall)]
    half = int(min(max(member.count for member in members), LONGEST_RESPONSE)) // 2 + 1
    none = np.zeros((ensemble.n_outputs, ensemble.span.shape[1] - ensemble.n_outputs))
    if not none.size or not -1 < (max(map(dynamics.radius, members)) - 1) * half < 1:
        return none
    response = pulse(ensemble, 2 * half)

    def slopes(member: Member) -> Floats:
        return response(member).reshape(2, half, len(member.columns), -1).mean(axis=1)

    early, late = mean = mean_of(ensemble, slopes)
    doubt = deviation_of(ensemble, slopes, mean, directions=12)[0]
    steady = (late * np.sign(early) > 0.5 * np.abs(early)) & (np.abs(early) > 3 * doubt)
    return np.where(steady, early, none)


def settling_steps(ensemble: Ensemble) -> int:
    """A length that shows the step response out, or enough of one that never settles."""
    members = [ensemble.runners[member] for member, _ in ensemble.weighted(ensemble.simulation.overall)]
    longest = int(min(max(max(member.count for member in members), 50), LONGEST_RESPONSE))
    if (growth := max(map(dynamics.radius, members))) > 1:
        longest = min(longest, ensemble.depth + 5 + int(3 / np.log(growth)))
    response = mean_of(ensemble, step(ensemble, longest))
    unsettled = np.flatnonzero(
        (np.abs(response - response[-1]) > 0.02 * np.abs(response).max(initial=0)).any(axis=(1, 2))
    )
    return int(min(max(1.5 * unsettled.max(initial=0), 20), longest))
