import pytest

import hedgeprobe as hp
from hedgeprobe.plants import RigError, TCLab

pytest.importorskip("tclab")


def test_the_simulator_is_probed_within_safe_defaults(capsys):
    with TCLab(simulated=True) as board:
        experiment = hp.Experiment(2, board.input_limits, output_limits=board.output_limits)
        experiment.run(board, 500)
    assert experiment.log.u.max() == 50
    assert 40 < experiment.log.y[1:].max() <= 50
    assert experiment.error < 0.1
    assert not capsys.readouterr().out


def test_the_same_seed_gives_the_same_readings():
    boards = TCLab(simulated=True), TCLab(simulated=True)
    first, second = ([board([30, 10]) for _ in range(50)] for board in boards)
    assert first == second


def test_the_cutoff_switches_the_heaters_off_for_good():
    board = TCLab(simulated=True)
    with pytest.raises(RigError, match="switched off"):
        [board([100, 100]) for _ in range(200)]
    assert max([board([100, 100]) for _ in range(300)][-1]) < 23
