from dataclasses import replace
from statistics import geometric_mean

import numpy as np
import pytest

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE, binary
from hedgeprobe.kernels.probing.plan import sum_over_time
from hedgeprobe.probing.fit import Fit
from hedgeprobe.probing.limits import InputLimits
from hedgeprobe.probing.search import Problem
from hedgeprobe.probing.surrogate import Surrogate


def probe(step, steps=600, limits=(-1, 1), **options):
    experiment = hp.Experiment(1, [limits], **options)
    for _ in range(steps):
        experiment.tell(step(experiment.ask()[0]))
    return experiment


def share_between(u):
    return np.mean(abs(u[100:]) < 0.95)


@pytest.mark.parametrize("plant", [FIVE["resonant"], FIVE["slow"], replace(FIVE["two-modes"], delay=30)])
def test_planning_beats_binary_input_several_times_over(plant):
    gains = []
    for seed in range(5):
        log, u = probe(plant.start(600, seed), seed=seed).log, binary(600, seed)
        gains.append(plant.error(u, plant.outputs(u, seed)) / plant.error(log.u[:-1, 0], log.y[1:, 0]))
        assert share_between(log.u) < 0.1
    assert geometric_mean(gains) > 4


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e5)])
def test_units_and_offsets_do_not_matter(scale, offset):
    step = FIVE["resonant"].start(300, 0)
    scaled = probe(lambda u: offset + scale * step(u / 500 - 3), 300, (1000, 2000), rest=1500)
    assert scaled.error == pytest.approx(probe(FIVE["resonant"].start(300, 0), 300).error, rel=0.05)


@pytest.mark.parametrize("name", ["second-order", "slow", "resonant"])
@pytest.mark.parametrize("where", ["before", "after"])
def test_a_curved_plant_gets_levels_between_the_limits(name, where):
    step = FIVE[name].start(600, 0)
    curved = (lambda u: step(u**3)) if where == "before" else (lambda u: np.tanh(step(u)))
    u = probe(curved).log.u
    assert share_between(u) > 0.3
    assert np.histogram(u[100:], 5, (-1, 1))[0].min() >= 5


def test_missed_measurements_cost_little_more_than_their_share():
    step, random = FIVE["resonant"].start(600, 0), np.random.default_rng(0)
    gappy = probe(lambda u: step(u) * (np.nan if random.random() < 0.1 else 1))
    assert gappy.error < 2 * probe(FIVE["resonant"].start(600, 0)).error


@pytest.mark.parametrize("kind", ["constant", "noise", "unstable", "integrator", "missing", "exact"])
@pytest.mark.parametrize("output_limits", [None, [(-1e90, 1e90)]])
def test_it_survives_any_plant(kind, output_limits):
    random, y = np.random.default_rng(0), 0.0

    def step(u):
        nonlocal y
        y = {"unstable": 1.5, "integrator": 1.0}.get(kind, 0.5) * y + u
        return {"constant": 3.0, "noise": random.normal(), "missing": None}.get(kind, y)

    experiment = probe(step, 300, output_limits=output_limits)
    assert (abs(experiment.log.u) <= 1).all()
    assert output_limits or experiment.log.u[200:].std() > 0.3
    assert kind not in ("constant", "noise", "missing") or experiment.error > 0.2


def test_the_surrogate_finds_the_lags_and_matches_least_squares():
    plant, u = replace(FIVE["second-order"], delay=20), binary(500, 0)
    y, surrogate = plant.outputs(u, 0), Surrogate(1, InputLimits([(-0.5, 0.5)]))
    surrogate.begin(np.zeros(1))
    for sample in zip(u[:, None], y[:, None], strict=True):
        surrogate.observe(*sample)
    surrogate.begin(np.zeros(1))
    fit, y, t = surrogate.fit(0), y - y[0], np.arange(8, 500)
    assert fit.terms.tolist() == [[0, 0], [1, 1], [1, 2], [2, 20], [2, 21]]
    padded = np.r_[u, np.zeros(21)]
    regressors = np.column_stack([t * 0 + 1, y[t - 1], y[t - 2], padded[t - 20], padded[t - 21]])
    coefficients, [squares], *_ = np.linalg.lstsq(regressors, y[t])
    np.testing.assert_allclose(fit.coefficients, coefficients, atol=1e-9)
    covariance = squares / (len(t) - 5) * np.linalg.inv(regressors.T @ regressors)
    np.testing.assert_allclose(fit.covariance, covariance, rtol=1e-6)


