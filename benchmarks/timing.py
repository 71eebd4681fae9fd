"""What every speed benchmark shares. A `speed_*.py` file yields `Comparison`s from `comparisons()`."""

import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Comparison:
    """Seconds or bytes for one piece of work, beside a peer's. `target` is the least wanted peer / ours."""

    work: str
    ours: float
    peer: float | None = None
    peer_name: str = ""
    target: float | None = None
    unit: str = "s"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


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
