"""The Furuta pendulum of Póczos and Lőrincz (2009), seen through 144 sensors."""

import math
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels import pendulum as kernel
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.plants.plant import Plant
from hedgeprobe.tables.arrays import as_count, as_row, require_finite

TOP_TORQUE = 0.05
_RUBBING_JOINTS = {"both": 2, "arm": 1, "none": 0}


class FurutaPendulum(Plant):
    """An arm that turns about the vertical, and a link that swings from its end, each with a motor.

    The inputs are the two torques in Nm, held for 0.1 s; the motors saturate at 0.05. The outputs are 144
    noiseless sensors, each a Gaussian bump over the two angles. The paper does not say which joints have
    `friction`: "both", "arm" or "none". Unless `state` is given, the link starts hanging at rest, with the
    arm at an angle drawn from `seed`.
    """

    simulated = True
    n_outputs: int = kernel.SENSORS_PER_ANGLE**2
    input_limits = ((-TOP_TORQUE, TOP_TORQUE),) * 2
    dt = kernel.PERIOD
    top_speed = kernel.TOP_SPEED

    def __init__(self, friction: str = "both", *, state: Any = None, seed: int = 0) -> None:
        if not isinstance(friction, str) or friction not in _RUBBING_JOINTS:
            raise unknown("friction", friction, _RUBBING_JOINTS)
        self._rubbing_joints = _RUBBING_JOINTS[friction]
        if state is None:
            state = [
                np.random.default_rng(as_count(seed, "seed", least=0)).uniform(0, math.tau),
                math.pi,
                0,
                0,
            ]
        self._state = as_row(state, "state", 4).copy()
        require_finite(self._state, "state")
        if np.abs(self._state[2:]).max() > self.top_speed:
            raise InputError("The pendulum's speeds are limited to two turns a second, or 4 pi rad/s.")

    @property
    def state(self) -> Floats:
        """Arm angle, link angle (0 is upright), arm speed and link speed, in radians and seconds."""
        return self._state.copy()

    def apply(self, u: Floats) -> None:
        torques = as_row(u, "u", 2)
        require_finite(torques, "u")
        kernel.advance(self._state, torques.clip(-TOP_TORQUE, TOP_TORQUE), self._rubbing_joints)

    def measure(self) -> Floats:
        readings = np.empty(self.n_outputs)
        kernel.sense(self._state, readings)
        return readings
