import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hedgeprobe as hp
from hedgeprobe.identification import IdentificationWarning

BOTH = pytest.mark.parametrize("orders", [{}, {"na": 2, "nb": 2}], ids=["bank", "fixed"])


@BOTH
def test_each_recording_has_its_own_operating_point(rig, orders):
    logs = [rig.log(rows, rows, noise=0.01) for rows in (150, 200, 120, 90)]
    us, ys = (
        [log[k] + shifts[k] for log, shifts in zip(logs, [(0, 0), (3, 90), (-2, 40), (1, -70)], strict=True)]
        for k in (0, 1)
    )
    model = hp.identify(us[:3], ys[:3], **orders)
    assert model.gain == pytest.approx(7.5, rel=0.02)
    assert_allclose(model.simulate(us[3][50:], past=(us[3][:50], ys[3][:50]))[:, 0], ys[3][50:], atol=0.15)
    assert_allclose(model.predict(us[3], ys[3])[50:, 0], ys[3][50:], atol=0.15)


def test_many_short_recordings(rig):
    us, ys = zip(*(rig.log(25, seed, noise=0.02) for seed in range(40)), strict=True)
    with pytest.raises(hp.InputError, match="40 recordings of 25 rows, or"):
        hp.identify(us, ys)
    assert hp.identify(us, [y[:, None] + k for k, y in enumerate(ys)]).gain == pytest.approx(7.5, rel=0.03)


def test_a_list_of_rows_is_one_recording(coupled):
    rows = hp.identify(list(coupled.u), list(coupled.y), na=1, nb=1)
    assert rows.coefficients == hp.identify(coupled.u, coupled.y, na=1, nb=1).coefficients


@pytest.mark.parametrize("share", [0.05, 0.4])
def test_missing_samples(rig, share):
    (u, y), rng = rig.log(800, 4, noise=0.2), np.random.default_rng(0)
    y[rng.random(800) < share], y[:3], y[300:330], u[500], u[600:620] = [np.nan] * 5
    model = hp.identify(u, y)
    assert rig.fit(model) > 94
    assert np.isfinite(model.predict(u, y, steps=2)).all()
    assert np.isfinite(model.simulate(np.ones(5), past=(u, y))).all()


@BOTH
def test_time_stamps_give_dt_and_gaps_split(rig, orders):
    u, y = rig.log(600, 5, noise=0)
    time = 0.5 * (np.arange(600) + np.random.default_rng(0).uniform(-0.2, 0.2, 600))
    kept = np.r_[:200, 201:400, 450:600]
    model = hp.identify(u[kept], y[kept], time=time[kept], **orders)
    assert model.dt == pytest.approx(0.5, rel=0.01)
    assert rig.fit(model) > 99.99


@pytest.mark.parametrize(
    "form", [lambda index: index, lambda index: index.astype(str), lambda index: index.tz_localize("CET")]
)
def test_dates_give_dt_in_seconds(rig, form):
    index = pd.date_range("2024-01-01", periods=50, freq="2min")
    u, y = rig.log(50, 0)
    assert hp.identify(u, y, na=1, nb=1, time=form(index)).dt == 120
    assert hp.identify(u, pd.Series(y, index), na=1, nb=1).dt == 120


@BOTH
@pytest.mark.parametrize(
    ("second", "note"),
    [(np.full(300, 0.1), "u2 never moves"), (np.sin(np.arange(300) / 9), "u2 is a single sinusoid")],
)
def test_a_poor_input_is_named_and_gets_no_confident_model(rig, orders, second, note):
    u, y = rig.log(300, 6, noise=0.01)
    with pytest.warns(IdentificationWarning, match=note):
        model = hp.identify(np.c_[u, second], y, **orders)
    assert model.gain[0, 0] == pytest.approx(7.5, rel=0.02)
    assert np.isnan(model.gain[0, 1])
    assert np.isinf(model.step_response().upper[:, 0, 1]).all()
    with pytest.warns(IdentificationWarning, match="effect of u2"):
        assert np.isinf(model.simulate(np.c_[u, second + 5], level=90).upper).all()


def test_inputs_that_move_together_are_named(rig):
    u, y = rig.log(200, 7)
    with pytest.warns(IdentificationWarning, match="moves in step with"):
        assert np.isnan(hp.identify(np.c_[u, 3 - 2 * u], y).gain).all()


def test_one_step_is_a_fair_experiment():
    u = np.r_[np.zeros(30), np.ones(170)]
    y = 2 * np.maximum(1 - np.exp(-(np.arange(200) - 35) / 20), 0) + np.random.default_rng(0).normal(
        0, 0.02, 200
    )
    model = hp.identify(u, y)
    assert model.notes == []
    assert model.gain == pytest.approx(2, rel=0.03)


@BOTH
def test_nothing_moves(orders):
    with pytest.warns(IdentificationWarning, match="never moves"):
        model = hp.identify(np.full(60, 2.0), np.full(60, 5.0), **orders)
    assert_allclose(model.simulate(np.full(9, 2.0)), 5)
