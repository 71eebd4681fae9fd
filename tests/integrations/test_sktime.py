import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.linear_model import LinearRegression
from sktime.forecasting.base import ForecastingHorizon
from sktime.forecasting.compose import YfromX, make_reduction
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.trend import PolynomialTrendForecaster, TrendForecaster
from sktime.utils.estimator_checks import check_estimator

import hedgeprobe as hp
from hedgeprobe.integrations.sktime import CombinedForecaster

MEMBERS = [("mean", NaiveForecaster("mean")), ("trend", TrendForecaster())]


@pytest.fixture
def y():
    values = 50 + np.arange(30) / 2 + np.random.default_rng(0).normal(size=30)
    return pd.Series(values, pd.date_range("2024-01-01", periods=30), name="sales")


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning", "ignore::FutureWarning")
def test_sktimes_own_checks_pass_with_none_skipped():
    assert not any(tag.startswith("tests:") for tag in CombinedForecaster._tags)
    results = check_estimator(CombinedForecaster, verbose=False)
    assert len(results) > 100
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


def test_it_is_combine_on_a_backtest(y):
    def forecasts(n_train):
        return pd.DataFrame({name: one.clone().fit(y[:n_train]).predict([1, 3]) for name, one in MEMBERS})

    found = CombinedForecaster(MEMBERS, n_windows=8).fit(y, fh=[1, 3]).predict()
    windows = [forecasts(n_train) for n_train in [*range(20, 28), 30]]
    for at in range(2):
        rows = pd.concat([window.iloc[[at]] for window in windows])
        assert found.iloc[at] == hp.combine(rows.to_numpy(), y.reindex(rows.index)).forecast[-1]
    assert found.index.equals(windows[-1].index)


def test_a_forecaster_that_fits_only_the_past_gets_no_weight(y):
    y = y.reset_index(drop=True)
    members = [("wiggly", PolynomialTrendForecaster(degree=7)), MEMBERS[1]]
    in_sample = [one.clone().fit(y).predict_residuals(y).std() for _, one in members]
    assert in_sample[0] < in_sample[1]
    assert CombinedForecaster(members, "convex").fit(y, fh=[3]).weights_.loc[3, "trend"] > 0.8


def test_updates_give_what_one_fit_gives(y):
    whole = CombinedForecaster(MEMBERS, min_train=20).fit(y, fh=[1, 2])
    pieces = whole.clone().fit(y[:24], fh=[1, 2])
    before = pieces.weights_
    assert_frame_equal(pieces.update(y[24:26], update_params=False).weights_, before)
    pieces.update(y[22:28]).update(y[28:]).update(y[28:])  # what comes twice is learned once
    assert_frame_equal(pieces.weights_, whole.weights_)
    assert_series_equal(pieces.predict(), whole.predict())


@pytest.mark.parametrize("update_params", [True, False])
def test_a_cutoff_that_moves_back_forgets_what_came_after(y, update_params):
    forecaster = CombinedForecaster(MEMBERS, min_train=20)
    rewound = forecaster.clone().fit(y, fh=1).update(y[22:24], update_params=update_params)
    assert_series_equal(rewound.predict(), forecaster.fit(y[:24], fh=1).predict())


def test_exogenous_data_and_absolute_horizons_reach_the_forecasters(y):
    X = (y * 2).to_frame("driver")
    direct = make_reduction(LinearRegression(), "direct", window_length=2)
    forecaster = CombinedForecaster(
        [("driven", YfromX(LinearRegression())), ("direct", direct)], "ftl", n_windows=2
    )
    assert forecaster.get_tag("requires-fh-in-fit")
    fh = ForecastingHorizon(y.index[28:], is_relative=False)
    assert_series_equal(forecaster.fit(y[:28], X[:28], fh).predict(X=X[28:]), y[28:])


def test_a_step_that_was_not_fitted_takes_the_nearest_weights(y):
    forecaster = CombinedForecaster(MEMBERS, "convex", n_windows=4).fit(y, fh=[1, 4])
    alone = [one.predict([6]).item() for _, one in forecaster.forecasters_]
    assert forecaster.predict([6]).item() == pytest.approx(forecaster.weights_.loc[4] @ alone)


def test_a_members_parameters_can_be_set_by_name():
    forecaster = (
        CombinedForecaster(MEMBERS).clone().set_params(mean__strategy="drift", trend=NaiveForecaster())
    )
    assert [one.strategy for _, one in forecaster.forecasters] == ["drift", "last"]


def test_a_forecaster_that_needs_more_data_joins_the_backtest_late(y):
    members = [("long", make_reduction(LinearRegression(), window_length=20)), *MEMBERS]
    with pytest.warns(UserWarning, match="'long' counts as missing"):
        forecaster = CombinedForecaster(members, "convex").fit(y, fh=1)
    assert forecaster.predict().item() == pytest.approx(65, abs=2)
