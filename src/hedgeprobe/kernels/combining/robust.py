"""A mean that trusts a forecast less the further it lies from the others. It has nothing to learn."""

from hedgeprobe.kernels.combining.lanes import LANES, filled, larger, load, store, total
from hedgeprobe.kernels.combining.rule import Row, mix
from hedgeprobe.kernels.jit import Floats, step


@step(inline=True)
def robust_mean(shares: Floats, row: Row, strength: float) -> float:
    """Shares ~ 1 / (1 + (strength * distance from the mean / mean distance)^2)."""
    distances = filled(0.0)
    for at in range(0, len(row.values), LANES):
        distances += load(row.awake, at) * larger(
            load(row.values, at) - row.mean, row.mean - load(row.values, at)
        )
    scale = strength * row.n_awake / (total(distances) + 1e-300)
    for at in range(0, len(row.values), LANES):
        distance = load(row.awake, at) * (load(row.values, at) - row.mean) * scale
        store(shares, at, load(row.awake, at) / (1 + distance * distance))
    return mix(shares, row)
