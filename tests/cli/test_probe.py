import json
import os
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest

import hedgeprobe as hp

RIG = """
import sys, time
y = 0.0
with open("sent", "a", buffering=1) as sent:
    for step, line in enumerate(sys.stdin):
        sent.write(line)
        y = 0.8 * y + float(line)
        if step == 20 and sys.argv[1] == "dies":
            sys.exit(1)
        if step < 20 or sys.argv[1] != "mute":
            print(y, flush=True)
"""
LIMITS = ["--input-limits", "-1:3", "--max-step", "0.05", "--out", "log.csv", "--state", "state"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rig.py").write_text(RIG)
    return tmp_path


def rig(behaviour):
    return ["probe", "--command", shlex.join([sys.executable, "-S", "rig.py", behaviour]), *LIMITS]


def assert_ramped_and_logged():
    sent = np.loadtxt("sent")
    assert sent[-1] == 0
    assert abs(sent).max() > 0.1
    assert abs(np.diff(sent, prepend=0)).max() <= 0.05
    steps = pl.read_csv("log.csv").filter(pl.col("step") < pl.col("step").max().over("recording"))
    assert steps["u1"].to_list() == sent.tolist()


def test_a_resumed_simulation_writes_the_same_log(cli, folder):
    network = ["probe", "--plant", "network"]
    settings = ["--seed", 4, "--input-limits", "0:2", "--output-limits", ":9,-9:9,:", "--opening", 20]
    whole = cli(*network, *settings, "--steps", 90, "--out", "whole.csv", "--json")
    cli(*network, *settings, "--steps", 50, "--state", "state")
    rest = cli(*network, "--steps", 90, "--state", "state", "--out", "parts.csv", "--json")
    assert (folder / "whole.csv").read_text() == (folder / "parts.csv").read_text()
    assert json.loads(rest.out) == json.loads(whole.out) | {"new_steps": 40}
    assert json.loads(cli(*network, "--steps", 90, "--state", "state", "--json").out)["new_steps"] == 0
    assert cli(*network, "--steps", 99, "--state", "state", "--seed", 5).code == 2


def test_it_starts_from_a_log_stops_at_an_accuracy_and_saves_a_model(cli):
    network = ["probe", "--plant", "network", "--n-outputs", 1]
    cli(*network, "--steps", 100, "--strategy", "binary", "--out", "first.csv")
    result = cli(
        *network, "--steps", 5000, "--past", "first.csv", "--accuracy", 0.05, "--save", "model", "--json"
    )
    summary = json.loads(result.out)
    assert summary["accuracy_reached"]
    assert summary["steps"] < 5000
    assert hp.load("model").inputs == ["u1", "u2"]


def test_a_program_is_probed_twice_and_left_at_rest(cli):
    assert cli(*rig("works"), "--steps", 30).code == 0
    assert cli(*rig("works"), "--steps", 60).code == 0
    assert_ramped_and_logged()


def test_a_program_that_falls_silent_is_still_ramped(cli):
    result = cli(*rig("mute"), "--steps", 99, "--timeout", 1)
    assert result.code == 1
    assert "did not answer" in result.err
    assert_ramped_and_logged()


def test_a_program_that_dies_is_reported_and_the_samples_are_kept(cli):
    result = cli(*rig("dies"), "--steps", 99)
    assert result.code == 1
    assert "Check the rig" in result.err
    assert pl.read_csv("log.csv")["y1"].count() == 20


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_job_ramps_to_rest(number, folder):
    command = [sys.executable, "-m", "hedgeprobe", *rig("works"), "--steps", "100000", "--dt", "0.005"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        sent = folder / "sent"
        while job.poll() is None and not (sent.exists() and len(sent.read_text().split()) > 30):
            time.sleep(0.02)
        os.killpg(job.pid, number)
        assert job.communicate(timeout=60)[1] == "hedgeprobe: Stopped. The rig was brought to rest.\n"
    assert job.returncode == 128 + number
    assert_ramped_and_logged()
    assert pl.read_csv("log.csv")["y1"].null_count() == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "either"),
        (["--plant", "netwrok"], "network"),
        (["--command", "rig"], "--input-limits"),
        (["--command", "./no-such-rig-program", "--input-limits", "0:1"], "Cannot start"),
        (["--plant", "network", "--input-limits", "0,1"], "ranges"),
        (["--plant", "network", "--max-step", "big"], "numbers"),
        (["--plant", "pendulum", "--input-limits", "0:1"], "2 inputs"),
        (["--plant", "network", "--strategy", "joint-d-optimal"], "entropy"),
        (["--plant", "network", "--state", "rig.py"], "not a hedgeprobe state"),
        (["--plant", "network", "--state", "same", "--out", "same"], "overwrite"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, folder, arguments, cause):
    result = cli("probe", "--steps", 5, *arguments)
    assert result.code == 2
    assert cause in result.err
    assert [path.name for path in folder.iterdir()] == ["rig.py"]
