"""The default's standing against R opera, on the real data."""

import numpy as np
import polars as pl
import pytest

import hedgeprobe as hp


@pytest.fixture
def opera(real_data):
    peers = pl.read_csv(real_data / "forecasts" / "peer_rmse.csv", schema_overrides={"series": pl.String})
    return {name: own for (name,), own in peers.partition_by("file", as_dict=True).items()}


def read(real_data, name):
    path = real_data / "forecasts" / f"{name}.csv"
    return pl.read_csv(path, schema_overrides={"series": pl.String}, infer_schema_length=None)


def test_the_eight_sets(real_data, opera):
    ratios = {}
    for name in (name for name in opera if "/" not in name):
        table, peers = read(real_data, name).drop("time", strict=False), opera[name].row(0, named=True)
        result = hp.combine(table, level=90)
        ratios[name] = result.score / peers["opera_mlpol"]
        assert hp.combine(table, rule="mlpol").score == pytest.approx(peers["opera_mlpol"], rel=1e-4)
        assert result.scores["best_convex"] == pytest.approx(peers["best_convex"], rel=1e-4)
        assert 88 <= result.coverage[90] <= 92
        assert not result.flags
    assert len(ratios) == 8
    assert max(ratios.values()) <= 1.03
    assert np.prod(list(ratios.values())) <= 0.87**8
    assert np.prod(list(ratios.values())) / ratios["innsbruck_tmin"] <= 0.96**7


@pytest.mark.parametrize(("name", "most"), [("panels/aus_retail", 0.98), ("panels/srft", 0.92)])
def test_the_panels(real_data, opera, name, most):
    result = hp.combine(read(real_data, name))
    scores = result.series_scores().join(opera[name], on="series")
    assert len(scores) == len(opera[name])
    assert (scores["combination"] / scores["opera_mlpol"]).log().mean() <= np.log(most)
    assert not result.flags


def test_gradient_adahedge_on_weekly_load(real_data):
    scores = hp.combine(read(real_data, "fr_load_weekly"), rule="adahedge").scores
    assert (round(scores["combination"]), round(scores["mean"])) == (1461, 1560)
