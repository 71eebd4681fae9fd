"""Checks that every rule in `hp.rules` gets without being listed."""

import inspect
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hedgeprobe as hp

LOSSES = np.random.default_rng(1).random((200, 3))
LOSSES.flags.writeable = False


@pytest.fixture(params=hp.rules.Rule.__subclasses__(), ids=lambda rule: rule.__name__)
def make(request):
    rule = request.param
    return partial(rule, rate=0.5) if "rate" in inspect.signature(rule).parameters else rule


def test_steps_and_arrays_agree_exactly(make):
    run, rule = make(3).run(LOSSES), make(3)
    for t, row in enumerate(LOSSES):
        assert rule.weights.tolist() == run.weights[t].tolist()
        assert rule.rate == run.rates[t]
        assert rule.update(row) == run.losses[t]
        assert rule.regret == run.regret[t]
    assert rule.bound == run.bound


def test_a_run_carries_on_from_the_last(make):
    rule = make(3)
    pieces = [rule.run(piece).regret for piece in (LOSSES[:70], [], LOSSES[70:])]
    assert np.concatenate(pieces).tolist() == make(3).run(LOSSES).regret.tolist()


def test_regret_is_the_loss_paid_less_the_best_total(make):
    run = make(3).run(LOSSES)
    np.testing.assert_allclose(run.losses, (run.weights * LOSSES).sum(axis=1))
    np.testing.assert_allclose(
        run.regret, run.losses.cumsum() - LOSSES.cumsum(axis=0).min(axis=1), atol=1e-11
    )


def test_reading_the_weights_changes_nothing(make):
    rule = make(3)
    rule.weights[:] = 7
    assert rule.run(LOSSES).losses.tolist() == make(3).run(LOSSES).losses.tolist()


def test_a_later_row_never_changes_earlier_weights(make):
    changed = LOSSES.copy()
    changed[100:] = 1 - changed[100:]
    assert make(3).run(changed).weights[:101].tolist() == make(3).run(LOSSES).weights[:101].tolist()


@pytest.mark.parametrize(
    "bad", [[0, np.nan, 0], [0, np.inf, 0], [0, 0], [0, "x", 0], [0, None, 0], [0, 1j, 0]]
)
def test_a_refusal_leaves_the_rule_as_it_was(make, bad):
    rule = make(3)
    with pytest.raises(hp.InputError):
        rule.update(bad)
    with pytest.raises(hp.InputError):
        rule.run([[1, 0, 0], bad])
    assert rule.run(LOSSES).regret.tolist() == make(3).run(LOSSES).regret.tolist()


def test_one_expert_has_all_the_weight_and_no_regret(make):
    run = make(1).run(LOSSES[:, 0])
    assert (run.weights == 1).all()
    assert (run.regret == 0).all()
    assert (run.segments == 1).all()


def test_tied_experts_share_evenly(make):
    weights = make(3).run(LOSSES[:, [0, 1, 0]]).weights
    assert weights[:, 0].tolist() == weights[:, 2].tolist()
    assert make(2).run(np.zeros((50, 2))).weights.tolist() == [[0.5, 0.5]] * 50


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_a_table_in_gives_a_table_of_weights(make, kind):
    weights = make(3).run(kind(dict(zip("abc", LOSSES.T, strict=True)))).weights
    assert isinstance(weights, kind)
    assert weights["c"].to_list() == make(3).run(LOSSES).weights[:, 2].tolist()
