"""Writes demand.csv, the made-up table that the README combines: two years of days, and four forecasts."""

import numpy as np
import polars as pl

DAYS = 730
random = np.random.default_rng(0)
day = np.arange(DAYS)

season = 150 * np.cos(2 * np.pi * day / 365)
week = np.where(day % 7 < 5, 40, -100)
weather = 25 * np.convolve(random.normal(size=DAYS), 0.7 ** np.arange(10))[:DAYS]
new_factory = 90 * (day > 420)
demand = 1000 + season + week + weather + new_factory + random.normal(0, 15, DAYS)

table = pl.DataFrame(
    {
        "date": np.datetime64("2023-01-02") + day,
        "demand": demand,
        "last_week": np.r_[[np.nan] * 7, demand[:-7]],
        "calendar": 1000 + season + week,
        "weather": 1000 + season + week + weather + random.normal(0, 20, DAYS),  # unaware of the factory
        "vendor": demand + random.normal(-20, 45, DAYS),
    }
)
table = table.with_columns(pl.when(pl.int_range(DAYS) < DAYS - 1).then("demand"))  # the last day is tomorrow
table.fill_nan(None).write_csv("demand.csv", float_precision=1)
print(f"Wrote {DAYS} days to demand.csv.")
