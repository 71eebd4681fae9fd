"""Free runs and predictions on a caller's data, in the caller's units."""

from numbers import Integral
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.identification.analysis import responses
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.members.dynamics import shift_for
from hedgeprobe.identification.members.member import SETTLING_ROWS, Member
from hedgeprobe.identification.mixing.ensemble import Ensemble, padded
from hedgeprobe.identification.records.glitches import without_glitches
from hedgeprobe.identification.records.record import hold_missing
from hedgeprobe.identification.records.signals import Signals
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_count

MAX_STEPS = 10_000_000


def future_log(signals: Signals, u: Any) -> Floats:
    """The rows to simulate. A model without inputs takes their number."""
    if not signals.inputs and isinstance(u, Integral):
        u = np.empty((as_count(u, "The number of rows", 0, MAX_STEPS), 0))
    elif not signals.inputs and u is None:
        raise InputError(
            "The model has no inputs, so give the number of rows: simulate(100, past=(None, y))."
        )
    log = signals.log(u, None)
    if np.isnan(inputs := log[:, len(signals.outputs) :]).any():
        row, column = np.argwhere(np.isnan(inputs))[0]
        raise InputError(f"Input {signals.inputs[column]} is missing in row {row + 1} of those to simulate.")
    return log


def with_past(outcome: Outcome, ensemble: Ensemble, log: Floats, past: Any) -> tuple[Floats, int, Floats]:
    """The log after padding and the measured `past`, where it now starts, and its recording's offset."""
    if past is not None and not (isinstance(past, tuple | list) and len(past) == 2 and past[1] is not None):
        raise InputError("past must be a pair (u, y): the measured rows just before these.")
    depth, n_outputs = ensemble.depth, ensemble.n_outputs
    before = log[:0] if past is None else outcome.signals.log(past[0], past[1], depth + SETTLING_ROWS)
    before = before if outcome.fixed else without_glitches(before, n_outputs)
    offset = np.zeros(log.shape[1])
    if not len(before):
        return np.concatenate([ensemble.rest[None].repeat(depth, axis=0), log]), depth, offset[:n_outputs]
    before = padded(before, depth)
    if (missing := np.isnan(before[depth:])).any():
        seen = np.flatnonzero(~missing[:, :n_outputs].all(axis=1))
        if not len(seen):
            raise InputError(f"The last {len(missing)} rows of past hold no measured output.")
        hold_missing(before[:, n_outputs:], ensemble.rest[n_outputs:])
        hold_missing(before[: depth + seen[0]], np.nan_to_num(before[depth + seen[0]]))
    log = np.concatenate([before, log])
    if outcome.aligner is not None:
        offset = _offset(outcome.aligner, log[: len(before)], depth)
        log -= offset
    return log, len(before), offset[:n_outputs]


def _offset(aligner: Member, log: Floats, first: int) -> Floats:
    """How far a recording lies from the fit's operating point, judged by its rows from `first` on."""
    rows = np.arange(max(first, aligner.regressors.depth), len(log))
    # Padding stands in for unknown lags only when nothing else is known.
    rows = rows[min(aligner.regressors.depth, max(len(rows) - 3, 0)) :]
    errors = log[rows[:, None], aligner.columns] - aligner.one_step(log, rows)
    errors = errors[~np.isnan(errors).any(axis=1)]
    return shift_for(aligner, errors.sum(axis=0) / max(len(errors), 1), log.shape[1])


def strays(outcome: Outcome, log: Floats) -> list[str]:
    """The inputs that the fit could not learn about, and that `log` takes beyond their range there."""
    signals = outcome.signals
    return [
        signals.names[column]
        for column in len(signals.outputs) + np.flatnonzero(outcome.unexcited)
        if (
            (log[:, column] < signals.span[0, column] - 1e-9)
            | (log[:, column] > signals.span[1, column] + 1e-9)
        ).any()
    ]


def simulation_half_width(
    outcome: Outcome, ensemble: Ensemble, run: tuple[Floats, int], recent_error: Floats, level: float
) -> Floats:
    """Half a band for measured outputs: the errors on held-out rows, and the members' uncertainty."""
    (log, first), z = run, responses.normal_quantile(level)
    scale = outcome.signals.scale[: ensemble.n_outputs]

    def simulated(member: Member) -> Floats:
        return member.simulate(log, first, ensemble.depth)

    seen = np.fmax(outcome.held_out.error_at(level) / scale, z * recent_error)
    noise = np.maximum(seen, z * responses.noise_spread(responses.linearised(ensemble), len(log) - first))
    deviation = responses.deviation_of(
        ensemble, simulated, ensemble.simulate(log.copy(), first), directions=12
    )
    return np.hypot(noise, z * deviation)


def predict(outcome: Outcome, ensemble: Ensemble, log: Floats, past: Any, steps: int) -> Floats:
    """Each row from the outputs up to `steps` rows before it."""
    n_outputs = ensemble.n_outputs
    log, first, offset = with_past(outcome, ensemble, log, past)
    hold_missing(log[:, n_outputs:], log[0, n_outputs:])
    unseen = min(steps, len(log) - first)
    predictions = (
        ensemble.predict(padded(log, unseen), first + unseen, unseen) if unseen else log[:0, :n_outputs]
    )
    if first == ensemble.depth and len(log) > first + unseen and not np.isnan(log[first]).any():
        # Once the first row has been seen, it stands for the unknown past better than the rest point does.
        early = padded(log[first : 2 * (first + unseen)], first + unseen)
        again = ensemble.predict(early, first + 2 * unseen, unseen)
        predictions[unseen : unseen + len(again)] = again
    if outcome.aligner is not None and past is None:
        predictions += _running_bias(log[first:, :n_outputs] - predictions, first + unseen, unseen)
    return predictions + offset


def _running_bias(errors: Floats, skipped: int, steps: int) -> Floats:
    """The recording's offset, as the mean of the errors that were known `steps` rows before each row."""
    known = ~np.isnan(errors)
    known[:skipped] = False
    means = np.where(known, errors, 0.0).cumsum(axis=0) / np.maximum(known.cumsum(axis=0), 1)
    return np.pad(means, ((steps, 0), (0, 0)))[: len(errors)]
