"""Free-run fit of `hp.identify` with no settings, beside ARX by BIC, SIPPY and SysIdentPy.

    python -m benchmarks.accuracy_identify [DATA_FOLDER]

Without a folder only the simulated plants run.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import signal

import hedgeprobe as hp
from benchmarks.identify_peers import PEERS, score
from benchmarks.simulated_systems import PLANTS, binary, noisy

HALVED = ("dryer", "gas_furnace", "robot_arm", "cd_arm", "glass_furnace", "dc_motor")


def read(folder, name):
    table = np.genfromtxt(Path(folder) / "systems" / f"{name}.csv", delimiter=",", names=True)
    return [np.column_stack([table[c] for c in table.dtype.names if c[0] == kind]) for kind in "uy"]


def split(record, row):
    return tuple(part[:row] for part in record), tuple(part[row:] for part in record)


def halved(record):
    train, scored = split(record, len(record[0]) // 2)
    return train, train, scored


def measured_sets(folder):
    """(training rows, the rows before the scored ones, scored rows) by name."""
    sets = {name: halved(read(folder, name)) for name in HALVED}
    for name, row in (("tclab", 30), ("tanks", 50)):
        sets[name] = (tuple(read(folder, f"{name}_train")), *split(read(folder, f"{name}_test"), row))
    for name in ("ced_low", "ced_high"):
        sets[name] = (split(read(folder, name), 400)[0], *split(read(folder, name), 410))
    return sets


def simulated_sets(seed=0):
    records = {name: make(np.random.default_rng(seed)) for name, make in PLANTS.items()}
    return {
        name: halved([part.reshape(len(part), -1) for part in record]) for name, record in records.items()
    }


def ours(train, past, u):
    return hp.identify(*train).simulate(u, past=past)


def compare(title, sets):
    """Prints a table of free-run fit %."""
    methods = {"hedgeprobe": ours, **PEERS}
    print(f"\n| {title} | {' | '.join(methods)} | Over the best peer |\n|{'---|' * (len(methods) + 2)}")
    rows = []
    for name, parts in sets.items():
        fits = [score(method, *parts) for method in methods.values()]
        rows.append([*fits, fits[0] - max(fits[1:])])
        print(f"| {name} | {' | '.join(f'{fit:.1f}' for fit in rows[-1])} |", flush=True)
    print(f"| **Mean** | {' | '.join(f'{fit:.1f}' for fit in np.mean(rows, axis=0))} |")


def band_coverage(seeds=60, rows=600):
    """How often nominal 95% step-response bands hold the truth, with sensor noise at 30% of the output."""
    plants = {
        "first order": ([0, 0.1], [1, -0.9]),
        "second order": ([0, 1, 0.5], [1, -1.5, 0.7]),
        "slow": ([0, 1, 0.8], np.poly([0.97, 0.8])),
        "resonant": ([0, 1, 0.5], [1, -1.96 * np.cos(0.3), 0.98**2]),
        "delayed, with a zero": ([0] * 8 + [1, -1.3], np.poly([0.85, 0.6, 0.3])),
    }
    print("\n| Plant | Bank | na=2, nb=2 |\n|---|---|---|")
    for name, plant in plants.items():
        truth, covered = signal.lfilter(*plant, np.ones(60)), []
        moving = truth != 0
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            u = binary(rng, rows, 1 + 3 * (seed % 2))
            y = noisy(rng, signal.lfilter(*plant, u), 0.3)
            models = hp.identify(u, y), hp.identify(u, y, na=2, nb=2, nk=int(moving.argmax()))
            bands = [model.step_response(60) for model in models]
            covered.append([((b.lower.ravel() <= truth) & (truth <= b.upper.ravel()))[moving] for b in bands])
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in np.mean(covered, axis=(0, 2)))} |")


def slow_noise(seeds=40, rows=600):
    """The bank's gain, and how often its 95% step-response band holds the truth, under slow sensor noise."""
    plant = [0, 0.1, 0.05], [1, -1.5, 0.7]
    truth = signal.lfilter(*plant, np.ones(60))
    noises = {
        "random walk": lambda rng, y: y + 0.05 * rng.normal(size=rows) + rng.normal(0, 0.01, rows).cumsum(),
        "30%, with a pole at 0.97": lambda rng, y: noisy(rng, y, 0.3, 0.97),
    }
    print("\n| Noise | Gains within 10% | Coverage |\n|---|---|---|")
    for name, spoil in noises.items():
        scores = []
        for seed in range(100, 100 + seeds):
            rng = np.random.default_rng(seed)
            u = np.repeat(rng.uniform(-1, 1, rows // 4), 4)
            model = hp.identify(u, spoil(rng, signal.lfilter(*plant, u)))
            band = model.step_response(60)
            covered = (band.lower.ravel() <= truth) & (truth <= band.upper.ravel())
            scores.append([abs(model.gain.item() / truth[-1] - 1) < 0.1, covered[1:].mean()])
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in np.mean(scores, axis=0))} |")


def main(folder=None):
    if folder is not None:
        sets = measured_sets(folder)
        compare("Measured", sets)
        train, past, (u, y) = sets["tanks"]
        print(f"\nCascaded tanks: free-run RMSE {np.sqrt(np.mean((ours(train, past, u) - y) ** 2)):.3f}")
    compare("Simulated", simulated_sets())
    band_coverage()
    slow_noise()


if __name__ == "__main__":
    main(*sys.argv[1:])
