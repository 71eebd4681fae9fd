"""Which values of a log a model regresses on. A log holds the outputs' columns, then the inputs'."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from hedgeprobe.identification.members.features import FEATURE_LAGS, FeatureMap
from hedgeprobe.kernels.identification.regressors import Layout, tabulate
from hedgeprobe.kernels.jit import Floats, Ints

# Regressors are built this many values at a time, so memory does not grow with the rows.
BLOCK_VALUES = 100_000


def taps_of(columns: Iterable[int], first: int | Iterable[int], count: int | Iterable[int]) -> Ints:
    """(lag, column) pairs: `count` lags from `first` on, for each column in turn."""
    spans = np.broadcast(np.fromiter(columns, np.int64), np.asarray(first), np.asarray(count))
    pairs = [(lag, column) for column, start, size in spans for lag in range(start, start + size)]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Regressors:
    """In order: the tapped values, a constant, products of saturating units, and a user's features.

    `hedgeprobe.kernels.identification.regressors` defines `taps`, `projection` and `terms`.
    """

    taps: Ints
    projection: Floats = field(default_factory=lambda: np.empty((0, 0)))
    terms: Ints = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))
    features: FeatureMap | None = None

    @property
    def n_features(self) -> int:
        return 0 if self.features is None else len(self.features.centre)

    @cached_property
    def size(self) -> int:
        return len(self.taps) + 1 + len(self.terms) + self.n_features

    @property
    def constant(self) -> int:
        """The index of the constant."""
        return len(self.taps)

    @cached_property
    def depth(self) -> int:
        """How many earlier rows are needed."""
        return int(self.taps[:, 0].max(initial=0 if self.features is None else FEATURE_LAGS))

    @cached_property
    def lag_counts(self) -> list[int]:
        """How many taps read each column, up to the last that is read."""
        return np.bincount(self.taps[:, 1]).tolist()

    @property
    def is_linear(self) -> bool:
        return self.size == len(self.taps) + 1

    @property
    def layout(self) -> Layout:
        return self.taps, self.projection, self.terms

    def workspace(self) -> Floats:
        """Room for one row of regressors, its units and their slopes."""
        return np.empty(self.size + 2 * (len(self.projection) + 1))

    def table(self, log: Floats, rows: Ints, spare: int = 0, units: Floats | None = None) -> Floats:
        """A line for each regressor and `spare` unset ones, with a column for each of `rows`.

        No row may be below `depth`. `units` receives a line for each unit, then one of ones.
        """
        table = np.empty((self.size + spare, len(rows)))
        units = np.empty((len(self.projection) + 1, len(rows))) if units is None else units
        tabulate(log, rows, self.layout, table, units)
        if self.features is not None and len(rows):
            table[self.size - self.n_features : self.size] = self.features(log, rows).T
        return table

    def matrix(self, log: Floats, rows: Ints) -> Floats:
        """One row of regressors for each of `rows`."""
        return self.table(log, rows).T

    def blocks(self, rows: Ints) -> Iterator[Ints]:
        """`rows`, in pieces whose regressors fit in the processor's cache."""
        length = max(BLOCK_VALUES // self.size, 512)
        return (rows[start : start + length] for start in range(0, len(rows), length))

    def names(self, signals: Sequence[str]) -> list[str]:
        """Such as y1[t-2], constant and feature1. The units' products have no names."""
        tapped = [f"{signals[column]}[t{f'-{lag}' if lag else ''}]" for lag, column in self.taps]
        return [*tapped, "constant", *(f"feature{index + 1}" for index in range(self.n_features))]


def arx(
    n_outputs: int, n_inputs: int, na: int, nb: int | Iterable[int], nk: int | Iterable[int]
) -> Regressors:
    """`na` lags of each output, and `nb` lags of each input from lag `nk` on."""
    inputs = taps_of(range(n_outputs, n_outputs + n_inputs), nk, nb)
    return Regressors(np.vstack([taps_of(range(n_outputs), 1, na), inputs]))
