import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from hedgeprobe import InputError, store

KEYS = [f"series {i}" for i in range(300)]
VALUES = np.arange(300 * 20.0).reshape(300, 20)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a state?.db"
    with store.writing(path, "test") as file:
        file.settings = {"name": "Zoë'); DROP TABLE records; --", "seed": 2**127}
        file.put("one", {"matrix": np.eye(2), "count": 3, "empty": np.zeros((0, 4))})
        file.write("many", KEYS, {"values": VALUES})
    return path


def content(path):
    with store.reading(path) as file:
        many, one = file.read("many", [*KEYS, "absent"]), file.get("one")
        return (
            file.settings,
            many.keys,
            many.arrays["values"].tolist(),
            {k: v.tolist() for k, v in one.items()},
        )


def test_what_is_written_comes_back(path):
    settings, keys, values, one = content(path)
    assert settings == {"name": "Zoë'); DROP TABLE records; --", "seed": 2**127}
    assert (keys, values) == (KEYS, VALUES.tolist())
    assert one == {"matrix": [[1, 0], [0, 1]], "count": 3, "empty": []}


def test_records_can_be_replaced_and_hold_any_number_of_entries(path):
    with store.writing(path, "test") as file:
        file.write("many", ["series 1", "new", "series 2"], {"values": -VALUES[:3]}, counts=[2, 1, 0])
        records = file.read("many", ["new", "series 2", "series 1"])
        assert len(file.read("many").keys) == 301
    assert (records.keys, records.counts.tolist()) == (["series 1", "series 2", "new"], [2, 0, 1])
    assert records.arrays["values"].tolist() == (-VALUES[:3]).tolist()


def fail_midway(path):
    with store.writing(path, "test") as file:
        file.clear()
        raise KeyboardInterrupt


def test_a_failed_update_changes_nothing_and_a_failed_first_one_leaves_no_file(path):
    before = path.read_bytes()
    for target in path, path.with_name("new.db"):
        with pytest.raises(KeyboardInterrupt):
            fail_midway(target)
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_the_job_that_made_a_file_never_removes_what_a_racing_job_saved_in_it(tmp_path):
    path = tmp_path / "new.db"
    with closing(store.StateFile(path, "test", create=True)) as slower:
        with store.writing(path, "test") as faster:
            faster.settings = {"saved": True}
        execute(path, "PRAGMA user_version = 2")  # as if the faster job were a newer version
        with pytest.raises(InputError, match="newer"), slower.transaction():
            pass
    assert path.exists()


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a hedgeprobe state"),
        (lambda path: path.write_text("time,y\n1,2\n"), "not a hedgeprobe state"),
        (lambda path: (path.unlink(), execute(path, "CREATE TABLE t (x)")), "not a hedgeprobe state"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-16384]), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "newer"),
        (lambda path: execute(path, "UPDATE header SET content = content || ' '"), "checksum"),
        (lambda path: execute(path, "UPDATE records SET data = zeroblob(160)"), "checksum"),
        (lambda path: execute(path, "DELETE FROM records WHERE key = 'series 7'"), "missing"),
    ],
)
def test_a_bad_file_is_refused_and_left_untouched(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message), store.writing(path, "test") as file:
        file.read("many", ["series 6", "series 7"])
    with pytest.raises(InputError, match=message):
        content(path)
    assert path.read_bytes() == before


def test_another_kind_is_not_overwritten(path):
    with pytest.raises(InputError, match="holds a saved test"), store.writing(path, "model"):
        pass


def test_random_damage_is_refused_or_harmless(path):
    whole, expected, random, refused = path.read_bytes(), content(path), np.random.default_rng(0), 0
    used = np.flatnonzero(np.frombuffer(whole, np.uint8))
    for position in [*range(120), *random.choice(used, 600)]:
        spoiled = bytearray(whole)
        spoiled[position] ^= 1 << random.integers(8)
        path.write_bytes(spoiled)
        try:
            assert content(path) == expected
        except InputError:
            refused += 1
    assert refused > 400


@pytest.mark.skipif(sys.platform == "win32", reason="needs a file size limit")
def test_a_full_disk_leaves_the_old_state_whole(path):
    program = f"""
import resource, numpy as np
from hedgeprobe import store
resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
try:
    with store.writing({str(path)!r}, "test") as file:
        file.clear()
        file.put("large", {{"values": np.ones(1_000_000)}})
except OSError as error:
    print(error)
"""
    before = content(path)
    assert "unchanged" in subprocess.check_output([sys.executable, "-B", "-c", program], text=True)
    assert content(path) == before


def test_reading_a_file_does_not_unlock_it_for_other_jobs(path):
    """Closing any handle on a file drops all of a process's POSIX locks on it."""
    program = f"import sqlite3; sqlite3.connect({str(path)!r}, 0).execute('BEGIN IMMEDIATE')"
    with store.writing(path, "test"):
        content(path)
        rival = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "database is locked" in rival.stderr


def test_a_job_killed_between_the_first_page_and_the_last_is_rolled_back(path):
    before, journal = content(path), Path(f"{path}-journal")
    with store.writing(path, "test") as file:
        file._database.execute("PRAGMA cache_size = 1")  # so that the journal is synced early
        file.put("large", {"values": np.ones(100_000)})
        file.put("larger", {"values": np.ones(200_000)})
        os.link(journal, path.with_name("kept"))
    path.with_name("kept").rename(journal)
    os.truncate(path, path.stat().st_size - 10 * 16384)
    assert content(path) == before
