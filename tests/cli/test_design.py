import json

import polars as pl
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import Network


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_without_a_model_it_writes_a_prbs(cli):
    result = cli("design", "--steps", 31, "--input-limits", "0:10,-2:2", "--out", "signal.csv", "--json")
    assert json.loads(result.out)["ranges"] == {"u1": [0, 10], "u2": [-2, 2]}
    assert pl.read_csv("signal.csv").shape == (31, 2)
    assert "-1:1" in cli("design", "--steps", 31).err


@pytest.mark.parametrize("saved", ["model", "experiment"])
def test_a_planned_signal_keeps_to_what_was_saved(cli, saved):
    experiment = hp.Experiment(1, [(2, 5)], max_step=1)
    experiment.run(Network([[0.9]], [[1.0]], variances=0.01), 200)
    (experiment if saved == "experiment" else experiment.model).save("saved")
    result = cli("design", "saved", "--steps", 100, "--out", "signal.csv")
    signal = pl.read_csv("signal.csv")["u1"]
    assert (signal.min(), signal.max(), len(signal)) == (2, 5, 100)
    assert saved == "model" or signal.diff().abs().max() <= 1
    assert "y1 (predicted)" in result.out
    assert cli("design", "saved", "--steps", 9, "--input-limits", "0:1,0:1").code == 2
    assert cli("design", "saved", "--steps", 9, "--out", "saved").code == 2
