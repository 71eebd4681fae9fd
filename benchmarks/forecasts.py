"""Made-up forecasts of any size, for timing."""

import numpy as np
import polars as pl


def sample(n_rows, n_experts, missing=0.0):
    """Values in [0, 1], which every rule and loss takes. A third of the experts are good."""
    random = np.random.default_rng(0)
    y = random.uniform(0.4, 0.6, n_rows)
    X = random.random((n_rows, n_experts))
    X -= 0.5
    X *= np.where(np.arange(n_experts) % 3, 0.7, 0.05)
    X += y[:, None]
    if missing:
        X[:, 1:][random.random((n_rows, n_experts - 1)) < missing] = np.nan
    return X, y


def panel(n_series, n_days, n_experts, missing=0.0):
    X, y = sample(n_series * n_days, n_experts, missing)
    ids = pl.Series([f"item{number}" for number in range(n_series)]).gather(np.arange(len(y)) // n_days)
    days = pl.Series(np.tile(np.arange(n_days, dtype=np.int32), n_series)).cast(pl.Date)
    return pl.DataFrame({"series": ids, "time": days, "y": y} | {f"m{k}": X[:, k] for k in range(n_experts)})
