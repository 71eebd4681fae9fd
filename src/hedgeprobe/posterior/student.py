"""The law of the next output."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.tables.arrays import as_number, as_row


@dataclass(frozen=True, eq=False)
class StudentT:
    """A multivariate Student t or, if `independent`, one t per output."""

    mean: Floats
    scale: Floats
    """The scale matrix. The covariance is scale * dof / (dof - 2)."""
    dof: float | Floats
    independent: bool

    def interval(self, level: float = 95) -> tuple[Floats, Floats]:
        """Each output's central interval, with `level` in percent."""
        from scipy.special import stdtrit

        upper_tail = 0.5 + as_number(level, "level, in percent,", above=1, below=100) / 200
        half_width = stdtrit(self.dof, upper_tail) * np.sqrt(np.diag(self.scale))
        return self.mean - half_width, self.mean + half_width

    def logpdf(self, y: Any) -> float:
        """The log density at one vector of outputs."""
        root = np.linalg.cholesky(self.scale)
        squares = np.linalg.solve(root, as_row(y, "y", len(self.mean)) - self.mean) ** 2
        if self.independent:
            dofs = np.broadcast_to(self.dof, squares.shape)
            standard = sum(_log_density(q, dof, 1) for q, dof in zip(squares, dofs, strict=True))
        else:
            standard = _log_density(squares.sum(), float(self.dof), len(squares))
        return float(standard - np.log(np.diag(root)).sum())


def _log_density(square: float, dof: float, size: int) -> float:
    power = (dof + size) / 2
    constant = math.lgamma(power) - math.lgamma(dof / 2) - size / 2 * math.log(dof * math.pi)
    return constant - power * math.log1p(square / dof)
