"""Simulated plants of the kinds found in identification benchmarks. Each returns (inputs, outputs)."""

from collections.abc import Callable

import numpy as np
from scipy import signal

PLANTS: dict[str, Callable] = {}


def plant(function):
    PLANTS[function.__name__] = function
    return function


def levels(rng, rows, hold, low=-1.0, high=1.0):
    """Random levels, held for random times of `hold` rows on average."""
    return rng.uniform(low, high, rows + 1)[np.cumsum(rng.random(rows) < 1 / hold)]


def binary(rng, rows, hold=1):
    return np.sign(levels(rng, rows, hold))


def smooth(rng, rows, cutoff):
    wave = signal.lfilter(*signal.butter(4, cutoff), rng.normal(size=rows))
    return wave / wave.std()


def lags(u, *constants, delay=1):
    """First-order lags in series, with unit gain."""
    for constant in constants:
        pole = np.exp(-1 / constant)
        u = signal.lfilter([1 - pole], [1, -pole], u)
    return np.r_[np.zeros(delay), u[: len(u) - delay]]


def mode(u, radius, angle):
    y = signal.lfilter([0, 1], [1, -2 * radius * np.cos(angle), radius**2], u)
    return y / y.std()


def noisy(rng, y, share, colour=0.0):
    noise = signal.lfilter([1], [1, -colour], rng.normal(size=y.shape), axis=0)
    return y + share * y.std(axis=0) * noise / noise.std(axis=0)


def integrate(slope, state, inputs, dt, substeps=4):
    """The midpoint rule, with each input held over its sample."""
    states, state, h = [], np.array(state, dtype=float), dt / substeps
    for u in inputs:
        states.append(state)
        for _ in range(substeps):
            state = state + h * np.array(slope(state + h / 2 * np.array(slope(state, u)), u))
    return np.array(states)


@plant
def short_record(rng):
    u = binary(rng, 200, 3)
    return u, noisy(rng, lags(u, 4, 2, delay=2), 0.15, 0.6)


@plant
def sensor_noise(rng):
    u = binary(rng, 1000)
    return u, noisy(rng, mode(u, 0.84, 0.46), 0.3)


@plant
def oversampled(rng):
    u = levels(rng, 6000, 150)
    return u, noisy(rng, lags(u, 150, 60, 20), 0.05)


@plant
def dead_time(rng):
    u = binary(rng, 2000, 6)
    return u, noisy(rng, lags(u, 12, 3, delay=57), 0.1, 0.5)


@plant
def inverse_response(rng):
    u = levels(rng, 1200, 15)
    return u, noisy(rng, 2 * lags(u, 40, delay=6) - lags(u, 5, delay=6), 0.15, 0.97)


@plant
def integrator(rng):
    u = binary(rng, 1500, 5)
    return u, noisy(rng, np.cumsum(lags(u, 6)), 0.02)


@plant
def arx(rng):
    u = binary(rng, 800)
    return u, signal.lfilter([1], [1, -1.7, 0.72], lags(u, 0.5) + 0.2 * rng.normal(size=800))


@plant
def light_damping(rng):
    u = smooth(rng, 4000, 0.5)
    modes = [(0.997, 0.11), (0.995, 0.37), (0.99, 0.6), (0.99, 0.95), (0.98, 1.3)]
    return u, noisy(rng, sum(rng.choice([-1, 1]) * mode(u, *each) for each in modes), 0.05)


@plant
def flexible_structure(rng):
    u = rng.normal(size=(4000, 2))
    modes = [mode(u @ rng.normal(size=2), 0.99, angle) for angle in np.linspace(0.15, 2.2, 9)]
    return u, noisy(rng, np.transpose(modes) @ rng.normal(size=(9, 8)), 0.1)


@plant
def distillation(rng):
    u = np.transpose([levels(rng, 1500, 20) for _ in range(3)])
    paths = [
        [rng.normal() * lags(each, rng.uniform(5, 40), delay=rng.integers(1, 15)) for each in u.T]
        for _ in range(3)
    ]
    return u, noisy(rng, np.sum(paths, axis=1).T, 0.1, 0.7)


@plant
def closed_loop(rng):
    reference, upset = levels(rng, 2000, 25), noisy(rng, np.arange(2000.0), 1e-4, 0.8) - np.arange(2000.0)
    u, y, state = np.zeros(2000), np.zeros(2000), [0.0, 0.0]
    for t in range(2000):
        y[t] = state[1] + upset[t]
        u[t] = 3 * (reference[t] - y[t])
        state = [0.9 * state[0] + 0.1 * u[t], 0.8 * state[1] + 0.2 * state[0]]
    return u, y


