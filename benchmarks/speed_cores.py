"""The Hedge rules on raw losses and the posterior, beside river and padasip."""

from collections.abc import Iterator

import numpy as np
from padasip.filters import FilterRLS
from river.linear_model import BayesianLinearRegression

import hedgeprobe as hp
from benchmarks.peers import river_seconds
from benchmarks.timing import Comparison, best_time


def _rules(random: np.random.Generator) -> Iterator[Comparison]:
    for rounds, experts in (100_000, 10), (10_000, 1_000):
        forecasts, outcomes = random.random((rounds, experts)), random.random(rounds)
        losses, peer = (forecasts - outcomes[:, None]) ** 2, river_seconds(forecasts, outcomes)
        for rule in hp.rules.Rule.__subclasses__():
            settings = {"rate": 0.1} if rule is hp.rules.Hedge else {}

            def run(rule=rule, settings=settings, losses=losses):
                return rule(losses.shape[1], **settings).run(losses)

            result = run()
            np.testing.assert_allclose(result.losses, (result.weights * losses).sum(axis=1))
            target = 50 if rule is hp.rules.AdaHedge and experts == 10 else None
            yield Comparison(
                f"`rules.{rule.__name__}.run`, {rounds:,} x {experts:,}",
                best_time(run),
                peer,
                "river",
                target,
            )
        if experts == 10:
            rule, rows = hp.rules.AdaHedge(experts), list(losses)
            ours = best_time(lambda rule=rule, rows=rows: [rule.update(row) for row in rows])
            yield Comparison("`rules.AdaHedge.update`, 10 experts", ours / rounds, peer / rounds, "river")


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

    def by_array():
        posterior = hp.Posterior(regressors, outputs)
        posterior.run(X, Y)
        return posterior

    size = f"{outputs} output{'s' * (outputs > 1)}, {regressors} regressors"
    for name, work, rows, target in (
        ("update", by_steps, 10_000, step_target),
        ("run", by_array, len(X), run_target),
    ):
        np.testing.assert_allclose(work().mean.T, np.linalg.lstsq(X[:rows], Y[:rows])[0], atol=1e-5)
        yield Comparison(
            f"`Posterior.{name}`, {size}, per sample", best_time(work) / rows, peer, peer_name, target
        )


def comparisons() -> Iterator[Comparison]:
    random = np.random.default_rng(0)
    for case in (1, 4, 3, 100), (1, 20, 3, 40), (1, 64, 3, 10), (15, 64, 50, None):
        yield from _posterior(random, *case)
    yield from _rules(random)
