"""Which studies there are, and the papers that they come from."""

from hedgeprobe.errors import unknown
from hedgeprobe.papers.hedge import deterministic, examples, random_losses
from hedgeprobe.papers.interrogation import ica, joint, noise, objective, parameters, pendulum
from hedgeprobe.papers.study import Study

PAPERS = {
    2011: '2011: van Erven, Grünwald, Koolen and de Rooij, "Adaptive Hedge", NIPS. We had only an excerpt.',
    2014: '2014: de Rooij, van Erven, Grünwald and Koolen, "Follow the Leader If You Can, Hedge If You '
    'Must", JMLR 15, 1281-1316.',
    2009: '2009: Póczos and Lőrincz, "Identification of Recurrent Neural Networks by Bayesian Interrogation '
    'Techniques", JMLR 10, 515-554.',
}

STUDIES = {
    study.name: study
    for study in (
        examples.STUDY,
        random_losses.INDEPENDENT,
        random_losses.CORRELATED,
        deterministic.STUDY,
        parameters.STUDY,
        noise.SCHEDULES_STUDY,
        noise.STRATEGIES_STUDY,
        noise.LEVERAGE_STUDY,
        noise.HELIX_STUDY,
        objective.STUDY,
        joint.STUDY,
        ica.STUDY,
        pendulum.STUDY,
    )
}

# Roughly how long a study takes beside the others, which take 1. It only paces the progress bar.
EFFORT = {"parameters": 5, "joint": 4, "ica": 10, "pendulum": 18}


def select(name: str | None) -> list[Study]:
    """One study by its name, a paper's by its year, or all of them."""
    wanted = "all" if name is None else str(name).casefold()
    chosen = [study for study in STUDIES.values() if wanted in ("all", study.name, str(study.year))]
    if not chosen:
        raise unknown("experiment", name, ["all", *PAPERS, *STUDIES])
    return chosen
