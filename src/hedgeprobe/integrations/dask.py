"""`combine` on a Dask table: a lazy table with the same partitions, rows and numbers as in memory.

Many series are shuffled so that each is whole in one task, and their forecasts are shuffled back.
A lone series cannot be shared out, so its learner passes from each partition to the next.
"""

from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from hedgeprobe.combining import names
from hedgeprobe.combining.columns import Roles, own_frame, resolve
from hedgeprobe.combining.engine import Engine, Issued, Schedule, engine_for
from hedgeprobe.combining.panel import Panel, schedule_of
from hedgeprobe.combining.result import Combination, Source
from hedgeprobe.combining.settings import Settings
from hedgeprobe.errors import InputError, import_extra
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.faults import CellError
from hedgeprobe.tables.frames import column_values

dask, dd = import_extra("dask", "dask"), import_extra("dask.dataframe", "dask")

# Where a row came from travels with it, since a shuffle keeps no order.
_PARTITION, _ROW, _INDEX = _ORIGIN = ["__partition__", "__row__", "__index__"]
_SAMPLE = 1000  # as many values as `resolve` looks at


@dataclass(frozen=True)
class _Job:
    """What is settled once, for every task."""

    settings: Settings
    roles: Roles
    day_first: bool | None
    threads: int
    index_name: Any

    @property
    def engine(self) -> Engine:
        return engine_for(self.settings, len(self.roles.experts))

    def panel(self, rows: Any) -> tuple[Source, Panel]:
        source = Source(nw.from_native(rows, eager_only=True), self.roles)
        assert source.frame is not None
        assert self.roles.target is not None
        outcomes = column_values(source.frame.get_column(self.roles.target))
        try:
            return source, source.panel(outcomes, self.settings.delay, self.day_first, self.threads)
        except CellError as error:
            partition, row = (rows[name].iloc[error.row] for name in (_PARTITION, _ROW))
            raise InputError(
                f"In partitions[{partition}]: {CellError(error.column, row, error.problem)}"
            ) from None

    def table(self, rows: Any, source: Source, panel: Panel, issued: Issued) -> Any:
        table = Combination(self.engine, panel, issued, source, self.threads).to_table()
        return table.assign(**{name: rows[name] for name in _ORIGIN})


def combine_lazily(
    table: Any, settings: Settings, columns: dict[str, Any], day_first: bool | None, threads: int | None
) -> Any:
    """`columns` names the target, experts and keys. Dask runs tasks side by side, so each has one thread."""
    roles = _roles(table, settings, columns)
    job = _Job(settings, roles, day_first, 1 if threads is None else threads, table.index.name)
    no_rows = _labelled(table._meta, job)
    no_forecasts = _combined(no_rows, job)
    meta = _unlabelled(no_forecasts, job)
    rows = table.map_partitions(_labelled, job, meta=no_rows, clear_divisions=True, transform_divisions=False)
    if table.npartitions == 1:
        forecasts = rows.map_partitions(_combined, job, meta=no_forecasts)
    elif roles.series:
        forecasts = _shared_out(rows, job, no_forecasts)
    else:
        forecasts = _relayed(rows, job, no_forecasts)
    return forecasts.map_partitions(_unlabelled, job, meta=meta).clear_divisions()


def _roles(table: Any, settings: Settings, columns: dict[str, Any]) -> Roles:
    """From names and types. Values are read only for a column that those leave in doubt."""
    asked: dict[str, Any] = columns | {
        "quantiles": settings.quantiles,
        "not_experts": [str(table.index.name)],
    }
    empty = own_frame(table._meta)
    roles = resolve(empty, **asked)
    if roles.target is None:
        raise InputError(
            f"Name the column of outcomes as the target. The columns are: {', '.join(empty.columns[:20])}."
        )
    if columns["experts"] is not None:
        return roles
    samples = {}
    for label, name in zip(table.columns, empty.columns, strict=False):
        if name in (roles.target, *roles.keys) or names.is_key(name):
            continue
        if not empty.schema[name].is_numeric():  # labels, numbers as text, or an expert that has yet to join
            samples[name] = _first_values(table[label].dropna())
        elif name == empty.columns[0]:  # a forecast or a row counter
            samples[name] = _first_values(table[label])
    if not samples:
        return roles
    sample = empty.to_native().reset_index(drop=True)
    padded = {name: samples.get(name, sample[name]).reindex(range(_SAMPLE)) for name in empty.columns}
    keys = {role: getattr(roles, role) or [] for role in ("target", "time", "series", "cutoff", "horizon")}
    asked.update(keys)
    return resolve(own_frame(type(sample)(padded)), **asked)


def _first_values(column: Any) -> Any:
    """Reads few partitions more than it takes to find them."""
    n_partitions = 1
    while True:
        heads = column.partitions[:n_partitions].map_partitions(_head, meta=column._meta)
        values = _head(heads.compute())
        if len(values) == _SAMPLE or n_partitions >= column.npartitions:
            return values.reset_index(drop=True)
        n_partitions *= 4


def _head(column: Any) -> Any:
    return column.head(_SAMPLE)


