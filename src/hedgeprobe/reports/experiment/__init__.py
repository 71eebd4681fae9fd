"""Plots and pages of an experiment."""

from hedgeprobe.reports.experiment.plots import plot
from hedgeprobe.reports.experiment.story import report, view

__all__ = ["plot", "report", "view"]
