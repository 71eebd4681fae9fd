"""A plot is panels that each draw on one Axes, so the same code fills a page and a user's own figure."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.reports.page import Picture
from hedgeprobe.reports.style import WIDTH, add_legend, style_axes, svg_bytes, use_installed_fonts

_LEGEND_LETTERS = 110  # that fit across a figure
_LEGEND_ROW = 0.25  # inches


@dataclass(frozen=True)
class Plot:
    """Panels in reading order, with `height` inches for each row of them. They share their x label."""

    panels: Sequence[Callable[[Axes], object]]
    caption: str
    columns: int = 1
    height: float = 3.0

    def fill(self, figure: Figure) -> list[Axes]:
        """Draw every panel in an empty figure."""
        rows = math.ceil(len(self.panels) / self.columns)
        axes = [figure.add_subplot(rows, self.columns, place + 1) for place in range(len(self.panels))]
        for ax, panel in zip(axes, self.panels, strict=True):
            panel(style_axes(ax))
        for ax in axes[: -self.columns]:
            ax.set_xlabel("")
        labels = {label for ax in axes for label in ax.get_legend_handles_labels()[1]}
        legend_rows = 0
        if labels:
            legend_rows = math.ceil(len(labels) / max(_LEGEND_LETTERS // (max(map(len, labels)) + 8), 1))
            add_legend(figure, math.ceil(len(labels) / legend_rows))
        figure.set_layout_engine("constrained", h_pad=0.07, w_pad=0.07)
        figure.set_size_inches(WIDTH, self.height * rows + 0.2 + _LEGEND_ROW * legend_rows)
        return axes

    def picture(self) -> Picture:
        """For a page, which looks the same whatever the user's own Matplotlib settings are."""
        with style.context("default"):
            figure = Figure()
            self.fill(figure)
            return Picture(svg_bytes(figure), self.caption, "image/svg+xml")

    def show(self, ax: Any) -> Any:
        """Draw the first panels on one or more Axes, or all on a new pyplot figure. Returns the Axes."""
        if ax is None:
            from matplotlib import pyplot

            figure = pyplot.figure()
            axes = self.fill(figure)
            use_installed_fonts(figure)
            return axes[0] if len(axes) == 1 else np.array(axes)
        given = np.ravel(ax).tolist()
        if not given or not all(isinstance(each, Axes) for each in given):
            raise InputError(f"ax must be a Matplotlib Axes, or several, not {type(ax).__name__}.")
        for each, panel in zip(given, self.panels, strict=False):
            panel(style_axes(each))
            handles, labels = each.get_legend_handles_labels()
            if named := dict(zip(labels, handles, strict=True)):
                each.legend(named.values(), named, fontsize=8, framealpha=0.85, edgecolor="none")
            use_installed_fonts(each)
        return ax


class NothingToPlot(InputError):
    """The result has nothing of the kind that was asked for. On a page, the message stands in its place."""


def draw(subject: Any, kinds: Sequence[str], kind: Any, ax: Any) -> Any:
    """Show the plot that `subject`'s method named `kind` makes. With no kind, it is the first."""
    if isinstance(kind, Axes) and ax is None:
        kind, ax = None, kind
    if kind is not None and kind not in kinds:
        raise unknown("plot", kind, kinds)
    return getattr(subject, kind or kinds[0])().show(ax)


def block(make: Callable[[], Plot]) -> Picture | str:
    """A plot for a page, or the reason that there is none."""
    try:
        return make().picture()
    except NothingToPlot as reason:
        return str(reason)


def chosen(what: str, given: Any, names: Sequence[str]) -> list[int] | None:
    """The places of the names that the caller gave, as one name or a list. None if none was given."""
    wanted = [] if given is None else [str(each) for each in np.ravel(given)]
    for each in wanted:
        if each not in names:
            raise unknown(what, each, names)
    return [names.index(each) for each in wanted] or None
