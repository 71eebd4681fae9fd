"""The default pool: a robust mean, a fading BOA, a ridge that settles and a ridge that drifts."""

from hedgeprobe.kernels.combining import boa, jury, regression
from hedgeprobe.kernels.combining.lanes import (
    LANES,
    filled,
    if_positive,
    lanes_of,
    larger,
    load,
    part,
    store,
    total,
)
from hedgeprobe.kernels.combining.losses import Goal
from hedgeprobe.kernels.combining.robust import robust_mean
from hedgeprobe.kernels.combining.rule import Fields, Row, Rule, nested, weigh_shares, width_of
from hedgeprobe.kernels.jit import Floats, step

MEAN, BOA, RIDGE, TRACKER = range(LANES)
_PRIOR = (0.3, 1.0, 2.0, 1.0)
_BOA_FADE = 0.005


@step(inline=True)
def _starts(width: int) -> tuple[int, int, int]:
    """Where the members' states begin, after the jury's."""
    tracker = jury.SIZE + boa.size(width)
    return jury.SIZE, tracker, tracker + regression.diagonal_size(width)


@step(inline=True)
def size(width: int) -> int:
    return _starts(width)[2] + regression.size(width)


@step(inline=True)
def room(width: int) -> int:
    """In order: the jury's, the completed row and its weights, three learners', the robust mean's."""
    return jury.ROOM + LANES + 10 * width


def fields(n_experts: int) -> Fields:
    at_boa, at_tracker, at_ridge = _starts(width_of(n_experts))
    return (
        nested("jury", 0, jury.fields())
        | nested("boa", at_boa, boa.fields(n_experts))
        | nested("tracker", at_tracker, regression.diagonal_fields(n_experts))
        | nested("ridge", at_ridge, regression.fields(n_experts))
    )


@step(inline=True)
def _states(state: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    at_boa, at_tracker, at_ridge = _starts(width)
    return (
        part(state, at_boa, at_tracker - at_boa),
        part(state, at_tracker, at_ridge - at_tracker),
        part(state, at_ridge, len(state) - at_ridge),
    )


@step(inline=True)
def _rooms(work: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    start, each = jury.ROOM + LANES + 3 * width, 2 * width
    return part(work, start, each), part(work, start + each, each), part(work, start + 2 * each, each)


@step(inline=True)
def _completed(work: Floats, row: Row) -> Row:
    """The row that `_complete` left in `work`."""
    width, start = len(row.values), jury.ROOM + LANES
    values, known = part(work, start, width), part(work, start + width, width)
    return Row(values, known, row.seen, row.n_seen, row.n_seen, work[jury.ROOM], row.low, row.high)


@step(inline=True)
def _complete(work: Floats, row: Row, stand_in: float) -> None:
    """Coefficients assume that every expert is there, so a missing one gets the best guess at hand."""
    blank = _completed(work, row)
    for at in range(0, len(row.values), LANES):
        known = larger(load(row.seen, at), load(row.awake, at))
        store(blank.values, at, if_positive(load(row.awake, at), load(row.values, at), known * stand_in))
        store(blank.awake, at, known)
    work[jury.ROOM] = row.mean
    if row.n_seen > row.n_awake:
        work[jury.ROOM] += (stand_in - row.mean) * (1 - row.n_awake / row.n_seen)


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    boa_state, tracker, ridge = _states(state, len(row.values))
    boa_work, tracker_work, ridge_work = _rooms(work, len(row.values))
    mixed = boa.forecast(boa_state, boa_work, row, goal)
    _complete(work, row, mixed)
    whole = _completed(work, row)
    settled = regression.forecast(ridge, ridge_work, whole, goal)
    tracked = regression.forecast(tracker, tracker_work, whole, regression.drifting(goal))
    # The first forecast is the plain mean.
    middle = robust_mean(
        part(work, len(work) - len(row.values), len(row.values)), row, min(state[jury.ROUNDS], 1.0)
    )
    prior = lanes_of(_PRIOR[MEAN], _PRIOR[BOA], _PRIOR[RIDGE], _PRIOR[TRACKER])
    return jury.verdict(
        state, work, lanes_of(middle + regression.head_start(ridge, goal), mixed, settled, tracked), prior
    )


@step(inline=True)
def weigh(state: Floats, work: Floats, row: Row, share: float, out: Floats) -> None:
    width = len(row.values)
    boa_state, tracker, ridge = _states(state, width)
    shares, whole = part(work, jury.SHARES, LANES), _completed(work, row)
    regressed, absent = part(work, jury.ROOM + LANES + 2 * width, width), filled(0.0)
    for at in range(0, width, LANES):
        store(regressed, at, filled(0.0))
    robust = part(work, len(work) - width, width)
    regression.weigh(ridge, work, whole, shares[RIDGE], regressed)
    regression.weigh(tracker, work, whole, shares[TRACKER], regressed)
    for at in range(0, width, LANES):
        awake = load(row.awake, at)
        absent += (1 - awake) * load(regressed, at)
        store(
            out, at, load(out, at) + share * awake * (load(regressed, at) + shares[MEAN] * load(robust, at))
        )
    # BOA stood in for the missing experts, so it gets their weight.
    weigh_shares(boa_state, _rooms(work, width)[0], row, share * (shares[BOA] + total(absent)), out)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    boa_state, tracker, ridge = _states(state, len(row.values))
    boa_work, tracker_work, ridge_work = _rooms(work, len(row.values))
    whole = _completed(work, row)
    jury.learn(state, work, goal, issued, outcome)
    if row.low < row.high:
        boa.learn_fading(boa_state, boa_work, row, goal, work[BOA], outcome, _BOA_FADE)
    for member in range(RIDGE, LANES):  # one call, which is compiled once
        own = (
            (ridge, ridge_work, goal)
            if member == RIDGE
            else (tracker, tracker_work, regression.drifting(goal))
        )
        regression.learn(own[0], own[1], whole, own[2], work[member], outcome)


AUTO = Rule(forecast, weigh, learn, size, room, fields)
