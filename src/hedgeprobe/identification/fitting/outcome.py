"""What a fit hands to a model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.records.signals import Signals
from hedgeprobe.identification.results import HeldOut
from hedgeprobe.kernels.jit import Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """All of it stays as it is while the model goes on learning."""

    signals: Signals
    held_out: HeldOut
    unexcited: NDArray[np.bool_]
    """The inputs whose effect the record cannot show."""
    notes: list[str]
    fixed: bool
    """Whether the caller gave the orders."""
    aligner: Member | None
    """If the recordings' operating points differed, the linear model that tells a new one's."""
    sample: Floats
    """With fixed orders, the last rows of the log, on which longer lags can check the bands."""
