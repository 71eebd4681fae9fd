import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from hedgeprobe import InputError
from hedgeprobe.tables.arrays import as_matrix, as_row

COLUMNS = {"a": [1, None], "b": [3.5, 4.5]}


@pytest.mark.parametrize(
    "values",
    [
        [[1, 3.5], [None, 4.5]],
        np.asfortranarray([[1, 3.5], [np.nan, 4.5]], dtype=np.float32),
        np.ma.masked_equal([[1, 3.5], [-999, 4.5]], -999),
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS, dtype=object),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        pa.table(COLUMNS),
    ],
)
def test_every_container_gives_the_same_matrix(values):
    matrix = as_matrix(values, "x")
    np.testing.assert_array_equal(matrix, [[1, 3.5], [np.nan, 4.5]])
    assert matrix.flags.carray


@pytest.mark.parametrize(
    "values", [[[1, 2], [3]], ["one"], [1j], np.zeros((2, 2, 2)), np.array(["2020-01-01"], "M8[D]"), {"a": 1}]
)
def test_what_is_not_a_matrix_is_refused_by_name(values):
    with pytest.raises(InputError, match="prices"):
        as_matrix(values, "prices")


def test_a_text_column_is_named():
    with pytest.raises(InputError, match="'shop'"):
        as_matrix(pl.DataFrame({"shop": ["x"]}), "prices")


def test_a_row_may_be_a_bare_number_but_not_a_matrix():
    assert as_row(3, "y", 1).tolist() == [3]
    with pytest.raises(InputError, match="4 values"):
        as_row(np.eye(2), "y", 4)
