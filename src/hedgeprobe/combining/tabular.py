"""A table with known roles becomes a panel."""

from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from hedgeprobe.combining.columns import Frame, Roles
from hedgeprobe.combining.engine import Schedule
from hedgeprobe.combining.panel import Columns, Layout, Panel, grouped, schedule_of, sorted_within, split
from hedgeprobe.combining.threads import in_parallel, in_slices
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.tables.faults import CellError
from hedgeprobe.tables.frames import column_reader, column_values

_MANY_ROWS = 200_000


class Keys(NamedTuple):
    """What places each row. The layout has each series in time order; the rest is in the input's order."""

    layout: Layout
    stamps: Floats | None = None
    kind: str = ""
    steps: Floats | None = None
    cutoffs: Floats | None = None


def panel_of(
    frame: Frame, roles: Roles, outcomes: Floats, delay: int, day_first: bool | None, threads: int | None
) -> Panel:
    """`outcomes` are in the table's order."""
    keys = keys_of(frame, roles, day_first, threads)
    layout, schedule, times = scheduled(keys, delay, threads)
    forecasts = forecasts_of(frame, roles, layout, threads)
    outcomes, horizons = layout.arranged(outcomes, threads), horizons_of(layout, keys.steps)
    return Panel(list(roles.experts), forecasts, outcomes, layout, schedule, times, horizons, keys.kind)


def keys_of(frame: Frame, roles: Roles, day_first: bool | None, threads: int | None) -> Keys:
    layout = series_layout(frame, roles.series, threads)
    steps = None if roles.horizon is None else _steps_ahead(frame.get_column(roles.horizon))
    if roles.time is None or not len(frame):
        return Keys(layout, steps=steps)

    from hedgeprobe.tables.times import time_values

    stamps, kind = time_values(frame.get_column(roles.time), day_first)
    as_given, (layout, times) = layout, sorted_within(layout, stamps, threads)
    if kind == "duration" and layout is not as_given and stamps.max() <= 86_400:
        raise InputError(
            f"Column {roles.time!r} holds times of day that step backwards, so sorting by it could mix days. "
            "Name a column that also has the date."
        )
    if roles.cutoff is None:
        return Keys(layout, stamps, kind, steps)
    cutoffs = _cutoffs(frame.get_column(roles.cutoff), kind, day_first, layout, times)
    keys = Keys(layout, stamps, kind, steps, cutoffs)
    return keys if steps is not None else keys._replace(steps=steps_after_cutoff(keys))


def steps_after_cutoff(keys: Keys) -> Floats:
    """Each row's place, from 1, among the times that share its series and cutoff."""
    assert keys.stamps is not None
    assert keys.cutoffs is not None
    windows = split(keys.layout, keys.cutoffs)
    return windows.restored(windows.ranks(windows.arranged(keys.stamps)) + 1.0)


def scheduled(keys: Keys, delay: int, threads: int | None = 1) -> tuple[Layout, Schedule, Floats | None]:
    """One group for each series and horizon, what each row knows, and the times in that order."""
    series, stamps, _, steps, cutoffs = keys
    layout = series if steps is None else split(series, steps)
    times = None if stamps is None else layout.arranged(stamps, threads)
    if cutoffs is not None:
        return layout, schedule_of(layout.offsets, times, layout.arranged(cutoffs), delay), times
    if steps is None:
        return layout, schedule_of(layout.offsets, times, None, delay), times
    if stamps is None:
        ranks = np.arange(len(steps), dtype=np.float64)
    else:  # A step is one of the series' distinct times. Any that the table lacks only make the wait longer.
        ranks = layout.arranged(series.restored(series.ranks(series.arranged(stamps)))).astype(np.float64)
    return layout, schedule_of(layout.offsets, ranks, ranks - layout.arranged(steps), delay), times


def horizons_of(layout: Layout, steps: Floats | None) -> Ints | None:
    return None if steps is None else steps[layout.input_rows(layout.offsets[:-1])].astype(np.int64)


def forecasts_of(frame: Frame, roles: Roles, layout: Layout, threads: int | None = 1) -> Columns:
    names = list(dict.fromkeys(name for own in roles.experts.values() for name in own if name))
    threads = threads if len(frame) > _MANY_ROWS else 1  # a column in chunks, or with nulls, is copied
    values = dict(zip(names, in_parallel(column_reader(frame), names, threads), strict=True))
    return Columns(
        [[values[name] if name else None for name in own] for own in roles.experts.values()], layout
    )


