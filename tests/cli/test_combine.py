import io
import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import hedgeprobe as hp
from tests.combining.samples import sample


@pytest.fixture
def table():
    X, y = sample(80, 3)
    keys = {"shop": ["007", "7"] * 40, "day": np.datetime64("2024-01-01") + np.arange(80)[::-1] // 2}
    return pl.DataFrame(keys | {"load": y, "arima": X[:, 0], "ets": X[:, 1], "[b]net": X[:, 2]})


@pytest.fixture
def run(cli, table, tmp_path):
    def run(*options, data=table):
        data.write_csv(tmp_path / "in.csv")
        return cli(
            "combine", tmp_path / "in.csv", "--target", "load", "--time", "day", "--series", "shop", *options
        )

    return run


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--rule boa --loss absolute --delay 2 --no-gradient",
            {"rule": "boa", "loss": "absolute", "delay": 2, "gradient": False},
        ),
        (
            "--level 80,95 --horizon 3 --experts ets,arima",
            {"level": [80, 95], "horizon": 3, "experts": ["ets", "arima"]},
        ),
        (
            "--quantiles 0.1,0.9 --no-clip --no-guard",
            {"quantiles": [0.1, 0.9], "clip": False, "guard": False},
        ),
        ("--rule fixed-share --rate 3 --share 0.1", {"rule": "fixed_share", "rate": 3, "share": 0.1}),
    ],
)
def test_the_output_has_the_librarys_numbers_in_the_inputs_order(run, table, tmp_path, flags, options):
    assert run("--out", tmp_path / "out.csv", "--weights", *flags.split()).code == 0
    written = pl.read_csv(tmp_path / "out.csv", schema_overrides={"shop": pl.String}, try_parse_dates=True)
    assert written.equals(
        hp.combine(table, target="load", time="day", series="shop", **options).to_table(True)
    )


def test_it_prints_each_experts_error_beside_the_means(run, table):
    result, shown = hp.combine(table, target="load", series="shop"), run("--hindsight", "--level", 90)
    figures = {line.split("  ")[0]: line.split()[-2] for line in shown.out.splitlines()[1:8]}
    expected = {"combination": result.score, "mean": result.scores["mean"]} | result.expert_scores
    assert figures.items() >= {name: f"{score:.6g}" for name, score in expected.items()}.items()
    assert figures["best fixed mix in hindsight"] == f"{result.scores['best_convex']:.6g}"
    assert "The 90% intervals hold" in shown.out


def test_absurd_values_are_reported(run, table):
    shown = run("--json", data=table.with_columns(table["ets"].clone().scatter(9, 1e6)))
    assert json.loads(shown.out)["flags"] == [{"row": 9, "expert": "ets", "value": 1e6}]
    assert "the forecast of 'ets' in data row 10" in shown.err


def test_the_table_can_go_to_standard_output_alone(run):
    shown = run("--out", "-")
    assert pl.read_csv(io.StringIO(shown.out)).columns == ["shop", "day", "forecast", "flagged"]
    assert "RMSE" in shown.err


def test_with_no_outcomes_there_is_nothing_to_score(run, table):
    assert "nothing to score" in run(data=table.with_columns(load=None)).out


def test_naming_the_experts_passes_over_junk_but_not_horizons(run, table, tmp_path):
    table = table.with_columns(horizon=3, zip=pl.Series(["1 day", *["12"] * 79]))
    assert run(data=table).code == 2
    assert run("--experts", "ets,arima", "--out", tmp_path / "out.csv", data=table).code == 0
    expected = hp.combine(table, target="load", series="shop", experts=["ets", "arima"], horizon=3)
    assert_array_equal(pl.read_csv(tmp_path / "out.csv")["forecast"], expected.forecast)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rule ada", "Unknown rule"),
        ("--experts arma", "Did you mean 'arima'"),
        ("--level ninety", "takes numbers"),
        ("--weights", "needs --out"),
        ("--horizon 0", "at least 1"),
    ],
)
def test_bad_options_exit_with_a_message(run, flags, message):
    shown = run(*flags.split())
    assert (shown.code, shown.out) == (2, "")
    assert message in shown.err


def test_of_very_many_experts_only_the_best_are_printed(run, table):
    wide = table.with_columns(**{f"far{k}": pl.col("load") + 100 + k for k in range(300)})
    out = run(data=wide).out
    assert "far196 " in out
    assert "far197 " not in out
    assert "the best 200 of 303 experts" in out
