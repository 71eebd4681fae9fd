"""`combine`: a whole array or table of forecasts at once."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from hedgeprobe.combining.engine import engine_for
from hedgeprobe.combining.panel import Layout, Panel, schedule_of
from hedgeprobe.combining.result import Combination, Source
from hedgeprobe.combining.settings import Settings, expert_names
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_floats
from hedgeprobe.tables.frames import as_frame, column_values, is_table


def combine(
    forecasts: Any,
    y: Any = None,
    rule: str = "auto",
    loss: str | None = None,
    delay: int = 0,
    *,
    target: str | None = None,
    time: Any = None,
    series: Any = None,
    experts: Any = None,
    horizon: Any = None,
    cutoff: Any = None,
    quantiles: Any = None,
    level: Any = None,
    day_first: bool | None = None,
    threads: int | None = None,
    progress: Callable[[float, float], None] | None = None,
    **options: Any,
) -> Combination:
    """Combine forecasts row by row, each from the outcomes that were known by then.

    >>> result = combine([[10, 14], [11, 15], [12, 16]], [11, 12, 13])
    >>> float(result.forecast[0])
    12.0

    forecasts: (rows, experts) numbers, or a pandas, Polars or Arrow table. NaN is a missing forecast.
        With `quantiles` it may also be (rows, experts, quantiles).
        A Dask table gives a lazy Dask table, with the columns of `Combination.to_table`.
    y, target: the outcomes, or their column; by default the column "y". NaN is an outcome not known.
    rule: "auto", "convex" for plain shares, or one rule such as "adahedge", "mlpol" or "boa".
    loss: "square" (the default), "absolute", "percentage", "pinball" or "log".
    delay: the outcome of row t is first usable for row t + 1 + delay.
    time, series, cutoff: columns; by default those with the usual names, such as ds and unique_id.
        Beside an array, they are arrays. Each series is learned on its own.
    experts: the columns to combine, by default all the numbers that are not keys; or names for an array's.
    horizon: how many steps ahead the forecasts are, as a number or a column.
    quantiles: levels to forecast, such as [0.1, 0.5, 0.9].
    level: the coverage of prediction intervals in percent, such as 90 or [80, 95].
    options: `gradient`, `rate` and `share` for the rules that have them; `clip=False` and `guard=False`.
    """
    settings = Settings.of(rule, loss, delay, quantiles, level, **options)
    if isinstance(horizon, Real):
        settings, horizon = settings.ahead(horizon), []
    if isinstance(y, str) and target is None:
        y, target = None, y
    if y is not None and target is not None:
        raise InputError("Give the outcomes as y or name their column as target, but not both.")
    keys = {"time": time, "series": series, "horizon": horizon, "cutoff": cutoff}

    if is_table(forecasts) and hasattr(type(forecasts), "map_partitions"):
        from hedgeprobe.integrations.dask import combine_lazily

        if y is not None or progress is not None:
            raise InputError("A Dask table needs its outcomes in a column, and leaves progress to Dask.")
        columns = keys | {"target": target, "experts": experts}
        return combine_lazily(forecasts, settings, columns, day_first, threads)
    if is_table(forecasts):
        source, outcomes = _table_source(forecasts, y, target, experts, keys, settings)
        panel = source.panel(outcomes, settings.delay, day_first, threads)
    elif y is None:
        raise InputError("Give the outcomes as y. Only a pandas, Polars or Arrow table can name a target.")
    else:
        source, panel = _array_panel(forecasts, y, experts, keys, settings, day_first)
    engine = engine_for(settings, len(panel.experts))
    issued = engine.run(panel.forecasts, panel.outcomes, panel.schedule, threads=threads, progress=progress)
    return Combination(engine, panel, issued, source, threads)


def _table_source(
    table: Any, y: Any, target: Any, experts: Any, keys: dict[str, Any], settings: Settings
) -> tuple[Source, Floats]:
    from hedgeprobe.combining.columns import own_frame, resolve

    frame = own_frame(table)
    # A column that the outcomes came from, or one that indexes the rows, is no expert.
    aside = [
        str(name) for name in (getattr(y, "name", None), *getattr(getattr(table, "index", None), "names", ()))
    ]
    target = target if y is None else []
    roles = resolve(
        frame, target=target, experts=experts, quantiles=settings.quantiles, not_experts=aside, **keys
    )
    if y is not None:
        return Source(frame, roles, table), _outcomes(y, len(frame))
    if roles.target is None:
        raise InputError(
            f"Name the column of outcomes as the target. The columns are: {', '.join(frame.columns[:20])}."
        )
    return Source(frame, roles, table), column_values(frame.get_column(roles.target))


def _array_panel(
    forecasts: Any, y: Any, experts: Any, keys: dict[str, Any], settings: Settings, day_first: bool | None
) -> tuple[Source, Panel]:
    values = _by_level(as_floats(forecasts, "forecasts"), settings.quantiles)
    names = expert_names(experts, values.shape[2])
    outcomes = _outcomes(y, len(values))
    keys = {role: given for role, given in keys.items() if given is not None and np.size(given)}
    if not keys:
        layout = Layout(np.array([0, len(values)] if len(values) else [0]))
        schedule = schedule_of(layout.offsets, None, None, settings.delay)
        # The copy is what lets weights and scores wait until they are asked for.
        return Source(), Panel(names, np.array(values, order="C"), outcomes, layout, schedule)

    import polars as pl

    from hedgeprobe.combining.columns import Roles

    for role, given in keys.items():
        if np.shape(given) != outcomes.shape:
            raise InputError(f"Beside an array of forecasts, {role} must be an array with one value per row.")
    frame = as_frame(pl.DataFrame({role: pl.Series(given, strict=False) for role, given in keys.items()}))
    time, cutoff, horizon = (role if role in keys else None for role in ("time", "cutoff", "horizon"))
    if cutoff and not time:
        raise InputError("Cutoffs need times too.")
    source = Source(frame, Roles(None, time, ("series",) * ("series" in keys), cutoff, horizon, {}, ()))
    panel = source.panel(outcomes, settings.delay, day_first, None)
    return source, replace(panel, experts=names, forecasts=np.array(panel.layout.arranged(values), order="C"))


def _by_level(values: Floats, quantiles: tuple[float, ...]) -> Floats:
    """Forecasts as a (rows, 1 or quantiles, experts) view."""
    if values.ndim == 1:
        values = values[:, None]
    if values.ndim == 2 and values.shape[1]:
        return values[:, None]
    if values.ndim == 3 and quantiles and values.shape[1] and values.shape[2] == len(quantiles):
        return values.transpose(0, 2, 1)
    wanted = (
        f"(rows, experts, {len(quantiles)} quantiles)"
        if quantiles
        else "one column for each of one or more experts"
    )
    raise InputError(f"forecasts must have one row per time step and {wanted}, not shape {values.shape}.")


def _outcomes(y: Any, n_rows: int) -> Floats:
    outcomes = as_floats(y, "y")
    if outcomes.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(
            f"There are {n_rows:,} rows of forecasts, so y needs as many values, not shape {outcomes.shape}."
        )
    return outcomes.flatten()
