"""The Furuta pendulum: how much of its state space each strategy explores, and how well it then predicts."""

import math
from typing import Any

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Check, Claim, alike, below, named
from hedgeprobe.papers.interrogation.contenders import (
    BINARY,
    D_OPTIMAL,
    PRIOR_PRECISION,
    RANDOM,
    UNIFORM,
    draw_seed,
    looks,
    strategy,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window
from hedgeprobe.plants.pendulum import FurutaPendulum
from hedgeprobe.probing import Experiment
from hedgeprobe.reports.colours import SKY

STEPS, EVERY = 5000, 10
KEPT = np.arange(EVERY, STEPS + 1, EVERY)
BINS, FIRST_ERROR = 12, 30.0

LOCAL = "D-optimal, local solver"
STRATEGIES = {name: strategy(name) for name in (D_OPTIMAL, *RANDOM)}
STRATEGIES[LOCAL] = strategy(D_OPTIMAL) | {"solver": "signs"}
FRICTIONS = {"both": "friction on both joints", "arm": "friction on the arm"}

VISITED, UPPER, DROP = "domains visited", "upper domains visited", "drop in total error"
PUBLISHED = {
    VISITED: {UNIFORM: 456.0, D_OPTIMAL: 818.0},
    UPPER: {UNIFORM: 9.0, D_OPTIMAL: 114.0},
    DROP: {UNIFORM: 13_390.0, D_OPTIMAL: 24_040.0},
}


def _explore(friction: str, settings: dict[str, Any], seed: int) -> tuple[Floats, Floats]:
    """The state after each step, and the length of that step's prediction error."""
    pendulum = FurutaPendulum(friction, seed=seed)
    experiment = Experiment(
        pendulum.n_outputs,
        pendulum.input_limits,
        seed=seed,
        prior_precision=PRIOR_PRECISION,
        start=pendulum.measure(),
        **settings,
    )
    states, residuals = np.empty((STEPS, 4)), np.empty((STEPS, pendulum.n_outputs))
    for t in range(STEPS):
        experiment.tell(pendulum(experiment.ask()))
        states[t], residuals[t] = pendulum.state, experiment.residual
    return states, np.linalg.norm(residuals, axis=1)


def coverage(states: Floats, errors: Floats) -> dict[str, Floats]:
    """The paper's scores after each step. A domain keeps the error of its latest visit."""
    _, link, arm_speed, link_speed = states.T
    top = FurutaPendulum.top_speed
    domains = zip(
        _bins(link, 0, math.tau), _bins(arm_speed, -top, top), _bins(link_speed, -top, top), strict=True
    )
    latest: dict[tuple[int, int, int], float] = {}
    new, drops = np.empty(len(states)), np.empty(len(states))
    for t, (domain, error) in enumerate(zip(domains, errors.tolist(), strict=True)):
        new[t], drops[t] = domain not in latest, latest.get(domain, FIRST_ERROR) - error
        latest[domain] = error
    return {VISITED: new.cumsum(), UPPER: (new * (np.cos(link) > 0)).cumsum(), DROP: drops.cumsum()}


def _bins(values: Floats, low: float, high: float) -> list[int]:
    return np.digitize(values, np.linspace(low, high, BINS + 1)[1:-1]).tolist()


def _trial(rng: np.random.Generator) -> Measurements:
    seed = draw_seed(rng)
    measured: Measurements = {}
    for friction in FRICTIONS:
        for name, settings in STRATEGIES.items():
            for score, curve in coverage(*_explore(friction, settings, seed)).items():
                measured.setdefault(f"{friction} {score}", {})[name] = curve[KEPT - 1]
    return measured


def _judge(measured: Measurements) -> Findings:
    final = {key: window(curves, len(KEPT), len(KEPT)) for key, curves in measured.items()}

    def beaten(rival: str, *scores: str) -> list[Check]:
        return [
            below(
                named(final[f"{friction} {score}"], rival),
                named(final[f"{friction} {score}"], D_OPTIMAL),
                where=f"{score}, {title}".capitalize(),
            )
            for score in scores
            for friction, title in FRICTIONS.items()
        ]

    def as_published(friction: str, solver: str) -> list[Check]:
        return [
            alike(
                named(final[f"{friction} {score}"], ours),
                ("the paper", PUBLISHED[score][theirs]),
                where=score.capitalize(),
            )
            for score in (VISITED, UPPER)
            for ours, theirs in ((UNIFORM, UNIFORM), (solver, D_OPTIMAL))
        ]

    claims = [
        Claim(
            "D-optimal input explores more of the pendulum than uniform input, above the horizontal too.",
            beaten(UNIFORM, VISITED, UPPER),
        ),
        Claim("D-optimal input also lowers the total prediction error further.", beaten(UNIFORM, DROP)),
        Claim(
            "The four published counts of domains come out, with friction on both joints.",
            as_published("both", D_OPTIMAL),
        ),
        Claim(
            "The four counts come out with friction on the arm alone and a local solver.",
            as_published("arm", LOCAL),
            False,
        ),
        Claim("D-optimal input explores more than random binary input.", beaten(BINARY, VISITED), False),
    ]
    styles = looks(RANDOM) | {LOCAL: (SKY, "-")}
    panels = [
        Panel(title.capitalize(), score, measured[f"{friction} {score}"], KEPT)
        for score in PUBLISHED
        for friction, title in FRICTIONS.items()
    ]
    tables = [
        means_table(
            score.capitalize(),
            {title.capitalize(): final[f"{friction} {score}"] for friction, title in FRICTIONS.items()}
            | {"The paper": published},
            "",
        )
        for score, published in PUBLISHED.items()
    ]
    return Findings(
        claims,
        [Chart("2009-pendulum", "Coverage and error. Higher is better.", "step", panels, styles)],
        tables,
    )


STUDY = Study(
    "pendulum",
    2009,
    "the Furuta pendulum",
    "144 sensors, two motors and 5,000 steps. The two speeds and the link's angle are cut into 1,728 "
    "domains, half of them above the horizontal. Each holds the error of its latest visit, at first 30. The "
    "paper gives no equations of motion, friction model, hub inertia, starting state or number of runs. "
    "D-optimal input tries all four corners; the local solver imitates the paper's, which can stop at a "
    "worse one.",
    10,
    _trial,
    _judge,
)
