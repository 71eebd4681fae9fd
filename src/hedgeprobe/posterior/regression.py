"""Bayesian linear regression with several outputs, one sample at a time."""

import math
from typing import Any, NamedTuple

import numpy as np

from hedgeprobe.errors import InputError, unknown
from hedgeprobe.kernels import posterior as kernel
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.posterior.noise import InverseGamma, InverseWishart
from hedgeprobe.posterior.settings import as_positive_definite
from hedgeprobe.posterior.student import StudentT
from hedgeprobe.tables.arrays import as_count, as_floats, as_matrix, as_row, require_finite
from hedgeprobe.tables.frames import as_frame, is_table, table_like

MAX_REGRESSORS = 4_000
MAX_OUTPUTS = 1_000
NOISE_PRIORS = {"inverse-wishart": InverseWishart(), "inverse-gamma": InverseGamma()}

Noise = InverseWishart | InverseGamma


class Innovations(NamedTuple):
    """What each sample looked like before it was learned."""

    residuals: Any
    """y - M x, with shape (T, n_outputs). A table if the outputs were one."""
    leverages: Floats
    """s = x' P x, with shape (T,). A residual's covariance is (1 + s) times the noise's."""


class Posterior:
    """The posterior of A and V in y = A x + e, with e ~ N(0, V).

    Given V, A is matrix normal: Cov(A[i, j], A[k, l]) = V[i, k] P[j, l], where P is the inverse of
    `precision`. `prior_precision` is a number, a diagonal or a matrix, in the regressors' own units.
    `noise` is "inverse-wishart", "inverse-gamma", or one of those laws with its own parameters.
    From Póczos and Lőrincz, "Identification of Recurrent Neural Networks by Bayesian Interrogation
    Techniques", JMLR 10 (2009).

    >>> posterior = Posterior(n_regressors=1, prior_precision=1.0)
    >>> posterior.update([1.0], 3.0)
    >>> posterior.mean
    array([[1.5]])
    """

    def __init__(
        self,
        n_regressors: int,
        n_outputs: int = 1,
        prior_precision: Any = 1e-3,
        *,
        prior_mean: Any = None,
        noise: str | Noise = "inverse-wishart",
    ) -> None:
        self.n_regressors = m = as_count(n_regressors, "n_regressors", most=MAX_REGRESSORS)
        self.n_outputs = d = as_count(n_outputs, "n_outputs", most=MAX_OUTPUTS)
        law = NOISE_PRIORS.get(noise) if isinstance(noise, str) else noise
        if not isinstance(law, Noise):
            raise unknown("noise prior", noise, NOISE_PRIORS)
        self._prior_noise = law.sized(d)

        root = np.linalg.cholesky(as_positive_definite(prior_precision, "prior_precision", m)).T
        unit_factor = root / np.diag(root)[:, None]
        targets = np.zeros((m, d)) if prior_mean is None else unit_factor @ self._as_mean(prior_mean).T
        self.state = kernel.new_state(unit_factor, np.diag(root) ** 2, targets)
        """The array that kernels update in place; `hedgeprobe.kernels.posterior` gives its layout."""
        self._row = kernel.new_row(self.state)
        self._prior_log_det = self.log_det_precision

    def _as_mean(self, values: Any) -> Floats:
        mean = as_matrix(np.atleast_2d(as_floats(values, "prior_mean")), "prior_mean", self.n_regressors)
        if len(mean) != self.n_outputs:
            raise InputError(f"prior_mean must have one row per output: {self.n_outputs}, not {len(mean)}.")
        require_finite(mean, "prior_mean")
        return mean

    def update(self, x: Any, y: Any) -> None:
        """Learn from one sample."""
        x, y = as_row(x, "x", self.n_regressors), as_row(y, "y", self.n_outputs)
        if math.isnan(kernel.update(self.state, self._row, x, y)):
            raise _refusal(x=x, y=y)

    def run(self, X: Any, Y: Any) -> Innovations:
        """Learn from one sample per row."""
        xs, ys = as_matrix(X, "X", self.n_regressors), as_matrix(Y, "Y", self.n_outputs)
        if len(xs) != len(ys):
            raise InputError(f"X has {len(xs)} rows and Y has {len(ys)}; they must match.")
        residuals, leverages = np.empty_like(ys), np.empty(len(ys))
        if not kernel.run(self.state, self._row, xs, ys, residuals, leverages):
            raise _refusal(X=xs, Y=ys)
        if is_table(Y):
            residuals = table_like(Y, dict(zip(as_frame(Y).columns, residuals.T, strict=True)))
        return Innovations(residuals, leverages)

    @property
    def n_samples(self) -> int:
        return int(self.state[0, kernel.SAMPLES])

    @property
    def mean(self) -> Floats:
        """The expected A, with shape (n_outputs, n_regressors)."""
        _, _, targets, _ = kernel.parts(self.state)
        return self._solved(targets.T.copy())

    @property
    def precision(self) -> Floats:
        """K: the prior precision plus the sum of x x'."""
        unit_factor, inverse_pivots, _, _ = kernel.parts(self.state)
        return unit_factor.T / inverse_pivots @ unit_factor

    @property
    def covariance_root(self) -> Floats:
        """A triangular S with S' S = `covariance`."""
        _, inverse_pivots, _, _ = kernel.parts(self.state)
        return self._solved(np.diag(np.sqrt(inverse_pivots)))

    @property
    def covariance(self) -> Floats:
        """P, the inverse of `precision`: the covariance of a row of A per unit of noise variance."""
        root = self.covariance_root
        return root.T @ root

    @property
    def log_det_precision(self) -> float:
        _, inverse_pivots, _, _ = kernel.parts(self.state)
        return -float(np.log(inverse_pivots).sum())

    @property
    def noise(self) -> Noise:
        """The posterior of V. Its `mean` is the expected noise covariance."""
        *_, scatter = kernel.parts(self.state)
        return self._prior_noise.after(scatter, self.n_samples)

    @property
    def log_evidence(self) -> float:
        """The log density of all outputs so far, given their regressors, under the prior."""
        volume = self._prior_log_det - self.log_det_precision - self.n_samples * math.log(2 * math.pi)
        return self.n_outputs / 2 * volume + self.noise.log_normaliser() - self._prior_noise.log_normaliser()

    def predictive(self, x: Any) -> StudentT:
        """The law of the outputs at one row of regressors."""
        m, row = self.n_regressors, kernel.new_row(self.state)
        row[:m] = as_row(x, "x", m)
        if not (abs(row) <= kernel.LARGEST).all():
            raise _refusal(x=row)
        leverage = kernel.eliminate_row(self.state, row)
        return self.noise.predictive(0.0 - row[m : m + self.n_outputs], leverage)

    def sample(self, size: int = 1, seed: Any = None) -> tuple[Floats, Floats]:
        """Draws of A, (size, n_outputs, n_regressors), and of V, (size, n_outputs, n_outputs)."""
        random = np.random.default_rng(seed)
        noise = self.noise.sample(as_count(size, "size"), random)
        normal = random.standard_normal((size, self.n_outputs, self.n_regressors))
        return self.mean + np.linalg.cholesky(noise) @ normal @ self.covariance_root, noise

    def _solved(self, rows: Floats) -> Floats:
        kernel.back_substitute_rows(self.state, rows)
        return rows

    def __repr__(self) -> str:
        sizes = f"n_regressors={self.n_regressors}, n_outputs={self.n_outputs}"
        return f"Posterior({sizes}, {self.n_samples:,} samples)"


def _refusal(**arrays: Floats) -> InputError:
    bad = {name: np.argwhere(~(abs(array) <= kernel.LARGEST)) for name, array in arrays.items()}
    name, index = next((name, found[0].tolist()) for name, found in bad.items() if len(found))
    value = arrays[name][tuple(index)]
    return InputError(f"{name}{index} is {value}; it must be finite and at most {kernel.LARGEST:g} in size.")
