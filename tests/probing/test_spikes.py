import numpy as np
import pytest

import hedgeprobe as hp
from benchmarks.probe_plants import FIVE

STEPS = 250


def probe(added):
    experiment, step = hp.Experiment(1, [(-1, 1)]), FIVE["resonant"].start(STEPS, 0)
    for extra in added:
        experiment.tell(step(experiment.ask()[0]) + extra)
    return experiment


@pytest.mark.parametrize(("at", "size"), [(0, 1e3), (7, 1e3), (30, -1e3), (150, 2), (198, 1e50)])
def test_one_spike_leaves_the_error_alone_and_stays_in_the_log(at, size):
    spiked = probe(size * (np.arange(STEPS) == at))
    assert spiked.error < 1.5 * probe(np.zeros(STEPS)).error
    assert abs(spiked.log.y[at + 1, 0] - size) < 10


@pytest.mark.parametrize("is_hit", [np.arange(STEPS) >= 150, np.random.default_rng(0).random(STEPS) < 0.2])
def test_a_lasting_shift_and_frequent_spikes_are_learned(is_hit):
    assert probe(3.0 * is_hit).error > 2 * probe(np.zeros(STEPS)).error


def test_saving_on_a_spike_changes_nothing(tmp_path):
    experiment = probe(1e3 * (np.arange(151) == 150))
    experiment.save(tmp_path / "state.db")
    loaded, step = hp.load(tmp_path / "state.db"), FIVE["resonant"].start(STEPS, 0)
    for u in experiment.log.u[:-1, 0]:
        step(u)
    for _ in range(30):
        assert loaded.ask() == experiment.ask()
        y = step(loaded.ask()[0])
        loaded.tell(y)
        experiment.tell(y)
    assert loaded.error == experiment.error < 0.05
