"""Adapt and predict over a Dask data frame. With what is shared frozen, the work splits by task."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .. import _columns, _native
from .._estimators import MultitaskClassifier, MultitaskRegressor
from .._frames import decimals_restored
from .._names import fresh_name, header
from .._reader import Reader

_Estimator = MultitaskRegressor | MultitaskClassifier


def adapt_and_predict(
    estimator: MultitaskRegressor | MultitaskClassifier,
    frame: Any,
    *,
    task: str | None = None,
    target: str | None = None,
    weight: str | None = None,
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
    weight : str, optional
        The column of weights, by default the one that ``adapt`` would take.
    keep : sequence of str
        Columns to copy to the result, such as row ids. One whose name is taken gets ``input_`` in
        front.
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
    sizes = [roles[role] for role in ("exposure", "trials") if role in roles]
    for name in [
        *([] if indexed else [task]),
        target,
        *([weight] if weight else []),
        *keep,
        *sizes,
    ]:
        if name not in frame.columns:
            raise ValueError(f"there is no column `{name}`")
    # The result is lazy, so it holds the fit of now. And only what is used is shuffled.
    estimator = copy.copy(estimator)
    frame = frame[_used(estimator, list(frame.columns), [task, target, weight, *keep])]
    job = _Job(task, target, weight, list(keep), interval, replace)
    # A partition with no rows gives the columns and their types, and checks the options now.
    meta, shared = job.run(frame._meta, estimator), dask.delayed(estimator)
    if shuffle and not (indexed and frame.known_divisions):
        key = fresh_name(None, "task_name", [str(name) for name in [*frame.columns, task]])
        keyed = job.with_names(frame._meta, estimator, key)
        frame = frame.map_partitions(job.with_names, shared, key, meta=keyed).shuffle(on=key)
    return frame.map_partitions(job.run, shared, meta=meta)


def _used(estimator: _Estimator, columns: list[Any], named: list[str | None]) -> list[Any]:
    """Return those of ``columns`` that are ``named``, or that the model may read."""
    roles = estimator.summary_["columns"]
    read = [
        *estimator._model.feature_columns(),
        *(own for own in roles.values() if isinstance(own, str)),
    ]
    read += _native.target_columns(roles["formula"]) if "formula" in roles else []
    folded = {name.lower() for name in header(read)} | {name.lower() for name in read}
    pairs = zip(columns, header(columns), strict=True)
    return [column for column, name in pairs if column in named or name.lower() in folded]


@dataclass
class _Job:
    """What is done with each partition."""

    task: str
    target: str
    weight: str | None
    keep: list[str]
    interval: float | None
    replace: bool

    def tasks(self, part: pd.DataFrame) -> "pd.Series[Any]":
        """Return each row's task."""
        ids = part[self.task] if self.task in part.columns else part.index.to_series()
        return decimals_restored(ids)

    def with_names(self, part: pd.DataFrame, estimator: _Estimator, key: str) -> pd.DataFrame:
        """Add a column that is equal for all the spellings of one task."""
        names, codes = _columns.labels(self.tasks(part), estimator._model)
        known = estimator._model.find_tasks(names)
        own = np.array([*(own or name for own, name in zip(known, names, strict=True)), ""], object)
        return part.assign(**{key: pd.util.hash_array(own)[codes]})

    def run(self, given: pd.DataFrame, estimator: _Estimator) -> pd.DataFrame:
        """Adapt a copy of the estimator to a partition, and predict its rows."""
        estimator, part = copy.copy(estimator), given.copy(deep=False)
        for name, column in given.items():
            part[name] = decimals_restored(column).array
        # The cluster runs partitions side by side already.
        estimator.threads = estimator.threads or 1
        weights = None if self.weight is None else part[self.weight]
        rows = estimator._rows(part, tasks=self.tasks(part), weights=weights)
        reader = estimator._reader(rows)
        learn = self.teaches(part, reader)
        if learn.any():
            weights = None if weights is None else weights[learn]
            examples = part[learn], part[self.target][learn], self.tasks(part)[learn], weights
            estimator.adapt(*examples, replace=self.replace)
        return self.beside_inputs(
            given, _results(estimator, estimator._predict(rows, self.interval))
        )

    def teaches(self, part: pd.DataFrame, reader: Reader) -> NDArray[np.bool_]:
        """Return whether each row has something to teach about a task that is to be fitted."""
        names, codes = _columns.labels(self.tasks(part), reader.model)
        learn: NDArray[np.bool_] = part[self.target].notna().to_numpy() & (codes >= 0)
        if (weights := reader.given_weights()) is not None:
            learn &= _columns.numbers(weights) != 0
        for role in ("exposure", "trials"):
            if (sizes := reader.column(role)) is not None:
                learn &= (_columns.numbers(sizes) != 0) | (_columns.numbers(part[self.target]) != 0)
        if not self.replace:
            known = reader.model.find_tasks(names)
            learn &= ~np.isin(codes, [t for t, own in enumerate(known) if own is not None])
        return learn

    def beside_inputs(self, part: pd.DataFrame, results: dict[str, Any]) -> pd.DataFrame:
        """Return the task, the kept columns and the results."""
        copied = [name for name in dict.fromkeys([self.task, *self.keep]) if name in part.columns]
        taken, names = {*results, *copied}, []
        for name in copied:
            if name in results:
                while name in taken:
                    name = f"input_{name}"
            taken.add(name)
            names.append(name)
        return part[copied].set_axis(names, axis=1).assign(**results)


def _results(estimator: _Estimator, found: dict[str, Any]) -> dict[str, Any]:
    """Return the columns of ``mtrl predict``."""
    if isinstance(estimator, MultitaskClassifier):
        classes = pd.Series(estimator.classes_.tolist())
        results = {"prediction": classes.take(estimator._chosen(found)).array}
    else:
        results = {"prediction": found.pop("score")}
    if "probabilities" in found:
        by_class = zip(estimator.summary_["classes"], found["probabilities"].T, strict=True)
        return results | {f"probability_{name}": values for name, values in by_class}
    others = ("score", "probability", "lower", "upper")
    return results | {name: found[name] for name in others if name in found}
