"""Maximum-length binary sequences. SciPy has them too, but scipy.signal takes most of a second to import."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.kernels.jit import Ints, driver

# The inner powers of a primitive polynomial of each degree.
_TAPS = {
    **{degree: [degree - 1] for degree in (2, 3, 4, 6, 7, 15, 22)},
    **{5: [3], 9: [5], 10: [7], 11: [9], 17: [14], 18: [11], 20: [17], 21: [19], 23: [18]},
    **{8: [7, 6, 1], 12: [11, 10, 4], 13: [12, 11, 8], 14: [13, 12, 2], 16: [15, 13, 4]},
    **{19: [18, 17, 14], 24: [23, 22, 17]},
}


def maximum_length_sequence(degree: int) -> NDArray[np.bool_]:
    """One period, which has 2**degree - 1 values."""
    sequence = np.ones(2**degree - 1, np.bool_)
    _shift(sequence, degree, np.array(_TAPS[degree]))
    return sequence


@driver
def _shift(sequence: Any, degree: int, taps: Ints) -> None:
    for t in range(len(sequence) - degree):
        feedback = sequence[t]
        for tap in taps:
            feedback ^= sequence[t + tap]
        sequence[t + degree] = feedback
