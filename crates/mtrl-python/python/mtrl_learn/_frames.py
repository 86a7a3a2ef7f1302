"""Arrays, and other libraries' data frames, as pandas data with no value changed on the way."""

from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils import check_array

#: From here on, a double no longer holds every integer.
_EXACT = 2.0**53


def _from_narwhals(column: "nw.Series[Any]") -> "pd.Series[Any]":
    kind, name = column.dtype, column.name or None
    if isinstance(kind, nw.Categorical | nw.Enum):
        own = getattr(column.to_native(), "type", None)
        is_ordered = isinstance(kind, nw.Enum) or getattr(own, "ordered", False)
        order = column.cat.get_categories().to_list() if is_ordered else None
        return pd.Series(pd.Categorical(column.to_list(), order, is_ordered), name=name)
    if isinstance(kind, nw.Datetime) and kind.time_zone:
        utc = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.Series(pd.DatetimeIndex(utc, tz="UTC").tz_convert(kind.time_zone), name=name)
    is_narrow = (
        kind.is_integer() and not column.null_count() and kind not in (nw.Int128, nw.UInt128)
    )
    is_plain = is_narrow or kind.is_float() or kind in (nw.Datetime, nw.Duration)
    values = column.to_numpy() if is_plain else column.to_list()
    return pd.Series(values, dtype=None if is_plain else object, name=name)


def as_series(values: Any) -> "pd.Series[Any]":
    """Return a vector of any library as a series that is not backed by Arrow's own types."""
    if isinstance(values, pd.Series) and not isinstance(values.dtype, pd.ArrowDtype):
        return values
    values = as_pandas(values)
    # Beside a gap, a list's integers would be rounded to doubles.
    series: pd.Series[Any] = pd.Series(values, dtype=object if isinstance(values, list) else None)
    if isinstance(series.dtype, pd.ArrowDtype):
        return pd.Series(as_series(series.array.__arrow_array__()), name=series.name)
    return series


def as_pandas(data: Any) -> Any:
    """Return another library's frame or column as pandas does, and a masked array with gaps."""
    if data is None or isinstance(data, pd.DataFrame | pd.Series):
        return data
    if isinstance(data, np.ma.MaskedArray):
        gap = np.array(None, data.dtype if data.dtype.kind in "fmM" else object)
        return np.where(data.mask, gap, data.data)
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(
        data, arrow.Array | arrow.RecordBatch
    ):
        data = arrow.chunked_array([data]) if isinstance(data, arrow.Array) else arrow.table(data)
    found = nw.from_native(data, allow_series=True, pass_through=True)
    found = found.collect() if isinstance(found, nw.LazyFrame) else found
    if not isinstance(found, nw.DataFrame):
        return _from_narwhals(found) if isinstance(found, nw.Series) else data
    # A table that was made from pandas says which of its columns are the index.
    about = data.schema.pandas_metadata if arrow and isinstance(data, arrow.Table) else None
    names = [name for name in found.columns if name not in (about or {}).get("index_columns", [])]
    return pd.DataFrame({name: _from_narwhals(found[name]) for name in names})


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
    are_texts = [isinstance(name, str) for name in X.columns.tolist()]
    return X.rename(columns=str) if any(are_texts) and not all(are_texts) else X, any(are_texts)


def decimals_restored(
    column: "pd.Series[Any]", everywhere: Callable[[Iterable[int]], Iterable[int]] = list
) -> "pd.Series[Any]":
    """Undo Dask's turning decimals into text, which leaves them all the same number of places.

    If the column lies in parts, ``everywhere`` joins some items with those of the other parts.
    """
    if not isinstance(column.dtype, pd.StringDtype):
        return column
    codes, levels = pd.factorize(column)
    is_decimal = levels.str.fullmatch(r"-?(0|[1-9][0-9]*)\.[0-9]+").all()
    own = {len(level.partition(".")[2]) for level in levels} if is_decimal else {0}
    places = set(everywhere(own))
    if len(places) != 1 or 0 in places:
        return column
    values = np.array([*map(Decimal, levels), None], dtype=object)[codes]
    return pd.Series(values, index=column.index, name=column.name)
