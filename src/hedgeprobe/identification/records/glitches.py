"""Logged values that no plant produced: lone absurd samples, and short runs of a sentinel such as -999.

The tests are heuristics, and lean towards believing the log.
"""

import numpy as np

from hedgeprobe.kernels.jit import Floats, Ints

LONGEST_RUN = 5
WINDOW = 2 * LONGEST_RUN + 1
# A spike stands this many usual jumps from its neighbours, and this many of the largest jump elsewhere.
UNUSUAL, ABSURD = 10.0, 4.0
# An input's spike is doubted only if it is this many times the range of its other values.
WILD = 10.0
# The most rows by which an output may trail the move that it answers.
LONGEST_WAIT = 300
# Like moves are sought within this many rows of a spike, so that time stays linear in the rows.
NEARBY = 3000
_NONE: Ints = np.empty(0, dtype=np.int64)


def find_glitches(log: Floats, n_outputs: int, starts: Ints) -> dict[int, Ints]:
    """The rows of each column's glitches. `starts` holds the first row of each unbroken stretch."""
    found, wait = {}, min(len(log) // 5, LONGEST_WAIT)
    spikes = [_spikes(column, starts, 0.5 if k < n_outputs else WILD) for k, column in enumerate(log.T)]
    if not any(spikes):
        return {}
    outputs = log[:, :n_outputs].copy()
    moves = np.column_stack([_moves(column) for column in log.T])
    for column, runs in enumerate(spikes[:n_outputs]):
        runs = [run for run in runs if not _is_caused(run, moves[:, column], moves[:, n_outputs:], wait)]
        if runs:
            found[column] = np.concatenate(runs)
            outputs[found[column], column] = np.nan
    for column, runs in enumerate(spikes[n_outputs:], n_outputs):
        # At either end of the record, a spike may be one side of a step.
        runs = [run for run in runs if run[0] > 0 and run[-1] < len(log) - 1]
        if runs and not _are_answered(runs, outputs, wait):
            found[column] = np.concatenate(runs)
    return found


def without_glitches(log: Floats, n_outputs: int) -> Floats:
    """Unbroken rows with NaN for their outputs' glitches. It is `log` itself if there are none."""
    found = {k: rows for k, rows in find_glitches(log, n_outputs, _NONE).items() if k < n_outputs}
    log = log.copy() if found else log
    for column, rows in found.items():
        log[rows, column] = np.nan
    return log


def describe(name: str, is_output: bool, rows: Ints, values: Floats, dropped: bool) -> str:
    places = [f"{value:.4g} in row {row + 1}" for row, value in zip(rows[:3], values, strict=False)]
    listed = ", ".join(places + [f"and {len(rows) - 3:,} more"] * (len(rows) > 3))
    finding = (
        f"Output {name} has spikes that no input explains"
        if is_output
        else f"Input {name} has spikes that no output answers"
    )
    action = "They count as missing." if dropped else "They were fitted as logged; mark glitches with NaN."
    return f"{finding} ({listed}). {action}"


def _spikes(column: Floats, starts: Ints, ranges: float) -> list[Ints]:
    """Short runs of rows that leave the signal abruptly, by `ranges` times its range, and come back."""
    if len(column) < 2 * WINDOW:
        return []
    jumps = np.abs(np.diff(column))
    sample = jumps[:: len(jumps) // 2000 | 1]
    sample = sample[sample > 0]
    if not len(sample):
        return []
    # A short record's usual jump must leave room for a few glitches.
    rank = max(min(9 * len(sample) // 10, len(sample) - 7), len(sample) // 2)
    bar = UNUSUAL * np.partition(sample, rank)[rank]
    if jumps.max() <= bar:  # a missing value makes this false
        return []

    rows = np.flatnonzero(~np.isnan(column))
    values, stretch = column[rows], np.searchsorted(starts, rows, "right")
    departures = _departures(values, stretch, bar)
    odd = departures > bar
    if not odd.any():
        return []
    ordinary, stretch_of = values[~odd], stretch[~odd]
    largest = np.abs(np.diff(ordinary))[np.diff(stretch_of) == 0].max(initial=0)
    labels, firsts = np.unique(stretch_of, return_index=True)
    widths = np.maximum.reduceat(ordinary, firsts) - np.minimum.reduceat(ordinary, firsts)
    spans = dict(zip(labels, widths, strict=True))
    places, runs = np.flatnonzero(odd), []
    for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
        # A run that tails off is a transient.
        least = max(ABSURD * largest, ranges * spans.get(stretch[run[0]], np.inf), departures[run].max() / 3)
        if len(run) <= LONGEST_RUN and departures[run].min() > least:
            runs.append(rows[run])
    return runs


def _departures(values: Floats, stretch: Ints, bar: float) -> Floats:
    """How far each value near a jump above `bar` lies from the median around it. The rest get 0."""
    jumps = np.flatnonzero(np.abs(np.diff(values)) > bar)
    near = np.unique(np.clip(jumps[:, None] + np.arange(-LONGEST_RUN, LONGEST_RUN + 1), 0, len(values) - 1))
    first, stop = (np.searchsorted(stretch, stretch[near], side) for side in ("left", "right"))
    roomy = stop - first >= WINDOW
    near, first = near[roomy], np.clip(near - LONGEST_RUN, first, stop - WINDOW)[roomy]
    departures = np.zeros(len(values))
    departures[near] = np.abs(values[near] - np.median(values[first[:, None] + np.arange(WINDOW)], axis=1))
    return departures


def _moves(column: Floats) -> Floats:
    """Each value less the last one measured before it, or 0 where either is missing."""
    rows, moves = np.flatnonzero(~np.isnan(column)), np.zeros(len(column))
    moves[rows[1:]] = np.diff(column[rows])
    return moves


def _is_caused(run: Ints, jumps: Floats, moves: Floats, wait: int) -> bool:
    """Whether a large move of an input came before a spike, and most such moves are answered alike."""
    row = int(run[0] or run[-1] + 1)
    start = max(row - NEARBY, 0)
    jumps, moves, row = jumps[start : row + NEARBY], moves[start : row + NEARBY], row - start
    first = max(row - wait, 0)
    for move in moves.T:
        for signed in (move, -move):
            half = signed[first : row + 1].max() / 2
            if half <= 0:
                continue
            alike = np.flatnonzero(signed >= half)
            lags = row - alike[(first <= alike) & (alike <= row)]
            answers = jumps[np.minimum(alike[:: 1 + len(alike) // 50, None] + lags, len(jumps) - 1)]
            if ((np.abs(answers) >= abs(jumps[row]) / 5).mean(axis=0) > 0.5).any():
                return True
    return False


def _are_answered(runs: list[Ints], outputs: Floats, wait: int) -> bool:
    """Whether an output jumps or swings further after an input's spikes than at other times."""
    after = np.zeros(len(outputs), dtype=bool)
    for run in runs:
        after[max(run[0] - 1, 0) : run[-1] + wait] = True
    if after.mean() > 0.8:  # too few other rows to tell
        return True
    edges, sizes = np.r_[0, np.flatnonzero(np.diff(after)) + 1], np.zeros((2, 2, outputs.shape[1]))
    for side, piece in zip(after[edges].astype(int), np.split(outputs, edges[1:]), strict=True):
        jump = np.fmax.reduce(np.abs(np.diff(piece, axis=0)), initial=0)
        sizes[side] = np.fmax(sizes[side], [jump, np.fmax.reduce(piece) - np.fmin.reduce(piece)])
    return bool((sizes[1] > 1.4 * sizes[0]).any())
