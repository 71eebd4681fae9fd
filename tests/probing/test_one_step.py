from itertools import islice

import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import Network
from hedgeprobe.probing import objectives
from tests.naive.interrogation import best_input, objective

LIMITS = [(-1.0, 2.0), (-3.0, 0.5), (0.5, 1.5), (-1.0, 1.0)]
RULES = ["d-optimal", "a-optimal", "joint", "noise"]


def walk(experiment, plant, steps, na=1, nb=1, intercept=False, link=lambda y: y):
    """Yields each input with the covariance and the known regressors that it was chosen from."""
    outputs = [np.zeros(plant.n_outputs)] * na
    inputs = [experiment.settings.inputs.rest] * nb
    for _ in range(steps):
        before = np.concatenate([[], *outputs[len(outputs) - na :], *inputs[len(inputs) - nb + 1 :]])
        u = experiment.ask()
        yield u, experiment.posterior.covariance, before, np.ones(int(intercept))
        outputs.append(link(plant(u)))
        inputs.append(u)
        experiment.tell(outputs[-1])


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    ("na", "nb", "intercept"), [(1, 1, False), (2, 3, False), (2, 3, True), (0, 1, True)]
)
def test_each_rule_finds_the_optimum(rule, na, nb, intercept):
    experiment = hp.Experiment(2, LIMITS, rule, na=na, nb=nb, intercept=intercept, prior_precision=0.1)
    for u, covariance, before, after in walk(experiment, Network.random(2, 4), 40, na, nb, intercept):
        best = best_input(rule, covariance, before, after, LIMITS)
        ours, theirs = (objective(rule, covariance, np.r_[before, each, after]) for each in (u, best))
        assert ours == pytest.approx(theirs, rel=1e-8, abs=1e-12)


@pytest.mark.parametrize(("nb", "intercept"), [(1, False), (2, False), (1, True)])
def test_the_noise_rule_finds_a_minimum_inside_the_box(nb, intercept):
    limits, inside = [(-3, 4)] * 3, 0
    experiment = hp.Experiment(2, limits, "tau-infomax", tau=9, nb=nb, intercept=intercept)
    steps = walk(experiment, Network.random(2, 3), 30, nb=nb, intercept=intercept)
    for u, covariance, before, after in islice(steps, 9, None):
        np.testing.assert_allclose(u, best_input("noise", covariance, before, after, limits), atol=1e-6)
        inside += ((u > -3) & (u < 4) & (u != 0)).all()
    assert inside > 10


def test_the_noise_rule_solves_the_box_problem_where_clipping_does_not():
    limits, clipping_lost = [(-0.3, 0.3)] * 6, 0
    experiment = hp.Experiment(4, limits, "tau-infomax", tau=7)
    for step, (u, covariance, before, _) in enumerate(walk(experiment, Network.random(4, 6), 40)):
        assert step >= 7 or (abs(u) == 0.3).all()
        if step >= 7:
            np.testing.assert_allclose(u, best_input("noise", covariance, before, [], limits), atol=1e-7)
            clipped = np.clip(-np.linalg.solve(covariance[4:, 4:], covariance[4:, :4] @ before), -0.3, 0.3)
            clipping_lost += not np.allclose(u, clipped, atol=1e-3)
    assert clipping_lost > 3


@pytest.mark.parametrize(
    ("rule", "solver"), [("d-optimal", "search"), ("a-optimal", "search"), ("d-optimal", "signs")]
)
def test_local_solvers_end_at_a_local_optimum(rule, solver):
    experiment = hp.Experiment(3, [(-2, 2)] * 14, rule, solver=solver)
    for u, covariance, before, _ in walk(experiment, Network.random(3, 14), 30):
        x = np.r_[before, u]
        assert (abs(u) == 2).all()
        if solver == "signs":
            assert ((covariance @ x)[3:] * u >= -1e-9).all()
        else:
            flips = [objective(rule, covariance, x - 2 * x * row) for row in np.eye(17)[3:]]
            assert max(flips) <= objective(rule, covariance, x) * (1 + 1e-8)


