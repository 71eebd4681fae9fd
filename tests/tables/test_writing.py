import csv
import os
import sys
import threading

import polars as pl
import pytest

from hedgeprobe.errors import InputError
from hedgeprobe.tables.reading import read_table
from hedgeprobe.tables.writing import check_output, whole_file, write_table

IDS = ["=1+1", "+49", "-x", "@home", "'=quoted", "'plain", "-5", "-5+3", "007", "NA", 'a,"b"', "#1"]
TABLE = pl.DataFrame({"=id": IDS, "-1": [-0.1 - 0.2 * row for row in range(len(IDS))]})


def test_text_that_a_spreadsheet_would_run_is_guarded_and_numbers_are_not(tmp_path):
    write_table(TABLE.with_columns(pl.first().cast(pl.Categorical)), tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["'=id", "'-1"]
    assert [row[0] for row in rows[:8]] == [
        "'=1+1",
        "'+49",
        "'-x",
        "'@home",
        "''=quoted",
        "'plain",
        "-5",
        "'-5+3",
    ]
    assert [float(row[1]) for row in rows] == TABLE["-1"].to_list()


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.parquet", "out"])
def test_output_reads_back_the_same(tmp_path, name):
    write_table(TABLE, tmp_path / name)
    assert read_table(tmp_path / name, named=["=id"], text=["=id"]).equals(TABLE)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_the_extension_picks_the_format(tmp_path):
    table = pl.DataFrame({"a": [1.5], "b": [float("nan")]})
    write_table(table, tmp_path / "out.tsv")
    write_table(table, tmp_path / "out.parquet")
    assert (tmp_path / "out.tsv").read_text() == "a\tb\n1.5\t\n"
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [(1.5, None)]
    for name in ("out.xlsx", "out.csv.gz", "out.json", "out.mat"):
        with pytest.raises(InputError, match=r"End the name in \.csv"):
            write_table(table, tmp_path / name)


def test_standard_output(capsys):
    write_table(pl.DataFrame({"é": ["=a"], "b": [0.1 + 0.2]}), None)
    write_table(pl.DataFrame(schema=["a"]), "-")
    assert capsys.readouterr().out == "é,b\n'=a,0.30000000000000004\na\n"


def test_an_input_is_never_overwritten_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (source := tmp_path / "in.csv").write_text("y\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    with source.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for name in ("in.csv", f"../{tmp_path.name}/in.csv", "soft.csv", "hard.csv"):
            for inputs in ([None, source], ["-"]):
                with pytest.raises(InputError, match="would overwrite"):
                    write_table(TABLE, name, inputs=inputs)
    assert source.read_text() == "y\n1\n"
    with pytest.raises(InputError, match="would overwrite"):
        check_output("state", [tmp_path / "state"])


def test_a_path_that_cannot_be_written_is_refused_early(tmp_path):
    with pytest.raises(InputError, match="it is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="there is no folder"):
        check_output(tmp_path / "absent" / "out.csv")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")

    def write_half():
        with whole_file(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    (path := tmp_path / "private.csv").touch(mode=0o600)
    (link := tmp_path / "latest.csv").symlink_to(path)
    write_table(pl.DataFrame({"a": [1]}), link)
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("a\n1\n", 0o600, True)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write_table, args=[pl.DataFrame({"a": [1]}), pipe], daemon=True).start()
    assert (pipe.read_text(), pipe.is_fifo()) == ("a\n1\n", True)
