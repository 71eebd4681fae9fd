"""Plots and pages of an identified model."""

from hedgeprobe.reports.model.plots import plot
from hedgeprobe.reports.model.story import report, view

__all__ = ["plot", "report", "view"]
