from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE, AwkwardRig, TwoByTwo, binary
from hedgeprobe.probing import OutputLimitError
from hedgeprobe.probing.guard import Guard
from hedgeprobe.probing.outlook import student_quantile
from hedgeprobe.probing.search import Problem


def probe(step, steps, limits, **options):
    experiment = hp.Experiment(1, [(-1, 1)], output_limits=[limits], **options)
    for _ in range(steps):
        experiment.tell(step(experiment.ask()[0]))
    return experiment.log.u[-steps - 1 : -1, 0], experiment.log.y[-steps:, 0]


@pytest.mark.parametrize(
    ("plant", "options"),
    [
        (FIVE["resonant"], {}),
        (FIVE["slow"], {"max_step": 0.05}),
        (replace(FIVE["slow"], delay=15), {}),
        (replace(FIVE["two-modes"], deviation=0, sensor_noise=0.05), {}),
        (FIVE["second-order"], {"strategy": "binary"}),
        (FIVE["damped"], {"strategy": "d-optimal", "na": 2, "nb": 2}),
    ],
)
@pytest.mark.parametrize(("gain", "quieter"), [(1, 1), (100, 5)])
def test_outputs_stay_inside_and_come_near_their_limits(plant, options, gain, quieter):
    plant = replace(plant, deviation=plant.deviation / quieter, sensor_noise=plant.sensor_noise / quieter)
    step = plant.start(450, 1)
    _, y = probe(lambda u: 20 + step(gain * u), 450, (18.5, 22), **options)
    assert np.sum((y < 18.5) | (y > 22)) <= 1
    assert abs(y - 20).max() > 0.8


@pytest.mark.parametrize(
    ("name", "limit", "delay", "gain"),
    [("second-order", 1.1, 40, 10), ("resonant", 2.8, 60, 10), ("slow", 2.7, 62, 30), ("damped", 1.5, 60, 2)],
)
def test_the_default_opening_waits_out_a_long_dead_time(name, limit, delay, gain):
    step = replace(FIVE[name], delay=delay).start(500, 0)
    _, y = probe(lambda u: step(gain * u), 500, (-limit, limit))
    assert 0.5 * limit < abs(y).max() < limit


def test_a_quick_answer_from_one_output_does_not_hurry_a_late_one():
    quick, late = FIVE["damped"].start(400, 0), replace(FIVE["second-order"], delay=55).start(400, 1)
    experiment = hp.Experiment(2, [(-1, 1)], output_limits=[(-200, 200), (-1.5, 1.5)])
    experiment.run(lambda u: [quick(100 * u[0]), late(10 * u[0])], 390)
    assert 0.5 < np.nanmax(abs(experiment.log.y[:, 1])) < 1.5


def test_inputs_grow_quickly_once_answered_and_slowly_until_then():
    step, noise = FIVE["damped"].start(200, 0), iter(FIVE["damped"].disturbance(200, 0))
    answered, _ = probe(lambda u: step(100 * u), 200, (-1000, 1000))
    unanswered, _ = probe(lambda u: next(noise), 200, (-1, 1))
    assert abs(answered[:140]).max() == 1
    assert abs(unanswered).max() < 0.05


def test_a_spike_is_a_sample_outside_but_leaves_the_rig_inside():
    step, spikes = FIVE["resonant"].start(400, 0), iter(1e3 * (np.arange(400) == 300))
    u, y = probe(lambda u: step(u) + next(spikes), 400, (-2.5, 2.5))
    assert np.flatnonzero(abs(y) > 2.5).tolist() == [300]
    assert abs(u[302:305]).max() < 0.75 < abs(u[320:]).max()  # halved, and then free again


def test_a_spike_in_the_first_measurement_does_not_stall_the_opening():
    step, spikes = FIVE["damped"].start(300, 0), iter(np.eye(1, 300)[0] * 1.9)
    u, _ = probe(lambda u: step(u) + next(spikes), 300, (-2, 2))
    assert abs(u).max() > 0.3


