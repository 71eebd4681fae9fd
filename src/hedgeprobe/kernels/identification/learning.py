"""A member's posterior, carried through more rows."""

import math

from hedgeprobe.kernels.jit import FUSED, SUMS, Floats, driver, step
from hedgeprobe.kernels.posterior import FACTOR, LARGEST, OUTPUTS, PIVOTS, REGRESSORS, absorb, back_substitute


@step(math=SUMS)
def _unpack(factor: Floats, mean: Floats, kept: float, state: Floats) -> None:
    d, m = mean.shape
    state[0, REGRESSORS], state[0, OUTPUTS] = m, d
    for i in range(m):
        line, scale = state[FACTOR + i], factor[i, i]
        state[PIVOTS, i] = 1 / (kept * scale**2)
        for j in range(m):
            line[j] = factor[i, j] / scale
        for output in range(d):
            total = 0.0
            for j in range(m):
                total += line[j] * mean[output, j]
            line[m + output] = total


@step
def _pack(state: Floats, factor: Floats, mean: Floats) -> None:
    d, m = mean.shape
    for i in range(m):
        line, scale = state[FACTOR + i], 1 / math.sqrt(state[PIVOTS, i])
        for j in range(m):
            factor[i, j] = line[j] * scale
        for output in range(d):
            mean[output, i] = line[m + output]
    for output in range(d):
        back_substitute(state, mean[output])


@step(math=FUSED)
def _absorb_if_complete(state: Floats, row: Floats) -> bool:
    for value in row:
        if not abs(value) <= LARGEST:
            return False
    absorb(state, row, 1.0)
    return True


@driver
def learn(
    table: Floats, kept: float, count: float, factor: Floats, mean: Floats, noise: Floats, state: Floats
) -> float:
    """Keep a share of what is known, and learn each complete column [x | y] of `table`. Returns the count.

    `factor`, `mean` and `noise` are a member's, and change. `state` is zeros, with a spare row at its end.
    """
    (d, m), row, variance = mean.shape, state[-1], 0.0
    _unpack(factor, mean, kept, state)
    for output in range(d):
        variance += noise[output, output] / d
    # What is forgotten gives way to a weak prior about the present mean, so nothing winds up.
    weak, seen = math.sqrt((1 - kept) * (variance + 1e-9)), kept * count
    for i in range(m if kept < 1 else 0):
        for j in range(m + d):
            row[j] = weak * (mean[j - m, i] if j >= m else j == i)
        _absorb_if_complete(state, row)
    for t in range(table.shape[1]):
        for j in range(m + d):
            row[j] = table[j, t]
        seen += _absorb_if_complete(state, row)
    _pack(state, factor, mean)
    for i in range(d):
        for j in range(d):
            noise[i, j] = (kept * count * noise[i, j] + state[FACTOR + m + i, j]) / max(seen, 1.0)
    return seen
