import numpy as np
import pytest
from matplotlib.figure import Figure

import hedgeprobe as hp
from hedgeprobe.reports.words import percent


def test_the_headline_gives_the_error_and_admits_a_missed_goal(experiment, page):
    experiment.accuracy = 1e-4
    headline = page(experiment).headline
    assert headline.startswith("After 200 steps")
    assert f"{percent(experiment.error)}, short of the requested 0.01%" in headline


def test_plots_hold_the_log_the_limits_and_the_error(experiment):
    trace, *limits = experiment.plot("inputs", Figure().subplots()).lines
    assert trace.get_xdata()[-1] == 100
    assert (trace.get_ydata() == experiment.log.u[:, 0]).all()
    assert [limit.get_ydata()[0] for limit in limits] == [-1, 1]
    errors = experiment.plot("uncertainty", Figure().subplots()).lines[0].get_ydata()
    assert errors[-1] == pytest.approx(experiment.error)


def test_a_breach_and_a_missed_measurement_are_told(page):
    experiment = hp.Experiment(8, [(-1, 1)], output_limits=[(None, 1)] * 8)
    for last in 0, None, 0, 2:
        experiment.ask()
        experiment.tell([0] * 7 + [np.nan if last is None else last])
    shown = page(experiment)
    assert "no linear response; 1 sample fell outside the output limits" in shown.headline
    assert "lacks 1 measurement" in shown.text
    assert {"Output y8", "outside"} <= set(shown.labels)


def test_an_experiment_that_has_not_begun(page):
    assert page(hp.Experiment(1, [(-1, 1)], "binary")).headline == "The experiment has taken no steps yet."
