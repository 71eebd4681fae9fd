import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import hedgeprobe as hp

COLUMNS = ("--inputs", "heater", "--outputs", "temp")
FIXED = (*COLUMNS, "--na", 1, "--nb", 1, "--nk", 2)


@pytest.fixture
def log(tmp_path):
    rng = np.random.default_rng(0)
    u = rng.choice([0.0, 50.0], 300)
    y = 20 + lfilter([0, 0, 0.1], [1, -0.8], u) + rng.normal(0, 0.01, 300)
    pl.DataFrame({"t": 0.5 * np.arange(300), "heater": u, "temp": y, "remark": "ok"}).write_csv(
        tmp_path / "log.csv"
    )
    return tmp_path / "log.csv"


def test_it_prints_both_fits_and_the_plant(cli, log):
    assert "free-run fit %  one-step fit %" in cli("identify", log, *COLUMNS).out
    assert "heater[t-2]" in cli("identify", log, *FIXED).out
    summary = json.loads(cli("identify", log, log, *COLUMNS, "--time", "t", "--json").out)
    assert (summary["dt"], summary["dead_time"]) == (0.5, [[1.0]])
    assert_allclose(summary["gain"], 0.5, rtol=0.01)


def test_simulate_runs_the_saved_model(cli, log, tmp_path):
    saved, out, table = tmp_path / "oven", tmp_path / "run.csv", pl.read_csv(log)
    assert cli("identify", log, *FIXED, "--save", saved, "--out", tmp_path / "steps.csv").code == 0
    assert pl.read_csv(tmp_path / "steps.csv")["mean"][-1] == pytest.approx(0.5, rel=0.01)
    assert cli("simulate", saved, log, "--out", out).code == 0
    assert_allclose(pl.read_csv(out), hp.load(saved).simulate(table), rtol=1e-15)
    result = cli("simulate", saved, log, "--past", 5, "--level", 90, "--time", "t", "--out", out, "--json")
    assert json.loads(result.out)["free_run_fit"]["temp"] > 99
    assert pl.read_csv(out).columns == ["t", "temp", "temp_lower", "temp_upper"]
    assert pl.read_csv(out)["temp"].is_null().to_list() == [True] * 5 + [False] * 295
    assert "leaves none" in cli("simulate", saved, log, "--past", 300).err
    assert "not a hedgeprobe state" in cli("simulate", log, log).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--inputs", "heatr", "--outputs", "temp"), "Did you mean 'heater'"),
        (("--inputs", "temp", "--outputs", "temp"), "named twice"),
        ((*COLUMNS, "--na", 2, "--nb", "two"), "whole numbers"),
        ((*COLUMNS, "--time", "heater"), "named twice"),
        (("--inputs", "heater", "--outputs", ""), "names no column"),
        ((*COLUMNS, "--link", "tanh"), "fixed orders"),
    ],
)
def test_mistakes_get_a_short_message(cli, log, options, message):
    result = cli("identify", log, *options)
    assert result.code == 2
    assert message in result.err


def test_an_infinite_cell_is_located_and_the_log_is_never_overwritten(cli, log):
    assert "overwrite" in cli("identify", log, *FIXED, "--save", log).err
    log.write_text(log.read_text() + "150,inf,20,ok\n")
    assert "log.csv: heater is inf in data row 301" in cli("identify", log, *FIXED).err


def test_times_of_day_carry_over_midnight(cli, log):
    stamps = [
        f"{(second // 3600) % 24:02}:{second // 60 % 60:02}:{second % 60:02}"
        for second in range(86300, 86900, 2)
    ]
    pl.read_csv(log).with_columns(t=pl.Series(stamps)).write_csv(log)
    assert json.loads(cli("identify", log, *FIXED, "--time", "t", "--json").out)["dt"] == 2


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "more"),
    [
        ("dryer.dat", "1", "2", ()),
        ("dataBenchmark.csv", "uEst", "yEst", ()),
        ("dataBenchmark.mat", "uEst", "yEst", ()),
        ("tclab_sine_test_5min_period.csv", "Q1,Q2", "T1,T2", ("--time", "Time")),
    ],
)
def test_files_as_their_owners_saved_them(cli, real_data, name, inputs, outputs, more):
    result = cli(
        "identify",
        real_data / "systems" / "raw" / name,
        "--inputs",
        inputs,
        "--outputs",
        outputs,
        *more,
        "--json",
    )
    assert min(json.loads(result.out)["held_out_free_run_fit"]) > 55
    assert ("Q2 never moves" in result.err) == bool(more)
