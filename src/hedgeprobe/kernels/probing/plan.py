"""Local search for the inputs over a horizon that maximise u'Qu + 2 q'u within the limits.

A plan has one row per input and one column per step. `bounds` has one row per input: lowest, highest,
largest step, and the input before the plan. `responses[output, input, lag]` are the impulse responses of
the limited outputs, and `room[side, output, step]` is how far each may still fall (0) or rise (1).
"""

from hedgeprobe.kernels.jit import FUSED, SUMS, Floats, driver, step

_SWEEPS = 3


@driver
def sum_over_time(products: Floats, horizon: int) -> None:
    """From products of impulse responses at reversed lags to Q, by summing back along each diagonal."""
    size = len(products)
    for row in range(size - 1, -1, -1):
        if (row + 1) % horizon:
            for first in range(0, size, horizon):
                target, source = products[row, first:], products[row + 1, first + 1 :]
                for column in range(horizon - 1):
                    target[column] += source[column]


@driver
def follow(plan: Floats, max_step: Floats, previous: Floats) -> None:
    """Replace wanted inputs by the nearest that the largest step allows, in order of time."""
    for j in range(len(plan)):
        largest, value = max_step[j], previous[j]
        for t in range(plan.shape[1]):
            value = min(max(plan[j, t], value - largest), value + largest)
            plan[j, t] = value


@step(math=FUSED)
def _add_effect(effect: Floats, responses: Floats, j: int, t: int, change: float) -> None:
    for i in range(len(effect)):
        target, source = effect[i, t:], responses[i, j]
        for lag in range(len(target)):
            target[lag] += change * source[lag]


@step
def _affordable(effect: Floats, room: Floats) -> float:
    """The largest share, up to 1, of this effect on the outputs that there is room for."""
    share = 1.0
    for i in range(len(effect)):
        for t in range(effect.shape[1]):
            size = abs(effect[i, t])
            left = max(room[1 if effect[i, t] > 0 else 0, i, t], 0.0)
            if share * size > left:
                share = left / size
    return share


@step
def _spend(effect: Floats, room: Floats, share: float) -> None:
    for i in range(len(effect)):
        for t in range(effect.shape[1]):
            room[0, i, t] += share * effect[i, t]
            room[1, i, t] -= share * effect[i, t]
            effect[i, t] = 0.0


@step(math=FUSED)
def _move(plan: Floats, slope: Floats, curvature: Floats, j: int, t: int, change: float) -> None:
    plan[j, t] += change
    source = curvature[j * plan.shape[1] + t]
    for k in range(len(slope)):
        slope[k] += change * source[k]


@step
def _push(inputs: Floats, bounds: Floats, first: int, level: float, change: Floats) -> bool:
    """The change that takes a window as near to a level as the steps into and out of it allow."""
    length, largest = len(change), bounds[2]
    before = inputs[first - 1] if first else bounds[3]
    moves = False
    for k in range(length):
        value = min(max(level, before - (k + 1) * largest), before + (k + 1) * largest)
        if first + length < len(inputs):
            after = inputs[first + length]
            value = min(max(value, after - (length - k) * largest), after + (length - k) * largest)
        change[k] = value - inputs[first + k]
        moves |= abs(change[k]) > 1e-9 * (bounds[1] - bounds[0])
    return moves


@step(math=SUMS)
def _gains(slope: Floats, curvature: Floats, offset: int, change: Floats) -> tuple[float, float]:
    """A share a of the change adds a x the first figure + a^2 x the second to the objective."""
    linear = quadratic = 0.0
    for k in range(len(change)):
        if change[k] != 0.0:
            linear += 2 * change[k] * slope[offset + k]
            source = curvature[offset + k, offset:]
            total = 0.0
            for other in range(len(change)):
                total += source[other] * change[other]
            quadratic += change[k] * total
    return linear, quadratic


@driver
def approach(plan: Floats, wanted: Floats, responses: Floats, room: Floats, effect: Floats) -> None:
    """Move the whole plan toward another, as far as the outputs have room."""
    for j in range(len(plan)):
        for t in range(plan.shape[1]):
            _add_effect(effect, responses, j, t, wanted[j, t] - plan[j, t])
    share = _affordable(effect, room)
    _spend(effect, room, share)
    for j in range(len(plan)):
        for t in range(plan.shape[1]):
            plan[j, t] += share * (wanted[j, t] - plan[j, t])


@driver
def climb(
    plan: Floats,
    bounds: Floats,
    objective: tuple[Floats, Floats],
    outputs: tuple[Floats, Floats, Floats],
    scratch: Floats,
) -> None:
    """Push windows of the plan to either limit while that helps. Windows run up to the scratch's length.

    `objective` is Q and the slope Q plan + q. `outputs` is responses, room and zeroed scratch.
    """
    curvature, slope = objective
    responses, room, effect = outputs
    horizon = plan.shape[1]
    for _ in range(_SWEEPS):
        improved = False
        length = len(scratch)
        while length:
            for first in range(0, horizon, max(length // 2, 1)):
                change = scratch[: min(length, horizon - first)]
                for choice in range(2 * len(plan)):
                    j = choice // 2
                    if not _push(plan[j], bounds[j], first, bounds[j, choice % 2], change):
                        continue
                    linear, quadratic = _gains(slope, curvature, j * horizon + first, change)
                    if not linear + quadratic > 0:
                        continue
                    for k in range(len(change)):
                        _add_effect(effect, responses, j, first + k, change[k])
                    share = _affordable(effect, room)
                    if not linear + share * quadratic > 0:
                        share = 0.0
                    _spend(effect, room, share)
                    if share > 0:
                        improved = True
                        for k in range(len(change)):
                            _move(plan, slope, curvature, j, first + k, share * change[k])
            length //= 2
        if not improved:
            break
