"""Times everything beside its peer, and prints the tables of docs/speed.md.

python -m benchmarks.speed                  # all of it; use a quiet machine
python -m benchmarks.speed combine probe    # only speed_combine.py and speed_probe.py
"""

import math
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Comparison

PARTS = [path.stem.removeprefix("speed_") for path in sorted(Path(__file__).parent.glob("speed_*.py"))]
PREFIXES = {-3: "n", -2: "µ", -1: "m", 0: "", 1: "k", 2: "M", 3: "G"}


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


def amount(value: float, unit: str) -> str:
    power = min(max(math.floor(math.log10(value) / 3), -3), 3)
    return f"{rounded(value / 1000**power)} {PREFIXES[power]}{unit}"


def line(row: Comparison) -> str:
    cells = [row.work, amount(row.ours, row.unit), "", "", ""]
    if row.peer is not None:
        ratio = row.peer / row.ours
        cells[2:4] = f"{row.peer_name}: {amount(row.peer, row.unit)}", rounded(ratio)
        if row.target is not None:
            cells[4] = rounded(row.target) + ("" if ratio >= row.target else " **missed**")
    return f"| {' | '.join(cells)} |"


def main(parts: list[str]) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part named {unknown.pop()}. The parts are: {', '.join(PARTS)}.")
    if len(parts) != 1:  # a process each, so that one part's heap and threads do not slow the next
        for part in parts or PARTS:
            subprocess.run([sys.executable, "-m", "benchmarks.speed", part], check=True)
        return
    print(
        f"\n### {parts[0].capitalize()}\n\n| Work | Ours | Beside | Ratio | Target |\n|---|--:|---|--:|--:|"
    )
    for row in import_module(f"benchmarks.speed_{parts[0]}").comparisons():
        print(line(row), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
