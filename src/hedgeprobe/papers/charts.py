"""A figure as data, so that its picture and its table of numbers cannot disagree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.kernels.jit import Floats

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Look = tuple[str, str]
"""A colour and a line style."""


@dataclass(frozen=True)
class Panel:
    """Each curve has a row for each run. `x` defaults to steps counted from 1; `top` crops the picture."""

    title: str
    y_label: str
    curves: Mapping[str, Floats]
    x: NDArray[Any] | None = None
    log: bool = False
    top: float | None = None

    def summary(self, name: str) -> tuple[NDArray[Any], Floats, Floats]:
        """x, the mean over runs, and its standard error, which is NaN for a single run."""
        runs = self.curves[name]
        x = np.arange(1, runs.shape[1] + 1) if self.x is None else self.x
        spread = runs.std(axis=0, ddof=1) if len(runs) > 1 else np.full(len(x), np.nan)
        return x, runs.mean(axis=0), spread / np.sqrt(len(runs))


@dataclass(frozen=True)
class Chart:
    """`name` is the stem of its files."""

    name: str
    caption: str
    x_label: str
    panels: Sequence[Panel]
    looks: Mapping[str, Look]
    columns: int = 2

    def to_polars(self) -> "pl.DataFrame":
        """Every plotted point."""
        import polars as pl

        parts = []
        for panel in self.panels:
            for name in panel.curves:
                labels = {"panel": panel.title, "quantity": panel.y_label, "curve": name}
                numbers = zip((self.x_label, "mean", "standard_error"), panel.summary(name), strict=True)
                parts.append(pl.DataFrame(labels | dict(numbers)))
        return pl.concat(parts)

    def draw(self) -> "Figure":
        """Means over runs, shaded one standard error either side."""
        from hedgeprobe.reports.style import add_legend, label_axes, new_figure

        rows = len(self.panels) // self.columns
        figure, axes = new_figure(rows, self.columns, height=3.7 if rows == 1 else 3.0)
        for ax, panel in zip(axes, self.panels, strict=True):
            for name in panel.curves:
                x, mean, error = panel.summary(name)
                colour, dashes = self.looks[name]
                ax.plot(x, mean, color=colour, linestyle=dashes, linewidth=1.4, label=name)
                lower = np.maximum(mean - error, mean / 10) if panel.log else mean - error
                ax.fill_between(x, lower, mean + error, color=colour, alpha=0.15, linewidth=0)
            ax.margins(x=0)
            ax.locator_params("x", nbins=6)
            if panel.log:
                ax.set_yscale("log", nonpositive="mask")
            if panel.top is not None:
                ax.set_ylim(0, panel.top)
            label_axes(ax, panel.title, self.x_label, panel.y_label)
        add_legend(figure)
        return figure
