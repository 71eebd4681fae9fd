"""Plots and pages of a combined forecast."""

from hedgeprobe.reports.combination.plots import plot
from hedgeprobe.reports.combination.story import report, view

__all__ = ["plot", "report", "view"]
