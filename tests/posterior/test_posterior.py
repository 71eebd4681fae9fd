from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import hedgeprobe as hp
from hedgeprobe.posterior import InverseGamma, InverseWishart

NOISES = ["inverse-wishart", "inverse-gamma"]


def worked_example(noise="inverse-wishart"):
    posterior = hp.Posterior(3, 2, prior_precision=1.0, noise=noise)
    posterior.update([1, 0, 2], [1, -1])
    posterior.update([1, -1, -1], [0.5, 2])
    return posterior


def test_reference_vector():
    wishart, gamma = worked_example(), worked_example("inverse-gamma")
    mean = [[0.369565217, -0.173913043, 0.217391304], [0.391304348, -0.478260870, -0.652173913]]
    assert_allclose(wishart.mean, mean, atol=1e-9)
    assert_allclose(wishart.precision, [[3, -1, 1], [-1, 2, 1], [1, 1, 6]])
    assert_allclose(wishart.noise.scale, [[1.282608696, 0.152173913], [0.152173913, 2.043478261]], atol=1e-9)
    assert wishart.noise.dof == 6
    assert_allclose(gamma.noise.alpha, [4, 4])
    assert_allclose(gamma.noise.beta, [2.141304348, 2.521739130], atol=1e-9)
    assert wishart.run([[0.5, 2, -1]], [[0, 0]]).leverages[0] == pytest.approx(4.728260870, abs=1e-9)


@given(st.integers(1, 40), st.integers(1, 6), st.integers(0, 80), st.integers(0, 2**32))
def test_the_recursion_matches_the_batch_posterior(m, d, rows, seed):
    random = np.random.default_rng(seed)
    X, Y, root, prior_mean = (random.normal(size=s) for s in [(rows, m), (rows, d), (2 * m, m), (d, m)])
    prior = root.T @ root + np.eye(m)
    posterior = hp.Posterior(m, d, prior, prior_mean=prior_mean, noise=InverseWishart(2.0, d + 3))
    posterior.run(X, Y)
    precision = prior + X.T @ X
    mean = np.linalg.solve(precision, prior @ prior_mean.T + X.T @ Y).T
    scale = 2 * np.eye(d) + Y.T @ Y + prior_mean @ prior @ prior_mean.T - mean @ precision @ mean.T
    assert_allclose(posterior.precision, precision, atol=1e-9)
    assert_allclose(posterior.covariance, np.linalg.inv(precision), atol=1e-9)
    assert_allclose(posterior.mean, mean, atol=1e-9)
    assert_allclose(posterior.noise.scale, scale, atol=1e-8)
    assert posterior.noise.dof == d + 3 + rows


@pytest.mark.parametrize("noise", NOISES)
def test_steps_match_arrays_and_evidence_is_the_product_of_predictives(noise):
    random = np.random.default_rng(0)
    X, Y = random.normal(size=(40, 5)), random.normal(size=(40, 3))
    stepped, whole, evidence = hp.Posterior(5, 3, noise=noise), hp.Posterior(5, 3, noise=noise), 0.0
    innovations = whole.run(X, Y)
    for x, y, residual in zip(X, Y, innovations.residuals, strict=True):
        law = stepped.predictive(x)
        assert_allclose(y - law.mean, residual, atol=1e-10)
        evidence += law.logpdf(y)
        stepped.update(x, y)
    assert stepped.state.tolist() == whole.state.tolist()
    assert whole.log_evidence == pytest.approx(evidence)


def test_predictive_densities_match_scipy():
    x, y, inflation = [0.5, 2, 0], [0.3, -2], 4.684782609
    wishart, gamma = worked_example(), worked_example("inverse-gamma")
    joint = stats.multivariate_t(wishart.mean @ x, inflation * wishart.noise.scale / 5, df=5)
    each = stats.t(8, gamma.mean @ x, np.sqrt(inflation * gamma.noise.beta / 4))
    assert wishart.predictive(x).logpdf(y) == pytest.approx(joint.logpdf(y))
    assert gamma.predictive(x).logpdf(y) == pytest.approx(each.logpdf(y).sum())
    assert_allclose(gamma.predictive(x).interval(90), each.interval(0.9))


