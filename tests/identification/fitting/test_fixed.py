import copy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from benchmarks.identify_peers import fit_percent
from hedgeprobe.identification import IdentificationWarning
from tests.naive.identification import free_run, least_squares

ORDERS = {"na": 2, "nb": 2, "nk": 1}


def constants(model):
    return np.array([named["constant"] for named in model.coefficients.values()])


@pytest.mark.parametrize(("na", "nb", "nk"), [(2, 2, 1), (0, 3, 0), (3, 1, 4), (1, 0, 1)])
@pytest.mark.parametrize("missing", [False, True])
def test_is_least_squares(coupled, na, nb, nk, missing):
    u, y = coupled.u.copy(), coupled.y.copy()
    if missing:
        y[::37, 0], u[50::61, 1] = np.nan, np.nan
    model = hp.identify(u, y, na=na, nb=nb, nk=nk)
    for ours, naive in zip(
        (model.F, model.B, constants(model)), least_squares(u, y, na, nb, nk), strict=True
    ):
        assert_allclose(ours, naive, atol=1e-9)


@pytest.mark.parametrize(
    ("link", "forward"),
    [
        ("identity", lambda x: x),
        ("tanh", np.tanh),
        ("logistic", lambda x: 1 / (1 + np.exp(-x))),
        ((np.arcsinh, np.sinh), np.arcsinh),
    ],
)
def test_links_recover_the_plant_and_run_like_it(coupled, link, forward):
    u = 0.3 * coupled.u
    y = free_run(coupled.F, coupled.B, 1, u, 0.1, forward)
    model = hp.identify(u, y, **ORDERS, link=link)
    assert_allclose(model.F, coupled.F, atol=1e-7)
    assert_allclose(model.simulate(u[9:], past=(u[:9], y[:9])), y[9:], atol=1e-7)
    assert_allclose(model.predict(u, y, steps=3)[6:], y[6:], atol=1e-7)
    rest = np.tile(model.operating_point.inputs, (60, 1))
    nudged = (model.simulate(rest + np.array([1e-5, 0])) - model.simulate(rest)) / 1e-5
    assert_allclose(model.step_response(60).mean[:, :, 0], nudged, atol=1e-3)


def test_an_output_beyond_the_link_is_refused(coupled):
    with pytest.raises(hp.InputError, match="tanh link cannot give"):
        hp.identify(coupled.u, coupled.y, **ORDERS, link="tanh")


@pytest.mark.parametrize("steps", [1, 2, 7])
def test_predict_is_a_short_free_run(coupled, steps):
    model, u, y = hp.identify(coupled.u, coupled.y, **ORDERS), coupled.u[:30], coupled.y[:30]
    naive = [
        free_run(model.F, model.B, 1, u, constants(model), start=y[: t + 1 - steps])[t] for t in range(10, 30)
    ]
    assert_allclose(model.predict(u, y, steps)[10:], naive, atol=1e-10)
    assert_allclose(model.predict(u[20:], y[20:], steps, past=(u[:20], y[:20])), naive[10:], atol=1e-10)


def test_without_an_intercept_it_rests_at_zero(coupled):
    y = free_run(coupled.F, coupled.B, 1, coupled.u + 2)
    model = hp.identify(coupled.u + 2, y, **ORDERS, intercept=False)
    assert_array_equal(constants(model), 0)
    assert_allclose(model.simulate(coupled.u + 2), y, atol=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e-120, 0), (1e120, 0), (1e-3, 1e3)])
def test_units_and_offsets_do_not_matter(coupled, scale, offset):
    plain = hp.identify(coupled.u, coupled.y, **ORDERS)
    u = coupled.u * [1, 1e6] + [5e4, 0]
    model = hp.identify(u, scale * coupled.y + offset, **ORDERS)
    assert_allclose((model.simulate(u) - offset) / scale, plain.simulate(coupled.u), atol=1e-7)
    assert_allclose(model.held_out.free_run_fit, plain.held_out.free_run_fit)


def test_each_input_may_have_its_own_lags(coupled):
    named = hp.identify(coupled.u, coupled.y, na=1, nb=[1, 2], nk=[0, 3]).coefficients["y1"]
    assert list(named) == ["y1[t-1]", "y2[t-1]", "u1[t]", "u2[t-3]", "u2[t-4]", "constant"]


