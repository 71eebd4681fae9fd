"""One recurrent model whose orders the caller gives."""

from dataclasses import replace
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.fitting.folds import N_FOLDS, Folds, horizon_for
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.fitting.residuals import KEPT_ROWS, held_out_from
from hedgeprobe.identification.links import IDENTITY, Link
from hedgeprobe.identification.members.dynamics import is_surely_stable, radius
from hedgeprobe.identification.members.features import feature_map
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors, arx
from hedgeprobe.identification.mixing.ensemble import Ensemble
from hedgeprobe.identification.mixing.tracking import Tracker
from hedgeprobe.identification.records.excitation import check_excitation
from hedgeprobe.identification.records.record import Record, too_short
from hedgeprobe.tables.arrays import as_count

MAX_REGRESSORS = 2000
MAX_LAG = 10_000
# The prior's precision: nothing beside one standardised row, and all there is against an unwanted constant.
FLAT, PINNED = 1e-12, 1e100


def fixed_regressors(n_outputs: int, n_inputs: int, na: Any, nb: Any, nk: Any) -> Regressors:
    """Check the caller's orders. `nb` and `nk` are each one number, or one for each input."""
    if na is None or (nb is None and n_inputs):
        raise InputError("Give both na and nb for one fixed model, or no orders at all to have them found.")
    na = as_count(na, "na", 0, MAX_REGRESSORS)
    nbs, nks = (
        _per_input(0 if nb is None else nb, "nb", n_inputs),
        _per_input(1 if nk is None else nk, "nk", n_inputs),
    )
    size = na * n_outputs + sum(nbs)
    if not 1 <= size <= MAX_REGRESSORS:
        raise InputError(f"These orders give {size:,} regressors; there must be 1 to {MAX_REGRESSORS:,}.")
    return arx(n_outputs, n_inputs, na, np.array(nbs, dtype=np.int64), np.array(nks, dtype=np.int64))


def _per_input(order: Any, name: str, n_inputs: int) -> list[int]:
    orders = np.ravel(np.asarray(order, dtype=object))
    if len(orders) not in (1, n_inputs):
        raise InputError(f"{name} must be one number, or one for each of the {n_inputs} inputs.")
    return [as_count(each, name, 0, MAX_LAG) for each in orders] * (n_inputs if len(orders) == 1 else 1)


def rows_needed(regressors: Regressors) -> int:
    return regressors.depth + regressors.size + 1


def fit_fixed(
    record: Record, regressors: Regressors, link: Link, intercept: bool, features: Any
) -> tuple[Outcome, Tracker]:
    """Least squares on every complete row. The last quarter is first held out, and then learned too."""
    if (usable := len(record.rows(regressors.depth))) <= regressors.size:
        raise too_short(record, rows_needed(regressors), usable + regressors.depth)
    unexcited, notes = check_excitation(record)
    notes += record.notes
    aligner = None
    if link is not IDENTITY:
        link.targets(record.log[:, : record.n_outputs])
    elif intercept and len(record.recordings) > 1:
        from hedgeprobe.identification.fitting.repairs import align

        record, aligner = align(record, regressors, may_be_nonlinear=False)
    if features is not None:
        regressors = replace(regressors, features=feature_map(features, record, intercept))

    folds = Folds(record, regressors.depth)
    early, late = np.split(rows := record.rows(regressors.depth), [rows.searchsorted(folds.edges[-2])])
    twin = _prior(record, regressors, link, intercept).learned(record.log, early)
    member = twin.learned(record.log, late)
    if member.count <= regressors.size:
        raise too_short(record, rows_needed(regressors), int(member.count) + regressors.depth)
    member = replace(member, noise=member.noise * member.count / (member.count - regressors.size))

    if (
        member.is_linear
        and not is_surely_stable(member)
        and (growth := radius(member)) > 1 + 1 / len(record.log)
    ):
        notes.append(f"The model is unstable (a pole has size {growth:.4g}), so a long free run diverges.")
        folds = Folds(record, regressors.depth, horizon_for(growth))
    last = N_FOLDS - 1 if twin.count > regressors.size else N_FOLDS
    errors = folds.free_run_errors(twin, last), folds.one_step_errors(twin, last)
    held_out = held_out_from(folds, folds.rows[folds.fold_of(folds.rows) == last], *errors)
    start, stop = max(record.stretches, key=lambda span: span[1] - span[0])
    sample = record.log[max(start, stop - KEPT_ROWS) : stop].copy()
    outcome = Outcome(record.signals, held_out, unexcited, notes, True, aligner, sample)
    return outcome, Tracker.after(record, Ensemble.of(member, record.signals.span), [member], fixed=True)


def _prior(record: Record, regressors: Regressors, link: Link, intercept: bool) -> Member:
    sizes, precisions = np.abs(record.signals.span).max(axis=0), np.full(regressors.size, FLAT)
    # Outputs under a link keep the caller's units.
    precisions[: regressors.constant] *= np.where(sizes > 0, sizes, 1.0)[regressors.taps[:, 1]] ** 2
    precisions[regressors.constant] = FLAT if intercept else PINNED
    n = record.n_outputs
    return Member(
        "ARX",
        regressors,
        np.arange(n),
        np.zeros((n, regressors.size)),
        np.diag(np.sqrt(precisions)),
        np.zeros((n, n)),
        0.0,
        link=link,
    )
