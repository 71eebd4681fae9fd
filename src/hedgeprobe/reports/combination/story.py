"""What a page says about a combination."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from hedgeprobe.reports.combination.history import History, expert_name
from hedgeprobe.reports.combination.plots import LATEST_ROWS, Plots
from hedgeprobe.reports.destination import check_report
from hedgeprobe.reports.page import Block, Page, Rounded, Section, Table, cell_text
from hedgeprobe.reports.plots import block
from hedgeprobe.reports.words import counted, listed, name, percent

if TYPE_CHECKING:
    from hedgeprobe.combining import Combination

_RIVALS = {
    "combination": "Combination",
    "mean": "Plain mean",
    "best_expert": "Best expert in hindsight",
    "best_convex": "Best fixed mix in hindsight",
}
_CHANGES = {
    "issued": "Forecasts issued",
    "revised": "Forecasts revised",
    "repeated": "Forecasts repeated",
    "expired": "Forecasts that expired with no outcome",
    "outcomes": "Outcomes that arrived",
    "late": "Rows too late to be forecast",
    "skipped": "Rows older than the window",
    "new_series": "New series",
}
_MOST_EXPERTS, _MOST_FLAGS, _EXTREMES = 70, 30, 5
_FEW_ROWS = 30
_COVERAGE_SLACK = 5  # percentage points


def report(result: "Combination", path: str | Path) -> None:
    check_report(path)
    story = Story(result, hindsight=_worth_a_fixed_mix(result))
    story.page(list(story.sections())).save(path)


def view(result: "Combination") -> str:
    story = Story(result, hindsight=False)
    blocks = [story.score_table(most=5)] if story.scored else []
    return story.page([Section("", [*blocks, story.first_plot()])]).fragment()


def _worth_a_fixed_mix(result: "Combination") -> bool:
    """It fits a few rows exactly, and takes a solver per series and quantile, a slow one for most losses."""
    problems = (len(result.panel.layout.offsets) - 1) * max(len(result.settings.quantiles), 1)
    size = (result.forecast.size + 100 * problems) * len(result.experts)
    quick = size <= (3_000_000 if result.settings.loss == "square" else 100_000)
    return quick and result.forecast.size >= _FEW_ROWS * problems


def _expert(given: str) -> str:
    return name(expert_name(given))


def _against(score: float, rival: float, whose: str) -> str:
    if math.isclose(score, rival, rel_tol=1e-9):
        return f"the same as {whose}"
    if not rival or score > 2 * rival:
        return f"{cell_text(Rounded(score / rival, 1))} times {whose}" if rival else f"higher than {whose}"
    gap = abs(1 - score / rival)
    return (
        f"{percent(gap) if gap >= 0.001 else 'barely'} {'lower' if score < rival else 'higher'} than {whose}"
    )


class Story:
    def __init__(self, result: "Combination", hindsight: bool) -> None:
        self._result, self._history = result, History(result)
        self._summary = result.summary(hindsight=False)
        self._judged = self._history.judged.summary(hindsight)
        self._scores, self.scored = self._judged["scores"], self._judged["scored_rows"]
        self._left_out = self._summary["scored_rows"] - self.scored
        self._is_night, self._many = "window" in self._summary, self._history.n_groups > 1
        self._short = self._many and self.scored < _FEW_ROWS * len(self._history.ranking)

    def page(self, sections: list[Section]) -> Page:
        history, result = self._history, self._result
        sizes = [counted(len(result.experts), "expert"), counted(len(result.forecast), "row")]
        if self._many:
            ahead = history.noun == "series" and result.panel.horizons is not None
            sizes.append(counted(history.n_groups, history.noun) + " and horizons" * ahead)
        subject = f" of {name(history.target)}" if history.target else ""
        title = f"{'Nightly' if self._is_night else 'Combined'} forecast{subject}: {', '.join(sizes)}"
        return Page(title, self._headline(), sections, self._key_figures(), list(self._cautions()))

    def _headline(self) -> str:
        issued = int(np.sum(~np.isnan(np.atleast_2d(self._result.forecast.T)[0])))
        if not issued:
            return "No row got a forecast, so there is nothing to score."
        if not self.scored:
            return f"{counted(issued, 'row')} got a forecast, with no outcome yet to score it against."
        score, mean, (best, expert, theirs) = self._scores["combination"], self._scores["mean"], self._best()
        ahead, behind = (
            [sign * (rival - score) > 1e-9 * max(score, rival) for rival in (best, mean)] for sign in (1, -1)
        )
        verdict = "beat" if ahead[0] else "lost to" if behind[0] else "matched"
        link = "but" if (ahead[0] and behind[1]) or (behind[0] and ahead[1]) else "and"
        scope = "The"
        if self._left_out:
            scope = f"Apart from {counted(self._left_out, 'flagged row')}, the"
        elif self._is_night:
            scope = f"On tonight's {counted(self.scored, 'outcome')}, the"
        return (
            f"{scope} combination {verdict} {expert}: its {self._metric} is {_against(score, best, theirs)}, "
            f"""{link} {_against(score, mean, "the plain mean's")}."""
        )

    def _best(self) -> tuple[float, str, str]:
        """The score to beat and two phrases for its owner. Short series have no best expert to speak of."""
        experts, counts = self._judged["experts"], self._judged["expert_rows"]
        if self._short and min(counts.values()) == self.scored:
            best = min(experts, key=experts.get)
            return experts[best], f"the best single expert, {_expert(best)}", "that expert's"
        if self._many:
            return (
                self._scores["best_expert"],
                f"the experts picked per {self._history.noun} in hindsight",
                "theirs",
            )
        best = self._history.by_group["best_expert_name"][0]
        return self._scores["best_expert"], f"the best expert, {_expert(best)}", "that expert's"

    @property
    def _metric(self) -> str:
        return "pinball loss" if self._result.metric == "pinball" else self._result.metric

    def _key_figures(self) -> dict[str, object]:
        figures: dict[str, object] = {"Forecasts issued": self._summary["issued"]} if self._is_night else {}
        if self.scored:
            scores = self._scores["combination"], self._best()[0], self._scores["mean"]
            for who, score in zip(("Combination", "Best expert", "Plain mean"), scores, strict=True):
                figures[f"{who}, {self._result.metric}"] = score
            for level, coverage in list(self._summary["coverage"].items())[-1:]:
                figures[f"Inside the {level:g}% interval"] = f"{coverage:.1f}%"
        return figures

    def _cautions(self) -> Iterator[str]:
        summary, history = self._summary, self._history
        if 0 < self.scored < _FEW_ROWS:
            yield f"The scores rest on only {counted(self.scored, 'row')}, so they may be luck."
        elif self._short:
            each = counted(round(self.scored / len(history.ranking)), "row")
            yield f"Each {history.noun} is scored on about {each}, so its own gain or loss may be luck."
        quantiles = self._result.settings.quantiles
        if self.scored and len(quantiles) > self._result.panel.forecasts[:1].shape[1]:
            yield "The experts gave point forecasts, which makes them easy to beat at the outer quantiles."
        if flags := summary["flags"]:
            found = f"{counted(len(flags), 'value')} looked absurd."
            if self._left_out:
                score = cell_text(summary["scores"]["combination"])
                yield f"{found} With the flagged rows counted, the combination's {self._metric} is {score}."
            else:
                yield f"{found} Any that is finite counts in the scores."
        for level, coverage in summary["coverage"].items():
            if self.scored >= _FEW_ROWS and coverage < level - _COVERAGE_SLACK:
                yield f"The {level:g}% intervals held only {coverage:.1f}% of the outcomes."
        if changed := summary.get("changed_outcomes"):
            yield f"{counted(len(changed), 'outcome')} changed after being learned. The first value stands."
        if left := summary.get("late", 0) + summary.get("skipped", 0):
            yield f"{counted(left, 'row')} came too late to get a new forecast."

    def first_plot(self) -> Block:
        kind = "gains" if self._many and self.scored else "forecast"
        return block(lambda: getattr(Plots(self._history), kind)())

    def sections(self) -> Iterator[Section]:
        if not len(self._result.forecast):
            return
        plots = Plots(self._history)
        if self._many and self.scored:
            yield Section(f"Gains by {self._history.noun}", [block(plots.gains), *self._extremes()])
        else:
            long = not self._many and len(self._result.forecast) > 2 * LATEST_ROWS
            yield Section("Forecast", [block(plots.forecast), *([block(plots.latest)] if long else [])])
        if self._is_night:
            yield Section("Tonight's changes", list(self._changes()))
        yield Section("Weights", [block(plots.weights)])
        if self.scored:
            loss, regret = self._result.settings.loss, cell_text(self._summary["regret"])
            rival = f"the best expert of each {self._history.noun}" if self._many else "the best expert"
            total = f"Over all rows, the regret in summed {loss} loss against {rival} is {regret}."
            yield Section("Regret", [block(plots.regret), f"{total} {self._summary['guarantee']}"])
            yield Section("Scores", [self.score_table(_MOST_EXPERTS), *self._quantile_scores()])
        if self._result.flags:
            yield Section("Flagged values", [self._flag_table()])

    def score_table(self, most: int) -> Table:
        own, counts = self._scores["combination"], self._judged["expert_rows"]
        experts = sorted(self._judged["experts"].items(), key=lambda item: (math.isnan(item[1]), item[1]))
        entries = [(_RIVALS[rival], score, self.scored) for rival, score in self._scores.items()]
        entries += [(_expert(expert), score, counts[expert]) for expert, score in experts[:most]]
        rows = [
            [who, score, Rounded(score / own, 3) if own and count == self.scored else None, count]
            for who, score, count in entries
        ]
        caption = f"Lower is better. The rule is {self._summary['rule']}."
        caption += " Flagged rows are left out." * bool(self._left_out)
        caption += f" Hindsight picks anew for each {self._history.noun}." * self._many
        if min(counts.values()) < self.scored:
            caption += (
                " An expert is scored on the rows that it forecast, so those with fewer are not comparable."
                " In hindsight, the row's mean stands in for a missing forecast."
            )
        if len(experts) > most:
            caption += f" These are the best {most} of {len(experts):,} experts."
        return Table(["Forecast", self._result.metric, "Relative to the combination", "Rows"], rows, caption)

    def _quantile_scores(self) -> Iterator[Table]:
        result = self._history.judged
        if result.crps is None:
            return
        scored = np.isfinite(result.outcome) & ~np.isnan(result.forecast).any(axis=1)
        below = (result.outcome[scored, None] <= result.forecast[scored]).mean(axis=0)
        rows = [
            [*entry, Rounded(100 * share, 1)]
            for entry, share in zip(result.pinball.items(), below, strict=True)
        ]
        caption = f"The CRPS, taken as twice the mean pinball loss, is {cell_text(result.crps)}."
        yield Table(["Quantile", "Pinball loss", "Outcomes at or below it, %"], rows, caption)

    def _extremes(self) -> Iterator[Block]:
        history, ranking = self._history, self._history.ranking
        some = len(ranking) > 2 * _EXTREMES
        shown = ranking[:_EXTREMES] + ranking[-_EXTREMES:] if some else ranking
        ends = list(dict.fromkeys([ranking[0], ranking[-1]]))
        if len(history.rows_of(ends)) > 3 * len(ends):
            yield block(Plots(history, ends).latest)
        gains, scores = history.gains("mean"), history.by_group[shown]
        figures = scores.select("combination", "mean", "best_expert", "best_expert_name", "rows").rows()
        rows = [
            [name(history.name_of(group)), Rounded(gains[group], 1), *own]
            for group, own in zip(shown, figures, strict=True)
        ]
        header = [
            history.noun.capitalize(),
            "Gain, %",
            "Combination",
            "Plain mean",
            "Best expert",
            "Its name",
        ]
        which = f"The best {_EXTREMES} and the worst {_EXTREMES}" if some else "From best to worst"
        caption = f"{which}, by their gain in {self._metric} over the plain mean."
        yield Table([*header, "Rows"], rows, caption)

    def _changes(self) -> Iterator[Block]:
        summary = self._summary
        rows = [[what, summary[key]] for key, what in _CHANGES.items() if summary[key] or key == "issued"]
        yield Table(["Change", "Count"], rows, "This page covers the rows of tonight's table only.")
        if summary["new_experts"]:
            yield f"New experts: {listed(summary['new_experts'], 10)}."
        if changed := summary["changed_outcomes"][:_MOST_FLAGS]:
            cells = [[str(change["learned"]), str(change["given"])] for change in changed]
            yield self._located([change["row"] for change in changed], ["Learned", "Now given"], cells, "")

    def _flag_table(self) -> Table:
        flags = self._result.flags
        shown = flags[:_MOST_FLAGS]
        cells = [
            ["the outcome" if flag.expert is None else _expert(flag.expert), flag.value] for flag in shown
        ]
        caption = "An absurd forecast counts as missing, and an absurd outcome is damped."
        if len(flags) > len(shown):
            caption += f" These are the first {len(shown)} of {len(flags):,}."
        return self._located([flag.row for flag in shown], ["What", "Value"], cells, caption)

    def _located(self, rows: list[int], header: list[str], cells: list[Any], caption: str) -> Table:
        """A table whose lines begin with an input row's number and its keys."""
        keys = self._result.roles.keys if self._result.roles else []
        table = nw.from_native(self._result.to_table(), eager_only=True)
        values = table[rows, : len(keys)].rows() if keys else [()] * len(rows)
        lines = [[row + 1, *map(name, key), *own] for row, key, own in zip(rows, values, cells, strict=True)]
        return Table(["Data row", *keys, *header], lines, caption)
