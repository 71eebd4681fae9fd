"""Runs the studies, in as many processes as asked, and gathers their findings."""

import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context, parent_process
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Thread
from typing import cast

import numpy as np

from hedgeprobe.papers.catalogue import EFFORT, STUDIES, select
from hedgeprobe.papers.claims import Verdict
from hedgeprobe.papers.study import Findings, Measurements, Study
from hedgeprobe.tables.arrays import as_count

MOST_REPETITIONS = 1000
MOST_WORKERS = 61  # the most that Windows allows

Task = tuple[str, int, int]  # study, seed, repetition


@dataclass(frozen=True, repr=False)
class Result:
    study: Study
    repetitions: int
    findings: Findings


@dataclass(frozen=True, repr=False)
class Reproduction:
    """Each study's claims, charts and tables, by the study's name."""

    results: dict[str, Result]
    seed: int

    @property
    def headline(self) -> str:
        """The count of verdicts on the published claims."""
        claims = [claim for result in self.results.values() for claim in result.findings.claims]
        counts = Counter(claim.verdict for claim in claims if claim.published)
        return (
            f"{counts[Verdict.HOLDS]} of {counts.total()} published claims reproduce "
            f"({counts[Verdict.FAILS]} failed, {counts[Verdict.INCONCLUSIVE]} inconclusive)."
        )

    def save(self, folder: str | Path) -> Path:
        """Write a PNG and a CSV for each figure, and the page, whose path is returned."""
        from hedgeprobe.papers.report import write_report

        return write_report(self.headline, list(self.results.values()), self.seed, Path(folder))

    def __repr__(self) -> str:
        return f"Reproduction({', '.join(self.results)}: {self.headline})"


def reproduce(
    name: str | None = None,
    *,
    seed: int = 0,
    repetitions: int | None = None,
    workers: int = 1,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Reproduction:
    """Run one study, one paper's studies by its year, or all of them.

    `repetitions` replaces the papers' counts. Each repetition has its own random stream, so the numbers do
    not depend on `workers` or on what else is run. More than one worker starts fresh processes, so a script
    needs the usual `if __name__ == "__main__"` guard.
    """
    studies = select(name)
    seed = as_count(seed, "seed", least=0)
    workers = as_count(workers, "workers", most=MOST_WORKERS)
    if repetitions is not None:
        repetitions = as_count(repetitions, "repetitions", least=2, most=MOST_REPETITIONS)
    counts = [1 if study.repetitions == 1 else repetitions or study.repetitions for study in studies]
    tasks = [
        (study.name, seed, k) for study, count in zip(studies, counts, strict=True) for k in range(count)
    ]

    efforts = [EFFORT.get(study.name, 1) for study in studies]

    results, done, total = {}, 0, sum(efforts)
    with _trials(tasks, workers) as trials:
        for study, count, effort in zip(studies, counts, efforts, strict=True):
            runs = []
            for repetition in range(count):
                progress(done + effort * repetition / count, total)
                runs.append(next(trials))
            results[study.name] = Result(study, count, study.judge(_stacked(runs)))
            done += effort
    progress(total, total)
    return Reproduction(results, seed)


@contextmanager
def _trials(tasks: Sequence[Task], workers: int) -> Iterator[Iterator[Measurements]]:
    """The trials' measurements, in order. The loops are Python's, so threads would not help."""
    if workers == 1 or not any(repetition for _, _, repetition in tasks):
        yield map(_run_trial, tasks)
        return
    pool = ProcessPoolExecutor(workers, mp_context=get_context("spawn"), initializer=_follow_parent)
    try:
        yield pool.map(_run_trial, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and ends if the parent is killed."""

    def end_with_parent() -> None:
        cast(BaseProcess, parent_process()).join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=end_with_parent, daemon=True).start()


def _run_trial(task: Task) -> Measurements:
    name, seed, repetition = task
    stream = np.random.SeedSequence(seed, spawn_key=(*name.encode(), repetition))
    return STUDIES[name].trial(np.random.default_rng(stream))


def _stacked(runs: Sequence[Measurements]) -> Measurements:
    return {
        quantity: {name: np.stack([run[quantity][name] for run in runs]) for name in curves}
        for quantity, curves in runs[0].items()
    }
