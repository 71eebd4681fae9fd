import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE
from hedgeprobe.plants import Network
from hedgeprobe.probing.settings import STRATEGIES


def options_for(strategy):
    return {"strategy": strategy} | ({"tau": 10} if strategy.startswith("tau") else {})


@pytest.mark.parametrize("strategy", STRATEGIES)
@settings(max_examples=8)
@given(
    low=st.floats(-1e6, 1e6),
    width=st.floats(1e-3, 1e3),
    step=st.floats(0.003, 1.5),
    rest=st.floats(0, 1),
    guarded=st.booleans(),
)
def test_input_limits_and_max_step_are_exact(strategy, low, width, step, rest, guarded):
    low, high, max_step = np.array([low, -0.1]), np.array([low + width, 0.7]), np.array([step * width, 0.1])
    previous = rest = np.clip(low + rest * (high - low), low, high)
    limits = {"max_step": max_step, "rest": rest, "output_limits": [(-30, 30)] if guarded else None}
    experiment = hp.Experiment(1, np.transpose([low, high]), opening=4, **limits, **options_for(strategy))
    plant, random = Network([[0.8]], [[1.0, -2.0]], variances=0.01), np.random.default_rng(0)

    def check(u):
        assert ((low <= u) & (u <= high)).all()
        assert (abs(u - previous) <= max_step).all()

    for t in range(50):
        u = experiment.ask()
        check(u)
        previous = np.clip(random.uniform(low, high), low, high) if t % 17 == 9 else u
        experiment.tell(plant((previous - rest) / (high - low)), applied=previous)
    while (u := experiment.ask_rest()) is not None:
        check(u)
        experiment.tell(None)
        previous = u
    assert (previous == rest).all()


def test_an_applied_input_beyond_the_limits_does_not_drag_the_next_one_out():
    experiment = hp.Experiment(1, [(0, 1)], max_step=0.1)
    experiment.ask()
    experiment.tell(0.0, applied=5.0)
    assert experiment.ask() == [1.0]


def test_rest_defaults_to_the_allowed_input_nearest_zero():
    assert hp.Experiment(1, [(2, 5), (-4, -1), (-1, 1)], "zero").ask().tolist() == [2, -1, 0]


def test_asking_twice_gives_the_same_input_and_telling_needs_an_ask():
    experiment = hp.Experiment(1, [(-1, 1)], "uniform")
    with pytest.raises(hp.InputError, match="ask"):
        experiment.tell(1.0)
    first = experiment.ask()
    expected, first[0] = first.copy(), 99
    assert experiment.ask() == expected
    experiment.tell(1.0)
    with pytest.raises(hp.InputError, match="ask"):
        experiment.tell(1.0)


@pytest.mark.parametrize("strategy", ["auto", "d-optimal"])
def test_a_refused_measurement_changes_nothing(strategy):
    twins = [hp.Experiment(1, [(-1, 1)], strategy) for _ in range(2)]
    plant = FIVE["resonant"].start(60, 0)
    for _ in range(60):
        u = twins[0].ask()
        assert twins[1].ask() == u
        for y, applied in [
            ([1, 2], None),
            ("x", None),
            (np.inf, None),
            (1e200, None),
            (0, np.nan),
            (0, [1, 2]),
        ]:
            with pytest.raises(hp.InputError):
                twins[0].tell(y, applied)
        y = plant(u[0])
        for twin in twins:
            twin.tell(y)


def test_the_log_pairs_each_input_with_the_output_before_it():
    experiment = hp.Experiment(1, [(-1, 1)], "uniform", start=7.0)
    for y in (1.0, None, 3.0):
        experiment.ask()
        experiment.tell(y, applied=len(experiment.log) / 10)
    np.testing.assert_array_equal(experiment.log.y[:, 0], [7, 1, np.nan, 3])
    assert experiment.log.u[:, 0].tolist() == [0.1, 0.2, 0.3, 0.3]
    assert experiment.log.to_polars().columns == ["recording", "step", "u1", "y1"]


def test_the_model_keeps_the_sample_of_delay_and_the_sample_time():
    experiment = hp.Experiment(1, [(-1, 1)], dt=0.5)
    with pytest.raises(hp.InputError, match="empty"):
        _ = experiment.model
    experiment.run(Network([[0.7]], [[2.0]], variances=1e-4), 200)
    assert experiment.model is experiment.model
    assert experiment.model.dt == 0.5
    np.testing.assert_allclose(
        experiment.model.impulse_response(4).mean.ravel(), [0, 2, 1.4, 0.98], atol=0.02
    )


