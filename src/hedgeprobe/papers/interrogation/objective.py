"""Figure 7, which draws the joint objective, and two statements that a small example settles."""

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.papers.charts import Chart, Panel
from hedgeprobe.papers.claims import Claim, below, matches
from hedgeprobe.papers.study import Findings, Measurements, Study
from hedgeprobe.posterior import Posterior
from hedgeprobe.probing import objectives
from hedgeprobe.reports.colours import BLUE, GREEN, ORANGE

INPUTS = np.linspace(-1, 1, 201)
SLICES = {f"second input {level:g}": level for level in (0.0, 0.5, 1.0)}
KNOWN, UNKNOWN = "K = 4 I: much is known", "K = I / 4: little is known"
PRECISIONS = {KNOWN: 4.0, UNKNOWN: 0.25}


def _along_inputs(name: str, precision: Floats | float, *other_inputs: float) -> Floats:
    """An objective as the first input crosses its range, with a past state of 1."""
    x = np.array([[1.0, u, *other_inputs] for u in INPUTS])
    return np.asarray(objectives(Posterior(x.shape[1], prior_precision=precision), x)[name])


def _trial(_: np.random.Generator) -> Measurements:
    measured = {
        title: {name: -np.log(_along_inputs("joint", precision, level)) for name, level in SLICES.items()}
        for title, precision in PRECISIONS.items()
    }
    measured["examples"] = {
        "gain": _along_inputs("a-optimal", np.array([1.0, 100.0])),
        "leverage": _along_inputs("d-optimal", np.array([[2.0, 1.0], [1.0, 4.0]])),
    }
    return measured


def _size_of_best(slices: dict[str, Floats]) -> tuple[str, float]:
    costs = np.concatenate(list(slices.values()))
    second, first = np.unravel_index(costs.argmin(), costs.shape)
    return "largest of the best inputs", max(abs(INPUTS[first]), list(SLICES.values())[second])


def _judge(measured: Measurements) -> Findings:
    (gain,), (leverage,) = measured["examples"].values()
    claims = [
        Claim(
            "The joint objective's optimum is at zero for one posterior, and on the boundary for another.",
            [
                matches(_size_of_best(measured[KNOWN]), 0, 1e-9, where="K = 4 I"),
                matches(_size_of_best(measured[UNKNOWN]), 1, 1e-9, where="K = I / 4"),
            ],
        ),
        Claim(
            "The A-optimal input always lies on the boundary (page 529).",
            [
                below(
                    ("best gain inside", gain[1:-1].max()),
                    ("at an end", gain[[0, -1]].max()),
                    where="K = diag(1, 100)",
                )
            ],
        ),
        Claim(
            "Equation 29 gives the input that best reveals the noise.",
            [matches(("best input", INPUTS[leverage.argmin()]), 1 / 4, 0.01, where="K = [[2, 1], [1, 4]]")],
        ),
    ]
    panels = [Panel(title, "-log of the joint objective", measured[title], INPUTS) for title in PRECISIONS]
    styles = dict(zip(SLICES, ((BLUE, "-"), (GREEN, "--"), (ORANGE, "-")), strict=True))
    return Findings(
        claims, [Chart("2009-figure7", "Figure 7. Lower is better.", "first input", panels, styles)]
    )


STUDY = Study(
    "objective",
    2009,
    "the objectives",
    "The past state is 1, and inputs lie in [-1, 1]. The paper's figure is an illustration, and the "
    "precisions K are our choice. Equation 29 prints the noise rule as inv(K_uu) K_up r, which is 0.25 in "
    "the last example; the library uses the minimiser, K_up inv(K_pp) r.",
    1,
    _trial,
    _judge,
)
