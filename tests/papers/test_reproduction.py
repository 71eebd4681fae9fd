import numpy as np
import pytest
from numpy.testing import assert_allclose

from hedgeprobe import InputError
from hedgeprobe.papers import reproduce
from hedgeprobe.papers.charts import Chart, Panel


def numbers(reproduction, name="independent"):
    return reproduction.results[name].findings.charts[0].to_polars()


def test_the_seed_alone_decides_the_numbers():
    alone = numbers(reproduce("independent", repetitions=3))
    assert alone.equals(numbers(reproduce("2011", repetitions=3, workers=2)))
    assert not alone.equals(numbers(reproduce("independent", repetitions=3, seed=1)))


def test_progress_only_rises_and_ends_complete():
    shares = []
    reproduce("2011", repetitions=2, progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(set(shares))
    assert (shares[0], shares[-1]) == (0, 1)


@pytest.mark.parametrize("settings", [{"name": "2010"}, {"repetitions": 1}, {"seed": -1}, {"workers": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        reproduce(**settings)


def test_a_chart_lists_what_it_draws():
    panel = Panel("title", "error", {"rule": np.array([[1.0, 2.0], [3.0, 8.0]])})
    chart = Chart("name", "caption", "step", [panel], {"rule": ("red", "-")}, columns=1)
    table = chart.to_polars()
    assert table.columns == ["panel", "quantity", "curve", "step", "mean", "standard_error"]
    assert_allclose(table[:, 3:], [[1, 2, 1], [2, 5, 3]])
    assert_allclose(chart.draw().axes[0].lines[0].get_xydata(), table["step", "mean"])
