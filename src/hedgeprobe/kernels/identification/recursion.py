"""Run a model forward: each output that the log lacks is computed from the rows before it.

A recursion is (coefficients, columns, bounds, link): row k of the coefficients gives log column
`columns[k]`, which passes through the link and is then held within `bounds[k]`.
"""

import math

from hedgeprobe.kernels.identification.regressors import Layout, gather
from hedgeprobe.kernels.jit import SUMS, Floats, Ints, driver, step
from hedgeprobe.kernels.vectors import dot

Recursion = tuple[Floats, Ints, Floats, int]
LINK_CODES = {"identity": 0, "tanh": 1, "logistic": 2}


@step(math=SUMS)
def fill_missing(log: Floats, first: int, layout: Layout, recursion: Recursion, work: Floats) -> None:
    """Replace each NaN output from row `first` on."""
    coefficients, columns, bounds, link = recursion
    regressors, units = work[: coefficients.shape[1]], work[coefficients.shape[1] :]
    for row in range(first, len(log)):
        gathered = False
        for output in range(columns.size):
            if not math.isnan(log[row, columns[output]]):
                continue
            if not gathered:
                gather(log, row, layout, regressors, units)
                gathered = True
            value = dot(regressors, coefficients[output])
            if link == 1:
                value = math.tanh(value)
            elif link == 2:
                value = 1.0 / (1.0 + math.exp(-value))
            log[row, columns[output]] = min(max(value, bounds[output, 0]), bounds[output, 1])


@driver
def run_free(log: Floats, first: int, layout: Layout, recursion: Recursion, work: Floats) -> None:
    """Fill the log in place."""
    fill_missing(log, first, layout, recursion, work)


@driver
def run_ahead(
    log: Floats, window: Floats, steps: int, layout: Layout, recursion: Recursion, work: Floats, out: Floats
) -> None:
    """Slide `window` down the log, hide its last `steps` rows of outputs, and predict its last row."""
    columns = recursion[1]
    first = len(window) - steps
    for start in range(len(out)):
        for row in range(len(window)):
            for column in range(window.shape[1]):
                window[row, column] = log[start + row, column]
        for row in range(first, len(window)):
            for column in columns:
                window[row, column] = math.nan
        fill_missing(window, first, layout, recursion, work)
        for output in range(columns.size):
            out[start, output] = window[-1, columns[output]]
