import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hedgeprobe as hp
from hedgeprobe.combining.catalogue import RULES
from hedgeprobe.combining.scoring import losses_of, slopes_of
from hedgeprobe.kernels.combining.exponential import decay
from hedgeprobe.kernels.combining.losses import LOSSES
from tests.combining.samples import EVERY_RULE, sample, with_gaps
from tests.naive import combining as naive

NAIVE = {
    "auto": naive.auto,
    "convex": naive.convex,
    "mlpol": naive.MLpol,
    "boa": naive.BOA,
    "fixed_share": naive.FixedShare,
    "ridge": naive.Ridge,
}
ON_RAW_LOSSES = {
    "adahedge": hp.rules.AdaHedge,
    "flipflop": hp.rules.FlipFlop,
    "ftl": hp.rules.FollowTheLeader,
    "hedge": lambda n_experts: hp.rules.Hedge(n_experts, 2.0),
    "restarting_adahedge": hp.rules.RestartingAdaHedge,
    "doubling_hedge": hp.rules.DoublingHedge,
    "variable_rate_hedge": hp.rules.VariableRateHedge,
}


def test_every_rule_has_a_reference():
    assert {*NAIVE, *ON_RAW_LOSSES} == set(RULES)


@pytest.mark.parametrize("rule", NAIVE)
@pytest.mark.parametrize(("n_experts", "delay"), [(2, 0), (7, 3), (33, 0)])
def test_a_rule_follows_its_formula(rule, n_experts, delay):
    X, y = sample(150, n_experts)
    expected = naive.run(NAIVE[rule](n_experts), X, y, delay)
    assert_allclose(hp.combine(X, y, rule, delay=delay, clip=False).forecast, expected, atol=1e-9)


def test_fixed_share_takes_a_rate_and_a_share():
    X, y = sample()
    expected = naive.run(naive.FixedShare(5, share=0.1, rate=30), X, y)
    assert_allclose(hp.combine(X, y, "fixed_share", rate=30, share=0.1).forecast, expected)


@pytest.mark.parametrize(
    ("name", "gradient"), [(name, use) for name in ON_RAW_LOSSES for use in RULES[name].gradient]
)
def test_a_papers_rule_is_that_rule_on_raw_losses(name, gradient):
    random = np.random.default_rng(0)
    X, y = random.random((3000, 4)), (random.random(3000) < 0.5) * 1.0
    X[1500, 1] = X[1500, 1] if RULES[name].unit_losses else 1e4  # no guard gets in the way
    result = hp.combine(X, y, name, gradient=gradient, **({"rate": 2.0} if name == "hedge" else {}))
    tangent = 2 * (result.forecast - y)[:, None] * (X - result.forecast[:, None])
    run = ON_RAW_LOSSES[name](4).run(tangent if gradient else (X - y[:, None]) ** 2)
    assert_allclose(result.weights, run.weights, atol=1e-7)
    assert not result.flags


def test_a_weight_that_underflowed_recovers():
    X = np.tile([0.0, 1.0], (900, 1))
    weights = hp.combine(X, np.arange(900) >= 300, "hedge", rate=10.0).weights
    assert weights[300, 1] == 0
    assert weights[-1, 1] == 1


def test_boa_does_not_lock_on_to_an_expert_that_began_at_the_mean():
    X, y = sample(300, 3)
    X[0], X[1:, 1] = [0.1, 0.2, 0.3], X[1:, 1] + 0.3
    assert hp.combine(X, y, "boa").weights[30:, 1].max() < 0.2


@pytest.mark.parametrize("loss", LOSSES)
def test_slopes_are_the_losses_derivatives(loss):
    (X, y), quantile = sample(50, 1), 0.3 if loss == "pinball" else 0.5
    rise = losses_of(loss, quantile, X + 1e-7, y) - losses_of(loss, quantile, X - 1e-7, y)
    assert_allclose(slopes_of(loss, quantile, X[:, 0], y), rise[:, 0] / 2e-7, atol=1e-6)


def test_decay_is_the_exponential():
    x = np.linspace(-30, 199, 20_001)
    assert_allclose(decay(x), np.exp(-x), rtol=5e-14)
    assert decay(np.array([0.0, 200, 1e9, np.nan])).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("delay", [0, 4])
def test_intervals_follow_their_formula(delay):
    X, y = sample()
    y[[0, 50]] += 100
    y[80:] += 1000
    result = hp.combine(X, y, "boa", level=80, delay=delay)
    first_scales = np.abs(X - result.forecast[:, None]).max(axis=1)
    expected = naive.interval_radii(np.abs(y - result.forecast), first_scales, 80, delay)
    assert_allclose(result.upper - result.forecast, expected)
    assert_allclose(result.forecast - result.lower, expected)


def test_the_kernels_mean_the_same_without_the_compiler(tmp_path):
    """NumPy checks every index and length, which compiled code does not."""
    X, y = sample(25)
    X = with_gaps(X)
    np.savez(tmp_path / "in.npz", X=X, y=y)
    script = (
        "import numpy as np, hedgeprobe as hp; data = dict(np.load('in.npz')); np.seterr(all='ignore');"
        f"runs = [hp.combine(data['X'], data['y'], level=90, **options) for options in {EVERY_RULE}];"
        "np.save('out.npy', [np.c_[run.upper, run.weights] for run in runs])"
    )
    subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, check=True
    )
    runs = [hp.combine(X, y, level=90, **options) for options in EVERY_RULE]
    assert_allclose(np.load(tmp_path / "out.npy"), [np.c_[run.upper, run.weights] for run in runs], atol=1e-9)


def test_a_fading_boa_keeps_learning_after_its_series_shrinks():
    X, y = sample(2000)
    X[:, 1:] += 0.3
    X[50:], y[50:] = 1e-6 * X[50:], 1e-6 * y[50:]
    expected = naive.run(naive.convex(5), X, y)
    assert_allclose(hp.combine(X, y, "convex").forecast, expected, rtol=1e-6)
