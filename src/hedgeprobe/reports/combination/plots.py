"""The forecast against the outcome, the weights, the regret and the gains of many series."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hedgeprobe.kernels.jit import Floats, Ints
from hedgeprobe.reports.colours import BLUE, GREY, INK, PALETTE, VERMILION
from hedgeprobe.reports.combination.history import History, Periods, expert_name
from hedgeprobe.reports.plots import NothingToPlot, Plot, draw
from hedgeprobe.reports.style import label_axes, literal
from hedgeprobe.reports.traces import band, drawable, frame, line, plain_numbers
from hedgeprobe.reports.words import label, percent

if TYPE_CHECKING:
    from hedgeprobe.combining import Combination

KINDS = ("forecast", "latest", "weights", "regret", "gains")
MOST_ROWS, LATEST_ROWS = 450, 120
_PERIODS, _MOST_LINES, _MOST_PANELS, _MOST_BANDS, _MOST_BARS = 150, 70, 4, 3, 15
_DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 2.5, "markevery": None}
_NO_OUTCOMES = "No row has both a forecast and an outcome, so there is nothing to compare."


def plot(result: "Combination", kind: str | None, ax: Any, series: Any, horizon: Any) -> Any:
    history = History(result)
    return draw(Plots(history, history.groups_of(series, horizon)), KINDS, kind, ax)


def _long_gaps(times: Floats) -> Ints:
    """Where a line would make up a stretch of time that has no rows."""
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) else 0
    return np.flatnonzero(steps > max(6 * usual, 0.02 * np.ptp(times))) + 1


def _colours(experts: Ints) -> list[str]:
    """Each expert keeps its colour from plot to plot, unless one before it has taken that colour."""
    colours: list[str] = []
    for expert in experts:
        colours.append(next(each for each in np.roll(PALETTE, -expert).tolist() if each not in colours))
    return colours


class Plots:
    """Of the given groups, or else of all."""

    def __init__(self, history: History, groups: list[int] | None = None) -> None:
        self._history, self._result, self._groups = history, history.result, groups
        if not len(self._result.forecast):
            raise NothingToPlot("There are no rows to plot.")

    def forecast(self) -> Plot:
        return self._forecasts(slice(None))

    def latest(self) -> Plot:
        return self._forecasts(slice(-LATEST_ROWS, None))

    def _forecasts(self, part: slice) -> Plot:
        history = self._history
        groups = (self._groups or list(range(history.n_groups)))[:_MOST_PANELS]
        panels, averaged = [], False
        for group in groups:
            every = history.rows_of([group])
            rows, title = every[part], "Forecast and outcome"
            if history.n_groups > 1:
                title, gain = label(history.name_of(group), 50), history.gains("mean")[group]
                if np.isfinite(gain):
                    title += f": {percent(abs(gain) / 100)} {'worse' if gain < 0 else 'better'} than the mean"
            elif len(rows) < len(every):
                title = f"The latest {len(rows)} rows"
            averaged |= len(rows) > MOST_ROWS
            panels.append(partial(self._forecast_panel, rows=rows, title=title))
        caption = "Each forecast used only the outcomes that were known by then."
        if averaged:
            caption = "Means show the trend and any bias, but hide the errors of single rows."
        return Plot(panels, caption, height=3.0 if len(panels) == 1 else 2.2)

    def _forecast_panel(self, ax: Axes, rows: Ints, title: str) -> None:
        history, result = self._history, self._result
        absurd = history.flagged(lambda flag: flag.expert is None)
        outcome, (middle, spans) = np.where(absurd, np.nan, result.outcome), self._forecast_and_spans()
        times, marked = history.times[rows], history.times[rows[history.flagged()[rows]]]
        if len(rows) > MOST_ROWS:
            periods = Periods(history.times, rows, 2 * _PERIODS)
            times, title = periods.ends, f"{title}, as means of about {periods.rows_each:,.0f} rows"
        gaps = _long_gaps(times)

        def shown(values: Floats) -> Floats:
            return np.insert(periods.means(values) if len(rows) > MOST_ROWS else values[rows], gaps, np.nan)

        x, outcome, middle = (
            history.axis.places(np.insert(times, gaps, times[gaps])),
            shown(outcome),
            shown(middle),
        )
        forecast_look = _DOTS if (np.diff(times) == 0).any() else {}
        outcome_look = _DOTS if np.isin(outcome[~np.isnan(outcome)], (0, 1)).all() else forecast_look
        edges = [outcome, middle]
        for depth, (name, (lower, upper)) in enumerate(spans.items()):
            band(ax, x, shown(lower), shown(upper), color=BLUE, alpha=0.16 + 0.06 * depth, label=name)
            # The first intervals can be very wide, and must not flatten the rest.
            edges += [shown(end)[len(x) // 10 :] for end in (lower, upper)]
        if not np.isnan(outcome).all():
            line(ax, x, outcome, color=INK, linewidth=0.9, label="outcome", zorder=3, **outcome_look)
        line(ax, x, middle, color=BLUE, linewidth=1.6, label="combination", **forecast_look)
        if len(marked):
            marked = history.axis.places(marked[:: 1 + len(marked) // MOST_ROWS])
            top = ax.get_xaxis_transform()
            ax.plot(marked, np.full(len(marked), 0.98), "v", color=VERMILION, transform=top, label="flagged")
        frame(ax, *edges)
        history.axis.finish(ax, times, title, label(history.target or "", 24))

    def _forecast_and_spans(self) -> tuple[Floats, dict[str, tuple[Floats, Floats]]]:
        """The forecast nearest the median, and a few intervals or pairs of quantiles, widest first."""
        result = self._result
        forecast, quantiles = result.forecast, result.settings.quantiles
        if forecast.ndim == 2:
            spans = [
                (f"quantiles {quantiles[at]:g} to {quantiles[~at]:g}", (forecast[:, at], forecast[:, ~at]))
                for at in range(len(quantiles) // 2)
            ]
            forecast = forecast[:, np.argmin(np.abs(np.subtract(quantiles, 0.5)))]
        elif result.lower is None or result.upper is None:
            spans = []
        else:
            lower, upper = (ends.reshape(len(forecast), -1).T for ends in (result.lower, result.upper))
            levels = enumerate(result.settings.level)
            spans = [(f"{level:g}% interval", (lower[at], upper[at])) for at, level in levels][::-1]
        return forecast, dict(spans[:: -(-len(spans) // _MOST_BANDS) or 1])

    def weights(self) -> Plot:
        history, weights = self._history, self._history.weights()
        rows = history.rows_of(self._groups)
        issued = ~np.isnan(self._result.forecast.reshape(len(weights), -1)[rows, 0] + weights[rows, 0])
        if not issued.any():
            raise NothingToPlot("No forecast was issued in this run, so there are no weights.")
        periods = Periods(history.times, rows[issued], _PERIODS)
        means = np.array([periods.means(column) for column in weights.T])
        order = np.argsort(-np.abs(means).mean(axis=1), kind="stable")
        caption = "The weight of each expert."
        if periods.rows_each > 1:
            caption = f"The weight of each expert, as means of about {periods.rows_each:,.0f} rows."
        caption += " Each is a mean over the quantiles." * (self._result.forecast.ndim == 2)
        if len(periods.ends) < 3:
            return self._bars(means[:, -1], order, "The latest weights", "weight", caption)
        shares = means.min() >= 0 and np.allclose(means.sum(axis=0), 1)
        if not shares:
            caption += " They are not plain shares, and may be negative."

        def panel(ax: Axes) -> None:
            x = history.axis.places(periods.ends)
            if shares:
                self._stack(ax, x, means, order)
            else:
                ax.axhline(0, color=GREY, linewidth=0.8)
                self._lines(ax, x, means, order)
                frame(ax, 0, means[:, len(x) // 10 :])
            history.axis.finish(ax, periods.ends, "Weights over time", "weight")

        return Plot([panel], caption)

    def _bars(self, values: Floats, order: Ints, title: str, unit: str, caption: str) -> Plot:
        """In place of lines, when there are too few times for them."""
        shown = order[:_MOST_BARS]

        def panel(ax: Axes) -> None:
            ax.barh(range(len(shown)), drawable(values[shown]), color=BLUE, height=0.65)
            ax.set_yticks(range(len(shown)), [self._expert(expert) for expert in shown])
            ax.invert_yaxis()
            ax.grid(visible=False, axis="y")
            ax.locator_params("x", nbins=6)
            plain_numbers(ax.xaxis)
            label_axes(ax, title, unit)

        caption += f" These are the leading {len(shown)} experts." * (len(shown) < len(order))
        return Plot([panel], caption, height=0.8 + 0.26 * len(shown))

    def _expert(self, expert: int) -> str:
        return literal(label(expert_name(self._result.experts[expert])))

    def _stack(self, ax: Axes, x: Any, shares: Floats, order: Ints) -> None:
        named, rest = np.split(order, [len(PALETTE)])
        layers, labels = list(shares[named]), [self._expert(expert) for expert in named]
        if len(rest):
            layers.append(shares[rest].sum(axis=0))
            labels.append(f"{len(rest):,} others" if len(rest) > 1 else self._expert(rest[0]))
        ax.stackplot(x, layers, labels=labels, colors=[*_colours(named), "#C4C8D0"], alpha=0.85, linewidth=0)
        ax.set_ylim(0, 1)

    def _lines(self, ax: Axes, x: Any, values: Floats, order: Ints) -> None:
        """The first experts of `order` in colour, and the next in grey."""
        named, rest = np.split(order[:_MOST_LINES], [len(PALETTE)])
        for expert, colour in zip(named, _colours(named), strict=True):
            line(ax, x, values[expert], color=colour, zorder=3, label=self._expert(expert))
        for expert in rest:
            others = f"{'next ' * (len(order) > _MOST_LINES)}{len(rest)} others"
            name = None if expert != rest[0] else others if len(rest) > 1 else self._expert(expert)
            line(ax, x, values[expert], color=GREY, linewidth=0.6, alpha=0.45, label=name)

    def regret(self) -> Plot:
        history, result = self._history, self._result
        rows, flagged = history.rows_of(self._groups), history.left_out
        known = drawable(result.outcome) + result.forecast.reshape(len(flagged), -1)[:, 0]
        rows = rows[~np.isnan(known[rows]) & ~flagged[rows]]
        if not len(rows):
            raise NothingToPlot(_NO_OUTCOMES)
        periods = Periods(history.times, rows, 2 * _PERIODS)
        regrets = np.array([periods.totals(column) for column in result.row_regrets().T]).cumsum(axis=1)
        # An expert that never had a forecast has no regret to show.
        order = np.argsort(-regrets[:, -1], kind="stable")
        order = order[regrets[order].any(axis=1)] if regrets.any() else order
        unit = f"summed {result.settings.loss} loss"
        caption = "The combination's loss less each expert's. Below zero, the combination is ahead."
        caption += " Flagged rows are left out." * bool(flagged.any())
        if len(periods.ends) < 3:
            return self._bars(regrets[:, -1], order, "Regret against each expert", unit, caption)
        closest = regrets[order[:2]]
        floor = max(regrets[order[: len(PALETTE)]].min(), min(closest.min(), -5 * np.abs(closest).max()))

        def panel(ax: Axes) -> None:
            ax.axhline(0, color=INK, linewidth=0.8)
            self._lines(ax, history.axis.places(periods.ends), regrets, order)
            frame(ax, 0, floor, regrets.max())
            history.axis.finish(ax, periods.ends, "Cumulative regret against each expert", unit)

        beyond = bool(regrets.min() < 1.1 * floor)
        return Plot([panel], caption + " Experts that are far behind run off the plot." * beyond)

    def gains(self) -> Plot:
        history = self._history
        if not history.ranking:
            raise NothingToPlot(_NO_OUTCOMES)
        rivals = {"mean": "the plain mean", "best_expert": "its best expert"}
        gains = {name: history.gains(rival)[history.ranking].clip(-100) for rival, name in rivals.items()}
        panels = [partial(self._histogram, gains=values, rival=name) for name, values in gains.items()]
        caption = (
            f"By how much each {history.noun} has a lower {self._result.metric} than its rival. "
            "The best expert is known only in hindsight."
        )
        beyond = any(values.min() == -100 for values in gains.values())
        return Plot(panels, caption + " The leftmost bar includes all that lost more." * beyond, 2, 2.7)

    def _histogram(self, ax: Axes, gains: Floats, rival: str) -> None:
        bins = MaxNLocator(min(10 + len(gains) // 8, 40), steps=[1, 2, 5, 10])
        counts, edges = np.histogram(gains, bins.tick_values(min(gains.min(), -1), max(gains.max(), 1)))
        middles = (edges[1:] + edges[:-1]) / 2
        ax.bar(middles, counts, 0.92 * np.diff(edges), color=np.where(middles > 0, BLUE, VERMILION))
        ax.axvline(0, color=INK, linewidth=0.8)
        ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        plain_numbers(ax.xaxis)
        ax.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        title = f"Ahead of {rival} in {np.count_nonzero(gains > 0):,} of {len(gains):,}"
        label_axes(ax, title, f"gain in {self._result.metric}, %", "count")
