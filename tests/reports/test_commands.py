"""--report, and where a report may go."""

import json

import polars as pl
import pytest

import hedgeprobe as hp
from hedgeprobe.reports.page import Page
from tests.reports.reading import read_page

COMMANDS = {
    "combine": "combine data.html --time date --state state.html --out out.csv",
    "identify": "identify data.html --inputs 3 --outputs y --na 1 --nb 1 --save state.html --out out.csv",
    "probe": "probe --plant network --strategy binary --steps 80 --state state.html --out out.csv",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, forecasts):
    monkeypatch.chdir(tmp_path)
    forecasts.write_csv("data.html")
    return tmp_path


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_writes_its_page_beside_clean_json(command, cli, folder):
    run = cli(*COMMANDS[command].split(), "--report", "page.html", "--json")
    assert run.code == 0
    assert json.loads(run.out)
    assert read_page((folder / "page.html").read_text("utf-8")).pictures >= 3


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("path", ["state.html", "out.csv", "nowhere/page.html", "-"])
def test_a_bad_path_is_refused_before_any_work(command, path, cli, folder):
    assert cli(*COMMANDS[command].split(), "--report", path).code == 2
    assert [file.name for file in folder.iterdir()] == ["data.html"]


@pytest.mark.parametrize("command", ["combine", "identify"])
def test_the_input_is_never_replaced(command, cli, forecasts):
    assert cli(*COMMANDS[command].split(), "--report", "data.html").code == 2
    assert pl.read_csv("data.html").shape == forecasts.shape


def test_python_replaces_pages_and_nothing_else(experiment, folder):
    experiment.save("state.html")
    (folder / "log.csv").write_text("u,y\n")
    for name in "state.html", "log.csv":
        with pytest.raises(hp.InputError, match="not a page"):
            experiment.report(name)
    assert hp.load("state.html").n_steps == experiment.n_steps
    (folder / "page").write_text(Page("Old", "", []).html(), "utf-8")
    experiment.report("page")
    assert "After 200 steps" in (folder / "page").read_text("utf-8")


def test_a_night_whose_page_fails_keeps_the_old_page_and_learns_nothing(cli, folder, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    (folder / "page.html").write_text("old")
    with monkeypatch.context() as patch:
        patch.setattr(Page, "html", full_disk)
        assert cli(*COMMANDS["combine"].split(), "--report", "page.html").code == 2
    assert (folder / "page.html").read_text() == "old"
    assert json.loads(cli(*COMMANDS["combine"].split(), "--json").out)["issued"] == 60
