import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hedgeprobe import InputError
from hedgeprobe.identification.noise.ica import MOST_SIGNALS, amari_distance, separate_sources
from tests.naive.jade import demixing_matrix


def mixture(seed=0, size=3, samples=5000):
    rng = np.random.default_rng(seed)
    draws = [rng.laplace, rng.uniform, rng.exponential]
    sources = np.column_stack([draws[k % 3](size=samples) for k in range(size)])
    mixing = rng.normal(size=(size, size)) + 2 * np.eye(size)
    sources = (sources - sources.mean(axis=0)) / sources.std(axis=0)
    return sources @ mixing.T + 7, mixing


@pytest.mark.parametrize("size", [2, 3, 5])
def test_agrees_with_the_naive_algorithm(size):
    signals, _ = mixture(size, size)
    assert amari_distance(demixing_matrix(signals), separate_sources(signals).mixing) < 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_finds_the_sources_and_rebuilds_the_signals(seed):
    signals, mixing = mixture(seed)
    found = separate_sources(signals)
    assert amari_distance(found.demixing, mixing) < 0.04
    assert found.identifiable
    assert_allclose(found.mean + found.sources @ found.mixing.T, signals)
    assert_allclose(np.cov(found.sources.T, bias=True), np.eye(3), atol=1e-12)
    assert_allclose(found.kurtosis, (found.sources**4).mean(axis=0) - 3)


def test_units_do_not_matter():
    signals, _ = mixture()
    rescaled = separate_sources(signals * [1e-150, 1, 1e150]).sources
    assert_allclose(np.abs(rescaled), np.abs(separate_sources(signals).sources), atol=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_gaussian_sources_are_called_unidentifiable(seed):
    assert not separate_sources(np.random.default_rng(seed).normal(size=(2000, 3))).identifiable


def test_missing_rows_are_left_out_and_a_table_gives_a_table():
    signals, _ = mixture()
    signals[10, 1] = np.nan
    table = pd.DataFrame(signals.copy(), columns=list("abc"), index=np.arange(5000) + 50)
    found = separate_sources(table)
    assert_array_equal(found.demixing, separate_sources(np.delete(signals, 10, axis=0)).demixing)
    assert found.sources.index.equals(table.index)
    assert found.sources.isna().sum().tolist() == [1, 1, 1]
    assert_array_equal(table, signals)


@pytest.mark.parametrize(
    ("signals", "message"),
    [
        (np.eye(3), "at least 4 complete rows"),
        ([[1, 2], [1, 3], [1, 5]], "Column 0 of signals never changes"),
        ([[1, 2], [2, 4], [4, 8]], "linear combination"),
        ([[1, 2], [2, np.inf], [4, 8]], r"signals\[1, 1\] is inf"),
        (np.zeros((2, MOST_SIGNALS + 1)), "columns"),
    ],
)
def test_bad_signals_are_refused(signals, message):
    with pytest.raises(InputError, match=message):
        separate_sources(signals)


def test_amari_distance_on_known_matrices():
    assert amari_distance([[0, -3], [2, 0]], np.eye(2)) == 0
    assert amari_distance(np.ones((3, 3)), np.eye(3)) == 1
    assert amari_distance([[2, 1], [0, 4]], np.eye(2)) == pytest.approx((1 / 2 + 1 / 4) / 4)


@pytest.mark.parametrize("demixing", [np.eye(3), [1, 2], np.zeros((2, 2)), np.full((2, 2), np.nan)])
def test_amari_distance_refuses_what_it_cannot_score(demixing):
    with pytest.raises(InputError):
        amari_distance(demixing, np.eye(2))
