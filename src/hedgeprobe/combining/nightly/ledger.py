"""Each series' recent rows: what was given for them, what was issued, and how far they have been learned."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.panel import Layout
from hedgeprobe.combining.saving import Lesson
from hedgeprobe.combining.tabular import Keys
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.store import StateFile

SECTION = "ledger"
BATCH = 2000  # records written at a time, so that the state is never copied whole
# The bits of `marks`. AFTER_DROPPED is on a series' first row once older ones have left the window.
LEARNED, FLAGGED, AFTER_DROPPED = 1, 2, 4


@dataclass
class Ledger:
    """Rows in order of series and time. `horizon` and `cutoff` have one column, or none if unused."""

    series: Ints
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


def read_ledger(file: StateFile, engine: Engine, keys: list[str] | None) -> tuple[Ledger | None, list[str]]:
    """The stored rows of some series, or of all, and their keys. A series' number is its key's place."""
    records = file.read(SECTION, keys)
    if not records.keys:
        return None, []
    shapes = {name: array.shape[1:] for name, array in records.arrays.items()}
    n_levels, n_experts = len(engine.quantiles), engine.n_experts
    allowed: dict[str, list[tuple[int, ...]]] = {
        "time": [()],
        "horizon": [(0,), (1,)],
        "cutoff": [(0,), (1,)],
        "inputs": [(1, n_experts), (n_levels, n_experts)],
        "outcome": [()],
        "forecast": [(n_levels,)],
        "radius": [(len(engine.settings.level),)],
        "marks": [()],
    }
    fits = shapes.keys() == allowed.keys() and all(shape in allowed[name] for name, shape in shapes.items())
    if not fits or records.arrays["marks"].dtype.kind != "i":
        raise file.damaged("its ledger does not fit its settings")
    return Ledger(np.repeat(np.arange(len(records.keys)), records.counts), **records.arrays), records.keys


def waiting_lessons(file: StateFile, engine: Engine, key: str, horizon: int | None) -> list[Lesson]:
    """One learner's rows from its first waiting outcome to its last. Those already learned teach nothing."""
    ledger, _ = read_ledger(file, engine, [key])
    if ledger is None:
        return []
    ledger = ledger.take((ledger.horizon == horizon).all(axis=1))
    waiting = np.flatnonzero(ledger.waiting)
    ledger.outcome[~ledger.waiting] = np.nan
    rows = range(waiting[0], waiting[-1] + 1) if len(waiting) else ()
    return [
        Lesson(ledger.inputs[[t]], ledger.outcome[t], ledger.forecast[t, 0], ledger.radius[t]) for t in rows
    ]


def write_ledger(file: StateFile, ledger: Ledger, keys: list[str], rows: Ints) -> None:
    """Replace each series' record with its share of `rows`."""
    offsets = np.searchsorted(ledger.series[rows], np.arange(len(keys) + 1))
    for start in range(0, len(keys), BATCH):
        ends = offsets[start : start + BATCH + 1]
        columns = ledger.take(rows[ends[0] : ends[-1]]).columns()
        del columns["series"]
        file.write(SECTION, keys[start : start + BATCH], columns, np.diff(ends).tolist())
