import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import hedgeprobe as hp
from hedgeprobe.identification import amari_distance, recover_noise, separate_sources
from hedgeprobe.plants import Network


def second_order(rows=600):
    u, noise = np.random.default_rng(0).normal(size=(2, rows))
    return u, lfilter([1], [1, -1.5, 0.7], lfilter([0, 0, 1, 0.5], 1, u) + 0.1 * noise) + 20, 0.1 * noise


def test_fixed_orders_give_the_least_squares_residuals():
    u, y, _ = second_order()
    regressors = np.column_stack([y[2:-1], y[1:-2], u[1:-2], u[:-3], np.ones(len(y) - 3)])
    expected = y[3:] - regressors @ np.linalg.lstsq(regressors, y[3:])[0]
    assert_allclose(recover_noise(u, y, na=2, nb=2, nk=2), np.r_[[np.nan] * 3, expected][:, None], atol=1e-9)


def test_without_orders_the_noise_is_still_found():
    u, y, noise = second_order()
    errors = recover_noise(u, y)[100:, 0] - (noise[100:] - noise[100:].mean())
    assert np.sqrt(np.mean(errors**2)) < 0.3 * noise.std()


def test_rows_that_lean_on_a_missing_sample_are_blank_and_a_table_gives_a_table():
    u, y, _ = second_order()
    table = pd.DataFrame({"level": y}, index=np.arange(600) + 7)
    table.iloc[100] = np.nan
    noise = recover_noise(u, table, na=2, nb=2, nk=2)
    assert_array_equal(noise.index[noise["level"].isna()] - 7, [0, 1, 2, 100, 101, 102, 103])


def test_outputs_alone():
    noise = np.random.default_rng(1).normal(size=2000)
    assert_allclose(recover_noise(None, lfilter([1], [1, -0.8], noise), na=1)[1:, 0], noise[1:], atol=0.2)


def test_an_experiment_s_noise_is_taken_beneath_its_link():
    noise = 0.1 * np.random.default_rng(2).uniform(-1, 1, 400)
    experiment, y = hp.Experiment(1, [(-1, 1)], "uniform", link="tanh", start=0.0), 0.0
    for e in noise:
        y = np.tanh(0.5 * y + 2 * experiment.ask() + e)
        experiment.tell(y)
    assert_allclose(recover_noise(experiment)[:, 0], np.r_[np.nan, noise], atol=0.015)


def test_an_experiment_s_noise_separates_into_its_sources():
    rng = np.random.default_rng(3)
    mixing = rng.normal(size=(3, 3))
    noise = rng.uniform(-1, 1, (2000, 3)) @ mixing.T
    network = Network.random(3, 4, noise=noise)
    experiment = hp.Experiment(3, [(-50, 50)] * 4, "tau-zero", tau=81)
    for _ in noise:
        experiment.tell(network(experiment.ask()))
    recovered = recover_noise(experiment, na=1, nb=1, intercept=False)
    assert np.isnan(recovered[:2]).all()
    assert_allclose(recovered[200:], noise[199:], atol=0.02)
    assert amari_distance(separate_sources(recovered).demixing, mixing) < 0.03


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([np.ones(50)], {}, "or an experiment"),
        ([np.ones(50), np.ones(40)], {}, "must match"),
        ([np.ones(50), np.ones(50)], {"nc": 1}, "Unknown option 'nc'"),
        ([[], []], {}, "no steps"),
    ],
)
def test_bad_input_is_refused(arguments, options, message):
    with pytest.raises(hp.InputError, match=message):
        recover_noise(*arguments, **options)
