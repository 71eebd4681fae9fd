"""Independent component analysis: splits mixed signals, such as a system's noise, into their sources."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.kernels.rotations import diagonalise
from hedgeprobe.tables.arrays import as_floats, as_matrix, require_finite
from hedgeprobe.tables.frames import is_table, table_like

MOST_SIGNALS = 40
_SWEEPS = 500
_BLOCK = 4096  # rows whose pairwise products are held at once


@dataclass(frozen=True, repr=False)
class Separation:
    """signals = mean + sources @ mixing.T, where the sources have unit variance.

    Independence fixes neither order nor sign. The least Gaussian source comes first, and each is signed so
    that its largest mixing coefficient is positive.
    """

    sources: Any
    """(samples, sources), NaN where a sample was missing."""
    mixing: Floats
    demixing: Floats
    mean: Floats
    kurtosis: Floats
    """Each source's excess kurtosis, which is 0 for a Gaussian."""
    identifiable: bool
    """False if the search did not settle or two sources look Gaussian, since any rotation of those fits as
    well. A heuristic: "looks Gaussian" is a kurtosis within four standard errors of zero."""

    def __repr__(self) -> str:
        kurtosis = ", ".join(f"{value:.3g}" for value in self.kurtosis)
        return f"Separation(kurtosis=[{kurtosis}], identifiable={self.identifiable})"


def separate_sources(signals: Any) -> Separation:
    """JADE (Cardoso and Souloumiac, 1993): whiten, then rotate to diagonalise the fourth-order cumulants.

    Time runs down the rows, and rows with a missing value are left out of the fit. On the result of
    `recover_noise` this is the controlled ARX-ICA of Póczos and Lőrincz (2009).
    """
    values = as_matrix(signals, "signals")
    complete = _complete_rows(values)
    mean = complete.mean(axis=0)
    white, whitening = _whiten(complete - mean)
    rotation = np.eye(len(mean))
    settled = diagonalise(_cumulant_matrices(white), rotation, _SWEEPS)

    kurtosis = np.square(np.square(white @ rotation.T)).mean(axis=0) - 3
    order = np.argsort(-np.abs(kurtosis), kind="stable")
    demixing = rotation[order] @ whitening
    mixing = np.linalg.inv(demixing)
    signs = np.sign(mixing[np.abs(mixing).argmax(axis=0), np.arange(len(mean))])
    demixing, mixing = signs[:, None] * demixing, mixing * signs

    sources = (values - mean) @ demixing.T
    if is_table(signals):
        sources = table_like(signals, {f"source{k + 1}": column for k, column in enumerate(sources.T)})
    gaussian = np.abs(kurtosis) < 4 * np.sqrt(24 / len(white))
    return Separation(sources, mixing, demixing, mean, kurtosis[order], settled and int(gaussian.sum()) < 2)


def amari_distance(demixing: Any, mixing: Any) -> float:
    """How far `demixing @ mixing` is from a scaled permutation: 0 is perfect separation, and 1 the worst."""
    demixing, mixing = as_floats(demixing, "demixing"), as_floats(mixing, "mixing")
    if demixing.ndim != 2 or demixing.shape != mixing.shape[::-1] or len(demixing) < 2:
        raise InputError(
            "demixing and mixing must be (sources, signals) and (signals, sources) for two or more sources, "
            f"not {demixing.shape} and {mixing.shape}."
        )
    require_finite(demixing, "demixing")
    require_finite(mixing, "mixing")
    gains = np.abs(demixing @ mixing)
    peaks = np.concatenate([gains.max(axis=0), gains.max(axis=1)])
    if not peaks.all():
        raise InputError("demixing @ mixing has a row or column of zeros, so a source is lost altogether.")
    leakage = np.concatenate([gains.sum(axis=0), gains.sum(axis=1)]) / peaks - 1
    return float(leakage.mean() / (len(gains) - 1))


def _complete_rows(values: Floats) -> Floats:
    size = values.shape[1]
    if not 1 <= size <= MOST_SIGNALS:
        raise InputError(f"signals has {size:,} columns; 1 to {MOST_SIGNALS} can be separated.")
    missing = np.isnan(values)
    require_finite(np.where(missing, 0.0, values), "signals")
    complete = values[~missing.any(axis=1)]
    if len(complete) <= size:
        raise InputError(f"{size} signals need at least {size + 1} complete rows, not {len(complete)}.")
    constant = np.flatnonzero((complete == complete[0]).all(axis=0))
    if constant.size:
        raise InputError(f"Column {constant[0]} of signals never changes, so it holds no source.")
    return complete


def _whiten(centred: Floats) -> tuple[Floats, Floats]:
    """Uncorrelated samples of unit variance, and the matrix that makes them. Units do not matter."""
    scale = np.abs(centred).max(axis=0)
    basis, spread, directions = np.linalg.svd(centred / scale, full_matrices=False)
    if spread[-1] < 1e-10 * spread[0]:
        raise InputError("One signal is a linear combination of the others. Leave it out.")
    root = np.sqrt(len(centred))
    return root * basis, root * directions / spread[:, None] / scale


def _cumulant_matrices(white: Floats) -> Floats:
    """N[k, l, (i, j)] = mean(z_i z_j z_k z_l) less its Gaussian part, for each unordered pair (i, j)."""
    samples, size = white.shape
    i, j = np.nonzero(np.tri(size))
    moments = np.zeros((len(i), len(i)))
    for start in range(0, samples, _BLOCK):
        block = white[start : start + _BLOCK]
        products = block[:, i] * block[:, j]
        moments += products.T @ products
    square = i == j
    cumulants = moments / samples - np.outer(square, square) - np.diag(1.0 + square)
    matrices = np.empty((size, size, len(i)))
    matrices[i, j] = matrices[j, i] = cumulants * np.sqrt(2.0 - square)  # (i, j) also stands for (j, i)
    return matrices
