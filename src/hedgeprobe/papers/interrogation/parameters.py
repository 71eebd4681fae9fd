"""Figures 1 and 2: how fast each strategy learns F and B, and how far the runs agree."""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import ALIKE, Check, Claim, alike, below, named
from hedgeprobe.papers.interrogation.contenders import (
    A_OPTIMAL,
    BINARY,
    D_OPTIMAL,
    NOISE,
    UNIFORM,
    ZERO,
    draw_seed,
    looks,
    play,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window
from hedgeprobe.plants import Network
from hedgeprobe.reports.colours import PURPLE

STEPS = 250
SYSTEMS = {"40 outputs, 10 inputs": (40, 10), "10 outputs, 40 inputs": (10, 40)}
PUBLISHED = (D_OPTIMAL, A_OPTIMAL, UNIFORM, "25-zero", "75-zero", ZERO, NOISE)
STRATEGIES = (*PUBLISHED[:3], BINARY, *PUBLISHED[3:])


def _trial(rng: np.random.Generator) -> Measurements:
    measured: Measurements = {}
    for system, (outputs, inputs) in SYSTEMS.items():
        seed = draw_seed(rng)
        for name in STRATEGIES:
            trace = play(Network.random(outputs, inputs, seed=seed), name, STEPS, seed, track_mean=True)
            for matrix, mistakes in zip("FB", np.split(trace.mistakes, [outputs], axis=2), strict=True):
                measured.setdefault(f"{matrix}, {system}", {})[name] = np.linalg.norm(mistakes, axis=(1, 2))
    return measured


def agreement(errors: Floats) -> dict[str, Floats]:
    """Correlations between two runs' errors over the strategies, as a mean over all pairs of runs.

    `errors` is (strategies, runs, steps). Kendall's is tau-b. A step at which all strategies tie gives NaN.
    """
    first, second = np.triu_indices(len(errors), 1)
    shifted = errors - errors[0]  # so that equal errors centre to exactly zero
    contrasts = {
        "Pearson": shifted - shifted.mean(axis=0),
        "Kendall": np.sign(errors[first] - errors[second]),
    }
    runs, correlations = errors.shape[1], {}
    for name, contrast in contrasts.items():
        lengths = np.linalg.norm(contrast, axis=0)
        directions = contrast / np.where(lengths > 0, lengths, np.nan)
        correlations[name] = (np.square(directions.sum(axis=1)).sum(axis=0) - runs) / (runs * (runs - 1))
    return correlations


def _judge(measured: Measurements) -> Findings:
    agreements = {
        title: agreement(np.array([errors[name] for name in PUBLISHED])) for title, errors in measured.items()
    }
    charts = []
    for figure, system in enumerate(SYSTEMS, 1):
        titles = {matrix: f"{matrix}, {system}" for matrix in "FB"}
        panels = [
            Panel(f"Error of {matrix}", "error", measured[title], log=True)
            for matrix, title in titles.items()
        ]
        for matrix, title in titles.items():
            curves = {name: curve[None] for name, curve in agreements[title].items()}
            panels.append(Panel(f"Agreement between runs on {matrix}", "correlation", curves))
        styles = looks(STRATEGIES) | {"Pearson": (PURPLE, "-"), "Kendall": (PURPLE, ":")}
        charts.append(Chart(f"2009-figure{figure}", f"Figure {figure}: {system}.", "step", panels, styles))
    agreed = [
        below(("", 0.9), ("Pearson", correlations["Pearson"][50:].mean()), where=title)
        for title, correlations in agreements.items()
    ]
    claims = [
        *_error_claims(measured),
        Claim("After step 50 the runs agree on the strategies' errors.", agreed),
    ]
    final = {title: window(errors, STEPS, STEPS) for title, errors in measured.items()}
    return Findings(claims, charts, [means_table("Strategy", final, f"Mean error at step {STEPS}.")])


def _error_claims(measured: Measurements) -> list[Claim]:
    early, final = {}, {}
    for system in SYSTEMS:
        both = {
            name: np.hypot(measured[f"F, {system}"][name], measured[f"B, {system}"][name])
            for name in STRATEGIES
        }
        early[system], final[system] = window(both, 51, 70), window(both, STEPS, STEPS)

    def finally_below(name: str, *rivals: str, factor: float = 1.0) -> list[Check]:
        return [
            below(named(last, name), named(last, *rivals), factor, where=system)
            for system, last in final.items()
        ]

    def finally_alike(name: str, other: str) -> list[Check]:
        return [alike(named(last, name), named(last, other), where=system) for system, last in final.items()]

    others = (UNIFORM, "25-zero", NOISE, ZERO)  # 75-zero is still D-optimal in the early steps
    best_early = [
        below(named(errors, D_OPTIMAL), named(errors, A_OPTIMAL, *others), where=f"{system}, steps 51-70")
        for system, errors in early.items()
    ]
    unlearned = [
        below(("first error of B", errors[:, 0]), ("last", errors[:, -1]), 1.01, where=system)
        for system in SYSTEMS
        for errors in [measured[f"B, {system}"][ZERO]]
    ]
    return [
        Claim(
            "From about step 50, D-optimal input learns the parameters best.",
            best_early + finally_below(D_OPTIMAL, *others),
        ),
        Claim("A-optimal input catches up with D-optimal input.", finally_alike(A_OPTIMAL, D_OPTIMAL)),
        Claim("Tau-zero falls behind after its switch.", finally_below(D_OPTIMAL, "25-zero", "75-zero")),
        Claim("Zero input cannot learn B.", unlearned),
        Claim(
            "The noise rule learns the parameters clearly better than zero input, as plotted.",
            finally_below(NOISE, ZERO, factor=1 / ALIKE),
        ),
        Claim("D-optimal input also beats random binary input.", finally_below(D_OPTIMAL, BINARY), False),
        Claim(
            "Most of the gain over uniform input is amplitude: binary input ends about equal.",
            finally_alike(BINARY, D_OPTIMAL),
            False,
        ),
    ]


STUDY = Study(
    "parameters",
    2009,
    "parameters",
    "A linear network r[t+1] = F r[t] + B u[t+1] + e[t+1], with F 0.9 times a rotation, B standard normal "
    "and inputs within 50. All strategies of a run share its network and noise. Errors are Frobenius norms, "
    "of F and B together in the claims. The paper gives no prior: ours has mean 0 and precision 0.001. Under "
    "any such prior the noise rule plays zero for ever, so the paper's distinct curve needs something that "
    "it does not state. Binary input is our addition, since uniform input has a third of the power of the "
    "other rules.",
    25,
    _trial,
    _judge,
)
