"""The one-step strategies as a plain NumPy loop, since no package offers them. Also a whole command:

python -m benchmarks.probe_numpy STRATEGY STEPS NETWORK.npz OUT.csv
"""

import sys
from itertools import product

import numpy as np

SCORES = {
    "d-optimal": lambda s, q: s,
    "a-optimal": lambda s, q: q / (1 + s),
    "joint": lambda s, q: (1 + q) / (1 + s),
}
SWITCHES = {"tau-infomax": "noise", "tau-zero": "zero"}
STRATEGIES = (*SCORES, "noise", *SWITCHES, "zero", "uniform", "binary")


def enumeration(name, low, high, n_outputs, random):
    """Scores all corners in one matrix product. The joint rule also scores rest."""
    inputs = [*product(*zip(low, high, strict=True)), *[0 * low] * (name == "joint")]
    candidates = np.hstack([np.zeros((len(inputs), n_outputs)), inputs])

    def choose(covariance, y):
        candidates[:, :n_outputs] = y
        gains = candidates @ covariance
        s = (gains * candidates).sum(axis=1)
        scores = s if name == "d-optimal" else SCORES[name](s, (gains * gains).sum(axis=1))
        return candidates[scores.argmax(), n_outputs:]

    return choose


def search(name, low, high, n_outputs, random):
    """From a random corner, takes the best single flip until none improves."""
    score = SCORES[name]

    def choose(covariance, y):
        u = np.where(random.random(len(low)) > 0.5, high, low)
        x, flips = np.concatenate([y, u]), low + high - 2 * u
        forms = covariance[None] if name == "d-optimal" else np.array([covariance, covariance @ covariance])
        block, slopes = forms[:, n_outputs:, n_outputs:], forms @ x
        values, slopes, own = slopes @ x, slopes[:, n_outputs:], block.diagonal(axis1=1, axis2=2)
        while True:
            flipped = values[:, None] + flips * (2 * slopes + flips * own)
            scores = score(flipped[0], flipped[-1])
            k = scores.argmax()
            if scores[k] <= score(values[0], values[-1]) * (1 + 1e-12):
                break
            u[k], values = low[k] if flips[k] < 0 else high[k], flipped[:, k]
            slopes += flips[k] * block[:, k]
            flips[k] *= -1
        rests = name == "joint" and score(*forms[:, :n_outputs, :n_outputs] @ y @ y) > score(*values)
        return 0 * u if rests else u

    return choose


def least_leverage(low, high, n_outputs):
    """Solves without the limits, and calls a solver only if that breaks them."""

    def choose(covariance, y):
        form, pull = covariance[n_outputs:, n_outputs:], covariance[n_outputs:, :n_outputs] @ y
        u = np.linalg.solve(form, -pull)
        if ((low <= u) & (u <= high)).all():
            return u
        from scipy.optimize import lsq_linear

        root = np.linalg.cholesky(form / form[0, 0]).T
        return lsq_linear(root, root @ u, (low, high), "bvls", tol=1e-14).x

    return choose


def rule(name, low, high, n_outputs, random):
    """A function from the covariance and the last outputs to the next input. Rest is zero."""
    if name in SCORES:
        return (enumeration if len(low) <= 12 else search)(name, low, high, n_outputs, random)
    rest, span = 0 * low, high - low
    return {
        "noise": least_leverage(low, high, n_outputs),
        "zero": lambda covariance, y: rest,
        "uniform": lambda covariance, y: low + span * random.random(len(low)),
        "binary": lambda covariance, y: np.where(random.random(len(low)) < 0.5, low, high),
    }[name]


def probe(strategy, limits, n_outputs, plant, steps):
    """The paper's recursion from a unit prior. Returns the rows [y | u] and the posterior mean."""
    names = ("d-optimal", SWITCHES[strategy]) if strategy in SWITCHES else (strategy, strategy)
    random, size, tau = np.random.default_rng(0), n_outputs + len(limits), steps // 2
    early, late = (rule(name, *limits.T, n_outputs, random) for name in names)
    covariance, mean, scatter = np.eye(size), np.zeros((n_outputs, size)), np.eye(n_outputs)
    rows, y = np.empty((steps, size)), np.zeros(n_outputs)
    for t, x in enumerate(rows):
        u = (early if t < tau else late)(covariance, y)
        x[:n_outputs], x[n_outputs:] = y, u
        y = plant(u)
        gain, residual = covariance @ x, y - mean @ x
        shrink = 1 / (1 + x @ gain)
        mean += shrink * np.outer(residual, gain)
        covariance -= shrink * np.outer(gain, gain)
        scatter += shrink * np.outer(residual, residual)
    return rows, mean


def network(F, B, variances, steps):
    """The paper's plant, with the noise that `hedgeprobe.plants.Network` draws."""
    noise = iter(np.random.default_rng([0, 1]).standard_normal((steps, len(F))) * np.sqrt(variances))
    y = np.zeros(len(F))

    def step(u):
        nonlocal y
        y = F.dot(y) + B.dot(u) + next(noise)
        return y

    return step


def main(strategy, steps, source, out):
    with np.load(source) as saved:
        limits, F, B, variances = (saved[name] for name in ("limits", "F", "B", "variances"))
    rows, _ = probe(strategy, limits, len(F), network(F, B, variances, int(steps)), int(steps))
    np.savetxt(out, rows, "%.17g", ",")


if __name__ == "__main__":
    main(*sys.argv[1:])
