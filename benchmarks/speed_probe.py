"""Every strategy through each interface, beside a plain NumPy loop of the same rule."""

import os
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import hedgeprobe as hp
from benchmarks import probe_numpy
from benchmarks.probe_plants import FIVE, TwoByTwo
from benchmarks.timing import GOAL, Comparison, best_time, run_python, timed
from hedgeprobe.plants import Network
from hedgeprobe.probing.settings import STRATEGIES
from hedgeprobe.probing.signals import SIGNALS, design

ALL_LIMITS = {"output_limits": [(-3, 3)] * 2, "max_step": 0.5}


@dataclass
class Job:
    """One strategy on the paper's network."""

    strategy: str
    n_outputs: int
    n_inputs: int
    steps: int

    def __post_init__(self):
        # Lopsided and unlike, so that no two corners tie.
        self.limits = np.linspace(1, 2, self.n_inputs)[:, None] * [-1, 2]
        self.has_peer = self.strategy in probe_numpy.STRATEGIES
        self.case = f"{self.strategy}, {self.n_outputs} outputs, {self.n_inputs} inputs, {self.steps:,} steps"

    def plant(self):
        return Network.random(self.n_outputs, self.n_inputs)

    def experiment(self, **more):
        return hp.Experiment(
            self.n_outputs, self.limits, self.strategy, **options(self.strategy, self.steps), **more
        )

    def run(self):
        experiment = self.experiment()
        experiment.run(self.plant(), self.steps)
        return experiment

    def numpy_loop(self, plant=None):
        if plant is None:
            network = self.plant()
            plant = probe_numpy.network(network.F, network.B, network.variances, self.steps)
        return probe_numpy.probe(self.strategy, self.limits, self.n_outputs, plant, self.steps)

    def check(self, experiment):
        """The NumPy loop's inputs and estimate or, for a strategy that it lacks, a good model."""
        u = experiment.log.u[:-1]
        assert len(u) == self.steps
        assert ((self.limits[:, 0] <= u) & (u <= self.limits[:, 1])).all()
        if self.has_peer:
            rows, mean = self.numpy_loop()
            np.testing.assert_allclose(u, rows[:, self.n_outputs :], atol=1e-6)
            np.testing.assert_allclose(experiment.posterior.mean, mean, atol=1e-6)
        else:
            assert experiment.error < 0.5

    def beside(self, work, ours, peer, target=GOAL):
        """`peer` gives the NumPy loop's time, if there is one."""
        if self.has_peer:
            return Comparison(work, ours, peer(), "NumPy loop", target, case=self.case)
        return Comparison(f"{work}, no peer", ours, case=self.case)


