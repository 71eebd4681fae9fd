"""Members' weights for one output, by AdaHedge on the gradient of their held-out squared error."""

from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.mixing.colour import COLOUR_LAGS, colour_of, whitened
from hedgeprobe.identification.mixing.ensemble import limited
from hedgeprobe.kernels.identification.mixing import hedge_weights
from hedgeprobe.kernels.jit import Floats, Ints

# A member is left out if its squared error is this many times the best member's.
HOPELESS = 4.0
# Smaller weights are not worth the time that their members take to run.
NEGLIGIBLE = 0.02
# The part of a member's loss that is its own error. The errors of poor members cancel only by luck.
OWN_ERROR = 0.5
ROUNDS = 200
# Each fold's held-out rows are cut into this many stretches, which are AdaHedge's rounds.
STRETCHES = 3
# Nonlinear members get their weights in part, then in full, as their gain passes these standard errors.
SOME_EVIDENCE, FULL_EVIDENCE = 1.0, 2.5
# A mix overrules the member fitted to whitened errors if it gains this much in twice the log likelihood of
# such errors, or earns this much trust on plain ones.
CLEAR_DEVIANCE, CLEAR_TRUST = 10.0, 2 / 3


def shares(products: Floats, allowed: NDArray[np.bool_]) -> Floats:
    """`products[k, i, j]` sums member i's error times member j's over stretch k."""
    squares = np.where(allowed, products.sum(axis=0).diagonal(), np.inf)
    rivals = np.flatnonzero(squares <= HOPELESS * squares.min())
    products = products[:, rivals][:, :, rivals]
    own = products.diagonal(axis1=1, axis2=2)[:, :, None]
    weights = np.zeros(len(squares))
    weights[rivals] = hedge_weights(
        np.ascontiguousarray((1 - OWN_ERROR) * products + OWN_ERROR / 2 * own), ROUNDS
    )
    return _trimmed(weights)


def _trimmed(weights: Floats) -> Floats:
    weights = np.where(weights < min(NEGLIGIBLE, weights.max()), 0, weights)
    return weights / weights.sum()


class Weighing(NamedTuple):
    overall: Floats
    linear: Floats
    reach: float
    """The linear mix's largest error."""
    errors: Floats
    """The mix's error on each row, under weights that the other folds chose."""


def weigh(errors: Floats, fold_of: Ints, linear: NDArray[np.bool_]) -> Weighing:
    """`errors` has a row for each held-out row and a column for each member."""
    folds, stretches = _partition(fold_of)
    restricted = shares(_products(errors, stretches), linear)
    base = errors @ restricted
    reach = float(np.abs(base).max())
    errors = errors.copy(order="F")
    for member in np.flatnonzero(~linear):
        errors[:, member] = base + limited(errors[:, member] - base, reach)
    products, everyone = _products(errors, stretches), np.ones_like(linear)

    plain, rich = np.zeros((2, len(errors)))
    for index, rows in enumerate(folds):
        others = products[(np.arange(len(products)) // STRETCHES != index) | (len(folds) == 1)]
        plain[rows], rich[rows] = (
            errors[rows] @ shares(others, linear),
            errors[rows] @ shares(others, everyone),
        )
    trust = _trust(np.array([[mix[rows] @ mix[rows] for mix in (plain, rich)] for rows in stretches]))
    overall = _trimmed(restricted + trust * (shares(products, everyone) - restricted))
    return Weighing(overall, restricted, reach, plain + trust * (rich - plain))


def favouring(weighing: Weighing, favourite: int, errors: Floats, fold_of: Ints) -> Weighing:
    """All weight on one linear member, unless the mix clearly beats its held-out `errors`.

    Slow noise leaves few independent errors, so the mix may have won by luck, or by following the noise.
    """
    both = np.column_stack([errors, weighing.errors])
    white = whitened(both.T, colour_of(errors, COLOUR_LAGS)[0], np.r_[True, np.diff(fold_of) == 0]).T
    # A mix that merely tracks a drifting level has not learned the plant any better.
    stretches = [rows for rows in _partition(fold_of)[1] if rows.start < rows.stop]
    squares, left = (np.array([each[rows].var(axis=0) for rows in stretches]) for each in (both, white))
    deviance = -len(errors) * np.diff(np.log(left.sum(axis=0) + 1e-300))[0]
    if deviance > CLEAR_DEVIANCE or _trust(squares) > CLEAR_TRUST:
        return weighing
    # Even a small share for a member that integrates the drift would ruin the gain.
    alone = np.eye(len(weighing.overall))[favourite]
    return Weighing(alone, alone, weighing.reach, errors)


def _partition(fold_of: Ints) -> tuple[list[slice], list[slice]]:
    """The rows of each fold, and of each stretch. The folds come in order."""
    folds = list(starmap(slice, pairwise([0, *np.flatnonzero(np.diff(fold_of)) + 1, len(fold_of)])))
    lengths = [
        (rows.stop - rows.start + part) // STRETCHES for rows in folds for part in range(STRETCHES)[::-1]
    ]
    return folds, list(starmap(slice, pairwise(accumulate(lengths, initial=0))))


def _products(errors: Floats, stretches: list[slice]) -> Floats:
    """A stretch that is hard for every member is scaled down part of the way, so it cannot decide alone."""
    products = np.array([errors[rows].T @ errors[rows] for rows in stretches])
    usual = np.quantile(products.diagonal(axis1=1, axis2=2), 0.25, axis=1)
    return products / np.sqrt(usual + 1e-3 * usual.mean() + 1e-300)[:, None, None]


def _trust(squares: Floats) -> float:
    """From 0 to 1, as the second column is more surely below the first."""
    # Errors this small are rounding.
    gains = np.log((squares[:, 0] + 1e-12) / (squares[:, 1] + 1e-12))
    evidence = (gains.mean() - 0.02) / (gains.std(ddof=1) / np.sqrt(len(gains)) + 1e-12)
    return float(np.clip((evidence - SOME_EVIDENCE) / (FULL_EVIDENCE - SOME_EVIDENCE), 0, 1))
