"""The ledger in a state file.

Series are numbered as they first appear, and a shelf holds a run of them. Its rows lie on sheets, one record
each, with rows of like age together. Old rows seldom change, so a night rewrites few sheets.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from hedgeprobe.combining.engine import Engine
from hedgeprobe.combining.nightly.ledger import Ledger
from hedgeprobe.combining.nightly.matching import in_order
from hedgeprobe.combining.saving import Lesson, widened
from hedgeprobe.kernels.jit import Ints
from hedgeprobe.store import Records, StateFile

_SECTION = "ledger"
_KEY = re.compile(r"([0-9]{1,15})/([0-9]{1,15})")
_LARGEST_SHELF, _MOST_NEW_SHEETS = 1_000_000, 32
UNFILED = -1  # the sheet of a new row


class Shelves:
    """The series' numbers, and the sheets on each shelf."""

    def __init__(self, file: StateFile, engine: Engine) -> None:
        self.file, self.engine = file, engine
        own = file.settings["nightly"]
        self.keys, self.size = own.get("keys"), own.get("shelf_size")
        places = [_KEY.fullmatch(key) for key in file.stored(_SECTION)]
        listed = type(self.keys) is list and set(map(type, self.keys)) <= {str}
        if not (listed and type(self.size) is int and 0 < self.size <= _LARGEST_SHELF and all(places)):
            raise file.damaged("its ledger does not fit its settings")
        self.sheets: dict[int, list[int]] = defaultdict(list)
        for place in filter(None, places):
            self.sheets[int(place[1])].append(int(place[2]))

    def numbers_of(self, keys: list[str]) -> Ints:
        """Series that are new join the last shelf, or start another."""
        numbers = dict(zip(self.keys, range(len(self.keys)), strict=True))
        if len(numbers) < len(self.keys):
            raise self.file.damaged("a series is listed twice")
        found = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        self.keys[:] = numbers
        return found

    def read(self, shelf: int) -> Ledger | None:
        """Oldest sheet first, with each series numbered by its place on the shelf."""
        records = self.file.read(_SECTION, _keys(shelf, self.sheets[shelf]))
        if not records.keys:
            return None
        if not _fits(records, self.engine, self.size):
            raise self.file.damaged("its ledger does not fit its settings")
        return Ledger(sheet=np.repeat(self.sheets[shelf], records.counts), **records.arrays)

    def write(self, shelf: int, rows: Ledger, sheets: Ints) -> None:
        """Replace these `sheets`, which ascend, with `rows`."""
        columns = rows.take(np.argsort(rows.sheet, kind="stable")).columns()
        counts = np.bincount(np.searchsorted(sheets, columns.pop("sheet")), minlength=len(sheets))
        self.file.remove(_SECTION, _keys(shelf, sheets[counts == 0]))
        self.file.write(_SECTION, _keys(shelf, sheets[counts > 0]), columns, counts[counts > 0].tolist())


class Loan:
    """The rows of some series of one shelf, taken out to be brought up to date."""

    def __init__(self, shelves: Shelves, numbers: Ints, blank: Ledger) -> None:
        """`numbers` ascend, and `ledger` knows each series by its place among them."""
        self._shelves, self._shelf = shelves, int(numbers[0]) // shelves.size
        self._places = numbers % shelves.size
        stored, own = shelves.read(self._shelf) or blank, np.full(shelves.size, -1)
        own[self._places] = np.arange(len(numbers))
        series = own[stored.series]
        order = in_order(stored)
        order = order[series[order] >= 0]
        self.ledger, self._rest = stored.take(order), stored.take(series < 0)
        self.ledger.series = series[order]

    def give_back(self, ledger: Ledger, changed: Any, dropped: Any) -> None:
        """`changed` marks at least the rows that are new or not as they were."""
        new = np.flatnonzero((ledger.sheet == UNFILED) & ~dropped)
        if len(new):  # a long history is spread out, so that its oldest sheet can go without the rest
            later = np.searchsorted(ledger.series[new], ledger.series[new], "right") - np.arange(len(new)) - 1
            age = later // (later.max() // _MOST_NEW_SHEETS + 1)
            ledger.sheet[new] = max(self._shelves.sheets[self._shelf], default=0) + 1 + age.max() - age
        sheets = np.unique(ledger.sheet[changed | dropped])
        rows = ledger.take(np.flatnonzero(np.isin(ledger.sheet, sheets) & ~dropped))
        rows.series = self._places[rows.series]
        rest = self._rest.take(np.isin(self._rest.sheet, sheets))
        self._shelves.write(self._shelf, rows.joined(rest), sheets)


def _keys(shelf: int, sheets: Iterable[int]) -> list[str]:
    return [f"{shelf}/{sheet}" for sheet in sheets]


def _fits(records: Records, engine: Engine, shelf_size: int) -> bool:
    arrays, n_levels, n_experts = records.arrays, len(engine.quantiles), engine.n_experts
    allowed: dict[str, list[tuple[int, ...]]] = {
        "series": [()],
        "time": [()],
        "horizon": [(0,), (1,)],
        "cutoff": [(0,), (1,)],
        "inputs": [(1, n_experts), (n_levels, n_experts)],
        "outcome": [()],
        "forecast": [(n_levels,)],
        "radius": [(len(engine.settings.level),)],
        "marks": [()],
    }
    return (
        arrays.keys() == allowed.keys()
        and all(array.shape[1:] in allowed[name] for name, array in arrays.items())
        and arrays["series"].dtype.kind == arrays["marks"].dtype.kind == "i"
        and bool((arrays["series"].astype(np.uint64) < shelf_size).all())
    )


def widen(file: StateFile, engine: Engine, n_levels: int, n_experts: int) -> None:
    """All records share one layout, so those of series that are absent tonight are rewritten too."""
    records = file.read(_SECTION)
    if not records.keys:
        return
    if not _fits(records, engine, Shelves(file, engine).size):
        raise file.damaged("its ledger does not fit its settings")
    inputs = records.arrays["inputs"]
    inputs = widened(inputs, max(n_levels, inputs.shape[1]), n_experts)
    file.clear(_SECTION)
    file.write(_SECTION, records.keys, records.arrays | {"inputs": inputs}, records.counts.tolist())


def waiting_lessons(file: StateFile, engine: Engine, key: str, horizon: int | None) -> list[Lesson]:
    """One learner's rows from its first waiting outcome to its last. Those already learned teach nothing."""
    shelves = Shelves(file, engine)
    shelf, place = divmod(int(shelves.numbers_of([key])[0]), shelves.size)
    ledger = shelves.read(shelf)
    if ledger is None:
        return []
    ledger = ledger.take((ledger.series == place) & (ledger.horizon == horizon).all(axis=1))
    ledger = ledger.take(in_order(ledger))
    waiting = np.flatnonzero(ledger.waiting)
    ledger.outcome[~ledger.waiting] = np.nan
    rows = range(waiting[0], waiting[-1] + 1) if len(waiting) else ()
    return [
        Lesson(ledger.inputs[[t]], ledger.outcome[t], ledger.forecast[t, 0], ledger.radius[t]) for t in rows
    ]
