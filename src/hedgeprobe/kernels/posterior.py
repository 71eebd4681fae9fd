"""The conjugate posterior of y = A x + noise, updated by square-root-free Givens rotations.

The precision is K = U' D U with U unit upper triangular, and the mean M solves U M' = Z. Neither K nor
its inverse is ever formed, so the condition number is not squared and D stays positive.

With m regressors and d outputs, a state is one matrix whose rows are
    0          m, d and the number of samples
    1          the diagonal of 1 / D
    m rows     [U | Z]
    d rows     the scatter of the residuals, sum z z' / (1 + s)
A work row holds [x | y]. Rows are padded with zeros to whole SIMD vectors.
"""

import math

import numpy as np

from hedgeprobe.kernels.jit import FUSED, SUMS, Floats, driver, step

REGRESSORS, OUTPUTS, SAMPLES = range(3)
PIVOTS, FACTOR = 1, 2
# Squares of such values, over the weakest prior allowed, stay finite.
LARGEST = 1e100

Rotation = tuple[float, float, float]


def new_state(unit_factor: Floats, pivots: Floats, targets: Floats) -> Floats:
    """The state with no samples whose U, D and Z are these."""
    m, d = targets.shape
    state = np.zeros((FACTOR + m + d, -(-(m + d) // 4) * 4))
    state[0, :SAMPLES] = m, d
    state[PIVOTS, :m] = 1 / pivots
    state[FACTOR : FACTOR + m, :m] = unit_factor
    state[FACTOR : FACTOR + m, m : m + d] = targets
    return state


def new_row(state: Floats) -> Floats:
    return np.zeros(state.shape[1])


def parts(state: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Views of U, 1 / D, Z and the scatter."""
    m, d = int(state[0, REGRESSORS]), int(state[0, OUTPUTS])
    factor = state[FACTOR : FACTOR + m]
    return factor[:, :m], state[PIVOTS, :m], factor[:, m : m + d], state[FACTOR + m :, :d]


@step(inline=True)
def sizes(state: Floats) -> tuple[int, int]:
    return int(state[0, REGRESSORS]), int(state[0, OUTPUTS])


@step(math=FUSED, inline=True)
def _rotation(state: Floats, i: int, x: float, noise: float, leverage: float) -> tuple[Rotation, float]:
    """Folds x into pivot i. Returns the rotation for the rest of its line, and s so far."""
    gain, before = x * state[PIVOTS, i], noise + leverage
    leverage += x * gain
    shrink = 1.0 / (noise + leverage)
    state[PIVOTS, i] *= before * shrink
    return (x, before * shrink, gain * shrink), leverage


@step(math=FUSED, inline=True)
def _rotate(rotation: Rotation, line: Floats, j: int, value: float) -> float:
    x, cosine, sine = rotation
    entry = line[j]
    line[j] = cosine * entry + sine * value
    return value - x * entry


@step(math=FUSED, inline=True)
def absorb(state: Floats, row: Floats, weight: float) -> float:
    """Learns from row = [x | y]. Returns s = x'Px, and leaves y - Mx where y was, both as before."""
    m, d = sizes(state)
    # Summing s apart from 1 / weight keeps the digits of a tiny s.
    noise, leverage, end = 1.0 / weight, 0.0, np.uint64(m + d)
    if m & 1:
        first, leverage = _rotation(state, 0, row[0], noise, leverage)
        for j in range(np.uint64(1), end):
            row[j] = _rotate(first, state[FACTOR], j, row[j])
    for i in range(m & 1, m, 2):  # two lines a pass are a quarter faster than one
        upper, lower = state[FACTOR + i], state[FACTOR + i + 1]
        first, leverage = _rotation(state, i, row[i], noise, leverage)
        second, leverage = _rotation(state, i + 1, _rotate(first, upper, i + 1, row[i + 1]), noise, leverage)
        for j in range(np.uint64(i + 2), end):
            row[j] = _rotate(second, lower, j, _rotate(first, upper, j, row[j]))
    shrink = 1.0 / (noise + leverage)
    residuals = row[m : m + d]
    for i in range(d):
        scatter, scaled = state[FACTOR + m + i], shrink * residuals[i]
        for j in range(d):
            scatter[j] += scaled * residuals[j]
    state[0, SAMPLES] += 1
    return leverage


@step(math=FUSED)
def eliminate(state: Floats, row: Floats) -> float:
    """Turns row = [x | y] into [U'^-1 x | y - Mx] and returns s = x'Px. The state is only read."""
    m, d = sizes(state)
    leverage, end = 0.0, np.uint64(m + d)
    for i in range(m):
        x, line = row[i], state[FACTOR + i]
        leverage += x * x * state[PIVOTS, i]
        for j in range(np.uint64(i + 1), end):
            row[j] -= x * line[j]
    return leverage


@step(math=SUMS)
def back_substitute(state: Floats, vector: Floats) -> None:
    """vector[:m] <- U^-1 vector[:m]. After `eliminate` and a scaling by 1 / D, this gives Px."""
    m, _ = sizes(state)
    for i in range(m - 1, -1, -1):
        line, total = state[FACTOR + i], 0.0
        for j in range(np.uint64(i + 1), np.uint64(m)):
            total += line[j] * vector[j]
        vector[i] -= total


@step(inline=True)
def _allowed(values: Floats) -> bool:
    inside = True
    for j in range(len(values)):
        inside &= abs(values[j]) <= LARGEST
    return inside


@step(inline=True)
def load_row(row: Floats, x: Floats, y: Floats) -> None:
    for j in range(len(x)):
        row[j] = x[j]
    outputs = row[len(x) :]
    for j in range(len(y)):
        outputs[j] = y[j]


@driver
def update(state: Floats, row: Floats, x: Floats, y: Floats) -> float:
    """One sample. Returns NaN, and changes nothing, unless every value is allowed."""
    if not (_allowed(x) and _allowed(y)):
        return math.nan
    load_row(row, x, y)
    return absorb(state, row, 1.0)


@driver
def run(state: Floats, row: Floats, xs: Floats, ys: Floats, residuals: Floats, leverages: Floats) -> bool:
    """One sample per row. Returns False, and changes nothing, unless every value is allowed."""
    for t in range(len(xs)):
        if not (_allowed(xs[t]) and _allowed(ys[t])):
            return False
    outputs = row[xs.shape[1] :]
    for t in range(len(xs)):
        load_row(row, xs[t], ys[t])
        leverages[t] = absorb(state, row, 1.0)
        for j in range(ys.shape[1]):
            residuals[t, j] = outputs[j]
    return True


@driver
def eliminate_row(state: Floats, row: Floats) -> float:
    return eliminate(state, row)


@driver
def back_substitute_rows(state: Floats, rows: Floats) -> None:
    for i in range(len(rows)):
        back_substitute(state, rows[i])