def test_own_features_join_the_regressors(coupled):
    u, y = coupled.u[:, 0], np.zeros(400)
    for t in range(1, 400):
        y[t] = 0.5 * y[t - 1] + u[t - 1] + 0.3 * np.sin(3 * y[t - 1])
    model = hp.identify(u, y, na=1, nb=1, features=lambda u, y: np.sin(3 * y[:, 1]))
    assert model.coefficients["y1"]["feature1"] == pytest.approx(0.3)
    assert_allclose(model.simulate(u[10:30], past=(u[:10], y[:10]))[:, 0], y[10:30], atol=1e-6)
    with pytest.raises(hp.InputError, match=r"latest output is y\[:, 1\]"):
        hp.identify(u, y, na=1, nb=1, features=lambda u, y: y[:, 0])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_tables_are_matched_by_name_and_come_back_in_kind(coupled, table):
    frame = table(dict(zip(["heat", "fan", "a", "b"], [*coupled.u.T, *coupled.y.T], strict=True)))
    model = hp.identify(frame[["heat", "fan"]], frame[["a", "b"]], **ORDERS)
    run = model.simulate(frame[["b", "fan", "heat"]])
    assert type(run) is table
    assert list(run.columns) == ["a", "b"]
    assert_array_equal(run.to_numpy(), model.simulate(coupled.u))
    with pytest.raises(hp.InputError, match="'fan'"):
        model.simulate(frame[["heat", "a"]])


def test_callers_data_is_never_changed(coupled):
    u, y = coupled.u.copy(), coupled.y.copy()
    y[7] = np.nan
    before = copy.deepcopy((u, y))
    model = hp.identify(u, y, **ORDERS)
    model.simulate(u, past=(u, y)), model.predict(u, y, 2), model.update(u, y)
    assert_array_equal((u, y), before)


def test_an_unstable_model_says_so_and_stays_finite():
    u = np.random.default_rng(0).normal(size=(60, 1))
    with pytest.warns(IdentificationWarning, match="unstable"):
        model = hp.identify(u, free_run(np.array([[[1.1]]]), np.ones((1, 1, 1)), 1, u), na=1, nb=1)
    assert model.poles == pytest.approx([1.1])
    assert len(model.notes) == 1
    assert np.isfinite(model.simulate(np.ones(20_000))).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"na": 2}, "both na and nb"),
        ({"na": -1, "nb": 1}, "na must be"),
        ({"na": 1, "nb": 1.5}, "nb must be"),
        ({"na": 1, "nb": [1, 2, 3]}, "each of the 2 inputs"),
        ({"na": 0, "nb": 0}, "0 regressors"),
        ({"na": 10**9, "nb": 1}, "limit"),
        ({"na": 100, "nb": 100}, "at least 502 rows"),
        ({"link": "tanh"}, "needs fixed orders"),
        ({**ORDERS, "link": "tan"}, "Did you mean 'tanh'"),
        ({"dt": 0}, "dt must be"),
        ({"time": np.zeros(400)}, "does not advance"),
        ({"time": np.arange(400), "dt": 2}, "1 apart"),
        ({"time": [1, 2]}, "one stamp for each"),
        ({"features": 3}, "must be a function"),
    ],
)
def test_bad_settings_are_named(coupled, settings, message):
    with pytest.raises(hp.InputError, match=message):
        hp.identify(coupled.u, coupled.y, **settings)


@pytest.mark.parametrize(
    ("u", "y", "message"),
    [
        ([], [], "at least 20 rows"),
        ([1, 2, 3], [1, 2, 3], "at least 20 rows, and it has 3"),
        (np.ones(30), np.ones(31), "must match"),
        (np.ones(30), np.full(30, np.inf), "Mark a missing sample"),
        (np.ones(30), np.full(30, np.nan), "y1 has no values"),
        (np.ones((1, 300)), np.ones((1, 300)), "down the rows"),
        (["a"] * 30, np.ones(30), "real numbers"),
        (np.ones(30), None, "u=None"),
    ],
)
def test_bad_data_is_named(u, y, message):
    with pytest.raises(hp.InputError, match=message):
        hp.identify(u, y)


def test_the_hair_dryer(real_data):
    u, y = np.loadtxt(real_data / "systems" / "dryer.csv", delimiter=",", skiprows=1).T[:, :, None]
    run = hp.identify(u[:500], y[:500], na=3, nb=4, nk=2).simulate(u[500:], past=(u[:500], y[:500]))
    assert fit_percent(y[500:], run) == pytest.approx(85.6, abs=0.1)
