"""What `combine` returns. Everything but the forecasts is worked out when it is first asked for."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hedgeprobe.combining.comparison import METRICS, Totals, metric_of, scored_blocks, totals_of
from hedgeprobe.combining.engine import Engine, Issued
from hedgeprobe.combining.hindsight import best_convex_total, regret_bound
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.scoring import losses_of
from hedgeprobe.kernels.combining.rule import LARGEST
from hedgeprobe.kernels.jit import Floats, Ints

if TYPE_CHECKING:
    from hedgeprobe.combining.columns import Frame, Roles

_FLAG_BLOCK = 500_000  # values


class Flag(NamedTuple):
    """An absurd or infinite value. `row` counts the input's rows from 0; `expert` is None for an outcome."""

    row: int
    expert: str | None
    value: float


def flags_in(rows: Ints, marks: Any, experts: list[str], forecasts: Floats, outcomes: Floats) -> list[Flag]:
    """`rows` are the rows' numbers. Of an expert's several quantiles, the largest is shown."""
    at, columns = np.nonzero(marks)
    values, names = outcomes[at], np.array([*experts, None], object)
    of_expert = columns < len(experts)
    own = forecasts[at[of_expert], :, columns[of_expert]]
    values[of_expert] = own[np.arange(len(own)), np.fmax(np.abs(own), -1).argmax(axis=1)]
    return list(map(Flag, rows[at].tolist(), names[columns], values.tolist()))


@dataclass(frozen=True)
class Source:
    """The table that the rows came from, if any, and the caller's own, whose kind results take."""

    frame: "Frame | None" = None
    roles: "Roles | None" = None
    template: Any = None

    def panel(self, outcomes: Floats, delay: int, day_first: bool | None, threads: int | None) -> Panel:
        from hedgeprobe.combining.tabular import panel_of

        assert self.frame is not None
        assert self.roles is not None
        return panel_of(self.frame, self.roles, outcomes, delay, day_first, threads)

    def table(self, keys: list[str], rows: Any, columns: dict[str, Any]) -> Any:
        """Key columns at some rows (None for all), then new ones. Polars unless a table was given."""
        import narwhals as nw

        if self.frame is None or not keys:
            backend: Any = "polars" if self.frame is None else self.frame.implementation
            table = nw.from_dict(columns, backend=backend).to_native()
        else:
            frame = (
                self.frame.select(nw.col(*keys)) if rows is None else self.frame.select(nw.col(*keys))[rows]
            )
            frame = nw.maybe_reset_index(frame).rename({key: f"{key}_key" for key in keys if key in columns})
            table = nw.concat(
                [frame, nw.from_dict(columns, backend=frame.implementation)], how="horizontal"
            ).to_native()
        if rows is None and self.frame is not None and self.frame.implementation.is_pandas():
            table.index = self.frame.to_native().index
        return table


