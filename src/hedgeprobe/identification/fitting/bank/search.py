"""Identification with nothing to tune: fit many members, try each on held-out rows, and weigh them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgeprobe.identification.fitting import repairs
from hedgeprobe.identification.fitting.bank.equation_members import (
    earlier,
    growth_of,
    linear_recipes,
    nonlinear_recipes,
)
from hedgeprobe.identification.fitting.bank.free_run_members import FreeRunSearch
from hedgeprobe.identification.fitting.bank.structure import dead_times, most_lags
from hedgeprobe.identification.fitting.folds import Candidate, Folds, horizon_for
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.fitting.residuals import held_out_from
from hedgeprobe.identification.members.features import feature_map
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import arx
from hedgeprobe.identification.mixing.ensemble import Ensemble, Weights
from hedgeprobe.identification.mixing.tracking import Tracker
from hedgeprobe.identification.mixing.weighting import favouring, weigh
from hedgeprobe.identification.records.excitation import check_excitation
from hedgeprobe.identification.records.record import Record, too_short
from hedgeprobe.kernels.jit import Floats, Ints

Progress = Callable[[float, float], None]


def rows_needed(n_signals: int) -> int:
    return 12 + 4 * n_signals


def fit_bank(
    record: Record, features: Any = None, progress: Progress = lambda done, total: None
) -> tuple[Outcome, Tracker]:
    needed = rows_needed(record.log.shape[1])
    if len(record.log) < needed:
        raise too_short(record, needed, len(record.log))
    unexcited, notes = check_excitation(record)
    notes += record.notes
    record, paths, aligner = _prepared(record, needed)
    delays, stages = paths.min(axis=0), 3 + record.n_outputs
    folds = Folds(record, min(record.deepest, 20 + delays.max(initial=0)))
    progress(1, stages)

    recipes = list(linear_recipes(folds, delays))
    seeds = [0, min(4, len(recipes) - 1)]  # the ARX by BIC, and about ten lags under a decaying prior
    growth = growth_of([recipes[index].member() for index in seeds])
    if growth > 1:
        folds = Folds(record, folds.lead, horizon_for(growth))
        notes.append(
            f"The plant is unstable (a pole has size {growth:.4g}), so a long free run diverges. "
            f"Free runs were judged over {folds.horizon} rows."
        )
    candidates = [recipe.candidate(folds, stable=growth == 1) for recipe in recipes]
    guides = [min(candidates, key=lambda each: each.mean_square[k]) for k in range(record.n_outputs)]
    progress(2, stages)

    # Inputs too poor to show linear dynamics would let a nonlinear member fit anything.
    curved = features is not None or not record.n_inputs or not unexcited.all()
    if curved:
        mapped = None if features is None else feature_map(features, record)
        candidates += [
            recipe.candidate(folds, stable=False) for recipe in nonlinear_recipes(folds, delays, mapped)
        ]
    rivals = np.min([candidate.mean_square for candidate in candidates], axis=0)
    driven = np.less(*record.signals.span[:, record.n_outputs :]).any()
    for column, guide in enumerate(guides if growth == 1 and driven else []):
        progress(3 + column, stages)
        search = FreeRunSearch(folds, column, paths[column], guide)
        candidates += search.linear()
        candidates += search.nonlinear(rivals[column]) if curved else []

    simulation, far, free_run = _weigh(folds, candidates, [each.free_run for each in candidates])
    prediction, near, one_step = _weigh(folds, candidates, [each.one_step for each in candidates])
    kept = np.union1d(np.flatnonzero(np.hstack([*simulation, *prediction]).any(axis=1)), seeds)
    simulation, prediction = (
        Weights(both.overall[kept], both.linear[kept]) for both in (simulation, prediction)
    )
    ensemble = Ensemble(
        [candidates[index].member for index in kept],
        simulation,
        prediction,
        record.signals.span,
        np.array([far, near]),
        growth == 1,
    )
    outcome = Outcome(
        record.signals,
        held_out_from(folds, folds.rows, free_run, one_step),
        unexcited,
        notes,
        False,
        aligner,
        record.log[:0].copy(),
    )
    return outcome, Tracker.after(
        record, ensemble, [candidates[index].member for index in seeds], fixed=False
    )


def _prepared(record: Record, needed: int) -> tuple[Record, Ints, Member | None]:
    """The record without gaps or offsets between recordings, each path's dead time, and the aligner."""
    missing = np.isnan(record.log[:, : record.n_outputs])
    record = repairs.split_at_gaps(record)
    if len(record.rows(1)) + 1 < needed:
        raise too_short(record, needed, len(record.rows(1)) + 1)
    repairs.interpolate_outputs(record)
    paths, aligner = dead_times(record), None
    first, lags = earlier(paths.min(axis=0), 1), most_lags(record, 8, 8)
    regressors = arx(record.n_outputs, record.n_inputs, lags, lags, first)
    if len(record.recordings) > 1:
        record, aligner = repairs.align(record, regressors, may_be_nonlinear=True)
    if missing.any():
        repairs.predict_missing(record, missing, regressors)
    return record, dead_times(record) if aligner or missing.any() else paths, aligner


def _weigh(
    folds: Folds, candidates: list[Candidate], errors: list[Floats | None]
) -> tuple[Weights, Floats, Floats]:
    """The weights, the reach and the mix's held-out errors, from the candidates that have `errors`."""
    weights, weighings = Weights(*np.zeros((2, len(candidates), folds.record.n_outputs))), []
    for output in range(folds.record.n_outputs):
        entered = {
            index: each[:, candidate.member.columns.searchsorted(output)]
            for index, (candidate, each) in enumerate(zip(candidates, errors, strict=True))
            if each is not None and output in candidate.member.columns
        }
        places, linear = list(entered), np.array([candidates[index].member.is_linear for index in entered])
        table, fold_of = np.array(list(entered.values())).T, folds.fold_of(folds.rows)
        weighing = weigh(table, fold_of, linear)
        for place in np.flatnonzero([candidates[index].favoured for index in places]):
            weighing = favouring(weighing, int(place), table[:, place], fold_of)
        weighings.append(weighing)
        weights.overall[places, output], weights.linear[places, output] = weighing[:2]
    return (
        weights,
        np.array([each.reach for each in weighings]),
        np.transpose([each.errors for each in weighings]),
    )