@pytest.mark.parametrize(("rule", "expected"), [("d-optimal", -1), ("a-optimal", -1), ("noise", 1)])
def test_a_worked_example(rule, expected):
    precision = [[3, -1, 1], [-1, 2, 1], [1, 1, 6]]
    experiment = hp.Experiment(2, [(-1, 1)], rule, prior_precision=precision, start=[0.5, 2])
    assert experiment.ask() == [expected]
    values = objectives(experiment.posterior, [[0.5, 2, -1], [0.5, 2, 0], [0.5, 2, 1]])
    np.testing.assert_allclose(values["d-optimal"], [4.728260870, 3.684782609, 3.076086957], atol=1e-9)
    np.testing.assert_allclose(values["a-optimal"], [0.804801584, 0.757288409, 0.656115942], atol=1e-9)
    np.testing.assert_allclose(values["joint"], [0.979374639, 0.970745486, 0.901449275], atol=1e-9)


def test_residual_and_leverage_come_from_before_the_update():
    experiment, plant = hp.Experiment(2, LIMITS, "uniform"), Network.random(2, 4)
    y = np.zeros(2)
    for _ in range(12):
        x = np.r_[y, experiment.ask()]
        mean, covariance = experiment.posterior.mean, experiment.posterior.covariance
        y = plant(x[2:])
        experiment.tell(y)
        np.testing.assert_allclose(experiment.residual, y - mean @ x, atol=1e-9)
        assert experiment.leverage == pytest.approx(x @ covariance @ x)


def test_a_link_recovers_a_saturating_network():
    F, B = np.array([[0.5, -0.3], [0.2, 0.4]]), np.array([[0.8], [-0.5]])
    experiment, y = hp.Experiment(2, [(-1, 1)], "d-optimal", link="tanh"), np.zeros(2)
    noise = np.random.default_rng(0).normal(0, 0.01, (300, 2))
    for row in noise:
        y = np.tanh(F @ y + B @ experiment.ask() + row)
        experiment.tell(y)
    np.testing.assert_allclose(experiment.posterior.mean, np.hstack([F, B]), atol=0.02)
    experiment.ask()
    with pytest.raises(hp.InputError, match="tanh"):
        experiment.tell([2.0, 0.0])
    assert len(experiment.log) == 301


def test_schedules_and_baselines():
    def inputs(strategy, **options):
        experiment = hp.Experiment(2, LIMITS, strategy, **options)
        experiment.run(Network.random(2, 4), 200)
        return experiment.log.u[:-1]

    low, high = np.transpose(LIMITS)
    assert (inputs("zero") == [0, 0, 0.5, 0]).all()
    switched = inputs("tau-zero", tau=20)
    assert (switched[:20] == inputs("d-optimal")[:20]).all()
    assert (switched[20:] == [0, 0, 0.5, 0]).all()
    binary = inputs("binary")
    assert ((binary == low) | (binary == high)).all()
    np.testing.assert_allclose((binary == high).mean(axis=0), 0.5, atol=0.12)
    np.testing.assert_allclose(inputs("uniform").std(axis=0), (high - low) / 12**0.5, rtol=0.15)


def test_a_missed_measurement_skips_the_steps_that_need_it():
    experiment, plant = hp.Experiment(2, LIMITS, "d-optimal", na=2), Network.random(2, 4)
    for step in range(20):
        y = plant(experiment.ask())
        experiment.tell([y[0], np.nan] if step == 8 else y)
    assert experiment.posterior.n_samples == 17
    assert np.isfinite(experiment.posterior.mean).all()


def test_joint_d_optimality_is_refused_with_the_reason():
    with pytest.raises(hp.InputError, match="minus infinity"):
        hp.Experiment(1, [(-1, 1)], "joint-d-optimal")
