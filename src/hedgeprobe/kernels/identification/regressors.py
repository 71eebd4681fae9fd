"""Regressors from a log: lagged values, a constant, and products of saturating units.

A layout is (taps, projection, terms). Tap j is a pair (lag, column), and picks `log[t - lag, column]`.
Unit k is `saturate(projection[k] @ [tapped values, 1])`. Each term multiplies three units, and the
index -1 stands for the number one.

A recursion needs them one row at a time. Known rows go into a table with time along its lines, so that
the loops vectorise.
"""

import math

import numpy as np

from hedgeprobe.kernels.jit import SUMS, Floats, Ints, driver, step
from hedgeprobe.kernels.vectors import add_scaled, dot

Layout = tuple[Ints, Floats, Ints]


@step(inline=True)
def saturate(value: float) -> float:
    """The identity up to 1, bending smoothly to a level of 2 at 3."""
    size = min(abs(value), 3.0)
    return math.copysign(size - 0.25 * max(size - 1.0, 0.0) ** 2, value)


@step(inline=True)
def saturation_slope(unit: float) -> float:
    """The derivative of `saturate`, given its result."""
    return math.sqrt(min(1.0, 2.0 - abs(unit)))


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
def tabulate(log: Floats, rows: Ints, layout: Layout, table: Floats, units: Floats) -> None:
    """`gather` for each of `rows`, into a column of `table` and of `units`."""
    taps, projection, terms = layout
    for index in range(len(taps)):
        line, lag, column = table[index], taps[index, 0], np.uint64(taps[index, 1])
        for t in range(rows.size):
            line[t] = log[np.uint64(rows[t] - lag), column]
    for t in range(rows.size):
        table[len(taps), t] = units[len(projection), t] = 1.0
    for index in range(len(projection)):
        line = units[index]
        for t in range(rows.size):
            line[t] = projection[index, -1]
        for tap in range(len(taps)):
            if projection[index, tap]:
                add_scaled(line, projection[index, tap], table[tap])
        for t in range(rows.size):
            line[t] = saturate(line[t])
    for index in range(len(terms)):
        line = table[len(taps) + 1 + index]
        a, b, c = units[terms[index, 0]], units[terms[index, 1]], units[terms[index, 2]]
        for t in range(rows.size):
            line[t] = a[t] * b[t] * c[t]
