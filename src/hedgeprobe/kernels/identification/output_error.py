"""The state behind noisy measurements, for a model of one output.

The model's first `order` taps are its own output at lags 1, 2, ...
"""

import math

from hedgeprobe.kernels.identification.recursion import Recursion
from hedgeprobe.kernels.identification.regressors import Layout, gather, saturation_slope
from hedgeprobe.kernels.jit import SUMS, Floats, driver, step
from hedgeprobe.kernels.vectors import add_scaled, dot


@step(math=SUMS)
def _linearise(
    log: Floats, row: int, layout: Layout, coefficients: Floats, work: Floats, feedback: Floats
) -> float:
    """The recursion's result at a row. Its slope by each of its own lags goes to `feedback`.

    `work` receives the regressors, the units with their spare place, and the slope by each unit's argument.
    """
    taps, projection, terms = layout
    size, n_units = coefficients.size, len(projection) + 1
    regressors, units, slopes = work[:size], work[size : size + n_units], work[size + n_units :]
    gather(log, row, layout, regressors, units)
    for unit in range(n_units):
        slopes[unit] = 0.0
    for index in range(len(terms)):
        a, b, c = terms[index, 0], terms[index, 1], terms[index, 2]
        weight = coefficients[len(taps) + 1 + index]
        slopes[a] += weight * units[b] * units[c]
        slopes[b] += weight * units[a] * units[c]
        slopes[c] += weight * units[a] * units[b]
    for lag in range(feedback.size):
        feedback[lag] = coefficients[lag]
    for unit in range(n_units - 1):
        slopes[unit] *= saturation_slope(units[unit])
        for lag in range(feedback.size):
            feedback[lag] += slopes[unit] * projection[unit, lag]
    return dot(regressors, coefficients)


@step(inline=True)
def on_curve(knots: Floats, values: Floats, state: float) -> tuple[int, float, float]:
    """The piece between evenly spaced knots that holds a state, the share of it passed, and the slope."""
    spacing = knots[1] - knots[0]
    inside = min(state, knots[-1]) if state > knots[0] else knots[0]
    piece = min(int((inside - knots[0]) / spacing), knots.size - 2)
    slope = (values[piece + 1] - values[piece]) / spacing
    return piece, (inside - knots[piece]) / spacing, slope if inside == state else 0.0


@step(math=SUMS)
def _advance(covariance: Floats, feedback: Floats, disturbance: float, spare: Floats) -> None:
    """The covariance of the latest lags, one row later."""
    order = feedback.size
    for lag in range(order):
        spare[lag] = dot(feedback, covariance[lag])
    for i in range(order - 1, 0, -1):
        for j in range(order - 1, 0, -1):
            covariance[i, j] = covariance[i - 1, j - 1]
        covariance[0, i] = covariance[i, 0] = spare[i - 1]
    covariance[0, 0] = max(dot(feedback, spare), 0.0) + disturbance


@driver
def filter_state(
    log: Floats,
    first: int,
    layout: Layout,
    recursion: Recursion,
    curve: Floats,
    disturbance: float,
    scratch: tuple,
) -> float:
    """An extended Kalman filter, which leaves the state in the log's last rows.

    `disturbance` is the variance of noise in the recursion, over that of the sensor's. Returns the
    measurements' misfit, as -2 log likelihood up to a constant.
    """
    work, feedback, gain, covariance = scratch
    column, bounds, order = recursion[1][0], recursion[2][0], feedback.size
    squares, volume, count = 1e-300, 0.0, 0
    for i in range(order):
        for j in range(order):
            # The starting lags are measurements. Behind a curve they are a guess at a common level.
            covariance[i, j] = (
                100.0 + (i == j) * min(1e4 * disturbance, 1.0) if curve.size else 1.0 * (i == j)
            )
    for row in range(first, len(log)):
        measured = log[row, column]
        state = _linearise(log, row, layout, recursion[0][0], work, feedback)
        log[row, column] = min(max(state, bounds[0]), bounds[1])
        _advance(covariance, feedback, disturbance, gain)
        if math.isnan(measured):
            continue
        expected, slope = log[row, column], 1.0
        if curve.size:
            piece, share, slope = on_curve(curve[0], curve[1], expected)
            expected = (1 - share) * curve[1, piece] + share * curve[1, piece + 1]
        variance, error = 1.0 + slope * slope * covariance[0, 0], measured - expected
        for lag in range(order):
            gain[lag] = slope * covariance[0, lag]
        for lag in range(order):
            log[row - lag, column] += gain[lag] * error / variance
            add_scaled(covariance[lag], -gain[lag] / variance, gain)
        squares, volume, count = squares + error * error / variance, volume + math.log(variance), count + 1
    return count * math.log(squares) + volume
