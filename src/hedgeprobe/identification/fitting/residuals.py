"""What a model's errors say about it."""

import math

import numpy as np

from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.results import HeldOut, ResidualChecks
from hedgeprobe.kernels.jit import Floats, Ints

MOST_LAGS = 20
KEPT_ROWS = 4000


def fit_percent(measured: Floats, errors: Floats) -> Floats:
    """100 (1 - |errors| / |measured - its mean|) for each column, over its measured rows."""
    fits = np.full(measured.shape[1], np.nan)
    for output, (column, error) in enumerate(zip(measured.T, errors.T, strict=True)):
        seen = ~np.isnan(column)
        column, error = column[seen], error[seen]
        if len(column) > 2 and (spread := np.linalg.norm(column - column.sum() / len(column))):
            fits[output] = 100 * (1 - np.linalg.norm(error) / spread)
    return fits


def correlation(later: Floats, earlier: Floats, lags: range) -> Floats:
    """The correlation of later[t] with earlier[t - lag]. Missing values count as the mean."""
    a, b = (np.nan_to_num(values - np.nanmean(values)) for values in (later, earlier))
    size = np.sqrt((a @ a) * (b @ b)) or 1.0
    return np.array([a[lag:] @ b[: len(b) - lag] for lag in lags]) / size


def chi_square_tail(dof: int, value: float) -> float:
    """In closed form, since importing SciPy would take a sixth of a small command's time."""
    half = min(float(value), 1e4) / 2
    terms = (half**power / math.gamma(power + 1) for power in np.arange(dof % 2 / 2, dof / 2).tolist())
    return min(math.exp(-half) * sum(terms) + dof % 2 * math.erfc(math.sqrt(half)), 1.0)


def check_residuals(held_out: HeldOut) -> ResidualChecks:
    errors, inputs = held_out.measured - held_out.predicted, held_out.u
    count = len(errors)
    lags = range(1, min(MOST_LAGS, count // 5) + 1)
    auto = np.zeros((len(lags), errors.shape[1]))
    cross = np.zeros((*auto.shape, inputs.shape[1]))
    whiteness, independence = np.full(auto.shape[1:], np.nan), np.full(cross.shape[1:], np.nan)
    for output, error in enumerate(errors.T if lags else []):
        seen = np.count_nonzero(~np.isnan(error))
        # The errors of an exact fit are rounding, whatever their pattern.
        if seen < 10 or np.nanstd(error) <= 1e-6 * np.nanstd(held_out.measured[:, output]):
            continue
        auto[:, output] = correlation(error, error, lags)
        whiteness[output] = chi_square_tail(
            len(lags), count * (count + 2) * (auto[:, output] ** 2 / (count - np.array(lags))).sum()
        )
        for source, values in enumerate(inputs.T):
            found = cross[:, output, source] = correlation(error, values, lags)
            # An input's lags resemble one another, so their correlations are not independent.
            alike = correlation(values, values, range(len(lags)))[np.abs(np.subtract.outer(lags, lags))]
            weights, _, rank, _ = np.linalg.lstsq(alike, found, rcond=1e-4)
            independence[output, source] = (
                chi_square_tail(int(rank), count * max(found @ weights, 0)) if rank else np.nan
            )
    return ResidualChecks(auto, cross, 2.576 / np.sqrt(max(count, 1)), whiteness, independence)


def held_out_from(folds: Folds, rows: Ints, free_run: Floats, one_step: Floats) -> HeldOut:
    """The record of these standardised errors, which were made on `rows`."""
    record, signals = folds.record, folds.record.signals
    log = record.log.take(rows, axis=0)
    measured = np.where(record.measured.take(rows, axis=0), log[:, : record.n_outputs], np.nan)
    fits = [fit_percent(measured, errors) for errors in (free_run, one_step)]
    quantiles = np.full((201, record.n_outputs), np.nan)
    for output, column in enumerate(measured.T):
        if (seen := ~np.isnan(column)).sum() > 2:
            sizes = np.sort(np.abs(free_run[:, output][seen])) * signals.scale[output]
            quantiles[:, output] = sizes[np.ceil(np.linspace(0, len(sizes) - 1, 201)).astype(int)]
    kept = slice(-KEPT_ROWS, None)
    starts = np.flatnonzero(np.isin(rows[kept], [run.first for run in folds.runs], kind="sort"))
    driving = slice(record.n_outputs, None)
    inputs = log[kept, driving] * signals.scale[driving] + signals.centre[driving]
    series = [signals.restore(measured[kept] - errors) for errors in (0.0, free_run[kept], one_step[kept])]
    return HeldOut(
        fits[0],
        fits[1],
        quantiles,
        rows[kept].copy(),
        starts,
        inputs,
        series[0],
        series[1],
        series[2],
        signals.outputs,
    )
