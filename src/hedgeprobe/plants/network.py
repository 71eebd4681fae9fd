"""The simulated recurrent network of Póczos and Lőrincz (2009)."""

from typing import Any, Self

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.plants.plant import Plant
from hedgeprobe.tables.arrays import as_count, as_matrix, as_number, as_row, require_finite

_BLOCK = 256  # steps of noise drawn at a time


class Network(Plant):
    """r[t+1] = F r[t] + B u[t+1] + e[t+1], from r = 0.

    `noise` gives e, one row per step. Without it, e is normal with the given `variances`, drawn from
    `seed`. After each step, `last_noise` is the e of that step.
    """

    simulated = True
    n_outputs: int

    def __init__(self, F: Any, B: Any, *, noise: Any = None, variances: Any = None, seed: int = 0) -> None:
        self.B = as_matrix(B, "B").copy()
        self.n_outputs, self.n_inputs = self.B.shape
        self.F = as_matrix(F, "F", self.n_outputs).copy()
        if len(self.F) != self.n_outputs:
            raise InputError(f"F must be square, not shape {self.F.shape}.")
        variances = np.ones(self.n_outputs) if variances is None else variances
        self.variances = as_row(variances, "variances", self.n_outputs).copy()
        for name in ("F", "B", "variances"):
            require_finite(getattr(self, name), name)
        if (self.variances < 0).any():
            raise InputError("variances cannot be negative.")
        self.input_limits = [(-1.0, 1.0)] * self.n_inputs
        self.last_noise = np.zeros(self.n_outputs)
        self._outputs = np.zeros(self.n_outputs)
        self._random = np.random.default_rng([as_count(seed, "seed", least=0), 1])
        self._draws_noise = noise is None
        self._noise = iter(() if noise is None else as_matrix(noise, "noise", self.n_outputs).copy())

    @classmethod
    def random(
        cls, n_outputs: int = 3, n_inputs: int = 2, *, factor: float = 0.9, noise: Any = None, seed: int = 0
    ) -> Self:
        """The paper's system: F is factor x a random rotation, B is normal and the variances uniform."""
        size = as_count(n_outputs, "n_outputs", most=2000)
        random = np.random.default_rng([as_count(seed, "seed", least=0), 0])
        rotation, triangle = np.linalg.qr(random.standard_normal((size, size)))
        F = as_number(factor, "factor") * rotation * np.sign(np.diag(triangle))
        B = random.standard_normal((size, as_count(n_inputs, "n_inputs", most=2000)))
        return cls(F, B, noise=noise, variances=random.random(size), seed=seed)

    def apply(self, u: Floats) -> None:
        u = as_row(u, "u", self.n_inputs)
        self.last_noise = self._next_noise()
        self._outputs = self.F.dot(self._outputs) + self.B.dot(u) + self.last_noise

    def measure(self) -> Floats:
        return self._outputs.copy()

    def _next_noise(self) -> Floats:
        noise = next(self._noise, None)
        if noise is not None:
            return noise
        if not self._draws_noise:
            raise InputError("The network has used every row of its noise.")
        self._noise = iter(self._random.standard_normal((_BLOCK, self.n_outputs)) * np.sqrt(self.variances))
        return next(self._noise)
