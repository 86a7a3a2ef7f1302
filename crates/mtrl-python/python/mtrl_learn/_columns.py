"""A data frame's columns as the numbers and labels that the library takes."""

import json
from collections.abc import Callable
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


def _is_plain(column: "pd.Series[Any]", kinds: str) -> bool:
    """Return whether a column is one of NumPy's arrays of these ``kinds``, and needs no study."""
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in kinds


def labels(values: Any, model: _native.Model | None = None, *, blank: bool = False) -> Labels:
    """Return the distinct names, and each row's index among them or -1.

    A blank name is missing, as in a file, unless ``blank`` is set or ``model`` holds it.
    """
    column = as_series(values)
    if model is None and _is_plain(column, "iu"):
        codes, whole = pd.factorize(column.to_numpy())
        return list(map(str, whole.tolist())), codes.astype(np.int32)
    codes, levels = pd.factorize(column.astype(np.float32) if column.dtype == "float16" else column)
    names = spell(levels, model)
    if "" in names and not blank and (model is None or not model.has_names([""])[0]):
        codes[np.isin(codes, [k for k, name in enumerate(names) if not name])] = -1
    return names, codes.astype(np.int32)


def numbers(values: Any) -> Numbers:
    """Return floats, with NaN for every kind of missing value. Times are days."""
    column = as_series(values)
    if _is_plain(column, "iuf"):
        return aligned(column.to_numpy().astype(np.float64, copy=False))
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
    if _is_plain(column, "iuf"):
        return numbers(column)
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
    names: list[str], column: Callable[[int], Any], roles: dict[str, Any], *, learns_time: bool
) -> tuple[list[tuple[str, Any, str]], dict[str, Any]]:
    """Return each ``column`` that has a role, with its name and its ``kind``, and their roles.

    ``learns_time`` says whether the model makes the time a feature without being asked.
    """
    kinds = _native.column_kinds(names, json.dumps(roles))
    time = _native.find_column(names, roles["time"]) if "time" in roles else None
    if time is not None and kinds[time] == "any":
        parts = {part for name in roles.get("features", []) for part in [name, *name.split(":")]}
        kinds[time] = "time" if learns_time or roles["time"] in parts else "order"
    used = [(names[j], column(j), kind) for j, kind in enumerate(kinds) if kind]
    typed = [name for name, own, kind in used if kind == "any" and _is_category(own)]
    used = [(name, own, "label" if name in typed else kind) for name, own, kind in used]
    return used, {**roles, "categorical": [*roles.get("categorical", []), *typed], "ignore": []}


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
