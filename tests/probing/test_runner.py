import os
import signal
import time

import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import RigError
from hedgeprobe.probing import OutputLimitError, journal

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


class Rig:
    """Remembers what it was sent. At call 30, `mishap` happens; with `lasting`, at every later call too."""

    def __init__(self, mishap=lambda: None, lasting=False):
        self.inputs, self._mishap, self._lasting = [], mishap, lasting

    def __call__(self, u):
        self.inputs.append(u[0])
        if len(self.inputs) == 30 or (self._lasting and len(self.inputs) > 30):
            return self._mishap() or 1.0
        return 1.0

    def assert_ramped_to_rest(self):
        assert self.inputs[-1] == 2
        assert abs(np.diff([2, *self.inputs])).max() <= 0.1
        assert abs(self.inputs[29] - 2) > 0.25


def start(**options):
    return hp.Experiment(1, [(0, 10)], rest=2, max_step=0.1, seed=1, **options)


def fail():
    raise ZeroDivisionError


def test_a_finished_run_ends_at_rest_and_the_next_is_a_new_recording():
    experiment, rig = start(), Rig()
    assert experiment.run(rig, 30).steps == 30
    rig.assert_ramped_to_rest()
    assert experiment.log.u[:-1, 0].tolist() == rig.inputs
    first = len(experiment.log)
    assert experiment.run(rig, 40).steps == 10
    rig.assert_ramped_to_rest()
    assert experiment.log.starts == [0, first]


@pytest.mark.parametrize(
    ("mishap", "error"),
    [
        (fail, ZeroDivisionError),
        (lambda: "garbage", hp.InputError),
        (lambda: np.inf, hp.InputError),
        pytest.param(lambda: time.sleep(60), RigError, marks=posix),
        pytest.param(lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt, marks=posix),
        pytest.param(lambda: signal.raise_signal(signal.SIGTERM), SystemExit, marks=posix),
    ],
)
def test_any_ending_ramps_to_rest_and_keeps_the_samples(mishap, error, tmp_path):
    experiment, rig, handler = start(state=tmp_path / "state"), Rig(mishap), signal.getsignal(signal.SIGTERM)
    with pytest.raises(error) as stop:
        experiment.run(rig, 100, timeout=0.5 if error is RigError else None)
    rig.assert_ramped_to_rest()
    assert stop.value.__notes__ == ["The rig was brought to rest."]
    assert np.nansum(hp.load(tmp_path / "state").log.y) == len(rig.inputs) - issubclass(error, Exception)
    assert signal.getsignal(signal.SIGTERM) == handler


def test_the_ramp_goes_out_even_if_the_rig_keeps_failing():
    rig = Rig(fail, lasting=True)
    with pytest.raises(ZeroDivisionError, match="Check the rig"):
        start().run(rig, 100)
    rig.assert_ramped_to_rest()


def test_the_ramp_holds_max_step_if_the_failed_input_never_arrived():
    rig, calls = Rig(), iter(range(1000))
    with pytest.raises(ZeroDivisionError):
        start().run(lambda u: fail() if next(calls) in (30, 31, 32) else rig(u), 100)
    rig.assert_ramped_to_rest()


@posix
def test_a_signal_breaks_a_hang():
    rig = Rig(lambda: signal.raise_signal(signal.SIGINT) or time.sleep(60))
    with pytest.raises(KeyboardInterrupt):
        start().run(rig, 100)
    rig.assert_ramped_to_rest()


def test_a_full_disk_does_not_stop_the_ramp(tmp_path, monkeypatch):
    def full_disk(*arguments):
        raise OSError("disk full")

    rig = Rig(lambda: monkeypatch.setattr(journal, "write", full_disk))
    with pytest.raises(OSError, match="disk full"):
        start(state=tmp_path / "state").run(rig, 100)
    rig.assert_ramped_to_rest()


def test_an_output_that_stays_outside_ends_at_rest():
    experiment = hp.Experiment(1, [(-1, 1)], output_limits=[(-1, 0)])
    with pytest.raises(OutputLimitError):
        experiment.run(Rig(), 100)
    assert experiment.log.u[-1] == 0


def test_pacing_keeps_time_and_counts_overruns(monkeypatch):
    now, sent = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: now.__setitem__(0, now[0] + seconds + 1e-3))

    def rig(u):
        sent.append(now[0])
        time.sleep(2.5 if len(sent) == 50 else 0.3)
        return 0.0

    run = hp.Experiment(1, [(-1, 1)], "binary", dt=1.0).run(rig, 100)
    assert (run.overruns, run.longest_sample) == (1, pytest.approx(2.5, abs=0.01))
    np.testing.assert_allclose(sent[:100], np.arange(100) + 1.5 * (np.arange(100) >= 50), atol=0.01)
