"""An exponential that vectorises, for the non-positive arguments that weights need."""

import math

import numpy as np

from hedgeprobe.kernels.jit import FUSED, step

_LOG2_E = 1 / math.log(2)
# ln 2 in two parts, the first short enough that its multiples are exact.
_LN2_HIGH = 0.693145751953125
_LN2_LOW = 1.4286068203094173e-06
# Adding this rounds to an integer and leaves that integer, plus the exponent bias, in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
_UNDERFLOW = -708.0
_TAYLOR = tuple(1 / math.factorial(power) for power in range(14))


@step(math=FUSED, inline=True)
def exp_negative(x: float) -> float:
    """exp(x) for x <= 0, within two units in the last place, and exactly 0 below -708."""
    shifted = x * _LOG2_E + _ROUNDER
    whole = shifted - _ROUNDER
    r = x - whole * _LN2_HIGH - whole * _LN2_LOW
    # Estrin's scheme: a third of the latency of Horner's, which matters with few experts.
    c, r2 = _TAYLOR, r * r
    r4 = r2 * r2
    low = (c[2] + c[3] * r) + r2 * (c[4] + c[5] * r)
    middle = (c[6] + c[7] * r) + r2 * (c[8] + c[9] * r)
    high = (c[10] + c[11] * r) + r2 * (c[12] + c[13] * r)
    series = 1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))
    power_of_two = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    return series * power_of_two if x > _UNDERFLOW else 0.0
