"""The rules of Póczos and Lőrincz (2009), written as they read."""

from itertools import product

import numpy as np
from scipy.optimize import lsq_linear


def objective(rule, covariance, x):
    s, q = x @ covariance @ x, np.sum((covariance @ x) ** 2)
    return {"d-optimal": s, "a-optimal": q / (1 + s), "joint": (1 + q) / (1 + s), "noise": -s}[rule]


def best_input(rule, covariance, before, after, limits):
    """The optimum over the box for x = [before, u, after]."""
    low, high = np.transpose(limits)
    if rule == "noise":
        root = np.linalg.cholesky(covariance).T
        free = root[:, len(before) : len(before) + len(low)]
        known = root @ np.concatenate([before, 0 * low, after])
        return lsq_linear(free, -known, (low, high), method="bvls", tol=1e-14).x
    candidates = [np.array(corner) for corner in product(*limits)]
    if rule == "joint":
        candidates.append(np.clip(0.0, low, high))
    return max(candidates, key=lambda u: objective(rule, covariance, np.concatenate([before, u, after])))
