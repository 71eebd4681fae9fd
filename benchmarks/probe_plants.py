"""Linear test plants for probing, and a plain least-squares score for the data that a strategy gathers."""

from collections import deque
from dataclasses import dataclass
from operator import mul

import numpy as np
from scipy.signal import lfilter

IMPULSE = np.eye(1, 1500)[0]


def pair(radius, angle):
    return [radius * np.exp(1j * angle), radius * np.exp(-1j * angle)]


@dataclass
class Arx:
    """A(q) y = B(q) u + e, with a unit-norm impulse response. The noise e gives y this deviation."""

    poles: list
    zeros: list
    delay: int = 0
    deviation: float = 0.1
    sensor_noise: float = 0.0

    def __post_init__(self):
        self.a = np.poly(self.poles).real
        b = np.r_[np.zeros(self.delay), self.zeros]
        self.b = b / np.linalg.norm(lfilter(b, self.a, IMPULSE))
        self.response = lfilter(self.b, self.a, IMPULSE)
        self.noise = self.deviation / np.linalg.norm(lfilter([1], self.a, IMPULSE))

    def disturbance(self, steps, seed):
        random = np.random.default_rng([seed, 7])
        driven = lfilter([self.noise], self.a, random.standard_normal(steps))
        return driven + self.sensor_noise * random.standard_normal(steps)

    def outputs(self, u, seed):
        """y[t] is the first measurement after u[t]."""
        return lfilter(self.b, self.a, u) + self.disturbance(len(u), seed)

    def start(self, steps, seed):
        """The same plant, as a function from one input to the next output."""
        a, b, noise = (-self.a[1:]).tolist(), self.b.tolist(), iter(self.disturbance(steps, seed))
        inputs, outputs = deque([0.0] * len(b), len(b)), deque([0.0] * len(a), len(a))

        def step(u):
            inputs.appendleft(float(u))
            outputs.appendleft(sum(map(mul, a, outputs)) + sum(map(mul, b, inputs)))
            return outputs[0] + next(noise)

        return step

    def error(self, u, y):
        """The squared impulse-response error of a least-squares fit of the true orders."""
        na = len(self.a) - 1
        lagged = [-lfilter(np.eye(lag + 1)[lag], [1], y) for lag in range(1, na + 1)]
        lagged += [lfilter(np.eye(lag + 1)[lag], [1], u) for lag in range(self.delay, len(self.b))]
        fit = np.linalg.lstsq(np.transpose(lagged), y)[0]
        response = lfilter(np.r_[np.zeros(self.delay), fit[na:]], np.r_[1, fit[:na]], IMPULSE)
        return float(np.sum((response - self.response) ** 2))


FIVE = {
    "damped": Arx(pair(0.6, 0.8), [1, 0.5]),
    "second-order": Arx(pair(0.837, 0.459), [1, 0.5]),
    "slow": Arx([0.97, 0.8], [1, 0.8]),
    "resonant": Arx(pair(0.98, 0.3), [1, 0.5]),
    "two-modes": Arx(pair(0.98, 0.25) + pair(0.97, 1.1), [1, -0.5, 0.3]),
}


def random_plant(seed):
    """A lightly damped, slow or delayed plant, in turn by seed."""
    uniform = np.random.default_rng([seed, 11]).uniform

    def mode():
        return pair(uniform(0.96, 0.99), np.exp(uniform(np.log(0.08), np.log(2.6))))

    slow = [uniform(0.95, 0.99), uniform(0.3, 0.9)]
    poles = [mode(), slow, mode() + mode(), slow[:1], mode() + slow[:1]][seed % 5]
    delay = int(uniform(2, 25)) if seed % 2 else 0
    return Arx(poles, [1, uniform(-1.3, 0.9)] if len(poles) > 1 else [1], delay)


class TwoByTwo:
    """Four plants as the paths from two inputs to two outputs, row by row."""

    def __init__(self, *paths):
        self.paths = paths
        self.response = np.array([path.response for path in paths]).T.reshape(-1, 2, 2)

    def start(self, steps, seed):
        paths = [path.start(steps, 4 * seed + k) for k, path in enumerate(self.paths)]
        return lambda u: [paths[0](u[0]) + paths[1](u[1]), paths[2](u[0]) + paths[3](u[1])]


def binary(steps, seed, hold=1):
    return np.repeat(np.random.default_rng([seed, 3]).choice([-1.0, 1.0], steps), hold)[:steps]


class AwkwardRig:
    """A random rig with output limits: any units, offsets, dead times, noise and kinds of limit.

    The limits are 3 to 300 times tighter than the outputs could reach, and 8 to 300 noise deviations wide.
    """

    def __init__(self, seed, steps):
        random = np.random.default_rng([seed, 13])

        def spread(low, high, size=None):
            return np.exp(random.uniform(np.log(low), np.log(high), size))

        n_inputs, n_outputs = [(1, 1), (1, 1), (2, 2), (1, 1), (2, 1), (1, 1), (1, 2)][seed % 7]
        self.input_scale, self.output_scale = spread(1e-4, 1e4, n_inputs), spread(1e-6, 1e6, n_outputs)
        self.offset = self.output_scale * random.normal(0, 100, n_outputs)
        self.paths, noises, rooms = [], [], []
        for _ in range(n_outputs):
            kinds = [*FIVE.values(), *(random_plant(int(k)) for k in random.integers(10_000, size=10))]
            plants = [kinds[k] for k in random.integers(len(kinds), size=n_inputs)]
            gains = spread(0.3, 1, n_inputs) * random.choice([-1, 1], n_inputs)
            paths = [Arx(plant.poles, plant.zeros, plant.delay, deviation=0) for plant in plants]
            self.paths.append([(gain, path.start(steps, 0)) for gain, path in zip(gains, paths, strict=True)])
            reach = sum(abs(gain * path.response).sum() for gain, path in zip(gains, paths, strict=True))
            rooms.append(reach / random.choice([3, spread(3, 300)]))
            share = random.choice([0, 0.7, 1])
            noise = Arx(plants[0].poles, [1], 0, (1 - share**2) ** 0.5, share)
            noises.append(noise.disturbance(steps, random.integers(10_000)) * rooms[-1] / spread(8, 300))
        self._noise = iter(np.transpose(noises))

        sides = np.array([(-1, 1), (-1, 3), (-np.inf, 1), (-1, np.inf)])[random.integers(4, size=n_outputs)]
        reaches = np.array([(-1, 1), (0, 1), (-0.2, 1)])[random.integers(3, size=n_inputs)]
        self.rest = self.input_scale * random.choice([0, 5], n_inputs)
        self.output_limits = self.offset[:, None] + sides * (self.output_scale * rooms)[:, None]
        self.settings = {
            "n_outputs": n_outputs,
            "input_limits": self.rest[:, None] + reaches * self.input_scale[:, None],
            "rest": self.rest,
            "output_limits": self.output_limits,
            "max_step": self.input_scale * spread(0.02, 0.5) if random.random() < 0.4 else None,
        }

    def __call__(self, u):
        inputs = (u - self.rest) / self.input_scale
        outputs = [
            sum(gain * path(v) for (gain, path), v in zip(row, inputs, strict=True)) for row in self.paths
        ]
        return self.offset + self.output_scale * (outputs + next(self._noise))

    def is_outside(self, y):
        return ((y < self.output_limits[:, 0]) | (y > self.output_limits[:, 1])).any(axis=-1)
