"""What a nightly job has agreed with its state file: settings, columns, window and experts."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hedgeprobe.combining.columns import Roles
from hedgeprobe.combining.engine import Engine, engine_for
from hedgeprobe.combining.names import plain
from hedgeprobe.combining.nightly import shelves
from hedgeprobe.combining.saving import stored_engine, stored_settings
from hedgeprobe.combining.settings import Settings
from hedgeprobe.errors import InputError, unknown
from hedgeprobe.store import StateFile
from hedgeprobe.tables.arrays import as_count

SHORTEST_WINDOW, LONGEST_WINDOW = 14, 1000
# A default window holds about this many numbers over all series, which keeps a night to a few seconds.
_WINDOW_VALUES = 12_000_000
# A night works on one shelf at a time. With this many numbers, it stays in the cache.
_SHELF_VALUES = 1_000_000
_SMALLEST_SHELF = 16  # series, so that each thread has some


def _contradiction(file: StateFile, name: str, stored: object, given: object) -> InputError:
    return InputError(
        f"{file.path} was made with {name} {stored!r}, and this run has {given!r}. "
        "Keep to the stored setting, or start a new state file."
    )


def agreed_settings(file: StateFile, given: dict[str, Any]) -> Settings:
    """The stored settings, if none that are given contradict them; for a new file, those given."""
    if not file.settings:
        return Settings.of(**given)
    engine, experts = stored_engine(file)
    settings, own = engine.settings, file.settings.get("nightly", {"levels": 1})
    if (
        experts != file.settings["experts"]
        or not isinstance(own, dict)
        or own.get("levels") not in (1, len(engine.quantiles))
    ):
        raise file.damaged("its nightly settings are wrong")
    stored = asdict(settings)
    for name, value in given.items():
        if name not in stored:
            raise unknown("option", name, stored)
        try:
            same = Settings.of(**stored | {name: value}) == settings
        except InputError:
            same = False
        if not same:
            raise _contradiction(file, name, stored[name], value)
    return settings


def agree_columns(file: StateFile, roles: Roles, time_kind: str) -> None:
    """Refuse a table whose rows mean something other than the stored ones."""
    tonight = {
        "target": plain(roles.target),
        "series": [plain(name) for name in roles.series],
        "times": time_kind,
        "horizons": "cutoff" if roles.cutoff else "column" if roles.horizon else None,
    }
    by_combiner = file.settings and "nightly" not in file.settings
    if by_combiner and (roles.series or tonight["horizons"] or "delayed" in file):
        raise InputError(
            f"{file.path} was saved by a Combiner. A nightly job can carry it on only for one series "
            "and horizon, and with no rows waiting out a delay."
        )
    stored = file.settings.setdefault("nightly", tonight | {"levels": 1})
    for name, value in tonight.items():
        if stored.get(name) != value:
            raise _contradiction(file, name, stored.get(name), value)


def agreed_window(file: StateFile, given: int | None, engine: Engine, n_series: int, n_learners: int) -> int:
    """The first night settles the window, and with it how many series share a shelf."""
    own = file.settings["nightly"]
    row_values = own["levels"] * engine.n_experts + 4
    fitting = int(np.clip(_WINDOW_VALUES // (n_learners * row_values), SHORTEST_WINDOW, LONGEST_WINDOW))
    if given is not None:
        given = as_count(given, "window")
    if "window" not in own:
        window = given or fitting
        series_values = (window * row_values + engine.width) * n_learners // n_series
        own |= {
            "window": window,
            "shelf_size": max(_SHELF_VALUES // series_values, _SMALLEST_SHELF),
            "keys": [],
        }
    if given not in (None, own["window"]):
        raise _contradiction(file, "window", own["window"], given)
    return as_count(own["window"], "window")


def agreed_levels(file: StateFile, engine: Engine, given: int) -> int:
    """How many inputs the ledger keeps per expert: one, until some expert gives each quantile."""
    if given > file.settings["nightly"]["levels"]:
        shelves.widen(file, engine, given, engine.n_experts)
        file.settings["nightly"]["levels"] = given
    return file.settings["nightly"]["levels"]


def enrol(file: StateFile, settings: Settings, names: list[str]) -> tuple[Engine, list[str], list[int]]:
    """Let new experts join. Returns the engine, all experts, and where each of `names` is among them."""
    before, experts = stored_engine(file) if "experts" in file.settings else (None, [])
    if file.settings.get("numbered") and names:
        if len(names) != len(experts):
            raise _contradiction(file, "a number of unnamed experts,", len(experts), len(names))
        experts, file.settings["numbered"] = list(names), False
    exact = {name: place for place, name in enumerate(experts)}
    unclaimed = {plain(name): exact[name] for name in exact.keys() - names}
    places = []
    for name in names:
        place = exact[name] if name in exact else unclaimed.pop(plain(name), len(experts))
        if place == len(experts):
            experts.append(name)
        places.append(place)

    engine = engine_for(settings, len(experts))
    if before is not None and before.n_experts < engine.n_experts:
        learners = file.read("learners")
        file.clear("learners")
        file.write(
            "learners", learners.keys, engine.export(engine.rebuild(learners.arrays, before.n_experts))
        )
        shelves.widen(file, before, 1, engine.n_experts)
    file.settings |= stored_settings(settings, experts)
    return engine, experts, places