def _labelled(partition: Any, job: _Job, partition_info: dict[str, Any] | None = None) -> Any:
    """The columns that play a part, and each row's origin."""
    roles, number = job.roles, partition_info["number"] if partition_info else 0
    experts = [name for own in roles.experts.values() for name in own if name]
    rows = own_frame(partition).to_native()[list(dict.fromkeys([*roles.keys, roles.target, *experts]))]
    origin = np.full(len(rows), number, np.int64), np.arange(len(rows)), partition.index
    return rows.reset_index(drop=True).assign(**dict(zip(_ORIGIN, origin, strict=True)))


def _in_input_order(rows: Any) -> Any:
    return rows.take(np.lexsort((rows[_ROW], rows[_PARTITION]))).reset_index(drop=True)


def _unlabelled(forecasts: Any, job: _Job) -> Any:
    return (
        _in_input_order(forecasts)
        .set_index(_INDEX)
        .rename_axis(job.index_name)
        .drop(columns=[_PARTITION, _ROW])
    )


def _combined(rows: Any, job: _Job) -> Any:
    """The forecasts of whole series."""
    rows = _in_input_order(rows)
    source, panel = job.panel(rows)
    issued = job.engine.run(panel.forecasts, panel.outcomes, panel.schedule, threads=job.threads)
    return job.table(rows, source, panel, issued)


def _shared_out(rows: Any, job: _Job, meta: Any) -> Any:
    # With no default client Dask would pick its disk shuffle, which repeats rows if a task is run again.
    method = "p2p" if dask.utils.get_default_shuffle_method() == "p2p" else "tasks"
    whole_series = rows.shuffle(list(job.roles.series), shuffle_method=method)
    forecasts = whole_series.map_partitions(_combined, job, meta=meta)
    homes = [*range(rows.npartitions), rows.npartitions - 1]
    return forecasts.set_index(_PARTITION, drop=False, divisions=homes, shuffle_method=method)


class _Baton(NamedTuple):
    """A learner, and the latest rows, whose outcomes the next partition's first rows may not know yet."""

    state: Floats
    forecasts: Floats
    outcomes: Floats
    times: Floats
    issued: Issued


def _relayed(rows: Any, job: _Job, meta: Any) -> Any:
    if column := job.roles.cutoff or job.roles.horizon:
        raise InputError(
            f"This Dask table is one series with several horizons (column {column!r}), which must be in one "
            "process. Combine table.compute() if it fits in memory, or name the column of ids as series=."
        )
    baton, parts = None, []
    for partition in _on_demand(rows):
        part, baton = dask.delayed(_leg, nout=2)(partition, baton, job)
        parts.append(part)
    return dd.from_delayed(parts, meta=meta, verify_meta=False)


def _on_demand(rows: Any) -> list[Any]:
    """Each partition, or a function that reads it. Idle workers would otherwise read all ahead."""
    partitions = rows.to_delayed()
    graph = dict(partitions[0].dask)
    return [
        one
        if dask.core.get_dependencies(graph, one.key)
        else partial(dask.get, {one.key: graph[one.key]}, one.key)
        for one in partitions
    ]


def _leg(rows: Any, baton: _Baton | None, job: _Job) -> tuple[Any, _Baton | None]:
    """One partition of a lone series. Dask may run a task again, so the baton that came in is not changed."""
    rows = rows() if callable(rows) else rows
    engine, (source, panel) = job.engine, job.panel(rows)
    if not len(rows):
        return job.table(rows, source, panel, engine.blank(0)), baton
    forecasts, outcomes, times = panel.forecasts[:], panel.outcomes, panel.times
    if times is None:
        times = np.arange(len(rows)) + (0.0 if baton is None else baton.times[-1] + 1)
    if baton is None:
        baton = _Baton(engine.fresh(1), forecasts[:0], outcomes[:0], times[:0], engine.blank(0))
    elif times[0] < baton.times[-1]:
        raise InputError(
            f"This Dask table is one series, and partitions[{rows[_PARTITION].iloc[0]}] goes back in time. "
            f"Combine table.sort_values({job.roles.time!r}), or name the column of ids as series=."
        )
    n_old = len(baton.times)
    forecasts, outcomes, times = map(
        np.concatenate, zip(baton[1:4], (forecasts, outcomes, times), strict=True)
    )
    schedule = schedule_of(np.array([0, len(times)]), times, None, job.settings.delay)
    n_known, issued = schedule.known[-1], engine.blank(len(times))
    schedule.known[:n_old] = -1
    issued.forecast[:n_old], issued.radius[:n_old] = baton.issued.forecast, baton.issued.radius

    state = baton.state.copy()
    engine.run(
        forecasts, np.where(np.arange(len(times)) < n_known, outcomes, np.nan), schedule, state, issued
    )
    late = slice(n_known, None)
    baton = _Baton(
        state, forecasts[late].copy(), outcomes[late].copy(), times[late].copy(), deepcopy(issued[late])
    )
    # An absurd outcome is flagged when it is learned, so a copy of the learner goes on to the end.
    rest = Schedule(np.array([0, len(baton.times)]), np.full(len(baton.times), -1))
    engine.run(baton.forecasts, baton.outcomes, rest, state.copy(), issued[late])
    return job.table(rows, source, panel, issued[n_old:]), baton
