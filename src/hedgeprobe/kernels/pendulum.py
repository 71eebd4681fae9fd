"""The Furuta pendulum: a driven arm that turns about the vertical, with a driven link swinging from its end.

The state is (arm angle, link angle, arm speed, link speed), in radians and seconds, with the link angle 0
when upright. Masses, lengths, friction and limits are those of Póczos and Lőrincz (2009), page 538. That
paper gives no equations of motion: these follow from the Lagrangian of two uniform rods and an end weight.
"""

import math

from hedgeprobe.kernels.jit import Floats, driver, step

ARM_MASS, ARM_LENGTH = 0.072, 0.25
LINK_MASS, LINK_LENGTH = 0.00775, 0.4125
END_MASS = 0.02025
HUB_INERTIA = 9.72e-5  # not in the paper; inferred from public simulations of the same rig
GRAVITY = 9.81
STICTION, SLIDING_FRICTION, STANDSTILL = 0.015, 0.01, 0.02
TOP_SPEED = 4 * math.pi
PERIOD, SUBSTEPS = 0.1, 100
SENSORS_PER_ANGLE, SENSOR_WIDTH = 12, 1.58

ARM_INERTIA = HUB_INERTIA + (END_MASS + ARM_MASS / 3 + LINK_MASS) * ARM_LENGTH**2
LINK_INERTIA = (END_MASS + LINK_MASS / 3) * LINK_LENGTH**2
COUPLING = (END_MASS + LINK_MASS / 2) * ARM_LENGTH * LINK_LENGTH
WEIGHT_TORQUE = (END_MASS + LINK_MASS / 2) * GRAVITY * LINK_LENGTH


@step(inline=True)
def _friction(speed: float, torque: float) -> float:
    if abs(speed) > STANDSTILL:
        return math.copysign(SLIDING_FRICTION, speed)
    return torque if abs(torque) < STICTION else math.copysign(STICTION, torque)


@step(inline=True)
def _accelerations(
    link: float, arm_speed: float, link_speed: float, torques: Floats, rubbing_joints: int
) -> tuple[float, float]:
    sine, cosine = math.sin(link), math.cos(link)
    swing = LINK_INERTIA * sine * cosine * arm_speed
    on_arm = torques[0] - 2 * swing * link_speed + COUPLING * sine * link_speed**2
    on_link = torques[1] + swing * arm_speed + WEIGHT_TORQUE * sine
    if rubbing_joints > 0:
        on_arm -= _friction(arm_speed, on_arm)
    if rubbing_joints > 1:
        on_link -= _friction(link_speed, on_link)
    inertia, coupling = ARM_INERTIA + LINK_INERTIA * sine**2, COUPLING * cosine
    inverse = 1 / (inertia * LINK_INERTIA - coupling**2)
    return (LINK_INERTIA * on_arm - coupling * on_link) * inverse, (
        inertia * on_link - coupling * on_arm
    ) * inverse


@driver
def advance(state: Floats, torques: Floats, rubbing_joints: int) -> None:
    """One control period of classical Runge-Kutta. Friction acts on no joint (0), the arm (1) or both (2)."""
    arm, link, v, w = state[0], state[1], state[2], state[3]
    h = PERIOD / SUBSTEPS
    for _ in range(SUBSTEPS):
        a1, b1 = _accelerations(link, v, w, torques, rubbing_joints)
        v2, w2 = v + h / 2 * a1, w + h / 2 * b1
        a2, b2 = _accelerations(link + h / 2 * w, v2, w2, torques, rubbing_joints)
        v3, w3 = v + h / 2 * a2, w + h / 2 * b2
        a3, b3 = _accelerations(link + h / 2 * w2, v3, w3, torques, rubbing_joints)
        v4, w4 = v + h * a3, w + h * b3
        a4, b4 = _accelerations(link + h * w3, v4, w4, torques, rubbing_joints)
        arm += h / 6 * (v + 2 * v2 + 2 * v3 + v4)
        link += h / 6 * (w + 2 * w2 + 2 * w3 + w4)
        v = min(max(v + h / 6 * (a1 + 2 * a2 + 2 * a3 + a4), -TOP_SPEED), TOP_SPEED)
        w = min(max(w + h / 6 * (b1 + 2 * b2 + 2 * b3 + b4), -TOP_SPEED), TOP_SPEED)
    state[0], state[1], state[2], state[3] = arm % math.tau, link % math.tau, v, w


@step(inline=True)
def _response(angle: float, sensor: int) -> float:
    centre = (sensor + 0.5) * math.tau / SENSORS_PER_ANGLE
    distance = (angle - centre + math.pi) % math.tau - math.pi
    return math.exp(-(distance**2) / (2 * SENSOR_WIDTH**2))


@driver
def sense(state: Floats, readings: Floats) -> None:
    """A Gaussian bump of peak 1 at the centre of each cell of a grid: arm angle down, link angle across."""
    for column in range(SENSORS_PER_ANGLE):
        readings[column] = _response(state[1], column)
    for row in range(SENSORS_PER_ANGLE - 1, -1, -1):  # the first row holds the link's factors until last
        along_arm = _response(state[0], row)
        for column in range(SENSORS_PER_ANGLE):
            readings[row * SENSORS_PER_ANGLE + column] = along_arm * readings[column]
