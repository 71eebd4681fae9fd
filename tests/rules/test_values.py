import math
from functools import partial

import numpy as np
import pytest

import hedgeprobe as hp
from tests.naive import hedge as naive

rules = hp.rules
LOSSES = [(1, 0, 0.5), (0, 1, 0.25), (1, 0, 0), (0, 0.5, 1), (0.25, 1, 0)]
PAID_2011 = [0.5, 0.583279362, 0.304504342, 0.672733568, 0.482797755]


@pytest.mark.parametrize(
    ("make", "paid"),
    [
        (rules.FollowTheLeader, [0.5, 1, 0, 1, 1]),
        (lambda _: rules.Hedge.post_hoc(LOSSES), [0.5, 0.602351720, 0.300905670, 0.688190675, 0.491142790]),
        (rules.VariableRateHedge, [0.5, 0.465020848, 0.325248741, 0.557454752, 0.434990055]),
        (rules.RestartingAdaHedge, PAID_2011),
        (rules.DoublingHedge, PAID_2011),
        (rules.AdaHedge, [0.5, 0.75, 0.286051764, 0.715914346, 0.499218819]),
        (rules.FlipFlop, [0.5, 1, 0.2, 0.815128359, 0.562769181]),
    ],
)
def test_reference_vector(make, paid):
    assert make(3).run(LOSSES).losses == pytest.approx(paid, abs=1e-9)


@pytest.mark.parametrize("n_experts", [2, 5, 37])
@pytest.mark.parametrize(
    ("make", "reference"),
    [
        (rules.FollowTheLeader, partial(naive.fixed_rate, rate=math.inf)),
        (partial(rules.Hedge, rate=0.7), partial(naive.fixed_rate, rate=0.7)),
        (rules.VariableRateHedge, naive.variable_rate),
        (rules.RestartingAdaHedge, naive.restarting),
        (rules.DoublingHedge, naive.doubling),
        (rules.AdaHedge, naive.adahedge),
        (rules.FlipFlop, naive.flipflop),
    ],
)
def test_matches_the_definition(make, reference, n_experts):
    losses = np.random.default_rng(n_experts).beta(0.3, 0.3, (500, n_experts))
    np.testing.assert_allclose(make(n_experts).run(losses).weights, reference(losses), atol=1e-9)


@pytest.mark.parametrize("make", [rules.AdaHedge, rules.FlipFlop, rules.FollowTheLeader])
@pytest.mark.parametrize("scale", [1e-300, 1e-8, 1e8, 1e290])
def test_scale_and_shifts_do_not_move_the_weights(make, scale):
    random = np.random.default_rng(0)
    losses, shifts = random.random((300, 4)), random.normal(0, 100, (300, 1))
    plain, moved = make(4).run(losses), make(4).run(scale * (losses + shifts))
    np.testing.assert_allclose(moved.weights, plain.weights, atol=1e-9)
    assert moved.bound / scale == pytest.approx(plain.bound)


def test_a_huge_loss_shared_by_all_erases_nothing():
    losses = np.random.default_rng(0).random((50, 3))
    plain, shocked = rules.AdaHedge(3), rules.AdaHedge(3)
    shocked.update([1e200] * 3)
    np.testing.assert_allclose(shocked.run(losses).weights, plain.run(losses).weights)


@pytest.mark.parametrize("make", [rules.AdaHedge, partial(rules.Hedge, rate=1.0)])
def test_an_underflowed_weight_recovers(make):
    rule = make(2)
    rule.run(np.tile([0.0, 1.0], (2000, 1)))
    assert rule.weights.tolist() == [1, 0]
    rule.run(np.tile([1.0, 0.0], (2100, 1)))
    assert rule.weights[1] > 0.999


@pytest.mark.parametrize("make", [rules.RestartingAdaHedge, rules.DoublingHedge, rules.VariableRateHedge])
@pytest.mark.parametrize("loss", [-0.01, 1.01])
def test_the_2011_rules_refuse_losses_outside_the_unit_range(make, loss):
    with pytest.raises(hp.InputError, match=r"losses\[1\].*\[0, 1\]"):
        make(2).update([0.5, loss])


def test_segments_begin_where_the_budget_runs_out():
    losses = np.vstack([[0.5, 0], np.tile([[0, 1], [1, 0]], (500, 1))[:999]])
    run = rules.RestartingAdaHedge(2).run(losses)
    assert (np.flatnonzero(np.diff(run.segments)) + 2).tolist() == [11, 41, 144, 526]
    assert run.rates.tolist() == (0.5 ** (run.segments - 1)).tolist()
    assert run.regret[-1] == pytest.approx(16.022936, abs=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rules.AdaHedge(0),
        lambda: rules.AdaHedge(2.5),
        lambda: rules.AdaHedge(10**12),
        lambda: rules.Hedge(2, rate=0),
        lambda: rules.Hedge(2, rate=math.nan),
        lambda: rules.RestartingAdaHedge(2, phi=1),
        lambda: rules.FlipFlop(2, alpha=-1),
        lambda: rules.Hedge.post_hoc([[2, 0]]),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(hp.InputError):
        make()
