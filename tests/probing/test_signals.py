from statistics import geometric_mean

import numpy as np
import pytest
from scipy.signal import max_len_seq

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE, binary
from hedgeprobe.kernels.probing.shift_register import maximum_length_sequence
from hedgeprobe.probing import design
from hedgeprobe.probing.signals import MAX_VALUES


@pytest.fixture(scope="module")
def model():
    u = binary(400, 0)
    return hp.identify(u[1:], FIVE["resonant"].outputs(u, 0)[:-1], na=2, nb=2)


def test_a_prbs_is_white_and_its_inputs_are_uncorrelated():
    u = design(255, [(-1, 1), (0, 4)]) - [0, 2]
    assert set(u[:, 1]) == {-2, 2}
    assert [u[:, 0] @ np.roll(u[:, 0], lag) for lag in range(1, 255)] == [-1] * 254
    assert [u[:, 0] @ np.roll(u[:, 1], lag) for lag in range(-100, 100)] == [-2] * 200
    held = design(300, [(-1, 1)], hold=3).reshape(100, 3)
    assert (held == held[:, :1]).all()


@pytest.mark.parametrize("degree", range(2, MAX_VALUES.bit_length() + 1))
def test_the_sequences_are_those_of_scipy(degree):
    assert np.array_equal(maximum_length_sequence(degree), max_len_seq(degree)[0])


def test_a_multisine_is_flat_in_its_band_and_shares_no_frequency():
    u = design(400, [(-1, 1), (2, 3)], signal="multisine", band=0.25)
    first, second = abs(np.fft.rfft(u, axis=0)).T
    np.testing.assert_allclose(first[1:51:2], first[1])
    np.testing.assert_allclose(np.r_[first[2::2], first[51:], second[1::2]], 0, atol=1e-9)
    np.testing.assert_allclose([u.min(axis=0), u.max(axis=0)], [[-1, 2], [1, 3]])
    assert u[:, 0].std() > 0.5


def test_a_planned_signal_teaches_more_than_binary_input(model):
    plant, planned = FIVE["resonant"], design(400, [(-1, 1)], model)[:, 0]
    errors = [
        [plant.error(u, plant.outputs(u, seed)) for seed in range(30)] for u in (binary(400, 1), planned)
    ]
    assert geometric_mean(errors[0]) > 5 * geometric_mean(errors[1])


@pytest.mark.parametrize("signal", ["planned", "prbs", "multisine"])
def test_signals_keep_to_the_limits_from_rest_and_back(signal, model):
    u = design(200, [(0.1, 0.7)], model, signal=signal, max_step=0.07, rest=0.2)[:, 0]
    assert 0.1 <= u.min() < u.max() <= 0.7
    assert 0.05 < abs(np.diff([0.2, *u, 0.2])).max() <= 0.07


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"signal": "planned"}, "needs a model"),
        ({"signal": "chirp"}, "prbs"),
        ({"signal": "multisine", "hold": 2}, "hold"),
        ({"signal": "multisine", "band": 0.01}, "at least"),
        ({"steps": 10**12}, "limit"),
    ],
)
def test_bad_requests_name_the_cause(options, cause):
    with pytest.raises(hp.InputError, match=cause):
        design(**{"steps": 50, "input_limits": [(-1, 1)]} | options)
