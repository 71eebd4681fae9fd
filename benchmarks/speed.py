"""Times everything beside its peer. The table of docs/speed.md goes to standard output, each case to error.

python -m benchmarks.speed                  # all of it; use a quiet machine
python -m benchmarks.speed combine probe    # only speed_combine.py and speed_probe.py
"""

import math
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks.timing import Comparison

PARTS = ["combine", "panels", "nightly", "cores", "identify", "probe", "startup", "files", "adapters"]
PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G"}


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def amount(value: float, unit: str) -> str:
    power = min(max(math.floor(math.log10(value) / 3), -3), 3)
    return f"{rounded(value / 1000**power)} {PREFIXES[power]}{unit}"


def ratio(row: Comparison) -> float:
    """Larger is better. Cases with no peer are ranked by their own figures."""
    return (row.peer or 1) / row.ours


def line(cases: list[Comparison]) -> str:
    """The figures of the worst case, and the range of the ratios."""
    worst, best = min(cases, key=ratio), max(cases, key=ratio)
    which = (
        f" (worst of {len(cases)}: {worst.case})" if len(cases) > 1 else f", {worst.case}" * bool(worst.case)
    )
    cells = [worst.work + which, amount(worst.ours, worst.unit), "", "", ""]
    if worst.peer is not None:
        cells[2] = f"{worst.peer_name}: {amount(worst.peer, worst.unit)}"
        cells[3] = rounded(ratio(worst)) + f" to {rounded(ratio(best))}" * (len(cases) > 1)
        if worst.target is not None:
            cells[4] = rounded(worst.target) + " **missed**" * (ratio(worst) < worst.target)
    return f"| {' | '.join(cells)} |"


def lines_of(part: str) -> list[str]:
    works: dict[str, list[Comparison]] = {}
    for row in import_module(f"benchmarks.speed_{part}").comparisons():
        print(line([row]), file=sys.stderr, flush=True)
        works.setdefault(row.work, []).append(row)
    return [f"| **{part.capitalize()}** | | | | |", *map(line, works.values())]


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part named {unknown.pop()}. The parts are: {', '.join(PARTS)}.")
    # A process each, so that one part's heap and threads do not slow the next.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        lines = [line for own in processes.map(lines_of, parts or PARTS) for line in own]
    print("| Work | Ours | Beside | Ratio | Target |", "|---|--:|---|--:|--:|", *lines, sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
