"""The linear part of a member as matrices: its lag polynomials, poles and frequency response."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.members.member import Member
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.stability import is_stable

Complexes = NDArray[np.complex128]


def lag_matrices(member: Member, width: int) -> Floats:
    """Entry [lag, k, column] multiplies the log's column at that lag, in the equation of output k."""
    lags, columns = member.regressors.taps.T
    matrices = np.zeros((member.regressors.depth + 1, len(member.columns), width))
    matrices[lags, :, columns] = member.coefficients[:, : len(lags)].T
    return matrices


def _feedback(member: Member) -> Floats:
    """F[i] multiplies the member's own outputs at lag i + 1."""
    width = max(member.regressors.taps[:, 1].max(initial=0), member.columns.max()) + 1
    order = member.n_feedback // len(member.columns)
    return lag_matrices(member, width)[1 : order + 1, :, member.columns]


def _companion(member: Member) -> Floats:
    feedback = _feedback(member)
    size = len(member.columns)
    companion = np.eye(len(feedback) * size, k=-size)
    if len(feedback):
        companion[:size] = np.hstack(list(feedback))
    return companion


def poles(member: Member) -> Complexes:
    return np.linalg.eigvals(_companion(member)).astype(np.complex128)


def radius(member: Member) -> float:
    """The size of the largest pole: the factor by which a free motion grows or decays in a step."""
    return float(np.abs(poles(member)).max(initial=0.0))


def shift_for(member: Member, imbalance: Floats, width: int) -> Floats:
    """The move of a log's columns that balances a constant `imbalance` in a member's equations.

    It moves the outputs, unless they integrate and only the inputs can do it.
    """
    equations = np.eye(width)[member.columns] - lag_matrices(member, width).sum(axis=0)
    freedom = np.where(np.isin(np.arange(width), member.columns), 1.0, 0.01)
    return freedom * np.linalg.lstsq(equations * freedom, imbalance)[0]


def balance(member: Member, inputs: Floats, width: int) -> Floats:
    """The steady state of a member's linear terms under constant inputs. It is huge for an integrator."""
    sums = lag_matrices(member, width).sum(axis=0)
    drive = member.coefficients[:, member.regressors.constant] + sums[:, width - len(inputs) :] @ inputs
    return np.linalg.lstsq(np.eye(len(sums)) - sums[:, member.columns], drive)[0]


def is_surely_stable(member: Member) -> bool:
    """Tests that are much quicker than finding the poles."""
    if len(member.columns) == 1:
        return is_stable(member.coefficients[0, : member.n_feedback].copy())
    power = _companion(member)
    for _ in range(14):  # no pole is larger than a norm
        if not 1 <= (norm := np.linalg.norm(power)) < 1e4:
            return bool(norm < 1)
        power = power @ power
    return False


def stabilised(member: Member) -> Member:
    """The member, with all its poles drawn in if any lies outside the unit circle."""
    if is_surely_stable(member) or (largest := radius(member)) <= 1:
        return member
    lags, columns = member.regressors.taps.T
    own = np.flatnonzero(np.isin(columns, member.columns))
    coefficients = member.coefficients.copy()
    coefficients[:, own] *= ((1 - 1e-7) / largest) ** lags[own]
    return replace(member, coefficients=coefficients)


def frequency_response(member: Member, angles: Floats, n_outputs: int, width: int) -> Complexes:
    """Shape (angles, the member's outputs, inputs), at `angles` in radians per sample."""
    matrices = lag_matrices(member, width)
    delays = np.exp(-1j * np.outer(angles, np.arange(len(matrices))))
    sums = (delays @ matrices.reshape(len(matrices), -1)).reshape(len(angles), *matrices.shape[1:])
    # The tiny excess keeps an exact integrator solvable at zero frequency.
    loop = (1 + 1e-15) * np.eye(len(member.columns)) - sums[:, :, member.columns]
    return np.linalg.solve(loop, sums[:, :, n_outputs:])
