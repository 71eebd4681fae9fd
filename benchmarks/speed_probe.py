"""The time of `ask` plus `tell`: D-optimal beside a NumPy loop, and the planner against a 100 Hz rig."""

import time
from functools import partial
from itertools import product

import numpy as np

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE, TwoByTwo
from benchmarks.timing import Comparison, best_time
from hedgeprobe.plants import Network

STEPS, N_OUTPUTS, N_INPUTS = 10_000, 15, 5
PRIOR = np.diag(np.linspace(1, 2, N_OUTPUTS + N_INPUTS))
LIMITS = [(-1.0, 2.0)] * N_INPUTS  # lopsided, so that no two corners tie


def our_loop(outputs):
    experiment = hp.Experiment(N_OUTPUTS, LIMITS, "d-optimal", prior_precision=PRIOR)
    for y in outputs:
        experiment.ask()
        experiment.tell(y)
    return experiment.log.u[:-1], experiment.posterior.mean


def numpy_loop(outputs):
    """The paper's recursion, with all corners scored in one matrix product."""
    covariance, mean = np.linalg.inv(PRIOR), np.zeros((N_OUTPUTS, len(PRIOR)))
    scatter, inputs = np.eye(N_OUTPUTS), []
    candidates = np.array([[0.0] * N_OUTPUTS + list(corner) for corner in product(*LIMITS)])
    for y in outputs:
        x = candidates[((candidates @ covariance) * candidates).sum(axis=1).argmax()].copy()
        gain, residual = covariance @ x, y - mean @ x
        shrink = 1 / (1 + x @ gain)
        mean += shrink * np.outer(residual, gain)
        covariance -= shrink * np.outer(gain, gain)
        scatter += shrink * np.outer(residual, residual)
        candidates[:, :N_OUTPUTS] = y
        inputs.append(x[N_OUTPUTS:])
    return np.array(inputs), mean


def step_times(experiment, plant, steps):
    times = []
    for _ in range(steps):
        start = time.perf_counter()
        u = experiment.ask()
        asked = time.perf_counter()
        y = plant(u)
        measured = time.perf_counter()
        experiment.tell(y)
        times.append(time.perf_counter() - measured + asked - start)
    return np.array(times)


def comparisons():
    outputs = np.random.default_rng(0).standard_normal((STEPS, N_OUTPUTS))
    for ours, theirs in zip(our_loop(outputs), numpy_loop(outputs), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-9)
    ours, peer = (best_time(partial(loop, outputs)) / STEPS for loop in (our_loop, numpy_loop))
    yield Comparison("D-optimal ask + tell, 15 outputs, 5 inputs", ours, peer, "NumPy loop", target=5)

    for strategy in ("d-optimal", "a-optimal", "joint", "noise", "binary"):
        experiment = hp.Experiment(10, [(-50, 50)] * 40, strategy)
        times = step_times(experiment, Network.random(10, 40), 500)
        assert abs(experiment.log.u).max() <= 50
        yield Comparison(f"{strategy} ask + tell, 10 outputs, 40 inputs", float(np.median(times)))

    for name, limits in [
        ("input limits", {}),
        ("all limits", {"output_limits": [(-3, 3)] * 2, "max_step": 0.5}),
    ]:
        experiment = hp.Experiment(2, [(-1, 1)] * 2, **limits)
        times = step_times(experiment, TwoByTwo(*list(FIVE.values())[1:]).start(2000, 0), 2000)
        assert experiment.error < 0.1
        work = f"Planner ask + tell, 2 x 2, {name}"
        yield Comparison(f"{work}, mean", float(times.mean()))
        yield Comparison(
            f"{work}, 99th percentile", float(np.quantile(times, 0.99)), 0.005, "budget", target=1
        )
