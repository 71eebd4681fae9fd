"""What every speed benchmark shares. A `speed_*.py` file yields `Comparison`s from `comparisons()`."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

GOAL = 2  # the least ratio to a peer, on any path that has no higher target


@dataclass
class Comparison:
    """Seconds or bytes for one piece of work, beside a peer's. `target` is the least wanted peer / ours.

    Comparisons of one `work` in several cases, such as one for each rule, share a line of the table.
    """

    work: str
    ours: float
    peer: float | None = None
    peer_name: str = ""
    target: float | None = None
    unit: str = "s"
    case: str = ""


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def run_python(*arguments: object, folder: object = ".", **environment: str) -> str:
    """What a whole new process prints."""
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=str(folder), env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def peak_bytes(work: Callable[[], object]) -> int:
    """The most that NumPy and Python hold at once, which is all but Polars' temporary columns."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def best_time(work: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The fastest of a few calls, after one that compiles. Stops repeating after `budget` seconds."""
    work()
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        times.append(timed(work)[0])
    return min(times)
