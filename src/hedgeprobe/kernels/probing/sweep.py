"""The sweep operator, which inverts a symmetric matrix one variable at a time (Goodnight, 1979)."""

from typing import Any

from hedgeprobe.kernels.jit import FUSED, Floats, step


@step(math=FUSED)
def toggle(table: Floats, chosen: Any, k: int) -> None:
    """Sweep variable k in or out. The block of the chosen variables holds minus its inverse."""
    pivot = table[k, k]
    sign = -1.0 if chosen[k] else 1.0
    source = table[k]
    # Apart from row k, or the compiler sees an overlap and does not vectorise.
    for first, end in ((0, k), (k + 1, len(table))):
        for p in range(first, end):
            ratio = source[p] / pivot
            target = table[p]
            for q in range(len(table)):
                target[q] -= ratio * source[q]
            target[k] = sign * ratio
    for p in range(len(table)):
        source[p] = table[p, k]
    table[k, k] = -1.0 / pivot
    chosen[k] = 1 - chosen[k]
