"""The Hedge rules on raw losses and the posterior, beside river and padasip."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from padasip.filters import FilterRLS
from river.linear_model import BayesianLinearRegression

import hedgeprobe as hp
from benchmarks.peers import river_seconds
from benchmarks.timing import GOAL, Comparison, best_time


def _by_array(new, losses):
    return new().run(losses)


def _by_steps(new, rows):
    rule = new()
    for row in rows:
        rule.update(row)
    return rule


def _rules(random: np.random.Generator, rounds: int, experts: int) -> Iterator[Comparison]:
    forecasts, outcomes = random.random((rounds, experts)), random.random(rounds)
    losses, peer = (forecasts - outcomes[:, None]) ** 2, river_seconds(forecasts, outcomes)
    table, rows = pl.DataFrame(losses), list(losses[:2000])
    for rule in hp.rules.Rule.__subclasses__():
        new, name = partial(rule, experts, **({"rate": 0.1} if rule is hp.rules.Hedge else {})), rule.__name__
        result = _by_array(new, losses)
        np.testing.assert_allclose(result.losses, (result.weights * losses).sum(axis=1))
        for kind, given in ("array", losses), ("table", table):
            run = partial(_by_array, new, given)
            assert np.array_equal(run().losses, result.losses)
            work = f"`rules`, run, {rounds:,} x {experts:,}"
            yield Comparison(work, best_time(run, 9, 0.3), peer, "river", GOAL, case=f"{name}, {kind}")
        if rounds > len(rows):
            run = partial(_by_steps, new, rows)
            assert np.array_equal(run().weights, result.weights[len(rows)])
            times = best_time(run) / len(rows), peer / rounds
            yield Comparison(f"`rules`, step, {experts:,} experts", *times, "river", GOAL, case=name)


def _peer_step(X: np.ndarray, Y: np.ndarray) -> tuple[float, str]:
    """Seconds per sample of the faster peer. Each learns one output, so it takes one learner per output."""
    named = [dict(enumerate(x)) for x in X.tolist()]

    def by_padasip():
        for y in Y.T:
            rls = FilterRLS(X.shape[1], mu=1.0, eps=1e-3, w="zeros")
            for x, value in zip(X, y, strict=True):
                rls.adapt(value, x)

    def by_river():
        for y in Y.T.tolist():
            model = BayesianLinearRegression(alpha=1e-3)
            for x, value in zip(named, y, strict=True):
                model.learn_one(x, value)

    return min((best_time(by_padasip, 3) / len(X), "padasip"), (best_time(by_river, 3) / len(X), "river"))


def _posterior(random, outputs: int, regressors: int, step_target, run_target) -> Iterator[Comparison]:
    X = random.normal(size=(100_000, regressors))
    Y = X @ random.normal(size=(regressors, outputs)) + random.normal(size=(len(X), outputs))
    peer, peer_name = _peer_step(X[: 3000 // outputs], Y[: 3000 // outputs])
    samples = list(zip(X[:10_000], Y[:10_000], strict=True))

    def by_steps():
        posterior = hp.Posterior(regressors, outputs)
        for x, y in samples:
            posterior.update(x, y)
        return posterior

    def by_run(X, Y):
        posterior = hp.Posterior(regressors, outputs)
        posterior.run(X, Y)
        return posterior

    tall, wide = f"{outputs} output{'s' * (outputs > 1)}", f"{regressors} regressors"
    size, table = f"{tall}, {wide}", pl.DataFrame(X)
    for work, case, run, rows, target in (
        (f"`Posterior.update`, {tall}", wide, by_steps, 10_000, step_target),
        (f"`Posterior.run`, {size}, per row", "", partial(by_run, X, Y), len(X), run_target),
        ("`Posterior.run`, table, per row", size, partial(by_run, table, Y), len(X), GOAL),
        ("`Posterior.run`, 200 rows, per row", size, partial(by_run, X[:200], Y[:200]), 200, GOAL),
    ):
        np.testing.assert_allclose(run().mean.T, np.linalg.lstsq(X[:rows], Y[:rows])[0], atol=1e-4)
        yield Comparison(work, best_time(run) / rows, peer, peer_name, target, case=case)


def comparisons() -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    for case in (1, 4, 3, 100), (1, 20, 3, 40), (1, 64, 3, 10), (15, 64, 50, GOAL):
        yield from _posterior(random, *case)
    for size in (100, 10), (100_000, 10), (10_000, 1000):
        yield from _rules(random, *size)
