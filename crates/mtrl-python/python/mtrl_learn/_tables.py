"""The arguments of a call, whether arrays, data frames or lists with one for each task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import column_or_1d

from . import _sparse
from ._frames import as_frame, as_pandas, as_series
from ._parts import Part


@dataclass
class Rows:
    """The arguments of one call, with lists of per-task arrays stacked."""

    frame: pd.DataFrame
    named: bool
    y: Any
    tasks: Any
    weights: Any
    #: The rows in each task, if the tasks came as a list.
    sizes: list[int] | None
    #: The features, if they stay sparse. The frame then has no columns.
    matrix: _sparse.Sparse | None = None
    #: The link to the other parts, if these rows are one part of a fit across machines.
    part: Part | None = None

    @classmethod
    def gather(
        cls, estimator: object, X: Any, y: Any, tasks: Any, weights: Any, form: Callable[[Any], Any]
    ) -> "Rows":
        """Check the shapes of a call's arguments. ``form`` makes ``X`` sparse or dense."""
        sizes = None
        if isinstance(X, list | tuple) and X and all(map(_is_table, X)):
            X = [as_pandas(part) for part in X]
            sizes = [np.shape(part)[0] for part in X]
            names = as_series(range(len(X)) if tasks is None else tasks)
            if len(names) != len(X):
                raise ValueError(f"X lists {len(X)} tasks, but tasks has {len(names)} names")
            tasks = names.repeat(sizes)
            y, weights = stack("y", y, sizes), stack("sample_weight", weights, sizes)
            X = _stack_tables(X)
        X = form(as_pandas(X))
        matrix = _sparse.cells(X) if sparse.issparse(X) else None
        frame, named = as_frame(pd.DataFrame(index=range(X.shape[0])) if matrix else X, estimator)
        y = y.toarray() if sparse.issparse(y) else as_pandas(y)
        tasks = per_row("tasks", tasks, len(frame))
        weights = per_row("sample_weight", weights, len(frame))
        return cls(frame, named, y, tasks, weights, sizes, matrix)

    @property
    def width(self) -> int:
        """The number of columns of ``X``."""
        return self.matrix[0] if self.matrix else self.frame.shape[1]

    def everywhere(self, own: Iterable[Any]) -> list[Any]:
        """Return some items, with those that any other parts have."""
        return list(own) if self.part is None else self.part.everywhere(own)

    def sparse_columns(self) -> list[tuple[str, _sparse.Sparse]]:
        """Return the sparse features, if there are any, as they go among a table's columns."""
        return [("", self.matrix)] if self.matrix else []

    def split(self, values: NDArray[Any]) -> Any:
        """Return per-row results in the layout that the rows came in."""
        return values if self.sizes is None else np.split(values, np.cumsum(self.sizes)[:-1])

    def targets(self, estimator: object, *, keep_wide: bool = False) -> tuple[pd.DataFrame, bool]:
        """Return ``y`` as a frame, and whether each of its columns is a task."""
        y = self.y
        if y is None:
            raise ValueError(
                f"{type(estimator).__name__} requires y to be passed, but the target y is None"
            )
        if isinstance(y, pd.Index | pd.api.extensions.ExtensionArray):
            y = as_series(y)
        if not isinstance(y, pd.Series | pd.DataFrame):
            given, y = y, np.asarray(y)
            # Among texts, NumPy would spell a gap `nan`.
            y = np.array(given, dtype=object) if y.dtype.kind in "US" else y
            if y.dtype.kind == "c":
                raise ValueError("Complex data not supported")
        if y.ndim not in (1, 2) or len(y) != len(self.frame):
            raise ValueError(f"y has shape {y.shape}, but X has {len(self.frame)} rows")
        if y.ndim == 2 and y.shape[1] == 1 and not keep_wide:
            column_or_1d(y, warn=True)
            y = pd.DataFrame(y).iloc[:, 0]
        wide = y.ndim == 2
        if wide and self.tasks is not None:
            raise ValueError("each column of y is a task, so tasks must not be given")
        if keep_wide and not wide:
            raise ValueError("the model is wide, so y must be a frame with a column for each task")
        return pd.DataFrame(y).rename(columns=str).infer_objects(), wide


def _is_table(part: Any) -> bool:
    return hasattr(type(part), "columns") or np.ndim(part) == 2


def _stack_tables(parts: list[Any]) -> Any:
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts])
    are_frames = all(isinstance(part, pd.DataFrame) for part in parts)
    if not are_frames:
        return np.vstack(parts)
    frame = pd.concat(parts)
    for name in frame.columns if frame.columns.is_unique else []:
        frame[name] = _join([part[name] for part in parts if name in part], frame[name]).array
    return frame


def _join(parts: "list[pd.Series[Any]]", plain: "pd.Series[Any]") -> "pd.Series[Any]":
    """Return the ``plain`` join of some columns, as a category if they all are."""
    if not all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        return plain
    levels = list(dict.fromkeys(level for part in parts for level in part.cat.categories))
    is_natural = all(part.cat.categories.is_monotonic_increasing for part in parts)
    kept = isinstance(plain.dtype, pd.CategoricalDtype)
    return plain if kept else plain.astype(pd.CategoricalDtype(None if is_natural else levels))


def stack(name: str, parts: Iterable[Any] | None, sizes: list[int]) -> "pd.Series[Any] | None":
    """Join one vector for each task."""
    if parts is None:
        return None
    vectors = [as_series(part if np.ndim(part) == 1 else np.ravel(part)) for part in parts]
    if [len(vector) for vector in vectors] != sizes:
        raise ValueError(f"X is a list of tasks, so {name} must list one vector as long as each")
    return _join(vectors, pd.concat(vectors, ignore_index=True)).rename(None)


def per_row(name: str, values: Any, count: int) -> "pd.Series[Any] | None":
    """Return one value for each row; a scalar stands for all of them."""
    if values is None:
        return None
    if pd.api.types.is_scalar(values):
        return pd.Series([values]).repeat(count)
    values = as_pandas(values)
    if not isinstance(values, pd.Series | pd.api.extensions.ExtensionArray | pd.Index | list):
        values = np.asarray(values)
    if np.shape(values) != (count,):
        raise ValueError(f"{name} has shape {np.shape(values)}, but X has {count} rows")
    return as_series(values)
