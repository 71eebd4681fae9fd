"""Experiments: the inputs that teach the most about a plant, within its limits."""

from hedgeprobe.probing.experiment import Experiment
from hedgeprobe.probing.guard import OutputLimitError
from hedgeprobe.probing.one_step import objectives
from hedgeprobe.probing.signals import design

__all__ = ["Experiment", "OutputLimitError", "design", "objectives"]
