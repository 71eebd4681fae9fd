"""What a page says about an experiment."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hedgeprobe.reports.destination import check_report
from hedgeprobe.reports.experiment.plots import Plots, Signals
from hedgeprobe.reports.page import Page, Section, Table
from hedgeprobe.reports.plots import block
from hedgeprobe.reports.words import counted, percent

if TYPE_CHECKING:
    from hedgeprobe.probing import Experiment

_MOST_ROWS = 20
_POOR = 0.3  # a relative error from which the headline says so


def report(experiment: "Experiment", path: str | Path) -> None:
    check_report(path)
    plots, sections = Plots(experiment), []
    if len(experiment.log) > 1:
        sections = [
            Section("Uncertainty", [block(plots.uncertainty)]),
            Section("Outputs", [block(plots.outputs), _ranges(plots.y, "Output")]),
            Section("Inputs", [block(plots.inputs), _ranges(plots.u, "Input")]),
        ]
    _page(experiment, plots, sections).save(path)


def view(experiment: "Experiment") -> str:
    plots = Plots(experiment)
    return _page(experiment, plots, [Section("", [block(plots.outputs)])]).fragment()


def _page(experiment: "Experiment", plots: Plots, sections: list[Section]) -> Page:
    settings = experiment.settings
    sizes = f"{counted(experiment.n_inputs, 'input')}, {counted(experiment.n_outputs, 'output')}"
    rig = f" on {settings.label}" if settings.label else ""
    title = f"Experiment{rig}: {sizes}, strategy {settings.strategy}"
    outside = None if settings.output_limits is None else int(plots.y.outside.any(axis=1).sum())
    figures: dict[str, object] = {"Steps": experiment.n_steps}
    if math.isfinite(experiment.error):
        figures["Estimated error"] = percent(experiment.error)
    if outside is not None:
        figures["Samples outside limits"] = outside
    return Page(title, _headline(experiment, outside), sections, figures, list(_cautions(experiment, plots)))


def _headline(experiment: "Experiment", outside: int | None) -> str:
    error, accuracy = experiment.error, experiment.accuracy
    if len(experiment.log) < 2:
        return "The experiment has taken no steps yet."
    if not math.isfinite(error):
        learned = (
            f"{'at least one' if experiment.n_outputs > 1 else 'the'} output has shown no linear response"
        )
    elif error >= _POOR:
        learned = f"the response is still poorly known, with an estimated error of {percent(error)}"
    else:
        learned = f"the response is known to an estimated error of {percent(error)}"
    if accuracy and math.isfinite(error):
        learned += f", {'within' if error <= accuracy else 'short of'} the requested {100 * accuracy:g}%"
    limits = ""
    if outside is not None:
        limits = f"; {counted(outside, 'sample') if outside else 'no sample'} fell outside the output limits"
    return f"After {counted(experiment.n_steps, 'step')}, {learned}{limits}."


def _cautions(experiment: "Experiment", plots: Plots) -> Iterator[str]:
    if missed := int(np.isnan(np.delete(plots.y.values, experiment.log.starts, axis=0)).sum()):
        yield f"The log lacks {counted(missed, 'measurement')}."
    if beyond := int(plots.u.outside.any(axis=1).sum()):
        yield f"An input passed its limits in {counted(beyond, 'row')}, by the rig or in an earlier log."


def _ranges(signals: Signals, noun: str) -> Table:
    low, high = np.where(np.isfinite(signals.limits), signals.limits, np.nan)
    columns = {"Lowest": signals.lowest, "Highest": signals.highest}
    if np.isfinite(signals.limits).any():
        columns = {
            "Lower limit": low,
            **columns,
            "Upper limit": high,
            "Samples outside": signals.outside.sum(axis=0),
        }
    shown = signals.notable(_MOST_ROWS)
    rows = [[signals.names[at], *(values[at] for values in columns.values())] for at in shown]
    caption = f"These are {len(shown)} of {len(signals.names)}." * (len(shown) < len(signals.names))
    return Table([noun, *columns], rows, caption)