def options(strategy, steps):
    if strategy == "auto":
        return {}
    return {"prior_precision": 1} | ({"tau": steps // 2} if strategy.startswith("tau") else {})


def jobs(small, large):
    """Each strategy on a small plant and on a large one, for these numbers of steps."""
    for strategy in STRATEGIES:
        yield Job(strategy, 3, 2, small)
        yield Job(strategy, 10, 40, min(large, 600) if strategy == "auto" else large)


def per_step(job, work):
    return best_time(work, repeats=3, budget=0.3) / job.steps


def ask_and_tell(job, recorded, work="`ask` + `tell`", target=GOAL):
    """On outputs that were recorded from the same inputs, so that the plant costs nothing."""
    job.check(recorded)
    outputs = recorded.log.y[1:]

    def ours():
        experiment = job.experiment()
        for y in outputs:
            experiment.ask()
            experiment.tell(y)
        return experiment

    def peer():
        return job.numpy_loop(partial(next, iter(outputs)))

    assert np.array_equal(ours().log.u, recorded.log.u)
    return job.beside(work, per_step(job, ours), lambda: per_step(job, peer), target)


def in_python():
    job = Job("d-optimal", 15, 5, 10_000)
    yield ask_and_tell(job, job.run(), "One `ask` + `tell`", target=5)
    for job in jobs(2000, 2000):
        experiment = job.run()
        yield ask_and_tell(job, experiment)
        yield job.beside("A step of `run`", per_step(job, job.run), partial(per_step, job, job.numpy_loop))
        yield as_table(experiment.log, job.case)


def as_table(log, case):
    rows = np.hstack([log.u, log.y])
    np.testing.assert_array_equal(log.to_polars().drop("recording", "step").to_numpy(), rows)
    ours, bare = best_time(log.to_polars), best_time(lambda: pl.DataFrame(rows, orient="row"))
    return Comparison("The log as a table", ours, bare, "bare Polars", case=case)


def command(job, folder, *more):
    """The seconds that `hedgeprobe probe` takes. Its log must be that of the same run in Python."""
    flags = {"n_outputs": job.n_outputs, "strategy": job.strategy, "steps": job.steps}
    flags |= {"input_limits": ",".join(f"{low}:{high}" for low, high in job.limits)}
    flags |= options(job.strategy, job.steps) | {"plant": "network", "out": folder / "log.csv"}
    arguments = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    seconds, _ = timed(lambda: run_python("-m", "hedgeprobe", "probe", *arguments, *more))
    assert pl.read_csv(flags["out"]).equals(job.run().log.to_polars().fill_nan(None))
    return seconds


def numpy_command(job, folder):
    plant, source, out = job.plant(), folder / "network.npz", folder / "peer.csv"
    np.savez(source, limits=job.limits, F=plant.F, B=plant.B, variances=plant.variances)
    seconds, _ = timed(lambda: run_python(probe_numpy.__file__, job.strategy, job.steps, source, out))
    inputs = pl.read_csv(folder / "log.csv").select(pl.col("^u.*$")).to_numpy()[:-1]
    np.testing.assert_allclose(np.loadtxt(out, delimiter=",")[:, job.n_outputs :], inputs, atol=1e-6)
    return seconds


def synced_appends(path, count):
    """The least that a journal can cost."""
    with path.open("wb", buffering=0) as file:
        for _ in range(count):
            file.write(bytes(100))
            os.fsync(file.fileno())


def commands(folder):
    for job in jobs(500, 3000):
        yield job.beside("Command `probe`", command(job, folder), partial(numpy_command, job, folder))
    for index, job in enumerate(jobs(300, 300)):
        seconds = command(job, folder, "--state", state := folder / f"{index}.db")
        assert hp.load(state).n_steps == job.steps
        yield Comparison("Command `probe --state`", seconds, case=job.case)


def designs(folder):
    for n_inputs, steps in (1, 1000), (4, 100_000):
        job = Job("binary", 2, n_inputs, 1000)
        job.run().model.save(saved := folder / f"model{n_inputs}.db")
        for signal in SIGNALS:
            length = min(steps, 3000) if signal == "planned" else steps
            arguments = [saved] * (signal == "planned") + ["--signal", signal, "--steps", length]
            arguments += ["--input-limits", ",".join(["-1:2"] * n_inputs), "--out", folder / "signal.csv"]
            work = partial(design, length, [(-1, 2)] * n_inputs, hp.load(saved), signal=signal)
            seconds, inputs = best_time(work, repeats=1), work()
            np.testing.assert_allclose(
                [inputs.min(axis=0), inputs.max(axis=0)], [[-1], [2]] * np.ones(n_inputs)
            )
            assert np.linalg.matrix_rank(np.hstack([inputs[1:], inputs[:-1]])) == 2 * n_inputs
            case = f"{signal}, {length:,} x {n_inputs}"
            yield Comparison("`design`, per step", seconds / length, case=case)
            seconds = best_time(partial(run_python, "-m", "hedgeprobe", "design", *arguments), repeats=1)
            assert np.array_equal(pl.read_csv(folder / "signal.csv").to_numpy(), inputs)
            yield Comparison("Command `design`", seconds, case=case)


def step_times(strategy, steps, **settings):
    """The seconds in `ask` and `tell` at each step, on a rig of two inputs and two outputs."""
    # The strategies that switch do so early, so that a long run and its start use the same rule.
    experiment = hp.Experiment(2, [(-1, 1)] * 2, strategy, **options(strategy, 1000), **settings)
    plant, times = TwoByTwo(*list(FIVE.values())[1:]).start(steps, 0), []
    for _ in range(steps):
        start = time.perf_counter()
        u = experiment.ask()
        asked = time.perf_counter()
        y = plant(u)
        measured = time.perf_counter()
        experiment.tell(y)
        times.append(time.perf_counter() - measured + asked - start)
    u, y = experiment.log.u, experiment.log.y[1:]
    assert abs(u).max() <= 1
    assert abs(np.diff(u, axis=0)).max() <= settings.get("max_step", 2)
    assert "output_limits" not in settings or (abs(y) > 3).mean() <= 0.001
    assert strategy != "auto" or experiment.error < 0.1
    return np.array(times)


def slowest(name, times, case):
    work = f"{name}, 2 x 2, 99th percentile of `ask` + `tell`"
    return Comparison(work, float(np.quantile(times, 0.99)), 0.005, "budget", target=1, case=case)


def growth(times, case):
    """The end of a run beside the end of its first tenth."""
    tenth = len(times) // 10
    early, late = (float(times[end - tenth // 2 : end].mean()) for end in (tenth, len(times)))
    return Comparison("A step of a run ten times as long", late, early, "the short run", 0.8, case=case)


def on_a_rig(folder):
    for strategy in STRATEGIES:
        if strategy == "auto":
            for name, limits in ("input limits", {}), ("all limits", ALL_LIMITS):
                times = step_times(strategy, 10_000, **limits)
                yield slowest(f"The planner under {name}", times[:2000], "the first 2,000 steps")
                yield slowest(f"The planner under {name}", times[-2000:], "the last 2,000 of 10,000")
                yield growth(times, f"auto, {name}")
        else:
            times = step_times(strategy, 1000, **ALL_LIMITS)
            yield slowest("Other strategies under all limits", times, strategy)
            yield growth(step_times(strategy, 100_000), strategy)
    times = step_times("d-optimal", 3000, state=folder / "long.db")
    yield growth(times, "d-optimal, with a state")
    sync = best_time(partial(synced_appends, folder / "appended", 300)) / 300
    yield Comparison("`ask` + `tell` with a state", float(times.mean()), sync, "one synced append")


def comparisons():
    yield from in_python()
    with tempfile.TemporaryDirectory() as folder:
        for part in (on_a_rig, commands, designs):
            yield from part(Path(folder))
