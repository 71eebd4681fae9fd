"""Figure 9: separating the recovered noise into its independent sources."""

import numpy as np
from scipy.stats import ortho_group

from hedgeprobe.identification.noise.ica import amari_distance, separate_sources
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Claim, alike, below, named
from hedgeprobe.papers.interrogation.contenders import (
    D_OPTIMAL,
    JOINT,
    RANDOM,
    UNIFORM,
    ZERO,
    draw_seed,
    looks,
    play,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window
from hedgeprobe.plants import Network
from hedgeprobe.reports.colours import INK

STEPS, SPAN = 1000, 300
ENDS = np.arange(SPAN, STEPS + 1, 50)
TAU_ZERO, FLOOR = "81-zero", "true noise"
RIVALS = (D_OPTIMAL, *RANDOM, ZERO)
STRATEGIES = (*RIVALS, TAU_ZERO, JOINT)

# Read from the paper's plot, at these steps.
PLOTTED_STEPS = (350, 400, 450, 500, 1000)
PLOTTED = {
    D_OPTIMAL: (0.045, 0.037, 0.035, 0.045, 0.026),
    UNIFORM: (0.047, 0.038, 0.036, 0.051, 0.026),
    ZERO: (0.063, 0.055, 0.041, 0.058, 0.042),
    TAU_ZERO: (0.028, 0.018, 0.014, 0.040, 0.020),
    JOINT: (0.028, 0.023, 0.020, 0.040, 0.025),
}


def _sources() -> Floats:
    t = np.arange(STEPS)
    signals = np.column_stack([np.sin(t / 2), ((t % 23 - 11) / 9) ** 5, (t % 27 - 13) / 9])
    return (signals - signals.mean(axis=0)) / signals.std(axis=0)


def _trial(rng: np.random.Generator) -> Measurements:
    seed, mixing = draw_seed(rng), ortho_group.rvs(3, random_state=rng)
    noise = _sources() @ mixing.T
    recovered = {
        name: play(Network.random(3, 15, noise=noise, seed=seed), name, STEPS, seed).residuals
        for name in STRATEGIES
    }
    distances = {
        name: np.array(
            [amari_distance(separate_sources(signals[end - SPAN : end]).demixing, mixing) for end in ENDS]
        )
        for name, signals in (recovered | {FLOOR: noise}).items()
    }
    return {"Amari": distances}


def _judge(measured: Measurements) -> Findings:
    distances = measured["Amari"]
    settled = window(distances, 2, len(ENDS))
    plotted = np.searchsorted(ENDS, PLOTTED_STEPS)
    as_plotted = {
        name: alike((name, distances[name][:, plotted].mean(axis=1)), ("the plot", float(np.mean(values))))
        for name, values in PLOTTED.items()
    }
    claims = [
        Claim(
            "Tau-zero and the joint rule separate the sources better than D-optimal, random or zero input.",
            [below(named(settled, name), named(settled, *RIVALS)) for name in (TAU_ZERO, JOINT)],
        ),
        Claim(
            "Tau-zero separates the sources a little better than the joint rule.",
            [below(named(settled, TAU_ZERO), named(settled, JOINT))],
        ),
        Claim("The Amari distances are about those plotted.", list(as_plotted.values())),
    ]
    later = {name: runs[:, 1:] for name, runs in distances.items() if name != ZERO}
    panels = [
        Panel("Every window", "Amari distance", distances, ENDS),
        Panel("From step 350, without zero input", "Amari distance", later, ENDS[1:]),
    ]
    chart = Chart(
        "2009-figure9", "Figure 9. Lower is better.", "step", panels, looks(STRATEGIES) | {FLOOR: (INK, ":")}
    )
    columns = {f"Step {ENDS[k]:,}": window(distances, k + 1, k + 1) for k in plotted} | {
        "Steps 350-1,000": settled
    }
    return Findings(claims, [chart], [means_table("Strategy", columns, "Mean Amari distance.")])


STUDY = Study(
    "ica",
    2009,
    "ARX-ICA",
    "3 outputs and 15 inputs. The noise is a rotation of three sources, and JADE separates the latest 300 "
    "residuals. The paper says only that the sources are FastICA's benchmark signals; taking the first three "
    "is our choice. JADE on the true noise shows the floor. Claims are judged on steps 350-1,000, and the "
    "plot is compared on the mean of the five steps in the table.",
    100,
    _trial,
    _judge,
)
