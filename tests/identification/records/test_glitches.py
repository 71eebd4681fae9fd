import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import hedgeprobe as hp
from benchmarks.accuracy_identify import read
from benchmarks.simulated_systems import PLANTS
from hedgeprobe.identification import IdentificationWarning
from hedgeprobe.identification.records.glitches import find_glitches


def found(u, y):
    log = np.column_stack([y, u])
    glitches = find_glitches(log, y.size // len(y), np.array([0]))
    return {column: rows.tolist() for column, rows in glitches.items()}


def spoiled(values, rows, by):
    values = values.copy()
    values[rows] = by
    return values


@pytest.mark.parametrize(
    ("rows", "by"),
    [([100, 300], [150, -999]), ([0, 599], 9.9e37), ([200, 201, 202, 203, 204], -999), ([50, 52], -999)],
)
def test_glitches_count_as_missing(rig, rows, by):
    u, y = rig.log(600, 0)
    with pytest.warns(IdentificationWarning, match=f"Output y1 has spikes .* in row {rows[0] + 1},"):
        model = hp.identify(u, spoiled(y, rows, by))
    assert_array_equal(model.simulate(u), hp.identify(u, spoiled(y, rows, np.nan)).simulate(u))
    assert rig.fit(model) > 96


def test_fixed_orders_name_them_and_stay_least_squares(rig):
    u, y = rig.log(600, 0)
    y[100] = -999
    with pytest.warns(IdentificationWarning, match="-999 in row 101.*fitted as logged"):
        model = hp.identify(u, y, na=1, nb=1)
    exact = np.linalg.lstsq(np.column_stack([y, u, np.ones(600)])[:-1], y[1:])[0]
    assert_allclose([model.F.item(), model.B.item()], exact[:2])


def test_an_input_spike_that_nothing_answers(rig):
    u, y = rig.log(600, 0)
    with pytest.warns(IdentificationWarning, match="Input u1 has spikes"):
        assert rig.fit(hp.identify(spoiled(u, 200, -999), y)) > 95


def test_they_are_found_beside_missing_samples_and_in_short_records(rig):
    u, y = rig.log(600, 0)
    assert found(u, spoiled(y, [7, 99, 100], [np.nan, np.nan, -999])) == {0: [100]}
    assert found(u[:40], spoiled(y[:40], [9, 30], -999)) == {0: [9, 30]}


def test_they_are_found_soon_after_one_of_several_steps(rig):
    u = np.repeat([0.0, 1, 0, 1, 0, 1], 100)
    y = rig.respond(u) + 0.1 * np.random.default_rng(0).normal(size=600)
    assert found(u, spoiled(y, 310, -999)) == {0: [310]}


@pytest.mark.parametrize("rows", [[250], [299], [297, 298, 299]])
def test_a_glitch_in_the_past_is_passed_over(rig, rows):
    u, y = rig.log(400, 1)
    runs = [rig.model.simulate(u[300:], (u[:300], spoiled(y[:300], rows, by))) for by in (-999, np.nan)]
    assert_array_equal(*runs)


def test_a_glitch_in_an_update_teaches_nothing(rig):
    u, y = rig.log(900, 1)
    models = [hp.identify(u[:500], y[:500]) for _ in range(2)]
    for model, by in zip(models, (-999, np.nan), strict=True):
        model.update(u[500:], spoiled(y, [531, 532, 700], by)[500:])
    assert_array_equal(*(model.predict(u, y) for model in models))


@pytest.mark.parametrize("delay", [0, 1, 40])
@pytest.mark.parametrize("pole", [0, 0.1, 0.5, 0.95, -0.9, 1])
@pytest.mark.parametrize("noise", [0, 1e-4, 0.05])
def test_true_pulses_and_steps_are_believed(delay, pole, noise):
    rng, rows = np.random.default_rng(0), np.arange(400)
    pulses = [rows == 100, rows % 90 == 20, (rows >= 100) & (rows < 103)]
    for shape in (*pulses, rows >= 100, rows >= 397, rows >= 2):
        for zeros in ([1], [1, -1]):
            for u in (1.0 * shape, shape + 0.01 * rng.normal(size=400)):
                y = lfilter([0] * delay + zeros, [1, -pole], u) + noise * rng.normal(size=400)
                assert found(u, y) == {}


def test_heavy_tails_and_free_decays_are_believed():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        u = rng.standard_cauchy(500)
        assert found(u, lfilter([0, 1], [1, -0.2], u) + rng.standard_t(4, 500)) == {}
        assert found(np.empty((500, 0)), 0.4 ** np.arange(500) + 1e-3 * rng.normal(size=500)) == {}


def test_the_simulated_plants_have_none():
    for name, make in PLANTS.items():
        assert found(*make(np.random.default_rng(0))) == {}, name


def test_the_measured_systems_have_none(real_data):
    paths = list((real_data / "systems").glob("*.csv"))
    assert len(paths) >= 10
    for path in paths:
        assert found(*read(real_data, path.stem)) == {}, path.name
