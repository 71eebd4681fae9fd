"""Tells a totals row from data, by its label or by its arithmetic. Both are heuristics."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from hedgeprobe.tables.cells import Cells, is_number, is_value

_TOTAL = (
    "(sub-?)?totals?|sums?|totale|totaal|totalt|(zwischen)?summe|gesamt(summe|ergebnis)?|insgesamt|somme|suma|"
    "summa|soma|razem|итого|всего|合計|合计|总计|総計|합계"
)
_STATISTIC = "average|avg|mean|median|min(imum)?|max(imum)?|count|std|overall"
_LABEL = rf"(?i)^\s*((.*\s)?({_TOTAL})|({_TOTAL})\s(for\s|général|[0-9(]).*|{_STATISTIC})[\s:]*$"
_LABEL_COLUMNS = 3
_CLOSING_ROWS = 8
_COINCIDENCE = 1e-3


def is_total_label(cell: str) -> bool:
    return len(cell) < 200 and re.match(_LABEL, cell) is not None


def labelled_totals(cells: Cells, ids: Sequence[str], times: Sequence[str]) -> pl.Series:
    """Marks the rows labelled as totals. A series may be called Total, but its rows have times, or recur."""
    frame = cells.frame
    totals = pl.repeat(False, frame.height, eager=True)
    for index, (name, column) in enumerate(zip(frame.columns, frame, strict=True)):
        if column.dtype != pl.String:
            continue
        values = [cell for cell in column.head(5) if cell and name not in ids and is_value(cell)]
        is_time = name in times or (values and not any(map(is_number, values)))
        if (
            not (is_time or name in ids or index < _LABEL_COLUMNS)
            or not cells.distinct(name).str.contains(_LABEL).any()
        ):
            continue
        labelled = column.str.contains(_LABEL).fill_null(False)
        if is_time:
            totals |= labelled
        elif values:
            # Where a value belongs, a label must open its row. Further in, it is a stray word.
            for earlier in frame.columns[:index]:
                labelled &= frame[earlier].is_null()
            totals |= labelled
        elif times:
            for time in times:
                totals |= labelled & frame[time].is_null()
        else:
            closing = pl.int_range(frame.height, eager=True) >= frame.height - _CLOSING_ROWS
            totals |= labelled & (
                (closing & column.is_unique()) | column.str.contains(r"(?i)(sub-?|\S\s)total")
            )
    return totals.fill_null(False)


def sums_the_rest(columns: Sequence[pl.Series], row: int) -> bool:
    """Whether this row holds the sums of the other rows, too closely and too widely for it to be chance."""
    chance, seen, misses = 1.0, set(), 0
    filled = [column for column in columns if column[row] is not None]
    for column in filled:
        column_chance = _chance_of_sum(column, column[row])
        if column_chance is None:
            misses += 1
            chance *= 100  # a totals row may average some columns
            if 2 * misses > len(filled):
                return False
        elif column[row] not in seen:  # identical columns are one piece of evidence
            seen.add(column[row])
            chance *= column_chance
    return chance < _COINCIDENCE


def _chance_of_sum(column: pl.Series, claimed: float) -> float | None:
    """Roughly the chance that `claimed` matches the sum of the other cells by luck; None if it does not."""
    if not math.isfinite(claimed):
        return None
    total, step = float(column.sum()) - claimed, _last_digit(claimed)
    # Each cell may have been rounded for display after the sum was taken.
    slack = step * (0.5 + math.sqrt(len(column))) + 1e-9 * abs(claimed)
    if not abs(total - claimed) <= slack:
        return None
    sizes = np.sort(np.abs(column.drop_nulls().to_numpy()))
    others = np.delete(sizes, np.searchsorted(sizes, abs(claimed)))
    if np.count_nonzero(others) < 2 or claimed == 0:
        return 1.0
    if len(others) > 3 and math.isclose(abs(claimed), 2 * others[-1], rel_tol=0.01):
        return 1.0  # a response that halves or doubles at each step is its own sum
    towers = abs(claimed) > 2.5 * others[-1]
    exact = abs(total - claimed) <= 1e-9 * abs(claimed)
    if not (exact or towers or slack < 1e-4 * abs(claimed)):
        return None
    width = min(step, _last_digit(others[-1])) if exact else slack
    return min(1.0, width / min(abs(claimed), others[-1])) * (0.005 if towers else 1.0)


def _last_digit(value: float) -> float:
    """The unit of the last decimal that the value was written with, and at most one."""
    digits, _, exponent = f"{value:.11e}".partition("e")
    return 10.0 ** min(0, int(exponent) - len(digits.rstrip("0").partition(".")[2]))
