"""river's combiner, which several benchmarks measure against."""

import numpy as np
from river import base, ensemble

from benchmarks.timing import best_time


class _Column(base.Regressor):
    """An expert whose forecast is already in the row."""

    def __init__(self, column):
        self.column = column

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.column]


def river_seconds(forecasts, outcomes):
    """What `EWARegressor` takes to forecast and learn every row, scaled up from the first 50,000 values."""
    n_rows, n_experts = forecasts.shape
    rows = [dict(enumerate(row)) for row in forecasts[: max(50_000 // n_experts, 1)].tolist()]

    def run():
        model = ensemble.EWARegressor([_Column(k) for k in range(n_experts)], learning_rate=0.01)
        # This one call gives the forecast and learns, which is the quickest way through river.
        return [
            model.learn_predict_one(x, y) for x, y in zip(rows, outcomes[: len(rows)].tolist(), strict=True)
        ]

    assert np.isfinite(run()).all()
    return best_time(run, 3) * n_rows / len(rows)
