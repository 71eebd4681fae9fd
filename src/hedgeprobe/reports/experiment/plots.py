"""An experiment's inputs and outputs against their limits, and its error as it fell."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.reports.colours import BLUE, GREEN, GREY, VERMILION
from hedgeprobe.reports.plots import NothingToPlot, Plot, chosen, draw
from hedgeprobe.reports.traces import MOST_POINTS, TimeAxis, band, frame, line

if TYPE_CHECKING:
    from hedgeprobe.probing import Experiment

KINDS = ("outputs", "inputs", "uncertainty")
MOST_PANELS = 6


def plot(experiment: "Experiment", kind: str | None, ax: Any, output: Any, input: Any) -> Any:
    return draw(Plots(experiment, output, input), KINDS, kind, ax)


class Signals:
    """The inputs or the outputs, each with its lowest and highest allowed value."""

    def __init__(self, letter: str, values: Floats, limits: Any) -> None:
        self.values, self.names = values, [f"{letter}{at + 1}" for at in range(values.shape[1])]
        self.limits = np.broadcast_to(
            [[-np.inf], [np.inf]] if limits is None else limits, (2, len(self.names))
        )
        self.outside = (values < self.limits[0]) | (values > self.limits[1])
        self.lowest, self.highest = np.fmin.reduce(values), np.fmax.reduce(values)

    def notable(self, most: int) -> list[int]:
        """Those that most often left their limits, then those that have limits, then the first."""
        order = np.lexsort((np.isinf(self.limits).all(axis=0), -self.outside.sum(axis=0)))
        return sorted(order[:most].tolist())


class Plots:
    def __init__(self, experiment: "Experiment", output: Any = None, input: Any = None) -> None:
        self._experiment, settings, log = experiment, experiment.settings, experiment.log
        self.u = Signals("u", log.u, [settings.inputs.low, settings.inputs.high])
        self.y = Signals("y", log.y, settings.output_limits)
        self._outputs = chosen("output", output, self.y.names) or self.y.notable(MOST_PANELS)
        self._inputs = chosen("input", input, self.u.names) or self.u.notable(MOST_PANELS)
        self._times = np.arange(len(log)) * (settings.dt or 1.0)
        self._axis = TimeAxis("step" if settings.dt is None else "rig time in seconds")

    def outputs(self) -> Plot:
        return self._signals(self.y, self._outputs, "Output", {"color": BLUE})

    def inputs(self) -> Plot:
        return self._signals(self.u, self._inputs, "Input", {"color": GREEN, "drawstyle": "steps-post"})

    def _signals(self, signals: Signals, shown: list[int], noun: str, look: dict[str, str]) -> Plot:
        if len(self._times) < 2:
            raise NothingToPlot("The experiment has taken no steps yet.")
        panels = [partial(self._signal_panel, signals=signals, at=at, noun=noun, look=look) for at in shown]
        limited = np.isfinite(signals.limits).any()
        caption = f"The {noun.lower()}s" + (
            " against their limits." if limited else ", which were given no limits."
        )
        caption += f" These are {len(shown)} of {len(signals.names)}." * (len(shown) < len(signals.names))
        caption += " Shading spans the extremes of each stretch." * (len(self._times) > MOST_POINTS)
        return Plot(panels, caption, height=2.4 if len(shown) == 1 else 1.5)

    def _signal_panel(self, ax: Axes, signals: Signals, at: int, noun: str, look: dict[str, str]) -> None:
        times, values, limits = self._times, signals.values[:, at], signals.limits[:, at]
        if len(times) > MOST_POINTS:
            band(
                ax,
                times,
                values,
                values,
                facecolor=look["color"],
                edgecolor=look["color"],
                alpha=0.7,
                linewidth=0.8,
            )
        else:
            line(ax, times, values, linewidth=1.0, **look)
        for limit in limits[np.isfinite(limits)]:
            ax.axhline(limit, color=VERMILION, linewidth=1, linestyle="--", zorder=1.5, label="limit")
        if len(rows := np.flatnonzero(signals.outside[:, at])):
            rows = rows[:: 1 + len(rows) // 200]
            ax.plot(times[rows], values[rows], "o", color=VERMILION, markersize=4, label="outside")
        for start in self._experiment.log.starts[1:50]:
            ax.axvline(times[start], color=GREY, linewidth=0.8, linestyle=":", label="new recording")
        frame(ax, signals.lowest[at], signals.highest[at], limits)
        self._axis.finish(ax, times, f"{noun} {signals.names[at]}")

    def uncertainty(self) -> Plot:
        experiment = self._experiment
        # Each point costs one fit for each output.
        rows, errors = experiment.error_history(min(max(600 // experiment.n_outputs, 12), 120)).T
        known = np.isfinite(errors) & (errors > 0)
        if not known.any():
            raise NothingToPlot("There is no estimate of the error until every output has shown a response.")

        def panel(ax: Axes) -> None:
            line(
                ax, self._times[rows.astype(int)], np.where(known, errors, np.nan), color=BLUE, linewidth=1.8
            )
            if experiment.accuracy:
                ax.axhline(experiment.accuracy, color=GREEN, linewidth=1, linestyle="--", label="requested")
            ax.set_yscale("log")
            low, high = ax.get_ylim()
            ax.set_ylim(low / 1.3, high * 1.3)
            self._axis.finish(ax, self._times, "Uncertainty over time", "estimated relative error")
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            ax.yaxis.set_major_formatter(lambda error, _: f"{100 * error:g}%")
            ax.yaxis.set_minor_formatter(NullFormatter())

        caption = (
            "The experiment's own estimate of the error in the linear impulse response, "
            "for the output that is known worst. It is not measured against the true plant."
        )
        return Plot([panel], caption, height=2.7)
