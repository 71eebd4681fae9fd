"""The parts of an experiment that learn from its samples, and how they choose an input together."""

import math
from functools import cache

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import HIGH, LOW, confine
from hedgeprobe.probing.guard import Guard
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.log import Log
from hedgeprobe.probing.one_step import OneStep, OneStepOptions
from hedgeprobe.probing.planner import Planner
from hedgeprobe.probing.settings import Settings
from hedgeprobe.probing.surrogate import Surrogate


class Learners:
    """A strategy proposes, the guard admits, and the hard limits have the last word.

    All that they learn depends on the log alone, so replaying a log restores them exactly.
    """

    def __init__(self, settings: Settings, random: np.random.Generator) -> None:
        self._limits = limits = settings.inputs
        self.surrogate: Surrogate | None = None
        self.guard: Guard | None = None
        self.one_step: OneStep | None = None
        self.strategy: OneStep | Planner
        if settings.strategy == "auto" or settings.output_limits is not None:
            self.surrogate = surrogate = Surrogate(
                settings.n_outputs, limits, settings.output_limits is not None
            )
        if settings.output_limits is not None:
            self.guard = Guard(surrogate, limits, settings.output_limits, settings.risk, settings.opening)
        if settings.strategy == "auto":
            self.strategy = Planner(surrogate, limits, self.guard, random)
        else:
            sizes = settings.n_outputs, len(limits.rest)
            self.strategy = self.one_step = OneStep(settings.strategy, *sizes, random, settings.one_step)

    @property
    def plan(self) -> Floats:
        """The planner's coming inputs. Other strategies have none."""
        return self.strategy.plan if isinstance(self.strategy, Planner) else np.zeros((1, 1))

    def begin(self, held: Floats, y: Floats, *, first: bool = False, earlier: bool = False) -> None:
        if self.one_step:
            self.one_step.begin(held, y, first)
        if self.surrogate:
            self.surrogate.begin(held)
        if self.guard:
            self.guard.begin(earlier)

    def observe(self, u: Floats, y: Floats) -> None:
        if self.one_step:
            self.one_step.observe(u, y)
        if self.surrogate:
            self.surrogate.observe(u, y)
        if self.guard:
            self.guard.observe(u, y)

    def replay(self, log: Log, earlier_recordings: int) -> None:
        for index, (u, y) in enumerate(log.recordings()):
            earlier = index < earlier_recordings
            self.begin(
                u[0] if earlier else self._limits.rest, y[0], first=not (index or earlier), earlier=earlier
            )
            for sample in zip(u, y[1:], strict=False):
                self.observe(*sample)

    def choose(self, log: Log, step: int) -> Floats:
        box = self._limits.box_after(log.held) if self._limits.ramp_steps else self._limits.whole
        if self.guard is None:
            u = self.strategy.propose(box, step)
        else:
            self.guard.check()
            with np.errstate(all="ignore"):  # a wild early model overflows, which reads as unsafe
                u = self.strategy.propose(np.clip(self.guard.boldness.box, box[LOW], box[HIGH]), step)
                confine(u, box)
                u = self.guard.admit(u, box)
        confine(u, box)
        return u


def follow_error(
    settings: Settings, log: Log, earlier_recordings: int, points: int
) -> tuple[Surrogate, Floats]:
    """A surrogate that has learned the log, and pairs (row, its estimated error) at about this many rows."""
    surrogate, history = Surrogate(settings.n_outputs, settings.inputs), []
    stride = math.ceil(len(log) / points)
    for index, (u, y) in enumerate(log.recordings()):
        surrogate.begin(u[0] if index < earlier_recordings else settings.inputs.rest)
        for row, sample in enumerate(zip(u, y[1:], strict=False), log.starts[index] + 1):
            surrogate.observe(*sample)
            if (len(log) - 1 - row) % stride == 0:
                history.append((row, surrogate.error))
    return surrogate, np.array(history).reshape(-1, 2)


def rehearse(settings: Settings, estimates: bool) -> None:
    """Use every kernel that these settings need, so that none is compiled or loaded while a rig waits."""
    _rehearse(settings.strategy == "auto", settings.output_limits is not None, estimates)


@cache
def _rehearse(plans: bool, guards: bool, estimates: bool) -> None:
    inputs, outputs = InputLimits([(-1, 1)], max_step=1), [(-2, 2)] if guards else None
    settings = Settings(
        1, inputs, "auto" if plans else "d-optimal", 0, outputs, 0.001, 1, None, None, OneStepOptions()
    )
    random, log = np.random.default_rng(0), Log(1, 1)
    learners = Learners(settings, random)
    log.add_recording(np.zeros((1, 1)), np.zeros((1, 1)))
    for u, noise in random.uniform(-1, 1, (60, 2, 1)):
        log.add_step(u, u + noise / 100)
    learners.replay(log, 0)
    learners.choose(log, 0)
    if estimates:
        follow_error(settings, log, 0, 1)
