"""Arrays, data frames and lists of per-task arrays as the columns that the library takes."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array

Numbers: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = tuple[list[str], NDArray[np.int32]]
Columns: TypeAlias = list[tuple[str, Numbers | Labels]]


def spell(value: object) -> str:
    """Write a label as a table would hold it, so that 7 and 7.0 are both ``7``."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def unspell(names: list[str]) -> NDArray[Any]:
    """Return labels as integers if that changes none of them, and otherwise as strings."""
    try:
        whole = np.array([int(name) for name in names], dtype=np.int64)
    except (ValueError, OverflowError):
        return np.array(names, dtype=object)
    return whole if list(map(str, whole)) == names else np.array(names, dtype=object)


def labels(values: Any) -> Labels:
    """Return the distinct labels, and each row's index among them or -1."""
    codes, levels = pd.factorize(pd.Series(values))
    return [spell(level) for level in levels], codes.astype(np.int32)


def numbers(values: Any) -> Numbers:
    """Return floats, with NaN for every kind of missing value."""
    return aligned(pd.Series(values).to_numpy(dtype=np.float64, na_value=np.nan))


def aligned(values: Numbers) -> Numbers:
    """Return an array that Rust may read. One that views a network message may lie anywhere."""
    return values if values.flags.aligned else values.copy()


def cells(
    name: str, column: "pd.Series[Any]", *, text: bool = False, time: bool = False
) -> Numbers | Labels:
    """Return a column as labels if it is ``text`` or does not hold numbers."""
    kind = pd.api.types.infer_dtype(column)
    if text:
        return labels(column)
    if kind in ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"):
        return numbers(column)
    if kind in ("string", "categorical"):
        ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
        return (
            numbers(column.cat.codes.where(column.notna())) if time and ordered else labels(column)
        )
    if time and not kind.startswith(("mixed", "complex")):
        return numbers(column.rank(method="dense"))
    raise ValueError(
        f"column `{name}` holds {kind} values, which are neither numbers nor categories; "
        "convert it, or leave it out with ignore"
    )


def fresh_name(wanted: object, default: str, taken: Collection[str]) -> str:
    """Return ``wanted`` if it is a name, or else ``default``, changed to clash with nothing."""
    name = wanted if isinstance(wanted, str) else default
    folded = {other.strip().lower() for other in taken}
    while name.strip().lower() in folded:
        name += "_"
    return name


def default_names(count: int) -> list[str]:
    """Return the names of an array's columns."""
    return [f"x{j}" for j in range(count)]


def as_frame(X: Any, estimator: object) -> tuple[pd.DataFrame, bool]:
    """Return ``X`` as a frame, and whether it came with names for its columns."""
    if hasattr(X, "columns") and not isinstance(X, pd.DataFrame):
        X = pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
    if not isinstance(X, pd.DataFrame):
        X = check_array(X, ensure_all_finite=False, estimator=estimator, input_name="X")
        return pd.DataFrame(X.astype(np.float64, copy=False), copy=False), False
    if X.columns.has_duplicates:
        raise ValueError(f"two columns are named `{X.columns[X.columns.duplicated()][0]}`")
    if any(isinstance(name, str) for name in X.columns):
        return X.rename(columns=str), True
    return X, False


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

    @classmethod
    def gather(
        cls, estimator: object, X: Any, y: Any = None, tasks: Any = None, weights: Any = None
    ) -> "Rows":
        """Check the shapes of a call's arguments."""
        sizes = None
        if isinstance(X, list | tuple) and X and all(np.ndim(part) == 2 for part in X):
            sizes = [len(part) for part in X]
            names = pd.Series(range(len(X)) if tasks is None else tasks)
            if len(names) != len(X):
                raise ValueError(f"X lists {len(X)} tasks, but tasks has {len(names)} names")
            tasks = names.repeat(sizes)
            y, weights = stack("y", y, sizes), stack("sample_weight", weights, sizes)
            X = pd.concat(X) if all(isinstance(part, pd.DataFrame) for part in X) else np.vstack(X)
        frame, named = as_frame(X, estimator)
        tasks = per_row("tasks", tasks, len(frame))
        return cls(frame, named, y, tasks, per_row("sample_weight", weights, len(frame)), sizes)

    def split(self, values: NDArray[Any]) -> Any:
        """Return per-row results in the layout that the rows came in."""
        return values if self.sizes is None else np.split(values, np.cumsum(self.sizes)[:-1])


def stack(name: str, parts: Iterable[Any] | None, sizes: list[int]) -> NDArray[Any] | None:
    """Join one vector for each task."""
    if parts is None:
        return None
    vectors = [np.ravel(part) for part in parts]
    if [len(vector) for vector in vectors] != sizes:
        raise ValueError(f"X is a list of tasks, so {name} must list one vector as long as each")
    return np.concatenate(vectors)


def per_row(name: str, values: Any, count: int) -> "pd.Series[Any] | None":
    """Return one value for each row; a scalar stands for all of them."""
    if values is None:
        return None
    if np.isscalar(values):
        return pd.Series([values]).repeat(count)
    if not isinstance(values, pd.Series | pd.Categorical | pd.Index | list):
        values = np.asarray(values)
    if np.shape(values) != (count,):
        raise ValueError(f"{name} has shape {np.shape(values)}, but X has {count} rows")
    return pd.Series(values)
