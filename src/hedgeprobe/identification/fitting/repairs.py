"""Make real records fit to learn from: bridge missing samples, and align separate recordings."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.members import families
from hedgeprobe.identification.members.dynamics import shift_for
from hedgeprobe.identification.members.evidence import Moments, Regression
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.records.record import Record, hold_missing, spans_from

# More rows than this without an input split the record.
LONGEST_INPUT_GAP = 3


def split_at_gaps(record: Record) -> Record:
    """Hold each input over a short gap, and start afresh after a long one and at a first output."""
    inputs, rows = record.log[:, record.n_outputs :], np.arange(len(record.log))
    lacking = np.isnan(inputs).sum(axis=1) > 0
    if not lacking.any() and record.measured.all():
        return record
    hold_missing(inputs, np.zeros(record.n_inputs))
    unseen = rows - np.maximum.accumulate(np.where(lacking, -1, rows))
    restarts = np.flatnonzero((unseen[:-1] > LONGEST_INPUT_GAP) & ~lacking[1:]) + 1
    # An output that follows a guessed input would teach the guess.
    measured = record.measured & ~(lacking | np.r_[False, lacking[:-1]])[:, None]
    starts, complete = np.union1d(record.starts, restarts), np.flatnonzero(record.measured.all(axis=1))
    if len(complete):
        starts = np.union1d(
            starts, complete[np.minimum(np.searchsorted(complete, starts), len(complete) - 1)]
        )
    return replace(record, measured=measured, starts=starts)


def interpolate_outputs(record: Record) -> None:
    """Bridge missing outputs by straight lines, in place."""
    for start, stop in [] if record.measured.all() else record.stretches:
        for column in record.log[start:stop, : record.n_outputs].T:
            known = np.flatnonzero(~np.isnan(column))
            column[:] = np.interp(np.arange(len(column)), known, column[known]) if len(known) else 0.0


def predict_missing(record: Record, missing: NDArray[np.bool_], regressors: Regressors) -> None:
    """Replace bridged outputs by predictions, which unlike straight lines know nothing of what follows."""
    depth, rows = regressors.depth, record.sample(regressors.depth, 50_000)
    bounds = record.signals.span[:, : record.n_outputs].T.copy()
    for _ in range(4):
        regression = Moments.gather(regressors, record.log, record.n_outputs, [rows]).pooled()
        member = regression.member("bridge", regression.vague(), bounds)
        for start, stop in record.stretches:
            record.log[start + depth : stop, : record.n_outputs][missing[start + depth : stop]] = np.nan
            member.fill(record.log[start:stop], depth)


def align(record: Record, regressors: Regressors, may_be_nonlinear: bool) -> tuple[Record, Member | None]:
    """Move each recording to the operating point of the last, if they differ. The log is changed in place.

    Also returns the linear model that can tell the operating point of a new recording, if they did.
    """
    spans = spans_from(record.recordings, len(record.log))
    rows = record.sample(regressors.depth, 200_000)
    rows = np.concatenate(
        [b[~np.isnan(regressors.matrix(record.log, b)).any(axis=1)] for b in regressors.blocks(rows)]
        or [rows]
    )
    groups = np.split(rows, np.searchsorted(rows, record.recordings[1:]))
    spans, groups = [s for s, g in zip(spans, groups, strict=True) if len(g)], [g for g in groups if len(g)]
    if len(groups) < 2 or len(rows) < regressors.size + len(groups) + 2:
        return record, None

    size, constant = regressors.size, regressors.constant
    pooled, means = np.zeros((2, size + record.n_outputs, size + record.n_outputs)), []
    for group in groups:
        sums = Moments.gather(regressors, record.log, record.n_outputs, [group]).sums[0]
        means.append(sums[constant] / len(group))
        pooled += sums, sums - len(group) * np.outer(means[-1], means[-1])
    pooled[1, constant, constant] = len(rows)
    shared, separate = (Regression(regressors, sums) for sums in pooled)
    rivals = [shared.bic()]
    if may_be_nonlinear:
        # Recordings at different levels of one curved plant need no moving.
        tapped = regressors.matrix(record.log, rows[:: 1 + len(rows) // 4000])[:, :-1]
        curved = families.shape_polynomial(regressors, tapped, 3, min(20, len(rows) // 10))
        rivals.append(Moments.gather(curved, record.log, record.n_outputs, [rows]).pooled().bic())
    if separate.bic(extra=len(groups) - 1) >= min(rivals):
        return record, None

    member = separate.member("alignment", separate.vague())
    intercepts = [mean[size:] - member.coefficients @ mean[:size] for mean in means]
    for (start, stop), intercept in zip(spans, intercepts, strict=True):
        record.log[start:stop] -= shift_for(member, intercept - intercepts[-1], record.log.shape[1])
    record = record.restandardised()
    regression = Moments.gather(regressors, record.log, record.n_outputs, [rows]).pooled()
    return record, regression.member("alignment", regression.vague())
