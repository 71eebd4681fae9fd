"""A model in a state file. docs/state/model.md gives the format."""

import os
from dataclasses import fields
from typing import Any

import numpy as np

from hedgeprobe import store
from hedgeprobe.errors import InputError
from hedgeprobe.identification.fitting.fixed import MAX_LAG, MAX_REGRESSORS
from hedgeprobe.identification.fitting.opening import Opening
from hedgeprobe.identification.fitting.outcome import Outcome
from hedgeprobe.identification.fitting.request import Request
from hedgeprobe.identification.links import LINKS, Link, as_link
from hedgeprobe.identification.members.features import FeatureMap
from hedgeprobe.identification.members.member import SETTLING_ROWS, Member
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.identification.mixing.ensemble import Ensemble, Weights
from hedgeprobe.identification.mixing.tracking import BLOCK, Tracker
from hedgeprobe.identification.records.record import check_names
from hedgeprobe.identification.records.signals import Signals
from hedgeprobe.identification.results import HeldOut
from hedgeprobe.tables.arrays import as_number

State = Opening | tuple[Outcome, Tracker]
_HELD_OUT = [field.name for field in fields(HeldOut) if field.name != "outputs"]


def save(state: State, path: str | os.PathLike[str]) -> None:
    signals = state.signals if isinstance(state, Opening) else state[0].signals
    with store.writing(path, "model") as file:
        file.clear()
        file.put("signals", {"centre": signals.centre, "scale": signals.scale, "span": signals.span})
        settings = _put_opening(file, state) if isinstance(state, Opening) else _put_fit(file, *state)
        file.settings = {"outputs": signals.outputs, "inputs": signals.inputs, "dt": signals.dt, **settings}


def _put_opening(file: store.StateFile, opening: Opening) -> dict[str, Any]:
    request = opening.request
    file.put("opening", {"rows": np.reshape(opening.rows, (-1, len(opening.signals.names)))})
    orders = [
        None if order is None else np.asarray(order).tolist()
        for order in (request.na, request.nb, request.nk)
    ]
    return {
        "link": request.link.name,
        "features": request.features is not None,
        "orders": orders,
        "intercept": request.intercept,
    }


def _put_fit(file: store.StateFile, outcome: Outcome, tracker: Tracker) -> dict[str, Any]:
    ensemble = tracker.ensemble
    for index, member in enumerate(ensemble.members):
        _put_member(file, f"member {index}", member)
    if outcome.aligner is not None:
        _put_member(file, "aligner", outcome.aligner)
    file.put("held out", {name: getattr(outcome.held_out, name) for name in _HELD_OUT})
    file.put("record", {"unexcited": outcome.unexcited, "sample": outcome.sample})
    file.put(
        "weights",
        {"simulation": ensemble.simulation, "prediction": ensemble.prediction, "reach": ensemble.reach},
    )
    file.put(
        "tracking",
        {name: getattr(tracker, name) for name in ("recent", "products", "evidence", "pending", "moved")}
        | {"patience": float(tracker.patience)},
    )
    return {
        "link": ensemble.members[0].link.name,
        "features": any(member.regressors.features for member in ensemble.members),
        "fixed": outcome.fixed,
        "stable": bool(ensemble.stable),
        "notes": outcome.notes,
        "members": [member.name for member in ensemble.members],
    }


def _put_member(file: store.StateFile, section: str, member: Member) -> None:
    arrays = {name: getattr(member.regressors, name) for name in ("taps", "projection", "terms")}
    arrays |= {
        name: getattr(member, name)
        for name in ("columns", "coefficients", "factor", "noise", "bounds", "curve", "output_error")
    }
    arrays |= {"count": float(member.count), "memory": float(member.memory)}
    if (features := member.regressors.features) is not None:
        arrays |= {"feature_centre": features.centre, "feature_scale": features.scale}
    file.put(section, {name: array for name, array in arrays.items() if array is not None})


