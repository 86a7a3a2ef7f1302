"""Adapt and predict over a Dask data frame.

A representation learned on a sample of tasks serves all the others, so the rest of the work
splits by task. This module needs ``pip install "mtrl-learn[dask]"``.
"""

import copy
from collections.abc import Sequence
from typing import Any

import dask
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from . import _tables
from ._estimators import MultitaskClassifier, MultitaskRegressor

__all__ = ["adapt_and_predict"]


def adapt_and_predict(
    estimator: MultitaskRegressor | MultitaskClassifier,
    frame: Any,
    *,
    task: str | None = None,
    target: str | None = None,
    keep: Sequence[str] = (),
    interval: float | None = None,
    replace: bool = False,
    shuffle: bool = True,
) -> Any:
    """Fit a head for each new task on its rows that have a target, and predict all its rows.

    Parameters
    ----------
    estimator : MultitaskRegressor or MultitaskClassifier
        Fitted on a data frame, or loaded. It is not changed.
    frame : dask.dataframe.DataFrame
        Tasks, targets and features. Leave the target missing on rows that are only to be predicted.
    task, target : str, optional
        Their columns, by default named as in the fit. The task may be the index.
    keep : sequence of str
        Columns to copy to the result, such as row ids.
    interval : float, optional
        The coverage of prediction intervals.
    replace : bool
        Whether tasks that the estimator has are fitted anew too. By default they keep their heads.
    shuffle : bool
        Whether to bring each task's rows together first, which changes the order of the rows.
        Turn it off only if no task spans two partitions.

    Returns
    -------
    dask.dataframe.DataFrame
        The columns of ``mtrl predict``, lazily, with the index of ``frame``.
    """
    check_is_fitted(estimator)
    roles = estimator.summary_["columns"]
    if "targets" in roles or not hasattr(estimator, "feature_names_in_"):
        raise ValueError("the estimator must have been fitted on a data frame and one target")
    task, target = task or roles["task"], target or roles["target"]
    indexed = task not in frame.columns and frame.index.name == task
    for name in [*([] if indexed else [task]), target, *keep, *roles["features"]]:
        if name not in frame.columns:
            raise ValueError(f"there is no column `{name}`")
    if shuffle and not (indexed and frame.known_divisions):
        frame = frame.shuffle(on_index=True) if indexed else frame.shuffle(on=task)
    options = (task, target, list(keep), interval, replace)
    # A partition with no rows gives the columns and their types, and checks the options now.
    meta = _partition(frame._meta, estimator, *options)
    return frame.map_partitions(_partition, dask.delayed(estimator), *options, meta=meta)


def _partition(
    part: pd.DataFrame,
    estimator: MultitaskRegressor | MultitaskClassifier,
    task: str,
    target: str,
    keep: list[str],
    interval: float | None,
    replace: bool,
) -> pd.DataFrame:
    estimator = copy.copy(estimator)
    # The cluster runs partitions side by side already.
    estimator.threads = estimator.threads or 1
    tasks = part[task] if task in part.columns else part.index.to_series()
    learn = (part[target].notna() & tasks.notna()).to_numpy()
    weight = estimator.summary_["columns"].get("weight")
    if weight in part.columns:
        learn = learn & (_tables.numbers(part[weight]) != 0)
    if not replace:
        names, codes = _tables.labels(tasks)
        known = set(map(str, estimator.tasks_))
        learn = learn & ~np.isin(codes, [t for t, name in enumerate(names) if name in known])
    if learn.any():
        estimator.adapt(part[learn], part[target][learn], tasks[learn], replace=replace)

    found = estimator._predict(estimator._rows(part, tasks=tasks), interval)
    result = part[[name for name in dict.fromkeys([task, *keep]) if name in part.columns]].copy()
    if isinstance(estimator, MultitaskClassifier):
        classes = pd.Series(estimator.classes_.tolist())
        result["prediction"] = classes.take((found["score"] > 0).astype(np.intp)).array
    else:
        result["prediction"] = found.pop("score")
    for name in ("score", "probability", "lower", "upper"):
        if name in found:
            result[name] = found[name]
    return result
