import numpy as np
import polars as pl
import pytest


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state.db"


@pytest.fixture
def history():
    """Three series of 60 days, the last of which starts late, and an expert with gaps."""
    random = np.random.default_rng(0)
    day, y = np.repeat(np.arange(60), 3), 50 + random.normal(size=180).cumsum()
    experts = {name: y + random.normal(bias, 1 + bias, 180) for bias, name in enumerate("abc")}
    experts["c"][random.random(180) < 0.1] = np.nan
    table = pl.DataFrame({"shop": ["007", "7", "x"] * 60, "day": day, "y": y, **experts})
    return table.filter((pl.col("shop") != "x") | (pl.col("day") >= 11))
