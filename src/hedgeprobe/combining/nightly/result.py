"""What one night returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from hedgeprobe.combining.engine import Issued
from hedgeprobe.combining.nightly.intake import Intake
from hedgeprobe.combining.nightly.learning import Work
from hedgeprobe.combining.nightly.ledger import FLAGGED
from hedgeprobe.combining.nightly.merging import TOO_OLD, Merged
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.result import Combination, Source
from hedgeprobe.combining.tabular import Keys, horizons_of, scheduled
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats, Ints


class ChangedOutcome(NamedTuple):
    """The first outcome given for a row stands. `row` counts tonight's rows from 0."""

    row: int
    learned: float
    given: float


@dataclass(frozen=True)
class Changes:
    """What a night did."""

    window: int
    issued: int
    """Rows forecast for the first time."""
    revised: int
    repeated: int
    """Rows whose earlier forecast stands."""
    late: int
    """Rows not forecast or revised, because outcomes that they may not know had been learned."""
    skipped: int
    """Rows older than the window, which are left blank."""
    outcomes: int
    """Outcomes that arrived."""
    expired: int
    """Forecasts that left the window with no outcome."""
    new_series: int
    new_experts: list[str]
    changed_outcomes: list[ChangedOutcome]


class Night(Combination):
    """The forecasts for tonight's rows, scored on those with an outcome, and the `changes` to the state."""

    def __init__(self, source: Source, keys: Keys, intake: Intake, merged: Merged, work: Work) -> None:
        ledger, (layout, schedule, times) = merged.ledger, scheduled(keys, 0)
        at = layout.arranged(merged.places)
        inputs, outcomes = _picked(ledger.inputs, at, np.nan), _picked(ledger.outcome, at, np.nan)
        horizons = horizons_of(layout, keys.steps)
        panel = Panel(intake.experts, inputs, outcomes, layout, schedule, times, horizons, keys.kind)
        super().__init__(intake.engine, panel, _issued(merged, work, at), source, None)
        self.changes = _changes(intake, merged, work)
        self._flagged = _picked(ledger.marked(FLAGGED), merged.places, False)

    @cached_property
    def _weights_and_offset(self) -> tuple[Floats, Floats]:
        if not len(self._issued.weights):
            raise InputError("A night's weights cannot be worked out later. Ask for them with weights=True.")
        return self._shares(self._issued)

    @cached_property
    def _bound(self) -> tuple[float | None, str]:
        return None, "No bound is stated for one night of a longer run."

    def to_table(self, weights: bool = False) -> Any:
        # `flags` has only tonight's news, but a rerun must write the same table.
        table = nw.from_native(super().to_table(weights), eager_only=True)
        return table.with_columns(
            nw.new_series("flagged", self._flagged, backend=table.implementation)
        ).to_native()

    def summary(self, hindsight: bool = True) -> dict[str, Any]:
        changed = [outcome._asdict() for outcome in self.changes.changed_outcomes]
        return super().summary(hindsight) | vars(self.changes) | {"changed_outcomes": changed}


def _picked(values: Any, rows: Ints, blank: Any) -> Any:
    """values[rows], with `blank` where a row is -1."""
    picked = np.full((len(rows), *values.shape[1:]), blank, values.dtype)
    picked[rows >= 0] = values[rows[rows >= 0]]
    return picked


def _issued(merged: Merged, work: Work, at: Ints) -> Issued:
    """Stored forecasts for the ledger's rows `at`, with the flags and weights that are new tonight."""
    ledger, results = merged.ledger, np.full(len(merged.ledger), -1)
    results[work.rows] = np.arange(len(work.rows))
    news = _picked(np.where(work.forecast_tonight | merged.arrived, results, -1), at, -1)
    weights = work.issued.weights
    if work.keeps_weights:
        weights = _picked(weights, _picked(np.where(work.forecast_tonight, results, -1), at, -1), np.nan)
    forecast, radius = _picked(ledger.forecast, at, np.nan), _picked(ledger.radius, at, np.nan)
    return Issued(forecast, radius, _picked(work.issued.flags, news, False), weights)


def _changes(intake: Intake, merged: Merged, work: Work) -> Changes:
    ledger, listed = merged.ledger, merged.places[merged.places != TOO_OLD]
    learned, given = _picked(ledger.outcome, merged.places, np.nan), intake.tonight.outcome
    changed = np.flatnonzero((learned < given) | (learned > given)).tolist()
    has_forecast = ~np.isnan(ledger.forecast[:, 0])
    return Changes(
        window=work.window,
        issued=int((has_forecast & ~work.had_forecast).sum()),
        revised=int((work.had_forecast & work.forecast_tonight).sum()),
        repeated=int((work.had_forecast & ~work.forecast_tonight)[listed].sum()),
        late=len(merged.asking) - int(work.forecast_tonight.sum()),
        skipped=len(merged.places) - len(listed),
        outcomes=int(merged.arrived.sum()),
        expired=int((work.dropped & has_forecast & np.isnan(ledger.outcome)).sum()),
        new_series=intake.new_series,
        new_experts=intake.new_experts,
        changed_outcomes=[ChangedOutcome(row, float(learned[row]), float(given[row])) for row in changed],
    )
