"""Tonight's table and the stored rows of its series, in one form and a shelf at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hedgeprobe.combining.columns import Frame, Roles
from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.nightly import terms
from hedgeprobe.combining.nightly.ledger import Ledger
from hedgeprobe.combining.nightly.shelves import UNFILED, Loan, Shelves
from hedgeprobe.combining.panel import Layout, grouped, split
from hedgeprobe.combining.saving import record_keys, widened
from hedgeprobe.combining.settings import Settings
from hedgeprobe.combining.tabular import Keys, forecasts_of
from hedgeprobe.kernels.jit import Ints
from hedgeprobe.store import StateFile
from hedgeprobe.tables.frames import column_values


class Batch(NamedTuple):
    """Tonight's series on one shelf. Both ledgers number them by their place in `series`."""

    series: list[str]
    loan: Loan
    tonight: Ledger
    rows: Ints
    """Where tonight's rows are in the table."""


@dataclass(frozen=True)
class Intake:
    engine: Engine
    window: int
    experts: list[str]
    new_experts: list[str]
    new_series: int
    shelves: Shelves
    tonight: Ledger
    """In the table's order, with the file's numbers for the series."""

    def batches(self) -> Iterator[Batch]:
        shelves = self.shelves
        layout = grouped(self.tonight.series // shelves.size)
        for start, end in pairwise(np.unique(layout.offsets)):
            rows = layout.input_rows(np.arange(start, end))
            tonight = self.tonight.take(rows)
            numbers, tonight.series = np.unique(tonight.series, return_inverse=True)
            keys = [shelves.keys[number] for number in numbers.tolist()]
            yield Batch(keys, Loan(shelves, numbers, tonight.take(slice(0))), tonight, rows)


def take_in(
    file: StateFile, settings: Settings, frame: Frame, roles: Roles, keys: Keys, window: int | None
) -> Intake:
    n_known = len(file.settings.get("experts", ()))
    engine, experts, places = terms.enrol(file, settings, list(roles.experts))
    tonight = _as_ledger(frame, roles, keys, engine, places)
    engine.check(tonight.inputs, tonight.outcome)
    tonight.inputs = widened(
        tonight.inputs, terms.agreed_levels(file, engine, tonight.inputs.shape[1]), engine.n_experts
    )

    firsts = keys.layout.input_rows(keys.layout.offsets[:-1])
    listed = record_keys([frame.get_column(name)[firsts].to_list() for name in roles.series])
    learners = keys.layout if keys.steps is None else split(keys.layout, keys.steps)
    window = terms.agreed_window(file, window, engine, len(listed), len(learners.offsets) - 1)
    shelves = Shelves(file, engine)
    n_stored = len(shelves.keys)
    tonight.series = shelves.numbers_of(listed)[tonight.series]
    return Intake(engine, window, experts, experts[n_known:], len(shelves.keys) - n_stored, shelves, tonight)


def _as_ledger(frame: Frame, roles: Roles, keys: Keys, engine: Engine, places: list[int]) -> Ledger:
    assert roles.target is not None
    assert keys.stamps is not None
    n_rows, blank = len(frame), engine.blank(len(frame))
    given = np.empty((n_rows, 1, 0))
    if places:
        given = forecasts_of(frame, roles, Layout(np.array([0, n_rows])))[:]
    inputs = np.full((n_rows, given.shape[1], engine.n_experts), np.nan)
    inputs[:, :, places] = given
    horizon, cutoff = (
        np.empty((n_rows, 0)) if key is None else key[:, None] for key in (keys.steps, keys.cutoffs)
    )
    if (
        roles.horizon is None
    ):  # a cutoff's window may have rows in the ledger too, so merging counts the steps
        horizon = np.full_like(horizon, np.nan)
    series, outcomes = (
        keys.layout.restored(keys.layout.groups()),
        column_values(frame.get_column(roles.target)),
    )
    sheets, marks = np.full(n_rows, UNFILED), np.zeros(n_rows, np.int64)
    return Ledger(
        series, sheets, keys.stamps, horizon, cutoff, inputs, outcomes, blank.forecast, blank.radius, marks
    )
