"""Sums over vectors, for kernels that may not allocate."""

from hedgeprobe.kernels.jit import SUMS, Floats, step


@step(math=SUMS, inline=True)
def dot(left: Floats, right: Floats) -> float:
    """The inner product over the length of `left`."""
    total = 0.0
    for index in range(left.size):
        total += left[index] * right[index]
    return total


@step(math=SUMS)
def add_scaled(total: Floats, scale: float, values: Floats) -> None:
    for index in range(values.size):
        total[index] += scale * values[index]
