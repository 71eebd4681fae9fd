"""Online ridge regression of (outcome - row mean) on (forecasts - row mean), the row mean and an intercept.

It is a Kalman filter whose noise is the recent squared error, so the coefficients have no units and the
prior needs no scale. It starts at the plain mean. With drift it tracks; without, it settles. Losses with a
kink take a Newton step on a normal approximation to the errors, whose fixed point is the right quantile.
"""

import math
from typing import NamedTuple

import numpy as np

from hedgeprobe.kernels.combining.lanes import LANES, Lanes, filled, load, part, store, total
from hedgeprobe.kernels.combining.losses import LOG, PERCENTAGE, SQUARE, Goal
from hedgeprobe.kernels.combining.rule import Fields, Row, Rule, fields_of, width_of
from hedgeprobe.kernels.jit import Floats, step

ROUNDS, NOISE, MISS, LEVEL, N_STARTED, BIAS = range(6)
_SCALARS = ("rounds", "noise", "mean_square_miss", "level", "n_started", "bias")
HEADER = 2 * LANES

# Beyond this many experts only variances are kept, so that the cost is linear.
MOST_CORRELATED = 30
_WIDEST = width_of(MOST_CORRELATED)


class Prior(NamedTuple):
    """Variances. Those of the experts' coefficients are totals, which they share."""

    experts: float
    intercept: float  # in units of the plain mean's mean square error
    level: float
    expert_drift: float  # added each round
    intercept_drift: float
    level_rounds: float  # the level is the row mean less its own mean over about this many rounds


SETTLING = Prior(4.0, 0.05, 0.05, 0.0, 0.0, 100.0)
DRIFTING = Prior(1.0, 0.3, 0.03, 0.002, 0.001, 8.0)
_NOISE_ROUNDS, _MISS_ROUNDS = 20.0, 100.0


@step(inline=True)
def diagonal_size(width: int) -> int:
    return HEADER + 2 * width


@step(inline=True)
def size(width: int) -> int:
    return HEADER + width + (width * width if width <= _WIDEST else width)


@step(inline=True)
def room(width: int) -> int:
    return 2 * width


def diagonal_fields(n_experts: int) -> Fields:
    """Features are listed as intercept, level, experts. In the state the first two take the last lanes."""
    width = width_of(n_experts)
    lanes = np.r_[width - 1, width - 2, :n_experts]
    return fields_of(n_experts, _SCALARS) | {
        "coefficients": HEADER + lanes,
        "variances": HEADER + width + lanes,
    }


def fields(n_experts: int) -> Fields:
    named, width = diagonal_fields(n_experts), width_of(n_experts)
    if width > _WIDEST:
        return named | {"covariances": np.empty(0, np.int64)}
    lanes, matrix = named["coefficients"] - HEADER, HEADER + width
    pairs = lanes[np.array(np.tril_indices(len(lanes), -1))]
    return named | {
        "variances": matrix + lanes * (width + 1),
        "covariances": matrix + pairs * width + pairs[::-1],
    }


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    """Leaves the experts' features in `work`."""
    width, sums = len(row.values), filled(0.0)
    for at in range(0, width, LANES):
        feature = load(row.awake, at) * (load(row.values, at) - row.mean)
        store(work, at, feature)
        sums += feature * load(state, HEADER + at)
    shared = state[HEADER + width - 1] + state[HEADER + width - 2] * (row.mean - state[LEVEL])
    return row.mean + (total(sums) + shared) + head_start(state, goal)


@step(inline=True)
def head_start(state: Floats, goal: Goal) -> float:
    """Where a quantile would lie if the errors were normal. The intercept corrects it."""
    return state[BIAS] + goal.normal_score * math.sqrt(state[NOISE]) if goal.normal_score else 0.0


@step(inline=True)
def drifting(goal: Goal) -> Goal:
    """The goal for a state of `diagonal_size` that tracks. It has no head start."""
    return Goal(goal.loss, goal.quantile, 0.0, goal.normal_density, goal.gradient, 1)


@step(inline=True)
def weigh(state: Floats, work: Floats, row: Row, share: float, out: Floats) -> None:
    width, sums = len(row.values), filled(0.0)
    for at in range(0, width, LANES):
        sums += load(row.awake, at) * load(state, HEADER + at)
    # The level's coefficient goes to the offset, so that the weights sum to one.
    even = (1 - total(sums)) / row.n_awake
    for at in range(0, width, LANES):
        store(out, at, load(out, at) + share * load(row.awake, at) * (load(state, HEADER + at) + even))


@step(inline=True)
def _admit(state: Floats, row: Row, prior: Prior, stride: int) -> None:
    """Give the prior variance to each feature that has none yet."""
    width = len(row.values)
    variances = state[HEADER + width :]
    if state[N_STARTED] == 0:
        variances[(width - 1) * stride], variances[(width - 2) * stride] = prior.intercept, prior.level
        state[LEVEL] = row.mean
    for k in range(width):
        if row.awake[k] and variances[k * stride] == 0:
            variances[k * stride] = prior.experts / row.n_awake
    state[N_STARTED] = row.n_seen


