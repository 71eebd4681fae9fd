"""What every speed benchmark shares. A `speed_*.py` file yields `Comparison`s from `comparisons()`."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Comparison:
    """Seconds for one piece of work, ours beside a peer's. `target` is the least wanted peer / ours."""

    work: str
    ours: float
    peer: float | None = None
    peer_name: str = ""
    target: float | None = None


def best_time(work: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The fastest of a few calls, after one that compiles. Stops repeating after `budget` seconds."""
    work()
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
