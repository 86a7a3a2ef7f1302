"""SciPy's sparse matrices: which stay sparse, and their form for the library."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

#: The number of columns, and the rows' starts, columns and values.
Sparse: TypeAlias = tuple[int, NDArray[np.uintp], NDArray[np.uint32], NDArray[np.float64]]

#: A matrix is fitted as an array if it has no more columns than this, or is a quarter full.
_FEW_COLUMNS = 256
#: No matrix with more cells than this is made into an array.
_MOST_CELLS = 2**28
_MODELS = ("hierarchical", "auto", "independent", "pooled")
_LOSSES = (None, "squared", "logistic", "multiclass", "poisson")
_FOR_ARRAYS = (
    *("formula", "task", "time", "group", "features", "ignore", "categorical", "literal"),
    *("frequency", "exposure", "trials", "missing", "reference", "order", "slopes", "rank"),
    *("penalty", "head_norm", "intercept_penalty"),
)


def obstacle(parameters: Mapping[str, Any]) -> str | None:
    """Return the parameter, if any, that only a fit to an array can meet."""
    if parameters["model"] not in _MODELS:
        return "model"
    if parameters["loss"] not in _LOSSES:
        return "loss"
    return next((name for name in _FOR_ARRAYS if parameters.get(name) is not None), None)


def for_fit(X: Any, parameters: Mapping[str, Any]) -> Any:
    """Return ``X`` as a fit takes it: as an array, unless it is wide and mostly zero."""
    if not sparse.issparse(X):
        return X
    name = obstacle(parameters)
    is_narrow = X.ndim != 2 or X.shape[1] <= _FEW_COLUMNS
    if name is None and not is_narrow and 4 * X.nnz < X.shape[0] * X.shape[1]:
        return X
    return _array(X, "its shape" if name is None else f"{name}={parameters[name]!r}")


def for_model(X: Any, width: int | None) -> Any:
    """Return ``X`` as a model takes it that was fitted on sparse rows of this ``width``, or not."""
    if width is None:
        return _array(X, "a model that was fitted on one") if sparse.issparse(X) else X
    return X if sparse.issparse(X) else sparse.csr_array(np.asarray(X, dtype=np.float64))


def _array(X: Any, cause: str) -> NDArray[Any]:
    if np.prod(X.shape, dtype=np.float64) > _MOST_CELLS:
        raise ValueError(f"{cause} needs X as an array, which at {X.shape} is too large")
    values: NDArray[Any] = X.toarray()
    return values


def cells(X: Any) -> Sparse:
    """Return the rows of ``X``, in which entries that share a cell are summed."""
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if X.ndim != 2:
        raise ValueError(f"X has shape {X.shape}, but must be a matrix")
    rows = sparse.csr_array(X, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    return rows.shape[1], rows.indptr.astype(np.uintp), rows.indices.astype(np.uint32), rows.data
