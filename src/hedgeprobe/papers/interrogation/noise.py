"""Figures 3 to 6: how well the residual recovers the noise that drives the network."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Claim, alike, below, named
from hedgeprobe.papers.interrogation.contenders import (
    BINARY,
    D_OPTIMAL,
    NOISE,
    RANDOM,
    UNIFORM,
    ZERO,
    draw_seed,
    looks,
    play,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window
from hedgeprobe.plants import Network
from hedgeprobe.reports.colours import GREEN, INK, PURPLE

ERROR = "error of the noise"
UNSWITCHED = (D_OPTIMAL, *RANDOM, ZERO)


def _noise_errors(
    names: Iterable[str], steps: int, seed: int, *sizes: int, **network: Any
) -> dict[str, Floats]:
    return {
        name: play(Network.random(*sizes, seed=seed, **network), name, steps, seed).noise_errors
        for name in names
    }


# Figure 3

SWITCHES = (21, 51, 81)
STATED, DAMPED = 0.9, 0.4
SCHEDULES = tuple(f"{tau}-{afterwards}" for tau in SWITCHES for afterwards in ("zero", "infomax"))


def _schedules_trial(rng: np.random.Generator) -> Measurements:
    seed = draw_seed(rng)
    return {
        f"factor {factor}": _noise_errors((*SCHEDULES, *RANDOM), 200, seed, 10, 15, factor=factor)
        for factor in (STATED, DAMPED)
    }


def _judge_schedules(measured: Measurements) -> Findings:
    final = {title: window(errors, 181, 200) for title, errors in measured.items()}
    claims, panels = [], []
    for factor in (STATED, DAMPED):
        errors, last = measured[f"factor {factor}"], final[f"factor {factor}"]
        variant = "" if factor == STATED else f" Variant with F of factor {factor}."
        for tau in SWITCHES:
            zero, infomax = named(last, f"{tau}-zero"), named(last, f"{tau}-infomax")
            how, check = (
                ("worse than", below(infomax, zero)) if tau == 21 else ("as well as", alike(zero, infomax))
            )
            claims.append(
                Claim(
                    f"At tau = {tau}, tau-zero recovers the noise {how} tau-infomax.{variant}",
                    [check],
                    not variant,
                )
            )
            curves = {"tau-zero": errors[zero[0]], "tau-infomax": errors[infomax[0]]}
            curves |= {name: errors[name] for name in RANDOM}
            panels.append(Panel(f"tau = {tau}, factor {factor}", ERROR, curves, log=True))
    styles = looks(RANDOM) | {"tau-zero": (GREEN, "-"), "tau-infomax": (PURPLE, "-")}
    chart = Chart(
        "2009-figure3",
        "Figure 3, as stated (above) and with a faster network (below).",
        "step",
        panels,
        styles,
        3,
    )
    return Findings(claims, [chart], [means_table("Strategy", final, "Mean error over steps 181-200.")])


SCHEDULES_STUDY = Study(
    "schedules",
    2009,
    "noise, after the switch",
    "10 outputs and 15 inputs. Both schedules are D-optimal up to step tau; then tau-zero plays zero, and "
    "tau-infomax the input that best reveals the noise. Claims are judged on steps 181-200. The paper states "
    "a factor of 0.9 for F, yet its errors settle within about 10 steps, which takes a factor near 0.4. That "
    "variant was picked after seeing results.",
    50,
    _schedules_trial,
    _judge_schedules,
)

# Figure 4

SYSTEMS = {"10 outputs, 40 inputs": (10, 40), "40 outputs, 10 inputs": (40, 10)}
TAU_ZEROS = tuple(f"{tau}-zero" for tau in (11, 31, 51, 71, 91))


def _strategies_trial(rng: np.random.Generator) -> Measurements:
    return {
        system: _noise_errors((*UNSWITCHED, *TAU_ZEROS), 240, draw_seed(rng), *sizes)
        for system, sizes in SYSTEMS.items()
    }


def _judge_strategies(measured: Measurements) -> Findings:
    final = {system: window(errors, 221, 240) for system, errors in measured.items()}
    claims = [
        Claim(
            "Tau-zero recovers the noise better than zero, random or D-optimal input.",
            [
                below(named(last, name), named(last, *UNSWITCHED), where=system)
                for system, last in final.items()
                for name in TAU_ZEROS[2:]
            ],
        ),
        Claim(
            "A switch at step 11 or 31 is little better than zero input, as plotted.",
            [
                below(named(last, ZERO), named(last, name), 2, where=system)
                for system, last in final.items()
                for name in TAU_ZEROS[:2]
            ],
        ),
    ]
    panels = [Panel(system, ERROR, errors, log=True) for system, errors in measured.items()]
    chart = Chart("2009-figure4", "Figure 4.", "step", panels, looks(TAU_ZEROS))
    return Findings(claims, [chart], [means_table("Strategy", final, "Mean error over steps 221-240.")])


STRATEGIES_STUDY = Study(
    "noise",
    2009,
    "noise, by strategy",
    "Claims are judged on steps 221-240. The paper's caption exchanges the two sizes; we follow its panel "
    "titles.",
    20,
    _strategies_trial,
    _judge_strategies,
)

# Figure 5

LEVERAGE, LOG_DET = "leverage s", "log det K"
LATE_ZEROS = ("71-zero", "101-zero")


def _leverage_trial(rng: np.random.Generator) -> Measurements:
    seed = draw_seed(rng)
    traces = {
        name: play(Network.random(25, 25, seed=seed), name, 150, seed, prior_precision=1.0)
        for name in (*UNSWITCHED, NOISE, *LATE_ZEROS)
    }
    return {
        ERROR: {name: trace.noise_errors for name, trace in traces.items()},
        LEVERAGE: {name: trace.leverages for name, trace in traces.items()},
        LOG_DET: {name: np.log1p(trace.leverages).cumsum() for name, trace in traces.items()},
    }


def _judge_leverage(measured: Measurements) -> Findings:
    final = {quantity: window(measured[quantity], 141, 150) for quantity in (ERROR, LEVERAGE)}
    volume = window(measured[LOG_DET], 150, 150)
    least = [
        below(named(last, name), named(last, *UNSWITCHED, NOISE), where=quantity.capitalize())
        for quantity, last in final.items()
        for name in LATE_ZEROS
    ]
    claims = [
        Claim("After its switch, tau-zero has the least noise error and the least leverage.", least),
        Claim(
            "Uniform input gathers no more information than zero input, as plotted.",
            [alike(named(volume, UNIFORM), named(volume, ZERO), where=LOG_DET)],
        ),
        Claim(
            "Binary input gathers about as much as D-optimal input.",
            [alike(named(volume, BINARY), named(volume, D_OPTIMAL), where=LOG_DET)],
            False,
        ),
    ]
    titles = {ERROR: "Error", LEVERAGE: "Leverage", LOG_DET: "Information"}
    panels = [
        Panel(title, quantity, measured[quantity], log=quantity != LOG_DET)
        for quantity, title in titles.items()
    ]
    chart = Chart("2009-figure5", "Figure 5.", "step", panels, looks(LATE_ZEROS), 3)
    table = means_table(
        "Strategy", final | {LOG_DET: volume}, "Means over steps 141-150, and log det K at step 150."
    )
    return Findings(claims, [chart], [table])


LEVERAGE_STUDY = Study(
    "leverage",
    2009,
    "noise, leverage and information",
    "25 outputs and 25 inputs. K is the posterior precision, and the leverage s = x'Px, with P its inverse, "
    "sets the expected error of the noise. K starts at the identity, since the paper's log det K starts near "
    "0.",
    25,
    _leverage_trial,
    _judge_leverage,
)

# Figure 6

EARLY_ZEROS = tuple(f"{tau}-zero" for tau in SWITCHES)


def _helix_trial(rng: np.random.Generator) -> Measurements:
    seed, t = draw_seed(rng), np.arange(1, 201)
    helix = np.column_stack([np.sin(0.3 * t), np.cos(0.3 * t), t / 1000])
    traces = {
        name: play(Network.random(3, 15, noise=helix, seed=seed), name, len(t), seed)
        for name in (*UNSWITCHED, *EARLY_ZEROS)
    }
    return {
        ERROR: {name: trace.noise_errors for name, trace in traces.items()},
        "first": {name: trace.residuals[:, 0] for name, trace in traces.items()}
        | {"true noise": helix[:, 0]},
    }


def _judge_helix(measured: Measurements) -> Findings:
    last = window(measured[ERROR], 181, 200)
    claim = Claim(
        "Tau-zero also wins when the noise is neither Gaussian nor independent.",
        [below(named(last, name), named(last, *UNSWITCHED)) for name in EARLY_ZEROS],
    )
    shown = {name: measured["first"][name][:1, 150:] for name in (*UNSWITCHED, EARLY_ZEROS[-1], "true noise")}
    panels = [
        Panel("Error", ERROR, measured[ERROR], log=True),
        Panel("What the first run recovers", "first coordinate", shown, np.arange(151, 201)),
    ]
    styles = looks(EARLY_ZEROS) | {"true noise": (INK, ":")}
    chart = Chart("2009-figure6", "Figure 6.", "step", panels, styles)
    return Findings(
        [claim], [chart], [means_table("Strategy", {ERROR: last}, "Mean error over steps 181-200.")]
    )


HELIX_STUDY = Study(
    "helix",
    2009,
    "noise on a helix",
    "3 outputs and 15 inputs. The noise is (sin 0.3t, cos 0.3t, t/1000), which is our match to the paper's "
    "picture.",
    20,
    _helix_trial,
    _judge_helix,
)
