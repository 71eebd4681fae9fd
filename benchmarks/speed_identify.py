"""Every kind of model of a system, through each interface, beside SysIdentPy, SIPPY, padasip and river.

SysIdentPy takes one output at a time, so its time for the first is multiplied by their number. Its runs of
several steps loop in Python, and are scaled up from the first 2,000 rows.
"""

import copy
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from padasip.filters import FilterRLS
from river.linear_model import BayesianLinearRegression
from scipy.signal import lfilter

import hedgeprobe as hp
from benchmarks.identify_peers import PEERS, fit_frols, fit_percent, score
from benchmarks.timing import GOAL, Comparison, best_time, peak_bytes, run_python, timed

SMALL, LARGE, SAMPLE = 1000, 100_000, 2000
ORDERS, WIDE_SEARCH = {"na": 2, "nb": 2}, (2, 7, 25)
# The fit % below which a timed result is wrong. The plants' noise allows about 95.
GOOD = 85


class Kind(NamedTuple):
    """A model's options, FROLS's degree, lags and terms for the same job, and the plant."""

    options: dict
    peer: tuple | None
    inputs: int = 1
    outputs: int = 1
    sensor: object = np.asarray

    def record(self, rows):
        """Second-order plants with noise in their equations."""
        rng = np.random.default_rng(0)
        u = rng.uniform(-1, 1, (rows, self.inputs))
        columns = []
        for output in range(self.outputs):
            drive = lfilter([0, 1, 0.5], 1, u @ np.cos((output + 1) * np.arange(self.inputs)))
            columns.append(lfilter([1], [1, 0.2 * output - 1.5, 0.7], drive + rng.normal(0, 0.03, rows)))
        return u, self.sensor(np.column_stack(columns))


KINDS = {
    "ARX": Kind(ORDERS, (1, 2, 5)),
    "4 x 4 ARX": Kind(ORDERS, (1, 2, 11), 4, 4),
    "own features": Kind(ORDERS | {"features": lambda u, y: y[:, 1] * u[:, 1]}, (2, 2, 6)),
    "tanh": Kind(ORDERS | {"link": "tanh"}, None, sensor=lambda y: y / 100),
    "logistic": Kind(ORDERS | {"link": "logistic"}, None, sensor=lambda y: 0.5 + y / 100),
    "own link": Kind(ORDERS | {"link": (np.sinh, np.arcsinh)}, None, sensor=lambda y: y / 100),
    "bank, linear plant": Kind({}, WIDE_SEARCH),
    "bank, nonlinear plant": Kind({}, WIDE_SEARCH, sensor=lambda y: y + 0.05 * y**2),
    "2 x 6 bank": Kind({}, WIDE_SEARCH, 2, 6),
}
RUNS = {"free run": None, "1 step": 1, "10 steps": 10}
ARX_TARGETS = {"fit": 5, "free run": 100}
ONLINE = ("ARX", "4 x 4 ARX", "bank, linear plant")


def named(letter, values):
    return {f"{letter}{index + 1}": column for index, column in enumerate(values.T)}


def interfaces(u, y):
    yield "array", u, y
    for name, table in (("pandas", pd.DataFrame), ("Polars", pl.DataFrame)):
        yield name, table(named("u", u)), table(named("y", y))


def peer_seconds(kind, u, y):
    """SysIdentPy's time for each job."""
    if kind.peer is None:
        return dict.fromkeys(["fit", *RUNS])
    y = y[:, :1].copy()
    first, peer = timed(partial(fit_frols, u, y, *kind.peer))
    seconds = {"fit": first if first > 2 else best_time(partial(fit_frols, u, y, *kind.peer))}
    for job, steps in RUNS.items():
        rows = len(u) if steps == 1 else min(len(u), SAMPLE)
        run = partial(peer.predict, X=u[:rows], y=y[: rows if steps else peer.max_lag], steps_ahead=steps)
        assert fit_percent(y[:rows], run()) > GOOD
        seconds[job] = best_time(run, 5, 0.2) * len(u) / rows
    if kind is KINDS["ARX"]:
        ours = hp.identify(u, y, **ORDERS).simulate(u[2:SAMPLE], past=(u[:2], y[:2]))
        np.testing.assert_allclose(ours, peer.predict(X=u[:SAMPLE], y=y[:2])[2:], atol=1e-6)
    return {job: each * kind.outputs for job, each in seconds.items()}


