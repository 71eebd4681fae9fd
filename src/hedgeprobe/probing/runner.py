"""Drives a plant with an experiment's inputs, and leaves a rig at rest however that ends."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.plants.plant import Function, Plant, RigError
from hedgeprobe.probing.interrupts import Interrupts
from hedgeprobe.tables.arrays import as_number

if TYPE_CHECKING:
    from hedgeprobe.probing.experiment import Experiment

_RETRIES = 2
_LATE = 0.25  # of a sample time


@dataclass
class Run:
    """How one run went."""

    steps: int = 0
    overruns: int = 0
    """Samples that took over a quarter longer than the sample time."""
    longest_sample: float = 0.0
    """In seconds."""


def run(
    experiment: "Experiment",
    plant: Any,
    steps: int,
    timeout: float | None,
    progress: Callable[["Experiment"], object] | None,
) -> Run:
    if not callable(plant):
        raise InputError(f"The plant must be a function or a hedgeprobe.plants.Plant, not {plant!r}.")
    plant = plant if isinstance(plant, Plant) else Function(plant)
    timeout = None if timeout is None else as_number(timeout, "timeout", above=0, below=1e8)
    with Interrupts(timeout) as interrupts:
        rig = _Rig(experiment, plant, interrupts)
        try:
            while experiment.n_steps < steps and not experiment.done:
                interrupts.check()
                rig.step()
                if progress:
                    progress(experiment)
        except BaseException as error:
            if not plant.simulated:
                error.add_note(rig.ramp_to_rest() or "The rig was brought to rest.")
            raise
        if not plant.simulated and (trouble := rig.ramp_to_rest()):
            raise RigError(trouble)
    return rig.run


class _Rig:
    def __init__(self, experiment: "Experiment", plant: Plant, interrupts: Interrupts) -> None:
        self._experiment, self._plant, self._interrupts = experiment, plant, interrupts
        self._dt = experiment.settings.dt or plant.dt
        self.run = Run()
        self._due: float | None = None
        self._last_sample = 0.0
        self._unanswered: Floats | None = None
        self._delivered = self._silent = False

    def step(self) -> None:
        u = self._experiment.ask()
        if self._plant.simulated:
            self._experiment.tell(self._plant(u))
        else:
            started = time.monotonic()
            self._unanswered, self._delivered, self._silent = u, False, True
            self._interrupts.waiting(self._plant.apply, u.copy())
            self._delivered = True
            self._wait(started, self._dt)
            y = self._interrupts.waiting(self._plant.measure)
            self._silent = False
            self._note_time(started)
            self._experiment.tell(y)
            self._unanswered = None
        self.run.steps += 1

    def _wait(self, started: float, dt: float | None) -> None:
        """Sleep until the next tick of a steady clock. After an overrun the clock slips, and never hurries."""
        if dt:
            tick = started if self._due is None or started > self._due + _LATE * dt else self._due
            self._slip = 0.0 if self._due is None else tick - self._due
            self._due = tick + dt
            self._interrupts.waiting(time.sleep, max(self._due - time.monotonic(), 0), timed=False)

    def _note_time(self, started: float) -> None:
        now = time.monotonic()
        self._last_sample = now - (self._measured if self.run.steps else started)
        self._measured = now
        self.run.longest_sample = max(self.run.longest_sample, self._last_sample)
        self.run.overruns += bool(self._dt and self._last_sample > (1 + _LATE) * self._dt)

    def ramp_to_rest(self) -> str | None:
        """Carries on through any failure of the rig or the disk. Returns a warning if rest is in doubt."""
        self._interrupts.ramping = True
        if self._delivered and self._unanswered is not None:
            self._record(None)
        failure: Exception | None = None
        while (u := self._next_toward_rest()) is not None:
            started = time.monotonic()
            # Skipping an input that never arrived would make the next step too large, so try it again.
            for _ in range(1 if failure else 1 + _RETRIES):
                failure = self._send(u)
                if not failure:
                    break
            self._wait(started, self._dt or self._silent * self._last_sample)
            self._record(None if failure or self._silent else self._listen())
        if failure or self._silent:
            cause = f"it failed ({failure})" if failure else "it was not answering"
            return f"The ramp to rest was sent, but {cause}. Check that the rig is at rest."
        return None

    def _next_toward_rest(self) -> Floats | None:
        with suppress(OSError, InputError):  # the journal is written only once the rig is at rest
            return self._experiment.ask_rest()
        return None

    def _send(self, u: Floats) -> Exception | None:
        try:
            self._interrupts.waiting(self._plant.apply, u.copy())
        except Exception as error:
            return error
        return None

    def _listen(self) -> Any:
        try:
            return self._interrupts.waiting(self._plant.measure)
        except Exception:
            self._silent = True
            return None

    def _record(self, y: Any) -> None:
        """Keep the sample or, if it is refused, a gap. A failing journal must not stop the ramp."""
        rows = len(self._experiment.log)
        for outputs in (y, None):
            if len(self._experiment.log) == rows:
                with suppress(OSError, InputError):
                    self._experiment.tell(outputs)
