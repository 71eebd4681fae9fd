"""Lines, bands and axes that stay readable, and small, however many samples there are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.reports.style import label_axes

MOST_POINTS = 1000
_LARGEST = 1e290  # Matplotlib's own arithmetic overflows near the largest float
_DAY = 86_400
_CALENDAR = -62_135_596_800, 253_402_300_799  # the years 1 to 9999, which are all that Matplotlib has


@dataclass(frozen=True)
class TimeAxis:
    """Times are plain numbers or, for dates, seconds since 1970."""

    title: str
    dated: bool = False

    def places(self, times: Floats) -> Any:
        """What to plot them at."""
        return (times * 1e6).round().astype("datetime64[us]") if self.dated else times

    def finish(self, ax: Axes, times: Floats, title: str, y: str = "") -> None:
        """Label a panel that spans these times."""
        label_axes(ax, title, "" if self.dated else self.title, y)
        plain_numbers(ax.yaxis)
        low, high = times.min(), times.max()
        margin = 0.01 * (high - low) or (_DAY if self.dated else max(1, 1e-9 * abs(high)))
        ends = np.array([low - margin, high + margin])
        ax.set_xlim(*self.places(ends.clip(*_CALENDAR) if self.dated else ends))
        if self.dated:
            few_days = high - low < 7 * _DAY and (times % _DAY == 0).all()
            locator = dates.DayLocator() if few_days else dates.AutoDateLocator(minticks=4, maxticks=11)
            ax.xaxis.set_major_locator(locator)
            ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
            ax.xaxis.get_offset_text().set_fontsize(9)
        else:
            ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", steps=[1, 2, 5, 10], integer=_whole(times)))
            plain_numbers(ax.xaxis, grouped=high >= 10_000)  # a year has no comma


def _whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def plain_numbers(axis: Axis, grouped: bool = True) -> None:
    """Each tick says its whole value, with no factor or offset in a corner."""

    def text(value: float, _: object) -> str:
        low, high = axis.get_view_interval()
        if axis.get_scale() == "linear" and abs(value) < 1e-9 * abs(high - low):
            return "0"
        size = max(abs(low), abs(high))
        spelled = f"{value:,.11g}" if grouped else f"{value:.11g}"
        if 5e6 < size < 1e10 and abs(high - low) > 1e6:
            spelled = f"{value / 1e6:,.8g}M"
        elif size >= 1e10 and abs(high - low) > 1e-3 * size:
            spelled = f"{value:.5g}"
        return spelled.replace("-", "\N{MINUS SIGN}")

    axis.set_major_formatter(ticker.FuncFormatter(text))
    axis.set_minor_formatter(ticker.NullFormatter())


def drawable(values: Any) -> Floats:
    """With NaN, which leaves a gap, for what is infinite or nearly so."""
    return np.where(np.abs(values) < _LARGEST, values, np.nan)


def line(ax: Axes, x: Any, y: Floats, **look: Any) -> None:
    """A long line keeps the extremes of each stretch. A value between two gaps shows as a dot."""
    y = drawable(y)
    if len(y) > MOST_POINTS:
        x, low, high = _extremes(x, y, y)
        x, y = np.repeat(x, 2), np.column_stack([low, high]).ravel()
    known = np.pad(~np.isnan(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if alone.any():
        look = {"marker": "o", "markersize": 4 if len(y) < 50 else 2, "markevery": alone} | look
    plain: dict[str, Any] = {"linewidth": 1.3, "linestyle": "-"}
    ax.plot(x, y, **plain | look)


def band(ax: Axes, x: Any, lower: Floats, upper: Floats, **look: Any) -> None:
    """Shading with no edge, and none where it is unbounded."""
    lower, upper = drawable(lower), drawable(upper)
    if len(x) > MOST_POINTS:
        x, lower, upper = _extremes(x, lower, upper)
    if np.isnan(upper - lower).all():
        return
    look = {"alpha": 0.2, "linewidth": 12 if len(x) == 1 else 0} | look
    (ax.vlines if len(x) == 1 else ax.fill_between)(x, lower, upper, **look)


def _extremes(x: Any, lower: Floats, upper: Floats) -> tuple[Any, Floats, Floats]:
    starts = np.linspace(0, len(x), MOST_POINTS // 2, endpoint=False).astype(int)
    return x[starts], np.fmin.reduceat(lower, starts), np.fmax.reduceat(upper, starts)


def frame(ax: Axes, *values: Any) -> None:
    """Fit the y axis to these values, and let whatever else was drawn run off it."""
    known = drawable(np.concatenate([np.ravel(each) for each in values]))
    if not np.isnan(known).all():
        low, high = np.nanmin(known), np.nanmax(known)
        margin = max(0.06 * (high - low), 1e-9 * abs(high)) if high > low else 0.05 * abs(high) or 1.0
        ax.set_ylim(low - margin, high + margin)
