"""Panels that the defaults' targets do not name: statsmodels' and river's series, with simple experts."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import river.datasets


def smoothed(y, season, level_rate, trend_rate, season_rate):
    """One-step forecasts of damped additive Holt-Winters. They see the future during the first season."""
    level, trend, forecasts = y[:season].mean(), 0.0, []
    seasonal = list((y[:season] - level) * (season_rate > 0))
    for t, value in enumerate(y):
        forecasts.append(level + 0.95 * trend + seasonal[t])
        error = value - forecasts[-1]
        level, trend = level + 0.95 * trend + level_rate * error, 0.95 * trend + trend_rate * error
        seasonal.append(seasonal[t] + season_rate * error)
    return np.array(forecasts)


def baselines(y, season):
    last = pd.Series(y).shift(1)
    windows = [last.rolling(width).mean() for width in (3, max(season, 6))]
    return [last, last.shift(max(season - 1, 1)), *windows, last.ewm(alpha=0.3).mean()]


def smoothers(y, season):
    rates = (0.3, 0.01, 0.2), (0.7, 0.02, 0.1), (0.1, 0.01, 0.3), (0.5, 0.03, 0.0)
    return [*(smoothed(y, season, *own) for own in rates), pd.Series(y).shift(season)]


def _series():
    """Lists of (values, season) by name."""

    def data(name):
        return import_module(f"statsmodels.datasets.{name}").load_pandas().data

    def river_table(name):
        return pd.read_csv(Path(river.datasets.__file__).with_name(name)).select_dtypes("number")

    fertility = data("fertility").iloc[::4, 4:-2].dropna().to_numpy(float)
    monthly = [
        data("co2").co2.resample("MS").mean().ffill(),
        data("elnino").iloc[:, 1:].to_numpy().ravel(),
        data("elec_equip").iloc[:, 0],
        river_table("airline-passengers.csv").iloc[:, 0],
    ]
    return {
        "US quarterly economy": [(column, 1) for _, column in data("macrodata").iloc[:, 2:].items()],
        "fertility by country": [(row, 1) for row in fertility],
        "monthly, seasonal": [(values, 12) for values in monthly],
        "sunspots, Nile, water flow": [
            (data("sunspots").SUNACTIVITY, 11),
            (data("nile").volume, 1),
            (river_table("water-flow.csv").iloc[:, 0], 24),
        ],
        "sizes of stock returns": [(column.abs(), 5) for _, column in river_table("sp500.csv.gz").items()],
    }


def own_panels():
    """Lists of (forecasts, outcomes) by name."""
    panels = {}
    for name, members in _series().items():
        for experts in baselines, smoothers:
            rows = panels[f"{name}: {experts.__name__}"] = []
            for values, season in members:
                y, start = np.asarray(values, float), max(2 * season, 8)
                rows.append((np.column_stack(experts(y, season))[start:], y[start:]))
    return panels
