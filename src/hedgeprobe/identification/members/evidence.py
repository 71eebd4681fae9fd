"""The conjugate posterior from sums of squares, and priors chosen by their evidence.

The sums are gathered once per set of regressors, in blocks, and kept per fold. Every prior, every subset
of the regressors and every held-out fold is then a small Cholesky factorisation.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri, dtrtrs

from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import Regressors
from hedgeprobe.kernels.jit import Floats, Ints

# Sums of squares are good to about this share of their size.
ROUNDING = 1e-13
# The precision of a coefficient that the data alone should decide, on standardised signals.
VAGUE = 1e-9
# From this many regressors, it pays to derive the sums of most lags from those of the lag before.
WIDE = 30


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums of [x, y]'[x, y] over groups of rows, for regressors x and outputs y."""

    regressors: Regressors
    sums: Floats

    @classmethod
    def gather(cls, regressors: Regressors, log: Floats, n_outputs: int, groups: list[Ints]) -> Self:
        products, width = partial(_products, regressors, log, n_outputs), regressors.size + n_outputs
        sums = np.empty((len(groups), width, width))
        for total, rows in zip(sums, groups, strict=True):
            breaks = np.flatnonzero(np.diff(rows) != 1)
            if not regressors.is_linear or width < WIDE or len(rows) < 4 * len(breaks) + width:
                total[:] = products(rows)
                continue
            # A tap one lag further back sums the same products, but for the ends of each run of rows.
            follows = np.r_[False, (np.diff(regressors.taps, axis=0) == (1, 0)).all(axis=1)]
            heads = np.r_[np.flatnonzero(~follows), len(follows) : width]
            gained, lost = products(rows[np.r_[0, breaks + 1]]), products(rows[np.r_[breaks, -1]])
            total[heads] = known = products(rows, heads)
            for line in np.flatnonzero(follows):
                total[line, 1:] = total[line - 1, :-1] + gained[line, 1:] - lost[line - 1, :-1]
                total[line, heads] = known[:, line]
        return cls(regressors, sums)

    def only(self, regressors: Regressors) -> "Moments":
        """The moments of linear regressors whose taps are among these."""
        place = {tap: index for index, tap in enumerate(map(tuple, self.regressors.taps.tolist()))}
        kept = [place[tap] for tap in map(tuple, regressors.taps.tolist())]
        kept += [self.regressors.constant, *range(self.regressors.size, self.sums.shape[1])]
        return Moments(regressors, self.sums[:, kept][:, :, kept])

    def pooled(self, without: int | None = None) -> "Regression":
        groups = [sums for index, sums in enumerate(self.sums) if index != without]
        return Regression(self.regressors, np.sum(groups, axis=0))


def _products(
    regressors: Regressors, log: Floats, n_outputs: int, rows: Ints, lines: slice | Ints = slice(None)
) -> Floats:
    """Some `lines` of [x, y]'[x, y] over these rows."""
    total = np.zeros((regressors.size + n_outputs,) * 2)[lines]
    for block in regressors.blocks(rows):
        table = regressors.table(log, block, spare=n_outputs)
        table[regressors.size :] = log.take(block, axis=0).T[:n_outputs]
        total += table[lines] @ table.T
    return total


def cholesky(matrix: Floats, damping: float = 0.0) -> Floats:
    """Upper triangular R with R'R = `matrix`, whose diagonal is raised just enough to allow one.

    `damping` raises the diagonal by that share of itself first.
    """
    jitter = ROUNDING
    while jitter < 1:
        raised = matrix.copy()
        raised.ravel()[:: len(matrix) + 1] = matrix.diagonal() * ((1 + damping) * (1 + jitter)) + 1e-30
        factor, failed = dpotrf(raised.T, overwrite_a=True)
        if not failed:
            return factor
        jitter *= 100
    raise np.linalg.LinAlgError("sums of squares are not positive")


def solve_upper(factor: Floats, right: Floats, transposed: bool = False) -> Floats:
    return dtrtrs(factor, right, trans=transposed)[0]


