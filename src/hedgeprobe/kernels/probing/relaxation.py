"""Alternating directions (ADMM) on the linearised gain of a plan, under linear limits."""

import math

from hedgeprobe.kernels.jit import Floats, Ints, driver
from hedgeprobe.kernels.vectors import add_scaled, dot

_ROUNDS = 20
_STRIDE = 0.35  # of the limits' half-width, per planned value


@driver
def relax(
    plan: Floats,
    objective: tuple[Floats, Floats],
    limits: tuple[Floats, Ints, Floats, Floats, Floats],
    work: Floats,
) -> None:
    """Raise u'Qu + 2 q'u while drawing `rows @ plan` toward its bounds. The result is nearly feasible.

    `limits` is rows, the slice of each that is not zero, low, high and the inverse of rows'rows. `work` is
    three zeroed rows like low.
    """
    form, pull = objective
    rows, spans, low, high, inverse = limits
    size = len(plan)
    debts, slope, target = work[0], work[1, :size], work[2, :size]
    for done in range(_ROUNDS):
        for k in range(size):
            slope[k] = pull[k] + dot(form[k], plan)
        length = 0.0
        for k in range(size):
            length += slope[k] * dot(inverse[k], slope)
        for k in range(size):
            target[k] = _STRIDE * math.sqrt(size / length) * slope[k]
        for r in range(len(rows)):
            first, end = spans[r, 0], spans[r, 1]
            value = dot(rows[r, first:end], plan[first:end]) + debts[r]
            allowed = min(max(value, low[r]), high[r])
            debts[r] = value - allowed if done else 0.0
            add_scaled(target[first:end], allowed - debts[r], rows[r, first:end])
        for k in range(size):
            plan[k] = dot(inverse[k], target)