def test_it_stops_at_the_requested_accuracy_and_means_it():
    plant, errors = FIVE["second-order"], []
    for seed in range(6):
        experiment, step = hp.Experiment(1, [(-1, 1)], seed=seed, accuracy=0.01), plant.start(3000, seed)
        while not experiment.done:
            experiment.tell(step(experiment.ask()[0]))
        assert 64 <= experiment.n_steps < 1000
        errors.append(plant.error(experiment.log.u[:-1, 0], experiment.log.y[1:, 0]))
    assert 0.004 < np.sqrt(np.mean(errors)) < 0.015
    rows, history = experiment.error_history(10).T
    assert (rows[-1], history[-1]) == (experiment.n_steps, experiment.error)
    assert history[2] > history[-1]


@pytest.mark.parametrize("strategy", ["auto", "binary"])
def test_it_starts_from_an_earlier_log(strategy):
    first = hp.Experiment(3, [(-1, 1)] * 2, "binary")
    first.run(Network.random(), 300)
    second = hp.Experiment(3, [(-1, 1)] * 2, strategy, past=(first.log.u, first.log.y), max_step=0.1)
    assert second.error == pytest.approx(first.error, rel=0.05)
    assert second.n_steps == 0
    assert abs(second.ask()).max() <= 0.1
    assert hp.Experiment(3, [(-1, 1)] * 2, past=first.log).log.starts == [0, 301]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"input_limits": None}, "required"),
        ({"input_limits": []}, "pairs"),
        ({"input_limits": [(1, 1)]}, "below"),
        ({"input_limits": [(0, None)]}, "finite"),
        ({"input_limits": [(0, np.nan)]}, "finite"),
        ({"input_limits": [(0, 1), (2,)]}, "input_limits"),
        ({"input_limits": [("a", "b")]}, "numbers"),
        ({"input_limits": [(0, 1)] * 65}, "limit is 64"),
        ({"n_outputs": 0}, "n_outputs"),
        ({"n_outputs": 201}, "at most 200"),
        ({"strategy": "d-optmal"}, "d-optimal"),
        ({"strategy": "tau-zero"}, "tau"),
        ({"strategy": "zero", "tau": 3}, "tau"),
        ({"strategy": "joint", "solver": "signs"}, "signs"),
        ({"strategy": "joint", "na": 10**9}, "limit"),
        ({"na": 2}, "one-step"),
        ({"max_stp": 1}, "max_step"),
        ({"max_step": 0}, "positive"),
        ({"max_step": np.nan}, "positive"),
        ({"max_step": 1e-9}, "cross"),
        ({"max_step": [1, 2]}, "one per input"),
        ({"rest": 3}, "rest"),
        ({"output_limits": [(1, 0)]}, "below"),
        ({"output_limits": [(0, np.nan)]}, "below"),
        ({"output_limits": [(0, 1)] * 2}, "one pair per output"),
        ({"risk": 0.9}, "risk"),
        ({"accuracy": 5}, "accuracy"),
        ({"dt": -1}, "dt"),
        ({"seed": -1}, "seed"),
        ({"start": np.inf}, "output"),
        ({"past": ([1, 2], [1])}, "rows"),
        ({"past": 3}, "past"),
    ],
)
def test_bad_settings_name_the_cause(arguments, cause):
    with pytest.raises(hp.InputError, match=cause):
        hp.Experiment(**{"n_outputs": 1, "input_limits": [(-1, 1)]} | arguments)


NOTHING_COMPILES = """
import sys, hedgeprobe as hp

def loaded():
    modules = [module for name, module in sys.modules.items() if name.startswith("hedgeprobe.kernels")]
    return sum(len(getattr(value, "signatures", ())) for module in modules for value in vars(module).values())

def rig(u):  # with gaps, and a load to steer against
    return plant(u + (experiment.n_steps > 150) / 2) if experiment.n_steps % 50 else None

one_step = {"strategy": "joint"}, {"strategy": "binary", "accuracy": 1e-9}
for options in (*one_step, {}, {"output_limits": [(-2, 2)]}):
    experiment = hp.Experiment(1, [(-1, 1)], max_step=0.5, opening=20, **options)
    plant, before = hp.plants.Network([[0.9]], [[1.0]], variances=1e-3), loaded()
    experiment.run(rig, 200)
    assert 0 < before == loaded(), options
"""


def test_nothing_is_compiled_once_the_first_input_has_gone_out():
    subprocess.run([sys.executable, "-c", NOTHING_COMPILES], check=True)