@dataclass(frozen=True, eq=False)
class Regression:
    """One matrix of sums. A prior is a precision matrix in units of the noise's, about zero."""

    regressors: Regressors
    sums: Floats

    @property
    def count(self) -> float:
        return float(self.sums[self.regressors.constant, self.regressors.constant])

    def vague(self) -> Floats:
        return VAGUE * np.eye(self.regressors.size)

    def factorise(self, prior: Floats) -> tuple[Floats, Floats, Floats]:
        """R with R'R the posterior precision, R times the posterior mean, and the residuals' scatter."""
        size = self.regressors.size
        factor = cholesky(self.sums[:size, :size] + prior)
        projected = solve_upper(factor, self.sums[:size, size:], transposed=True)
        scatter = self.sums[size:, size:] - projected.T @ projected
        np.fill_diagonal(scatter, np.maximum(scatter.diagonal(), ROUNDING * max(self.count, 1)))
        return factor, projected, scatter

    def log_evidence(self, prior: Floats, log_det_prior: float) -> float:
        """Up to a constant, with independent noises of unknown size."""
        factor, _, scatter = self.factorise(prior)
        volume = log_det_prior / 2 - np.log(factor.diagonal()).sum()
        return float(len(scatter) * volume - self.count / 2 * np.log(scatter.diagonal()).sum())

    def bic(self, extra: int = 0) -> float:
        """Schwarz's criterion, with `extra` further coefficients per output."""
        scatter = self.factorise(self.vague())[2].diagonal()
        penalty = len(scatter) * (self.regressors.size + extra) * np.log(self.count)
        return float(self.count * np.log(scatter / self.count).sum() + penalty)

    def member(self, name: str, prior: Floats, bounds: Floats | None = None) -> Member:
        factor, projected, scatter = self.factorise(prior)
        coefficients = np.ascontiguousarray(solve_upper(factor, projected).T)
        unconstrained = np.count_nonzero(prior.diagonal() <= VAGUE)
        noise = scatter / max(self.count - unconstrained, 1)
        return Member(
            name, self.regressors, np.arange(len(scatter)), coefficients, factor, noise, self.count, bounds
        )

    def decaying_prior(self, n_outputs: int) -> Floats:
        """The prior of most evidence among those under which coefficients fade and vary smoothly with lag.

        It is the diagonal/correlated kernel of Chen, Ohlsson and Ljung (Automatica 48, 2012), with one
        size, decay and correlation for the outputs' lags and one for the inputs'.
        """
        lags, columns = self.regressors.taps.T
        kind = (columns >= n_outputs).astype(np.int64)
        follows = np.r_[False, columns[1:] == columns[:-1]]
        age = lags - lags[~follows][np.cumsum(~follows) - 1]
        size, index = self.regressors.size, np.arange(len(lags))

        def prior(settings: Floats) -> tuple[Floats, float]:
            log_size, log_decay, warmth = settings.reshape(3, 2)[:, kind]
            deviation = np.exp(np.maximum(2 * log_size - np.exp(log_decay) * age, -20))
            correlation = np.tanh(warmth) * follows
            # Each coefficient, given the one before it, is an independent draw.
            own = 1 / (deviation * np.sqrt(1 - correlation**2))
            before = -(correlation * own)[1:] * deviation[1:] / deviation[:-1]
            precision = np.zeros((size, size))
            precision[index, index] = own**2 + np.r_[before**2, 0]
            precision[index[1:], index[:-1]] = precision[index[:-1], index[1:]] = own[1:] * before
            precision[-1, -1] = VAGUE
            return precision, 2 * float(np.log(own).sum())

        noise = np.sqrt(self.factorise(1e6 * self.vague())[2].diagonal().mean() / self.count)
        start = np.array([np.log(0.3 / noise) / 2, np.log(0.1 / noise) / 2, -2, -2, 0.0, 0.5])
        limits = np.array([[-6, -6, -5, -5, -2, -2], [8, 8, 1, 1, 3, 3]])
        return prior(_climb(lambda settings: self.log_evidence(*prior(settings)), start, limits))[0]

    def sparse_prior(self, rounds: int = 8) -> Floats:
        """A precision for each nonlinear regressor, by MacKay's re-estimation of their relevance."""
        first, size = self.regressors.constant + 1, self.regressors.size
        precisions = np.full(size, VAGUE)
        precisions[:first] = 1e-3 * self.factorise(self.vague())[2].diagonal().mean() / self.count + VAGUE
        precisions[first:] = 1e-3 * self.sums.diagonal()[first:size] + VAGUE
        for _ in range(rounds):
            factor, projected, scatter = self.factorise(np.diag(precisions))
            inverse = dtrtri(factor)[0]
            determined = np.maximum(1 - precisions * np.einsum("ij,ij->i", inverse, inverse), 1e-12)
            strength = ((inverse @ projected) ** 2 * (self.count / scatter.diagonal())).mean(axis=1)
            precisions[first:] = np.clip(determined / (strength + 1e-30), VAGUE, 1e9)[first:]
        return np.diag(precisions)


def _climb(score: Callable[[Floats], float], start: Floats, limits: Floats) -> Floats:
    """Coordinate search for a maximum. Evidence is flat near it, so a coarse search is enough."""
    point, best = start, score(start)
    for stride in (1.0, 0.5):
        for axis in np.eye(len(start)):
            for move in (stride * axis, -stride * axis):
                origin = point
                while (value := score(trial := np.clip(point + move, *limits))) > best + 0.05:
                    point, best = trial, value
                if point is not origin:
                    break
    return point
