"""The ask and tell loop."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hedgeprobe import store
from hedgeprobe.errors import InputError
from hedgeprobe.identification.links import IDENTITY
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.probing.limits import HIGH, LOW, REST
from hedgeprobe.posterior import Posterior
from hedgeprobe.probing import journal, runner
from hedgeprobe.probing.guard import OutputLimitError
from hedgeprobe.probing.journal import PROBING, RAMPING, RESTING
from hedgeprobe.probing.learners import Learners, follow_error, rehearse
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.log import Log, as_recordings, require_samples
from hedgeprobe.probing.one_step import OneStep
from hedgeprobe.probing.settings import Settings, as_one_step_options
from hedgeprobe.store.statefile import PathLike
from hedgeprobe.tables.arrays import as_count, as_number, as_row

if TYPE_CHECKING:
    from hedgeprobe.identification import Model

_FEWEST_STEPS = 64  # an estimate of the error from fewer is not believed


class Experiment:
    """Chooses the inputs that teach the most about a plant, within its limits.

    >>> from hedgeprobe.plants import Network
    >>> plant = Network([[0.9]], [[1.0]], variances=[0.01])
    >>> experiment = Experiment(n_outputs=1, input_limits=[(-1, 1)])
    >>> for _ in range(200):
    ...     u = experiment.ask()
    ...     experiment.tell(plant(u))
    >>> experiment.error < 0.05
    True

    input_limits, max_step: hard limits on each input and on its change in one step, counted at first from
        `rest`, which defaults to the allowed input nearest zero.
    output_limits: (low, high) for each output, with None for an open side. Under the experiment's model, a
        sample falls outside them with probability at most `risk`. The plant must be stable and at rest
        inside them. Inputs grow from almost nothing, which is a heuristic. Until the outputs answer, each
        rise waits two thirds of `opening` steps, so keep it above 1.5 times the dead time.
    accuracy: `done` turns true when `error` falls to this.
    label: a name for the rig, so that a state is not resumed on another.
    past: an earlier log to start from, as (u, y), a list of such pairs or another experiment's `log`.
    start: the outputs before the first input, if they were measured.
    state: a file that journals every sample. If it holds this experiment already, the experiment resumes.
    options: na, nb, link, intercept, prior_precision, tau and solver, for the strategies of Póczos and
        Lőrincz (2009).
    """

    def __init__(
        self,
        n_outputs: int = 1,
        input_limits: Any = None,
        strategy: str = "auto",
        seed: int = 0,
        *,
        max_step: Any = None,
        rest: Any = None,
        output_limits: Any = None,
        risk: float = 0.001,
        opening: int = 100,
        accuracy: float | None = None,
        dt: float | None = None,
        label: str | None = None,
        past: Any = None,
        start: Any = None,
        state: PathLike | None = None,
        **options: Any,
    ) -> None:
        inputs, one_step = InputLimits(input_limits, max_step, rest), as_one_step_options(strategy, options)
        self.settings = Settings(
            n_outputs, inputs, strategy, seed, output_limits, risk, opening, dt, label, one_step
        )
        self.accuracy = None if accuracy is None else as_number(accuracy, "accuracy", above=0, below=1)
        self.n_outputs, self.n_inputs = self.settings.n_outputs, len(inputs.rest)
        random = np.random.default_rng(self.settings.seed)
        self._learners = Learners(self.settings, random)
        self._link = self._learners.one_step.link if self._learners.one_step else IDENTITY
        self._position = journal.Position(0, 0, PROBING, None, self._learners.plan, random)
        self._model: tuple[int, Model] | None = None
        self.log = Log(self.n_inputs, self.n_outputs)

        earlier, first_outputs = as_recordings(past, self.n_inputs, self.n_outputs), self._as_outputs(start)
        require_samples(inputs.rest, first_outputs)
        self._journal = None if state is None else journal.Journal(state, self.settings.arguments())
        if self._journal:
            self._journal.open(inputs, self.log, self._position)
        resumed = bool(self.log)
        if not resumed:
            for recording in [*earlier, (inputs.rest[None], first_outputs[None])]:
                self.log.add_recording(*recording)
            self._position.earlier_recordings = len(earlier)
        self._learners.replay(self.log, self._position.earlier_recordings)
        self._write_journal()
        rehearse(self.settings, estimates=self.accuracy is not None)
        if resumed and self._position.phase == PROBING:
            with suppress(OutputLimitError):
                self.ask()  # this input may have gone out before the job died, which a ramp must allow for

    def ask(self) -> Floats:
        """The next input, with shape (n_inputs,). Asking again before `tell` gives the same one."""
        position = self._position
        if position.pending is None:
            if position.phase == RAMPING and (u := self.ask_rest()) is not None:
                return u
            if position.phase == RESTING or self._journal:
                self._prepare()
            position.pending = self._learners.choose(self.log, position.steps)
        return position.pending.copy()

    def tell(self, y: Any, applied: Any = None) -> None:
        """Give the first measurement after the input was applied, and `applied` if the rig altered it.

        None or NaN marks a missed measurement.
        """
        position = self._position
        if position.pending is None:
            raise InputError("tell() needs an input from ask() first, and answers it only once.")
        u = position.pending if applied is None else as_row(applied, "applied", self.n_inputs)
        y = self._as_outputs(y)
        self.log.add_step(u, y)
        self._learners.observe(u, y)
        position.pending = None
        position.steps += position.phase == PROBING
        if self._journal:
            self._write_journal()

    def ask_rest(self) -> Floats | None:
        """In place of `ask`: the next input on the way to rest, or None once the rig is there.

        An unanswered input may or may not have reached the rig, so the next is within `max_step` either way.
        Once begun, the ramp is finished even by `ask`. It ends the recording, and `ask` then starts another.
        """
        limits, position = self.settings.inputs, self._position
        box = limits.box_after(self.log.held)
        if position.pending is not None:
            other = limits.box_after(position.pending)
            position.pending = np.clip(box[REST], other[LOW], other[HIGH])
        elif (self.log.held != limits.rest).any():
            position.pending = box[REST].copy()
        else:
            position.phase = RESTING if len(self.log) > self.log.starts[-1] + 1 else PROBING
        if position.pending is not None:
            position.phase = RAMPING
        with suppress(OSError, InputError):  # a failing disk must not keep a rig from rest
            self._write_journal()
        return None if position.pending is None else position.pending.copy()

    def run(
        self,
        plant: Any,
        steps: int,
        *,
        timeout: float | None = None,
        progress: Callable[["Experiment"], object] | None = None,
    ) -> runner.Run:
        """Probe a plant or a function until the experiment has `steps` steps in all, or is `done`.

        A rig is paced to `dt`, and is ramped to rest however the run ends. `timeout` bounds each call to
        it, in seconds. `progress` is called after each step.
        """
        return runner.run(self, plant, as_count(steps, "steps", least=0), timeout, progress)

    @property
    def n_steps(self) -> int:
        """The steps taken, without earlier logs and ramps to rest."""
        return self._position.steps

    @property
    def error(self) -> float:
        """The estimated relative error of the linear impulse response, for the output that is known worst."""
        learners = self._learners
        if learners.surrogate is None:
            learners.surrogate, _ = follow_error(
                self.settings, self.log, self._position.earlier_recordings, 1
            )
        return learners.surrogate.error

    def error_history(self, points: int = 200) -> Floats:
        """Pairs (row of the log, `error` at that row), at up to this many evenly spaced rows."""
        earlier = self._position.earlier_recordings
        return follow_error(self.settings, self.log, earlier, as_count(points, "points"))[1]

    @property
    def done(self) -> bool:
        """Whether the requested accuracy has been reached."""
        return self.accuracy is not None and len(self.log) > _FEWEST_STEPS and self.error <= self.accuracy

    @property
    def model(self) -> "Model":
        """What `hedgeprobe.identify` makes of the log. With a link, it has the strategy's fixed orders."""
        from hedgeprobe.identification import identify

        if self._model is None or self._model[0] != len(self.log):
            recordings = [pair for pair in self.log.recordings() if len(pair[0]) > 1]
            if not recordings:
                raise InputError("There is no model yet, because the log is empty.")
            options = self.settings.one_step
            fixed = {name: getattr(options, name) for name in ("na", "nb", "link", "intercept")}
            inputs, outputs = map(list, zip(*recordings, strict=True))
            model = identify(
                inputs, outputs, dt=self.settings.dt, **({} if self._link is IDENTITY else fixed)
            )
            self._model = len(self.log), model
        return self._model[1]

    @property
    def posterior(self) -> Posterior:
        """A one-step strategy's live posterior, on [outputs, inputs, 1 if intercept], each oldest first."""
        return self._one_step("posterior").posterior

    @property
    def residual(self) -> Floats:
        """A one-step strategy's estimate of the last step's noise: its error before it learned that step."""
        return self._one_step("residual").residual

    @property
    def leverage(self) -> float:
        """s = x'Px of a one-step strategy's last step, before it learned that step."""
        return self._one_step("leverage").leverage

    def save(self, path: PathLike) -> None:
        """Write a state file, from which `hedgeprobe.load` carries on with the same inputs."""
        if self._journal and os.path.realpath(path) == os.path.realpath(self._journal.path):
            return self._write_journal()
        with store.writing(path, journal.KIND) as file:
            file.clear()
            file.settings = self.settings.arguments() | {"accuracy": self.accuracy}
            journal.write(file, self.log, self._position)

    @classmethod
    def restore(cls, file: store.StateFile, link: Any = None) -> Self:
        """The experiment in an open state file. A custom `link` cannot be saved, so give it again."""
        arguments = journal.stored_arguments(file)
        if arguments.get("link") == "custom":
            if link is None:
                raise InputError(f"{file.path} used a custom link. Pass the same pair of functions as link=.")
            arguments["link"] = link
        experiment = cls(**arguments)
        experiment.log = Log(experiment.n_inputs, experiment.n_outputs)
        journal.read(file, experiment.settings.inputs, experiment.log, experiment._position)
        experiment._learners.replay(experiment.log, experiment._position.earlier_recordings)
        return experiment

    def plot(self, kind: str | None = None, ax: Any = None, *, output: Any = None, input: Any = None) -> Any:
        """Draw "outputs" (the default), "inputs" or "uncertainty". Returns the Axes."""
        from hedgeprobe.reports import experiment

        return experiment.plot(self, kind, ax, output, input)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML page that opens offline."""
        from hedgeprobe.reports import experiment

        experiment.report(self, os.fspath(path))

    def _repr_html_(self) -> str:
        from hedgeprobe.reports import experiment

        return experiment.view(self)

    def __repr__(self) -> str:
        sizes = f"n_inputs={self.n_inputs}, n_outputs={self.n_outputs}"
        return f"Experiment({sizes}, strategy={self.settings.strategy!r}, {self.n_steps:,} steps)"

    def _as_outputs(self, y: Any) -> Floats:
        y = np.full(self.n_outputs, math.nan) if y is None else as_row(y, "y", self.n_outputs)
        if self._link is not IDENTITY:
            self._link.targets(y)
        return y

    def _prepare(self) -> None:
        """No input goes out before the last sample is on disk."""
        if self._position.phase == RESTING:
            rest, unknown = self.settings.inputs.rest, self._as_outputs(None)
            self.log.add_recording(rest[None], unknown[None])
            self._learners.begin(rest, unknown)
            self._position.phase = PROBING
        if self._journal and self._journal.rows < len(self.log):
            self._write_journal()

    def _write_journal(self) -> None:
        if self._journal:
            self._journal.update(self.accuracy, self.log, self._position)

    def _one_step(self, name: str) -> OneStep:
        if self._learners.one_step is None:
            raise AttributeError(f"Only the one-step strategies have a {name}; see experiment.model.")
        return self._learners.one_step
