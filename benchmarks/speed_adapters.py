"""The adapters for river, sktime and Dask, beside what each library offers itself."""

from collections.abc import Iterator
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
from river import ensemble
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.online_learning import NNLSEnsemble, OnlineEnsembleForecaster

import hedgeprobe as hp
from benchmarks.forecasts import panel, sample
from benchmarks.peers import Column
from benchmarks.timing import GOAL, Comparison, best_time
from hedgeprobe.integrations.river import CombinedRegressor
from hedgeprobe.integrations.sktime import CombinedForecaster


def _river(n_rows, n_experts) -> Comparison:
    X, y = sample(n_rows, n_experts)
    samples = list(zip([dict(enumerate(row)) for row in X.tolist()], y.tolist(), strict=True))

    def run(combining):
        model, forecasts = combining([Column(k) for k in range(n_experts)]), []
        for x, outcome in samples:
            forecasts.append(model.predict_one(x))
            model.learn_one(x, outcome)
        return forecasts

    assert run(CombinedRegressor) == hp.combine(X, y).forecast.tolist()
    ours, peer = (best_time(partial(run, own)) / n_rows for own in (CombinedRegressor, ensemble.EWARegressor))
    work = "river's `predict_one` + `learn_one`"
    return Comparison(work, ours, peer, "`EWARegressor`", GOAL, case=f"{n_experts} models")


def _sktime(n_windows) -> Comparison:
    """Both sides refit every member in every window, which is nearly all of the work."""
    y = pd.Series(np.sin(np.arange(300) * np.pi / 6) + np.random.default_rng(0).normal(0, 0.1, 300))
    members = [(f"sp{period}", NaiveForecaster(sp=period)) for period in (1, 5, 12)]

    def ours():
        return CombinedForecaster(members, n_windows=n_windows).fit(y, fh=[1])

    def peer():
        online = OnlineEnsembleForecaster(members, NNLSEnsemble(len(members))).fit(y[:-n_windows], fh=[1])
        for end in range(len(y) - n_windows, len(y)):
            online.update(y[end : end + 1])
        return online

    assert ours().weights_.iloc[0].idxmax() == "sp12"
    assert np.isfinite(peer().predict()).all()
    times = best_time(ours, 2), best_time(peer, 2)
    return Comparison(
        "sktime's `fit`", *times, "`OnlineEnsembleForecaster`", GOAL, case=f"{n_windows} windows"
    )


def _dask(n_series, n_rows) -> Comparison:
    table = panel(n_series, n_rows, 8).to_pandas()
    lazy = dd.from_pandas(table, npartitions=8)
    assert np.array_equal(hp.combine(lazy).compute()["forecast"], hp.combine(table).forecast)
    times = (
        best_time(lambda: hp.combine(lazy).compute(), 2),
        best_time(lambda: hp.combine(table).to_table(), 2),
    )
    return Comparison(
        "Dask table, 8 partitions", *times, "ours in memory", case=f"{n_series:,} x {n_rows:,} x 8"
    )


def comparisons() -> Iterator[Comparison]:
    yield from (_river(10_000, 3), _river(5000, 10), _river(500, 100))
    yield from (_sktime(5), _sktime(50))
    yield from (_dask(3000, 365), _dask(1, 1_000_000))
