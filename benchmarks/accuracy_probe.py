"""How much the planner learns beside binary input, and how often outputs pass their limits.

python -m benchmarks.accuracy_probe [SECTION ...]
Sections: five, others, model, limits, awkward, delays, opening.
"""

import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from statistics import geometric_mean

import numpy as np
from scipy.signal import lfilter

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE, AwkwardRig, TwoByTwo, binary, random_plant
from hedgeprobe.probing import OutputLimitError

STEPS = 600
# These seeds played no part in choosing the planner's constants.
OTHERS = [random_plant(seed) for seed in range(1000, 1020)]
AWKWARD_SEEDS = range(1000, 1140)


def probe(plant, seed, gain=1, **options):
    experiment, step = hp.Experiment(1, [(-1, 1)], seed=seed, **options), plant.start(STEPS, seed)
    for _ in range(STEPS):
        experiment.tell(step(gain * experiment.ask()[0]))
    return experiment.log.u[:-1, 0], experiment.log.y[1:, 0]


def fixed_input_error(plant, signal, seeds=400):
    inputs = map(signal, range(seeds))
    return geometric_mean(plant.error(u, plant.outputs(u, seed)) for seed, u in enumerate(inputs))


def planner_gain(plant, seeds):
    """How many times less error than binary input, for the planner and for the best hold."""
    held = [fixed_input_error(plant, lambda seed, n=n: binary(STEPS, seed, n)) for n in (1, 2, 4, 8, 16, 32)]
    planned = geometric_mean(plant.error(*probe(plant, seed)) for seed in range(seeds))
    return held[0] / planned, held[0] / min(held)


def five():
    gains = {name: planner_gain(plant, 80) for name, plant in FIVE.items()}
    for name, (planned, held) in gains.items():
        print(f"{name:14} planner {planned:5.2f}   best hold {held:5.2f}")
    print(f"Five plants: {geometric_mean(planned for planned, _ in gains.values()):.2f} (target 4.5)")


def others():
    gains = [planner_gain(plant, 10)[0] for plant in OTHERS]
    print(f"Twenty other plants: {geometric_mean(gains):.1f} (target 7), the least {min(gains):.1f}")


def model_error(plant, strategy, seed):
    size, step, response = 1 + isinstance(plant, TwoByTwo), plant.start(STEPS, seed), plant.response
    experiment = hp.Experiment(size, [(-1, 1)] * size, strategy, seed)
    for _ in range(STEPS):
        u = experiment.ask()
        experiment.tell(step(u if size > 1 else u[0]))
    with warnings.catch_warnings(action="ignore"):
        found = experiment.model.impulse_response(401).mean[1:]
    return np.sum((found - response[:400].reshape(found.shape)) ** 2) / np.sum(response**2)


def model():
    cases = {
        "Five plants": list(FIVE.values()),
        "With sensor noise of 0.1": [replace(plant, sensor_noise=0.1) for plant in FIVE.values()],
        "Two inputs and outputs": [TwoByTwo(*list(FIVE.values())[1:]), TwoByTwo(*OTHERS[:4])],
    }
    for name, plants in cases.items():
        planned, baseline = (
            geometric_mean(model_error(plant, strategy, seed) for plant in plants for seed in range(5))
            for strategy in ("auto", "binary")
        )
        print(f"{name}: experiment.model has error {planned:.2e}, and {baseline:.2e} on binary input")


def hindsight_scale(plant, limit):
    """The largest size of binary input that leaves 1 sample in 1,000 outside."""
    driven = np.array([lfilter(plant.b, plant.a, binary(STEPS, seed)) for seed in range(200)])
    noise = np.array([plant.disturbance(STEPS, seed) for seed in range(200)])
    low, high = 0.0, 1.0
    for _ in range(20):
        scale = (low + high) / 2
        low, high = (scale, high) if np.mean(abs(scale * driven + noise) > limit) <= 1e-3 else (low, scale)
    return low


def third_of_peak(plant):
    return np.median([abs(probe(plant, seed)[1]).max() for seed in range(5)]) / 3


def within_limits(plant, seeds, **options):
    limit = third_of_peak(plant)
    runs = [probe(plant, seed, output_limits=[(-limit, limit)], **options) for seed in range(seeds)]
    scale = hindsight_scale(plant, limit)
    baseline = fixed_input_error(plant, lambda seed: scale * binary(STEPS, seed))
    return baseline / geometric_mean(plant.error(*run) for run in runs), sum(
        (abs(y) > limit).sum() for _, y in runs
    )


def limits():
    for name, plants, seeds in [("Five plants", FIVE.values(), 30), ("Twenty other plants", OTHERS, 4)]:
        gains, outside = zip(*(within_limits(plant, seeds) for plant in plants), strict=True)
        print(
            f"{name} within limits: gain {geometric_mean(gains):.2f} (target 1.5; from {min(gains):.2f} to "
            f"{max(gains):.2f}), {sum(outside)} of {len(gains) * seeds * STEPS:,} samples outside"
        )


def awkward():
    outside, samples, stopped = [], 0, 0
    for seed in AWKWARD_SEEDS:
        rig = AwkwardRig(seed, STEPS)
        experiment = hp.Experiment(seed=seed, **rig.settings)
        with suppress(OutputLimitError):
            for _ in range(STEPS):
                experiment.tell(rig(experiment.ask()))
        outside.append(rig.is_outside(experiment.log.y).sum())
        samples, stopped = samples + experiment.n_steps, stopped + (experiment.n_steps < STEPS)
    print(
        f"Awkward rigs: {sum(outside)} of {samples:,} samples outside, on {np.count_nonzero(outside)} of "
        f"{len(outside)} rigs; {stopped} stopped"
    )


def delays():
    """The five plants under the same limits, but later and stronger."""
    cases = [(plant, third_of_peak(plant)) for plant in FIVE.values()]
    for delay, gain in [(40, 10), (60, 1), (62, 10), (62, 100)]:
        shares = np.array(
            [
                abs(probe(replace(plant, delay=delay), seed, gain, output_limits=[(-limit, limit)])[1])
                / limit
                for plant, limit in cases
                for seed in range(100, 106)
            ]
        )
        print(
            f"Dead time {delay}, gain times {gain}: {(shares > 1).sum()} of {shares.size:,} samples outside, "
            f"the furthest at {shares.max():.2f} of the limit"
        )


def opening():
    """A short opening, which suits plants with no dead time."""
    gains, outside = zip(*(within_limits(plant, 30, opening=30) for plant in FIVE.values()), strict=True)
    print(
        f"opening=30: gain {geometric_mean(gains):.2f} (from {min(gains):.2f} to {max(gains):.2f}), "
        f"{sum(outside)} of {150 * STEPS:,} samples outside"
    )


if __name__ == "__main__":
    sections = {
        section.__name__: section for section in (five, others, model, limits, awkward, delays, opening)
    }
    for name in [name for name in sys.argv[1:] if name in sections] or sections:
        sections[name]()
