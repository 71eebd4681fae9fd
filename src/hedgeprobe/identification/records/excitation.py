"""Inputs that cannot reveal their own effect, and outputs that never move."""

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.records.record import Record
from hedgeprobe.kernels.jit import Floats

# A pattern with less than this share of the strongest one's variance excites nothing.
FAINT = 1e-3
LAGS, SAMPLE = 6, 2000


def check_excitation(record: Record) -> tuple[NDArray[np.bool_], list[str]]:
    """Which inputs get no confident model, and a note for each finding."""
    signals, n_outputs = record.signals, record.n_outputs
    moves = signals.span[0] < signals.span[1]
    notes = [
        f"Output {name} never moves."
        for name, moved in zip(signals.outputs, moves, strict=False)
        if not moved
    ]
    inputs = record.log[:, n_outputs:].T.copy()
    inputs[np.isnan(inputs)] = 0.0
    causes = dict.fromkeys(np.flatnonzero(~moves[n_outputs:]), "never moves")
    moving = np.flatnonzero(moves[n_outputs:])
    for index in moving:
        if _patterns(inputs[index]) <= 2:
            causes[index] = "is a single sinusoid, ramp or alternation"
    if len(moving) > 1:
        variances, axes = np.linalg.eigh(np.corrcoef(inputs[moving]))
        tied = moving[(np.abs(axes[:, variances < FAINT**2]) > 0.01).any(axis=1)]
        for index in tied:
            causes[index] = (
                f"moves in step with {', '.join(signals.inputs[other] for other in tied if other != index)}"
            )
    notes += [
        f"Input {signals.inputs[index]} {cause}, so the record cannot show how the outputs respond to it."
        for index, cause in sorted(causes.items())
    ]
    return np.array([index in causes for index in range(record.n_inputs)], dtype=bool), notes


def _patterns(values: Floats) -> int:
    """How many independent patterns a signal holds, judged on its own time scale."""
    stride, thin = 1, 1 + len(values) // (5 * SAMPLE)
    variance = values[::thin].var()
    while (
        4 * LAGS * stride < len(values)
        and np.var(values[stride::thin] - values[:-stride:thin]) < variance / 4
    ):
        stride *= 2
    if len(values) < 4 * LAGS:
        return LAGS
    count = len(values) - (LAGS - 1) * stride
    rows = np.random.default_rng(0).choice(count, SAMPLE) if count > SAMPLE else np.arange(count)
    lagged = values[rows + stride * np.arange(LAGS)[:, None]]
    lagged -= lagged.mean(axis=1, keepdims=True)
    strengths = np.linalg.eigvalsh(lagged @ lagged.T)
    # The sample can miss a lone pulse altogether.
    return int((strengths > FAINT * strengths[-1]).sum()) or LAGS
