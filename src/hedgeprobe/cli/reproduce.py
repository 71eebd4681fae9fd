"""`hedgeprobe reproduce`: the published experiments, and a verdict on each claim."""

import os
from pathlib import Path
from typing import Annotated

import typer

from hedgeprobe.cli.console import note, print_json, progress
from hedgeprobe.cli.options import Json


def reproduce(
    name: Annotated[
        str,
        typer.Argument(
            metavar="[NAME]",
            help="A paper (2011, 2014, 2009) or one experiment: examples, independent, correlated, "
            "deterministic, parameters, schedules, noise, leverage, helix, objective, joint, ica, pendulum. "
            "Default: all.",
        ),
    ] = "all",
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the page, figures and CSV files.")
    ] = Path("reproduction"),
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed gives the same numbers.")] = 0,
    repetitions: Annotated[
        int | None,
        typer.Option(metavar="N", help="Runs of each random experiment, in place of the papers' counts."),
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes to use. By default one per core, up to 8.")
    ] = None,
    json: Json = False,
) -> None:
    """Run the papers' experiments, and say which published claims hold.

    \b
    Example:
      hedgeprobe reproduce 2014 --out results
    """
    from hedgeprobe import papers
    from hedgeprobe.papers.report import check_folder

    check_folder(out)
    workers = min(os.cpu_count() or 1, 8) if workers is None else workers
    with progress("Running the experiments") as show:
        reproduction = papers.reproduce(
            name, seed=seed, repetitions=repetitions, workers=workers, progress=show
        )
    with progress("Drawing the figures"):
        page = reproduction.save(out)

    claims = [
        (study, claim) for study, result in reproduction.results.items() for claim in result.findings.claims
    ]
    if json:
        records = [
            {
                "experiment": study,
                "claim": claim.statement,
                "published": claim.published,
                "verdict": claim.verdict,
                "checks": [vars(check) for check in claim.checks],
            }
            for study, claim in claims
        ]
        print_json({"headline": reproduction.headline, "seed": seed, "page": str(page), "claims": records})
        return
    for study, claim in claims:
        if claim.published:
            print(f"{study:<15}{claim.verdict:<14}{claim.statement}")
    print(reproduction.headline)
    note(f"The figures and the evidence are in {page}")
