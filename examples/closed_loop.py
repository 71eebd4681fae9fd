"""Probe a plant, export its model, design a controller and close the loop. Needs the `control` extra."""

import control
import numpy as np

import hedgeprobe as hp

DT, LOW, HIGH, REST = 0.1, 0.0, 10.0, 5.0


class Rig:
    """Stands in for hardware: a lightly damped mass on a spring, with an offset and a noisy sensor."""

    def __init__(self):
        self.dynamics = control.c2d(control.ss(control.tf([8], [1, 0.6, 4])), DT)
        self.state, self.random = np.zeros(2), np.random.default_rng(0)

    def __call__(self, u):
        """Hold the input for one sample, then measure."""
        self.state = self.dynamics.A @ self.state + self.dynamics.B @ (u - REST)
        return 20 + self.dynamics.C @ self.state + self.random.normal(0, 0.05)


# Probe within the rig's limits, and export what was learned.
rig = Rig()
experiment = hp.Experiment(n_outputs=1, input_limits=[(LOW, HIGH)], rest=REST, dt=DT)
for _ in range(400):
    experiment.tell(rig(experiment.ask()))
plant = experiment.model.to_control(order="auto")
u_rest, y_rest = plant.operating_point  # the exported system works in deviations from these

# Design state feedback with integral action, and an observer for the state.
A, B, C, n = plant.A, plant.B, plant.C, plant.nstates
cost = np.block([[C.T @ C, np.zeros((n, 1))], [np.zeros((1, n)), 0.05]])
feedback, _, _ = control.dlqr(plant, cost, 1.0, integral_action=C)
observer, _, _ = control.dlqe(A, B, C, 0.01, 0.05**2)

# Close the loop on the rig itself: 10 s to come to rest, then a step in the set point.
set_points = np.repeat([20.0, 24.0], 100)
estimate, integral, y, outputs = np.zeros(n), np.zeros(1), rig(np.array([REST])), []
for set_point in set_points:
    wanted = u_rest - feedback @ np.r_[estimate, integral]
    u = np.clip(wanted, LOW, HIGH)
    if u == wanted:  # the integral waits while the input is at a limit
        integral += y - set_point
    estimate = A @ estimate + B @ (u - u_rest) + observer @ (y - y_rest - C @ estimate)
    y = rig(u)
    outputs.append(y.item())

response = np.array(outputs[100:])
overshoot, final_error = (response.max() - 24) / 4, response[-30:].mean() - 24
settling = DT * (np.flatnonzero(np.abs(response - 24) > 0.2)[-1] + 1)
alone = control.step_info(rig.dynamics, SettlingTimeThreshold=0.05)

print(f"Model: {n} states, gain {plant.dcgain():.2f} (the rig's is {rig.dynamics.dcgain():.2f})")
print(f"Open loop:   overshoot {alone['Overshoot']:.0f}%, within 5% after {alone['SettlingTime']:.1f} s")
print(
    f"Closed loop: overshoot {overshoot:.0%}, within 5% after {settling:.1f} s, final error {final_error:.3f}"
)
