"""What a combining rule is, and the row of forecasts that it sees."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hedgeprobe.kernels.combining.lanes import (
    LANES,
    Lanes,
    filled,
    highest,
    if_positive,
    lanes_of,
    larger,
    load,
    lowest,
    smaller,
    store,
    total,
)
from hedgeprobe.kernels.combining.losses import Goal, loss_of, slope_of
from hedgeprobe.kernels.jit import Floats, Ints, step

# Squares of anything larger overflow, so it counts as infinite.
LARGEST = 1e150
# The lanes after the last expert's are always asleep. Rules may keep something of their own in the last two.
SPARE_LANES = 2

Fields = dict[str, Ints]


class Row(NamedTuple):
    """One row's forecasts, padded to whole lanes. An expert is awake if its forecast is usable."""

    values: Floats  # 0 where asleep
    awake: Floats  # 1 or 0
    seen: Floats  # 1 for the experts that were awake in a row already learned
    n_awake: float
    n_seen: float  # awake in this row or before
    mean: float
    low: float
    high: float


class Rule(NamedTuple):
    """A rule's steps. `state` is what it has learned; `work` carries a forecast over to the other two.

    forecast(state, work, row, goal) returns the forecast and leaves `state` alone.
    weigh(state, work, row, share, out) adds `share` times each expert's weight to `out`.
    learn(state, work, row, goal, forecast, outcome) updates `state`.
    size(width) and room(width) are the lengths of `state` and `work`, for rows of that padded width.
    fields(n_experts) names the positions in `state`. A new expert only ever appends to a field, and a field
    with two rows of positions is stored twice in `state`. `start` gives the first values that are not zero.
    """

    forecast: Callable[..., float]
    weigh: Callable[..., None]
    learn: Callable[..., None]
    size: Callable[[int], int]
    room: Callable[[int], int]
    fields: Callable[[int], Fields]
    start: tuple[tuple[str, float], ...] = ()


@step(inline=True)
def width_of(n_experts: int) -> int:
    return (n_experts + SPARE_LANES + LANES - 1) // LANES * LANES


def fields_of(n_experts: int, scalars: tuple[str, ...], vectors: tuple[str, ...] = ()) -> Fields:
    """The usual layout: single numbers, padded to whole lanes, then one padded vector after another."""
    header, width = -(-len(scalars) // LANES) * LANES, width_of(n_experts)
    fields = {name: np.array([slot]) for slot, name in enumerate(scalars)}
    return fields | {name: header + at * width + np.arange(n_experts) for at, name in enumerate(vectors)}


def nested(name: str, start: int, fields: Fields) -> Fields:
    return {f"{name}.{field}": start + positions for field, positions in fields.items()}


@step(inline=True)
def _load_padded(forecasts: Floats, at: int) -> Lanes:
    left = len(forecasts) - at
    if left >= LANES:
        return load(forecasts, at)
    a = forecasts[at] if left > 0 else math.nan
    b = forecasts[at + 1] if left > 1 else math.nan
    c = forecasts[at + 2] if left > 2 else math.nan
    return lanes_of(a, b, c, math.nan)


@step(inline=True)
def read_row(forecasts: Floats, floor: float, ceiling: float, blank: Row) -> Row:
    """Fill `blank`'s arrays with the forecasts that lie strictly between two limits."""
    count, seen, sums = filled(0.0), filled(0.0), filled(0.0)
    low, high = filled(math.inf), filled(-math.inf)
    for at in range(0, len(blank.values), LANES):
        raw = _load_padded(forecasts, at)
        awake = if_positive(smaller(raw - floor, ceiling - raw), 1.0, 0.0)
        values = if_positive(awake, raw, 0.0)
        store(blank.values, at, values)
        store(blank.awake, at, awake)
        count += awake
        seen += larger(load(blank.seen, at), awake)
        sums += values
        low = smaller(if_positive(awake, raw, math.inf), low)
        high = larger(if_positive(awake, raw, -math.inf), high)
    n_awake, least, most = total(count), lowest(low), highest(high)
    mean = min(max(total(sums) / n_awake, least), most)
    return Row(blank.values, blank.awake, blank.seen, n_awake, total(seen), mean, least, most)


@step(inline=True)
def mix(shares: Floats, row: Row) -> float:
    """Scale `shares` to sum to one, or spread them evenly if all are zero, and give the weighted mean."""
    masses, sums = filled(0.0), filled(0.0)
    for at in range(0, len(row.values), LANES):
        masses += load(shares, at)
        sums += load(shares, at) * load(row.values, at)
    mass = total(masses)
    if not mass > 0:
        for at in range(0, len(row.values), LANES):
            store(shares, at, load(row.awake, at) / row.n_awake)
        return row.mean
    scale = 1 / mass
    for at in range(0, len(row.values), LANES):
        store(shares, at, load(shares, at) * scale)
    return min(max(total(sums) * scale, row.low), row.high)


@step(inline=True)
def weigh_shares(state: Floats, work: Floats, row: Row, share: float, out: Floats) -> None:
    """`weigh` for a rule whose `work` starts with its shares."""
    for at in range(0, len(row.values), LANES):
        store(out, at, load(out, at) + share * load(work, at))


@step(inline=True)
def two_vectors(width: int) -> int:
    """`room` for a rule that works with shares and losses."""
    return 2 * width


@step(inline=True)
def expert_losses(row: Row, goal: Goal, forecast: float, outcome: float, out: Floats) -> float:
    """Write each expert's loss, and return the forecast's own. On the tangent, that one is zero."""
    if goal.gradient:
        slope = slope_of(goal.loss, goal.quantile, forecast, outcome)
        for at in range(0, len(row.values), LANES):
            losses = slope * (load(row.values, at) - forecast)
            store(out, at, if_positive(load(row.awake, at), losses, 0.0))
        return 0.0
    return _plain_losses(row, goal, forecast, outcome, out)


@step
def _plain_losses(row: Row, goal: Goal, forecast: float, outcome: float, out: Floats) -> float:
    own = loss_of(goal.loss, goal.quantile, forecast, outcome)
    for k in range(len(row.values)):
        out[k] = loss_of(goal.loss, goal.quantile, row.values[k], outcome) if row.awake[k] else own
    return own


@step(inline=True)
def unit_regrets(row: Row, goal: Goal, forecast: float, outcome: float, unit: float, out: Floats) -> float:
    """Write how much less each expert lost than the forecast, in a unit that keeps their squares finite.

    The unit is the first regret that is not zero. It is returned, for the caller to keep.
    """
    own = expert_losses(row, goal, forecast, outcome, out)
    if unit == 0:
        widest = filled(0.0)
        for at in range(0, len(row.values), LANES):
            widest = larger(larger(own - load(out, at), load(out, at) - own), widest)
        unit = highest(widest) if highest(widest) > 1e-300 else 0.0
    scale = 1 / unit if unit else 0.0
    for at in range(0, len(row.values), LANES):
        store(out, at, smaller(larger((own - load(out, at)) * scale, -1e100), 1e100))
    return unit
