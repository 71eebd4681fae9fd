"""Each study against figures from an independent NumPy implementation of the same papers."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from hedgeprobe.papers import STUDIES, reproduce
from hedgeprobe.papers.hedge.deterministic import SEQUENCES, losses_of
from hedgeprobe.papers.interrogation.parameters import agreement
from hedgeprobe.papers.interrogation.pendulum import coverage

RUNS = {"independent": 50, "correlated": 200, "pendulum": 2}


@cache
def findings(study):
    return reproduce(study, repetitions=RUNS.get(study, 6)).results[study].findings


def curves(study, panel, chart=0):
    return findings(study).charts[chart].panels[panel].curves


def verdicts(study):
    return [claim.verdict for claim in findings(study).claims]


@pytest.mark.parametrize(
    ("rule", "regrets"),
    [
        ("Follow the Leader", [499.75, 0.5, 0.5, 0.5]),
        ("Hedge at rate 1", [122.586872, 75.488453, 2.035445, 1.252039]),
        ("safe Hedge", [9.547861, 10.241044, 13.504735, 11.764268]),
        ("AdaHedge 2014", [13.170342, 13.384077, 14.659976, 1.472314]),
        ("FlipFlop", [31.672836, 0.5, 0.5, 0.5]),
        ("AdaHedge 2011", [16.022936, 16.306934, 20.932392, 1.252039]),
    ],
)
def test_deterministic_regrets(rule, regrets):
    assert [round(curves("deterministic", panel)[rule][0, -1], 6) for panel in range(4)] == regrets


def test_deterministic_totals_and_the_exchanged_flipflop():
    totals = [losses_of(experiment).sum(axis=0).tolist() for experiment in SEQUENCES]
    assert totals == [[499.5, 500], [501, 499], [508, 492], [532, 468]]
    exchanged = curves("deterministic", 0)["FlipFlop, exchanged"][0]
    assert exchanged[[99, 299, 499, 999]].round(2).tolist() == [5.86, 10.39, 13.49, 18.85]
    assert verdicts("deterministic") == ["holds", "holds", "fails", "holds", "holds", "holds", "fails"]


def test_introductory_examples():
    easy = {name: runs[0] for name, runs in curves("examples", 0).items()}
    assert easy["Follow the Leader"][-1] == pytest.approx(0.1)
    assert easy["AdaHedge 2011"][[99, -1]].round(6).tolist() == [0.777314, 0.777314]
    assert easy["post-hoc Hedge"][-1].round(2) == 32.33
    assert curves("examples", 1)["Follow the Leader"][0, -1] == 499.75
    assert verdicts("examples") == ["holds", "holds"]


@pytest.mark.parametrize(
    ("study", "panel", "reference_runs", "regrets"),
    [
        ("independent", 0, 400, [6.45, 52.55, 93.60, 12.53, 11.87, 8.99, 7.02]),
        ("correlated", 0, 200, [0.135, 0.137, 0.138, 0.137, 0.137, 0.137, 0.135]),
        ("correlated", 1, 200, [2.68, 10.87, 10.70, 7.42, 3.59, 3.62, 2.80]),
    ],
)
def test_random_losses_within_their_spread(study, panel, reference_runs, regrets):
    final = np.array([runs[:, -1] for runs in curves(study, panel).values()])
    errors = final.std(axis=1, ddof=1) * np.sqrt(1 / RUNS[study] + 1 / reference_runs)
    assert (np.abs(final.mean(axis=1) - regrets) < 4 * errors).all()


def test_verdicts_on_random_losses():
    assert verdicts("independent") == ["holds"] * 3
    assert verdicts("correlated") == ["fails", "holds", "fails"]


# fmt: off
NETWORKS = [  # study, chart, panel, the last points that are averaged, and the reference's means
    ("parameters", 0, 0, 1, {"D-optimal": 0.00633, "binary": 0.00708, "uniform": 0.0122}),
    ("parameters", 0, 1, 1, {"D-optimal": 0.0178, "75-zero": 0.0441, "25-zero": 11.3, "zero": 19.8}),
    ("parameters", 1, 0, 1, {"D-optimal": 0.00065, "binary": 0.00075, "uniform": 0.00121, "zero": 0.285}),
    ("parameters", 1, 1, 1, {"A-optimal": 0.0181, "binary": 0.0198, "uniform": 0.0353, "noise": 19.9}),
    ("schedules", 0, 2, 20, {"tau-zero": 0.0031, "tau-infomax": 0.0030}),
    ("schedules", 0, 4, 20, {"tau-zero": 0.0053, "tau-infomax": 0.0051}),
    ("noise", 0, 0, 20, {"zero": 0.49, "D-optimal": 1.05, "uniform": 1.12, "91-zero": 0.0019}),
    ("noise", 0, 1, 20, {"zero": 2.02, "D-optimal": 2.27, "11-zero": 0.52, "91-zero": 0.019}),
    ("leverage", 0, 0, 10, {"D-optimal": 2.46, "noise": 1.61, "uniform": 2.60, "71-zero": 0.0086}),
    ("leverage", 0, 1, 10, {"D-optimal": 0.51, "zero": 0.22, "uniform": 0.55}),
    ("leverage", 0, 2, 1, {"D-optimal": 759, "zero": 145, "uniform": 697, "71-zero": 708, "101-zero": 736}),
    ("helix", 0, 0, 20, {"zero": 0.97, "D-optimal": 0.27, "uniform": 0.29}),
    ("joint", 0, 0, 50, {"D-optimal": 0.93, "zero": 21.1, "21-zero": 16.7, "81-zero": 0.036}),
    ("joint", 0, 1, 50, {"joint": 0.069}),  # at the usual prior the reference's rounding steers this rule
    ("ica", 0, 0, 14, {"81-zero": 0.0244, "joint": 0.0243, "D-optimal": 0.038, "true noise": 0.0240}),
]
# fmt: on


@pytest.mark.parametrize(("study", "chart", "panel", "last", "references"), NETWORKS)
def test_networks_within_their_spread(study, chart, panel, last, references):
    for name, reference in references.items():
        ours = curves(study, panel, chart)[name][:, -last:].mean(axis=1)
        # The 3% covers the reference's rounding and its own error where our runs barely differ.
        assert abs(ours.mean() - reference) < 4 * stats.sem(ours) + 0.03 * reference, name


def test_tau_zero_on_the_helix_within_both_standard_errors():
    for name, reference, error in (("21-zero", 0.0031, 0.0009), ("81-zero", 0.0011, 0.0003)):
        ours = curves("helix", 0)[name][:, -20:].mean(axis=1)
        assert abs(ours.mean() - reference) < 3 * np.hypot(stats.sem(ours), error)


@pytest.mark.parametrize(
    ("panel", "ranges"),
    [
        (
            0,
            {
                "uniform": (176, 266),
                "D-optimal": (430, 576),
                "D-optimal, local solver": (610, 738),
                "binary": (692, 762),
            },
        ),
        (
            1,
            {
                "uniform": (426, 464),
                "D-optimal": (603, 717),
                "D-optimal, local solver": (751, 898),
                "binary": (804, 863),
            },
        ),
    ],
)
def test_pendulum_coverage_is_near_the_range_of_ten_runs(panel, ranges):
    for name, (least, most) in ranges.items():  # chaos gives each machine its own runs
        assert 0.85 * least < curves("pendulum", panel)[name][:, -1].mean() < 1.15 * most, name


def test_a_domain_keeps_its_latest_error():
    upright, hanging = [0, 0.1, 0, 0], [0, 3, 4 * np.pi, -4 * np.pi]
    scores = coverage(np.array([upright, hanging, [5, 0.2, 0.1, 0.1]]), np.array([1.0, 2.0, 4.0]))
    assert [score.tolist() for score in scores.values()] == [[1, 2, 2], [1, 1, 1], [29, 57, 54]]


def test_agreement_is_the_mean_correlation_over_pairs_of_runs():
    errors = np.random.default_rng(0).random((7, 4, 2))
    errors[1], errors[:, :, 1] = errors[0], 0.1
    pairs = [(errors[:, i, 0], errors[:, j, 0]) for i in range(4) for j in range(i)]
    for name, correlation in (("Pearson", stats.pearsonr), ("Kendall", stats.kendalltau)):
        expected = np.mean([correlation(*pair).statistic for pair in pairs])
        assert_allclose(agreement(errors)[name], [expected, np.nan])


@pytest.mark.parametrize("study", STUDIES)
def test_every_chart_draws_with_binary_input_beside_uniform(study):
    for chart in findings(study).charts:
        assert [len(ax.lines) for ax in chart.draw().axes] == [len(panel.curves) for panel in chart.panels]
        assert all(("uniform" in panel.curves) == ("binary" in panel.curves) for panel in chart.panels)
        assert len(chart.to_polars()) == sum(
            runs.shape[1] for panel in chart.panels for runs in panel.curves.values()
        )
