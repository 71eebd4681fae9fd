import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import hedgeprobe as hp
from benchmarks.accuracy_identify import halved, measured_sets, ours
from benchmarks.identify_peers import fit_percent, score
from benchmarks.simulated_systems import PLANTS
from hedgeprobe.identification import IdentificationWarning


def test_sensor_noise_does_not_bias_it(rig):
    assert rig.fit(rig.model) > 96
    assert rig.fit(hp.identify(*rig.log(600, 0), na=2, nb=2)) < 75


def test_a_linear_plant_stays_linear_far_beyond_the_fit(rig):
    assert rig.model.is_linear
    assert rig.fit(rig.model, size=1000) > 96


def test_a_curve_is_found_and_nothing_diverges_beyond_it(curved):
    model, u, y = curved.model, curved.u, curved.y[:, None]
    assert not model.is_linear
    assert fit_percent(y[600:], model.simulate(u[600:], past=(u[:600], y[:600]))) > 95
    assert fit_percent(y[600:], model.simulate_linear(u[600:], past=(u[:600], y[:600]))) < 80
    assert np.abs(model.simulate(100 * np.tile(u, 5))).max() < 100 * 3


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("dead_time", 89),
        ("integrator", 90),
        ("inverse_response", 70.5),
        ("oversampled", 92),
        ("light_damping", 93),
        ("bilinear", 95),
        ("dead_zone", 86),
    ],
)
def test_awkward_plants(name, least):
    record = [part[:, None] for part in PLANTS[name](np.random.default_rng(0))]
    assert score(ours, *halved(record)) > least


def test_units_offsets_and_signs_do_not_matter(rig):
    u, y = rig.log(600, 0)
    model = hp.identify(1e-9 * u + 3e-7, 300 - 1e5 * y)
    assert_allclose((300 - model.simulate(1e-9 * u + 3e-7)) / 1e5, rig.model.simulate(u), atol=1e-5)


def test_an_exact_plant_is_found_exactly(rig):
    model = hp.identify(*rig.log(300, 1, noise=0))
    assert rig.fit(model) > 99.99
    assert_allclose(model.poles, np.roots([1, -1.5, 0.7]), atol=1e-4)


def test_an_input_may_act_in_its_own_row(rig):
    u, y = rig.log(400, 2, noise=0.05)
    assert hp.identify(u[:-1], y[1:]).dead_time == 0


def test_an_unstable_plant_is_found_under_feedback():
    rng, u, y = np.random.default_rng(0), np.zeros(600), np.zeros(601)
    for t in range(600):
        u[t] = rng.normal() - 0.6 * y[t]
        y[t + 1] = 1.1 * y[t] + u[t] + 0.05 * rng.normal()
    with pytest.warns(IdentificationWarning, match="unstable"):
        model = hp.identify(u, y[:-1])
    assert abs(model.poles[0]) == pytest.approx(1.1, abs=0.01)


def test_a_vector_autoregression(coupled):
    rng, y = np.random.default_rng(0), np.zeros((800, 2))
    F = np.array([[0.7, 0.2], [-0.3, 0.8]])
    for t in range(1, 800):
        y[t] = F @ y[t - 1] + rng.normal(size=2)
    model = hp.identify(None, y + 10)
    assert_allclose(model.predict(None, y + 10)[50:], y[49:-1] @ F.T + 10, atol=0.5)
    band = model.simulate(50, past=(None, y + 10), level=95)
    assert_allclose(band.mean[-1], 10, atol=0.5)
    assert (band.upper > band.lower).all()


def test_own_features_make_a_member():
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    y = lfilter([0, 1], [1, -0.6], np.sin(40 * u))
    model = hp.identify(u, y, features=lambda u, y: np.sin(40 * u[:, 1]))
    assert "own features" in next(iter(model.weights))
    assert model.held_out.free_run_fit > 99


@pytest.mark.parametrize("steps", [1, 4])
def test_predictions_never_see_their_future(curved, steps):
    u, y = curved.u[:60], curved.y[:60]
    for row in (0, 1, 30):
        changed = np.r_[y[:row], y[row:] + 1]
        before, after = (curved.model.predict(u, each, steps) for each in (y, changed))
        assert_array_equal(before[: row + steps], after[: row + steps])
        assert (before[row + steps] != after[row + steps]).all()


@pytest.mark.parametrize("rows", [0, 1, 3, 400])
def test_the_past_may_have_any_length(rig, rows):
    u, y = rig.log(500, 3)
    run = rig.model.simulate(u[400:], past=(u[400 - rows : 400], y[400 - rows : 400]))
    assert_allclose(run[30:, 0], rig.respond(u)[430:], atol=0.3)


@pytest.mark.parametrize("rows", [20, 21, 27, 45])
def test_the_shortest_records(rig, rows):
    assert rig.fit(hp.identify(*rig.log(rows, rows, noise=0.01))) > 90


def test_the_measured_systems(real_data):
    sets = measured_sets(real_data)
    best_peers = [86.5, 54.8, 97.2, 72.3, 51.7, 94.1, 85.2, 70.0, 66.4, 80.2]
    fits = np.array([score(ours, *parts) for parts in sets.values()])
    assert fits.mean() >= 78
    assert (fits > np.array(best_peers) - 3).all()
    train, past, (u, y) = sets["tanks"]
    assert np.sqrt(np.mean((ours(train, past, u) - y) ** 2)) <= 0.45


def test_a_drifting_sensor_does_not_pass_for_dynamics(rig):
    gains, covered, truth = [], [], rig.respond(np.ones(60))
    for seed in range(8):
        rng = np.random.default_rng(seed)
        u = np.repeat(rng.uniform(-1, 1, 150), 4)
        model = hp.identify(
            u, rig.respond(u) + 0.5 * rng.normal(size=600) + 0.1 * rng.normal(size=600).cumsum()
        )
        band = model.step_response(60)
        gains.append(model.gain.item())
        covered.append((band.lower.ravel() <= truth) & (truth <= band.upper.ravel()))
    assert_allclose(gains, 7.5, rtol=0.06)
    assert np.mean(covered) > 0.88


@pytest.mark.parametrize("orders", [{}, {"na": 1, "nb": 1}])
def test_an_integrating_plant_says_so(orders):
    rng = np.random.default_rng(0)
    u = np.repeat(rng.uniform(-1, 1, 150), 4)
    y = lfilter([0, -0.3], [1, -1], u) + 0.01 * rng.normal(size=600)
    with pytest.warns(IdentificationWarning, match=r"y1 integrates.* by -0\.(6|59|60)\d* for u1"):
        assert hp.identify(u, y, dt=0.5, **orders).gain == -np.inf
    slow = hp.identify(u, lfilter([0, 0.01], [1, -0.99], u) + 1e-4 * rng.normal(size=600), **orders)
    assert slow.gain == pytest.approx(1, rel=0.05)
    assert not slow.notes
