import numpy as np
import pytest
from scipy import stats

from hedgeprobe.papers.claims import Check, Claim, Verdict, alike, below, matches, named

HOLDS, INCONCLUSIVE, FAILS = Verdict.HOLDS, Verdict.INCONCLUSIVE, Verdict.FAILS


def test_below_is_a_paired_t_test():
    rng = np.random.default_rng(0)
    seen = set()
    for shift in np.linspace(-2, 2, 60):
        left = 100 * rng.normal(size=6)
        right = (left + shift + rng.normal(size=6)) / 2
        test = stats.ttest_rel(2 * right, left)
        expected = INCONCLUSIVE if test.pvalue > 0.05 else HOLDS if test.statistic > 0 else FAILS
        assert below(("a", left), ("b", right), 2).verdict == expected
        seen.add(expected)
    assert seen == set(Verdict)


def test_a_tie_is_not_a_win():
    assert below(("a", 1.0), ("b", 1.0)).verdict == FAILS
    assert below(("a", np.arange(5.0)), ("b", np.arange(5.0))).verdict == FAILS


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([1.1, 1.11, 1.09], HOLDS),
        ([0.7, 0.71, 0.69], FAILS),
        ([1.3, 1.31, 1.29], FAILS),
        ([0.1, 1, 1.9], INCONCLUSIVE),
    ],
)
def test_being_alike_takes_evidence(values, verdict):
    assert alike(("a", np.array(values)), ("b", 1.0)).verdict == verdict


def test_a_check_shows_its_criterion_and_numbers():
    assert below(("a", np.array([1.0, 2.0])), ("", 5000.0), where="Here").text == "Here: a (1.5) < 5,000"
    assert matches(("a", 1.2), 1, 0.1) == Check("a (1.2) is within 0.1 of 1", FAILS)


def test_a_claim_is_as_strong_as_its_weakest_check():
    assert Claim("", [Check("", HOLDS), Check("", INCONCLUSIVE)]).verdict == INCONCLUSIVE
    assert Claim("", [Check("", FAILS), Check("", INCONCLUSIVE)]).verdict == FAILS


def test_the_best_rival_is_the_one_to_beat():
    assert named({"a": np.array([3.0]), "b": np.array([2.0]), "c": np.array([1.0])}, "a", "b")[0] == "b"
