import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hedgeprobe as hp
from hedgeprobe import store
from tests.combining.samples import rmse, sample


def trained(**options):
    combiner = hp.Combiner(experts=["a", "b", "c"], **options)
    for row, outcome in zip(*sample(40, 3), strict=True):
        combiner.update(row, outcome)
    return combiner


def test_rows_are_matched_by_name():
    combiner, named = trained(), {"c": 0.3, "y": 9.0, "a": 0.6, "b": None}
    expected = combiner.predict([0.6, np.nan, 0.3])
    for row in (
        named,
        pd.Series(named),
        pd.DataFrame([named]),
        pl.DataFrame(named),
        pd.Series([0.6, None, 0.3]),
    ):
        assert combiner.predict(row) == expected
    assert np.isnan(combiner.predict({}))


def test_numbered_experts_take_the_first_names_they_are_given():
    combiner = hp.Combiner(2)
    with pytest.raises(hp.InputError, match="no names yet"):
        combiner.update({"a": 1.0}, 1.0)
    combiner.update({"b": 1.0, "a": 2.0}, 1)
    assert combiner.experts == ["b", "a"]
    assert combiner.weights[0] > 0.5


def test_weights_are_those_of_the_next_row():
    combiner = trained(rule="convex")
    assert combiner.predict([0.2, 0.5, 0.4]) == pytest.approx(combiner.weights @ [0.2, 0.5, 0.4])
    assert trained(quantiles=[0.1, 0.9]).weights.shape == (3, 2)


def test_an_update_reports_absurd_values():
    combiner = trained()
    combiner.update([0.5, 500, 0.5], 0.5)
    assert combiner.flags == [(40, "b", 500)]
    combiner.update([0.5, 0.4, 0.5], 500)
    assert combiner.flags == [(41, None, 500)]
    combiner.update([0.5, 0.4, 0.5], None)
    assert combiner.flags == []


def test_intervals_handed_back_late_are_those_of_a_delay():
    (X, y), combiner, intervals = sample(), hp.Combiner(5, level=90), []
    for t, row in enumerate(X):
        intervals.append(combiner.interval(row))
        if t >= 3:
            combiner.update(X[t - 3], y[t - 3], interval=intervals[t - 3])
    result = hp.combine(X, y, level=90, delay=3)
    assert_allclose(intervals, np.c_[result.lower, result.upper])


def test_each_expert_may_give_its_quantiles():
    (X, y), combiner, forecasts = sample(30, 2), hp.Combiner(quantiles=[0.1, 0.5, 0.9], delay=1), []
    own = X[:, :, None] + np.array([[-0.1, 0, 0.1], [0, 0, 0]])
    for (first, second), outcome in zip(own, y, strict=True):
        forecasts.append(combiner.predict({"a": first, "b": second[0]}))
        combiner.update({"a": first, "b": second[0]}, outcome)
    assert_array_equal(forecasts, hp.combine(own, y, quantiles=[0.1, 0.5, 0.9], delay=1).forecast)


def test_growing_past_thirty_experts_keeps_what_was_learned():
    combiner = trained()
    row = {"a": 0.6, "b": 0.5, "c": 0.3}
    expected = combiner.predict(row)
    combiner.update(row | {f"new{k}": None for k in range(40)}, None)
    assert combiner.n_experts == 43
    assert combiner.predict(row) == pytest.approx(expected)


def test_a_million_rows_leave_it_accurate():
    X, y = sample(1_000_000, 4)
    X[:500_000, 1:], X[500_000:600_000, 0] = X[:500_000, :1], y[500_000:600_000]
    forecast = hp.combine(X, y).forecast
    assert rmse(forecast[-10_000:], y[-10_000:]) < 1.05 * hp.combine(X[-10_000:], y[-10_000:]).score


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file: file.settings["experts"].append("d"),
        lambda file: file.settings.update(experts=7),
        lambda file: file.settings["combine"].update(rule="boa"),
        lambda file: file.settings["combine"].update(colour="red"),
        lambda file: file.settings["combine"].update(level=[]),
        lambda file: file.settings.update(rounds="many"),
        lambda file: file.put("delayed", {"outcome": [1.0]}),
    ],
)
def test_a_state_that_contradicts_itself_is_refused(spoil, tmp_path):
    trained(delay=2, level=90).save(tmp_path / "state")
    with store.writing(tmp_path / "state", "combiner") as file:
        spoil(file)
    with pytest.raises(hp.InputError, match="damaged"):
        hp.load(tmp_path / "state")


@pytest.mark.parametrize("options", [{}, {"level": 90}, {"quantiles": [0.1, 0.9]}], ids=str)
def test_every_form_of_a_row_gives_the_same(options):
    row = [1.5, np.nan, 2.0]
    forms = [row, tuple(row), [1.5, None, 2], list(np.array(row)), np.array([row, row]).T[:, 0]]
    forms += [dict(zip("abc", row, strict=True)), {"c": 2.0, "a": 1.5}, {"a": 1.5, "b": None, "c": 2.0}]
    expected = trained(**options)
    expected.update(np.array(row), 1.7)
    for form in forms:
        combiner = trained(**options)
        combiner.update(form, 1.7)
        assert_array_equal(combiner.predict(form), expected.predict(np.array(row)))


@pytest.mark.parametrize(
    ("options", "row", "y", "message"),
    [
        ({"loss": "log"}, [0.5, -0.25], 1.0, "one forecast is -0.25"),
        ({"loss": "log"}, [0.5, np.inf], 2.0, "one outcome is 2"),
        ({"rule": "doubling_hedge"}, [np.inf, 3.0], 1.0, "one is 4"),
        ({"rule": "doubling_hedge", "quantiles": [0.1, 0.9]}, [[0.0, 0.0], [1.0, 0.0]], 2.0, "one is 1.8"),
    ],
)
def test_values_that_the_loss_cannot_take_are_refused(options, row, y, message):
    combiner = hp.Combiner(2, **options)
    with pytest.raises(hp.InputError, match=message):
        combiner.update(row, y)
    assert combiner.rounds == 0


def test_a_flag_shows_an_experts_largest_quantile_or_the_outcome():
    combiner = hp.Combiner(quantiles=[0.1, 0.5, 0.9])
    combiner.update({}, np.inf)
    assert combiner.flags == [(0, None, np.inf)]
    combiner.update({"a": 1.0, "b": [np.nan, -np.inf, 2.0]}, 1.0)
    assert combiner.flags == [(1, "b", -np.inf)]
