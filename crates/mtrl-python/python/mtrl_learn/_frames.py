"""NumPy, Polars and Arrow data as pandas data, with no value changed on the way."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

#: From here on, a double no longer holds every integer.
_EXACT = 2.0**53


def _library(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def _from_arrow(array: Any) -> "pd.Series[Any]":
    import pyarrow as pa

    if pa.types.is_dictionary(array.type) and "view" in str(array.type.value_type):
        array = array.cast(pa.dictionary(pa.int64(), pa.large_string(), array.type.ordered))
    series: pd.Series[Any] = array.to_pandas(integer_object_nulls=True)
    return series


def _from_polars(column: Any) -> "pd.Series[Any]":
    """Convert a column without pyarrow, which Polars does not need."""
    kind = column.dtype.base_type().__name__
    if kind in ("Categorical", "Enum"):
        order = column.dtype.categories.to_list() if kind == "Enum" else None
        return pd.Series(pd.Categorical(column.to_list(), order, ordered=order is not None))
    has_gappy_integers = column.dtype.is_integer() and column.null_count()
    if has_gappy_integers or kind in ("Int128", "UInt128") or column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object)
    series: pd.Series[Any] = pd.Series(column.to_numpy())
    zone = getattr(column.dtype, "time_zone", None)
    return series.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else series


def as_series(values: Any) -> "pd.Series[Any]":
    """Return a vector of any library as a series that is not backed by Arrow's own types."""
    if _library(values) == "polars":
        return _from_polars(values).rename(values.name or None)
    if _library(values) == "pyarrow":
        return _from_arrow(values)
    # Beside a gap, a list's integers would be rounded to doubles.
    series: pd.Series[Any] = pd.Series(values, dtype=object if isinstance(values, list) else None)
    if isinstance(series.dtype, pd.ArrowDtype):
        return _from_arrow(series.array.__arrow_array__())
    return series


def is_foreign_vector(values: object) -> bool:
    """Return whether ``values`` is one column of Polars or Arrow."""
    return _library(values) in ("polars", "pyarrow") and not hasattr(values, "columns")


def as_pandas(table: Any) -> Any:
    """Return another library's data frame as one of pandas, and anything else as it is."""
    if isinstance(table, pd.DataFrame) or not hasattr(table, "columns"):
        return table
    if _library(table) == "pyarrow":
        # A table that was made from pandas says which of its columns are the index.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        named = zip(table.schema.names, table.columns, strict=True)
        pairs = [(name, _from_arrow(column)) for name, column in named if name not in index]
    elif _library(table) == "polars":
        pairs = [(name, _from_polars(table[name])) for name in table.columns]
    else:
        pairs = [(name, pd.Series(table[name].to_numpy())) for name in table.columns]
    frame = pd.DataFrame({j: column for j, (_, column) in enumerate(pairs)})
    return frame.set_axis([name for name, _ in pairs], axis=1)


def _from_array(X: Any, estimator: object) -> pd.DataFrame:
    """Return an array's numbers in their own precision, since they may be the names of tasks."""
    checked = check_array(X, ensure_all_finite=False, estimator=estimator, input_name="X")
    is_exact = checked.dtype.kind in "iu" or checked.dtype.name == "float32"
    dtype = checked.dtype.newbyteorder("=") if is_exact else np.float64
    frame = pd.DataFrame(checked.astype(dtype, copy=False), copy=False)
    may_be_rounded = checked.dtype.kind == "f" and getattr(X, "dtype", object) == np.dtype(object)
    if may_be_rounded and (large := np.flatnonzero((np.abs(checked) >= _EXACT).any(axis=0))).size:
        given = np.asarray(X, dtype=object)
        for j in large:
            frame[j] = pd.Series(given[:, j], dtype=object)
    return frame


def as_frame(X: Any, estimator: object) -> tuple[pd.DataFrame, bool]:
    """Return ``X`` as a frame, and whether it came with names for its columns."""
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        return _from_array(X, estimator), False
    if X.columns.has_duplicates:
        raise ValueError(f"two columns are named `{X.columns[X.columns.duplicated()][0]}`")
    if any(isinstance(name, str) for name in X.columns):
        return X.rename(columns=str), True
    return X, False
