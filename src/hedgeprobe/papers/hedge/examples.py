"""The two examples that introduce van Erven et al. (2011)."""

import numpy as np

from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Claim, below, named
from hedgeprobe.papers.hedge import deterministic
from hedgeprobe.papers.hedge.contenders import ADAHEDGE_2011, LEADER, LOOKS, POST_HOC, play_2011
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window

EASY, HARD = "Easy: one action is always better", "Hard: the leader changes every round"
EASY_ROUNDS, HARD_ROUNDS = 10_000, deterministic.ROUNDS


def _trial(_: np.random.Generator) -> Measurements:
    easy = np.tile([[0.35, 0.55], [0.25, 0.65]], (EASY_ROUNDS // 2, 1))
    hard = deterministic.losses_of(deterministic.FIRST)
    return {
        example: {name: run.regret for name, run in play_2011(losses).items()}
        for example, losses in ((EASY, easy), (HARD, hard))
    }


def _judge(regret: Measurements) -> Findings:
    halfway = window(regret[EASY], EASY_ROUNDS // 2, EASY_ROUNDS // 2)
    easy, hard = (
        window(regret[EASY], EASY_ROUNDS, EASY_ROUNDS),
        window(regret[HARD], HARD_ROUNDS, HARD_ROUNDS),
    )
    claims = [
        Claim(
            "On the easy example Follow the Leader and AdaHedge stop adding regret, far below fixed-rate "
            "Hedge.",
            [
                check
                for rule in (LEADER, ADAHEDGE_2011)
                for check in (
                    below(named(easy, rule), ("halfway", halfway[rule]), 1.1),
                    below(named(easy, rule), named(easy, POST_HOC), 0.1),
                )
            ],
        ),
        Claim(
            "A leader that changes every round defeats Follow the Leader, but not AdaHedge.",
            [
                below(("a quarter of the rounds", HARD_ROUNDS / 4), named(hard, LEADER)),
                below(named(hard, ADAHEDGE_2011), named(hard, LEADER), 0.1),
            ],
        ),
    ]
    thinned = {name: runs[:, 9::10] for name, runs in regret[EASY].items()}
    panels = [
        Panel(EASY, "regret", thinned, np.arange(10, EASY_ROUNDS + 1, 10), log=True),
        Panel(HARD, "regret", regret[HARD], log=True),
    ]
    chart = Chart("2011-examples", "Regret, on a logarithmic scale.", "round", panels, LOOKS)
    return Findings(claims, [chart], [means_table("Rule", {"Easy": easy, "Hard": hard}, "Final regret.")])


STUDY = Study(
    "examples",
    2011,
    "introductory examples",
    "In the easy example two actions lose a and b, plus and minus a small e in turn. The values a = 0.3, b = "
    "0.6 and e = 0.05 are our choice. The hard example is also experiment 1 of 2014.",
    1,
    _trial,
    _judge,
)
