"""Draws the three jobs on generated data, and saves overview.png in the current folder."""

import numpy as np
from matplotlib.figure import Figure

import hedgeprobe as hp

random = np.random.default_rng(0)

# Combine: the best of three forecasters changes twice.
days = np.arange(360)
sales = 100 + 20 * np.sin(days / 9)
noise = np.where(days[:, None] // 120 == np.arange(3), 1.5, 6.0)
forecasts = sales[:, None] + noise * random.normal(size=(360, 3))
dates = np.datetime64("2025-01-01") + days
result = hp.combine(forecasts, sales, rule="convex", time=dates, experts=["ARIMA", "boosting", "planner"])

# Probe a resonant plant within limits, and identify it from that log.
state = np.zeros(2)


def rig(u):
    state[:] = 1.8 * state[0] - 0.88 * state[1] + 0.2 * u[0], state[0]
    return state[0] + 0.3 * random.normal()


experiment = hp.Experiment(1, [(-1, 1)], output_limits=[(-5, 5)], opening=40)
for _ in range(260):
    experiment.tell(rig(experiment.ask()))

figure = Figure(figsize=(12, 3.3), layout="constrained")
left, middle, right = figure.subplots(1, 3)
result.plot("weights", left)
experiment.model.plot("step", middle)
experiment.plot("outputs", right)
titles = (
    "Combine: follow the best forecasts",
    "Identify: a model, with its uncertainty",
    "Probe: learn fast, within limits",
)
for ax, title in zip(figure.axes, titles, strict=True):
    ax.set_title(title, loc="left", y=1.02, fontsize=11, fontweight="bold")
middle.set_ylabel("step response")
right.set_ylabel("output")
right.legend(right.lines[1:2], ["limits"], loc=(0.03, 0.08), frameon=False, fontsize=8)
figure.get_layout_engine().set(wspace=0.06, h_pad=0.1, w_pad=0.1)
figure.savefig("overview.png", dpi=130)
print(result, experiment, experiment.model, "Saved overview.png.", sep="\n")
