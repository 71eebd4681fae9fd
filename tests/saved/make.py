"""Saves one file of each kind in the current format, with what each must give back.

Run `python -m tests.saved.make` once for each new format version. Never remake a released version's files.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

import hedgeprobe as hp
from hedgeprobe.store.database import FORMAT_VERSION

TIME = np.arange(200)
U = np.sin(TIME**2 / 7)
Y = np.tanh(lfilter([0, 0.3], [1, -0.8], U)) + 0.01 * np.cos(TIME**2 / 3)
TABLE = pl.DataFrame({"shop": ["007", "x"] * 100, "day": TIME // 2, "y": Y, "a": Y + 0.1 * U, "b": Y - 0.2})


def save_all(folder):
    combiner = hp.Combiner(experts=["a", "b"], delay=2, level=90)
    for row in TABLE[:50].rows(named=True):
        combiner.update({"a": row["a"], "b": row["b"]}, row["y"])
    combiner.save(folder / "combiner.db")
    hp.nightly(TABLE[:100], folder / "nightly.db", time="day", series="shop", window=10)
    hp.identify(U, Y, dt=0.5).save(folder / "model.db")
    experiment = hp.Experiment(1, [(-1, 2)], max_step=1, output_limits=[(-9, 9)])
    for y in Y[:40]:
        experiment.ask()
        experiment.tell(y)
    experiment.ask()
    experiment.save(folder / "experiment.db")


def use(path):
    """Loads a file, carries on with it, and returns numbers that depend on all that it held."""
    if path.stem == "nightly":
        return hp.nightly(TABLE[80:104], path, time="day", series="shop").forecast.tolist()
    loaded = hp.load(path)
    if path.stem == "combiner":
        loaded.update({"a": 0.4, "b": 0.1}, 0.3)
        return [*loaded.interval({"a": 0.5, "b": 0.2}), loaded.rounds]
    if path.stem == "model":
        run = loaded.simulate(U[:5], past=(U, Y)).ravel().tolist()
        loaded.update(U[:40], Y[:40])
        return [*run, loaded.dt]
    pending = loaded.ask()[0]
    loaded.tell(0.5)
    loaded.ask()
    return [pending, *loaded.log.u[:40, 0], *loaded.log.y[1:, 0]]


if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version{FORMAT_VERSION}")
    folder.mkdir()
    save_all(folder)
    expected = {}
    for path in sorted(folder.glob("*.db")):
        saved = path.read_bytes()
        expected[path.name] = use(path)
        path.write_bytes(saved)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
