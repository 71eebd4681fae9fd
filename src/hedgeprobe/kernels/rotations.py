"""Joint diagonalisation of symmetric matrices by Jacobi rotations (Cardoso and Souloumiac, 1993)."""

import math

from hedgeprobe.kernels.jit import SUMS, Floats, driver, step

SMALLEST_ANGLE = 1e-8


@step(math=SUMS)
def _best_angle(matrices: Floats, p: int, q: int) -> float:
    """The turn in the plane (p, q) that leaves the least off the diagonals."""
    along = across = 0.0
    for k in range(matrices.shape[2]):
        difference = matrices[p, p, k] - matrices[q, q, k]
        total = matrices[p, q, k] + matrices[q, p, k]
        along += difference**2 - total**2
        across += 2 * difference * total
    return math.atan2(across, along) / 4


@step
def _turn(first: Floats, second: Floats, cosine: float, sine: float) -> None:
    for k in range(len(first)):
        first[k], second[k] = cosine * first[k] + sine * second[k], cosine * second[k] - sine * first[k]


@driver
def diagonalise(matrices: Floats, rotation: Floats, sweeps: int) -> bool:
    """Turn each `matrices[:, :, k]` to R N R', and `rotation` by R too. Says whether the angles settled."""
    size = len(rotation)
    for _ in range(sweeps):
        settled = True
        for p in range(size):
            for q in range(p + 1, size):
                angle = _best_angle(matrices, p, q)
                if abs(angle) < SMALLEST_ANGLE:
                    continue
                settled = False
                cosine, sine = math.cos(angle), math.sin(angle)
                _turn(rotation[p], rotation[q], cosine, sine)
                for j in range(size):
                    _turn(matrices[p, j], matrices[q, j], cosine, sine)
                for i in range(size):
                    _turn(matrices[i, p], matrices[i, q], cosine, sine)
        if settled:
            return True
    return False
