from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import lfilter

import hedgeprobe as hp
from tests.naive.identification import free_run


@pytest.fixture(scope="session")
def coupled():
    """Two inputs and two outputs, with na=2, nb=2, nk=1 and noise in the equation."""
    rng = np.random.default_rng(0)
    F, B = 0.25 * rng.normal(size=(2, 2, 2)), rng.normal(size=(2, 2, 2))
    u = rng.normal(size=(400, 2))
    return SimpleNamespace(u=u, y=free_run(F, B, 1, u, 0.3, noise=0.05 * rng.normal(size=(400, 2))), F=F, B=B)


@pytest.fixture(scope="session")
def rig():
    """A second-order plant behind a noisy sensor. `log(rows, seed)` gives (u, y); `model` is its bank."""

    def respond(u, gain=1.0):
        return lfilter([0, gain, 0.5 * gain], [1, -1.5, 0.7], u)

    def log(rows, seed, gain=1.0, noise=0.4):
        rng = np.random.default_rng(seed)
        u = rng.uniform(-1, 1, rows)
        return u, respond(u, gain) + noise * rng.normal(size=rows)

    def fit(model, gain=1.0, size=1.0):
        """Against the noiseless plant, on fresh inputs."""
        u = size * np.random.default_rng(99).uniform(-1, 1, 600)
        truth, run = respond(u, gain), model.simulate(u)[:, 0]
        return 100 * (1 - np.linalg.norm((run - truth)[50:]) / np.linalg.norm(truth[50:]))

    return SimpleNamespace(respond=respond, log=log, fit=fit, model=hp.identify(*log(600, 0)))


@pytest.fixture(scope="session")
def curved():
    """A first-order plant behind a saturating sensor, and its bank."""
    rng = np.random.default_rng(1)
    u = np.repeat(rng.uniform(-1, 1, 250), 4)
    y = np.tanh(3 * lfilter([0, 0.2], [1, -0.8], u)) + 0.02 * rng.normal(size=1000)
    return SimpleNamespace(u=u, y=y, model=hp.identify(u[:600], y[:600]))
