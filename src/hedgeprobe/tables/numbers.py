"""Numbers as people write them. A cell such as 1,234 is read only when something settles its meaning."""

import math
from collections.abc import Container, Iterable

import polars as pl

from hedgeprobe.tables.cells import MISSING, cell_by_cell, is_missing
from hedgeprobe.tables.faults import CellError, shown

PLAIN = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
# A point that cannot stand between thousands. The same pattern with its marks swapped settles a comma.
SETTLES_POINT = r"[-+]?((0[0-9]*|[0-9]{4,})?\.[0-9]+|[0-9]+\.([0-9]{1,2}|[0-9]{4,}))([eE][-+]?[0-9]+)?"

_EITHER = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}(e-2)?$"
_GROUPED = {
    ".": r"^[-+]?([0-9]*|[1-9][0-9]{0,2}(,[0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})(\.[0-9]*)?([eE].*)?$",
    ",": r"^[-+]?([0-9]*|[1-9][0-9]{0,2}(\.[0-9]{3})+)(,[0-9]*)?([eE].*)?$",
}
_LOOKALIKES = {chr(ord(letter) + 0xFEE0): letter for letter in "0123456789+-.,%"} | {
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}
_REWRITES = (
    (r"^([-+(]?)\s?[$€£¥₹]\s?|\s?[$€£¥₹]$", "${1}"),
    (r"^\(([^-+]+)\)$", "-${1}"),  # accountants' negatives
    (r"^([^-+]+)-$", "-${1}"),
    (r"[dD]([-+][0-9]+)$", "e${1}"),  # Fortran
    (r"\s?%$", "e-2"),
)
_SPACED = r"^[-+]?[1-9][0-9]{0,2}([\s'][0-9]{3})+([.,][0-9]*)?(e-2)?$"
# Numbers with units, bounds and spreadsheet errors. A column of those must not pass for text.
_NUMBERLIKE = (
    r"^[-+(~<>]?\s?([0-9]*[.,][0-9]+\s?|[0-9]+\s)[\p{L}°/*]{1,4}$|^[~<>]\s?[-0-9.,]+$|^#[A-Z/0]+[!?]$"
)
_MAYBE_NUMBER = r"^[^\p{L}0-9]*\d[\d.,'\s\u2019]*([eEdD][-+]?\d+)?[^\d]{0,6}$"


class NumberColumn:
    """A column of text, read with each decimal mark. `marks` are those that some cell needs."""

    def __init__(self, cells: pl.Series, readings: pl.DataFrame) -> None:
        self.cells = cells
        self.texts, self.either, self.stray = (readings[name] for name in ("text", "either", "stray"))
        self.read = {mark: readings[mark].alias(cells.name) for mark in ".,"}
        self.needs = {mark: readings[f"needs {mark}"] for mark in ".,"}
        self.marks = {mark for mark, rows in self.needs.items() if rows.any()}

    def is_mostly_numbers(self) -> bool:
        """By cells, or by distinct cells, since a word for "missing" may be the commonest cell of all."""
        if not self.stray.any():
            return True
        words = self.texts.filter(self.stray)
        words = words.filter(~words.str.contains(_NUMBERLIKE))
        filled = self.texts.drop_nulls()
        return 2 * len(words) <= len(filled) or 2 * words.n_unique() < filled.n_unique()

    def rough(self, mark: str | None) -> pl.Series:
        """The likeliest values, with null for a stray word."""
        mark = next(iter(self.marks)) if len(self.marks) == 1 else mark or "."
        return _without_nan(self.read[mark])

    def values(self, stated: str | None, usual: str | None, skip: pl.Series) -> pl.Series:
        """The numbers. `stated` is the user's mark, `usual` the file's, and `skip` marks rows to let be."""
        if (stray := self.stray & ~skip).any():
            raise self._error(stray, "is not a number. Correct it, or leave the cell empty if it is missing.")
        mark = stated or max(sorted(self.marks), key=lambda mark: self.needs[mark].sum(), default=usual)
        if mark is None:
            if (either := self.either & ~skip).any():
                raise self._error(
                    either,
                    "may have a decimal mark or a mark between thousands. Pass --decimal . or --decimal ,",
                )
        elif (other := self.needs["," if mark == "." else "."] & ~skip).any():
            reason = (
                f"--decimal {mark}" if stated else f"the decimal mark {mark!r} of the column's other cells"
            )
            raise self._error(other, f"does not go with {reason}")
        return _without_nan(self.read[mark or "."])

    def _error(self, rows: pl.Series, problem: str) -> CellError:
        row = rows.arg_true()[0]
        return CellError(self.cells.name, row, f"{shown(self.cells[row])} {problem}")


