import sys

import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import Program, RigError


def program(body, timeout=10):
    return Program([sys.executable, "-Suc", f"import sys, time\nfor line in sys.stdin: {body}"], timeout)


def test_inputs_arrive_exactly_and_comments_are_ignored():
    with program("print('# ready'); print(line.replace(' ', ', '), end='')") as rig:
        for u in ([0.1 + 0.2, -1e-300], [5e22, 1 / 3]):
            assert rig(np.array(u)) == u


@pytest.mark.parametrize(("reply", "expected"), [("", None), ("NaN\t2", [np.nan, 2]), (",2", [np.nan, 2])])
def test_missed_measurements(reply, expected):
    with program(f"print({reply!r})") as rig:
        np.testing.assert_equal(rig([0.0]), expected)


@pytest.mark.parametrize(
    ("body", "cause"),
    [("sys.exit(3)", "stopped"), ("print('Error: no port')", "no port"), ("time.sleep(60)", "within 0.3 s")],
)
def test_a_failing_program_is_named(body, cause):
    with program(body, 0.3 if "sleep" in body else 10) as rig, pytest.raises(RigError, match=cause):
        rig([0.0])


def test_a_program_that_answers_twice_is_caught():
    with program("sys.stdout.write('1\\n2\\n')") as rig, pytest.raises(RigError, match="more than one"):
        [rig([0.0]) for _ in range(200)]


def test_no_shell_reads_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Program(f'"{sys.executable}" -Sc "import sys; input(); print(len(sys.argv))" > made ; $HOME') as rig:
        assert rig([0.0]) == [5]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["", "'unclosed", "./no-such-rig-program", [3]])
def test_a_bad_command_is_refused(command):
    with pytest.raises(hp.InputError):
        Program(command)
