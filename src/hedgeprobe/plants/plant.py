"""What a rig or a simulation must offer in order to be probed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

from hedgeprobe.kernels.jit import Floats

Ranges = Sequence[tuple[float | None, float | None]]


class RigError(RuntimeError):
    """The rig failed, fell silent or sent something that is not a measurement."""


class Plant(ABC):
    """Something to probe. The runner calls `apply`, waits out the sample time, and calls `measure`.

    The attributes are the defaults that the command line gives to the experiment.
    """

    n_outputs: int | None = None
    input_limits: Ranges | None = None
    output_limits: Ranges | None = None
    dt: float | None = None
    #: A simulation is never paced and needs no ramp to rest. The same inputs bring it to the same state.
    simulated: bool = False

    @abstractmethod
    def apply(self, u: Floats) -> None:
        """Set the inputs, and hold them until the next call."""

    @abstractmethod
    def measure(self) -> Any:
        """The outputs now. None or NaN marks a missed measurement."""

    def close(self) -> None:  # noqa: B027 (most plants hold nothing)
        """Release whatever the plant holds."""

    def __call__(self, u: Floats) -> Any:
        """One whole step, with no waiting."""
        self.apply(u)
        return self.measure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class Function(Plant):
    """A Python function that applies its argument to a rig and returns the outputs."""

    def __init__(self, function: Callable[[Floats], Any]) -> None:
        self._function = function
        self._outputs = None

    def apply(self, u: Floats) -> None:
        self._outputs = self._function(u)

    def measure(self) -> Any:
        return self._outputs
