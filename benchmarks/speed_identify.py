"""Fitting, running and updating models of systems, beside SysIdentPy."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

import hedgeprobe as hp
from benchmarks.identify_peers import fit_percent
from benchmarks.timing import Comparison, best_time, peak_bytes, timed

ROWS = 100_000


def record(rows, curve=0.0):
    """A second-order plant with noise in its equation, and perhaps a curve at its output."""
    rng = np.random.default_rng(0)
    u = rng.uniform(-1, 1, (rows, 1))
    y = lfilter(
        [1], [1, -1.5, 0.7], lfilter([0, 1, 0.5], 1, u, axis=0) + rng.normal(0, 0.03, u.shape), axis=0
    )
    return u, y + curve * y**2


def frols(u, y, degree, lags, terms):
    model = FROLS(
        ylag=lags,
        xlag=lags,
        order_selection=False,
        n_terms=terms,
        estimator=LeastSquares(),
        basis_function=Polynomial(degree=degree),
    )
    return model.fit(X=u, y=y)


def fixed_orders() -> Iterator[Comparison]:
    u, y = record(ROWS)
    model, peer = hp.identify(u, y, na=2, nb=2), frols(u, y, 1, 2, 5)
    past = (u[:2], y[:2])
    np.testing.assert_allclose(model.simulate(u[2:], past), peer.predict(X=u, y=y[:2])[2:], atol=1e-6)
    times = best_time(lambda: hp.identify(u, y, na=2, nb=2), 20), best_time(lambda: frols(u, y, 1, 2, 5))
    yield Comparison("ARX(2, 2) on 100,000 rows: fit", *times, "SysIdentPy", 5)
    times = best_time(lambda: model.simulate(u[2:], past), 20), best_time(lambda: peer.predict(X=u, y=y[:2]))
    yield Comparison("ARX(2, 2) on 100,000 rows: free run", *times, "SysIdentPy", 100)


def bank() -> Iterator[Comparison]:
    for plant, curve in (("linear", 0.0), ("nonlinear", 0.05)):
        for rows, target in ((1000, None), (ROWS, 2)):
            u, y = record(rows, curve)
            assert fit_percent(y, hp.identify(u, y).simulate(u)) > 93
            ours = best_time(lambda u=u, y=y: hp.identify(u, y), 2)
            peer = min(timed(lambda u=u, y=y: frols(u, y, 2, 7, 25))[0] for _ in range(2))
            yield Comparison(
                f"identify with no orders, {rows:,} rows, {plant} plant",
                ours,
                peer,
                "SysIdentPy FROLS",
                target,
            )

    u, y = record(10 * ROWS)
    seconds, model = timed(lambda: hp.identify(u, y))
    assert abs(model.gain[0, 0] - 7.5) < 0.02
    yield Comparison("identify with no orders, 1,000,000 rows", seconds)
    yield Comparison("The same: peak memory", peak_bytes(lambda: hp.identify(u, y)), unit="B")


def updates() -> Iterator[Comparison]:
    u, y = record(11_000)
    for name, orders in (("ARX(2, 2)", {"na": 2, "nb": 2}), ("bank", {})):
        model = hp.identify(u[:1000], y[:1000], **orders)

        def learn(model=model):
            for u_t, y_t in zip(u[1000:], y[1000:], strict=True):
                model.update(u_t, y_t)

        yield Comparison(f"Model.update, {name}, one row", best_time(learn, 2) / 10_000)
        assert abs(model.gain[0, 0] - 7.5) < 0.3


def comparisons() -> Iterator[Comparison]:
    for group in (fixed_orders, bank, updates):
        yield from group()