def series_layout(frame: Frame, series: tuple[str, ...], threads: int | None) -> Layout:
    """Rows grouped by the series columns, in order of first appearance."""
    n_rows = len(frame)
    if not series or not n_rows:
        return Layout(np.array([0, n_rows] if n_rows else [0]))
    columns = [frame.get_column(name) for name in series]
    changes = np.zeros(n_rows - 1, np.bool_)
    for column in columns:
        missing = column.is_null() | column.is_nan() if column.dtype.is_float() else column.is_null()
        if missing.any():
            raise CellError(column.name, missing.arg_true()[0], "the series id is missing.")
        changes |= _differs_from_previous(column)
    if not changes.any():
        return Layout(np.array([0, n_rows]))
    # Most tables keep a series' rows together, and then only the first of each run needs looking up.
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    runs = len(starts) < n_rows // 4
    codes = _codes([column[starts] for column in columns] if runs else columns, threads)
    if runs and codes[-1] == len(starts) - 1:
        return Layout(np.r_[starts, n_rows])
    return grouped(np.repeat(codes, np.diff(starts, append=n_rows)) if runs else codes)


def _differs_from_previous(column: "nw.Series[Any]") -> Any:
    if column.implementation.is_pandas():  # which would align two slices by their index
        values = column.to_native().array
        return np.asarray(values[1:] != values[:-1], np.bool_)
    return (column[1:] != column[:-1]).to_numpy()


def _codes(columns: list["nw.Series[Any]"], threads: int | None) -> Ints:
    """Numbers from 0 for the distinct rows of some columns. If all are distinct, they ascend."""
    codes = _column_codes(columns[0], threads)
    for column in columns[1:]:
        inner = _column_codes(column, threads)
        _, firsts, codes = np.unique(
            codes * (inner.max() + 1) + inner, return_index=True, return_inverse=True
        )
        codes = np.argsort(np.argsort(firsts))[codes]
    return codes


def _column_codes(column: "nw.Series[Any]", threads: int | None) -> Ints:
    if column.implementation.is_pandas():
        return column.to_native().factorize()[0].astype(np.int64, copy=False)

    import polars as pl

    labels = column.to_polars()
    if labels.dtype in (pl.String, pl.Categorical, pl.Enum):
        labels = labels.cast(pl.String)
        # In time order, the first rows have most of the ids, and that saves a pass over the rest.
        early = pl.Enum(labels.head(len(labels) // 16).unique(maintain_order=True))
        parts = in_slices(
            lambda rows: labels[rows].cast(early, strict=False).to_physical(), len(labels), threads
        )
        codes = pl.concat(parts).cast(pl.Int64)
        if codes.has_nulls():
            late = labels.filter(codes.is_null())
            own = late.cast(pl.Enum(late.unique(maintain_order=True))).to_physical().cast(pl.Int64)
            codes = codes.scatter(codes.is_null().arg_true(), own + len(early.categories))
    else:
        distinct = labels.unique(maintain_order=True)
        codes = labels.replace_strict(distinct, np.arange(len(distinct)))
    return codes.to_numpy().astype(np.int64, copy=False)


def _steps_ahead(column: "nw.Series[Any]") -> Floats:
    steps = column_values(column)
    wrong = ~((steps >= 1) & (steps < 2**53) & (steps == np.floor(steps)))
    if wrong.any():
        problem = f"a horizon counts whole steps ahead from 1, and this is {steps[wrong][0]:g}."
        raise CellError(column.name, int(wrong.argmax()), problem)
    return steps


def _cutoffs(
    column: "nw.Series[Any]", kind: str, day_first: bool | None, layout: Layout, times: Floats
) -> Floats:
    """Rows with no cutoff are the forecasts of the future, made at the last time that has a cutoff."""
    from hedgeprobe.tables.times import time_values

    given = ~(column.is_null() | column.is_nan() if column.dtype.is_float() else column.is_null())
    present, cutoffs = given.to_numpy().astype(np.bool_), np.empty(len(column))
    if not present.all():
        latest = np.maximum.reduceat(np.where(layout.arranged(present), times, -np.inf), layout.offsets[:-1])
        cutoffs = layout.restored(np.repeat(latest, np.diff(layout.offsets)))
    if present.any():
        cutoffs[present], own_kind = time_values(column.filter(given), day_first)
        if own_kind != kind:
            raise InputError(f"Column {column.name!r} holds {own_kind}s and the time column holds {kind}s.")
    return cutoffs