@step(inline=True)
def _innovation(noise: float, row: Row, goal: Goal, error: float, outcome: float) -> tuple[float, float]:
    """The error as a Gaussian filter should see it under a loss with a kink, and its variance."""
    reach, quantile = math.sqrt(noise) / goal.normal_density, goal.quantile
    pull = (quantile - (error < 0)) * reach if error else 0.0
    if goal.loss == PERCENTAGE:
        pull *= min(abs(row.mean / outcome), 4.0)
    return pull, quantile * (1 - quantile) * reach * reach


@step(inline=True)
def _centre(state: Floats, width: int, error: float) -> float:
    """Follow the mean error without intercept or head start, and give this row's distance from it."""
    centred = error + state[HEADER + width - 1] - state[BIAS]
    state[BIAS] += centred / min(state[ROUNDS] + 2, _MISS_ROUNDS)
    return centred


@step(inline=True)
def _observe(state: Floats, work: Floats, row: Row, prior: Prior, error: float, outcome: float) -> float:
    """Update the running scales, and complete the features. Returns the intercept's."""
    width, rounds = len(row.values), state[ROUNDS] + 1
    state[ROUNDS] = rounds
    state[NOISE] += (error * error - state[NOISE]) * (1 / min(rounds, _NOISE_ROUNDS))
    state[MISS] += ((outcome - row.mean) ** 2 - state[MISS]) * (1 / min(rounds, _MISS_ROUNDS))
    work[width - 1], work[width - 2] = math.sqrt(state[MISS]), row.mean - state[LEVEL]
    state[LEVEL] += work[width - 2] * (1 / min(rounds, prior.level_rounds))
    return work[width - 1]


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    """One step of the filter."""
    prior, error = DRIFTING if goal.variant else SETTLING, outcome - issued
    width = len(row.values)
    correlated = len(state) > diagonal_size(width)
    coefficients, gains = part(state, HEADER, width), part(work, width, width)
    spread, noise_before = part(state, HEADER + width, len(state) - HEADER - width), state[NOISE]
    if row.n_seen != state[N_STARTED]:
        _admit(state, row, prior, width + 1 if correlated else 1)
    centred = _centre(state, width, error + head_start(state, goal)) if goal.normal_score else error
    intercept_scale = _observe(state, work, row, prior, centred, outcome)
    pull, noise = error, state[NOISE]
    if (
        goal.loss != SQUARE and goal.loss != LOG
    ):  # a step that grew with its own error would shift the quantile
        pull, noise = _innovation(max(noise_before, noise / 4), row, goal, error, outcome)

    doubts, lengths = filled(0.0), filled(0.0)
    for at in range(0, width, LANES):
        if correlated:
            gain = _column_sums(spread, part(work, 0, width), at)
        else:
            gain = load(spread, at) * load(work, at)
        store(gains, at, gain)
        doubts += gain * load(work, at)
        lengths += load(work, at) * load(work, at)
    # The floor keeps the covariance positive when an expert is perfect.
    variance = max(noise, 1e-8 * total(lengths)) + max(total(doubts), 0.0)
    if not 1e-300 < variance < math.inf:
        return

    scale, intercept = 1 / math.sqrt(variance), coefficients[width - 1]
    stride, drift = pull * scale, prior.expert_drift / row.n_awake
    for at in range(0, width, LANES):
        gain = load(gains, at) * scale
        store(gains, at, gain)
        store(coefficients, at, load(coefficients, at) + gain * stride)
        if not correlated:
            store(spread, at, load(spread, at) - gain * gain + drift * load(row.awake, at))
    coefficients[width - 1] = intercept + gains[width - 1] * stride * intercept_scale
    if correlated:
        _subtract_outer(spread, gains)
    else:
        spread[width - 1] += prior.intercept_drift


@step(inline=True)
def _column_sums(matrix: Floats, vector: Floats, at: int) -> Lanes:
    width, even, odd = len(vector), filled(0.0), filled(0.0)
    for k in range(0, width, LANES):
        entries, start = part(vector, k, LANES), k * width + at
        even += entries[0] * load(matrix, start) + entries[2] * load(matrix, start + 2 * width)
        odd += entries[1] * load(matrix, start + width) + entries[3] * load(matrix, start + 3 * width)
    return even + odd


@step(inline=True)
def _subtract_outer(matrix: Floats, vector: Floats) -> None:
    width = len(vector)
    for k in range(0, width, LANES):
        entries = part(vector, k, LANES)
        a, b, c, d = entries[0], entries[1], entries[2], entries[3]
        for at in range(0, width, LANES):
            across, start = load(vector, at), k * width + at
            store(matrix, start, load(matrix, start) - a * across)
            store(matrix, start + width, load(matrix, start + width) - b * across)
            store(matrix, start + 2 * width, load(matrix, start + 2 * width) - c * across)
            store(matrix, start + 3 * width, load(matrix, start + 3 * width) - d * across)


RIDGE = Rule(forecast, weigh, learn, size, room, fields)
