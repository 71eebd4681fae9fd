"""What a model's errors say about it."""

import numpy as np

from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.results import HeldOut, ResidualChecks
from hedgeprobe.kernels.jit import Floats, Ints

MOST_LAGS = 20
KEPT_ROWS = 4000


def fit_percent(measured: Floats, errors: Floats) -> Floats:
    """100 (1 - |errors| / |measured - its mean|) for each column, over its measured rows."""
    fits = np.full(measured.shape[1], np.nan)
    for output, column in enumerate(measured.T):
        seen = ~np.isnan(column)
        if seen.sum() > 2 and (spread := np.linalg.norm(column[seen] - column[seen].mean())):
            fits[output] = 100 * (1 - np.linalg.norm(errors[seen, output]) / spread)
    return fits


def correlation(later: Floats, earlier: Floats, lags: range) -> Floats:
    """The correlation of later[t] with earlier[t - lag]. Missing values count as the mean."""
    a, b = (np.nan_to_num(values - np.nanmean(values)) for values in (later, earlier))
    size = np.sqrt((a @ a) * (b @ b)) or 1.0
    return np.array([a[lag:] @ b[: len(b) - lag] for lag in lags]) / size


def check_residuals(held_out: HeldOut) -> ResidualChecks:
    from scipy.special import chdtrc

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
        whiteness[output] = chdtrc(
            len(lags), count * (count + 2) * (auto[:, output] ** 2 / (count - np.array(lags))).sum()
        )
        for source, values in enumerate(inputs.T):
            found = cross[:, output, source] = correlation(error, values, lags)
            # An input's lags resemble one another, so their correlations are not independent.
            alike = correlation(values, values, range(len(lags)))[np.abs(np.subtract.outer(lags, lags))]
            weights, _, rank, _ = np.linalg.lstsq(alike, found, rcond=1e-4)
            independence[output, source] = chdtrc(rank, count * max(found @ weights, 0)) if rank else np.nan
    return ResidualChecks(auto, cross, 2.576 / np.sqrt(max(count, 1)), whiteness, independence)


def held_out_from(folds: Folds, rows: Ints, free_run: Floats, one_step: Floats) -> HeldOut:
    """The record of these standardised errors, which were made on `rows`."""
    record, signals = folds.record, folds.record.signals
    measured = np.where(record.measured[rows], record.log[rows, : record.n_outputs], np.nan)
    fits = [fit_percent(measured, errors) for errors in (free_run, one_step)]
    quantiles = np.full((201, record.n_outputs), np.nan)
    for output, column in enumerate(measured.T):
        if (seen := ~np.isnan(column)).sum() > 2:
            sizes = np.sort(np.abs(free_run[seen, output])) * signals.scale[output]
            quantiles[:, output] = sizes[np.ceil(np.linspace(0, len(sizes) - 1, 201)).astype(int)]
    kept = slice(-KEPT_ROWS, None)
    starts = np.flatnonzero(np.isin(rows[kept], [run.first for run in folds.runs]))
    inputs = (record.log[rows[kept]] * signals.scale + signals.centre)[:, record.n_outputs :]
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
