import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import freqz, lfilter

import hedgeprobe as hp


def test_poles_gain_and_dead_time_are_the_plants(rig):
    u, y = rig.log(800, 1)
    model = hp.identify(u[12:], y[:-12], dt=0.1)
    assert_allclose(model.poles, np.roots([1, -1.5, 0.7]), atol=0.02)
    assert model.gain == pytest.approx(7.5, rel=0.03)
    assert model.dead_time == pytest.approx(1.3)


def test_responses_agree_with_each_other_and_with_a_free_run(rig):
    model = rig.model
    step, rest = model.step_response(80), model.operating_point
    assert_allclose(model.simulate(rest.inputs + np.ones(80)) - rest.outputs, step.mean[:, :, 0], atol=1e-9)
    pulse = model.impulse_response(2000).mean.ravel()
    assert_allclose(pulse.cumsum()[:80], step.mean.ravel(), atol=1e-12)
    bode = model.frequency_response([0, 0.3, 2])
    assert_allclose(bode.response.ravel(), freqz(pulse, worN=[0, 0.3, 2])[1], atol=1e-8)
    assert (bode.magnitude.lower < bode.magnitude.upper).all()
    assert bode.to_polars().shape == (3, 9)
    assert list(step.to_pandas()) == ["output", "input", "time", "mean", "lower", "upper"]


@pytest.mark.parametrize("orders", [{}, {"na": 2, "nb": 2}], ids=["bank", "fixed"])
def test_step_bands_are_honest_under_sensor_noise(rig, orders):
    truth = rig.respond(np.ones(30))[1:]
    bands = [hp.identify(*rig.log(300, seed, noise=0.7), **orders).step_response(30) for seed in range(16)]
    inside = [(band.lower.ravel()[1:] <= truth) & (truth <= band.upper.ravel()[1:]) for band in bands]
    assert np.mean(inside) > 0.88
    assert np.mean([band.upper - band.lower for band in bands]) < (5 if orders else 1.2)


def test_simulation_bands_hold_new_measurements(rig):
    u, y = rig.log(3000, 8)
    band = rig.model.simulate(u, level=90)
    assert 0.87 < np.mean((band.lower[:, 0] < y) & (y < band.upper[:, 0])) < 0.94


def test_held_out_fit_is_no_better_than_the_noise_allows():
    rng = np.random.default_rng(0)
    model = hp.identify(rng.normal(size=200), rng.normal(size=200))
    assert model.held_out.free_run_fit < 1.5
    assert model.held_out.one_step_fit < 1.5


def test_residual_checks_pass_the_right_orders_and_fail_the_wrong():
    rng = np.random.default_rng(3)
    u = rng.normal(size=2000)
    y = lfilter([1], [1, -1.5, 0.7], lfilter([0, 1, 0.5], 1, u) + 0.3 * rng.normal(size=2000))
    right, wrong = (hp.identify(u, y, na=order, nb=order).residual_checks for order in (2, 1))
    assert right.white.all()
    assert right.independent.all()
    assert not wrong.white.any()
    assert not wrong.independent.any()


def test_a_bank_shows_its_weights_and_has_no_matrices(rig):
    for weights in (rig.model.weights, rig.model.prediction_weights):
        assert sum(weights.values()) == pytest.approx(1)
    assert "y1[t-1]" in rig.model.coefficients["y1"]
    assert "free run" in repr(rig.model)
    with pytest.raises(hp.InputError, match="fixed orders"):
        _ = rig.model.F


def test_a_wide_model_has_a_short_repr():
    u, y = np.random.default_rng(0).normal(size=(2, 300, 30))
    assert len(repr(hp.identify(u, y, na=1, nb=1))) < 200
