"""Writes a reproduction's figures, their numbers, and the page that sets each claim beside our result."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hedgeprobe.papers.catalogue import PAPERS
from hedgeprobe.papers.charts import Chart
from hedgeprobe.papers.claims import ALIKE, CONFIDENCE, Claim, Verdict
from hedgeprobe.reports.page import Badge, Page, Picture, Section, Table
from hedgeprobe.reports.style import png_bytes
from hedgeprobe.tables.writing import check_output, whole_file, write_table

if TYPE_CHECKING:
    from hedgeprobe.papers.reproduction import Result

PAGE = "reproduction.html"

_BADGES = {
    Verdict.HOLDS: Badge("holds", "good"),
    Verdict.INCONCLUSIVE: Badge("inconclusive", "warning"),
    Verdict.FAILS: Badge("fails", "bad"),
}
_METHOD = (
    "Claims are paraphrased, criteria are ours, and verdicts come from this run. A comparison holds when the "
    f"{CONFIDENCE:.0%} Student interval of the paired difference between runs lies on the claimed side, "
    "fails when it lies on the other, and is otherwise inconclusive. Exact results are simply compared. "
    f'"About equal" means within a factor {ALIKE}. Of several rivals, the best is the one compared. '
    "A claim is as strong as its weakest comparison. Brackets hold means over runs, and shading in the "
    "figures is one standard error. Where a paper is silent the choices are ours, and a failure may be "
    "due to them."
)


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder that cannot be made or written to."""
    missing = [path for path in (folder / PAGE, folder, *folder.parents) if not path.exists()]
    check_output(missing[-1] if missing else folder / PAGE)


def write_report(headline: str, results: Sequence["Result"], seed: int, folder: Path) -> Path:
    """Returns the path of the page."""
    folder.mkdir(parents=True, exist_ok=True)
    sections = [_overview(results, seed), *(_section(result, folder) for result in results)]
    Page("The papers, reproduced", headline, sections).save(folder / PAGE)
    return folder / PAGE


def _overview(results: Sequence["Result"], seed: int) -> Section:
    rows = [
        [f"{result.study.year} {result.study.name}", claim.statement, _BADGES[claim.verdict]]
        for result in results
        for claim in result.findings.claims
        if claim.published
    ]
    papers = [PAPERS[year] for year in dict.fromkeys(result.study.year for result in results)]
    table = Table(["Experiment", "Published claim", "Verdict"], rows)
    return Section("Verdicts", [table, f"{_METHOD} The seed was {seed}.", *papers])


def _section(result: "Result", folder: Path) -> Section:
    study, findings = result.study, result.findings
    runs = f"{result.repetitions} runs." if result.repetitions > 1 else "Nothing is random."
    if result.repetitions != study.repetitions:
        runs = f"{result.repetitions} runs, where the full experiment has {study.repetitions}."
    pictures = [_save_chart(chart, folder) for chart in findings.charts]
    blocks: list[str | Table | Picture] = [f"{study.setup} {runs}", *_claim_tables(findings.claims)]
    return Section(f"{study.year}: {study.title}", [*blocks, *pictures, *findings.tables])


def _claim_tables(claims: Sequence[Claim]) -> Iterator[Table]:
    for published, title in ((True, "Published claim"), (False, "Further question, not counted")):
        rows = [
            [claim.statement, _evidence(claim), _BADGES[claim.verdict]]
            for claim in claims
            if claim.published == published
        ]
        if rows:
            yield Table([title, "Criterion and our result", "Verdict"], rows)


def _evidence(claim: Claim) -> list[str]:
    marks = {Verdict.HOLDS: "\N{CHECK MARK}", Verdict.INCONCLUSIVE: "?", Verdict.FAILS: "\N{BALLOT X}"}
    return [f"{marks[check.verdict]} {check.text}" for check in claim.checks]


def _save_chart(chart: Chart, folder: Path) -> Picture:
    png = png_bytes(chart.draw())
    with whole_file(folder / f"{chart.name}.png") as draft:
        draft.write_bytes(png)
    write_table(chart.to_polars(), folder / f"{chart.name}.csv")
    return Picture(png, f"{chart.caption} Numbers: {chart.name}.csv.")
