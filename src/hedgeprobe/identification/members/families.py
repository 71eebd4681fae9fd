"""Nonlinear regressors. Each adds products of saturating units to a set of linear taps."""

from dataclasses import replace
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.kernels.jit import Floats, Ints

MOST_TERMS = 140


def _spanning(directions: Floats, tapped: Floats) -> Floats:
    """A projection whose units run from -1 to 1 along `directions`, over the rows `tapped`."""
    values = tapped @ directions.T
    low, high = values.min(axis=0), values.max(axis=0)
    moving = high - low > 1e-6
    half = (high - low)[moving] / 2
    return np.column_stack([directions[moving], -(low + high)[moving] / 2]) / half[:, None]


def _single(units: int) -> Ints:
    return np.column_stack([np.arange(units), np.full((units, 2), -1)])


def _products(units: int, degree: int) -> Ints:
    sets = (combinations_with_replacement(range(units), power) for power in range(2, degree + 1))
    return np.array([(*term, -1)[:3] for each in sets for term in each], dtype=np.int64).reshape(-1, 3)


def _most_units(degree: int, most_terms: int) -> int:
    return max((n for n in range(1, 20) if comb(n + degree, degree) - 1 - n <= most_terms), default=1)


def _ages(taps: Ints) -> Ints:
    """How many taps of the same column come before each tap."""
    return np.array([np.count_nonzero(taps[:index, 1] == column) for index, column in enumerate(taps[:, 1])])


def polynomial(linear: Regressors, tapped: Floats, degree: int, most_terms: int) -> Regressors:
    """Products of the most recent tapped values."""
    recent = np.argsort(_ages(linear.taps), kind="stable")[: _most_units(degree, most_terms)]
    projection = _spanning(np.eye(len(linear.taps))[recent], tapped)
    return replace(linear, projection=projection, terms=_products(len(projection), degree))


def _shapes(linear: Regressors, tapped: Floats) -> tuple[Floats, Ints]:
    """The principal directions of each signal's lags, such as its level and slope, and their ranks."""
    directions, ranks = [], []
    for column in np.unique(linear.taps[:, 1]):
        own = np.flatnonzero(linear.taps[:, 1] == column)
        # The slight fading settles the directions of a white signal, as its lags in order.
        fading = 0.8 ** np.arange(len(own))
        centred = (tapped[:, own] - tapped[:, own].mean(axis=0)) * fading
        for rank, axis in enumerate(np.linalg.eigh(centred.T @ centred)[1].T[::-1]):
            directions.append(np.zeros(len(linear.taps)))
            directions[-1][own] = axis * fading * np.sign(axis[np.abs(axis).argmax()])
            ranks.append(rank)
    order = np.argsort(ranks, kind="stable")
    return np.array(directions)[order], np.array(ranks)[order]


def shape_polynomial(linear: Regressors, tapped: Floats, degree: int, most_terms: int) -> Regressors:
    """Products of each signal's recent level, slope and so on."""
    projection = _spanning(_shapes(linear, tapped)[0][: _most_units(degree, most_terms)], tapped)
    return replace(linear, projection=projection, terms=_products(len(projection), degree))


def input_curve(linear: Regressors, tapped: Floats, n_outputs: int, steps: int = 6) -> Regressors:
    """A static curve on each input before linear dynamics (Hammerstein), as a sum of soft steps."""
    ages = _ages(linear.taps)
    inputs = [i for i in np.argsort(ages, kind="stable") if linear.taps[i, 1] >= n_outputs]
    inputs = [i for i in inputs if len(np.unique(tapped[:, i])) > 2][: MOST_TERMS // steps]
    spans = _spanning(np.eye(len(ages))[inputs], tapped)
    projection = np.repeat(2.0 * steps * spans, steps, axis=0)
    projection[:, -1] += np.tile(4 * np.arange(steps) - 2.0 * (steps - 1), len(spans))
    return replace(linear, projection=projection, terms=_single(len(projection)))


def network(linear: Regressors, tapped: Floats, units: int) -> Regressors:
    """Saturating units along random directions, each centred on a row of the data."""
    random = np.random.default_rng(units)
    shapes, ranks = _shapes(linear, tapped)
    axes = _spanning(shapes, tapped)[:, :-1]
    directions = random.normal(size=(units, len(axes))) * 0.5 ** ranks[: len(axes)] @ axes
    directions *= 1.5 / (tapped @ directions.T).std(axis=0)[:, None]
    centres = (tapped[random.integers(len(tapped), size=units)] * directions).sum(axis=1)
    return replace(linear, projection=np.column_stack([directions, -centres]), terms=_single(units))
