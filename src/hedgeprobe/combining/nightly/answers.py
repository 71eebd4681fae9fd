"""What the ledger says of tonight's rows once they are merged and forecast, gathered from all batches."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from hedgeprobe.combining.nightly.intake import Batch, Intake
from hedgeprobe.combining.nightly.learning import Work
from hedgeprobe.combining.nightly.ledger import FLAGGED
from hedgeprobe.combining.nightly.merging import TOO_OLD, Merged


class ChangedOutcome(NamedTuple):
    """The first outcome given for a row stands. `row` counts tonight's rows from 0."""

    row: int
    learned: float
    given: float


class Answers:
    """In the table's order. A row that is older than the window stays blank."""

    def __init__(self, intake: Intake, weights: bool) -> None:
        n_rows = len(intake.tonight)
        self.inputs, self.outcomes = np.full_like(intake.tonight.inputs, np.nan), np.full(n_rows, np.nan)
        self.issued = intake.engine.blank(n_rows, weights)
        """The stored forecasts, with the flags and weights that are new tonight."""
        self.issued.weights[:] = np.nan
        self.flagged = np.zeros(n_rows, np.bool_)
        """Tonight or on any earlier night."""
        self.counts: Counter[str] = Counter()
        self.changed_outcomes: list[ChangedOutcome] = []

    def add(self, batch: Batch, merged: Merged, work: Work) -> None:
        ledger, issued, kept = merged.ledger, self.issued, merged.places != TOO_OLD
        rows, at, given = batch.rows[kept], merged.places[kept], batch.tonight.outcome[kept]
        self.inputs[rows], self.outcomes[rows] = ledger.inputs[at], ledger.outcome[at]
        issued.forecast[rows], issued.radius[rows] = ledger.forecast[at], ledger.radius[at]
        self.flagged[rows] = ledger.marked(FLAGGED)[at]

        results = np.empty(len(ledger), np.int64)
        results[work.rows] = np.arange(len(work.rows))
        fresh = work.forecast_tonight[at]
        news = fresh | merged.arrived[at]
        issued.flags[rows[news]] = work.issued.flags[results[at[news]]]
        if len(issued.weights):
            issued.weights[rows[fresh]] = work.issued.weights[results[at[fresh]]]

        learned = ledger.outcome[at]
        changed = (learned < given) | (learned > given)
        self.changed_outcomes += map(
            ChangedOutcome, *(own[changed].tolist() for own in (rows, learned, given))
        )
        has_forecast = ~np.isnan(ledger.forecast[:, 0])
        self.counts.update(
            issued=int((has_forecast & ~work.had_forecast).sum()),
            revised=int((work.had_forecast & work.forecast_tonight).sum()),
            repeated=int((work.had_forecast[at] & ~fresh).sum()),
            late=len(merged.asking) - int(work.forecast_tonight.sum()),
            skipped=len(kept) - len(at),
            outcomes=int(merged.arrived.sum()),
            expired=int((work.dropped & has_forecast & np.isnan(ledger.outcome)).sum()),
        )
