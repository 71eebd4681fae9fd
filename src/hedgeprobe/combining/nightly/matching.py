"""Which of tonight's rows the ledger already has.

A row is known by its series, its time, and its cutoff or horizon. Where several rows share all of those,
as the matches of one day do, their forecasts tell them apart.
"""

from typing import Any

import numpy as np

from hedgeprobe.combining.nightly.ledger import Ledger
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats, Ints

NEW = -1


def identities(stored: Ledger, tonight: Ledger) -> tuple[Ints, Ints]:
    """One number per row, which orders rows by series and time and is equal only where their keys are."""
    codes = _paired(np.r_[stored.series, tonight.series], np.r_[stored.time, tonight.time])
    second = "cutoff" if tonight.cutoff.shape[1] else "horizon"
    values = np.concatenate([getattr(stored, second), getattr(tonight, second)])
    if values.shape[1]:
        codes = _paired(np.unique(codes, return_inverse=True)[1], values[:, 0])
    return codes[: len(stored)], codes[len(stored) :]


def in_order(ledger: Ledger) -> Ints:
    """The rows by series and time. Those that share all their keys keep their order."""
    return np.argsort(identities(ledger, ledger.take(slice(0)))[0], kind="stable")


def _paired(codes: Ints, values: Floats) -> Ints:
    distinct = np.unique(values)
    return codes * len(distinct) + np.searchsorted(distinct, values)


def conflict(stored: Floats, given: Floats) -> Any:
    """For each row of inputs, whether some expert has a value in both and they differ."""
    return ((stored < given) | (stored > given)).any(axis=(-2, -1))


def matches(stored: Ledger, tonight: Ledger, stored_ids: Ints, ids: Ints) -> Ints:
    """For each of tonight's rows, its row in `stored`, or NEW. Both sets of ids ascend."""
    first, end = np.searchsorted(stored_ids, ids), np.searchsorted(stored_ids, ids, "right")
    own_first, own_end = np.searchsorted(ids, ids), np.searchsorted(ids, ids, "right")
    found = first + np.arange(len(ids)) - own_first
    found[found >= end] = NEW

    repeated = stored.series[1:][stored_ids[1:] == stored_ids[:-1]], tonight.series[own_end - own_first > 1]
    shared = np.flatnonzero(np.isin(tonight.series, np.concatenate(repeated)) & (end > first))
    in_order = (end - first == own_end - own_first)[shared]
    in_order &= ~conflict(stored.inputs[found[shared]], tonight.inputs[shared])
    for start in np.unique(own_first[shared[~in_order]]).tolist():
        relisted = start > 0 and tonight.series[start - 1] == tonight.series[start]
        rows, candidates = range(start, own_end[start]), range(first[start], end[start])
        found[start : rows.stop] = _told_apart(stored, tonight, candidates, rows, relisted)
    return found


def _told_apart(stored: Ledger, tonight: Ledger, candidates: range, rows: range, relisted: bool) -> list[int]:
    """Match rows that share their keys. `relisted` says that tonight's rows start before this time."""
    free, found = np.array(candidates), dict.fromkeys(rows, NEW)
    for row in rows:
        theirs, given = stored.inputs[free], tonight.inputs[row]
        alike = np.flatnonzero((theirs == given).any(axis=(1, 2)) & ~conflict(theirs, given))
        if len(alike):
            found[row], free = free[alike[0]], np.delete(free, alike[0])

    rest = [row for row in rows if found[row] == NEW]
    waiting = free[np.isnan(stored.outcome[free])]
    if len(rest) == len(waiting):
        found.update(zip(rest, waiting, strict=True))
    elif len(waiting) and not tonight.take(rest).has_inputs.all():
        raise InputError(
            f"{len(waiting)} stored rows share one time and await outcomes, and {len(rest)} rows at that "
            "time cannot be matched to them. List them all in their first order, or repeat their forecasts."
        )
    elif relisted:
        found.update(zip(rest, free, strict=False))
    return list(found.values())
