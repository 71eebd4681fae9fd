"""From statsforecast's cross-validation to one combined forecast of the future. Needs statsforecast."""

import numpy as np
import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import HistoricAverage, SeasonalNaive, SeasonalWindowAverage, WindowAverage

import hedgeprobe as hp

HORIZON, N_DAYS = 7, 300


def daily_sales(shop, random):
    """A wandering level, a weekly pattern and noise, in a mix that differs from shop to shop."""
    level = 100 + np.cumsum(random.normal(0, random.uniform(0.2, 2), N_DAYS))
    week = random.uniform(0, 10) * np.sin(2 * np.pi * np.arange(N_DAYS) / 7)
    days = pd.date_range("2024-01-01", periods=N_DAYS)
    return pd.DataFrame({"unique_id": shop, "ds": days, "y": level + week + random.normal(0, 4, N_DAYS)})


random = np.random.default_rng(0)
sales = pd.concat([daily_sales(f"shop {number}", random) for number in range(12)], ignore_index=True)
# The last week is kept aside, to score the forecasts with at the end.
history, truth = sales.groupby("unique_id").head(-HORIZON), sales.groupby("unique_id").tail(HORIZON)

models = [HistoricAverage(), WindowAverage(7), SeasonalNaive(7), SeasonalWindowAverage(7, 4)]
forecaster = StatsForecast(models, freq="D")
backtest = forecaster.cross_validation(df=history, h=HORIZON, step_size=1, n_windows=150)
future = forecaster.forecast(df=history, h=HORIZON)

# The future's rows have no cutoff and no outcome. Each gets the weights learned for its shop and horizon.
result = hp.combine(pd.concat([backtest, future], ignore_index=True), level=90)
combined = result.to_table().tail(len(future))[["unique_id", "ds", "forecast", "lower", "upper"]]

scored = combined.merge(future).merge(truth)
scored["plain mean"] = scored[result.experts].mean(axis=1)
errors = scored[["forecast", "plain mean", *result.experts]].sub(scored["y"], axis=0)
rmse = (errors**2).mean() ** 0.5

print(f"Backtest: {result}\n")
print(combined.head(HORIZON).to_string(index=False, float_format="%.1f"))
print(f"\nRMSE in the week that was kept aside:\n{rmse.round(2).to_string()}")