class Combination:
    """The combined forecasts, one per input row and in the input's order, and how well they did.

    With several quantiles or levels, arrays have them as a last axis. NaN marks a row with no forecast.
    """

    def __init__(
        self, engine: Engine, panel: Panel, issued: Issued, source: Source, threads: int | None
    ) -> None:
        self._engine, self._issued, self._source, self._threads = engine, issued, source, threads
        self.panel, self.settings, self.experts, self.roles = (
            panel,
            engine.settings,
            panel.experts,
            source.roles,
        )
        self.metric = METRICS[self.settings.loss]
        self.forecast = self._for_caller(issued.forecast)

    def _for_caller(self, values: Floats) -> Floats:
        values = values[..., 0] if values.shape[-1] == 1 else values
        return (
            values.copy()
            if self.panel.layout.order is None
            else self.panel.layout.restored(values, self._threads)
        )

    @cached_property
    def outcome(self) -> Floats:
        return self._for_caller(self.panel.outcomes[:, None])

    @cached_property
    def lower(self) -> Floats | None:
        """The prediction interval's lower end, if a `level` was given."""
        return self._for_caller(self._issued.forecast - self._issued.radius) if self.settings.level else None

    @cached_property
    def upper(self) -> Floats | None:
        return self._for_caller(self._issued.forecast + self._issued.radius) if self.settings.level else None

    @cached_property
    def _weights_and_offset(self) -> tuple[Floats, Floats]:
        """From a second run, since most callers want only the forecasts and weights are large."""
        panel, issued = self.panel, self._engine.blank(len(self.forecast), weights=True)
        self._engine.run(panel.forecasts, panel.outcomes, panel.schedule, None, issued, self._threads)
        return self._shares(issued)

    def _shares(self, issued: Issued) -> tuple[Floats, Floats]:
        offset = self._engine.offsets_of(self.panel.forecasts, issued)
        weights = self.panel.layout.restored(issued.weights.transpose(0, 2, 1))
        return weights[..., 0] if weights.shape[2] == 1 else weights, self._for_caller(offset)

    @cached_property
    def weights(self) -> Any:
        """(rows, experts), as a table if one was given; zero for a missing forecast."""
        weights = self._weights_and_offset[0]
        if self._source.template is None or weights.ndim > 2:
            return weights
        return self._source.table([], None, dict(zip(self.experts, weights.T, strict=True)))

    @property
    def offset(self) -> Floats:
        """The forecast less the weighted sum of the experts': a learned bias, and any clipping."""
        return self._weights_and_offset[1]

    @cached_property
    def flags(self) -> list[Flag]:
        """The absurd and infinite values that were set aside or damped."""
        panel, found = self.panel, []
        for _, places in panel.schedule.blocks(_FLAG_BLOCK // (len(self.experts) + 1)):
            if (marks := self._issued.flags[places]).any():
                rows = panel.layout.input_rows(np.arange(places.start, places.stop))
                found += flags_in(rows, marks, self.experts, panel.forecasts[places], panel.outcomes[places])
        return sorted(found, key=lambda flag: flag.row)

    @cached_property
    def _totals(self) -> Totals:
        return totals_of(self._engine, self.panel, self._issued, self._threads)

    def _score(self, total: float) -> float:
        return float(metric_of(self.settings.loss, total, self._totals.rows.sum()))

    @property
    def score(self) -> float:
        """The combination's `metric`, over the rows that have a forecast and an outcome."""
        return self._score(self._totals.combination.sum())

    @property
    def expert_scores(self) -> dict[str, float]:
        """Each over the rows in which it has a forecast."""
        scores = metric_of(self.settings.loss, self._totals.experts, self._totals.expert_rows)
        return dict(zip(self.experts, scores.tolist(), strict=True))

    def _rivals(self) -> dict[str, float]:
        mean, best = self._totals.mean.sum(), self._totals.best_expert.sum()
        return {"combination": self.score, "mean": self._score(mean), "best_expert": self._score(best)}

    @cached_property
    def scores(self) -> dict[str, float]:
        """The combination, the mean, and each series' best expert and best convex mix in hindsight."""
        return self._rivals() | {
            "best_convex": self._score(best_convex_total(self._engine, self.panel, self._issued))
        }

    @property
    def regret(self) -> float:
        """The summed loss, less that of each series' best expert."""
        return float((self._totals.combination - self._totals.best_expert).sum())

    @cached_property
    def _bound(self) -> tuple[float | None, str]:
        return regret_bound(self._engine, self.panel, self._issued)

    @property
    def bound(self) -> float | None:
        """The proved bound on `regret` for this run, or None."""
        return self._bound[0]

    @property
    def guarantee(self) -> str:
        """Which bound applies to which losses, or why none does."""
        return self._bound[1]

    @property
    def pinball(self) -> dict[float, float]:
        """The mean pinball loss of each quantile."""
        return {
            q: self._score(total)
            for q, total in zip(self.settings.quantiles, self._totals.by_quantile, strict=False)
        }

    @property
    def crps(self) -> float | None:
        """Twice the mean pinball loss, which tends to the CRPS as the quantiles fill (0, 1) evenly."""
        return 2 * self.score if len(self.settings.quantiles) > 1 else None

    @property
    def coverage(self) -> dict[float, float]:
        """For each level, the percentage of outcomes inside their interval."""
        errors = np.abs(self.panel.outcomes - self._issued.forecast[:, 0])
        hits = (errors[:, None] <= self._issued.radius).sum(axis=0)
        shares = metric_of("percentage", hits, int(np.count_nonzero(errors < LARGEST)))
        return dict(zip(self.settings.level, shares.tolist(), strict=True))

    def row_regrets(self) -> Floats:
        """(rows, experts): the combination's loss less each expert's; zero where either is unknown."""
        engine, regrets = self._engine, np.zeros((len(self.forecast), len(self.experts)))
        for block in scored_blocks(engine, self.panel, self._issued):
            forecasts = np.column_stack([block.combined, block.experts])
            losses = losses_of(self.settings.loss, engine.quantiles[block.level], forecasts, block.outcomes)
            regrets[block.places] += (losses[:, :1] - losses[:, 1:]) * block.awake / len(engine.quantiles)
        return self.panel.layout.restored(regrets)

    def series_scores(self) -> Any:
        """A table with one row for each series and horizon."""
        totals, layout = self._totals, self.panel.layout
        columns: dict[str, Any] = {} if self.panel.horizons is None else {"horizon": self.panel.horizons}
        columns["rows"] = totals.rows
        for name in "combination", "mean", "best_expert":
            columns[name] = metric_of(self.settings.loss, getattr(totals, name), totals.rows)
        columns["best_expert_name"] = np.array(self.experts)[totals.best_index]
        series = list(self.roles.series) if self.roles else []
        return self._source.table(series, layout.input_rows(layout.offsets[:-1]), columns)

    def to_table(self, weights: bool = False) -> Any:
        """The key columns and the forecasts, as the kind of table that was given, or else Polars."""
        columns = forecast_columns(self._engine, self._issued)
        columns = {name: self._for_caller(values[:, None]) for name, values in columns.items()}
        if weights:
            shares = np.atleast_3d(self._weights_and_offset[0])
            offset = self.offset.reshape(len(self.forecast), len(self._engine.quantiles))
            for level, quantile in enumerate(self._engine.quantiles):
                tag = f"_q{quantile:g}" * (offset.shape[1] > 1)
                columns |= {f"weight_{name}{tag}": shares[:, k, level] for k, name in enumerate(self.experts)}
                columns[f"offset{tag}"] = offset[:, level]
        return self._source.table(self.roles.keys if self.roles else [], None, columns)

    def summary(self, hindsight: bool = True) -> dict[str, Any]:
        """The figures as plain values. `hindsight` adds the best convex mix, which is the slow one."""
        return {
            "rule": self.settings.rule,
            "loss": self.settings.loss,
            "metric": self.metric,
            "rows": len(self.forecast),
            "scored_rows": int(self._totals.rows.sum()),
            "series": len(self._totals.rows),
            "scores": self.scores if hindsight else self._rivals(),
            "experts": self.expert_scores,
            "expert_rows": dict(
                zip(self.experts, self._totals.expert_rows.round().astype(int).tolist(), strict=True)
            ),
            "regret": self.regret,
            "bound": self.bound,
            "guarantee": self.guarantee,
            "pinball": self.pinball,
            "crps": self.crps,
            "coverage": self.coverage,
            "flags": [flag._asdict() for flag in self.flags],
        }

    def _scored_without(self, rows: Any) -> "Combination":
        """For its scores alone: these forecasts, with the outcomes of the marked rows unknown."""
        outcomes = np.where(self.panel.layout.arranged(rows), np.nan, self.panel.outcomes)
        panel = replace(self.panel, outcomes=outcomes)
        return Combination(self._engine, panel, self._issued, self._source, self._threads)

    def plot(
        self, kind: str | None = None, ax: Any = None, *, series: Any = None, horizon: Any = None
    ) -> Any:
        """Draw "forecast" (the default), "latest", "weights", "regret" or "gains". Returns the Axes."""
        from hedgeprobe.reports import combination

        return combination.plot(self, kind, ax, series, horizon)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that opens offline."""
        from hedgeprobe.reports import combination

        combination.report(self, os.fspath(path))

    def _repr_html_(self) -> str:
        from hedgeprobe.reports import combination

        return combination.view(self)

    def __repr__(self) -> str:
        size = f"{len(self.experts):,} experts, {len(self.forecast):,} rows, rule {self.settings.rule!r}"
        scores = ", ".join(f"{name.replace('_', ' ')} {score:.6g}" for name, score in self._rivals().items())
        flagged = np.count_nonzero(self._issued.flags)
        scored = f"{self.metric}: {scores}" if self._totals.rows.any() else "nothing to score yet"
        return f"{type(self).__name__}({size}; {scored}{f'; {flagged:,} flagged' if flagged else ''})"


def forecast_columns(engine: Engine, issued: Issued) -> dict[str, Any]:
    """The columns of an output table: `forecast`, any quantiles or intervals, and `flagged`."""
    quantiles, levels = engine.quantiles, engine.settings.level
    middle = issued.forecast[:, np.argmin(np.abs(np.subtract(quantiles, 0.5)))]
    columns: dict[str, Any] = {"forecast": middle}
    if len(quantiles) > 1:
        columns |= {
            f"forecast_q{quantile:g}": issued.forecast[:, at] for at, quantile in enumerate(quantiles)
        }
    for level, radius in zip(levels, issued.radius.T, strict=True):
        tag = f"_{level:g}" * (len(levels) > 1)
        columns |= {f"lower{tag}": middle - radius, f"upper{tag}": middle + radius}
    return columns | {"flagged": issued.flags.any(axis=1)}