class _Section:
    """Stored arrays, each checked as it is taken, because kernels trust their shapes and indices."""

    def __init__(self, file: store.StateFile, name: str) -> None:
        self.file, self.name, self.arrays = file, name, file.get(name)

    def require(self, condition: Any, what: str) -> None:
        if not condition:
            raise self.file.damaged(f"the {what} of its {self.name} cannot be right")

    def floats(self, name: str, *shape: int | None, finite: bool = True) -> Any:
        array = self._shaped(name, shape, "f")
        self.require(not finite or (np.abs(array) <= 1e300).all(), name)
        return array

    def ints(self, name: str, *shape: int | None, least: int = 0, below: Any = 2**62) -> Any:
        array = self._shaped(name, shape, "i")
        self.require(((array >= least) & (array < below)).all(), name)
        return array

    def _shaped(self, name: str, shape: tuple[int | None, ...], kind: str) -> Any:
        self.require(name in self.arrays, name)
        array = self.arrays[name]
        self.require(array.dtype.kind == kind and array.ndim == len(shape), name)
        self.require(
            all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), name
        )
        return array


def restore(file: store.StateFile, link: Any, features: Any) -> State:
    settings = file.settings
    texts = [settings.get(name, []) for name in ("outputs", "inputs", "notes", "members")]
    if not all(isinstance(each, list) and all(isinstance(text, str) for text in each) for each in texts):
        raise file.damaged("its names are not text")
    outputs, inputs, notes, names = texts
    check_names(outputs, inputs)
    width, stored = len(outputs) + len(inputs), _Section(file, "signals")
    dt = None if settings["dt"] is None else as_number(settings["dt"], "The stored dt", above=0)
    signals = Signals(
        outputs,
        inputs,
        stored.floats("centre", width),
        stored.floats("scale", width),
        stored.floats("span", 2, width),
        dt,
    )
    stored.require((signals.scale > 0).all(), "scale")
    own_link = _own_functions(file, link, features)

    if "opening" in file:
        stored = _Section(file, "opening")
        stored.require(isinstance(settings["orders"], list), "orders")
        na, nb, nk = settings["orders"]
        request = Request(na, nb, nk, own_link, bool(settings["intercept"]), features)
        return Opening(request, signals, list(stored.floats("rows", None, width, finite=False)))

    members = [
        _get_member(_Section(file, f"member {index}"), name, signals, own_link, features)
        for index, name in enumerate(names)
    ]
    if settings["fixed"] and len({(each.coefficients.shape, each.output_error) for each in members}) > 1:
        raise file.damaged("its members differ, though its orders are fixed")
    stored = _Section(file, "record")
    aligner = (
        _get_member(_Section(file, "aligner"), "", signals, own_link, features) if "aligner" in file else None
    )
    unexcited, sample = (
        stored.ints("unexcited", len(inputs), below=2) > 0,
        stored.floats("sample", None, width, finite=False),
    )
    outcome = Outcome(
        signals, _get_held_out(file, signals), unexcited, notes, bool(settings["fixed"]), aligner, sample
    )
    return outcome, _get_tracker(file, outcome, members)


def _own_functions(file: store.StateFile, link: Any, features: Any) -> Link:
    """A file holds no code, so the caller supplies any functions that the model was fitted with."""
    name = str(file.settings["link"])
    for option, needed, given in (
        ("link", name not in LINKS, link),
        ("features", file.settings["features"], features),
    ):
        if needed and given is None:
            raise InputError(
                f"{file.path} was fitted with your own {option}, which a file cannot hold. "
                f"Load it in Python with hedgeprobe.load(path, {option}=...)."
            )
    chosen = as_link(name if link is None else link)
    if chosen.name != name:
        raise InputError(f"{file.path} was fitted with the {name} link.")
    return chosen


