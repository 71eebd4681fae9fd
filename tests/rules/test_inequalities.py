"""The results of the 2011 and 2014 papers, on random and adversarial losses in [0, 1]."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hedgeprobe import rules

E = math.e
SLACK = 1e-9
RATES = st.sampled_from([1.0, 0.5, 0.1])
PHIS = st.sampled_from([1.2, 1.618, 2.0, 4.0])


def against(rule, rounds):
    """An adversary that always gives the loss to the heaviest expert."""
    rows = []
    for _ in range(rounds):
        rows.append(np.eye(rule.n_experts)[rule.weights.argmax()])
        rule.update(rows[-1])
    return np.array(rows)


@st.composite
def sequences(draw):
    shape = rounds, k = draw(st.integers(1, 1000)), draw(st.sampled_from([2, 3, 5, 20]))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = [
        lambda: random.random(shape),
        lambda: 1.0 * (random.random(shape) < random.random(k)),
        lambda: 1.0 * (random.random(shape) < 0.5),
        lambda: random.random(shape) * random.random((rounds, 1)) ** 8,
        lambda: 1 - np.eye(k)[np.arange(rounds) // random.integers(1, 200) % k],
        lambda: against(rules.AdaHedge(k), rounds),
        lambda: against(rules.RestartingAdaHedge(k), rounds),
        lambda: against(rules.FlipFlop(k), rounds),
        lambda: against(rules.FollowTheLeader(k), rounds),
    ]
    return draw(st.sampled_from(kinds))()


class Facts:
    """The quantities that the bounds are written in, after every round."""

    def __init__(self, losses):
        self.k, self.ln_k = losses.shape[1], math.log(losses.shape[1])
        self.totals = losses.cumsum(axis=0)
        self.best = self.totals.min(axis=1)
        self.ranges = np.ptp(losses, axis=1)
        self.widest = np.maximum.accumulate(self.ranges)
        self.above = np.maximum(losses.max(axis=1).cumsum() - self.best, 0)
        self.below = np.maximum(self.best - losses.min(axis=1).cumsum(), 0)
        self.z = self.widest * self.above * self.below / np.maximum(self.above + self.below, 1e-300)


def at_most(left, right):
    return np.all(left <= right + SLACK)


def segment_bound(segments, phi, ln_k):
    return 2 * ln_k * (phi**segments - 1) / (phi - 1) + segments * (ln_k / (E - 1) + 1 / 8)


@given(sequences(), st.sampled_from([0.1, 1.0, 5.0, 100.0]))
def test_2011_lemma_1_and_hoeffdings_bound(losses, rate):
    run = rules.Hedge(losses.shape[1], rate).run(losses)
    assert run.gaps.min() >= 0
    assert at_most(run.gaps, rate / 8)
    assert at_most(run.regret[-1], run.bound)


@given(sequences(), RATES)
def test_2011_lemmas_2_and_6_and_theorem_3(losses, rate):
    f = Facts(losses)
    run = rules.Hedge(f.k, rate).run(losses)
    assert at_most(run.gaps.cumsum(), (rate * f.best + f.ln_k) / (E - 1))
    assert at_most(run.gaps, (E - 2) * rate * (1 - run.weights.max(axis=1)))
    spent = np.flatnonzero(run.gaps.cumsum() >= (1 / rate + 1 / (E - 1)) * f.ln_k)[:1]
    assert at_most(
        run.regret[spent], np.sqrt(4 / (E - 1) * f.best[spent] * f.ln_k) + f.ln_k / (E - 1) + 1 / 8
    )


@given(sequences(), PHIS)
def test_2011_lemma_4_and_theorem_5(losses, phi):
    f = Facts(losses)
    run = rules.RestartingAdaHedge(f.k, phi).run(losses)
    most_segments = 1 + np.log1p((phi**2 - 1) * f.best / ((E - 1) * f.ln_k)) / (2 * math.log(phi))
    assert at_most(run.regret, segment_bound(run.segments, phi, f.ln_k))
    assert at_most(run.segments, most_segments)
    assert at_most(run.regret, segment_bound(most_segments, phi, f.ln_k))
    assert run.bound == pytest.approx(segment_bound(run.segments[-1], phi, f.ln_k))


@given(sequences())
def test_2011_post_hoc_bound(losses):
    f, run = Facts(losses), rules.Hedge.post_hoc(losses).run(losses)
    assert at_most(run.regret[-1], run.bound)
    assert at_most(run.bound, math.sqrt(2 * f.best[-1] * f.ln_k) + f.ln_k)


def leading_by(lead, k):
    """Losses under which expert 0 leads every other by exactly lead[t] after round t."""
    return np.outer(np.diff(lead, prepend=0), np.arange(k) > 0)


@given(st.floats(0.05, 1), st.floats(0.3, 1), RATES, st.integers(2, 20))
def test_2011_lemma_7(a, beta, rate, k):
    weights = rules.Hedge(k, rate).run(leading_by(a * np.arange(1, 3000) ** beta, k)).weights
    constant = (k - 1) * a ** (-1 / beta) * math.gamma(1 + 1 / beta)
    assert at_most((1 - weights[1:, 0]).sum(), constant * rate ** (-1 / beta))


@pytest.mark.parametrize(("k", "a", "segment"), [(2, 0.5, 3), (2, 0.1, 5), (5, 0.5, 4), (20, 0.5, 5)])
def test_2011_lemma_8(k, a, segment):
    """A hostile opening shorter than tau, followed by a lead of a * rounds, cannot end the segment."""
    rule = rules.RestartingAdaHedge(k)
    tau = math.floor(8 * math.log(k) * 2 ** (segment - 1) - 8 * (E - 2) * (k - 1) / a + 1)
    while rule.rate > 0.5 ** (segment - 1):
        against(rule, 1)
    lead = a * np.arange(1, 3000)
    behind = int(tau * (1 - a) / 2)  # as long as expert 0 can lose and still catch up by tau
    catching_up = np.minimum(np.arange(1, 3000) - 2 * behind, lead)[behind:]
    losses = np.vstack([np.eye(k)[[0] * behind], leading_by(catching_up + behind, k)])
    assert behind > 0
    assert at_most(lead[tau - 1 :], np.diff(losses.cumsum(axis=0)[tau - 1 :, :2]).ravel())
    assert (rule.run(losses.clip(0, 1)).segments == segment).all()


@pytest.mark.parametrize("chances", [(0.2, 0.7), (0.35, 0.4, 0.45, 0.5)])
def test_2011_theorem_9(chances):
    k, a, risk = len(chances), (chances[1] - chances[0]) / 2, 0.05
    ln_k, random = math.log(k), np.random.default_rng(0)
    inner = (k - 1) * (E - 2) / a + math.log(2 * k / (a**2 * risk)) / (4 * a**2) + 1 / 8
    most_segments = 1 + math.ceil(math.log2(inner / ln_k))
    runs = [rules.RestartingAdaHedge(k).run(random.random((3000, k)) < chances) for _ in range(40)]
    assert np.mean([run.segments[-1] > most_segments for run in runs]) <= risk
    assert np.mean([run.regret.max() >= segment_bound(most_segments, 2, ln_k) for run in runs]) <= risk


@given(sequences())
def test_2014_adahedge(losses):
    f = Facts(losses)
    run = rules.AdaHedge(f.k).run(losses)
    gaps, variance = (
        run.gaps.cumsum(),
        (run.weights * (losses - run.losses[:, None]) ** 2).sum(axis=1).cumsum(),
    )
    small, large = f.widest * (4 / 3 * f.ln_k + 2), f.widest * (16 / 3 * f.ln_k + 2)
    assert at_most(run.regret, 2 * gaps)  # Lemma 3
    assert at_most(gaps**2, variance * f.ln_k + (2 / 3 * f.ln_k + 1) * f.widest * gaps)  # Lemma 5
    assert at_most(run.regret, 2 * np.sqrt(variance * f.ln_k) + small)  # Theorem 6
    assert at_most(run.regret, np.sqrt(f.ln_k * (f.ranges**2).cumsum()) + small)  # Corollary 9
    for z in f.z, f.widest * f.below, f.widest * f.above:  # Theorem 8 and Corollary 9
        assert at_most(run.regret, 2 * np.sqrt(z * f.ln_k) + large)
    assert run.bound == pytest.approx(2 * math.sqrt(f.z[-1] * f.ln_k) + large[-1], abs=1e-5)


@given(sequences())
def test_2014_lemma_10(losses):
    f = Facts(losses)
    run = rules.FollowTheLeader(f.k).run(losses)
    changes = ((run.weights > 0) & (f.totals > f.best[:, None])).any(axis=1).cumsum()
    np.testing.assert_allclose(run.regret, run.gaps.cumsum(), atol=SLACK)
    assert at_most(run.regret, f.widest * changes)
    assert run.bound == pytest.approx(f.widest[-1] * changes[-1])


@given(sequences(), PHIS, st.sampled_from([0.5, 1.243, 3.0]))
def test_2014_theorem_15(losses, phi, alpha):
    f = Facts(losses)
    run, leader = rules.FlipFlop(f.k, phi, alpha).run(losses), rules.FollowTheLeader(f.k).run(losses)
    c = phi / (phi - 1) + phi / alpha + 2
    first = (phi * alpha / (phi - 1) + 2 * alpha + 1) * leader.regret + f.widest * (phi / (phi - 1) + 2)
    second = c * np.sqrt(f.z * f.ln_k) + c * f.widest * ((c + 2 / 3) * f.ln_k + f.ln_k**0.5 + 1) + f.widest
    assert at_most(run.regret, np.minimum(first, second))
    assert run.bound == pytest.approx(min(first[-1], second[-1]), abs=1e-5)


@given(sequences())
def test_2014_corollary_16(losses):
    f = Facts(losses)
    regret, leader = rules.FlipFlop(f.k).run(losses).regret, rules.FollowTheLeader(f.k).run(losses).regret
    assert at_most(regret, 5.64 * leader + 3.73 * f.widest)
    constant = 35.53 * f.ln_k + 5.64 * f.ln_k**0.5 + 6.64
    assert at_most(regret, 5.64 * np.sqrt(f.z * f.ln_k) + f.widest * constant)
