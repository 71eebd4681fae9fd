"""Errors that are correlated in time, and the filter that makes them white."""

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.kernels.identification.derivatives import feed_back
from hedgeprobe.kernels.jit import Floats

# The longest filter through which a member is fitted.
COLOUR_LAGS = 10
# With fewer independent errors than this, slow noise can pass for dynamics.
FEW = 150
PIECES = 12


def colour_of(errors: Floats, most: int = 20) -> tuple[Floats, float]:
    """The polynomial that whitens `errors` (Burg's method, Akaike's criterion), and the variance left."""
    polynomial, variance = np.ones(1), float(errors @ errors) / len(errors) + 1e-300
    forward, backward, best = errors[1:], errors[:-1], (np.log(variance), polynomial, variance)
    for order in range(1, min(most, len(errors) // 10) + 1):
        reflection = -2 * (forward @ backward) / (forward @ forward + backward @ backward + 1e-300)
        forward, backward = (forward + reflection * backward)[1:], (backward + reflection * forward)[:-1]
        polynomial = np.append(polynomial, 0.0)
        polynomial = polynomial + reflection * polynomial[::-1]
        variance *= max(1 - float(reflection) ** 2, 1e-12)
        if (score := np.log(variance) + 2 * order / len(errors)) < best[0]:
            best = (score, polynomial, variance)
    return best[1], best[2]


def whitened(lines: Floats, polynomial: Floats, known: NDArray[np.bool_]) -> Floats:
    """Each line through the polynomial's filter, with 0 wherever it would read a time that is not `known`."""
    out = np.asarray(np.convolve(lines.ravel(), polynomial)[: lines.size], np.float64).reshape(lines.shape)
    out[..., np.convolve(known, np.ones(len(polynomial)))[: len(known)] < len(polynomial)] = 0.0
    return out


def coloured(lines: Floats, polynomial: Floats) -> Floats:
    """Each line through the inverse of that filter, from rest."""
    order = len(polynomial) - 1
    out = np.hstack([np.zeros((len(lines), order)), lines])
    feed_back(out, np.repeat(-polynomial[1:, None], out.shape[1], axis=1))
    return out[:, order:]


def is_slow(errors: Floats) -> bool:
    """Whether errors persist so long that they amount to few independent ones."""
    persistence = float(errors[1:] @ errors[:-1]) / (float(errors @ errors) + 1e-300)
    # A drift beneath white noise shows in the means of long pieces, and hardly from row to row.
    means = np.array([piece.mean() for piece in np.array_split(errors, min(PIECES, len(errors)))])
    drifts = means.var() > errors.var() * max(PIECES / FEW, 3 * PIECES / len(errors))
    return bool(drifts or (persistence > 0.5 and len(errors) * (1 - persistence) / (1 + persistence) < FEW))
