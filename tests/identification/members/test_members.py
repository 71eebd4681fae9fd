from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from hedgeprobe.identification.members import families
from hedgeprobe.identification.members.dynamics import is_surely_stable, radius
from hedgeprobe.identification.members.evidence import Moments
from hedgeprobe.identification.members.member import Member
from hedgeprobe.identification.members.regressors import arx
from hedgeprobe.identification.mixing.colour import coloured, whitened

LOG = np.random.default_rng(0).normal(size=(900, 4))


def member_of(regressors, coefficients):
    outputs = len(coefficients)
    return Member(
        "", regressors, np.arange(outputs), coefficients, np.eye(regressors.size), np.eye(outputs), 50.0
    )


@pytest.mark.parametrize("lost", [0.0, 0.03, 0.6])
def test_sums_of_long_lags_are_the_plain_ones(lost):
    regressors, rows = arx(2, 2, 9, [12, 1], [0, 5]), np.arange(11, 900)
    rows = rows[np.random.default_rng(1).random(len(rows)) >= lost]
    groups = [rows[:300], rows[300:], rows[:0]]
    lags, columns = regressors.taps.T
    for sums, group in zip(Moments.gather(regressors, LOG, 2, groups).sums, groups, strict=True):
        plain = np.column_stack([LOG[group[:, None] - lags, columns], np.ones(len(group)), LOG[group, :2]])
        assert_allclose(sums, plain.T @ plain, atol=1e-10)


@pytest.mark.parametrize("family", ["cubic", "network", "input curve"])
def test_a_table_and_a_recursion_have_the_same_regressors(family):
    linear, rows = arx(2, 2, 2, 2, 0), np.arange(2, 900)
    tapped = linear.matrix(LOG, rows[:20])[:, :-1]  # few, so that other rows saturate
    regressors = {
        "cubic": families.polynomial(linear, tapped, 3, 40),
        "network": families.network(linear, tapped, 5),
        "input curve": families.input_curve(linear, tapped, 2),
    }[family]
    member = member_of(regressors, 0.1 * np.random.default_rng(2).normal(size=(2, regressors.size)))
    run = LOG.copy()
    run[2:, :2] = member.simulate(LOG, 2)
    assert_allclose(member.one_step(run, rows), run[2:, :2], atol=1e-12)


@pytest.mark.parametrize(("outputs", "order"), [(1, 1), (1, 2), (1, 7), (1, 30), (3, 4)])
def test_the_quick_test_of_stability_agrees_with_the_poles(outputs, order):
    regressors, rng = arx(outputs, 1, order, 1, 1), np.random.default_rng(order)
    own = np.r_[regressors.taps[:-1, 0], 0, 0]
    for _ in range(10):
        member = member_of(regressors, rng.normal(size=(outputs, regressors.size)))
        for wanted in (0.5, 0.99, 1.0, 1.001, 2.0):
            scaled = replace(member, coefficients=member.coefficients * (wanted / radius(member)) ** own)
            assert is_surely_stable(scaled) == (wanted < 1)


@pytest.mark.parametrize("memory", [np.inf, 40.0])
def test_a_lesson_is_least_squares_on_its_complete_rows(memory):
    regressors, rows, log = arx(2, 2, 2, 1, 1), np.arange(2, 34), LOG.copy()
    log[10, 2] = np.nan
    mean = np.random.default_rng(3).normal(size=(2, regressors.size))
    member = replace(member_of(regressors, mean), factor=np.triu(LOG[:7, :1] + 3 * np.eye(7)), memory=memory)
    taught, kept = member.taught(member.lesson(log, rows)), np.exp(-32 / memory)

    x, y = regressors.matrix(log, rows[rows != 11]), log[rows[rows != 11], :2]
    prior = kept * member.factor.T @ member.factor + (1 - kept) * np.eye(7)
    assert_allclose(taught.factor.T @ taught.factor, prior + x.T @ x, atol=1e-8)
    assert_allclose(taught.coefficients.T, np.linalg.solve(prior + x.T @ x, prior @ mean.T + x.T @ y))
    errors, move = y - x @ taught.coefficients.T, taught.coefficients - mean
    assert taught.count == pytest.approx(kept * 50 + 31)
    assert_allclose(
        taught.count * taught.noise, kept * 50 * np.eye(2) + errors.T @ errors + move @ prior @ move.T
    )


@pytest.mark.parametrize("polynomial", [[1.0], [1, -0.9], [1, -1.5, 0.7, 0.1]])
@pytest.mark.parametrize("lines", [1, 4, 7])
def test_the_filters_are_scipys(polynomial, lines):
    values, polynomial = LOG.reshape(-1, 100)[:lines], np.array(polynomial)
    assert_allclose(coloured(values, polynomial), lfilter([1], polynomial, values), atol=1e-10)
    expected = lfilter(polynomial, [1], values)
    expected[:, : len(polynomial) - 1] = expected[:, 50 : 50 + len(polynomial)] = 0
    assert_allclose(whitened(values, polynomial, np.arange(100) != 50), expected, atol=1e-12)