def line_of(name, rows, job):
    """The work that a case is listed under, and its target."""
    kind = KINDS[name]
    if kind.peer is None:
        return "With a link", None
    if "features" in kind.options:
        return "With your own features", GOAL
    if name == "ARX" and rows == LARGE and job in ARX_TARGETS:
        return f"ARX(2, 2), {rows:,} rows: {job}", ARX_TARGETS[job]
    if job != "fit":
        return f"`{'predict' if RUNS[job] else 'simulate'}`, {rows:,} rows", GOAL
    if kind.options:
        return f"`identify`, fixed orders, {rows:,} rows", GOAL
    # On a short record, the peer with a target is the one that picks its orders too.
    return f"`identify`, no orders, {rows:,} rows", GOAL if rows == LARGE else None


def whole_records() -> Iterator[Comparison]:
    for (name, kind), rows in product(KINDS.items(), (LARGE, SMALL)):
        record = kind.record(rows)
        peer = peer_seconds(kind, *record)
        for interface, u, y in interfaces(*record):
            fit = partial(hp.identify, u, y, **kind.options)
            first, model = timed(fit)
            jobs = {"fit": fit} | {
                job: partial(model.predict, u, y, steps) if steps else partial(model.simulate, u)
                for job, steps in RUNS.items()
            }
            for job, work in jobs.items():
                if job != "fit":
                    first, result = timed(work)
                    assert type(result) is type(y)
                    assert fit_percent(record[1], np.asarray(result)) > GOOD, (name, job)
                seconds = min(first, timed(work)[0]) if first > 0.2 else best_time(work, 20, 0.1)
                title, target = line_of(name, rows, job)
                details = [name, interface, job, f"{rows:,} rows"]
                case = ", ".join(each for each in details if each not in title)
                yield Comparison(title, seconds, peer[job], "SysIdentPy", target, case=case)


def picking_orders() -> Iterator[Comparison]:
    """The bank beside the faster of two peers that choose among five or six orders on held-out rows."""
    for name, kind in KINDS.items():
        if kind.options:
            continue
        u, y = kind.record(SMALL + 20)
        train, later = (u[:SMALL], y[:SMALL]), (u[SMALL:], y[SMALL:])
        peers = {
            each: partial(score, PEERS[each], train, train, later)
            for each in ("SIPPY N4SID", "SysIdentPy FROLS")
        }
        assert all(work() > 50 for work in peers.values())
        peer = min((best_time(work, 2), each) for each, work in peers.items())
        title = f"`identify`, no orders, {SMALL:,} rows, beside a peer that picks its own"
        yield Comparison(title, best_time(partial(hp.identify, *train), 3), *peer, GOAL, case=name)


def peer_step(u, y):
    """Seconds per row for the faster peer to learn ARX(2, 2), from regressors that are ready."""
    X, Y = np.hstack([y[1:-1], y[:-2], u[1:-1], u[:-2]])[:2000], y[2:2002]
    rows = [dict(enumerate(x)) for x in X.tolist()]

    def by_padasip():
        rls = FilterRLS(X.shape[1], mu=1.0, eps=1e-3, w="zeros")
        for x, value in zip(X, Y[:, 0], strict=True):
            rls.adapt(value, x)  # which predicts too
        return rls.w

    def by_river():
        model = BayesianLinearRegression(alpha=1e-3)
        for x, value in zip(rows, Y[:, 0].tolist(), strict=True):
            model.learn_one(x, value)

    np.testing.assert_allclose(by_padasip(), np.linalg.lstsq(X, Y[:, 0])[0], atol=0.01)
    seconds, name = min((best_time(by_padasip, 3), "padasip"), (best_time(by_river, 3), "river"))
    return seconds * y.shape[1] / len(X), name


def by_rows(u, y, model):
    for u_t, y_t in zip(u, y, strict=True):
        model.update(u_t, y_t)
    return len(u)


def at_once(u, y, model):
    model.update(u, y)
    return len(u)


def predicting(u, y, model):
    predictions, rows = [], range(SMALL, 2 * SMALL)
    for t in rows:
        predictions.append(model.predict(u[t : t + 1], y[t : t + 1], past=(u[:t], y[:t]))[0])
        model.update(u[t], y[t])
    assert fit_percent(y[rows], np.array(predictions)) > GOOD
    return len(rows)