def autoregression(poles):
    """y = the lags of y that give these poles, + 0.5 + u three steps back."""
    terms = [(0, 0), *((1, lag + 1) for lag in range(len(poles))), (2, 3)]
    coefficients = np.r_[0.5, -np.atleast_1d(np.poly(poles)).real[1:], 1.0]
    return Fit(np.array(terms), coefficients, np.eye(len(terms)), 1.0, 100.0, 1)


@pytest.mark.parametrize("radius", [0.3, 0.9989, 0.9991, 1.0, 40.0])
@pytest.mark.parametrize("pairs", [0, 1, 3, 7])
def test_poles_are_drawn_in_only_if_they_lie_outside(radius, pairs):
    upper = np.linspace(1, 0.5, pairs) * np.exp(1j * np.linspace(0.4, 3, pairs))
    poles = np.r_[upper, upper.conj(), -0.7 if pairs else 1]
    expected = autoregression(min(radius, 0.999) * poles).coefficients
    np.testing.assert_allclose(autoregression(radius * poles).stable.coefficients, expected, atol=1e-9)


@pytest.mark.parametrize("poles", [[], [0.9, -0.5, 0.2]])
def test_the_weight_gives_the_change_in_the_impulse_response(poles):
    fit = autoregression(poles)
    change = 1e-7 * np.random.default_rng(0).normal(size=len(fit.terms))
    moved = replace(fit, coefficients=fit.coefficients + change)
    squares = np.sum((moved.impulse(0, 400) - fit.impulse(0, 400)) ** 2)
    assert change @ fit.response.weight @ change / squares == pytest.approx(1, rel=1e-4)


def test_the_quadratic_form_equals_the_sum_over_the_rollout():
    random = np.random.default_rng(0)
    responses, plan = random.normal(size=(2, 7, 3)), random.normal(size=(2, 7))
    regressors = [
        sum(responses[j, t - s] * plan[j, s] for j in (0, 1) for s in range(t + 1)) for t in range(7)
    ]
    flipped = responses[:, ::-1].reshape(14, 3)
    form = flipped @ flipped.T
    sum_over_time(form, 7)
    assert plan.ravel() @ form @ plan.ravel() == pytest.approx(np.sum(np.square(regressors)))


@pytest.mark.parametrize("seed", range(5))
def test_a_plan_keeps_to_every_limit_and_uses_them(seed):
    random = np.random.default_rng(seed)
    root, responses = random.normal(size=(40, 6)), random.normal(size=(1, 2, 20)) * 0.8 ** np.arange(20)
    bounds = np.array([[-1, 0.5, 0.3, 0], [0, 2, np.inf, 0]])
    room = np.ones((2, 1, 20)) * [[[0.5]], [[1.0]]]
    problem = Problem(root @ root.T, random.normal(size=40), bounds, np.zeros((2, 20)), responses, room)
    plan = problem.solve(random.normal(size=(3, 2, 20)))
    outputs = sum(np.convolve(plan[j], responses[0, j])[:20] for j in (0, 1))
    assert (plan >= bounds[:, :1] - 1e-12).all()
    assert (plan <= bounds[:, 1:2] + 1e-12).all()
    assert abs(np.diff(plan[0], prepend=0)).max() <= 0.3 + 1e-12
    assert abs(outputs - 0.25).max() == pytest.approx(0.75)
