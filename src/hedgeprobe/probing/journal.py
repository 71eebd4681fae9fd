"""An experiment in a state file: its settings, its samples and how far it has got.

Every model is learned again from the samples, so the file holds none. Sample t pairs the output y[t] with
the input u[t-1] that led to it, so that a sample never changes once it is written.
"""

import weakref
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe import store
from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import HIGH, LOW
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.log import Log
from hedgeprobe.store.statefile import PathLike

KIND = "experiment"
PROBING, RAMPING, RESTING = range(3)


@dataclass
class Position:
    """What the samples alone do not say."""

    steps: int
    earlier_recordings: int
    phase: int
    pending: Floats | None
    plan: Floats
    random: np.random.Generator


def stored_arguments(file: store.StateFile) -> dict[str, Any]:
    """The saved arguments of `Experiment`. A file is not allowed to name another file."""
    if not isinstance(file.settings, dict) or not file.settings.keys().isdisjoint({"state", "past", "self"}):
        raise file.damaged("it has settings that no experiment saves")
    return dict(file.settings)


def write(file: store.StateFile, log: Log, position: Position, first: int = 0) -> None:
    """Add the samples from row `first` on, and replace the position."""
    inputs, outputs = log.samples(first)
    if len(outputs):
        file.write("samples", [str(first)], {"applied": inputs, "measured": outputs}, [len(outputs)])
    generator = position.random.bit_generator.state
    words = [*divmod(generator["state"]["state"], 2**64), generator["has_uint32"], generator["uinteger"]]
    file.put(
        "position",
        {
            "rows": len(log),
            "starts": np.array(log.starts),
            "earlier_recordings": position.earlier_recordings,
            "steps": position.steps,
            "phase": position.phase,
            "held": log.held,
            "pending": np.full_like(log.held, np.nan) if position.pending is None else position.pending,
            "plan": position.plan,
            "generator": np.array(words, np.uint64).view(np.int64),
        },
    )


def read(file: store.StateFile, limits: InputLimits, log: Log, position: Position) -> None:
    """Fill an empty log, and move a fresh position to the saved one."""
    try:
        _read(file, limits, log, position)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError) as error:
        raise file.damaged(f"its content is inconsistent: {error}") from None


def _read(file: store.StateFile, limits: InputLimits, log: Log, position: Position) -> None:
    saved, samples = file.get("position"), file.read("samples").arrays
    starts, rows = saved["starts"].tolist(), int(saved["rows"])
    inputs, outputs = np.vstack([samples["applied"][1:], saved["held"]]), samples["measured"]
    if not (
        inputs.shape == (rows, log.n_inputs)
        and outputs.shape == (rows, log.n_outputs)
        and starts[:1] == [0]
        and (np.diff([*starts, rows]) > 0).all()
        and 0 <= saved["earlier_recordings"] < len(starts)
        and 0 <= saved["steps"] < rows
        and saved["phase"] in (PROBING, RAMPING, RESTING)
        and saved["pending"].shape == (log.n_inputs,)
        and saved["plan"].shape == position.plan.shape
    ):
        raise file.damaged("its samples do not fit its position")
    for u, y in zip(np.split(inputs, starts[1:]), np.split(outputs, starts[1:]), strict=True):
        log.add_recording(u, y)
    position.steps, position.earlier_recordings = int(saved["steps"]), int(saved["earlier_recordings"])
    position.phase = int(saved["phase"])
    position.pending = None if np.isnan(saved["pending"]).any() else saved["pending"].astype(float)
    box = limits.box_after(log.held)
    if ((saved["pending"] < box[LOW]) | (saved["pending"] > box[HIGH])).any():
        raise file.damaged("its unanswered input breaks its limits")
    position.plan[:] = saved["plan"]
    high, low, has_spare, spare = saved["generator"].view(np.uint64).tolist()
    generator = dict(position.random.bit_generator.state)
    generator["state"]["state"] = high << 64 | low
    generator |= {"has_uint32": has_spare & 1, "uinteger": spare % 2**32}
    position.random.bit_generator.state = generator


class Journal:
    """A state file that is brought up to date after every sample."""

    def __init__(self, path: PathLike, arguments: dict[str, Any]) -> None:
        self.path, self.rows, self._arguments = path, 0, arguments
        self._file = store.StateFile(path, KIND, create=True)
        weakref.finalize(self, self._file.close)

    def open(self, limits: InputLimits, log: Log, position: Position) -> None:
        """Read the file into an empty log and a fresh position, if it holds an experiment."""
        file = self._file
        with file.transaction():
            if "position" not in file:
                return
            stored = stored_arguments(file)
            for name, value in self._arguments.items():
                unnamed = name == "label" and None in (value, stored.get(name))
                if stored.get(name) != value and not unnamed:
                    raise InputError(
                        f"{self.path} was started with {name}={stored.get(name)}, not {value}. "
                        "Give the same settings, or start a new state from its log."
                    )
            read(file, limits, log, position)
            self.rows = len(log)

    def update(self, accuracy: float | None, log: Log, position: Position) -> None:
        file = self._file
        with file.transaction():
            if file.read("position", [""]).arrays.get("rows", [0])[0] != self.rows:
                raise InputError(f"Another job has changed {self.path}. Only one can run an experiment.")
            file.settings = self._arguments | {"accuracy": accuracy}
            write(file, log, position, self.rows)
        self.rows = len(log)
