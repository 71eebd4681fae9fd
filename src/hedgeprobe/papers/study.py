"""What one published experiment consists of: a trial to repeat, and a judge of the repetitions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart
from hedgeprobe.papers.claims import Claim
from hedgeprobe.reports.page import Table

Measurements = dict[str, dict[str, Floats]]
"""By quantity, then by rule or strategy. A judge gets each array with the runs down its first axis."""


@dataclass(frozen=True)
class Findings:
    claims: Sequence[Claim]
    charts: Sequence[Chart]
    tables: Sequence[Table] = ()


@dataclass(frozen=True)
class Study:
    """`setup` says what is run, and what the paper leaves open. With one repetition, nothing is random."""

    name: str
    year: int
    title: str
    setup: str
    repetitions: int
    trial: Callable[[np.random.Generator], Measurements]
    judge: Callable[[Measurements], Findings]


def window(curves: Mapping[str, Floats], first: int, last: int) -> dict[str, Floats]:
    """Each run's mean over steps `first` to `last`, counted from 1."""
    return {name: runs[:, first - 1 : last].mean(axis=1) for name, runs in curves.items()}


def means_table(label: str, columns: Mapping[str, Mapping[str, Floats | float]], caption: str) -> Table:
    """A row for each name in the first column: the means over runs, and a dash where a column lacks it."""
    names = next(iter(columns.values()))
    rows = [[name, *(np.mean(column.get(name, np.nan)) for column in columns.values())] for name in names]
    return Table([label, *columns], rows, caption)
