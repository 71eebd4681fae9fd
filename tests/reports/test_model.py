import numpy as np
import pytest
from matplotlib.figure import Figure

import hedgeprobe as hp
from tests.reports.reading import NAMES, read_page


@pytest.mark.filterwarnings("error")
def test_a_good_model_is_called_good_and_its_names_show_as_typed(log, page):
    model = hp.identify(*log, na=1, nb=1)
    shown = page(model)
    assert "simulates its outputs well" in shown.headline
    assert f"{model.held_out.free_run_fit.min():.1f}%" in shown.headline
    assert all(name in shown.text and any(name in label for label in shown.labels) for name in NAMES)


def test_a_model_of_noise_is_called_poor():
    u, y = np.random.default_rng(0).normal(size=(2, 300))
    assert "y1 poorly" in read_page(hp.identify(u, y, na=1, nb=1)._repr_html_()).headline


@pytest.mark.filterwarnings("ignore:Input")
def test_an_input_that_never_moved_gets_no_curve(log, page):
    y = log[1][:, 0].to_numpy()
    alone = page(hp.identify(np.ones(300), y, na=1, nb=1))
    assert "cannot show the effect of u1" in alone.headline
    assert "Step in u1" not in alone.labels
    beside = page(hp.identify(np.c_[np.ones(300), log[0][:, 0]], y, na=1, nb=1))
    assert "the effect of u1 is unknown" in beside.headline
    assert [label for label in beside.labels if label.startswith("Step")] == ["Step in u2"]


def test_a_path_is_chosen_by_name(log):
    model = hp.identify(*log, na=1, nb=1, dt=0.1)
    which = {"output": NAMES[5], "input": NAMES[3]}
    step = model.plot("step", Figure().subplots(), **which).lines[-1]
    assert step.get_xdata() == pytest.approx(model.step_response().time)
    assert step.get_ydata() == pytest.approx(model.step_response().mean[:, 1, 3])
    magnitude, phase = model.plot("bode", Figure().subplots(2), **which)
    response = model.frequency_response(phase.lines[0].get_xdata())
    assert magnitude.lines[0].get_ydata() == pytest.approx(20 * np.log10(abs(response.response[:, 1, 3])))
    assert phase.lines[0].get_ydata() == pytest.approx(response.phase.mean[:, 1, 3])


def test_a_bank_shows_its_members(log, page):
    model = hp.identify(log[0].to_numpy().sum(axis=1), log[1][:, 0].to_numpy())
    assert next(iter(model.weights)) in page(model).labels


def test_without_inputs_the_verdict_is_on_prediction(log, page):
    shown = page(hp.identify(None, log[1][:, 0].to_numpy(), na=1))
    assert "predicts y1" in shown.headline


def test_a_model_with_no_rows_falls_back_on_its_repr(tmp_path):
    assert hp.Model()._repr_html_() is None
    with pytest.raises(hp.InputError, match="needs at least"):
        hp.Model().report(tmp_path / "model.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:The model is unstable")
def test_the_headline_says_that_a_model_is_unstable():
    u, y = np.random.default_rng(0).normal(size=200), np.zeros(201)
    for t in range(200):
        u[t] -= 0.6 * y[t]
        y[t + 1] = 1.3 * y[t] + u[t]
    assert "it is unstable" in read_page(hp.identify(u, y[:-1], na=1, nb=1)._repr_html_()).headline
