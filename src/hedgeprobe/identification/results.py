"""What a model hands back: bands, responses, and its record on held-out rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.kernels.jit import Floats, Ints


class Band(NamedTuple):
    """An estimate, and the limits of a pointwise band around it."""

    mean: Any
    lower: Any
    upper: Any


class OperatingPoint(NamedTuple):
    """Constant inputs, and the outputs at which the model rests under them."""

    inputs: Floats
    outputs: Floats


class _Table:
    def to_dict(self) -> dict[str, Any]:
        """Columns by name."""
        raise NotImplementedError

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame(self.to_dict(), nan_to_null=True)

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.to_dict())


def _long(
    axis: dict[str, Floats], outputs: list[str], inputs: list[str], values: dict[str, Floats]
) -> dict[str, Any]:
    """One row for each output, input and point of the axis."""
    [(name, points)] = axis.items()
    output, source, point = (index.ravel() for index in np.indices((len(outputs), len(inputs), len(points))))
    keys = {
        "output": np.array(outputs)[output],
        "input": np.array(inputs, dtype=str)[source],
        name: points[point],
    }
    return keys | {key: array[point, output, source] for key, array in values.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Response(_Table):
    """The change in each output after a unit step or pulse in each input, shape (time, outputs, inputs)."""

    time: Floats
    mean: Floats
    lower: Floats
    upper: Floats
    level: float
    outputs: list[str]
    inputs: list[str]

    def to_dict(self) -> dict[str, Any]:
        values = {"mean": self.mean, "lower": self.lower, "upper": self.upper}
        return _long({"time": self.time}, self.outputs, self.inputs, values)

    def __repr__(self) -> str:
        return f"Response({len(self.time):,} samples, {self.inputs} to {self.outputs}, {self.level:g}% band)"


@dataclass(frozen=True, eq=False, repr=False)
class FrequencyResponse(_Table):
    """Arrays have shape (frequency, outputs, inputs)."""

    frequency: Floats
    """In radians per unit of time."""
    response: NDArray[np.complex128]
    magnitude: Band
    phase: Band
    """In degrees, unwrapped."""
    level: float
    outputs: list[str]
    inputs: list[str]

    def to_dict(self) -> dict[str, Any]:
        values = {
            name + suffix: array
            for name, band in (("magnitude", self.magnitude), ("phase", self.phase))
            for suffix, array in zip(("", "_lower", "_upper"), band, strict=True)
        }
        return _long({"frequency": self.frequency}, self.outputs, self.inputs, values)

    def __repr__(self) -> str:
        paths = f"{self.inputs} to {self.outputs}"
        return f"FrequencyResponse({len(self.frequency):,} frequencies, {paths}, {self.level:g}% band)"


@dataclass(frozen=True, eq=False, repr=False)
class ResidualChecks:
    """Tests of the held-out one-step errors. A small p-value says that the model has missed something."""

    autocorrelation: Floats
    """Shape (lags, outputs), from lag 1."""
    input_correlation: Floats
    """With each input at earlier rows, shape (lags, outputs, inputs), from lag 1."""
    limit: float
    """White errors keep 99% of either correlation within this."""
    whiteness_p: Floats
    """Ljung-Box, one per output."""
    independence_p: Floats
    """Of errors and past inputs, shape (outputs, inputs)."""

    @property
    def white(self) -> NDArray[np.bool_]:
        return ~(self.whiteness_p < 0.01)

    @property
    def independent(self) -> NDArray[np.bool_]:
        return ~(self.independence_p < 0.01)

    def __repr__(self) -> str:
        return f"ResidualChecks(white={self.white.tolist()}, independent={self.independent.tolist()})"


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut(_Table):
    """How the model did on rows that it was not fitted to, in the caller's units.

    Fit % = 100 (1 - |measured - model| / |measured - its mean|), one per output.
    """

    free_run_fit: Floats
    """From the inputs alone. Judge a model for simulation or control by this."""
    one_step_fit: Floats
    """With the measured outputs up to the row before. High even for a poor model of a slow plant."""
    error_quantiles: Floats
    """Of the free run's absolute error, at 0, 0.5, ..., 100%."""
    rows: Ints
    """Which of the fitted rows the arrays below hold: the last few thousand that were held out."""
    starts: Ints
    """Where in these arrays a free run starts again from measured rows."""
    u: Floats
    measured: Floats
    simulated: Floats
    predicted: Floats
    outputs: list[str]

    def band(self, level: float = 95) -> Band:
        """`simulated`, within the error that it kept to `level` percent of the time."""
        half = self.error_at(level)
        return Band(self.simulated, self.simulated - half, self.simulated + half)

    def error_at(self, level: float) -> Floats:
        levels = np.linspace(0, 100, len(self.error_quantiles))
        return np.array([np.interp(level, levels, column) for column in self.error_quantiles.T])

    def to_dict(self) -> dict[str, Any]:
        parts = (("", self.measured), ("_free_run", self.simulated), ("_one_step", self.predicted))
        named = {name + suffix: array[:, k] for k, name in enumerate(self.outputs) for suffix, array in parts}
        return {"row": self.rows, **named}

    def __repr__(self) -> str:
        fits = zip(self.outputs, self.free_run_fit, self.one_step_fit, strict=True)
        return f"HeldOut({'; '.join(f'{name}: free run {a:.1f}%, one step {b:.1f}%' for name, a, b in fits)})"
