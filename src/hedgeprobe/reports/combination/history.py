"""A combination's rows by series and by time."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.reports.plots import NothingToPlot, chosen
from hedgeprobe.reports.traces import TimeAxis, drawable
from hedgeprobe.reports.words import label

if TYPE_CHECKING:
    from hedgeprobe.combining import Combination
    from hedgeprobe.combining.result import Flag

_RARE = 0.1  # of the rows


def expert_name(given: str) -> str:
    """The columns of an array have only numbers for names."""
    return f"expert {given}" if given.isdecimal() else given


class History:
    """A group is one series at one horizon. Rows count in the input's order, as the result's arrays do."""

    def __init__(self, result: "Combination") -> None:
        self.result, self._layout = result, result.panel.layout
        self.n_groups = len(self._layout.offsets) - 1
        self.target = result.roles.target if result.roles else None
        self.noun = "series" if result.roles and result.roles.series else "horizon"
        """What a group is called."""

    @cached_property
    def axis(self) -> TimeAxis:
        roles, kind = self.result.roles, self.result.panel.time_kind
        if roles is None or roles.time is None:
            return TimeAxis("row" if self.n_groups == 1 else f"row of its {self.noun}")
        return TimeAxis(label(roles.time) + " (seconds)" * (kind == "duration"), dated=kind == "date")

    @cached_property
    def times(self) -> Floats:
        """Without a time column, each row's place in its group, from 1."""
        times, offsets = self.result.panel.times, self._layout.offsets
        if times is None:
            times = np.arange(1.0, offsets[-1] + 1) - np.repeat(offsets[:-1], np.diff(offsets))
        return self._layout.restored(times)

    def rows_of(self, groups: list[int] | None) -> Ints:
        """Group by group, in time order. None stands for all."""
        offsets = self._layout.offsets
        spans = [(0, offsets[-1])] if groups is None else [offsets[group : group + 2] for group in groups]
        return self._layout.input_rows(np.concatenate([np.arange(*span) for span in spans]))

    @cached_property
    def by_group(self) -> nw.DataFrame[Any]:
        return nw.from_native(self.judged.series_scores(), eager_only=True)

    @cached_property
    def _series_names(self) -> list[str]:
        n_keys = len(self.result.roles.series) if self.result.roles else 0
        keys = self.by_group[:, :n_keys].rows() if n_keys else [()] * self.n_groups
        return [", ".join(map(str, key)) for key in keys]

    def name_of(self, group: int) -> str:
        horizons = self.result.panel.horizons
        ahead = "" if horizons is None else f"horizon {horizons[group]}"
        return ", ".join(filter(None, [self._series_names[group], ahead]))

    def groups_of(self, series: Any, horizon: Any) -> list[int] | None:
        """Those of the series and horizons that the caller named, if any."""
        if series is None and horizon is None:
            return None
        horizons, wanted = self.result.panel.horizons, np.ones(self.n_groups, np.bool_)
        ahead = [] if horizons is None else list(map(str, horizons))
        for what, given, own in ("series", series, self._series_names), ("horizon", horizon, ahead):
            names = list(dict.fromkeys(filter(None, own)))
            if given is not None and not names:
                raise InputError(f"This result has no {what} column to choose by.")
            if places := chosen(what, given, names):
                wanted &= np.isin(own, [names[place] for place in places])
        if not wanted.any():
            raise NothingToPlot(f"Series {series!r} has no rows at horizon {horizon}.")
        return np.flatnonzero(wanted).tolist()

    def gains(self, rival: str) -> Floats:
        """By what percentage each group's error is below a rival's. NaN for a group with no outcomes."""
        own, other = (self.by_group[name].to_numpy().astype(float) for name in ("combination", rival))
        with np.errstate(all="ignore"):
            return np.where(own == other, 0.0, 100 * (1 - own / other))

    @cached_property
    def ranking(self) -> list[int]:
        """The groups that have outcomes, from the largest gain over the plain mean to the smallest."""
        gains = self.gains("mean")
        return np.argsort(-gains, kind="stable")[: np.count_nonzero(~np.isnan(gains))].tolist()

    def flagged(self, counts: Callable[["Flag"], bool] = bool) -> NDArray[np.bool_]:
        """Marks the rows that hold a flag which `counts`."""
        marks = np.zeros(len(self.times), np.bool_)
        marks[[flag.row for flag in self.result.flags if counts(flag)]] = True
        return marks

    @cached_property
    def left_out(self) -> NDArray[np.bool_]:
        """The rows with an absurd value, one of which would decide every score; none if they are common."""
        known = np.isfinite(self.result.outcome)
        marks = known & self.flagged(lambda flag: math.isfinite(flag.value))
        return marks & (marks.sum() <= _RARE * known.sum())

    @cached_property
    def judged(self) -> "Combination":
        """The result as scored on the other rows."""
        return self.result._scored_without(self.left_out) if self.left_out.any() else self.result

    def weights(self) -> Floats:
        """(rows, experts), as means over any quantiles."""
        try:
            weights = self.result.weights
        except InputError as reason:  # a night keeps them only on request
            raise NothingToPlot(str(reason)) from None
        if not isinstance(weights, np.ndarray):
            weights = nw.from_native(weights, eager_only=True).to_numpy()
        return weights.mean(axis=2) if weights.ndim == 3 else weights


class Periods:
    """Some rows, gathered by time into at most `most` runs of equally many distinct times."""

    def __init__(self, times: Floats, rows: Ints, most: int) -> None:
        distinct, ranks = np.unique(times[rows], return_inverse=True)
        length = -(-len(distinct) // most)
        self._rows, self._period = rows, ranks // length
        self.ends: Floats = distinct[np.r_[length - 1 : len(distinct) - 1 : length, -1]]
        self.rows_each = len(rows) / len(self.ends)

    def totals(self, values: Floats) -> Floats:
        """Of one value for each of the result's rows. Unknown values count as zero."""
        return np.bincount(self._period, np.nan_to_num(drawable(values[self._rows]))).astype(float)

    def means(self, values: Floats) -> Floats:
        """NaN for a period with no known value."""
        counts = np.bincount(self._period, ~np.isnan(drawable(values[self._rows])))
        return self.totals(values) / np.where(counts > 0, counts, np.nan)
