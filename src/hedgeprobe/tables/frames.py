"""pandas, Polars and Arrow tables, through Narwhals, which loads only once a table is seen."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats

if TYPE_CHECKING:
    import narwhals as nw


def is_table(values: object) -> bool:
    """Whether this is a table with named columns. A single series is not."""
    return hasattr(type(values), "columns")


def as_frame(table: Any, name: str = "The table") -> "nw.DataFrame[Any]":
    """Wrap a caller's table."""
    import narwhals as nw

    try:
        return nw.from_native(table, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a pandas, Polars or Arrow table in memory: {error}") from None


def column_values(column: "nw.Series[Any]") -> Floats:
    """A column of numbers as float64 with NaN for null. It may be a read-only view of the table."""
    import narwhals as nw

    if column.dtype.is_numeric() or column.dtype == nw.Boolean:
        return (column if column.dtype == nw.Float64 else column.cast(nw.Float64)).to_numpy()
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    if column.dtype == nw.Object:  # pandas holds numbers beside None this way
        try:
            return np.where(column.is_null().to_numpy(), np.nan, column.to_numpy()).astype(np.float64)
        except (TypeError, ValueError):
            pass
    raise InputError(f"Column {column.name!r} holds {column.dtype} values, not numbers.")


def column_reader(frame: "nw.DataFrame[Any]") -> Callable[[Any], NDArray[np.floating[Any]]]:
    """`column_values` by name, for many columns. Floats keep their width, and cost less per call."""
    native, schema = frame.to_native(), frame.schema

    def read(name: Any) -> NDArray[np.floating[Any]]:
        if schema[name].is_float() and (values := native[name].to_numpy()).dtype.kind == "f":
            return values
        return column_values(frame.get_column(name))

    return read


def table_values(table: Any, name: str) -> Floats:
    """All of a table's columns, as one row-major matrix."""
    frame = as_frame(table, name)
    matrix = np.empty(frame.shape)
    for index, values in enumerate(map(column_reader(frame), frame.columns)):
        matrix[:, index] = values
    return matrix


def table_like(template: Any, columns: Mapping[str, Any]) -> Any:
    """A table of the same kind as `template`. With as many rows, it also keeps a pandas index."""
    import narwhals as nw

    frame = as_frame(template)
    table = nw.from_dict(dict(columns), backend=frame.implementation).to_native()
    if frame.implementation.is_pandas_like() and len(table) == len(frame):
        table.index = template.index
    return table
