"""The pool of plain shares: the mean, a slowly fading MLpol, and BOA with a long memory and a short one."""

from hedgeprobe.kernels.combining import boa, jury, mlpol
from hedgeprobe.kernels.combining.lanes import LANES, lanes_of, load, part, store
from hedgeprobe.kernels.combining.losses import Goal
from hedgeprobe.kernels.combining.rule import Fields, Row, Rule, nested, weigh_shares, width_of
from hedgeprobe.kernels.jit import Floats, step

MEAN, MLPOL, LONG_BOA, SHORT_BOA = range(LANES)
_PRIOR = (0.02, 4.0, 1.0, 1.0)
_FADES = (0.0, 0.005, 0.0, 0.03)


@step(inline=True)
def _start(member: int, width: int) -> int:
    return jury.SIZE + (member - MLPOL) * boa.size(width)


@step(inline=True)
def size(width: int) -> int:
    return _start(LANES, width)


@step(inline=True)
def room(width: int) -> int:
    return jury.ROOM + 6 * width


def fields(n_experts: int) -> Fields:
    width = width_of(n_experts)
    return (
        nested("jury", 0, jury.fields())
        | nested("mlpol", _start(MLPOL, width), mlpol.fields(n_experts))
        | nested("long_boa", _start(LONG_BOA, width), boa.fields(n_experts))
        | nested("short_boa", _start(SHORT_BOA, width), boa.fields(n_experts))
    )


@step(inline=True)
def _member(state: Floats, work: Floats, member: int, width: int) -> tuple[Floats, Floats]:
    own_work = part(work, jury.ROOM + (member - MLPOL) * 2 * width, 2 * width)
    return part(state, _start(member, width), boa.size(width)), own_work


@step(inline=True)
def forecast(state: Floats, work: Floats, row: Row, goal: Goal) -> float:
    width = len(row.values)
    polynomial = mlpol.forecast(*_member(state, work, MLPOL, width), row, goal)
    long = boa.forecast(*_member(state, work, LONG_BOA, width), row, goal)
    short = boa.forecast(*_member(state, work, SHORT_BOA, width), row, goal)
    prior = lanes_of(_PRIOR[MEAN], _PRIOR[MLPOL], _PRIOR[LONG_BOA], _PRIOR[SHORT_BOA])
    pooled = jury.verdict(state, work, lanes_of(row.mean, polynomial, long, short), prior)
    return min(max(pooled, row.low), row.high)


@step(inline=True)
def weigh(state: Floats, work: Floats, row: Row, share: float, out: Floats) -> None:
    width, shares = len(row.values), part(work, jury.SHARES, LANES)
    for at in range(0, width, LANES):
        store(out, at, load(out, at) + share * shares[MEAN] / row.n_awake * load(row.awake, at))
    for member in range(MLPOL, LANES):
        own_state, own_work = _member(state, work, member, width)
        weigh_shares(own_state, own_work, row, share * shares[member], out)


@step(inline=True)
def learn(state: Floats, work: Floats, row: Row, goal: Goal, issued: float, outcome: float) -> None:
    if row.low == row.high:
        return
    jury.learn(state, work, goal, issued, outcome)
    own_state, own_work = _member(state, work, MLPOL, len(row.values))
    mlpol.learn_fading(own_state, own_work, row, goal, work[MLPOL], outcome, _FADES[MLPOL])
    for member in range(LONG_BOA, LANES):
        own_state, own_work = _member(state, work, member, len(row.values))
        boa.learn_fading(own_state, own_work, row, goal, work[member], outcome, _FADES[member])


CONVEX = Rule(forecast, weigh, learn, size, room, fields)