def _get_member(stored: _Section, name: str, signals: Signals, link: Link, function: Any) -> Member:
    n_outputs = len(signals.outputs)
    taps = stored.ints("taps", None, 2, below=[MAX_LAG + MAX_REGRESSORS + 1, len(signals.names)])
    projection = stored.floats("projection", None, None)
    stored.require(not len(projection) or projection.shape[1] == len(taps) + 1, "projection")
    features = None
    if "feature_centre" in stored.arrays:
        stored.require(callable(function), "features")
        centre = stored.floats("feature_centre", None)
        features = FeatureMap(
            function, signals, centre, stored.floats("feature_scale", len(centre), finite=False)
        )
    regressors = Regressors(
        taps, projection, stored.ints("terms", None, 3, least=-1, below=len(projection)), features
    )
    output_error, size = bool(stored.ints("output_error", below=2)), regressors.size
    columns = stored.ints("columns", 1 if output_error else n_outputs, below=n_outputs)
    count = len(columns)
    member = Member(
        name,
        regressors,
        columns,
        stored.floats("coefficients", count, size),
        stored.floats("factor", size, size),
        stored.floats("noise", count, count),
        float(stored.floats("count")),
        stored.floats("bounds", count, 2) if "bounds" in stored.arrays else None,
        link,
        output_error,
        stored.floats("curve", 2, None) if "curve" in stored.arrays else None,
        float(stored.floats("memory", finite=False)),
    )
    order = member.n_feedback // count
    own = [[lag, column] for column in columns for lag in range(1, order + 1)]
    stored.require(taps[: member.n_feedback].tolist() == own and (order or not output_error), "taps")
    stored.require(output_error or columns.tolist() == list(range(n_outputs)), "columns")
    stored.require(member.factor.diagonal().all() and member.memory > 0 and member.count >= 0, "posterior")
    stored.require((member.noise.diagonal() >= 0).all(), "noise")
    stored.require(
        member.curve is None or (member.curve.shape[1] > 1 and (np.diff(member.curve[0]) > 0).all()), "curve"
    )
    return member


def _get_held_out(file: store.StateFile, signals: Signals) -> HeldOut:
    stored, count = _Section(file, "held out"), len(signals.outputs)
    rows = stored.ints("rows", None)
    shapes = {
        "free_run_fit": (count,),
        "one_step_fit": (count,),
        "error_quantiles": (201, count),
        "u": (len(rows), len(signals.inputs)),
    }
    arrays = {
        name: stored.floats(name, *shapes.get(name, (len(rows), count)), finite=False)
        for name in _HELD_OUT
        if name not in ("rows", "starts")
    }
    return HeldOut(
        **arrays, rows=rows, starts=stored.ints("starts", None, below=len(rows)), outputs=signals.outputs
    )


def _get_tracker(file: store.StateFile, outcome: Outcome, members: list[Member]) -> Tracker:
    signals, stored = outcome.signals, _Section(file, "weights")
    size, count = len(members), len(signals.outputs)
    simulation, prediction = (stored.floats(name, 2, size, count) for name in ("simulation", "prediction"))
    stored.require(np.allclose(simulation.sum(axis=1), 1) and np.allclose(prediction.sum(axis=1), 1), "sums")
    ensemble = Ensemble(
        members,
        Weights(*simulation),
        Weights(*prediction),
        signals.span,
        stored.floats("reach", 2, count),
        bool(file.settings["stable"]),
    )
    stored = _Section(file, "tracking")
    return Tracker(
        ensemble,
        outcome.fixed,
        stored.floats("recent", ensemble.depth + SETTLING_ROWS + BLOCK, len(signals.names), finite=False),
        stored.floats("products", 2, count, size, size),
        stored.floats("evidence", size),
        float(stored.floats("patience", finite=False)),
        stored.ints("moved", len(signals.inputs), below=2) > 0,
        int(stored.ints("pending", below=BLOCK)),
    )
