from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hedgeprobe.identification.fitting.bank.refinement import Refinement
from hedgeprobe.identification.fitting.folds import Folds
from hedgeprobe.identification.fitting.request import Request
from hedgeprobe.identification.members import families
from hedgeprobe.identification.members.evidence import Moments
from hedgeprobe.identification.members.regressors import arx
from hedgeprobe.posterior import Posterior


def regression_of(record, regressors):
    return Moments.gather(regressors, record.log, 1, [record.rows(regressors.depth)]).pooled()


def test_sums_of_squares_give_the_posterior(rig):
    record, regressors = Request().read(*rig.log(300, 0), None, None), arx(1, 1, 6, 6, 1)
    regression, rows = regression_of(record, regressors), record.rows(6)
    prior = regression.decaying_prior(1)
    member, posterior = regression.member("", prior), Posterior(regressors.size, prior_precision=prior)
    posterior.run(regressors.matrix(record.log, rows), record.log[rows, 0])
    assert_allclose(member.coefficients, posterior.mean, atol=1e-9)
    assert_allclose(member.factor.T @ member.factor, posterior.precision, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("family", ["cubic", "network", "curve", "held", "whitened"])
def test_derivatives_match_finite_differences(rig, family):
    record, linear = Request().read(*rig.log(120, 0), None, None), arx(1, 1, 2, 2, 1)
    tapped = linear.matrix(record.log, record.rows(2))[:, :-1]
    regressors = {
        "cubic": families.polynomial(linear, tapped, 3, 30),
        "network": families.network(linear, tapped, 3),
    }.get(family, linear)
    regression = regression_of(record, regressors)
    member = replace(regression.member("", np.eye(regressors.size)), output_error=True)
    if family == "curve":
        member = replace(member, curve=np.array([np.linspace(-1, 1, 5), [-2, -1, 0.5, 1, 3]]))
    if family == "held":
        member = replace(member, bounds=np.array([[-0.8, 0.8]]))
    whitener = np.array([1, -0.6, 0.2]) if family == "whitened" else None
    refinement = Refinement(
        member, Folds(record, 5), 1000, 2, moves_units=family == "network", whitener=whitener
    )
    trial = refinement.start()
    [window] = refinement.windows
    *derivatives, errors = refinement._derivatives(trial, window)
    lags = refinement._derivatives(trial, window, lags_only=True)[:2]
    assert_allclose(lags, derivatives[refinement._n_dynamic :][:2], atol=1e-12)
    every = np.arange(len(derivatives))
    places = np.r_[every[: refinement._n_dynamic], every[-2:], every[refinement._n_dynamic : -2]]
    for line, change in zip(derivatives, 1e-7 * np.eye(len(places))[places], strict=True):
        assert_allclose((errors - refinement._move(trial, change).errors) / 1e-7, line, atol=1e-3)
