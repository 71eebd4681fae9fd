"""One row of regressors from a log: lagged values, a constant, and products of saturating units.

A layout is (taps, projection, terms). Tap j is a pair (lag, column), and picks `log[t - lag, column]`.
Unit k is `saturate(projection[k] @ [tapped values, 1])`. Each term multiplies three units, and the
index -1 stands for the number one.
"""

import math

import numpy as np

from hedgeprobe.kernels.jit import SUMS, Floats, Ints, driver, step

Layout = tuple[Ints, Floats, Ints]


@step(inline=True)
def saturate(value: float) -> float:
    """The identity up to 1, bending smoothly to a level of 2 at 3."""
    size = abs(value)
    if size <= 1.0:
        return value
    return math.copysign(2.0 if size >= 3.0 else 2.0 - 0.25 * (3.0 - size) ** 2, value)


@step(inline=True)
def saturation_slope(unit: float) -> float:
    """The derivative of `saturate`, given its result."""
    return math.sqrt(min(1.0, 2.0 - abs(unit)))


@step(math=SUMS, inline=True)
def dot(left: Floats, right: Floats) -> float:
    """The inner product over the length of `left`."""
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@step(math=SUMS, inline=True)
def gather(log: Floats, row: int, layout: Layout, regressors: Floats, units: Floats) -> None:
    """Fill `regressors` for one row. `units` has one spare place, at its end."""
    taps, projection, terms = layout
    for index in range(len(taps)):
        # Unsigned, which spares the test for an index that counts from the end.
        regressors[index] = log[np.uint64(row - taps[index, 0]), np.uint64(taps[index, 1])]
    regressors[len(taps)] = 1.0
    for index in range(len(projection)):
        units[index] = saturate(dot(projection[index], regressors))
    units[-1] = 1.0
    products = regressors[len(taps) + 1 :]
    for index in range(len(terms)):
        products[index] = units[terms[index, 0]] * units[terms[index, 1]] * units[terms[index, 2]]


@driver
def gather_rows(log: Floats, rows: Ints, layout: Layout, matrix: Floats, units: Floats) -> None:
    """One row of `matrix` for each of `rows`."""
    for index in range(rows.size):
        gather(log, rows[index], layout, matrix[index], units)
