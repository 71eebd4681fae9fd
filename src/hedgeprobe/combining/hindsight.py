"""What could only be known afterwards: the best fixed convex mix, and the bound on the regret."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from hedgeprobe.combining.comparison import Scored, scored_blocks
from hedgeprobe.combining.engine import Engine, Issued
from hedgeprobe.combining.panel import Panel
from hedgeprobe.combining.scoring import losses_of, slopes_of
from hedgeprobe.kernels.combining.losses import LEAST_PROBABILITY
from hedgeprobe.kernels.jit import Floats

_NEWTON_STEPS = 50


def _groups(block: Scored) -> Iterator[slice]:
    return (slice(start, end) for start, end in pairwise(block.offsets.tolist()) if end > start)


def best_convex_total(engine: Engine, panel: Panel, issued: Issued) -> float:
    """The summed loss of each group's best fixed shares, as a mean over the quantiles."""
    total, loss = 0.0, engine.settings.loss
    for block in scored_blocks(engine, panel, issued):
        quantile = engine.quantiles[block.level]
        for rows in _groups(block):
            forecasts, outcomes = block.experts[rows], block.outcomes[rows]
            shares = best_shares(loss, quantile, forecasts, outcomes)
            total += losses_of(loss, quantile, (forecasts @ shares)[:, None], outcomes).sum()
    return total / len(engine.quantiles)


def best_shares(loss: str, quantile: float, forecasts: Floats, outcomes: Floats) -> Floats:
    errors = forecasts - outcomes[:, None]
    if loss == "log":
        return _least_log_loss(forecasts, outcomes)
    if loss == "square":
        return _least_squares(errors)
    return _least_pinball(errors / np.abs(outcomes)[:, None] if loss == "percentage" else errors, quantile)


def _by_size(errors: Floats) -> tuple[Floats, Floats]:
    """Each column over its own size, and the smallest size over each: so one wild expert upsets no solver."""
    sizes = np.abs(errors).max(axis=0)
    if not sizes.all():
        return np.zeros_like(errors), (sizes == 0).astype(np.float64)
    return errors / sizes, sizes.min() / sizes


def _least_squares(errors: Floats) -> Floats:
    """A penalty on the shares' sum changes only their scale, so non-negative least squares is exact."""
    from scipy.optimize import nnls

    scaled, worth = _by_size(errors)
    shares = (
        worth * nnls(np.vstack([scaled, worth]), np.r_[np.zeros(len(errors)), 1], maxiter=30 * len(worth))[0]
    )
    return shares / shares.sum()


def _least_pinball(errors: Floats, quantile: float) -> Floats:
    """By the dual linear program, which has one constraint per expert. Its multipliers are the shares."""
    from scipy.optimize import linprog

    scaled, worth = _by_size(errors)
    solution = linprog(
        np.r_[np.zeros(len(errors)), -1],
        A_ub=np.column_stack([-scaled.T, worth]),
        b_ub=np.zeros(len(worth)),
        bounds=[(-quantile, 1 - quantile)] * len(errors) + [(None, None)],
    )
    shares = worth * np.maximum(-solution.ineqlin.marginals, 0)
    return shares / shares.sum()


def _least_log_loss(forecasts: Floats, outcomes: Floats) -> Floats:
    """Damped Newton steps, each a weighted least squares."""

    def total(shares: Floats) -> float:
        return losses_of("log", 0.5, (forecasts @ shares)[:, None], outcomes).sum()

    shares = np.full(forecasts.shape[1], 1 / forecasts.shape[1])
    for _ in range(_NEWTON_STEPS):
        mixed = np.clip(forecasts @ shares, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        goal = _least_squares((forecasts - outcomes[:, None]) / np.sqrt(mixed * (1 - mixed))[:, None])
        better = min((shares + length * (goal - shares) for length in (1, 0.5, 0.1, 0.01)), key=total)
        if not total(better) < total(shares) * (1 - 1e-12):
            break
        shares = better
    return shares


def regret_bound(engine: Engine, panel: Panel, issued: Issued) -> tuple[float | None, str]:
    """The proved bound on the regret, summed over groups, and what it covers or why there is none."""
    settings, name = engine.settings, engine.entry.raw_rule
    if name is None:
        kind = (
            "is a heuristic pool" if engine.entry.guarded else "is not in a form whose bound we have checked"
        )
        return None, f"No regret bound applies: rule {settings.rule!r} {kind}."
    offsets = panel.layout.offsets
    if len(engine.quantiles) > 1:
        return (
            None,
            "No regret bound is stated for several quantiles, which are sorted after they are learned.",
        )
    if (panel.schedule.known != np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))).any():
        return None, "No regret bound applies: some outcomes were not known by the next row."

    from hedgeprobe import rules

    bound, loss, quantile = 0.0, settings.loss, engine.quantiles[0]
    for block in scored_blocks(engine, panel, issued):
        if not block.awake.all():
            return None, "No regret bound is stated: some forecasts are missing."
        if loss == "log" and (np.abs(block.experts - 0.5) > 0.5 - LEAST_PROBABILITY).any():
            return (
                None,
                "No regret bound applies: the log loss is capped at forecasts of 0 or 1.",
            )
        if settings.gradient:
            slopes = slopes_of(loss, quantile, block.combined, block.outcomes)
            losses = slopes[:, None] * (block.experts - block.combined[:, None])
        else:
            losses = losses_of(loss, quantile, block.experts, block.outcomes)
        for rows in _groups(block):
            rule = getattr(rules, name)(engine.n_experts, *([settings.rate] if settings.rate else []))
            bound += rule.run(losses[rows]).bound
    fed = (
        f"the tangent of the {loss} loss at each forecast"
        if settings.gradient
        else f"the experts' {loss} losses"
    )
    rival = "every fixed convex mix, and so every expert" if settings.gradient else "every expert"
    return (
        bound,
        f"{name}'s bound, on {fed}, holds the regret in summed {loss} loss against {rival} to {bound:.6g}.",
    )
