"""A user's own regressors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.records.record import Record
from hedgeprobe.identification.records.signals import Signals
from hedgeprobe.kernels.identification.regressors import Layout, tabulate
from hedgeprobe.kernels.jit import Floats, Ints

FEATURE_LAGS = 5
MAX_FEATURES = 500


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """`function(u, y)` gives one row of features for each row of its arguments, in the user's units.

    u[:, k] holds the inputs k samples ago and y[:, k] the outputs, up to FEATURE_LAGS. y[:, 0] is NaN.
    """

    function: Callable[[Floats, Floats], Any]
    signals: Signals
    centre: Floats
    scale: Floats

    @cached_property
    def _layout(self) -> Layout:
        taps = [(lag, column) for lag in range(FEATURE_LAGS + 1) for column in range(len(self.signals.names))]
        return np.array(taps, dtype=np.int64), np.empty((0, 0)), np.empty((0, 3), dtype=np.int64)

    def raw(self, log: Floats, rows: Ints) -> Floats:
        table, n_outputs = np.empty((len(self._layout[0]) + 1, len(rows))), len(self.signals.outputs)
        tabulate(log, rows, self._layout, table, table[-1:])
        lagged = table[:-1].reshape(FEATURE_LAGS + 1, log.shape[1], len(rows)).transpose(2, 0, 1)
        lagged *= self.signals.scale
        lagged += self.signals.centre
        outputs, inputs = lagged[:, :, :n_outputs], lagged[:, :, n_outputs:]
        outputs[:, 0] = np.nan
        with np.errstate(all="ignore"):
            values = np.asarray(self.function(inputs, outputs), dtype=np.float64)
        if values.ndim not in (1, 2) or len(values) != len(rows):
            raise InputError(
                f"features must return one row for each of its {len(rows)} rows, not shape {values.shape}."
            )
        return values.reshape(len(rows), -1)

    def __call__(self, log: Floats, rows: Ints) -> Floats:
        """Standardised. Where a run leaves the function's domain, the feature takes its mean."""
        values = (self.raw(log, rows) - self.centre) / self.scale
        return np.where(np.isfinite(values), values, 0.0)


def feature_map(function: Any, record: Record, centred: bool = True) -> FeatureMap:
    """Check a user's function on a sample of the record, and find its features' units."""
    if not callable(function):
        raise InputError("features must be a function of (u, y) that returns one row of features per row.")
    unscaled = FeatureMap(function, record.signals, np.zeros(1), np.ones(1))
    rows = record.sample(FEATURE_LAGS, 20_000)
    lacking = np.isnan(record.log @ np.ones(record.log.shape[1]))
    rows = rows[~np.any([lacking[rows - lag] for lag in range(FEATURE_LAGS + 1)], axis=0)]
    if len(rows) < 10:
        raise InputError(
            f"features need 10 rows that each follow {FEATURE_LAGS} complete ones; there are {len(rows)}."
        )
    values = unscaled.raw(record.log, rows)
    if not 1 <= values.shape[1] <= MAX_FEATURES:
        raise InputError(f"features returned {values.shape[1]:,} columns; it may return 1 to {MAX_FEATURES}.")
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"Feature {column + 1} is {values[row, column]} at row {rows[row]}. The latest output is y[:, 1]."
        )
    centre = values.mean(axis=0) * centred
    scale = np.sqrt(((values - centre) ** 2).mean(axis=0))
    return replace(unscaled, centre=centre, scale=np.where(scale > 1e-13 * np.abs(centre), scale, np.inf))
