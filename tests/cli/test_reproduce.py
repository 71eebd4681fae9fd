import json

import polars as pl
import pytest

from hedgeprobe.papers import STUDIES


def test_writes_the_page_the_figure_and_its_numbers(cli, tmp_path):
    folder = tmp_path / "new" / "results"
    run = cli("reproduce", "2014", "--out", folder)
    headline = "4 of 5 published claims reproduce (1 failed, 0 inconclusive)."
    assert (run.code, run.out.splitlines()[-1]) == (0, headline)
    assert {path.name for path in folder.iterdir()} == {
        "2014-deterministic.csv",
        "2014-deterministic.png",
        "reproduction.html",
    }
    page = (folder / "reproduction.html").read_text(encoding="utf-8")
    assert headline in page
    assert "Experiment 1 (31.67) is within 0.05 of 19.84" in page
    final = pl.read_csv(folder / "2014-deterministic.csv").filter(round=1000, curve="Follow the Leader")
    assert final["mean"].to_list() == [499.75, 0.5, 0.5, 0.5]


def test_json_holds_each_claim_and_its_checks(cli, tmp_path):
    claims = json.loads(cli("reproduce", "objective", "--out", tmp_path, "--json").out)["claims"]
    assert [claim["verdict"] for claim in claims] == ["holds", "fails", "fails"]
    assert "best input (0.5)" in claims[2]["checks"][0]["text"]


def test_a_mistyped_name_gets_a_suggestion_and_makes_no_folder(cli, tmp_path):
    run = cli("reproduce", "pendulm", "--out", tmp_path / "results")
    assert run.code == 2
    assert "Did you mean 'pendulum'?" in run.err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("below", ["", "deeper"])
def test_a_file_in_the_way_is_refused_before_any_work(cli, tmp_path, below):
    (tmp_path / "taken").write_text("mine")
    run = cli("reproduce", "no such experiment", "--out", tmp_path / "taken" / below)
    assert run.code == 2
    assert "no folder" in run.err


def test_the_help_names_every_experiment(cli):
    assert ", ".join(STUDIES) in " ".join(cli("reproduce", "--help").out.split())
