"""Which column of a table is the outcome, which are keys, and which are experts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from hedgeprobe.combining import names
from hedgeprobe.errors import InputError, unknown
from hedgeprobe.tables.frames import as_frame, column_values

Frame = nw.DataFrame[Any]
# A first column that counts this many rows is an index, whatever its name.
_SURELY_A_COUNTER = 20


@dataclass(frozen=True)
class Roles:
    target: str | None
    time: str | None
    series: tuple[str, ...]
    cutoff: str | None
    horizon: str | None
    experts: dict[str, list[str | None]]
    """Each expert's column, or its column for each quantile."""
    ignored: tuple[str, ...]

    @property
    def keys(self) -> list[str]:
        return [name for name in (*self.series, self.time, self.cutoff, self.horizon) if name is not None]


def own_frame(table: Any) -> Frame:
    """The table with text for column names and any named index as columns, safe from later changes to it."""
    if hasattr(table, "reset_index"):
        import pandas as pd

        table = table.copy(deep=int(pd.__version__.split(".")[0]) < 3)  # from 3 on, a write makes the copy
        table.columns = [str(name) for name in table.columns]
        if table.columns.has_duplicates:
            raise InputError(f"Two columns are named {table.columns[table.columns.duplicated()][0]!r}.")
        dated = isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex) and table.index.name is None
        for level, name in enumerate(["time"] if dated else table.index.names):
            if name is not None and str(name) not in table.columns:
                table[str(name)] = table.index.get_level_values(level)
    return as_frame(table.clone() if hasattr(table, "clone") else table)


def listed(given: Any) -> list[str]:
    """One name or several."""
    return [] if given is None else [str(given)] if np.ndim(given) == 0 else [str(name) for name in given]


def resolve(
    frame: Frame,
    *,
    target: Any = None,
    time: Any = None,
    series: Any = None,
    cutoff: Any = None,
    horizon: Any = None,
    experts: Any = None,
    quantiles: Sequence[float] = (),
    not_experts: Sequence[str] = (),
    need_experts: bool = True,
) -> Roles:
    """Columns that the caller did not name are found by their usual names, and a time also by its type."""
    asked = {"target": target, "time": time, "series": series, "cutoff": cutoff, "horizon": horizon}
    found = {role: [_find(frame, name) for name in listed(given)] for role, given in asked.items()}
    chosen = None if experts is None else _named_experts(frame, listed(experts), quantiles)
    taken = Counter(name for own in (*found.values(), chosen or []) for name in own)
    if twice := [name for name, count in taken.items() if count > 1]:
        raise InputError(f"Column {twice[0]!r} is named twice; it can play only one part.")

    usual = zip(asked, (names.TARGETS, names.TIMES, names.SERIES, names.CUTOFFS, names.HORIZONS), strict=True)
    free = {names.plain(name): name for name in frame.columns if name not in taken}
    for role, candidates in usual:
        if len(found[role]) > 1 and role != "series":
            raise InputError(f"{role} must be one column, not {found[role]}.")
        if asked[role] is None:
            found[role] = [free.pop(name) for name in candidates if name in free][:1]
    schema = frame.schema
    dated = [name for name in free.values() if schema[name] in (nw.Date, nw.Datetime)]
    if time is None and not found["time"] and len(dated) == 1:
        found["time"] = dated
    if found["cutoff"] and not found["time"]:
        raise InputError(f"Column {found['cutoff'][0]!r} holds cutoffs, so name the time column too.")

    used = {name for own in found.values() for name in own}
    if chosen is None:
        spoken_for, waits = (
            used.union(not_experts),
            horizon is not None or found["horizon"] or found["cutoff"],
        )
        others = [name for name in frame.columns if name not in spoken_for and not names.is_key(name)]
        labels = _numbered_labels(frame, others, bool(waits))
        others = [name for name in others if name not in labels]
        chosen = [
            name for name in others if schema[name].is_numeric() or _may_be_forecasts(frame.get_column(name))
        ]
        sources = names.expert_columns(chosen, quantiles)
    else:
        sources = names.expert_columns(chosen, quantiles) if quantiles else {name: [name] for name in chosen}
    if need_experts and not sources:
        raise InputError(f"No column of forecasts is left among: {', '.join(frame.columns[:20])}.")
    used.update(name for own in sources.values() for name in own if name)
    one = {role: next(iter(own), None) for role, own in found.items()}
    ignored = tuple(name for name in frame.columns if name not in used)
    return Roles(
        one["target"], one["time"], tuple(found["series"]), one["cutoff"], one["horizon"], sources, ignored
    )


def _find(frame: Frame, name: str) -> str:
    if name in frame.columns:
        return name
    alike = [column for column in frame.columns if names.plain(column) == names.plain(name)]
    if len(alike) != 1:
        raise unknown("column", name, frame.columns)
    return alike[0]


def _named_experts(frame: Frame, wanted: list[str], quantiles: Sequence[float]) -> list[str]:
    present = set(frame.columns)
    columns: list[str] = []
    by_expert = names.expert_columns(frame.columns, quantiles) if quantiles else {}
    for name in wanted:
        own = by_expert.get(name) or [name if name in present else _find(frame, name)]
        columns += dict.fromkeys(column for column in own if column)
    return columns


def _may_be_forecasts(column: "nw.Series[Any]") -> bool:
    """For a column whose type is not a number's."""
    if column.null_count() == len(column):
        return True  # an expert that has yet to join
    if column.dtype not in (nw.String, nw.Object):
        return False
    sample = column.drop_nulls().head(1000).to_list()
    words = [value for value in sample if not _is_number(value)]
    if 2 * len(words) >= len(sample):
        return False
    if words or column.dtype == nw.String:
        example = f", such as {words[0]!r}" if words else ""
        raise InputError(
            f"Column {column.name!r} is mostly numbers but holds text{example}. Convert it to numbers if "
            "it is a forecast, name it in series= if it is an id, or leave it out with experts=."
        )
    return True


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _numbered_labels(frame: Frame, candidates: list[str], horizon_is_known: bool) -> set[str]:
    """Columns of whole numbers that label rows: a first column that counts them, and a `t` or `h`.

    Only the first rows are looked at, so that later rows cannot change what earlier ones are.
    """
    first, labels = frame.columns[:1], set()
    for name in candidates:
        letter = names.plain(name)
        if (name not in first and letter not in ("t", "h")) or not frame.get_column(name).dtype.is_numeric():
            continue
        start = column_values(frame.get_column(name).head(_SURELY_A_COUNTER))
        counts = len(start) == _SURELY_A_COUNTER and start[0] in (0, 1) and (np.diff(start) == 1).all()
        if counts or (letter in ("t", "h") and len(start) and (start == np.floor(start)).all()):
            labels.add(name)
            if letter == "h" and not horizon_is_known:
                raise InputError(
                    f"Column {name!r} may count steps ahead. Name it as the horizon, or name the experts."
                )
    return labels
