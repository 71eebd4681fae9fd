"""What a column's name says about its part in a table of forecasts."""

import math
import re
from collections.abc import Iterable, Sequence

# The first of each that a table has is used, unless the caller names another. Case does not matter.
TARGETS = ("y",)
TIMES = ("ds", "timestamp", "datetime", "date", "time")
SERIES = ("unique_id", "series", "series_id", "item_id")
CUTOFFS = ("cutoff",)
HORIZONS = ("horizon",)

_BOOKKEEPING = re.compile(
    r"|unnamed: \d+|(df_)?index|level_\d+|__index_level_\d+__|id|.*[_ ]id|row(_?(names?|num|number|nr))?"
    r"|year|quarter|month|week|day|hour|step|round|period|fold|window"
)
# statsforecast's ends of an interval, its quantiles in percent, and our own quantiles
_QUANTILE = re.compile(r"(?P<expert>.+?)(?:-(?P<side>lo|hi|q)-(?P<percent>\d+\.?\d*)|_q(?P<quantile>0\.\d+))")


def plain(name: object) -> str:
    return str(name).strip().casefold()


def is_key(name: object) -> bool:
    """Whether a column of this name labels rows, and so is no expert."""
    name = plain(name)
    return name in (*TARGETS, *TIMES, *SERIES, *CUTOFFS, *HORIZONS) or bool(_BOOKKEEPING.fullmatch(name))


def expert_columns(columns: Iterable[str], quantiles: Sequence[float]) -> dict[str, list[str | None]]:
    """Each expert's column: one for each quantile if any expert has its own, and otherwise just one.

    A plain column serves for the quantiles that its expert has no column for. None marks a gap.
    """
    found: dict[str, dict[float | None, str]] = {}
    for column in columns:
        expert, quantile = _split(column)
        wanted = [level for level in quantiles if quantile and math.isclose(level, quantile)]
        for level in [None] if quantile is None else wanted:
            found.setdefault(expert, {})[level] = column
    levels = quantiles if any(set(own) != {None} for own in found.values()) else [None]
    return {expert: [own.get(level, own.get(None)) for level in levels] for expert, own in found.items()}


def _split(column: str) -> tuple[str, float | None]:
    match = _QUANTILE.fullmatch(column)
    if match is None:
        return column, None
    if match["quantile"]:
        return match["expert"], float(match["quantile"])
    share = float(match["percent"]) / 100
    return match["expert"], {"lo": (1 - share) / 2, "hi": (1 + share) / 2, "q": share}[match["side"]]