@pytest.mark.parametrize("noise", NOISES)
def test_samples_reproduce_the_predictive_law(noise):
    posterior, x = worked_example(noise), np.array([0.5, 2, 0])
    coefficients, covariances = posterior.sample(20_000, seed=0)
    normal = np.random.default_rng(1).normal(size=(20_000, 2, 1))
    outputs = coefficients @ x + (np.linalg.cholesky(covariances) @ normal)[..., 0]
    lower, upper = posterior.predictive(x).interval(90)
    assert_allclose(((lower < outputs) & (outputs < upper)).mean(axis=0), 0.9, atol=0.01)
    assert_allclose(covariances.mean(axis=0), posterior.noise.mean, atol=0.03)


def test_a_million_badly_scaled_nearly_collinear_samples():
    random = np.random.default_rng(0)
    scales = np.array([1e-8, 1, 1e8, 1e4])
    unit = random.normal(size=(1_000_000, 1)) + 1e-7 * random.normal(size=(1_000_000, 4))
    y = unit @ [1, -2, 3, 0.5] + 1e-6 * random.normal(size=1_000_000)
    posterior = hp.Posterior(4, prior_precision=1e-60)
    posterior.run(unit * scales, y)
    assert_allclose(posterior.mean[0] * scales, np.linalg.lstsq(unit, y, rcond=0)[0], rtol=1e-5)


def test_a_very_weak_prior_matches_exact_arithmetic():
    X, y, prior = [[1, 10**8], [1, 10**8 + 1], [1, 10**8 + 3]], [2, 3, 7], Fraction(1, 10**30)
    (a, b), (_, d) = np.array(X, object).T @ np.array(X, object) + prior * np.eye(2, dtype=object)
    first, second = np.array(X, object).T @ y
    exact = [float(top / (a * d - b * b)) for top in (d * first - b * second, a * second - b * first)]
    posterior = hp.Posterior(2, prior_precision=float(prior))
    posterior.run(X, y)
    assert_allclose(posterior.mean[0], exact, rtol=1e-7)


@pytest.mark.parametrize(
    ("x", "y"), [([1, np.nan, 0], [0, 0]), ([1, 0, 0], [0, np.inf]), ([1e200, 0, 0], [0, 0])]
)
def test_a_refusal_leaves_the_posterior_as_it_was(x, y):
    posterior = worked_example()
    with pytest.raises(hp.InputError, match="must be finite"):
        posterior.update(x, y)
    with pytest.raises(hp.InputError, match=r"\[1, \d\]"):
        posterior.run([[1, 1, 1], x], [[1, 1], y])
    with pytest.raises(hp.InputError, match="rows"):
        posterior.run([[1, 1, 1]], [[1, 1], [2, 2]])
    assert posterior.state.tolist() == worked_example().state.tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {"prior_precision": 0},
        {"prior_precision": [1, 2, 3]},
        {"prior_precision": [[1, 2], [2, 1]]},
        {"prior_mean": [1, 2, 3]},
        {"noise": "normal"},
        {"noise": InverseGamma(alpha=-1)},
        {"noise": InverseWishart(dof=0)},
        {"n_outputs": 10**9},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(hp.InputError):
        hp.Posterior(2, **settings)


def test_a_table_of_outputs_gives_a_table_of_residuals():
    outputs = pd.DataFrame({"level": [3.0, 3.0]}, index=["a", "b"])
    residuals = hp.Posterior(1, prior_precision=1).run([1, 1], outputs).residuals
    assert residuals.to_dict() == {"level": {"a": 3.0, "b": 1.5}}
