"""A combiner in a state file: its settings, its learner under the key "[]", and the rows that wait."""

import os
from dataclasses import asdict
from json.encoder import encode_basestring_ascii as _quoted
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hedgeprobe.combining.engine import Engine, engine_for
from hedgeprobe.combining.settings import Settings, expert_names
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_count

if TYPE_CHECKING:
    from hedgeprobe.store import StateFile


class Lesson(NamedTuple):
    """A row that waits out the delay, with the centre and radius of the interval that was issued for it."""

    forecasts: Floats
    outcome: float
    centre: float
    radius: Floats


def widened(inputs: Floats, n_levels: int, n_experts: int) -> Floats:
    """Inputs with later experts missing, and a point forecast repeated for each quantile."""
    if inputs.shape[1:] == (n_levels, n_experts):
        return inputs
    wider = np.full((len(inputs), n_levels, n_experts), np.nan)
    wider[:, :, : inputs.shape[2]] = inputs
    return wider


class Snapshot(NamedTuple):
    engine: Engine
    experts: list[str]
    numbered: bool
    rounds: int
    state: Floats
    waiting: list[Lesson]


def record_keys(ids: list[list[Any]]) -> list[str]:
    """One key per series, from a list for each id column. Ids are text, so that 7 and "7" are one series."""
    quoted = [[_quoted(str(value)) for value in column] for column in ids]
    return [f"[{', '.join(own)}]" for own in zip(*quoted, strict=True)] if ids else ["[]"]


def with_horizon(key: str, horizon: int | None) -> str:
    return key if horizon is None else f"{key}{horizon}"


def stored_settings(settings: Settings, experts: list[str]) -> dict[str, Any]:
    """What every combiner's file has among its settings."""
    return {"combine": asdict(settings), "experts": experts}


def stored_engine(file: "StateFile") -> tuple[Engine, list[str]]:
    """The engine and the experts' names, checked."""
    try:
        experts = expert_names(file.settings["experts"], None)
        return engine_for(Settings.of(**file.settings["combine"]), len(experts)), experts
    except (InputError, KeyError, TypeError) as error:
        raise file.damaged(f"its settings are wrong: {error}") from None


def write_snapshot(path: str | os.PathLike[str], snapshot: Snapshot) -> None:
    from hedgeprobe import store

    engine, waiting = snapshot.engine, snapshot.waiting
    with store.writing(path, "combiner") as file:
        if "nightly" in file.settings:
            raise InputError(
                f"{path} belongs to a nightly job, whose other series and rows would be lost. Save elsewhere."
            )
        file.clear()
        own = {"numbered": snapshot.numbered, "rounds": snapshot.rounds}
        file.settings = stored_settings(engine.settings, snapshot.experts) | own
        file.write("learners", ["[]"], engine.export(snapshot.state))
        if waiting:
            shape = len(engine.quantiles), engine.n_experts
            forecasts = np.concatenate([widened(row.forecasts, *shape) for row in waiting])
            _, *rest = map(
                np.array, zip(*(row._replace(forecasts=np.empty(0)) for row in waiting), strict=True)
            )
            file.put("delayed", dict(zip(Lesson._fields, [forecasts, *rest], strict=True)))


def read_snapshot(file: "StateFile", series: Any, horizon: int | None) -> Snapshot:
    engine, experts = stored_engine(file)
    ids = [] if series is None else series if isinstance(series, list | tuple) else [series]
    [key] = record_keys([[value] for value in ids])
    learners = file.read("learners", [with_horizon(key, horizon)])
    if learners.counts.tolist() != [1]:
        raise InputError(
            f"{file.path} holds no combiner for series={series!r} and horizon={horizon!r}. "
            "If a nightly job made it for several, choose one with those options."
        )
    try:
        state = engine.rebuild(learners.arrays)
        rounds = as_count(file.settings.get("rounds", 0), "rounds", least=0)
        waiting = _lessons(engine, file.get("delayed")) if "delayed" in file else []
    except InputError as error:
        raise file.damaged(error) from None
    if "nightly" in file.settings:
        from hedgeprobe.combining.nightly.shelves import waiting_lessons

        waiting = waiting_lessons(file, engine, key, horizon)
    return Snapshot(engine, experts, bool(file.settings.get("numbered")), rounds, state, waiting)


def _lessons(engine: Engine, arrays: dict[str, Any]) -> list[Lesson]:
    n_rows, levels = np.size(arrays.get("outcome", ())), engine.settings.level
    shapes = [(n_rows, len(engine.quantiles), engine.n_experts), (n_rows,), (n_rows,), (n_rows, len(levels))]
    if [
        np.shape(arrays.get(name, ())) for name in Lesson._fields
    ] != shapes or n_rows > engine.settings.delay:
        raise InputError("its delayed rows do not fit its settings")
    rows = zip(*(arrays[name].astype(np.float64) for name in Lesson._fields), strict=True)
    return [Lesson(forecasts[None], *rest) for forecasts, *rest in rows]
