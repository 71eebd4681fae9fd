"""river's combiner, which several benchmarks measure against. As a command, it combines a CSV file."""

import sys

import numpy as np
from river import base, ensemble

from benchmarks.timing import best_time


class Column(base.Regressor):
    """An expert whose forecast is already in the row."""

    def __init__(self, column):
        self.column = column

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.column]


def river_forecasts(rows, outcomes):
    model = ensemble.EWARegressor([Column(k) for k in range(len(rows[0]))], learning_rate=0.01)
    # This one call gives the forecast and learns, which is the quickest way through river.
    return [model.learn_predict_one(x, y) for x, y in zip(rows, outcomes, strict=True)]


def river_seconds(forecasts, outcomes):
    """What `EWARegressor` takes to forecast and learn every row, scaled up from the first 50,000 values."""
    n_timed = max(50_000 // forecasts.shape[1], 1)
    rows, own = [dict(enumerate(row)) for row in forecasts[:n_timed].tolist()], outcomes[:n_timed].tolist()
    assert np.isfinite(river_forecasts(rows, own)).all()
    return best_time(lambda: river_forecasts(rows, own), 9) * len(forecasts) / len(rows)


if __name__ == "__main__":
    import polars as pl

    table = pl.read_csv(sys.argv[1])
    combined = river_forecasts(table.drop("time", "y").rows(), table["y"].to_list())
    table.select("time", forecast=pl.Series(combined)).write_csv(sys.argv[2])
