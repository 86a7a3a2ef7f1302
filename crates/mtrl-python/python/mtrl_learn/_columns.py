"""A data frame's columns as the numbers and labels that the library takes."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _native, _times
from ._frames import as_pandas, as_series
from ._names import spell
from ._sparse import Sparse

Numbers: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = tuple[list[str], NDArray[np.int32]]
#: Labels, and the order that their column's type gives the levels.
Ordered: TypeAlias = tuple[list[str], NDArray[np.int32], list[str]]
Cells: TypeAlias = Numbers | Labels | Ordered | Sparse | _times.Ticks
Columns: TypeAlias = list[tuple[str, Cells]]

_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
_TEMPORAL = ("date", "datetime", "datetime64", "time", "timedelta", "timedelta64")
_TRUTHS = {"false": 0.0, "true": 1.0}


def aligned(values: Numbers) -> Numbers:
    """Return an array that Rust may read. One that views a network message may lie anywhere."""
    return values if values.flags.aligned else values.copy()


def labels(values: Any, model: _native.Model | None = None, *, blank: bool = False) -> Labels:
    """Return the distinct names, and each row's index among them or -1.

    A blank name is missing, as in a file, unless ``blank`` is set or ``model`` holds it.
    """
    column = as_series(values)
    codes, levels = pd.factorize(column.astype(np.float32) if column.dtype == "float16" else column)
    names = spell(levels, model)
    if "" in names and not blank and (model is None or not model.has_names([""])[0]):
        codes[np.isin(codes, [k for k, name in enumerate(names) if not name])] = -1
    return names, codes.astype(np.int32)


def numbers(values: Any) -> Numbers:
    """Return floats, with NaN for every kind of missing value. Times are days."""
    column = as_series(values)
    if (times := _times.of_column(column)) is not None:
        return _times.days(times)
    truths = _truths(column)
    if truths is not None:
        return truths
    return aligned(column.to_numpy(dtype=np.float64, na_value=np.nan))


def _truths(column: "pd.Series[Any]") -> Numbers | None:
    """Return 1 and 0 if a column spells out Booleans, as Dask does with those that have gaps."""
    if pd.api.types.infer_dtype(column) not in ("string", "categorical"):
        return None
    codes, levels = pd.factorize(column)
    words = [str(level).lower() for level in levels]
    if not set(words) <= set(_TRUTHS):
        return None
    values: Numbers = np.array([*(_TRUTHS[word] for word in words), np.nan])[codes]
    return values


def _levels(column: "pd.Series[Any]", model: _native.Model | None) -> Labels | Ordered:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return *labels(column, model), spell(column.dtype.categories, model)
    return labels(column, model)


def cells(name: str, values: Any, kind: str, model: _native.Model | None = None) -> Cells:
    """Return a column as numbers, as times or as labels.

    ``kind`` is ``label``, ``number``, ``target``, ``any``, ``time`` for a time that is also a
    feature, or ``order`` for one that only orders the rows.
    """
    column = as_series(values)
    if kind == "label":
        return _levels(column, model)
    if kind in ("time", "order"):
        column = _as_time(column, only_order=kind == "order")
    times = _times.of_column(column)
    # As in a file, a target's dates are classes.
    if times is not None and (kind != "target" or isinstance(times, pd.TimedeltaIndex)):
        return _times.Ticks.of(times)
    holds = pd.api.types.infer_dtype(column)
    if kind == "number" and (truths := _truths(column)) is not None:
        return truths
    if holds in _NUMERIC and (kind, holds) != ("target", "boolean"):
        return numbers(column)
    if holds in ("boolean", "string", "categorical", *_TEMPORAL):
        return _levels(column, None)
    raise ValueError(
        f"column `{name}` holds {holds} values, which are neither numbers nor categories; "
        "convert it, or leave it out with ignore"
    )


def _as_time(column: "pd.Series[Any]", *, only_order: bool) -> "pd.Series[Any]":
    """Return a time as its values or, if it has an order of its own and that will do, its ranks."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if only_order and dtype.ordered:
            return column.cat.codes.where(column.notna())
        return column.astype(object).infer_objects()
    is_ranked = only_order and pd.api.types.infer_dtype(column) in ("interval", "bytes")
    return column.rank(method="dense") if is_ranked else column


def training_kinds(
    table: Sequence[tuple[str, Any]], roles: dict[str, Any], *, learns_time: bool
) -> tuple[list[str | None], dict[str, Any]]:
    """Return the ``kind`` of each column that has a role, and the roles of a table of those alone.

    ``learns_time`` says whether the model makes the time a feature without being asked.
    """
    names = [name for name, _ in table]
    kinds = _native.column_kinds(names, json.dumps(roles))
    time = _native.find_column(names, roles["time"]) if "time" in roles else None
    if time is not None and kinds[time] == "any":
        parts = {part for name in roles.get("features", []) for part in [name, *name.split(":")]}
        kinds[time] = "time" if learns_time or roles["time"] in parts else "order"
    categorical = list(roles.get("categorical", []))
    for j, (name, column) in enumerate(table):
        if kinds[j] == "any" and _is_category(column):
            categorical.append(name)
            kinds[j] = "label"
    return kinds, {**roles, "categorical": categorical, "ignore": []}


def _is_category(column: "pd.Series[Any]") -> bool:
    """Return whether a column's type makes it a category, even if its levels are dates.

    One whose levels hardly repeat is left to the library, which refuses an id.
    """
    return isinstance(column.dtype, pd.CategoricalDtype) and 2 * column.nunique() <= column.count()


def edges(neighbours: Any) -> Columns | None:
    """Return a table of neighbours: two columns of tasks, and perhaps one of weights."""
    if neighbours is None:
        return None
    frame = pd.DataFrame(as_pandas(neighbours))
    kinds = ["label", "label", *["number"] * frame.shape[1]]
    names = [f"column {j + 1}" for j in range(frame.shape[1])]
    return [(name, cells(name, frame.iloc[:, j], kinds[j])) for j, name in enumerate(names)]
