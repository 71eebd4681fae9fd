"""What tonight's rows add to the ledger: new rows, outcomes, and changed forecasts of rows still open."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.combining.nightly.ledger import AFTER_DROPPED, Ledger
from hedgeprobe.combining.nightly.matching import NEW, identities, matches
from hedgeprobe.combining.tabular import steps_after_cutoff
from hedgeprobe.kernels.jit import Floats, Ints

TOO_OLD = -1


@dataclass
class Merged:
    ledger: Ledger
    places: Ints
    """For each of tonight's rows, its row in the ledger, or TOO_OLD."""
    asking: Ints
    """The ledger's rows that ask for a forecast, because their inputs are new or have changed."""
    asking_inputs: Floats
    arrived: Any
    """Whether a ledger row's outcome came tonight."""


def merge(stored: Ledger, tonight: Ledger) -> Merged:
    """`stored` is in order already. Changed inputs are handed back apart, since they may come too late."""
    stored_ids, ids = identities(stored, tonight)
    listed = np.flatnonzero(tonight.time >= oldest_times(stored, tonight.series.max() + 1)[tonight.series])
    listed = listed[np.argsort(ids[listed], kind="stable")]
    places = np.full(len(tonight), TOO_OLD)
    tonight, ids = tonight.take(listed), ids[listed]
    found = matches(stored, tonight, stored_ids, ids)

    new = found == NEW
    new_places = np.searchsorted(stored_ids, ids[new], "right") + np.arange(new.sum())
    is_new = np.zeros(len(stored) + len(new_places), np.bool_)
    is_new[new_places] = True
    stored_places = np.flatnonzero(~is_new)
    columns = {}
    for (name, old), given in zip(stored.columns().items(), tonight.columns().values(), strict=True):
        columns[name] = np.empty((len(is_new), *given.shape[1:]), given.dtype)
        columns[name][stored_places], columns[name][new_places] = old, given[new]
    ledger, at = Ledger(**columns), np.empty(len(tonight), np.int64)
    at[new], at[~new] = new_places, stored_places[found[~new]]
    places[listed] = at
    if np.isnan(ledger.horizon).any():
        ledger.horizon[is_new, 0] = steps_after_cutoff(ledger.keys())[is_new]

    # An empty cell takes nothing back: a row may be listed again with just its outcome.
    known, was_known = np.isfinite(tonight.outcome), np.isfinite(ledger.outcome[at]) & ~new
    arrived = np.zeros(len(ledger), np.bool_)
    arrived[at[known & ~was_known]] = True
    ledger.outcome[at[known & ~was_known]] = tonight.outcome[known & ~was_known]

    open_rows = np.flatnonzero(np.isnan(ledger.forecast[at, 0]) | ~(known | was_known))
    given, before = tonight.inputs[open_rows], ledger.inputs[at[open_rows]]
    changed = (~np.isnan(given) & ((given != before) | new[open_rows, None, None])).any(axis=(1, 2))
    inputs = np.where(np.isnan(given), before, given)[changed]
    return Merged(ledger, places, at[open_rows[changed]], inputs, arrived)


def oldest_times(ledger: Ledger, n_series: int) -> Floats:
    """For each series, the time before which rows have left the window."""
    oldest, firsts = np.full(n_series, -np.inf), ledger.marked(AFTER_DROPPED)
    oldest[ledger.series[firsts]] = ledger.time[firsts]
    return oldest
