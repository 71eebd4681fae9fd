import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import hedgeprobe as hp
from tests.reports.reading import NAMES, read_page


def drawn(result, kind, **which):
    ax = result.plot(kind, Figure().subplots(), **which)
    return {line.get_label(): line for line in ax.lines}


def panel(n_series, n_rows, n_experts=3):
    random = np.random.default_rng(1)
    y = random.normal(size=n_series * n_rows)
    experts = {f"e{at}": y + random.normal(size=len(y)) for at in range(n_experts)}
    series, time = np.indices((n_series, n_rows)).reshape(2, -1)
    return pl.DataFrame({"series": [f"s{at}" for at in series], "time": time, "y": y, **experts})


@pytest.mark.filterwarnings("error")
def test_names_show_as_typed_and_times_as_dates(forecasts, page):
    shown = page(hp.combine(forecasts, level=90))
    assert all(name in shown.text and name in shown.labels for name in NAMES)
    assert {"Feb", "90% interval"} <= set(shown.labels)


def test_the_headline_states_a_win_by_its_size(page):
    table = panel(1, 300).drop("series")
    result = hp.combine(table)
    best = min(result.expert_scores, key=result.expert_scores.get)
    gain = 100 * (1 - result.score / result.expert_scores[best])
    assert f"beat the best expert, {best}: its RMSE is {gain:.0f}% lower" in page(result).headline


def test_the_headline_admits_a_loss(forecasts):
    shown = read_page(hp.combine(forecasts.with_columns(perfect=pl.col("y")))._repr_html_())
    assert "lost to the best expert, perfect" in shown.headline
    assert "but" in shown.headline


def test_an_absurd_value_is_listed_and_does_not_decide_the_verdict(forecasts, page):
    table = forecasts.select("date", "y", good=NAMES[0], poor=NAMES[5]).reverse()
    table[10, "good"] = 1e6
    result = hp.combine(table)
    assert result.expert_scores["good"] > result.expert_scores["poor"]
    shown = page(result)
    assert shown.headline.startswith("Apart from 1 flagged row")
    assert "the best expert, good" in shown.headline
    assert f"11 {table[10, 'date']} good 1,000,000" in shown.text


def test_plots_hold_the_results_numbers_in_time_order(forecasts):
    table = forecasts.select("date", "y", a=NAMES[0], b=NAMES[1]).sample(fraction=1, shuffle=True, seed=0)
    result, order = hp.combine(table, rule="ridge"), table["date"].arg_sort().to_numpy()
    line = drawn(result, "forecast")["combination"]
    assert (line.get_xdata() == forecasts["date"].to_numpy()).all()
    assert line.get_ydata() == pytest.approx(result.forecast[order])
    assert drawn(result, "weights")["b"].get_ydata() == pytest.approx(result.weights["b"].to_numpy()[order])
    excess = (result.forecast - result.outcome) ** 2 - (table["b"].to_numpy() - result.outcome) ** 2
    assert drawn(result, "regret")["b"].get_ydata() == pytest.approx(excess[order].cumsum())


def test_a_series_is_chosen_by_name():
    table = panel(3, 40).to_pandas()
    result = hp.combine(table)
    outcome = drawn(result, "forecast", series="s1")["outcome"].get_ydata()
    assert outcome == pytest.approx(table.y[table.series == "s1"].to_numpy())
    with pytest.raises(hp.InputError, match="Did you mean 's1'"):
        drawn(result, "forecast", series="s1x")
    with pytest.raises(hp.InputError, match="no horizon column"):
        drawn(result, "forecast", horizon=2)


def test_many_series_show_their_spread_and_their_extremes(page):
    result = hp.combine(panel(10_000, 6), guard=False)
    scores = result.series_scores().with_columns(ratio=pl.col("combination") / pl.col("mean")).sort("ratio")
    shown = page(result)
    assert f"Ahead of the plain mean in {(scores['ratio'] < 1).sum():,} of 10,000" in shown.labels
    assert all(f" {scores['series'][at]} " in shown.text for at in (0, -1))
    assert shown.size < 1e6


def test_a_long_wide_run_makes_a_small_page(page):
    shown = page(hp.combine(panel(1, 20_000, 65), level=90))
    assert "59 others" in shown.labels
    assert shown.size < 2e6


def test_quantiles_are_bands_with_their_own_scores(forecasts, page):
    shown = page(hp.combine(forecasts, quantiles=[0.1, 0.5, 0.9]))
    assert "quantiles 0.1 to 0.9" in shown.labels
    assert "CRPS" in shown.text
    assert "The experts gave point forecasts" in shown.text


@pytest.mark.parametrize(
    ("rows", "y", "said"),
    [
        ([[1, 2]], [3], "only 1 row"),
        ([[1, 2]] * 3, [np.nan] * 3, "3 rows got a forecast, with no outcome yet"),
        ([[np.nan, np.nan]] * 3, [1, 2, 3], "No row got a forecast"),
        (np.empty((0, 2)), [], "No row got a forecast"),
        ([[1, np.inf]] * 4, [1] * 4, "4 values looked absurd"),
    ],
)
def test_thin_results_say_so(rows, y, said, page):
    assert said in page(hp.combine(rows, y, level=90)).text


def test_a_night_without_weights_still_has_a_page(tmp_path, page):
    night = hp.nightly(panel(1, 40), tmp_path / "state.db", time="time")
    shown = page(night)
    assert shown.headline.startswith("On tonight's 40 outcomes")
    assert "weights=True" in shown.text


@pytest.mark.parametrize("first", ["0001-01-01", "9999-12-29"])
def test_dates_at_the_ends_of_the_calendar(first):
    result = hp.combine([[1, 2]] * 3, [1, 2, 3], time=np.datetime64(first) + np.arange(3))
    assert read_page(result._repr_html_()).pictures == 1