def test_planning_and_steering_back_never_share_a_step(monkeypatch):
    experiment = hp.Experiment(2, [(-1, 1)] * 2, output_limits=[(-3, 3)] * 2, max_step=0.5, opening=20)
    planned, steered = set(), set()

    def noting(method, steps):
        return lambda *arguments: steps.add(experiment.n_steps) or method(*arguments)

    monkeypatch.setattr(Problem, "solve", noting(Problem.solve, planned))
    monkeypatch.setattr(Guard, "_steer_back", noting(Guard._steer_back, steered))
    experiment.run(TwoByTwo(*list(FIVE.values())[1:]).start(1010, 0), 1000)
    assert len(planned) > 30
    assert any(step % 8 == 0 for step in steered)
    assert not planned & steered


def test_awkward_rigs_rarely_pass_their_limits():
    outside = 0
    for seed in range(7):
        rig = AwkwardRig(seed, 300)
        experiment = hp.Experiment(**rig.settings)
        for _ in range(300):
            experiment.tell(rig(experiment.ask()))
        outside += rig.is_outside(experiment.log.y).sum()
    assert outside <= 10


def test_the_opening_is_gentle_and_an_earlier_log_replaces_it():
    u, y = probe(FIVE["damped"].start(300, 0), 300, (None, 50))
    assert abs(u[:15]).max() < 1e-4
    assert abs(u[200:]).max() == 1
    again, _ = probe(FIVE["damped"].start(300, 1), 20, (None, 50), past=(u[1:], y[:-1]))
    assert abs(again).max() > 0.5
    still, _ = probe(FIVE["damped"].start(300, 1), 20, (None, 50), past=(np.ones(300), y))
    assert abs(still).max() < 1e-2


def test_an_earlier_log_may_have_passed_the_limits():
    plant, u = FIVE["resonant"], binary(300, 0)
    u, y = probe(plant.start(60, 1), 60, (-1, 1), past=(u[1:], plant.outputs(u, 0)[:-1]))
    assert 0.5 < abs(y).max() < 1


def test_it_steers_against_a_load_that_would_carry_the_output_out():
    step, loads = FIVE["slow"].start(700, 0), iter(np.repeat([0, 0.6], [400, 300]))
    u, y = probe(lambda u: step(u + next(loads)), 700, (-2.5, 2.5))
    assert FIVE["slow"].response.sum() * 0.6 > 5
    assert u[450:].mean() < -0.3
    assert np.mean(y[450:] > 2.5) < 0.05


@pytest.mark.parametrize("seed", range(4))
def test_it_steers_against_a_load_within_max_step(seed):
    plant, loads = hp.plants.Network([[0.9]], [[1.0]], variances=1e-3), iter(np.repeat([0, 0.5], 150))
    _, y = probe(lambda u: plant(u + next(loads)), 300, (-2, 2), max_step=0.5, opening=20, seed=seed)
    assert np.mean(abs(y[150:]) > 2) < 0.1  # at rest the load would hold the output at 5


def test_an_output_that_stays_outside_stops_the_experiment_and_keeps_the_samples():
    experiment = hp.Experiment(2, [(-1, 1)], output_limits=[None, (0, 1)])
    for _ in range(25):
        assert abs(experiment.ask()) < 1e-3
        experiment.tell([9.0, 2.0])
    with pytest.raises(OutputLimitError, match="Output 2"):
        experiment.ask()
    assert experiment.n_steps == 25


def test_without_measurements_the_rig_goes_to_rest():
    step, seen = FIVE["resonant"].start(400, 0), iter(np.repeat([1, np.nan, 1], [200, 40, 160]))
    u, y = probe(lambda u: step(u) * next(seen), 400, (-2, 2))
    assert not u[210:240].any()
    assert abs(u[300:]).max() > 0.3
    assert np.nanmax(abs(y)) < 2


@pytest.mark.parametrize("dof", [5, 20, 1000])
def test_the_student_quantile_is_close_and_errs_on_the_safe_side(dof):
    assert 1 <= student_quantile(stats.norm.isf(5e-4), dof) / stats.t.isf(5e-4, dof) < 1.06
