"""Derivatives of a free run of one output, in tables with time along their lines.

The model's first taps are its own output at lags 1, 2, ...
"""

import numpy as np

from hedgeprobe.kernels.identification.output_error import on_curve
from hedgeprobe.kernels.identification.recursion import Recursion
from hedgeprobe.kernels.identification.regressors import Layout, saturation_slope
from hedgeprobe.kernels.jit import FUSED, Floats, driver, step
from hedgeprobe.kernels.vectors import add_scaled


@step(math=FUSED)
def _add_product(total: Floats, scale: float, left: Floats, right: Floats) -> None:
    for t in range(total.size):
        total[t] += scale * left[t] * right[t]


@step(math=FUSED)
def _through_units(layout: Layout, weights: Floats, units: Floats, slopes: Floats, feedback: Floats) -> None:
    """Add the slope of the weighted terms by each unit's argument, and by each of the model's own lags."""
    _, projection, terms = layout
    for index in range(len(terms)):
        for place in range(3):
            unit, left, right = terms[index, place], terms[index, place - 1], terms[index, place - 2]
            if unit >= 0:
                _add_product(slopes[unit], weights[index], units[left], units[right])
    for unit in range(len(projection)):
        for t in range(slopes.shape[1]):
            slopes[unit, t] *= saturation_slope(units[unit, t])
        for lag in range(len(feedback)):
            add_scaled(feedback[lag], projection[unit, lag], slopes[unit])


@step(math=FUSED)
def _feed_back_four(a: Floats, b: Floats, c: Floats, d: Floats, feedback: Floats) -> None:
    """Each value waits for the one before it, so four lines take little longer than one."""
    order, one = np.uint64(len(feedback)), np.uint64(1)
    p, q, r, s = a[order - one], b[order - one], c[order - one], d[order - one]
    for t in range(order, np.uint64(a.size)):
        w, x, y, z = a[t], b[t], c[t], d[t]
        for lag in range(one, order):
            gain, then = feedback[lag, t], t - lag - one
            w, x, y, z = w + gain * a[then], x + gain * b[then], y + gain * c[then], z + gain * d[then]
        gain = feedback[0, t]
        p, q, r, s = w + gain * p, x + gain * q, y + gain * r, z + gain * s
        a[t], b[t], c[t], d[t] = p, q, r, s


@step
def _feed_back(table: Floats, feedback: Floats) -> None:
    """In each line, add feedback[lag, t] times line[t - 1 - lag] to line[t], once every lag exists."""
    last = len(table) - 1
    for first in range(0, len(table) if len(feedback) else 0, 4):
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        _feed_back_four(table[a], table[b], table[c], table[d], feedback)


@driver
def feed_back(table: Floats, feedback: Floats) -> None:
    _feed_back(table, feedback)


@driver
def differentiate(
    states: Floats, first: int, layout: Layout, recursion: Recursion, table: Floats, work: Floats, skip: int
) -> None:
    """From line `skip` on, `table` becomes the derivatives of the run that gave `states` from `first` on.

    Its lines are for the coefficients, the projection if there is room, and the starting lags. They come
    with the regressors, then zeros. `work` comes with the units, then zeros for their slopes and the lags'.
    """
    coefficients, bounds, (taps, projection, _) = recursion[0][0], recursion[2][0], layout
    n_units, width = projection.shape
    units, slopes = work[: n_units + 1], work[n_units + 1 : 2 * n_units + 1]
    feedback = work[2 * n_units + 1 :]
    for lag in range(len(feedback)):
        add_scaled(feedback[lag], coefficients[lag], units[n_units])
        table[len(table) - len(feedback) + lag, first - 1 - lag] = 1.0
    _through_units(layout, coefficients[len(taps) + 1 :], units, slopes, feedback)
    for line in range(max(coefficients.size, skip), len(table) - len(feedback)):
        unit, tap = divmod(line - coefficients.size, width)
        _add_product(table[line], 1.0, slopes[unit], table[tap])
    for t in range(states.size):
        if t < first or not bounds[0] < states[t] < bounds[1]:  # nothing moves a state that is held
            for line in range(len(table) - len(feedback)):
                table[line, t] = 0.0
            for lag in range(len(feedback)):
                feedback[lag, t] = 0.0
    _feed_back(table[skip:], feedback)


@driver
def through_curve(states: Floats, curve: Floats, slopes: Floats, hats: Floats) -> None:
    """The curve's slope at each state. `hats`, zero on entry, gets a line for the share of each knot."""
    for t in range(states.size):
        piece, share, slopes[t] = on_curve(curve[0], curve[1], states[t])
        hats[piece, t], hats[piece + 1, t] = 1 - share, share