def find_numbers(
    columns: Iterable[pl.Series], *, required: Container[str], point: bool
) -> dict[str, pl.Series | NumberColumn]:
    """Each column that must or does hold numbers, as Float64 or as text still to be settled.

    `point` says that 1.234 is known to have a decimal point.
    """
    tried = (_as_floats(column, column.name in required, point) for column in columns)
    kept = [column for column in tried if column is not None]
    found: dict[str, pl.Series | NumberColumn] = {column.name: column for column in kept}
    texts = [column for column in kept if column.dtype == pl.String]
    for cells, readings in zip(texts, cell_by_cell(_readings, texts), strict=True):
        found[cells.name] = numbers = NumberColumn(cells, readings)
        if cells.name not in required and not numbers.is_mostly_numbers():
            del found[cells.name]
    return found


def _as_floats(column: pl.Series, required: bool, point: bool) -> pl.Series | None:
    """Float64 where that is plain, else text that may be numbers, or None for a column that is not."""
    if column.dtype.is_numeric() or column.dtype == pl.Null or (required and column.dtype == pl.Boolean):
        return _without_nan(column.cast(pl.Float64))
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        if required:
            raise CellError(column.name, 0, f"the column holds {column.dtype} values, not numbers.")
        return None
    cells = column.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False)
    rest = cells.filter(values.is_null()).drop_nulls()
    if all(map(is_missing, rest.head(100))) and all(map(is_missing, rest.unique())):
        if point or not cells.str.contains(".", literal=True).any():
            return _without_nan(values)
    elif required and (words := cells.str.strip_chars().str.to_lowercase()).is_in(["true", "false"]).any():
        cells = words.replace({"true": "1", "false": "0"})
    elif not required and values.null_count() == len(values) and not rest.str.contains(_MAYBE_NUMBER).any():
        return None
    return cells


def usual_mark(columns: Iterable[pl.Series | NumberColumn], known: str | None) -> str | None:
    """The decimal mark that the whole file agrees on, if any."""
    marks = {known} if known else set()
    marks.update(*(column.marks for column in columns if isinstance(column, NumberColumn)))
    return marks.pop() if len(marks) == 1 else None


def _without_nan(values: pl.Series) -> pl.Series:
    return values.fill_nan(None) if math.isnan(values.sum()) else values


def _readings(cells: pl.Series) -> pl.DataFrame:
    """Each cell's value under each decimal mark, and whether it needs that mark, takes either or neither."""
    texts = _tidied(cells)
    commas, points = (texts.str.contains(mark, literal=True).any() for mark in ",.")
    by_point = _read(texts, ".") if commas else texts.cast(pl.Float64, strict=False)
    by_comma = _read(texts, ",") if commas or points else by_point
    return pl.DataFrame(
        {
            "text": texts,
            ".": by_point,
            ",": by_comma,
            "needs .": by_point.is_not_null() & by_comma.is_null(),
            "needs ,": by_comma.is_not_null() & by_point.is_null(),
            "either": texts.str.contains(_EITHER).fill_null(False),
            "stray": texts.is_not_null() & by_point.is_null() & by_comma.is_null(),
        }
    )


def _tidied(cells: pl.Series) -> pl.Series:
    """Digits, marks and a sign, with null for what is missing."""
    odd = (~cells.str.contains(r"^[-+]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?$")).arg_true()
    if odd.is_empty():
        return cells
    texts = cells.gather(odd).str.strip_chars()
    texts = texts.set(texts.str.to_lowercase().is_in(list(MISSING)), None).str.replace_many(_LOOKALIKES)
    for pattern, replacement in _REWRITES:
        texts = texts.str.replace(pattern, replacement)
    texts = texts.str.replace_all(r"[\s']", "").zip_with(texts.str.contains(_SPACED), texts)
    return cells.clone().scatter(odd, texts)


def _read(texts: pl.Series, mark: str) -> pl.Series:
    thousands = "," if mark == "." else "."
    plain = texts.str.replace_all(thousands, "", literal=True).str.replace(",", ".", literal=True)
    misplaced = texts.str.contains(thousands, literal=True) & ~texts.str.contains(_GROUPED[mark])
    return plain.cast(pl.Float64, strict=False).set(misplaced.fill_null(False), None)
