"""Drives a plant with an experiment's inputs, and leaves a rig at rest however that ends."""

import math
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


class _Clock:
    """Ticks every `dt` seconds without drift. After an overrun it slips, and never hurries to catch up."""

    def __init__(self, dt: float | None, run: Run) -> None:
        self._dt, self._run = dt, run
        self._due = self._measured = self._started = -math.inf
        self.last_sample = 0.0

    def start(self) -> None:
        self._started = time.monotonic()

    def wait(self, give_up: Callable[[], object], at_least: float = 0.0) -> bool:
        """Sleep until the next tick, and return True. A long sleep asks now and then whether to give up."""
        dt = self._dt or at_least
        self._due = (self._due if self._started < self._due + _LATE * dt else self._started) + dt
        while (left := self._due - time.monotonic()) > 0:
            if left > 1 and give_up():
                self._due = -math.inf
                return False
            time.sleep(min(left, 0.2))
        return True

    def measured(self) -> None:
        now = time.monotonic()
        self.last_sample = now - (self._measured if self._run.steps else self._started)
        self._measured = now
        self._run.longest_sample = max(self._run.longest_sample, self.last_sample)
        self._run.overruns += bool(self._dt and self.last_sample > (1 + _LATE) * self._dt)


class _Rig:
    def __init__(self, experiment: "Experiment", plant: Plant, interrupts: Interrupts) -> None:
        self._experiment, self._plant, self._interrupts = experiment, plant, interrupts
        self.run = Run()
        self._clock = _Clock(experiment.settings.dt or plant.dt, self.run)
        self._unanswered = self._silent = False

    def step(self) -> None:
        u = self._experiment.ask()
        if self._plant.simulated:
            self._experiment.tell(self._plant(u))
        else:
            self._clock.start()
            self._interrupts.calling(self._plant.apply, u)
            self._unanswered = self._silent = True
            # After a signal, only max_step is a reason to wait out a long sample.
            ramps = self._experiment.settings.inputs.ramp_steps
            on_time = self._clock.wait(lambda: self._interrupts.stopping and not ramps)
            y = self._interrupts.calling(self._plant.measure)
            self._silent = False
            self._clock.measured()
            self._interrupts.grace = 1 + 2 * self.run.longest_sample
            self._experiment.tell(y if on_time else None)
            self._unanswered = False
        self.run.steps += 1

    def ramp_to_rest(self) -> str | None:
        """Carries on through any failure of the rig or the disk. Returns a warning if rest is in doubt."""
        self._interrupts.ramping = True
        if self._unanswered:
            self._record(None)
        failure: Exception | None = None
        while (u := self._experiment.ask_rest()) is not None:
            self._clock.start()
            # Skipping an input that never arrived would make the next step too large, so try it again.
            for _ in range(1 if failure else 1 + _RETRIES):
                failure = self._send(u)
                if not failure:
                    break
            self._clock.wait(self._interrupts.check, at_least=self._silent * self._clock.last_sample)
            self._record(None if failure or self._silent else self._listen())
        if failure:
            return f"The ramp to rest failed too ({str(failure).rstrip('.')}). Check the rig."
        return "The ramp to rest was sent, and not answered. Check the rig." if self._silent else None

    def _send(self, u: Floats) -> Exception | None:
        try:
            self._interrupts.calling(self._plant.apply, u.copy())
        except Exception as error:
            return error
        return None

    def _listen(self) -> Any:
        try:
            return self._interrupts.calling(self._plant.measure)
        except Exception:
            self._silent = True
            return None

    def _record(self, y: Any) -> None:
        """Keep the sample or, if it is refused, a gap. A failing journal must not stop the ramp."""
        rows = len(self._experiment.log)
        for outputs in (y, None):
            if len(self._experiment.log) == rows:
                with suppress(Exception):
                    self._experiment.tell(outputs)
