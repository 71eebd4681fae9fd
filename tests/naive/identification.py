"""The recurrent model as plain loops, and least squares on the whole regressor matrix."""

import numpy as np


def free_run(F, B, nk, u, constant=0.0, link=lambda value: value, noise=None, start=()):
    """History before the first row is zero. The rows of `start` are taken as measured."""
    y = np.zeros((len(u), F.shape[1]))
    for t in range(len(u)):
        total = constant + (0 if noise is None else noise[t]) + np.zeros(F.shape[1])
        total += sum(F[i] @ y[t - 1 - i] for i in range(len(F)) if t - 1 - i >= 0)
        total += sum(B[j] @ u[t - nk - j] for j in range(len(B)) if t - nk - j >= 0)
        y[t] = start[t] if t < len(start) else link(total)
    return y


def least_squares(u, y, na, nb, nk):
    """F, B and the constant, from the rows that lack nothing."""
    rows = range(max(na, nk + nb - 1), len(y))
    x = np.array(
        [np.r_[y[t - 1 - np.arange(na)].ravel(), u[t - nk - np.arange(nb)].ravel(), 1] for t in rows]
    )
    complete = ~np.isnan(np.hstack([x, y[rows]])).any(axis=1)
    weights, d = np.linalg.lstsq(x[complete], y[rows][complete])[0], y.shape[1]
    F, B = weights[: na * d].reshape(na, d, d), weights[na * d : -1].reshape(nb, u.shape[1], d)
    return F.transpose(0, 2, 1), B.transpose(0, 2, 1), weights[-1]
