"""Identified models as python-control systems."""

from collections.abc import Sequence
from typing import Any

from hedgeprobe.errors import import_extra
from hedgeprobe.kernels.jit import Floats


def to_control(
    matrices: Sequence[Floats],
    dt: float | None,
    inputs: list[str],
    outputs: list[str],
    operating_point: object,
) -> Any:
    """A discrete-time StateSpace from (A, B, C, D). Without a sample time, one sample is the unit of time."""
    control = import_extra("control", "control")
    # python-control keeps the dot for naming a subsystem's signals.
    inputs, outputs = ([name.replace(".", "_") for name in names] for names in (inputs, outputs))
    system = control.ss(*matrices, dt or 1.0, inputs=inputs, outputs=outputs)
    system.operating_point = operating_point
    return system
