"""The combination's losses beside the experts', the plain mean's and the best in hindsight."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.combining.engine import Engine, Issued
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.scoring import losses_of
from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.jit import Floats, Ints

METRICS = {"square": "RMSE", "absolute": "MAE", "percentage": "MAPE", "pinball": "pinball", "log": "log loss"}
_BLOCK = 500_000


@dataclass(frozen=True)
class Scored:
    """The rows of some groups that have both a forecast and an outcome, at one quantile."""

    groups: slice
    level: int
    places: Ints
    offsets: Ints
    outcomes: Floats
    combined: Floats
    mean: Floats
    experts: Floats
    """With the row's mean for a missing forecast."""
    awake: NDArray[np.bool_]


def _blocks(panel: Panel, rows_each: int, whole: bool) -> Iterator[tuple[slice, slice]]:
    for groups, rows in panel.schedule.blocks(rows_each):
        stride = len(panel.outcomes) + 1 if whole else 2 * rows_each
        for start in range(rows.start, max(rows.stop, rows.start + 1), stride):
            yield groups, slice(start, min(start + stride, rows.stop))


def scored_blocks(engine: Engine, panel: Panel, issued: Issued, whole: bool = True) -> Iterator[Scored]:
    """Unless `whole`, a long group comes in several blocks."""
    for groups, rows in _blocks(panel, _BLOCK // (engine.n_experts + 1), whole):
        outcomes, forecasts = panel.outcomes[rows], panel.forecasts[rows]
        usable = (np.abs(outcomes) < LARGEST) & ~np.isnan(issued.forecast[rows]).any(axis=1)
        kept = np.flatnonzero(usable & (outcomes != 0) if engine.settings.loss == "percentage" else usable)
        places = rows.start + kept
        offsets = np.searchsorted(places, panel.layout.offsets[groups.start : groups.stop + 1])
        for level in range(len(engine.quantiles)):
            if level < forecasts.shape[1]:
                values = forecasts[kept, level]
                awake = np.abs(values) < LARGEST
                mean = np.sum(values, axis=1, where=awake) / np.maximum(awake.sum(axis=1), 1)
                np.copyto(values, mean[:, None], where=~awake)
            yield Scored(
                groups,
                level,
                places,
                offsets,
                outcomes[kept],
                issued.forecast[places, level],
                mean,
                values,
                awake,
            )


@dataclass(frozen=True)
class Totals:
    """Summed losses, as means over the quantiles if there are several."""

    rows: Ints
    """For each group; likewise the next four."""
    combination: Floats
    mean: Floats
    best_expert: Floats
    best_index: Ints
    experts: Floats
    """For each expert, over the rows in which it has a forecast; likewise the next."""
    expert_rows: Floats
    by_quantile: Floats
    """The combination's."""


def totals_of(engine: Engine, panel: Panel, issued: Issued) -> Totals:
    n_groups, n_levels = len(panel.layout.offsets) - 1, len(engine.quantiles)
    rows, sums = np.zeros(n_groups, np.int64), np.zeros((n_groups, 2 + engine.n_experts))
    experts, expert_rows = np.zeros((2, engine.n_experts))
    by_quantile, took_part = np.zeros(n_levels), np.zeros((n_groups, engine.n_experts), np.bool_)
    for block in scored_blocks(engine, panel, issued, whole=False):
        forecasts = np.column_stack([block.combined, block.mean, block.experts])
        losses = losses_of(engine.settings.loss, engine.quantiles[block.level], forecasts, block.outcomes)
        counts = np.diff(block.offsets)
        rows[block.groups] += counts * (block.level == 0)
        filled = np.flatnonzero(counts)
        sums[block.groups.start + filled] += np.add.reduceat(losses, block.offsets[filled]) / n_levels
        took_part[block.groups.start + filled] |= np.logical_or.reduceat(block.awake, block.offsets[filled])
        experts += np.sum(losses[:, 2:], axis=0, where=block.awake) / n_levels
        expert_rows += block.awake.sum(axis=0) / n_levels
        by_quantile[block.level] += losses[:, 0].sum()
    best = np.where(took_part | (rows == 0)[:, None], sums[:, 2:], np.inf)
    return Totals(
        rows, sums[:, 0], sums[:, 1], best.min(axis=1), best.argmin(axis=1), experts, expert_rows, by_quantile
    )


def metric_of(loss: str, totals: Floats | float, rows: Ints | Floats | float) -> Floats:
    """Summed losses as the loss's usual figure. NaN where there are no rows."""
    means = np.divide(totals, np.where(np.greater(rows, 0), rows, np.nan))
    return np.sqrt(means) if loss == "square" else 100 * means if loss == "percentage" else means
