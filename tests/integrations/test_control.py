import itertools

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import hedgeprobe as hp
from hedgeprobe.identification import IdentificationWarning

RNG = np.random.default_rng(0)
U = 5 + np.repeat(RNG.uniform(-1, 1, (200, 2)), 3, axis=0)
CLEAN = np.transpose(
    [
        lfilter([0] * 9 + [1, 0.5], [1, -1.5, 0.7], U[:, 0] - 5),
        lfilter([0, 1], [1, -0.8], (U - 5).sum(axis=1)),
    ]
)
Y = 20 + CLEAN + 0.1 * RNG.normal(size=(600, 2))


def response(system, u):
    rest = system.operating_point
    return control.forced_response(system, U=(u - rest.inputs).T, squeeze=False).outputs.T + rest.outputs


@pytest.mark.parametrize(
    ("na", "nb", "nk"), [*itertools.product((0, 1, 3), (1, 4), (0, 1, 5)), (2, [1, 3], [4, 0])]
)
def test_the_export_responds_as_the_model(na, nb, nk):
    model = hp.identify(U, Y, na=na, nb=nb, nk=nk, dt=0.25)
    system = model.to_control()
    assert (system.dt, system.input_labels, system.output_labels) == (0.25, ["u1", "u2"], ["y1", "y2"])
    assert_allclose(response(system, U[:80]), model.simulate(U[:80]), atol=1e-8)


def test_a_bank_exports_exactly_or_in_few_states():
    model = hp.identify(U, Y)
    assert_allclose(response(model.to_control(), U), model.simulate_linear(U), atol=1e-7)
    single = hp.identify(U[:, 0], Y[:, 0])
    for order in (2, "auto"):
        small = single.to_control(order)
        assert small.nstates == 2 + 8
        assert_allclose(response(small, U[:, :1])[50:, 0], 20 + CLEAN[50:, 0], atol=0.15)


def test_it_says_when_a_nonlinear_part_is_left_out():
    model = hp.identify(U[:, 0], np.tanh(CLEAN[:, 0] / 5), na=2, nb=2, nk=9, link="tanh")
    with pytest.warns(IdentificationWarning, match="nonlinear part"):
        system = model.to_control()
    assert_allclose(response(system, U[:, :1]), model.simulate_linear(U[:, 0]), atol=1e-7)