def online() -> Iterator[Comparison]:
    """Carrying on from a fit. We learn twins that forget as well, and the bank learns all its members."""
    for name in ONLINE:
        u, y = KINDS[name].record(10 * SMALL)
        start, peer = hp.identify(u[:SMALL], y[:SMALL], **KINDS[name].options), peer_step(u, y)
        works = [
            ("`Model.update`, one row", name, partial(by_rows, u[SMALL:], y[SMALL:])),
            ("`Model.predict` + `update`, one row", name, partial(predicting, u, y)),
        ]
        for interface, *more in interfaces(u[SMALL:], y[SMALL:]):
            works.append(
                ("`Model.update`, many rows, per row", f"{name}, {interface}", partial(at_once, *more))
            )
        for work, case, learn in works:
            models = [copy.deepcopy(start) for _ in range(3)]
            seconds, rows = min(timed(partial(learn, model)) for model in models)
            assert not np.array_equal(models[0].predict(u, y), start.predict(u, y))
            assert fit_percent(y, models[0].simulate(u)) > GOOD
            yield Comparison(work, seconds / rows, *peer, GOAL, case=case)


PEER_START = "import pickle, sys, polars as pl; log = pl.read_csv('log.csv'); u = log[['u1']].to_numpy()\n"
PEER_IDENTIFY = f"""{PEER_START}from benchmarks.identify_peers import fit_frols
model = fit_frols(u, log[['y1']].to_numpy(), *map(int, sys.argv[1:]))
pickle.dump(model, open('peer.model', 'wb'))
"""
PEER_SIMULATE = f"""{PEER_START}model = pickle.load(open('peer.model', 'rb'))
run = model.predict(X=u, y=log[['y1']].to_numpy()[: model.max_lag])
pl.DataFrame(run, schema=['y1']).write_csv('peer.csv')
"""


def commands() -> Iterator[Comparison]:
    for name, rows in product(("ARX", "bank, nonlinear plant"), (SMALL, LARGE)):
        kind, (u, y) = KINDS[name], KINDS[name].record(rows)
        with tempfile.TemporaryDirectory() as folder:
            pl.DataFrame(named("u", u) | named("y", y)).write_csv(Path(folder, "log.csv"))
            python = partial(run_python, folder=folder, PYTHONPATH=str(Path(__file__).parents[1]))
            options = [
                "--inputs=u1",
                "--outputs=y1",
                *(f"--{key}={value}" for key, value in kind.options.items()),
            ]
            for command, ours, peer in (
                ("identify", ["log.csv", *options, "--save=our.model"], [PEER_IDENTIFY, *kind.peer]),
                ("simulate", ["our.model", "log.csv", "--out=our.csv"], [PEER_SIMULATE]),
            ):
                times = [
                    min(timed(partial(python, *arguments))[0] for _ in range(3 if rows == SMALL else 2))
                    for arguments in (["-m", "hedgeprobe", command, *ours], ["-c", *peer])
                ]
                yield Comparison(f"Command {command}, {rows:,} rows", *times, "SysIdentPy", GOAL, case=name)
            for result in ("our.csv", "peer.csv"):
                assert fit_percent(y, pl.read_csv(Path(folder, result)).to_numpy()) > GOOD


def growth() -> Iterator[Comparison]:
    """Fitting and running ten times the rows, beside ten times the figure for the smaller record."""
    for name, missing in product(("ARX", "bank, linear plant"), (0.0, 0.02)):
        figures = []
        for rows in (LARGE, 10 * LARGE):
            u, y = KINDS[name].record(rows)
            logged = np.where(np.random.default_rng(1).random(y.shape) < missing, np.nan, y)

            def work(u=u, logged=logged, options=KINDS[name].options):
                model = hp.identify(u, logged, **options)
                return model.simulate(u), model.predict(u, logged)

            assert all(fit_percent(y, run) > GOOD for run in work())
            figures.append((best_time(work, 3, 1), peak_bytes(work)))
        (seconds, memory), (more_seconds, more_memory) = figures
        title, case = f"Fit and run {10 * LARGE:,} rows", f"{name}, {missing:.0%} missing"
        yield Comparison(title, more_seconds, 10 * seconds, "ten runs of a tenth", 0.8, case=case)
        yield Comparison(f"{title}: memory", more_memory, 10 * memory, "ten runs of a tenth", 1, "B", case)


def comparisons() -> Iterator[Comparison]:
    for group in (whole_records, picking_orders, online, commands, growth):
        yield from group()
