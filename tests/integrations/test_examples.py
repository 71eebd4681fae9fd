import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import hedgeprobe as hp


def run(name):
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "examples" / name)))


def test_the_future_is_forecast_from_its_own_series_and_horizon():
    example = run("statsforecast_future.py")
    assert len(example.scored) == 12 * 7
    assert (example.scored["lower"] < example.scored["upper"]).all()
    assert example.rmse["forecast"] < example.rmse["plain mean"]

    past = example.backtest.query("unique_id == 'shop 3'").groupby("cutoff").nth(4)
    future = example.scored.query("unique_id == 'shop 3'").iloc[[4]]
    rows = np.vstack([table[example.result.experts] for table in (past, future)])
    assert hp.combine(rows, np.r_[past["y"], np.nan]).forecast[-1] == future["forecast"].item()


def test_the_loop_that_was_designed_on_the_model_controls_the_rig():
    example = run("closed_loop.py")
    assert abs(example.plant.dcgain() - 2) < 0.05
    assert abs(example.final_error) < 0.05
    assert example.overshoot < 0.1
    assert example.settling < example.alone["SettlingTime"] / 3
