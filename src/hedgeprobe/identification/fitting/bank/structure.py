"""Dead times and orders, by comparing least-squares fits on shared sums."""

from itertools import product

import numpy as np

from hedgeprobe.identification.members.evidence import (
    ROUNDING,
    VAGUE,
    Moments,
    Regression,
    cholesky,
    solve_upper,
)
from hedgeprobe.identification.members.regressors import Regressors, arx
from hedgeprobe.identification.records.record import Record
from hedgeprobe.kernels.jit import Floats, Ints

LONGEST_DEAD_TIME = 300
MOST_REGRESSORS = 400
# Feedback also ties an input to the output of its own row, so lag 0 must cut the squared error by this share.
FEEDTHROUGH_PRICE = 0.1


def most_lags(record: Record, rows_per_regressor: int, wanted: int) -> int:
    """As many of the `wanted` lags of every signal as the record can support."""
    regressors = min(len(record.rows(0)) // rows_per_regressor, MOST_REGRESSORS)
    return max(min(regressors // record.log.shape[1], record.deepest, wanted), 1)


def _unexplained(regression: Regression, known: Ints) -> Floats:
    """The sums of squares that are left once the regressors `known` are fitted."""
    sums = regression.sums
    factor = cholesky(sums[np.ix_(known, known)] + VAGUE * np.eye(len(known)))
    explained = solve_upper(factor, sums[known], transposed=True)
    return sums - explained.T @ explained


def _nested_misfits(sums: Floats, trials: list[Ints], n_outputs: int, count: float) -> Floats:
    """Each output's -2 log likelihood as each trial's regressors join one by one, from none.

    The shape is (trials, 1 + the longest's regressors, outputs).
    """
    least = 1e3 * ROUNDING * count
    raised, gains = (
        sums + least * np.eye(len(sums)),
        np.zeros((len(trials), 1 + max(map(len, trials)), n_outputs)),
    )
    for gain, tried in zip(gains, trials, strict=True):
        lines = raised[tried]
        gain[1 : len(tried) + 1] = solve_upper(
            cholesky(lines[:, tried]), lines[:, -n_outputs:], transposed=True
        )
    return count * np.log(np.maximum(sums.diagonal()[-n_outputs:] - (gains**2).cumsum(axis=1), least))


def dead_times(record: Record) -> Ints:
    """The first lag at which each input acts on each output, shape (outputs, inputs).

    Each input in turn tries every position of a short run of lags. A path with no clear effect gets 1.
    """
    n_outputs, n_inputs = record.n_outputs, record.n_inputs
    longest = min(record.deepest, LONGEST_DEAD_TIME)
    order = most_lags(record, 8, 8)
    found = np.ones((n_outputs, n_inputs), dtype=np.int64)
    for index in [*range(n_inputs), *range(n_inputs - 1)]:
        tested = np.arange(n_inputs) == index
        earliest = found.min(axis=0)
        counts = np.minimum(found.max(axis=0) - earliest + order, 2 * order)
        regressors = arx(
            n_outputs, n_inputs, order, np.where(tested, longest + 1, counts), earliest * ~tested
        )
        rows = record.sample(min(regressors.depth, longest + order), 6000 // n_inputs + 2000)
        rows = rows[rows >= regressors.depth]
        regression = Moments.gather(regressors, record.log, n_outputs, [rows]).pooled()
        own = np.flatnonzero(regressors.taps[:, 1] == n_outputs + index)
        left = _unexplained(regression, np.setdiff1d(np.arange(regressors.size), own))
        # Each run is tried from its end backwards, so that every shorter run with that end is tried too.
        runs = [own[end::-1][:order] for end in range(longest + 1)]
        misfits = _nested_misfits(left, runs, n_outputs, len(rows))
        scores = np.full((longest + 1, n_outputs), np.inf)
        for length in range(1, misfits.shape[1]):
            tried = (misfits[:, length] - misfits[:, 0] + np.log(len(rows)) * length)[length - 1 :]
            scores[: len(tried)] = np.minimum(scores[: len(tried)], tried)
        # A long delay must make up for being picked from many.
        scores += 4 * np.log(np.maximum(np.arange(longest + 1), 1))[:, None]
        scores[0] += FEEDTHROUGH_PRICE * len(rows)
        found[:, index] = np.where(scores.min(axis=0) < 0, scores.argmin(axis=0), -1)
        clear = found[:, index] >= 0
        found[~clear, index] = found[clear, index].min() if clear.any() else 1
    return found


def best_orders(moments: Moments, n_outputs: int, delays: Ints, most: int) -> Regressors:
    """The ARX regressors of least BIC, with up to `most` lags of each signal."""
    n_inputs, pooled = len(delays), moments.pooled()
    lags, columns = moments.regressors.taps.T
    age = lags - np.r_[np.ones(n_outputs, dtype=np.int64), delays][columns]
    inputs = np.flatnonzero((columns >= n_outputs) & (age >= 0) & (age < most))
    inputs = inputs[np.argsort(age[inputs], kind="stable")]
    orders, constant = range(1, most + 1), moments.regressors.constant
    trials = [np.r_[constant, np.flatnonzero((columns < n_outputs) & (age < na)), inputs] for na in orders]
    misfits, scores = _nested_misfits(pooled.sums, trials, n_outputs, pooled.count).sum(axis=2), {}
    for na, nb in product(orders, orders):
        size = 1 + na * n_outputs + nb * n_inputs
        scores[na, nb] = misfits[na - 1, size] + n_outputs * size * np.log(pooled.count)
    return arx(n_outputs, n_inputs, *min(scores, key=scores.__getitem__), delays)
