"""The two conjugate laws of the noise covariance V (Póczos and Lőrincz, JMLR 10, 2009)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.kernels.jit import Floats
from hedgeprobe.posterior.settings import as_positive, as_positive_definite
from hedgeprobe.posterior.student import StudentT
from hedgeprobe.tables.arrays import as_number


@dataclass(frozen=True, eq=False)
class InverseWishart:
    """Noise that may be correlated across outputs: SciPy's `invwishart(df=dof, scale=scale)`.

    `scale` is a number, a diagonal or a matrix. `dof` defaults to the number of outputs plus 2.
    """

    scale: Any = 1.0
    dof: Any = None

    def sized(self, n_outputs: int) -> "InverseWishart":
        """The same law, checked and spelled out for this many outputs."""
        dof = n_outputs + 2 if self.dof is None else as_number(self.dof, "dof", above=n_outputs - 1)
        return InverseWishart(as_positive_definite(self.scale, "scale", n_outputs), dof)

    def after(self, scatter: Floats, n_samples: int) -> "InverseWishart":
        return InverseWishart(self.scale + (scatter + scatter.T) / 2, self.dof + n_samples)

    @property
    def mean(self) -> Floats:
        """The expected covariance, which is infinite with too few degrees of freedom."""
        spare = self.dof - len(self.scale) - 1
        return self.scale / spare if spare > 0 else np.full_like(self.scale, np.inf)

    def log_normaliser(self) -> float:
        size = len(self.scale)
        gammas = sum(math.lgamma((self.dof - i) / 2) for i in range(size))
        return gammas + self.dof / 2 * (size * math.log(2) - float(np.linalg.slogdet(self.scale)[1]))

    def predictive(self, mean: Floats, leverage: float) -> StudentT:
        dof = self.dof + 1 - len(mean)
        return StudentT(mean, (1 + leverage) * self.scale / dof, dof, independent=False)

    def sample(self, size: int, random: np.random.Generator) -> Floats:
        from scipy.stats import invwishart

        return invwishart.rvs(self.dof, self.scale, size, random).reshape(size, *self.scale.shape)


@dataclass(frozen=True, eq=False)
class InverseGamma:
    """Independent noise on each output, whose variance v has density ~ v^(-alpha - 1) exp(-beta / v)."""

    alpha: Any = 3.0
    beta: Any = 2.0

    def sized(self, n_outputs: int) -> "InverseGamma":
        """The same law, checked and spelled out for this many outputs."""
        alpha, beta = as_positive(self.alpha, "alpha", n_outputs), as_positive(self.beta, "beta", n_outputs)
        return InverseGamma(alpha, beta)

    def after(self, scatter: Floats, n_samples: int) -> "InverseGamma":
        return InverseGamma(self.alpha + n_samples / 2, self.beta + np.diag(scatter) / 2)

    @property
    def mean(self) -> Floats:
        """The expected covariance, which is infinite where alpha <= 1."""
        with np.errstate(divide="ignore"):
            return np.diag(self.beta / np.maximum(self.alpha - 1, 0))

    def log_normaliser(self) -> float:
        return sum(map(math.lgamma, self.alpha)) - float(self.alpha @ np.log(self.beta))

    def predictive(self, mean: Floats, leverage: float) -> StudentT:
        scale = np.diag((1 + leverage) * self.beta / self.alpha)
        return StudentT(mean, scale, 2 * self.alpha, independent=True)

    def sample(self, size: int, random: np.random.Generator) -> Floats:
        variances = self.beta / random.gamma(self.alpha, size=(size, len(self.alpha)))
        return variances[:, :, None] * np.eye(len(self.alpha))
