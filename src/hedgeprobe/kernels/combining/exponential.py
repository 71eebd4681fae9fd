"""Exponential weights, four at a time."""

import math

from hedgeprobe.kernels.combining.lanes import Lanes, if_positive, low_bits_as_exponent
from hedgeprobe.kernels.jit import step

_LN2 = math.log(2)
# Adding this rounds to an integer, and leaves that integer plus the exponent's bias in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# Weights this small matter to no sum, and products of smaller ones would underflow.
_NEGLIGIBLE = 200.0


@step(inline=True)
def decay(x: Lanes) -> Lanes:
    """exp(-x) for x > -700, to 14 digits. It is exactly 1 at 0, and exactly 0 from 200 on and at NaN."""
    shifted = _ROUNDER - x * (1 / _LN2)
    r = (_ROUNDER - shifted) * _LN2 - x
    # Pade's (5, 5) approximant for |r| <= ln 2 / 2 takes half the operations of a polynomial.
    r2 = r * r
    even, odd = 30240.0 + r2 * (3360.0 + r2 * 30.0), r * (15120.0 + r2 * (420.0 + r2))
    return if_positive(_NEGLIGIBLE - x, (even + odd) / (even - odd) * low_bits_as_exponent(shifted), 0.0)
