"""The forecasts to issue tonight, the outcomes to learn for good, and the rows to let go.

The saved learner takes an outcome only once every row that is still open may know it. Later outcomes wait in
the ledger. So a row that is added or revised tomorrow sees just what it would have seen in a single run.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.combining.engine import Engine, Issued, Schedule
from hedgeprobe.combining.nightly import terms
from hedgeprobe.combining.nightly.intake import Batch, Intake
from hedgeprobe.combining.nightly.ledger import AFTER_DROPPED, FLAGGED, LEARNED, Ledger
from hedgeprobe.combining.nightly.merging import TOO_OLD, Merged, oldest_times
from hedgeprobe.combining.saving import with_horizon
from hedgeprobe.combining.tabular import horizons_of, scheduled
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.store import StateFile


@dataclass(frozen=True)
class Work:
    """What was done to the ledger's rows: three masks, and the engine's results for `rows`."""

    had_forecast: Any
    forecast_tonight: Any
    dropped: Any
    rows: Ints
    issued: Issued


class Learners:
    """The ledger's rows by learner, which is one series at one horizon."""

    def __init__(self, engine: Engine, ledger: Ledger) -> None:
        self.engine, self.ledger = engine, ledger
        self.layout, schedule, _ = scheduled(ledger.keys(), engine.settings.delay)
        owner = self.layout.groups()
        # For each row: its learner, its place among that learner's rows, and how many of them it may know.
        self.owner = self.layout.restored(owner)
        self.place = self.layout.restored(np.arange(len(owner)) - self.layout.offsets[owner])
        self.known = self.layout.restored(schedule.known)

    def keys(self, series: list[str]) -> list[str]:
        horizons = horizons_of(self.layout, self.ledger.keys().steps)
        if horizons is None:
            return series
        numbers = self.ledger.series[self.layout.input_rows(self.layout.offsets[:-1])].tolist()
        return [with_horizon(series[at], h) for at, h in zip(numbers, horizons.tolist(), strict=True)]

    def count_through(self, mask: Any) -> Ints:
        """For each learner, how many rows it has up to the last one in `mask`."""
        return np.maximum.reduceat(self.layout.arranged(mask * (self.place + 1)), self.layout.offsets[:-1])

    def settled(self) -> Any:
        """The rows known to a learner's first row after its last outcome, or else to its last row."""
        offsets, closed = self.layout.offsets, self.count_through(np.isfinite(self.ledger.outcome))
        first_open = self.layout.input_rows(np.minimum(offsets[:-1] + closed, offsets[1:] - 1))
        return self.place < self.known[first_open][self.owner]

    def run(
        self, states: Floats, wanted: Any, lessons: Any, weights: bool, **options: Any
    ) -> tuple[Ints, Issued]:
        """Forecast the `wanted` rows and learn the `lessons`, in place. Returns those rows, with results."""
        ledger, active = self.ledger, self.layout.arranged(wanted | lessons)
        rows, before = self.layout.input_rows(np.flatnonzero(active)), np.r_[0, np.cumsum(active)]
        firsts = self.layout.offsets[self.owner[rows]]
        known = np.where(wanted[rows], before[firsts + self.known[rows]] - before[firsts], -1)
        issued = self.engine.blank(len(rows), weights)
        issued.forecast[:], issued.radius[:] = ledger.forecast[rows], ledger.radius[rows]
        outcomes = np.where(lessons[rows], ledger.outcome[rows], np.nan)
        schedule = Schedule(before[self.layout.offsets], known)
        return rows, self.engine.run(ledger.inputs[rows], outcomes, schedule, states, issued, **options)


def carry_forward(
    file: StateFile, intake: Intake, batch: Batch, merged: Merged, weights: bool, threads: int | None
) -> Work:
    """Issue, learn and write. The merged ledger gains tonight's forecasts."""
    engine, ledger, marks = intake.engine, merged.ledger, merged.ledger.marks.copy()
    learners, had_forecast = Learners(engine, ledger), ~np.isnan(ledger.forecast[:, 0])
    keys, ranks = learners.keys(batch.series), ledger.by_series().ranks(ledger.time)
    states = _stored_states(file, engine, keys)
    wanted, waiting = _accept_requests(merged, learners, ranks), ledger.waiting

    rows, issued = learners.run(states, wanted, waiting, weights, threads=threads, keep=False)
    ledger.forecast[rows], ledger.radius[rows] = issued.forecast, issued.radius
    ledger.marks[wanted] &= ~FLAGGED
    ledger.marks[rows[issued.flags.any(axis=1)]] |= FLAGGED

    dropped = _outside_window(ledger, ranks, intake.window, engine.settings.delay)
    lessons = waiting & (learners.settled() | dropped)
    learners.run(states, np.zeros_like(wanted), lessons, False, threads=threads)
    ledger.marks[lessons] |= LEARNED
    ledger.marks[1:][dropped[:-1]] |= AFTER_DROPPED

    file.write("learners", keys, engine.export(states))
    changed = ledger.marks != marks
    changed[merged.places[merged.places != TOO_OLD]] = True
    batch.loan.give_back(ledger, changed, dropped)
    return Work(had_forecast, wanted, dropped, rows, issued)


def _stored_states(file: StateFile, engine: Engine, keys: list[str]) -> Floats:
    records = file.read("learners", keys)
    if (records.counts != 1).any():
        raise file.damaged("a series has several learners")
    if records.keys == keys:
        return engine.rebuild(records.arrays)
    states, places = engine.fresh(len(keys)), {key: place for place, key in enumerate(keys)}
    if records.keys:
        states[[places[key] for key in records.keys]] = engine.rebuild(records.arrays)
    return states


def _reach(horizon: Any, delay: int) -> Any:
    """How many of a series' times before a row may still be hidden from it."""
    return (delay + 1) * horizon - 1


def _accept_requests(merged: Merged, learners: Learners, ranks: Ints) -> Any:
    """Marks the rows to forecast and gives them their inputs. A learner that knows too much is not asked."""
    ledger, rows = merged.ledger, merged.asking
    known, oldest = learners.known[rows], oldest_times(ledger, ledger.series[-1] + 1)[ledger.series[rows]]
    # What has left the window has been learned, and a row at the window's edge may not be entitled to it.
    reach = _reach(ledger.horizon[rows].max(axis=1, initial=1), learners.engine.settings.delay)
    at_edge = (ranks[rows] < reach) | (ledger.cutoff[rows].min(axis=1, initial=np.inf) < oldest)
    allowed = known >= learners.count_through(ledger.marked(LEARNED))[learners.owner[rows]]
    allowed &= ~(at_edge & (known == 0) & np.isfinite(oldest))
    taken = allowed | np.isnan(ledger.forecast[rows, 0])
    ledger.inputs[rows[taken]] = merged.asking_inputs[taken]
    wanted = np.zeros(len(ledger), np.bool_)
    wanted[rows[allowed]] = True
    return wanted


def _outside_window(ledger: Ledger, ranks: Ints, window: int, delay: int) -> Any:
    """The window counts back from a series' last outcome. Only so many later times may wait for theirs."""
    offsets = ledger.by_series().offsets
    last_outcome = np.maximum.reduceat(np.where(np.isfinite(ledger.outcome), ranks, -1), offsets[:-1])
    latest = np.maximum(last_outcome, ranks[offsets[1:] - 1] - max(window, terms.LONGEST_WINDOW))
    horizons = np.maximum.reduceat(ledger.horizon.max(axis=1, initial=1), offsets[:-1])
    return ranks <= (latest - window - _reach(horizons, delay))[ledger.series]
