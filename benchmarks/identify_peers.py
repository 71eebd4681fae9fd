"""Other ways to identify a system. Each fits `train` and simulates `u` after the measured rows `past`.

Each peer picks its orders from the training rows alone.
"""

import contextlib
import io
import itertools
import warnings

import numpy as np


def fit_percent(measured, simulated):
    """Averaged over outputs. A run that diverges, or does worse than the mean, counts as 0."""
    with np.errstate(all="ignore"):
        spread = np.linalg.norm(measured - measured.mean(axis=0), axis=0)
        fit = np.mean(100 * (1 - np.linalg.norm(measured - simulated, axis=0) / spread))
    return max(float(fit), 0.0) if np.isfinite(fit) else 0.0


def _arx_row(u, y, t, na, nb, nk):
    lagged = [y[t - lag] for lag in range(1, na + 1)] + [u[t - lag] for lag in range(nk, nk + nb)]
    return np.concatenate([*lagged, np.ones((*np.shape(t), 1))], axis=-1)


def arx_by_bic(train, past, u):
    """Least squares, with up to 10 lags of each signal and up to 10 samples of delay."""
    rows, fits = np.arange(20, len(train[1])), []
    targets = train[1][rows]
    for orders in itertools.product(range(1, 11), range(1, 11), range(11)):
        regressors = _arx_row(*train, rows, *orders)
        weights = np.linalg.lstsq(regressors.T @ regressors, regressors.T @ targets)[0]
        errors = targets - regressors @ weights
        misfit = len(rows) * np.linalg.slogdet(errors.T @ errors)[1]
        fits.append((misfit + weights.size * np.log(len(rows)), orders, weights))
    _, orders, weights = min(fits, key=lambda fit: fit[0])
    inputs, outputs = np.vstack([past[0], u]), np.vstack([past[1], np.zeros((len(u), targets.shape[1]))])
    for t in range(len(past[0]), len(inputs)):
        outputs[t] = _arx_row(inputs, outputs, t, *orders) @ weights
    return outputs[len(past[0]) :]


def _best_on_last_third(method, settings, train):
    cut = 2 * len(train[0]) // 3
    early = (train[0][:cut], train[1][:cut])
    return max(
        settings, key=lambda each: fit_percent(train[1][cut:], method(early, early, train[0][cut:], each))
    )


def _n4sid(train, past, u, order):
    from sippy_unipi import system_identification
    from sippy_unipi.functionsetSIM import SS_lsim_process_form

    rest_u, rest_y = train[0].mean(axis=0), train[1].mean(axis=0)
    # SIPPY's memory grows with the square of the rows.
    inputs, outputs = (train[0] - rest_u)[-4000:], (train[1] - rest_y)[-4000:]
    horizon = min(20, len(inputs) // 8)
    with contextlib.redirect_stdout(io.StringIO()):
        s = system_identification(
            outputs.T, inputs.T, "N4SID", SS_fixed_order=order, SS_f=horizon, SS_D_required=True
        )
    state = np.zeros(len(s.A))
    for u_t, y_t in zip(past[0] - rest_u, past[1] - rest_y, strict=True):
        state = s.A @ state + s.B @ u_t + s.K @ (y_t - s.C @ state - s.D @ u_t)
    return SS_lsim_process_form(s.A, s.B, s.C, s.D, (u - rest_u).T, state[:, None])[1].T + rest_y


def n4sid(train, past, u):
    """SIPPY, started by its Kalman predictor."""
    return _n4sid(train, past, u, _best_on_last_third(_n4sid, (2, 3, 4, 6, 10, 18), train))


def fit_frols(u, y, degree, lags, terms):
    """SysIdentPy's model of one output, with the best `terms` products of up to `degree` lagged values."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    model = FROLS(
        ylag=lags,
        xlag=lags if u.shape[1] == 1 else [list(range(1, lags + 1))] * u.shape[1],
        order_selection=False,
        n_terms=terms,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    return model.fit(X=u, y=y)


def _frols(train, past, u, setting):
    lags = setting[1]
    inputs, columns = np.vstack([past[0][-lags:], u]), []
    for output in range(train[1].shape[1]):
        model = fit_frols(train[0], train[1][:, [output]], *setting)
        skipped = lags - model.max_lag
        run = model.predict(X=inputs[skipped:], y=past[1][-model.max_lag :, [output]])
        columns.append(run[-len(u) :])
    return np.hstack(columns)


def frols(train, past, u):
    """SysIdentPy, one output at a time."""
    settings = [(1, 7, 12), (2, 2, 10), (2, 4, 15), (2, 7, 25), (3, 3, 20)]
    return _frols(train, past, u, _best_on_last_third(_frols, settings, train))


def score(method, train, past, scored):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        return fit_percent(scored[1], method(train, past, scored[0]))


PEERS = {"ARX by BIC": arx_by_bic, "SIPPY N4SID": n4sid, "SysIdentPy FROLS": frols}
