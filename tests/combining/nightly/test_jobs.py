"""The nightly job as a process: on the command line, killed, and racing."""

import json
import multiprocessing
import os
import subprocess
import sys
import time

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import hedgeprobe as hp

KEYS = {"time": "day", "series": "shop"}


def test_two_nights_on_the_command_line(cli, history, state, tmp_path):
    tonight, out = tmp_path / "tonight.csv", tmp_path / "out.csv"
    command = ["combine", tonight, "--time", "day", "--series", "shop", "--state", state, "--out", out]
    history[:100].write_csv(tonight)
    assert "100 issued" in cli(*command, "--window", 10).out
    history.write_csv(tonight)
    summary = json.loads(cli(*command, "--json").out)
    assert (summary["issued"], summary["repeated"], summary["skipped"]) == (69, 30, 70)
    written = pl.read_csv(out, infer_schema_length=None)["forecast"]
    assert written[:70].is_null().all()
    assert_allclose(written[70:], hp.combine(history, **KEYS).forecast[70:])


@pytest.mark.parametrize(
    ("flags", "message"), [([], "--state needs --time"), (["--time", "day", "--target", "sales"], "sales")]
)
def test_a_refused_first_night_leaves_no_state(cli, history, state, tmp_path, flags, message):
    history.write_csv(tmp_path / "tonight.csv")
    result = cli("combine", tmp_path / "tonight.csv", "--state", state, *flags)
    assert result.code == 2
    assert message in result.err
    assert not state.exists()


def test_output_that_cannot_be_delivered_leaves_the_state_as_it_was(history, state):
    def full_disk(night):
        raise OSError("no space")

    hp.nightly(history[:100], state, **KEYS)
    with pytest.raises(OSError, match="no space"):
        hp.nightly(history, state, deliver=full_disk, **KEYS)
    assert hp.nightly(history, state, **KEYS).changes.issued == 69


def long_history():
    values = dict(zip("yab", np.random.default_rng(0).normal(size=(3, 3000)), strict=True))
    return {"day": np.arange(3000), **values}


def work_through(state, first, done):
    """Nights of two rows each, starting from the last one that may not have been saved."""
    import pandas as pd

    table = pd.DataFrame(long_history())
    for start in range(first, len(table), 2):
        done.value = start
        hp.nightly(table[start : start + 2], state, time="day", window=5000)


def kill_repeatedly(state):
    """Runs in a fresh process with no threads, from which forking is safe and quick."""
    import pandas as pd

    fork, random = multiprocessing.get_context("fork"), np.random.default_rng(1)
    hp.nightly(pd.DataFrame(long_history())[:2], state, time="day", window=5000)
    done = fork.RawValue("q", 0)
    for _ in range(100):
        jobs = [fork.Process(target=work_through, args=(state, done.value, done)) for _ in range(2)]
        for job in jobs:
            job.start()
        for job in jobs:
            time.sleep(random.uniform(0, 0.06))
            job.kill()
            job.join()
            assert job.exitcode in (0, -9)
    assert done.value > 20


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_racing_jobs_killed_at_random_lose_and_repeat_nothing(state):
    subprocess.run([sys.executable, __file__, state], check=True)
    table = pl.DataFrame(long_history())
    night = hp.nightly(table, state, time="day")
    assert night.changes.repeated > 20
    assert night.changes.repeated + night.changes.outcomes == len(table)
    assert_allclose(night.forecast, hp.combine(table, time="day").forecast, atol=1e-12)


if __name__ == "__main__":
    kill_repeatedly(sys.argv[1])
