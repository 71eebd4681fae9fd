"""Rows grouped into series, put in time order, and scheduled so that no forecast sees its future."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.combining.engine import Blocks, Schedule
from hedgeprobe.combining.threads import in_parallel, in_slices
from hedgeprobe.kernels.combining.ordering import count_known, sort_into_groups
from hedgeprobe.kernels.jit import Floats, Ints

_SORT_BLOCK = 100_000


@dataclass(frozen=True)
class Layout:
    """An order of the input's rows in which group g holds places offsets[g] to offsets[g + 1]."""

    offsets: Ints
    order: Ints | None = None
    """The input's row at each place; None if the input is in that order already."""

    def arranged(self, values: NDArray[Any], threads: int | None = 1) -> NDArray[Any]:
        if (order := self.order) is None:
            return values
        arranged = np.empty((len(order), *values.shape[1:]), values.dtype)
        in_slices(lambda places: np.copyto(arranged[places], values[order[places]]), len(order), threads)
        return arranged

    def restored(self, values: NDArray[Any], threads: int | None = 1) -> NDArray[Any]:
        """Back in the input's order."""
        if (order := self.order) is None:
            return values
        restored = np.empty_like(values)

        def restore(places: slice) -> None:
            restored[order[places]] = values[places]

        in_slices(restore, len(order), threads)
        return restored

    def input_rows(self, places: Ints) -> Ints:
        return places if self.order is None else self.order[places]

    def groups(self) -> Ints:
        """The group at each place."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def ranks(self, values: Floats) -> Ints:
        """For arranged values that ascend within each group: how many distinct ones come before each."""
        ranks = np.cumsum(np.diff(values, prepend=values[:1]) != 0)
        return ranks - np.repeat(ranks[self.offsets[:-1]], np.diff(self.offsets))


@dataclass(frozen=True)
class Columns:
    """A table's forecasts as `Blocks`. Only the slice in hand is ever copied."""

    experts: list[list[NDArray[np.floating[Any]] | None]]
    layout: Layout

    def __getitem__(self, places: slice) -> Floats:
        rows = places if self.layout.order is None else self.layout.order[places]
        n_rows = len(range(*places.indices(self.layout.offsets[-1])))
        block = np.empty((n_rows, len(self.experts[0]), len(self.experts)))
        for expert, columns in enumerate(self.experts):
            for level, column in enumerate(columns):
                block[:, level, expert] = np.nan if column is None else column[rows]
        return block


@dataclass(frozen=True)
class Panel:
    """All that a run needs, with rows in the layout's order. A group is one series at one horizon."""

    experts: list[str]
    forecasts: Blocks
    outcomes: Floats
    layout: Layout
    schedule: Schedule
    times: Floats | None = None
    horizons: Ints | None = None
    """Each group's, if the table has several."""
    time_kind: str = ""


def grouped(codes: Ints) -> Layout:
    """The stable order by codes that run from 0 with none left out."""
    offsets = np.r_[0, np.cumsum(np.bincount(codes))]
    order = np.empty(len(codes), np.int64)
    sort_into_groups(np.require(codes, np.int64, ["C", "W"]), offsets.copy(), order)
    return Layout(offsets, order)


def split(layout: Layout, values: Floats) -> Layout:
    """Each group split by `values`, which are in the input's order, smallest first."""
    layout, arranged = sorted_within(layout, values)
    changes = np.flatnonzero(arranged[1:] != arranged[:-1]) + 1
    return Layout(np.union1d(layout.offsets, changes), layout.order)


def sorted_within(layout: Layout, values: Floats, threads: int | None = None) -> tuple[Layout, Floats]:
    """Each group stably sorted by `values`, which are in the input's order, and those values so arranged."""
    arranged = layout.arranged(values, threads)
    falls = arranged[1:] < arranged[:-1]
    falls[layout.offsets[1:-1] - 1] = False
    if not falls.any():
        return layout, arranged
    order = np.arange(len(values)) if layout.order is None else layout.order.copy()

    def sort(block: tuple[slice, slice]) -> None:
        series, places = block
        sizes = np.diff(layout.offsets[series.start : series.stop + 1])
        order[places] = order[places][np.lexsort((arranged[places], np.repeat(np.arange(len(sizes)), sizes)))]

    list(in_parallel(sort, list(Schedule(layout.offsets, order).blocks(_SORT_BLOCK)), threads))
    return Layout(layout.offsets, order), values[order]


def schedule_of(offsets: Ints, times: Floats | None, cutoffs: Floats | None, delay: int) -> Schedule:
    """A row knows the rows that are earlier and no later than its cutoff, less the last `delay` times.

    Without times, every row has its own.
    """
    if times is None:
        known = np.arange(-delay, offsets[-1] - delay)
        if len(offsets) > 2:
            known -= np.repeat(offsets[:-1], np.diff(offsets))
        return Schedule(offsets, np.maximum(known, 0, out=known) if delay else known)
    known = np.empty(len(times), np.int64)
    count_known(
        offsets, _read_only(times), _read_only(np.empty(0) if cutoffs is None else cutoffs), delay, known
    )
    return Schedule(offsets, known)


def _read_only(values: Floats) -> Floats:
    """Tables give read-only views. Making all of them so saves a copy, and a second compilation."""
    view = np.ascontiguousarray(values, np.float64).view()
    view.flags.writeable = False
    return view
