import numpy as np
import polars as pl
import pytest

import hedgeprobe as hp
from hedgeprobe.plants import Network
from tests.reports.reading import NAMES, read_page


@pytest.fixture
def page(tmp_path):
    """Writes a result's report and reads it back."""

    def write(result):
        result.report(tmp_path / "report.html")
        return read_page((tmp_path / "report.html").read_text("utf-8"))

    return write


@pytest.fixture
def forecasts():
    """Sixty days, and experts with awkward names of which the first is the best."""
    random = np.random.default_rng(0)
    y = 50 + 10 * np.sin(np.arange(60) / 5)
    experts = {name: y + random.normal(size=60) * (1 + at / 2) for at, name in enumerate(NAMES)}
    return pl.DataFrame({"date": np.datetime64("2024-01-01") + np.arange(60), "y": y, **experts})


@pytest.fixture
def log():
    """Inputs and outputs with awkward names."""
    random = np.random.default_rng(0)
    u = random.normal(size=(300, 4))
    y = np.convolve(u.sum(axis=1), np.r_[0, 0.7 ** np.arange(40)])[:300]
    outputs = y[:, None] * [1, -2] + 0.02 * random.normal(size=(300, 2))
    return pl.DataFrame(u, schema=NAMES[:4]), pl.DataFrame(outputs, schema=NAMES[4:])


@pytest.fixture
def experiment():
    experiment = hp.Experiment(1, [(-1, 1)], "binary", dt=0.5)
    experiment.run(Network([[0.8]], [[1.0]], variances=[0.01]), 200)
    return experiment
