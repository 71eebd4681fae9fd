"""Each series' recent rows: what was given for them, what was issued, and how far they have been learned."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from hedgeprobe.combining.panel import Layout
from hedgeprobe.combining.tabular import Keys
from hedgeprobe.kernels.jit import Floats, Ints

# The bits of `marks`. AFTER_DROPPED is on a series' first row once older ones have left the window.
LEARNED, FLAGGED, AFTER_DROPPED = 1, 2, 4


@dataclass
class Ledger:
    """Rows in order of series and time. `horizon` and `cutoff` have one column, or none if unused."""

    series: Ints
    sheet: Ints
    """Where on its shelf the row is stored."""
    time: Floats
    horizon: Floats
    cutoff: Floats
    inputs: Floats
    """(rows, 1 or quantiles, experts)"""
    outcome: Floats
    forecast: Floats
    radius: Floats
    marks: Ints

    def __len__(self) -> int:
        return len(self.series)

    def columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, rows: Any) -> Self:
        return type(self)(**{name: column[rows] for name, column in self.columns().items()})

    def joined(self, other: Self) -> Self:
        return type(self)(
            **{name: np.r_[column, getattr(other, name)] for name, column in self.columns().items()}
        )

    def marked(self, bit: int) -> Any:
        return self.marks & bit != 0

    @property
    def waiting(self) -> Any:
        """The rows whose outcome has come and has yet to be learned."""
        return np.isfinite(self.outcome) & ~self.marked(LEARNED)

    @property
    def has_inputs(self) -> Any:
        return ~np.isnan(self.inputs).all(axis=(1, 2))

    def by_series(self) -> Layout:
        return Layout(np.r_[0, np.cumsum(np.bincount(self.series))])

    def keys(self) -> Keys:
        steps, cutoffs = (column[:, 0] if column.shape[1] else None for column in (self.horizon, self.cutoff))
        return Keys(self.by_series(), self.time, "", steps, cutoffs)
