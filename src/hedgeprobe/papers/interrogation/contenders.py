"""The strategies that the paper compares, their colours, and the loop that plays one on a network."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Look
from hedgeprobe.plants import Network
from hedgeprobe.probing import Experiment
from hedgeprobe.reports.colours import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, SKY, VERMILION

AMPLITUDE = 50.0
PRIOR_PRECISION = 1e-3

D_OPTIMAL, A_OPTIMAL, JOINT, NOISE = "D-optimal", "A-optimal", "joint", "noise"
UNIFORM, BINARY, ZERO = "uniform", "binary", "zero"
RANDOM = (UNIFORM, BINARY)

_LOOKS = {
    D_OPTIMAL: (BLUE, "-"),
    A_OPTIMAL: (SKY, "--"),
    JOINT: (PURPLE, "-"),
    NOISE: (INK, ":"),
    UNIFORM: (ORANGE, "-"),
    BINARY: (VERMILION, "--"),
    ZERO: (GREY, "-"),
}
_SCHEDULE_LOOKS = ((GREEN, "-"), (INK, "-"), (SKY, "-"), (GREEN, ":"), (PURPLE, "--"))  # latest switch first


def looks(names: Iterable[str]) -> dict[str, Look]:
    """Each strategy keeps its look from figure to figure."""
    schedules = [name for name in names if name not in _LOOKS]
    return _LOOKS | dict(zip(reversed(schedules), _SCHEDULE_LOOKS, strict=False))


def strategy(name: str) -> dict[str, Any]:
    """The settings of `Experiment` for a name in a figure, such as "D-optimal" or "81-zero"."""
    tau, _, afterwards = name.partition("-")
    return {"strategy": f"tau-{afterwards}", "tau": int(tau)} if tau.isdigit() else {"strategy": name.lower()}


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


class Trace(NamedTuple):
    """One row per step. `mistakes` is the posterior mean less the true [F, B], if it was asked for."""

    inputs: Floats
    residuals: Floats
    leverages: Floats
    noise: Floats
    mistakes: Floats

    @property
    def noise_errors(self) -> Floats:
        return np.linalg.norm(self.residuals - self.noise, axis=1)


def play(
    network: Network,
    name: str,
    steps: int,
    seed: int,
    *,
    prior_precision: float = PRIOR_PRECISION,
    track_mean: bool = False,
) -> Trace:
    """Probe a fresh network with the paper's learner (one lag, no intercept) and its corner search."""
    limits = [(-AMPLITUDE, AMPLITUDE)] * network.n_inputs
    experiment = Experiment(
        network.n_outputs,
        limits,
        seed=seed,
        prior_precision=prior_precision,
        solver="search",
        **strategy(name),
    )
    truth = np.hstack([network.F, network.B])

    def rows() -> Iterator[tuple[Any, ...]]:
        for _ in range(steps):
            u = experiment.ask()
            experiment.tell(network(u))
            mistake = experiment.posterior.mean - truth if track_mean else 0.0
            yield u, experiment.residual, experiment.leverage, network.last_noise, mistake

    return Trace(*map(np.array, zip(*rows(), strict=True)))
