"""The combination's losses beside the experts', the plain mean's and the best in hindsight."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.combining.engine import Engine, Issued
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.threads import in_parallel
from hedgeprobe.kernels.combining.losses import LOSSES
from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.combining.totals import (
    COMBINATION,
    MEAN,
    OWN_LOSS,
    OWN_ROWS,
    ROWS,
    STAND_IN_LOSS,
    add_losses,
)
from hedgeprobe.kernels.jit import Floats, Ints

METRICS = {"square": "RMSE", "absolute": "MAE", "percentage": "MAPE", "pinball": "pinball", "log": "log loss"}
_BLOCK = 500_000


@dataclass(frozen=True)
class Scored:
    """The rows of some groups that have both a forecast and an outcome, at one quantile."""

    level: int
    places: Ints
    offsets: Ints
    outcomes: Floats
    combined: Floats
    experts: Floats
    """With the row's mean for a missing forecast."""
    awake: NDArray[np.bool_]


def _is_scored(engine: Engine, outcomes: Floats, forecast: Floats) -> NDArray[np.bool_]:
    usable = (np.abs(outcomes) < LARGEST) & ~np.isnan(forecast).any(axis=1)
    return usable & (outcomes != 0) if engine.settings.loss == "percentage" else usable


def scored_blocks(engine: Engine, panel: Panel, issued: Issued) -> Iterator[Scored]:
    for groups, rows in panel.schedule.blocks(_BLOCK // (engine.n_experts + 1)):
        outcomes, forecasts = panel.outcomes[rows], panel.forecasts[rows]
        kept = np.flatnonzero(_is_scored(engine, outcomes, issued.forecast[rows]))
        places = rows.start + kept
        offsets = np.searchsorted(places, panel.layout.offsets[groups.start : groups.stop + 1])
        for level in range(len(engine.quantiles)):
            if level < forecasts.shape[1]:
                values = forecasts[kept, level]
                awake = np.abs(values) < LARGEST
                mean = np.sum(values, axis=1, where=awake) / np.maximum(awake.sum(axis=1), 1)
                np.copyto(values, mean[:, None], where=~awake)
            yield Scored(
                level,
                places,
                offsets,
                outcomes[kept],
                issued.forecast[places, level],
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


def totals_of(engine: Engine, panel: Panel, issued: Issued, threads: int | None) -> Totals:
    offsets, quantiles, loss = panel.layout.offsets, np.array(engine.quantiles), engine.settings.loss
    sums = np.zeros((len(offsets) - 1, len(quantiles), 3))
    best, best_index = np.zeros(len(sums)), np.zeros(len(sums), np.int64)

    def add(block: tuple[slice, slice]) -> Floats:
        groups, rows = block
        own, forecast = np.zeros((*sums[groups].shape, engine.n_experts)), issued.forecast[rows]
        outcomes = np.where(_is_scored(engine, panel.outcomes[rows], forecast), panel.outcomes[rows], np.nan)
        ends = offsets[groups.start : groups.stop + 1] - rows.start
        add_losses(
            LOSSES.index(loss), quantiles, ends, panel.forecasts[rows], outcomes, forecast, sums[groups], own
        )
        own = own.mean(axis=1)
        rivals = (own[:, OWN_ROWS] > 0) | (sums[groups, :1, ROWS] == 0)
        losses = np.where(rivals, own[:, OWN_LOSS] + own[:, STAND_IN_LOSS], np.inf)
        best[groups], best_index[groups] = losses.min(axis=1), losses.argmin(axis=1)
        return own.sum(axis=0)

    blocks = list(panel.schedule.blocks(_BLOCK // (engine.n_experts * len(quantiles) + 1)))
    experts = sum(in_parallel(add, blocks, threads), np.zeros((3, engine.n_experts)))
    rows, means = sums[:, 0, ROWS].astype(np.int64), sums.mean(axis=1)
    by_group = means[:, COMBINATION], means[:, MEAN], best, best_index
    return Totals(rows, *by_group, experts[OWN_LOSS], experts[OWN_ROWS], sums[:, :, COMBINATION].sum(axis=0))


def metric_of(loss: str, totals: Floats | float, rows: Ints | Floats | float) -> Floats:
    """Summed losses as the loss's usual figure. NaN where there are no rows."""
    means = np.divide(totals, np.where(np.greater(rows, 0), rows, np.nan))
    return np.sqrt(means) if loss == "square" else 100 * means if loss == "percentage" else means
