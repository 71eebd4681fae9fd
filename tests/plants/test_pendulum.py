import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgeprobe import InputError
from hedgeprobe.plants.pendulum import FurutaPendulum


def energy(state):
    _, link, arm_speed, link_speed = state
    arm_inertia, link_inertia, coupling, weight = 0.0033472, 0.0038852, 0.0024879, 0.097625
    kinetic = (arm_inertia + link_inertia * math.sin(link) ** 2) * arm_speed**2 + link_inertia * link_speed**2
    return kinetic / 2 + (coupling * arm_speed * link_speed + weight) * math.cos(link)


def test_one_frictionless_step():
    pendulum = FurutaPendulum("none", state=[0, 2, 1, -1])
    pendulum([0.05, -0.02])
    assert_allclose(pendulum.state, [0.152680361, 1.999431790, 2.073024121, 0.973595888], atol=1e-9, rtol=0)


@pytest.mark.parametrize(("friction", "conserved"), [("none", True), ("arm", False), ("both", False)])
def test_only_friction_takes_energy(friction, conserved):
    pendulum = FurutaPendulum(friction, state=[0, 2, 1, -1])
    before = energy(pendulum.state)
    for _ in range(100):
        pendulum([0, 0])
    lost = before - energy(pendulum.state)
    assert abs(lost) < 1e-5 if conserved else lost > 0.01  # the constants above have five digits


@pytest.mark.parametrize(
    ("friction", "torques", "moves"),
    [
        ("both", [0.014, 0.014], False),
        ("both", [0.016, 0], True),
        ("arm", [0.014, 0], False),
        ("arm", [0, 0.014], True),
    ],
)
def test_stiction_holds_a_small_torque(friction, torques, moves):
    pendulum = FurutaPendulum(friction)
    pendulum(torques)
    assert (np.abs(pendulum.state[2:]).max() > 1e-9) == moves


def test_sensors_are_wrapped_gaussian_bumps():
    centres = (np.arange(12) + 0.5) * math.tau / 12
    arm, link = (np.angle(np.exp(1j * (angle - centres))) for angle in (0.1, 6.0))
    expected = np.exp(-(arm[:, None] ** 2 + link**2) / (2 * 1.58**2))
    assert_allclose(FurutaPendulum(state=[0.1, 6.0, 0, 0]).measure(), expected.ravel())


def test_motors_and_speeds_saturate():
    driven, overdriven = FurutaPendulum(seed=3), FurutaPendulum(seed=3)
    for _ in range(50):
        assert_array_equal(driven([0.05, 0]), overdriven([1e300, 0]))
    assert driven.state[2] == 4 * math.pi


def test_a_refused_input_moves_nothing():
    pendulum = FurutaPendulum(state=[0, 2, 1, -1])
    with pytest.raises(InputError, match="finite"):
        pendulum([0, np.nan])
    assert pendulum.state.tolist() == [0, 2, 1, -1]


@pytest.mark.parametrize(
    "settings", [{"friction": "link"}, {"state": [0, 0, 20, 0]}, {"state": [0, 0]}, {"seed": -1}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        FurutaPendulum(**settings)
