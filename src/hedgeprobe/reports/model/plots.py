"""A model against its held-out rows, its responses and poles, its errors, and its members."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hedgeprobe.reports.colours import BLUE, GREY, INK, ORANGE, PALETTE, VERMILION
from hedgeprobe.reports.plots import NothingToPlot, Plot, chosen, draw
from hedgeprobe.reports.style import label_axes, literal
from hedgeprobe.reports.traces import TimeAxis, band, frame, line, plain_numbers
from hedgeprobe.reports.words import label

if TYPE_CHECKING:
    from hedgeprobe.identification import Model
    from hedgeprobe.identification.results import FrequencyResponse, ResidualChecks, Response

KINDS = ("simulation", "step", "impulse", "bode", "poles", "residuals", "weights")
MOST_OUTPUTS, MOST_INPUTS, _MOST_MEMBERS = 6, 4, 12
_FEWEST_ROWS, _MOST_SWINGS = 300, 50


def plot(model: "Model", kind: str | None, ax: Any, output: Any, input: Any) -> Any:
    outputs, inputs = chosen("output", output, model.outputs), chosen("input", input, model.inputs)
    return draw(Plots(model, outputs, inputs), KINDS, kind, ax)


class Plots:
    """Of the given signals. By default, the outputs that fit worst and the first inputs of known effect."""

    def __init__(
        self, model: "Model", outputs: list[int] | None = None, inputs: list[int] | None = None
    ) -> None:
        self._model, self._held_out, self._given_inputs = model, model.held_out, inputs
        self.outputs = outputs or sorted(np.argsort(self._held_out.free_run_fit)[:MOST_OUTPUTS].tolist())
        self._time = TimeAxis("sample" if model.dt is None else "time")

    @cached_property
    def _excited(self) -> list[int]:
        return np.flatnonzero(~np.isnan(self._model.gain).all(axis=0)).tolist()

    @cached_property
    def inputs(self) -> list[int]:
        """An input whose effect is unknown gets no curve, which would look like knowledge."""
        if self._given_inputs:
            return [source for source in self._given_inputs if source in self._excited]
        return self._excited[:MOST_INPUTS] if self._model.inputs else []

    def _require_inputs(self) -> None:
        if not self._model.inputs:
            raise NothingToPlot("The model has no inputs to respond to.")
        if not self.inputs:
            raise NothingToPlot("The record cannot show the effect of the inputs, so no response is drawn.")

    def _height(self, alone: float) -> float:
        return alone if len(self.outputs) == 1 else 1.8

    def simulation(self) -> Plot:
        held_out = self._held_out
        if not len(held_out.rows):
            raise NothingToPlot("The record was too short to hold any rows out.")
        # As many of the last rows as can be told apart.
        values = held_out.simulated[:, self.outputs]
        swings = np.diff(values > np.median(values, axis=0), axis=0)[::-1].cumsum(axis=0).max(axis=1)
        count = min(max(int(np.sum(swings <= _MOST_SWINGS)) + 1, _FEWEST_ROWS), len(held_out.rows))
        jumps = np.flatnonzero(np.diff(held_out.rows) > count) + 1
        part = slice(max(len(held_out.rows) - count, jumps.max(initial=0)), None)
        caption = (
            f"The last {len(held_out.rows[part]):,} held-out rows, simulated from the inputs alone by a "
            "model that was fitted without them. The band held 95% of the held-out errors."
        )
        panels = [partial(self._simulation_panel, output=output, part=part) for output in self.outputs]
        return Plot(panels, caption, height=self._height(3.0))

    def _simulation_panel(self, ax: Axes, output: int, part: slice) -> None:
        held_out = self._held_out
        times = np.multiply(held_out.rows[part], self._model.dt or 1.0)
        starts = held_out.starts[held_out.starts > part.start] - part.start

        def broken(values: Any) -> Any:
            return np.insert(values[part, output], starts, np.nan)

        x, (simulated, lower, upper) = np.insert(times, starts, times[starts]), map(broken, held_out.band())
        measured = broken(held_out.measured)
        band(ax, x, lower, upper, color=BLUE, label="95% band")
        line(ax, x, measured, color=INK, linewidth=0.9, zorder=3, label="measured")
        line(ax, x, simulated, color=BLUE, linewidth=1.6, label="free run")
        for start in times[starts] if len(starts) < 8 else []:
            ax.axvline(start, color=GREY, linewidth=0.8, linestyle=":", label="run restarts")
        if not np.isnan(measured).all():  # a run that diverges must not flatten the measurements
            low, high = np.nanmin(measured), np.nanmax(measured)
            frame(ax, measured, np.clip([lower, upper], low - (high - low) / 2, high + (high - low) / 2))
        fit = held_out.free_run_fit[output]
        self._time.finish(
            ax, times, label(self._model.outputs[output]) + f": fit {fit:.1f}%" * bool(fit > -1e4)
        )

    @cached_property
    def _step_response(self) -> "Response":
        return self._model.step_response()

    def step(self) -> Plot:
        self._require_inputs()
        return self._responses(self._step_response, "step")

    def impulse(self) -> Plot:
        self._require_inputs()
        return self._responses(self._model.impulse_response(), "pulse")

    def _responses(self, response: "Response", cause: str) -> Plot:
        longest = 64 // len(self.inputs)

        def panel(ax: Axes, output: int, source: int) -> None:
            mean, lower, upper = (
                values[:, output, source] for values in (response.mean, response.lower, response.upper)
            )
            ax.axhline(0, color=GREY, linewidth=0.8)
            band(ax, response.time, lower, upper, color=BLUE)
            line(ax, response.time, mean, color=BLUE, linewidth=1.6)
            title = f"{cause.capitalize()} in {label(response.inputs[source], longest - 4)}"
            side = label(response.outputs[output], 20) * (source == self.inputs[0])
            self._time.finish(ax, response.time, title * (output == self.outputs[0]), side)

        panels = [
            partial(panel, output=output, source=source) for output in self.outputs for source in self.inputs
        ]
        caption = f"The change in each output after a unit {cause} in each input, with a pointwise 95% band."
        return Plot(panels, caption, len(self.inputs), 2.7 if len(self.outputs) == 1 else 1.6)

    def bode(self) -> Plot:
        self._require_inputs()
        # Small panels need fewer frequencies, each of which is costly when there are many outputs.
        model, slowest = self._model, min(0.3 / len(self._step_response.time), 0.01)
        count = max(400 // (1 + len(model.outputs) * len(self.inputs) // 8), 80)
        response = model.frequency_response(np.geomspace(slowest, np.pi, count) / (model.dt or 1.0))
        panels = [
            partial(self._bode_panel, response=response, output=output, phase=phase)
            for output in self.outputs
            for phase in (False, True)
        ]
        return Plot(panels, "The frequency response, with pointwise 95% bands.", 2, self._height(2.7))

    def _bode_panel(self, ax: Axes, response: "FrequencyResponse", output: int, phase: bool) -> None:
        x, curves = response.frequency, []
        for place, source in enumerate(self.inputs):
            values = np.array(response.phase if phase else response.magnitude)[:, :, output, source]
            mean, lower, upper = values if phase else 20 * np.log10(np.maximum(values, 1e-150))
            colour, name = PALETTE[place % len(PALETTE)], literal(f"from {label(response.inputs[source])}")
            band(ax, x, np.maximum(lower, mean - 400), upper, color=colour, alpha=0.15)
            line(ax, x, mean, color=colour, label=name)
            curves.append(mean)
        ax.set_xscale("log")
        ax.minorticks_off()
        ax.set_xlim(x[0], x[-1])
        margin = 20 if phase else 4
        frame(ax, np.min(curves) - margin, np.max(curves) + margin)
        plain_numbers(ax.xaxis)
        if phase:
            ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1.8, 3.6, 4.5, 9, 10]))
        title = f"{label(response.outputs[output], 28)}: {'phase' if phase else 'magnitude'}"
        unit = "sample" if self._model.dt is None else "unit of time"
        label_axes(ax, title, f"radians per {unit}", "degrees" if phase else "dB")

    def poles(self) -> Plot:
        poles = self._model.poles
        if not len(poles):
            raise NothingToPlot("The model has no poles.")

        def panel(ax: Axes) -> None:
            circle = np.exp(1j * np.linspace(0, 2 * np.pi, 200))
            ax.plot(circle.real, circle.imag, "-", color=GREY, linewidth=0.9)
            colours = np.where(np.abs(poles) > 1, VERMILION, BLUE)
            ax.scatter(poles.real, poles.imag, 45, colours, marker="x", zorder=3)
            ax.set_aspect("equal")
            ax.locator_params(nbins=5, steps=[1, 5, 10])
            label_axes(ax, "Poles", "real", "imaginary")

        caption = "In discrete time. Poles inside the circle are stable, and those near it die away slowly."
        return Plot([panel], caption, height=3.2)

    def residuals(self) -> Plot:
        checks = self._model.residual_checks
        if not checks.autocorrelation.any():
            raise NothingToPlot("The held-out errors are too few, or too small, to check.")
        sides = (False, True) if self.inputs else (False,)
        panels = [
            partial(self._residual_panel, checks=checks, output=output, crossed=crossed)
            for output in self.outputs
            for crossed in sides
        ]
        caption = (
            "Correlations of the held-out one-step errors. If the model has missed nothing, "
            "99% of them lie in the grey band."
        )
        return Plot(panels, caption, len(sides), self._height(2.4))

    def _residual_panel(self, ax: Axes, checks: "ResidualChecks", output: int, crossed: bool) -> None:
        lags = np.arange(1, len(checks.autocorrelation) + 1)
        ax.axhspan(-checks.limit, checks.limit, color=GREY, alpha=0.18, linewidth=0)
        if crossed:
            values = checks.input_correlation[:, output, self.inputs]
            for place, source in enumerate(self.inputs):
                colour, name = (
                    PALETTE[place % len(PALETTE)],
                    literal(f"with {label(self._model.inputs[source])}"),
                )
                line(
                    ax,
                    lags,
                    values[:, place],
                    color=colour,
                    marker="o",
                    markersize=3,
                    linewidth=0.8,
                    label=name,
                )
        else:
            values = checks.autocorrelation[:, output]
            ax.vlines(lags, 0, values, color=INK, linewidth=3)
        frame(ax, values, -1.5 * checks.limit, 1.5 * checks.limit)
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        title = f"{label(self._model.outputs[output], 20)}: with earlier {'inputs' if crossed else 'errors'}"
        label_axes(ax, title, "lag in samples")

    def weights(self) -> Plot:
        model = self._model
        free_run, one_step = (
            {member: shares[self.outputs].mean() for member, shares in weights.items()}
            for weights in (model.weights, model.prediction_weights)
        )
        pairs = {member: (free_run.get(member, 0), one_step.get(member, 0)) for member in free_run | one_step}
        members = sorted((each for each in pairs if any(pairs[each])), key=lambda each: -sum(pairs[each]))
        shown = sorted(members[:_MOST_MEMBERS], key=pairs.__getitem__, reverse=True)

        def panel(ax: Axes) -> None:
            for side, (name, colour) in enumerate([("free run", BLUE), ("one step ahead", ORANGE)]):
                places = np.arange(len(shown)) + 0.38 * (side - 0.5)
                ax.barh(places, [pairs[member][side] for member in shown], 0.36, color=colour, label=name)
            ax.set_yticks(range(len(shown)), [literal(label(member, 56)) for member in shown])
            ax.set_ylim(len(shown) - 0.4, -0.6)
            ax.grid(visible=False, axis="y")
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            label_axes(ax, "The members' weights")

        caption = "AdaHedge weighted the members on their held-out errors, separately for the two uses."
        caption += " The bars are means over the plotted outputs." * (len(self.outputs) > 1)
        caption += f" These are the heaviest {len(shown)} of {len(members)}." * (len(shown) < len(members))
        return Plot([panel], caption, height=0.7 + 0.32 * len(shown))
