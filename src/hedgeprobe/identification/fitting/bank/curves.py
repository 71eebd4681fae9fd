"""Piecewise linear curves from a recursion's result to a measured output."""

from dataclasses import replace
from itertools import product

import numpy as np

from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.members.dynamics import lag_matrices
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors, taps_of
from hedgeprobe.identification.mixing.colour import coloured
from hedgeprobe.identification.records.record import Record
from hedgeprobe.kernels.identification.derivatives import through_curve
from hedgeprobe.kernels.jit import Floats

KNOTS = 16
UNBOUNDED = np.array([[-1e3, 1e3]])


def roughness(n_knots: int) -> Floats:
    """The matrix of the sum of squared bends."""
    bends = np.diff(np.eye(n_knots), 2, axis=0)
    return bends.T @ bends


def fitted(states: Floats, measured: Floats) -> Floats:
    """Knots over the range of `states`, and the values there that best give `measured`."""
    margin = 0.1 * np.ptp(states) + 1e-6
    knots = np.linspace(states.min() - margin, states.max() + margin, KNOTS)
    basis = np.zeros((KNOTS, len(states)))
    through_curve(states, np.array([knots, knots]), np.empty(len(states)), basis)
    return np.array([knots, np.linalg.lstsq(basis @ basis.T + roughness(KNOTS), basis @ measured)[0]])


def saturation(record: Record, column: int) -> Floats | None:
    """A curve that clips, if an output often sits at an end of its range while an input moves widely."""
    log, span = record.log[record.sample(0, 4000)], record.signals.span[:, column]
    knots = span + 10 * np.ptp(span) * np.array([-1, 1])
    for end in (0, 1):
        stuck = np.abs(log[:, column] - span[end]) <= 0.002 * np.ptp(span)
        if (
            stuck.sum() > max(0.02 * len(log), 10)
            and (log[stuck, record.n_outputs :].std(axis=0) > 0.3).any()
        ):
            knots[end] = span[end]
    return np.array([knots, knots]) if (knots == span).any() and np.ptp(span) else None


def generic_starts(linear: Member, folds: Folds, count: int = 2) -> list[Member]:
    """The best of a grid of third-order lags, each judged through a cubic.

    Behind a curve that folds, such as a speed sensor blind to direction, a linear fit is a poor start.
    """
    record, column = folds.record, int(linear.columns[0])
    start, stop = max(folds.windows(8000, 1), key=lambda span: span[1] - span[0])
    log, taps = record.log[start:stop][:1000], linear.regressors.taps[linear.n_feedback :]
    inputs, gains = np.unique(taps[:, 1]), lag_matrices(linear, record.log.shape[1]).sum(axis=0)[0]
    drive = log[:, inputs] @ gains[inputs]
    if len(log) < 100 or not drive.std():
        return []
    scored, delayed, measured = [], np.r_[0, drive[:-1]][None], log[:, column].copy()
    for angle, damping, ratio in product(np.geomspace(0.02, 1.5, 14), (0.15, 0.5), (0.2, 1.0)):
        pair = np.exp(angle * (1j * np.sqrt(1 - damping**2) - damping))
        polynomial = np.convolve([1, -2 * pair.real, abs(pair) ** 2], [1, -np.exp(-ratio * angle)])
        states = coloured(delayed, polynomial)[0]
        states /= (size := states.std())
        powers = np.array([states * states * states, states * states, states, np.ones_like(states)])
        errors = measured - np.linalg.lstsq(powers @ powers.T, powers @ measured)[0] @ powers
        scored.append((errors @ errors, size, polynomial.tolist()))
    regressors = Regressors(np.vstack([taps_of([column], 1, 3), taps_of(inputs, 1, 3)]))
    return [
        replace(
            linear,
            regressors=regressors,
            coefficients=np.r_[np.negative(polynomial[1:]), np.kron(gains[inputs] / size, [1, 0, 0]), 0][
                None
            ],
        )
        for _, size, polynomial in sorted(scored)[:count]
    ]
