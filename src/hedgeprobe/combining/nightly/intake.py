"""Tonight's table and the stored rows of its series, in one form."""

from dataclasses import dataclass

import numpy as np

from hedgeprobe.combining.columns import Frame, Roles
from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.nightly import terms
from hedgeprobe.combining.nightly.ledger import Ledger, read_ledger
from hedgeprobe.combining.panel import Layout
from hedgeprobe.combining.saving import record_keys, widened
from hedgeprobe.combining.settings import Settings
from hedgeprobe.combining.tabular import Keys, forecasts_of
from hedgeprobe.store import StateFile
from hedgeprobe.tables.frames import column_values


@dataclass(frozen=True)
class Intake:
    engine: Engine
    experts: list[str]
    new_experts: list[str]
    series: list[str]
    """The key of each series that the table has, the stored ones first."""
    new_series: int
    stored: Ledger
    tonight: Ledger
    """In the table's order."""


def take_in(file: StateFile, settings: Settings, frame: Frame, roles: Roles, keys: Keys) -> Intake:
    n_known = len(file.settings.get("experts", ()))
    engine, experts, places = terms.enrol(file, settings, list(roles.experts))
    tonight = _as_ledger(frame, roles, keys, engine, places)
    engine.check(tonight.inputs, tonight.outcome)

    firsts = keys.layout.input_rows(keys.layout.offsets[:-1])
    listed = record_keys([frame.get_column(name)[firsts].to_list() for name in roles.series])
    stored, series = read_ledger(file, engine, listed)
    if tonight.inputs.shape[1] > file.settings["nightly"]["levels"]:
        terms.widen_ledger(file, engine, tonight.inputs.shape[1], engine.n_experts)
        file.settings["nightly"]["levels"] = tonight.inputs.shape[1]
    stored = tonight.take(slice(0)) if stored is None else stored
    for ledger in stored, tonight:
        ledger.inputs = widened(ledger.inputs, file.settings["nightly"]["levels"], engine.n_experts)

    numbers = {key: number for number, key in enumerate(series)}
    tonight.series = np.array([numbers.setdefault(key, len(numbers)) for key in listed])[tonight.series]
    return Intake(
        engine, experts, experts[n_known:], list(numbers), len(numbers) - len(series), stored, tonight
    )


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
    marks = np.zeros(n_rows, np.int64)
    return Ledger(series, keys.stamps, horizon, cutoff, inputs, outcomes, blank.forecast, blank.radius, marks)
