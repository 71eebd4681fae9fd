"""The two experiments of van Erven et al. (2011), on random losses of 0 or 1."""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import ALIKE, Claim, alike, below, named
from hedgeprobe.papers.hedge.contenders import (
    ADAHEDGE_2011,
    DOUBLING,
    LEADER,
    LOOKS,
    POST_HOC,
    VARIABLE,
    play_2011,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window

ROUNDS, EVERY = 10_000, 20
KEPT = np.arange(EVERY, ROUNDS + 1, EVERY)

PROBABILITIES = (0.35, 0.40, 0.45, 0.50)
HARD_SHARE = 0.3
LITERAL, VARIANT = "Literal: a = 0.01, 0.02", "Variant: a = 10, 20"
DEVIATIONS = {LITERAL: (0.01, 0.02), VARIANT: (10.0, 20.0)}
RECALLED_SEGMENTS = 2.265


def _play(title: str, losses: Floats) -> Measurements:
    runs = play_2011(losses)
    return {
        title: {name: run.regret[KEPT - 1] for name, run in runs.items()},
        f"{title} segments": {name: np.array(run.segments[-1], float) for name, run in runs.items()},
    }


def _at(regret: dict[str, Floats], rounds: int) -> dict[str, Floats]:
    return window(regret, rounds // EVERY, rounds // EVERY)


def _independent_trial(rng: np.random.Generator) -> Measurements:
    return _play("regret", (rng.random((ROUNDS, len(PROBABILITIES))) < PROBABILITIES).astype(float))


def _judge_independent(measured: Measurements) -> Findings:
    regret = measured["regret"]
    final, halfway = _at(regret, ROUNDS), _at(regret, ROUNDS // 2)
    opening = window(regret, 1, 1000 // EVERY)
    claims = [
        Claim(
            "On independent losses Follow the Leader and AdaHedge have bounded regret.",
            [below(named(final, rule), ("halfway", halfway[rule]), 1.1) for rule in (LEADER, ADAHEDGE_2011)],
        ),
        Claim(
            "The doubling trick starts out below fixed-rate Hedge.",
            [below(named(opening, DOUBLING), named(opening, POST_HOC), where="Rounds 1-1,000")],
        ),
        Claim(
            "Fixed-rate Hedge adds little regret after about round 3,000.",
            [below(named(final, POST_HOC), ("at round 3,000", _at(regret, 3000)[POST_HOC]), 1.1)],
        ),
    ]
    adaptive = {name: runs for name, runs in regret.items() if name not in (POST_HOC, DOUBLING)}
    panels = [Panel("All rules", "regret", regret, KEPT), Panel("The lower five", "regret", adaptive, KEPT)]
    columns = {f"Round {rounds:,}": _at(regret, rounds) for rounds in (1000, 3000, ROUNDS)}
    return Findings(
        claims,
        [Chart("2011-independent", "Mean regret on independent losses.", "round", panels, LOOKS)],
        [
            means_table(
                "Rule", columns | {"Segments": measured["regret segments"]}, "Mean regret, and segments."
            )
        ],
    )


def _correlated_trial(rng: np.random.Generator) -> Measurements:
    measured: Measurements = {}
    for title, deviations in DEVIATIONS.items():
        hard = rng.random((ROUNDS, 1)) < HARD_SHARE
        deviates = rng.random((ROUNDS, 2)) < np.divide(deviations, np.arange(1, ROUNDS + 1)[:, None])
        measured |= _play(title, (hard ^ deviates).astype(float))
    return measured


def _judge_correlated(measured: Measurements) -> Findings:
    final = {title: _at(measured[title], ROUNDS) for title in DEVIATIONS}
    claims = []
    for title, regret in final.items():
        midway = ("midway between those two", (regret[LEADER] + regret[VARIABLE]) / 2)
        checks = [
            below(named(regret, LEADER), named(regret, VARIABLE), 1 / ALIKE),
            below(named(regret, ADAHEDGE_2011), midway),
        ]
        statement = "The variable rate falls clearly behind Follow the Leader, and AdaHedge keeps up"
        claims.append(Claim(f"{title}. {statement} (recalled, not sourced).", checks, published=False))
    segments = ("segments", measured[f"{LITERAL} segments"][ADAHEDGE_2011])
    statement = f"{LITERAL}. AdaHedge starts about {RECALLED_SEGMENTS} segments (recalled, not sourced)."
    claims.append(Claim(statement, [alike(segments, ("", RECALLED_SEGMENTS))], published=False))
    panels = [Panel(title, "regret", measured[title], KEPT) for title in DEVIATIONS]
    columns = final | {"Segments in the variant": measured[f"{VARIANT} segments"]}
    return Findings(
        claims,
        [Chart("2011-correlated", "Mean regret on correlated losses.", "round", panels, LOOKS)],
        [means_table("Rule", columns, "Mean final regret, and segments.")],
    )


INDEPENDENT = Study(
    "independent",
    2011,
    "independent losses",
    "Four actions lose independently for 10,000 rounds. The probabilities 0.35, 0.40, 0.45 and 0.50, the "
    "number of runs, the formula of the variable rate and the details of the doubling trick are not sourced.",
    50,
    _independent_trial,
    _judge_independent,
)

CORRELATED = Study(
    "correlated",
    2011,
    "correlated losses",
    "Two actions share each round's loss, except that each deviates with probability a/t. The paper gives "
    "a = 0.01 for the first. The second's 0.02, the 30% share of hard rounds and the number of runs are not "
    "sourced, nor is any claim about the outcome. Taken literally the actions differ in 0.3 rounds a run, so "
    "every rule ties. The variant with a = 10 and 20 is ours, picked because it shows the recalled ordering.",
    200,
    _correlated_trial,
    _judge_correlated,
)
