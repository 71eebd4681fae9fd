"""A user's own regressors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.records.record import Record
from hedgeprobe.identification.records.signals import Signals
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

    def raw(self, log: Floats, rows: Ints) -> Floats:
        lagged = log[rows[:, None] - np.arange(FEATURE_LAGS + 1)] * self.signals.scale + self.signals.centre
        outputs, inputs = np.split(lagged, [len(self.signals.outputs)], axis=2)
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
    rows = rows[~np.isnan(record.log[rows[:, None] - np.arange(FEATURE_LAGS + 1)]).any(axis=(1, 2))]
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
