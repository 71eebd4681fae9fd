"""Whole processes: importing, help, and small commands before and after they are compiled."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.timing import Comparison, best_time, run_python, timed

DEMAND = Path(__file__).parents[1] / "examples" / "demand.csv"
# Each command, a text that it must print, and its budgets in seconds: once compiled, and the first time.
COMMANDS = {
    "combine": (["combine", DEMAND, "--target=demand", "--out=out.csv"], "combination", 1, 15),
    "identify, fixed orders": (
        ["identify", "log.csv", "--inputs=u", "--outputs=y", "--na=2", "--nb=2"],
        "fit",
        1,
        15,
    ),
    "identify, no orders": (["identify", "log.csv", "--inputs=u", "--outputs=y"], "fit", None, None),
    "probe": (["probe", "--plant=network", "--steps=500"], "500", None, None),
    "reproduce": (["reproduce"], "claims", 120, None),
}


def python(*arguments: object, folder: str = ".", expected: str = "") -> None:
    assert expected in run_python(*arguments, folder=folder, NUMBA_CACHE_DIR=folder)


def against_budget(work: str, seconds: float, budget: float | None) -> Comparison:
    return Comparison(work, seconds, budget, "budget", 1)


def comparisons() -> Iterator[Comparison]:
    numpy = best_time(partial(python, "-c", "import numpy"), 20)
    ours = best_time(partial(python, "-c", "import hedgeprobe"), 20)
    yield Comparison("`import hedgeprobe`", ours, numpy, "`import numpy`", 1 / 1.5)
    ours = best_time(partial(python, "-m", "hedgeprobe", "--help", expected="combine"), 20)
    yield Comparison("`hedgeprobe --help`", ours, numpy, "`import numpy`", 1 / 3)

    u, noise = np.random.default_rng(0).normal(size=(2, 1000))
    log = pl.DataFrame({"u": u, "y": lfilter([0, 1, 0.5], [1, -1.5, 0.7], u) + 0.05 * noise})
    for name, (arguments, expected, budget, first_budget) in COMMANDS.items():
        with tempfile.TemporaryDirectory() as folder:
            log.write_csv(Path(folder, "log.csv"))
            run = partial(python, "-m", "hedgeprobe", *arguments, folder=folder, expected=expected)
            yield against_budget(f"Command {name}: the first time", timed(run)[0], first_budget)
            seconds = min(timed(run)[0] for _ in range(1 if name == "reproduce" else 5))
            yield against_budget(f"Command {name}: once compiled", seconds, budget)
