"""Figure 8: the error of the parameters and the noise together."""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Claim, below, named
from hedgeprobe.papers.interrogation.contenders import (
    D_OPTIMAL,
    JOINT,
    PRIOR_PRECISION,
    RANDOM,
    ZERO,
    draw_seed,
    looks,
    play,
)
from hedgeprobe.papers.study import Findings, Measurements, Study, means_table, window
from hedgeprobe.plants import Network

STEPS = 400
ONE_STEP_RIVALS = (D_OPTIMAL, *RANDOM, ZERO)
STRATEGIES = (JOINT, *ONE_STEP_RIVALS, "21-zero", "51-zero", "81-zero")
USUAL, VARIANT = f"Prior precision {PRIOR_PRECISION}", "Prior precision 0.1"
PRIORS = {USUAL: PRIOR_PRECISION, VARIANT: 0.1}


def _trial(rng: np.random.Generator) -> Measurements:
    seed = draw_seed(rng)
    measured: Measurements = {title: {} for title in (*PRIORS, "moving")}
    for prior, precision in PRIORS.items():
        for name in STRATEGIES:
            trace = play(
                Network.random(15, 30, seed=seed),
                name,
                STEPS,
                seed,
                prior_precision=precision,
                track_mean=True,
            )
            measured[prior][name] = np.hypot(np.linalg.norm(trace.mistakes, axis=(1, 2)), trace.noise_errors)
            if name == JOINT:
                measured["moving"][prior] = trace.inputs.any(axis=1).astype(float)
    return measured


def _claims(errors: dict[str, Floats], moving: Floats, variant: str) -> list[Claim]:
    middle, last = window(errors, 46, 130), window(errors, 351, STEPS)
    ahead = [
        below(named(means, JOINT), named(means, *ONE_STEP_RIVALS), where=steps)
        for steps, means in (("Steps 46-130", middle), ("Steps 351-400", last))
    ]
    behind = [
        below(named(last, "81-zero"), named(last, JOINT)),
        below(named(last, JOINT), named(last, "81-zero"), 2),
    ]
    first, second, third = (
        ("share not zero", part.mean(axis=1)) for part in np.split(moving, [45, 130], axis=1)
    )
    phases = [
        below(("", 0.9), first, where="Steps 1-45"),
        below(("", 0.1), second, where="Steps 46-130"),
        below(second, ("", 0.9), where="Steps 46-130"),
        below(third, ("", 0.1), where="Steps 131-400"),
    ]
    return [
        Claim(
            f"From about step 45 the joint rule beats the other one-step rules.{variant}", ahead, not variant
        ),
        Claim(
            f"The joint rule ends slightly behind tau-zero with a late switch.{variant}", behind, not variant
        ),
        Claim(
            f"The joint rule plays corners to step 45, also zero to step 130, then only zero.{variant}",
            phases,
            not variant,
        ),
    ]


def _judge(measured: Measurements) -> Findings:
    moving = measured["moving"]
    claims = [
        *_claims(measured[USUAL], moving[USUAL], ""),
        *_claims(measured[VARIANT], moving[VARIANT], f" Variant with {VARIANT.lower()}."),
    ]
    panels = [Panel(prior, "joint error", measured[prior], log=True) for prior in PRIORS]
    panels += [Panel(prior, "share of inputs not zero", {JOINT: moving[prior]}, top=1.05) for prior in PRIORS]
    chart = Chart(
        "2009-figure8", "Figure 8, and when the joint rule moves.", "step", panels, looks(STRATEGIES)
    )
    final = {prior: window(measured[prior], 351, STEPS) for prior in PRIORS}
    return Findings(claims, [chart], [means_table("Strategy", final, "Mean joint error over steps 351-400.")])


STUDY = Study(
    "joint",
    2009,
    "joint error",
    "15 outputs and 30 inputs. The paper does not define its joint error; ours is the root of the summed "
    "squared errors of the parameters and the noise. Nor does it give a prior, so the verdicts use our usual "
    "one and a variant tries another. The objective is nearly flat in the first 45 steps: an implementation "
    "that inverts K outright is steered by its rounding errors there, and stops moving much later.",
    20,
    _trial,
    _judge,
)
