"""The planner's own regression: each output on its own past and on the past of every input.

A term is a pair (signal, lag). The signals are rows of one array, with time along the columns: row 0 is
the constant 1, row 1 the output and the rest the inputs. An output shares its column with the input that
was applied just before it. Terms are in order of signal and lag, and the first is always the constant.
"""

import math

import numpy as np

from hedgeprobe.kernels.jit import Floats, Ints, driver, step
from hedgeprobe.kernels.probing.sweep import toggle

CONSTANT, OUTPUT, INPUTS = 0, 1, 2

# Twice the log likelihood that a term must add. A lag far from every chosen one has many rivals that could
# pass by luck, so it must add more.
_NEIGHBOUR_PRICE = 7.0
_STRANGER_PRICE = 14.0
_LEADING, _TRAILING = 4, 12
_DOUBTED = -1
_COLLINEAR = 1e-11
PERFECT = 1e-13


@step(inline=True)
def _value(terms: Ints, p: int, signals: Floats, t: int) -> float:
    return signals[np.uint64(terms[p, 0]), np.uint64(t - terms[p, 1])]


@driver
def gather(terms: Ints, signals: Floats, rows: Floats) -> None:
    """The terms' values at the last columns, one for each row."""
    first = signals.shape[1] - len(rows)
    for t in range(len(rows)):
        for p in range(len(terms)):
            rows[t, p] = _value(terms, p, signals, first + t)


@driver
def accumulate(gram: Floats, terms: Ints, signals: Floats, weights: Floats, row: Floats) -> None:
    """Add the last columns, one for each weight, to the sums of products. The output is the last term."""
    first = signals.shape[1] - len(weights)
    for t in range(len(weights)):
        for p in range(len(row)):
            row[p] = _value(terms, p, signals, first + t)
        for p in range(len(row) if weights[t] else 0):
            scaled, target = weights[t] * row[p], gram[p]
            for q in range(len(row)):
                target[q] += scaled * row[q]


@driver
def predict(terms: Ints, coefficients: Floats, signals: Floats, t: int) -> float:
    """The output that the model expects at column t."""
    output = 0.0
    for p in range(len(terms)):
        output += coefficients[p] * _value(terms, p, signals, t)
    return output


@step
def _is_new(table: Floats, gram: Floats, chosen: Ints, k: int) -> bool:
    return not chosen[k] and table[k, k] > _COLLINEAR * gram[k, k]


@step
def _has_neighbour(terms: Ints, chosen: Ints, k: int, direction: int, reach: int) -> bool:
    for distance in range(1, reach + 1):
        other = k + direction * distance
        if 0 <= other < len(chosen) and chosen[other] > 0 and terms[other, 0] == terms[k, 0]:
            return True
    return False


@step
def _best_move(table: Floats, gram: Floats, terms: Ints, chosen: Ints, spare: float) -> int:
    """The term whose entry or exit most improves the penalised likelihood, or -1."""
    last = len(chosen)
    floor = PERFECT * gram[last, last]
    error = max(table[last, last], floor)
    best, best_gain = -1, 1e-6
    for k in range(1, last):
        if not (chosen[k] or (spare > 4 and _is_new(table, gram, chosen, k))):
            continue
        after = max(error - table[k, last] / table[k, k] * table[k, last], floor)
        near = _has_neighbour(terms, chosen, k, -1, 1) or _has_neighbour(terms, chosen, k, 1, 1)
        price = _NEIGHBOUR_PRICE if near or terms[k, 0] == OUTPUT else _STRANGER_PRICE
        if chosen[k]:
            gain = price - spare * math.log(after / error)
        else:
            gain = (spare - 1) * math.log(error / after) - price
        if gain > best_gain:
            best, best_gain = k, gain
    return best


@driver
def select(gram: Floats, count: float, terms: Ints, table: Floats, chosen: Ints) -> None:
    """Choose terms stepwise.

    Among the chosen terms, `table` ends as minus the inverse of `gram`. Its last column holds the
    coefficients and the sum of squared errors.
    """
    last = len(chosen)
    for p in range(last + 1):
        for q in range(last + 1):
            table[p, q] = gram[p, q]
    for k in range(3):
        if _is_new(table, gram, chosen, k):
            toggle(table, chosen, k)
    spare = count - chosen.sum()
    for _ in range(last):
        k = _best_move(table, gram, terms, chosen, spare)
        if k < 0:
            break
        toggle(table, chosen, k)
        spare += -1 if chosen[k] else 1

    # A term that is missing from a run of lags is small, not absent, and its uncertainty counts.
    for k in range(1, last):
        if terms[k, 0] == OUTPUT:
            inside = k <= 2 or _has_neighbour(terms, chosen, k, 1, last)
        else:
            inside = _has_neighbour(terms, chosen, k, -1, 1) and _has_neighbour(terms, chosen, k, 1, 3)
        if inside and spare > 4 and _is_new(table, gram, chosen, k):
            toggle(table, chosen, k)
            spare -= 1


@driver
def doubt(gram: Floats, terms: Ints, table: Floats, chosen: Ints) -> None:
    """After `select`, mark every other lag of the output, and each input's lags around its chosen ones.

    Each gets a normal prior about as wide as the standard error with which it was turned down.
    """
    for k in range(len(chosen)):
        is_output = terms[k, 0] == OUTPUT
        follows = _has_neighbour(terms, chosen, k, -1, _TRAILING)
        near = is_output or follows or _has_neighbour(terms, chosen, k, 1, _LEADING)
        if near and _is_new(table, gram, chosen, k):
            table[k, k] *= 2.0 if is_output else 1.3
            chosen[k] = _DOUBTED


@driver
def admit_doubted(table: Floats, chosen: Ints) -> None:
    for k in range(len(chosen)):
        if chosen[k] == _DOUBTED:
            chosen[k] = 0
            toggle(table, chosen, k)


@driver
def simulate(terms: Ints, coefficients: Floats, signals: Floats, first: int) -> None:
    """Run the model from column `first` on. What the output holds there is added in, as noise would be."""
    outputs, last_own = signals[OUTPUT, first:], 0
    for p in range(len(terms)):
        if terms[p, 0] == OUTPUT:
            last_own = p
        else:
            source, gain = signals[terms[p, 0], first - terms[p, 1] :], coefficients[p]
            for t in range(len(outputs)):
                outputs[t] += gain * source[t]
    for t in range(len(outputs)):
        output = outputs[t]
        for p in range(last_own, 0, -1):  # the newest last, so that steps can overlap
            output += coefficients[p] * _value(terms, p, signals, first + t)
        outputs[t] = output


@driver
def propagate(terms: Ints, coefficients: Floats, columns: Floats) -> None:
    """Pass each column through 1/A. Regressors become the output's derivatives by the coefficients."""
    for t in range(len(columns)):
        for p in range(len(terms)):
            if terms[p, 0] == OUTPUT and terms[p, 1] <= t:
                target, source, pole = columns[t], columns[t - terms[p, 1]], coefficients[p]
                for q in range(len(target)):
                    target[q] += pole * source[q]
