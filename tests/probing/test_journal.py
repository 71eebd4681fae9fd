import os
import random
import signal
import time

import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe import store
from hedgeprobe.plants import Network
from hedgeprobe.probing import journal

KINDS = [
    {},
    {"max_step": [0.3, None], "output_limits": [(-3, None), None], "opening": 20, "dt": 0.1},
    {"strategy": "tau-infomax", "tau": np.int64(30), "na": 2, "intercept": True, "solver": "search"},
    {"strategy": "binary", "past": (np.eye(20, 2), np.eye(20, 2))},
]


def start(**options):
    return hp.Experiment(2, [(-1, 1), (0, 2)], seed=3, **options)


def advance(experiment, steps):
    """Brings a new plant to where the log ends, and carries on. Every 13th measurement is missed."""
    plant = Network.random(2, 2)
    for u in experiment.log.u[experiment.log.starts[-1] : -1]:
        plant(u)
    while experiment.n_steps < steps:
        y = plant(experiment.ask())
        experiment.tell(None if experiment.n_steps % 13 == 12 else y)
    return experiment


def assert_same_log(first, second):
    np.testing.assert_array_equal(first.log.u, second.log.u)
    np.testing.assert_array_equal(first.log.y, second.log.y)
    assert first.log.starts == second.log.starts


@pytest.mark.parametrize("options", KINDS)
def test_saving_and_journalling_resume_with_the_same_inputs(options, tmp_path):
    loaded = start(**options)
    for steps in (0, 5, 32, 43, 70):
        advance(loaded, steps)
        if steps % 2:
            loaded.ask()
        loaded.save(tmp_path / "saved")
        loaded = hp.load(tmp_path / "saved")
        journalled = advance(start(**options, state=tmp_path / "journal"), steps)
    unbroken = advance(start(**options), 70)
    for experiment in (loaded, journalled, hp.load(tmp_path / "journal")):
        assert_same_log(experiment, unbroken)
        assert (experiment.ask() == unbroken.ask()).all()


def test_an_unanswered_ask_can_be_answered_after_loading(tmp_path):
    experiment = start()
    u = experiment.ask()
    experiment.save(tmp_path / "state")
    loaded = hp.load(tmp_path / "state")
    loaded.tell([1, 2])
    assert (loaded.log.u[0] == u).all()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_hundred_kills_lose_and_repeat_nothing(tmp_path):
    path, sent, moments = tmp_path / "state", tmp_path / "sent", random.Random(0)
    start(max_step=0.5)
    for _ in range(100):
        ready, announce = os.pipe()
        if not (child := os.fork()):
            try:
                experiment = start(max_step=0.5, state=path)
                with sent.open("a", buffering=1) as file:
                    while True:
                        u = experiment.ask()
                        file.write(f"{experiment.n_steps} {u[0]} {u[1]}\n")
                        experiment.tell(np.sin(experiment.n_steps**2) / 9 + u)
                        os.write(announce, b".")
            finally:
                os._exit(1)
        os.close(announce)
        assert os.read(ready, 1) == b"."
        time.sleep(moments.uniform(0, 0.008))
        os.kill(child, signal.SIGKILL)
        os.close(ready)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL

    survivor, unbroken = hp.load(path), start(max_step=0.5)
    while unbroken.n_steps < survivor.n_steps:
        unbroken.tell(np.sin(unbroken.n_steps**2) / 9 + unbroken.ask())
    assert_same_log(survivor, unbroken)
    steps, *inputs = np.loadtxt(sent).T
    assert set(np.diff(steps)) <= {0, 1}
    assert 100 <= survivor.n_steps in (steps[-1], steps[-1] + 1)
    np.testing.assert_array_equal(
        np.transpose(inputs), np.vstack([unbroken.log.u[:-1], unbroken.ask()])[steps.astype(int)]
    )


def test_max_step_holds_wherever_a_job_died(tmp_path):
    path = tmp_path / "state"
    for died_after in ("ask", "ask_rest"):
        experiment = start(max_step=0.1, strategy="binary", state=path)
        advance(experiment, experiment.n_steps + 20) if died_after == "ask" else None
        sent = getattr(experiment, died_after)()
        for next_call in ("ask", "ask_rest"):
            copy = tmp_path / "copy"
            copy.write_bytes(path.read_bytes())
            u = getattr(start(max_step=0.1, strategy="binary", state=copy), next_call)()
            assert abs(u - sent).max() <= 0.1
            assert abs(u - experiment.log.u[-1]).max() <= 0.1


def test_other_settings_are_refused_and_the_file_is_kept(tmp_path):
    path = tmp_path / "state"
    advance(start(state=path, label="first rig"), 5)
    before = path.read_bytes()
    for options in ({"max_step": 1}, {"strategy": "zero"}, {"label": "second rig"}):
        with pytest.raises(hp.InputError, match=f"started with {next(iter(options))}="):
            start(state=path, **options)
    assert path.read_bytes() == before


def test_of_two_racing_jobs_only_one_carries_on(tmp_path):
    first, second = start(state=tmp_path / "state"), start(state=tmp_path / "state")
    advance(first, 3)
    with pytest.raises(hp.InputError, match="Another job"):
        advance(second, 3)
    with pytest.raises(hp.InputError, match="Another job"):
        second.ask()
    assert_same_log(hp.load(tmp_path / "state"), first)


def test_no_input_goes_out_while_a_sample_is_not_on_disk(tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError("disk full")

    experiment = advance(start(state=tmp_path / "state"), 3)
    with monkeypatch.context() as patch:
        patch.setattr(journal, "write", full_disk)
        with pytest.raises(OSError, match="full"):
            advance(experiment, 4)
        with pytest.raises(OSError, match="full"):
            experiment.ask()
    assert hp.load(tmp_path / "state").n_steps == 3
    experiment.ask()
    assert_same_log(hp.load(tmp_path / "state"), advance(start(), 4))


def test_a_custom_link_must_be_given_again(tmp_path):
    link = np.sinh, np.arcsinh
    advance(start(strategy="joint", link=link), 9).save(tmp_path / "state")
    with pytest.raises(hp.InputError, match="link="):
        hp.load(tmp_path / "state")
    assert hp.load(tmp_path / "state", link=link).n_steps == 9


@pytest.mark.parametrize(
    "change",
    [
        {"rows": 3},
        {"starts": [1]},
        {"steps": -1},
        {"plan": [[0.0]]},
        {"held": [0.0]},
        {"generator": [1]},
        {"phase": 7},
        {"pending": [9.0, 9.0]},
    ],
)
def test_an_inconsistent_position_is_refused(change, tmp_path):
    advance(start(), 9).save(tmp_path / "state")
    with store.writing(tmp_path / "state", "experiment") as file:
        file.put("position", file.get("position") | change)
    for resume in (hp.load, lambda path: start(state=path)):
        with pytest.raises(hp.InputError, match="damaged"):
            resume(tmp_path / "state")