@plant
def heat_exchanger(rng):
    flow = levels(rng, 3000, 2, 0.1, 0.7)
    uptake = 1 - np.exp(-0.25 / (0.4 + lags(flow - 0.4, 1.5, delay=0)))
    return flow, noisy(rng, 90 + 12 * lags(uptake - 0.5, 4, delay=0), 0.05, 0.8)


@plant
def reactor(rng):
    def slope(x, coolant):
        rate = 7.2e10 * x[0] * np.exp(-1e4 / x[1])
        cooling = 0.01 * coolant * (1 - np.exp(-700 / coolant)) * (350 - x[1])
        return 1 - x[0] - rate, 350 - x[1] + 200 * rate + cooling

    u = levels(rng, 3000, 10, 92, 108)
    return u, noisy(rng, integrate(slope, [0.09, 441], u, 0.1, 8), 0.01)


@plant
def boiler(rng):
    def slope(x, u):
        steam = u[1] * x[0] ** 1.125
        return 0.05 * (u[0] - steam) - 0.01 * u[2], 0.2 * (steam - x[1]), 0.02 * (u[2] - steam) - 0.004 * x[2]

    u = np.transpose([levels(rng, 4000, hold, 0.6, 1.4) for hold in (30, 40, 15)])
    return u, noisy(rng, integrate(slope, [0.8, 0.8, 0], u, 1, 1), 0.03)


@plant
def duffing(rng):
    u = 0.25 * smooth(rng, 12000, 0.35)
    y = integrate(lambda x, u: (x[1], u - 0.1 * x[1] - x[0] - 0.4 * x[0] ** 3), [0, 0], u, 0.7, 6)
    return u, noisy(rng, y[:, 0], 0.003)


@plant
def wiener_hammerstein(rng):
    u = smooth(rng, 20000, 0.4)
    inner = signal.lfilter(*signal.cheby1(3, 0.5, 0.17), u)
    outer = signal.cheby2(3, 40, 0.2)
    return u, noisy(rng, signal.lfilter(*outer, np.minimum(inner, 0.3 + 0.2 * inner)), 0.003)


@plant
def friction_stage(rng):
    """A positioning stage under feedback: force in, position out."""
    reference, x, v, log = np.cumsum(smooth(rng, 8000, 0.004)) / 300, 0.0, 0.0, []
    for target in lags(reference, 30):
        force = 400 * (target - x) - 30 * v + 0.3 * rng.normal()
        log.append((force, x))
        v += 0.005 * (force - 2 * v - 0.25 * np.tanh(v / 0.01))
        x += 0.005 * v
    u, y = np.transpose(log)
    return u, noisy(rng, y, 1e-5)


@plant
def dead_zone(rng):
    u = levels(rng, 1000, 4)
    return u, noisy(rng, mode(np.clip(u - np.clip(u, -0.3, 0.3), -0.5, 0.5), 0.9, 0.3), 0.1)


@plant
def titration(rng):
    u = np.transpose([levels(rng, 2000, 12), levels(rng, 2000, 20)])
    return u, noisy(rng, 7 + 4 * np.tanh(4 * (lags(u[:, 0], 10, 2) - 0.6 * lags(u[:, 1], 8))), 0.04)


@plant
def bilinear(rng):
    u, y = rng.uniform(-1, 1, 1000), np.zeros(1000)
    for t in range(2, 1000):
        y[t] = 0.5 * y[t - 1] - 0.2 * y[t - 2] + 0.4 * y[t - 1] * u[t - 1] + u[t - 2] + 0.3 * u[t - 1] ** 2
        y[t] += 0.02 * rng.normal()
    return u, y


@plant
def draining_tank(rng):
    u = levels(rng, 1200, 25, 0.2, 1.5)
    return u, noisy(rng, integrate(lambda x, u: [0.08 * (u - np.sqrt(x[0]))], [0.7], u, 1, 1), 0.04)


@plant
def hysteresis(rng):
    def slope(x, u):
        return (
            x[1],
            u - 0.05 * x[1] - 0.5 * x[0] - x[2],
            0.5 * x[1] - abs(x[1]) * x[2] + 0.6 * x[1] * abs(x[2]),
        )

    u = 0.5 * smooth(rng, 6000, 0.25)
    return u, noisy(rng, integrate(slope, [0, 0, 0], u, 0.4)[:, 0], 0.01)
