import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from hedgeprobe.identification import IdentificationWarning, Model

BOTH = pytest.mark.parametrize("orders", [{}, {"na": 2, "nb": 2}], ids=["bank", "fixed"])


def test_updates_reach_the_batch_fit(coupled):
    model = hp.identify(coupled.u[:101], coupled.y[:101], na=2, nb=2)
    for u, y in zip(coupled.u[101:], coupled.y[101:], strict=True):
        model.update(u, y)
    assert_allclose(model.F, hp.identify(coupled.u, coupled.y, na=2, nb=2).F, atol=1e-10)


def test_every_form_of_a_row_teaches_the_same(coupled):
    (u, y), start = (np.round(100 * each) for each in (coupled.u, coupled.y)), 100
    whole = hp.identify(u[:start], y[:start], na=2, nb=2)
    forms = np.asarray, np.ndarray.tolist, tuple, np.atleast_2d, lambda row: row.astype(int)
    models = [copy.deepcopy(whole) for _ in forms]
    whole.update(u[start:], y[start:])
    for form, model in zip(forms, models, strict=True):
        for u_t, y_t in zip(u[start:], y[start:], strict=True):
            model.update(form(u_t), form(y_t))
        for bad in ([1.0, np.inf], [1.0, 1e200], [1.0], [1.0, "x"]):
            with pytest.raises(hp.InputError):
                model.update(u[0], bad)
        assert_array_equal(model.F, whole.F)


@BOTH
def test_it_follows_a_jump_and_a_slow_drift(rig, orders):
    model = hp.identify(*rig.log(400, 0, noise=0.02), **orders)
    model.update(*rig.log(400, 1, gain=-2, noise=0.02))
    assert rig.fit(model, gain=-2) > 93
    u, noise = rig.log(4000, 2, gain=0, noise=0.02)
    model.update(u, rig.respond(u * np.linspace(-2, -4, 4000)) + noise)
    assert rig.fit(model, gain=-4) > 95


def test_a_steady_plant_is_not_mistaken_for_a_drifting_one(rig):
    model = copy.deepcopy(rig.model)
    model.update(*rig.log(4000, 1))
    assert rig.fit(model) > 95


@BOTH
@pytest.mark.parametrize("level", [0.0, 0.7])
@pytest.mark.parametrize("drifted", [False, True])
def test_a_long_quiet_spell_winds_nothing_up(rig, orders, level, drifted):
    u = np.r_[rig.log(1200, 0)[0], np.full(100_000 if orders else 10_000, level)]
    y = rig.respond(u * np.where(drifted & (np.arange(len(u)) < 400), 0.5, 1)) + np.random.default_rng(
        1
    ).normal(0, 0.03, len(u))
    model = hp.identify(u[:400], y[:400], **orders)
    model.update(u[400:1200], y[400:1200])
    size = len(pickle.dumps(model))
    model.update(u[1200:], y[1200:])
    assert len(pickle.dumps(model)) < size + 500
    assert rig.fit(model) > 95


@BOTH
def test_it_starts_from_nothing(rig, orders):
    u, y = rig.log(1000, 3, noise=0.02)
    model = Model(1, 1, **orders)
    assert np.isnan(model.simulate(u[:3])).all()
    with pytest.raises(hp.InputError, match="complete rows"):
        model.step_response()
    model.update(np.zeros(1500), np.zeros(1500))
    for rows in (slice(300), slice(300, 1000)):
        model.update(u[rows], y[rows])
        assert rig.fit(model) > 90


def test_an_input_that_starts_to_move_is_learned(rig):
    (u, y), (other, effect) = rig.log(1500, 0, noise=0.02), rig.log(1200, 1, gain=2, noise=0)
    with pytest.warns(IdentificationWarning):
        model = hp.identify(np.c_[u[:300], np.zeros(300)], y[:300])
    model.update(np.c_[u[300:], other], y[300:] + effect)
    assert_allclose(model.gain, [[7.5, 15]], rtol=0.05)


def test_looking_and_refused_rows_change_nothing(rig):
    (u, y), watched, alone = rig.log(150, 4, gain=2), copy.deepcopy(rig.model), copy.deepcopy(rig.model)
    y[::11] = np.nan
    alone.update(u, y)
    for row in range(150):
        watched.update(u[row], y[row])
        watched.simulate(u[:2])
    for bad in (([1, 2], [1, np.inf]), ([1, 2], 3), ("x", 1), (None, 1)):
        with pytest.raises(hp.InputError):
            watched.update(*bad)
    assert_array_equal(watched.simulate(u), alone.simulate(u))
