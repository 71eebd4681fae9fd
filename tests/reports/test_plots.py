import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import hedgeprobe as hp
from hedgeprobe.reports import traces
from hedgeprobe.reports.words import label, listed, percent


def test_without_an_ax_a_plot_gets_a_pyplot_figure(experiment):
    matplotlib.use("agg")
    ax = experiment.plot()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_a_mistyped_kind_gets_a_suggestion(experiment):
    with pytest.raises(hp.InputError, match="Did you mean 'inputs'"):
        experiment.plot("inptus")


def test_a_page_neither_follows_nor_changes_the_users_settings(experiment):
    plain = experiment._repr_html_()
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        assert experiment._repr_html_() == plain
        assert matplotlib.rcParams["text.usetex"]
    assert "<style" not in plain
    assert not pyplot.get_fignums()


def test_results_and_commands_do_not_load_matplotlib():
    modules = "combining.result", "identification.model", "probing.experiment", "reports.destination"
    imports = ", ".join(f"hedgeprobe.{module}" for module in modules)
    subprocess.run(
        [sys.executable, "-c", f"import sys, {imports}; assert 'matplotlib' not in sys.modules"], check=True
    )


def test_a_long_line_keeps_a_lone_spike():
    y, ax = np.zeros(1_000_000), Figure().subplots()
    y[[123_457, 999_999]] = 7, -3
    traces.line(ax, np.arange(len(y)), y)
    kept = ax.lines[0].get_ydata()
    assert (len(kept), kept.max(), kept.min()) == (traces.MOST_POINTS, 7, -3)


def test_words():
    shares = [0, 0.0004, 0.0123, 0.456, 0.9999, 1]
    assert [percent(share) for share in shares] == ["0%", "under 0.1%", "1.2%", "46%", "99.9%", "100%"]
    assert [listed("abcde"[:count]) for count in (1, 2, 5)] == ["a", "a and b", "a, b, c and 2 more"]
    assert label("abcdefghij", 6) == "abc\N{HORIZONTAL ELLIPSIS}ij"
