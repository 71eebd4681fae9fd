"""The four deterministic experiments of de Rooij et al. (2014), pages 1303-1310."""

import math
from collections.abc import Callable

import numpy as np

from hedgeprobe import rules
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Check, Claim, below, matches
from hedgeprobe.papers.hedge.contenders import (
    ADAHEDGE_2011,
    ADAHEDGE_2014,
    EXCHANGED,
    FLIPFLOP,
    LEADER,
    LOOKS,
    SAFE,
    UNIT_RATE,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window

ROUNDS = 1000
# The first action's first loss, and the curve that the difference between the totals then follows.
SEQUENCES: dict[str, tuple[float, Callable[[int], float]]] = {
    "Experiment 1": (0.5, lambda t: 0.0),
    "Experiment 2": (1.0, lambda t: 1.5),
    "Experiment 3": (1.0, lambda t: t**0.4),
    "Experiment 4": (1.0, lambda t: t**0.6),
}
FIRST, *LATER = SEQUENCES

# Read from the paper's curves, to about this tolerance.
TOLERANCE = 0.05
PLOTTED = {
    SAFE: dict(zip(SEQUENCES, (9.56, 10.25, 13.51, 11.77), strict=True)),
    ADAHEDGE_2014: dict(zip(SEQUENCES, (13.17, 13.39, 14.66, 1.48), strict=True)),
    FLIPFLOP: dict(zip(SEQUENCES, (19.84, 0.5, 0.5, 0.5), strict=True)),
}
PLOTTED_FLIPFLOP = {100: 5.86, 300: 10.41, 500: 13.49, 1000: 19.84}


def losses_of(experiment: str) -> Floats:
    """Each round one action loses 1: the first if its total, less the second's, is under the curve."""
    difference, curve = SEQUENCES[experiment]
    losses = [(difference, 0.0)]
    for t in range(2, ROUNDS + 1):
        losses.append((1.0, 0.0) if difference < curve(t) else (0.0, 1.0))
        difference += losses[-1][0] - losses[-1][1]
    return np.array(losses)


def _trial(_: np.random.Generator) -> Measurements:
    measured: Measurements = {}
    for experiment in SEQUENCES:
        tuned = rules.FlipFlop(2)
        contenders = {
            LEADER: rules.FollowTheLeader(2),
            UNIT_RATE: rules.Hedge(2, rate=1.0),
            SAFE: rules.Hedge(2, rate=math.sqrt(8 * math.log(2) / ROUNDS)),
            ADAHEDGE_2011: rules.RestartingAdaHedge(2),
            ADAHEDGE_2014: rules.AdaHedge(2),
            FLIPFLOP: tuned,
            EXCHANGED: rules.FlipFlop(2, phi=tuned.alpha, alpha=tuned.phi),
        }
        losses = losses_of(experiment)
        runs = {name: rule.run(losses) for name, rule in contenders.items()}
        measured[experiment] = {name: run.regret for name, run in runs.items()}
        measured[f"{experiment} bound"] = {name: np.array(run.bound) for name, run in runs.items()}
    return measured


def _judge(measured: Measurements) -> Findings:
    final = {experiment: window(measured[experiment], ROUNDS, ROUNDS) for experiment in SEQUENCES}

    def as_plotted(rule: str, *experiments: str) -> list[Check]:
        return [
            matches((name, final[name][rule].item()), PLOTTED[rule][name], TOLERANCE) for name in experiments
        ]

    within_bounds = [
        below((rule, final[name][rule]), ("bound", measured[f"{name} bound"][rule]), where=name)
        for name in SEQUENCES
        for rule in (ADAHEDGE_2014, FLIPFLOP)
    ]
    exchanged = [
        matches((f"round {t}", measured[FIRST][EXCHANGED][0, t - 1]), regret, TOLERANCE)
        for t, regret in PLOTTED_FLIPFLOP.items()
    ]
    claims = [
        Claim("Safe Hedge ends at the plotted regret in all four experiments.", as_plotted(SAFE, *SEQUENCES)),
        Claim(
            "AdaHedge ends at the plotted regret in all four experiments.",
            as_plotted(ADAHEDGE_2014, *SEQUENCES),
        ),
        Claim("FlipFlop ends at the plotted regret in experiment 1.", as_plotted(FLIPFLOP, FIRST)),
        Claim("FlipFlop ends at the plotted regret in experiments 2 to 4.", as_plotted(FLIPFLOP, *LATER)),
        Claim("AdaHedge and FlipFlop stay within their regret bounds.", within_bounds),
        Claim(
            "With phi and alpha exchanged, FlipFlop follows the plot of experiment 1 to round 500.",
            exchanged[:-1],
            False,
        ),
        Claim("Exchanged, FlipFlop also ends at the plotted regret.", exchanged[-1:], False),
    ]
    titles = ("the leader changes every round", "it never changes", "a lead of t^0.4", "a lead of t^0.6")
    panels = [
        Panel(f"{name}: {title}", "regret", measured[name], top=top)
        for name, title, top in zip(SEQUENCES, titles, (35, 20, 25, 15), strict=True)
    ]
    chart = Chart(
        "2014-deterministic",
        "Regret. Thick curves zigzag from round to round, and those that leave the top end as in the table.",
        "round",
        panels,
        LOOKS,
    )
    return Findings(claims, [chart], [means_table("Rule", final, f"Regret after {ROUNDS:,} rounds.")])


STUDY = Study(
    "deterministic",
    2014,
    "four deterministic experiments",
    "Two actions and 1,000 rounds, with losses that keep the difference between the totals near 0, 1.5, "
    "t^0.4 and t^0.6. FlipFlop has the stated phi = 2.37 and alpha = 1.243, which its bound of 5.64 times "
    "Follow the Leader's regret needs. The paper's first plot was probably drawn with the two exchanged, so "
    "that variant is shown too. Variation MW and NormalHedge, which the paper only cites, are left out.",
    1,
    _trial,
    _judge,
)
