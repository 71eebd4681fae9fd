"""State-space forms of an ensemble's linear members: an exact one, and ones of low order."""

from typing import NamedTuple

import numpy as np

from hedgeprobe.identification.analysis import responses
from hedgeprobe.identification.members.dynamics import lag_matrices, radius
from hedgeprobe.identification.mixing.ensemble import Ensemble
from hedgeprobe.kernels.jit import Floats, Ints

MOST_STATES = 40


class StateSpace(NamedTuple):
    """x[t+1] = A x[t] + B u[t] and y[t] = C x[t] + D u[t]."""

    A: Floats
    B: Floats
    C: Floats
    D: Floats

    def pulse(self, steps: int) -> Floats:
        """The response to a unit pulse, shape (steps, outputs, inputs)."""
        states, power = self.B[None], self.A
        while len(states) < steps:
            states, power = np.concatenate([states, power @ states]), power @ power
        return np.concatenate([self.D[None], self.C @ states])[:steps]


def exact(ensemble: Ensemble) -> StateSpace:
    """The members side by side, each in observer form."""
    from scipy.linalg import block_diag

    n_outputs, width = ensemble.n_outputs, ensemble.span.shape[1]
    parts = []
    for member, shares in ensemble.weighted(ensemble.simulation.overall):
        matrices, size = lag_matrices(ensemble.runners[member], width), len(shares)
        feedback, direct = matrices[1:, :, member.columns].reshape(-1, size), matrices[0, :, n_outputs:]
        first = np.eye(size, len(feedback))
        mix = np.eye(n_outputs)[:, member.columns] * shares
        drive = matrices[1:, :, n_outputs:].reshape(len(feedback), width - n_outputs) + feedback @ direct
        parts.append((np.eye(len(feedback), k=size) + feedback @ first, drive, mix @ first, mix @ direct))
    a, b, c, d = zip(*parts, strict=True)
    return StateSpace(block_diag(*a), np.vstack(b), np.hstack(c), np.sum(d, axis=0))


def first_lags(ensemble: Ensemble, steps: int) -> Floats:
    """The lag from which each step response stands clear of zero, or NaN if it never does."""
    response = responses.step(ensemble, steps + 2)
    mean = responses.mean_of(ensemble, response)
    clear = (
        np.abs(mean)
        > np.maximum(2 * responses.deviation_of(ensemble, response, mean), 2e-3 * np.abs(mean).max(axis=0))
        + 1e-9
    )
    # An oscillation returns through zero, so one of the next two rows is enough.
    clear = clear[:-2] & (clear[1:-1] | clear[2:])
    return np.where(clear.any(axis=0), clear.argmax(axis=0), np.nan)


def reduced(ensemble: Ensemble, order: int | None = None) -> tuple[StateSpace, Ints]:
    """A system of low order, and the further rows by which each input must be delayed before it.

    It is the realisation of Ho, Kalman and Kung, from a Hankel matrix of the pulse response that is
    sampled ever more sparsely. With no order given, it takes the lowest whose step response is within
    1% of the model's, or within the model's own uncertainty.
    """
    steps = responses.settling_steps(ensemble)
    delays = _shared_delays(ensemble, steps)
    whole = responses.mean_of(ensemble, responses.pulse(ensemble, 2 * steps + 2 + delays.max(initial=0)))
    pulse = np.stack([whole[delay:, :, index][: 2 * steps + 2] for index, delay in enumerate(delays)], axis=2)
    # Whatever came before the delay is kept in the gain.
    pulse[1] += np.transpose(
        [whole[: delay + 1, :, index].sum(axis=0) * (delay > 0) for index, delay in enumerate(delays)]
    )
    pulse[0] *= delays == 0

    count = max(800 // max(pulse.shape[1:]), 20)
    nodes = np.unique(
        np.r_[np.arange(min(count // 8, steps)), np.geomspace(1, steps - 1, min(count, 200)).astype(int)]
    )
    weights = np.sqrt(np.diff(nodes, append=steps))

    def hankel(shift: int) -> Floats:
        blocks = pulse[nodes[:, None] + nodes + shift] * np.outer(weights, weights)[:, :, None, None]
        return blocks.transpose(0, 2, 1, 3).reshape(len(nodes) * pulse.shape[1], -1)

    left, values, right = np.linalg.svd(hankel(1), full_matrices=False)
    rank = max(int((values > 1e-12 * values[0]).sum()), 1)
    roots = np.sqrt(values[:rank] + 1e-300)
    left, right = left[:, :rank], right[:rank]
    a = left.T @ hankel(2) @ right.T / np.outer(roots, roots)
    b, c = roots[:, None] * right[:, : pulse.shape[2]], left[: pulse.shape[1]] * roots
    largest = max(1.0, *(radius(member) for member in ensemble.runners.values()))

    def truncated(size: int) -> StateSpace:
        return StateSpace(_within(a[:size, :size], largest), b[:size], c[:, :size], pulse[0])

    if order is not None:
        return truncated(order), delays
    target, response = pulse[:steps].cumsum(axis=0), responses.step(ensemble, steps)
    deviation = responses.deviation_of(ensemble, response, responses.mean_of(ensemble, response))
    allowed = np.maximum(
        0.01 * np.linalg.norm(target), np.linalg.norm(np.minimum(deviation, 0.1 * np.abs(target).max()))
    )
    for size in range(1, min(rank, MOST_STATES) + 1):
        if np.linalg.norm(truncated(size).pulse(steps).cumsum(axis=0) - target) <= allowed:
            break
    return truncated(size), delays


def _shared_delays(ensemble: Ensemble, steps: int) -> Ints:
    """The dead time beyond one row that each input has to every output."""
    lags = np.nan_to_num(first_lags(ensemble, steps), nan=np.inf).min(axis=0)
    # A response starts before it stands clear, but never before a member's first tap.
    heaviest = max(ensemble.weighted(ensemble.simulation.overall), key=lambda pair: pair[1].sum())[0]
    taps = heaviest.regressors.taps
    earliest = [
        taps[taps[:, 1] == ensemble.n_outputs + index, 0].min(initial=steps) for index in range(len(lags))
    ]
    lags = np.where(np.isfinite(lags), np.minimum(lags, np.maximum(earliest, lags - 2)), 1)
    return np.maximum(lags - 1, 0).astype(np.int64)


def _within(matrix: Floats, largest: float) -> Floats:
    """The matrix, with any eigenvalue larger than `largest` drawn in to it."""
    values, vectors = np.linalg.eig(matrix)
    if np.abs(values).max() <= largest:
        return matrix
    values *= np.minimum((1 - 1e-9) * largest / np.maximum(np.abs(values), 1e-300), 1)
    return np.real(vectors * values @ np.linalg.pinv(vectors))


def delayed(system: StateSpace, delays: Ints) -> StateSpace:
    """The system behind a line of states for each delayed input. Those inputs must not feed through."""
    size, extra = len(system.A), int(delays.sum())
    a, b = np.pad(system.A, (0, extra)), np.pad(system.B * (delays == 0), ((0, extra), (0, 0)))
    for index in np.flatnonzero(delays):
        line = size + delays[:index].sum() + np.arange(delays[index])
        b[line[0], index], a[line[1:], line[:-1]], a[:size, line[-1]] = 1.0, 1.0, system.B[:, index]
    return StateSpace(a, b, np.pad(system.C, ((0, 0), (0, extra))), system.D)
