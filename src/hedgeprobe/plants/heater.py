"""The Temperature Control Lab, a board with two heaters and two thermometers."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from random import Random
from typing import Any

from hedgeprobe.errors import import_extra
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.plants.plant import Plant, RigError
from hedgeprobe.tables.arrays import as_count, as_number

_SIMULATOR_NOISE = 0.043  # the deviation that tclab's simulator adds, in degrees


class TCLab(Plant):
    """Inputs are the heaters' power in percent, and outputs the temperatures in degrees Celsius.

    By default the heaters stay at half power or less, and the temperatures below 50. At `cutoff` degrees
    both heaters are switched off for good, whatever the experiment asks. With `simulated`, the board is the
    `tclab` package's model, which runs as fast as it can.
    """

    n_outputs = 2
    input_limits = ((0.0, 50.0),) * 2
    output_limits = ((None, 50.0),) * 2
    dt: float

    def __init__(
        self, port: str = "", *, simulated: bool = False, dt: float = 5.0, cutoff: float = 65.0, seed: int = 0
    ) -> None:
        self.simulated, self.dt = simulated, as_number(dt, "dt", above=0, below=3600)
        self._cutoff, self._tripped = as_number(cutoff, "cutoff", above=0, below=100), False
        self._random, self._time = Random(as_count(seed, "seed", least=0)), 0.0
        tclab = import_extra("tclab", "tclab")
        with _talking_to_board():
            self._board: Any = tclab.TCLabModel(synced=False) if simulated else tclab.TCLab(port)
        if simulated:
            # The model starts from the wall clock and draws from Python's global generator.
            self._board.tlast, self._board.measurement = 0.0, self._simulated_reading

    def _simulated_reading(self, temperature: float) -> float:
        return self._board.quantize(temperature + self._random.gauss(0, _SIMULATOR_NOISE))

    def apply(self, u: Floats) -> None:
        first, second = (0.0, 0.0) if self._tripped else u
        with _talking_to_board():
            # The firmware reads plain decimals, and would take 5e-05 for 5.
            self._board.Q1(round(float(first), 3))
            self._board.Q2(round(float(second), 3))
        if self.simulated:
            self._time += self.dt
            self._board.update(self._time)

    def measure(self) -> list[float]:
        with _talking_to_board():
            temperatures = [self._board.T1, self._board.T2]
            if max(temperatures) >= self._cutoff and not self._tripped:
                self._tripped = True
                self._board.Q1(0)
                self._board.Q2(0)
                raise RigError(f"A heater reached {max(temperatures):.1f} C, so both were switched off.")
        return temperatures

    def close(self) -> None:
        with _talking_to_board():
            self._board.close()


@contextmanager
def _talking_to_board() -> Iterator[None]:
    """tclab prints to standard output, which is kept for results, and raises several kinds of error."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except RigError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise RigError(f"The TCLab board failed: {error}") from error
