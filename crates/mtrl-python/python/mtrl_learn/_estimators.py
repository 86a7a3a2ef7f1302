"""The two estimators, and reading them from model files."""

import json
import os
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from . import _native, _tables
from ._base import Column, Multitask
from ._tables import Labels, Numbers

_SUREST = np.finfo(np.float64).epsneg

_PARAMETERS = """
    Parameters
    ----------
    model : str
        ``hierarchical``, ``independent``, ``pooled``, ``shared-offset``, ``trace``,
        ``group-lasso``, ``dictionary``, ``sparse-coding``, ``kernel`` or ``network``.
    task, time, group : str or int, optional
        Columns of ``X``: each row's task, in place of the ``tasks`` argument; its time, so that
        tuning holds out the latest rows; and its group, which tuning keeps together.
    ignore, categorical : sequence of str or int, optional
        Columns of ``X`` that are not features, and numeric ones that are categories.
    rank, penalty, shared_penalty, head_norm, intercept_penalty, bandwidth : optional
        The flags of ``mtrl fit``. Those that the model uses are tuned if left as None, and
        setting one that it does not use is an error.
    constraint, activation, solver, layers, landmarks, tolerance, max_iterations : optional
        More of its flags, which take their defaults if left as None.
    intercept, standardize : bool
        Whether each task has an intercept, and whether columns are standardised.
    unknown_task : str
        ``shared`` gives an unknown task the population's prediction and warns; ``error`` raises.
    seed : int
        The seed of folds and random starts.
    threads : int, optional
        By default, one for each core. Results do not depend on it.

    Attributes
    ----------
    tasks_, features_ : ndarray
        The names of the rows and the columns of ``coef_``.
    rank_ : int or None
        The number of shared atoms or features.
    summary_ : dict
        The model in brief, with the values that tuning chose under ``settings``.
"""


class MultitaskRegressor(RegressorMixin, Multitask):
    """Regression for many related tasks, which share what they have in common."""

    __doc__ = f"{__doc__}\n{_PARAMETERS}"

    def __init__(
        self,
        model: str = "hierarchical",
        *,
        task: Column | None = None,
        time: Column | None = None,
        group: Column | None = None,
        ignore: Sequence[Column] | None = None,
        categorical: Sequence[Column] | None = None,
        rank: int | None = None,
        penalty: float | None = None,
        shared_penalty: float | None = None,
        head_norm: float | None = None,
        intercept_penalty: float | None = None,
        constraint: str | None = None,
        activation: str | None = None,
        solver: str | None = None,
        layers: Sequence[int] | None = None,
        bandwidth: float | None = None,
        landmarks: int | None = None,
        intercept: bool = True,
        standardize: bool = True,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        unknown_task: str = "shared",
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self._configure(locals())

    def _target_cells(self, column: "pd.Series[Any]") -> Numbers | Labels:
        return _tables.numbers(column)

    def predict(self, X: Any, tasks: Any = None) -> Any:
        """Predict each row for its task or, if ``y`` was a matrix, for every task."""
        rows = self._rows(X, tasks=tasks)
        return rows.split(self._predict(rows)["score"])

    def predict_interval(self, X: Any, tasks: Any = None, *, interval: float = 0.9) -> Any:
        """Return prediction intervals with this coverage; the last axis is lower, upper.

        Only the hierarchical model has them.
        """
        rows = self._rows(X, tasks=tasks)
        found = self._predict(rows, interval)
        return rows.split(np.stack([found["lower"], found["upper"]], axis=-1))

    def score(self, X: Any, y: Any, tasks: Any = None, sample_weight: Any = None) -> float:
        """Return R² over all the targets that are not missing, which is one minus the nMSE."""
        rows = self._rows(X, y, tasks, sample_weight)
        truth, predicted, weights = self._labelled(rows, self._predict(rows)["score"])
        return float(r2_score(truth, predicted, sample_weight=weights))


class MultitaskClassifier(ClassifierMixin, Multitask):
    """Two-class classification for many related tasks, which share what they have in common.

    ``loss`` is ``logistic``, ``hinge``, ``truncated-hinge`` or ``squared``, and ``margin`` is the
    hinges'. The positive class is ``classes_[1]``.
    """

    __doc__ = f"{__doc__}{_PARAMETERS}"
    __metadata_request__predict_proba: ClassVar = {"tasks": True}
    __metadata_request__decision_function: ClassVar = {"tasks": True}

    loss: str
    classes_: NDArray[Any]

    def __init__(
        self,
        model: str = "hierarchical",
        *,
        task: Column | None = None,
        time: Column | None = None,
        group: Column | None = None,
        ignore: Sequence[Column] | None = None,
        categorical: Sequence[Column] | None = None,
        loss: str = "logistic",
        margin: float | None = None,
        rank: int | None = None,
        penalty: float | None = None,
        shared_penalty: float | None = None,
        head_norm: float | None = None,
        intercept_penalty: float | None = None,
        constraint: str | None = None,
        activation: str | None = None,
        solver: str | None = None,
        layers: Sequence[int] | None = None,
        bandwidth: float | None = None,
        landmarks: int | None = None,
        intercept: bool = True,
        standardize: bool = True,
        tolerance: float | None = None,
        max_iterations: int | None = None,
        unknown_task: str = "shared",
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        self._configure(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.multi_label = True
        return tags

    def _target_cells(self, column: "pd.Series[Any]") -> Numbers | Labels:
        return _tables.labels(column)

    def _describe_target(self, y: pd.DataFrame) -> tuple[dict[str, Any], dict[str, Any]]:
        classes = np.unique(np.concatenate([y[name].dropna().to_numpy() for name in y.columns]))
        if classes.dtype.kind == "f" and not np.isfinite(classes).all():
            raise ValueError("y holds an infinite value")
        if len(classes) > 2 and classes.dtype.kind == "f" and (classes % 1).any():
            raise ValueError("y is continuous, so it needs MultitaskRegressor")
        if len(classes) != 2:
            found = "one class" if len(classes) == 1 else f"{len(classes)} classes"
            raise ValueError(
                f"Only binary classification is supported. y has {found}: {classes[:10].tolist()}"
            )
        return {"positive": _tables.spell(classes[1])}, {"classes_": classes}

    def _classify(self, scores: Numbers) -> NDArray[Any]:
        return self.classes_[(scores > 0).astype(np.intp)]

    def predict(self, X: Any, tasks: Any = None) -> Any:
        """Predict each row's class for its task or, if ``y`` was a matrix, for every task."""
        rows = self._rows(X, tasks=tasks)
        return rows.split(self._classify(self._predict(rows)["score"]))

    def decision_function(self, X: Any, tasks: Any = None) -> Any:
        """Return scores, which are above zero for the positive class.

        The hierarchical model's are the log-odds of its probabilities, which allow for its doubt
        about each head, so they lie nearer zero than ``coef_`` and ``intercept_`` would put them.
        """
        rows = self._rows(X, tasks=tasks)
        found = self._predict(rows)
        if self.summary_["model"] != "hierarchical" or "probability" not in found:
            return rows.split(found["score"])
        positive = found["probability"].clip(_SUREST, 1 - _SUREST)
        return rows.split(np.log(positive) - np.log1p(-positive))

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: Any, tasks: Any = None) -> Any:
        """Return each class's probability or, if ``y`` was a matrix, each task's positive one."""
        rows = self._rows(X, tasks=tasks)
        positive = self._predict(rows)["probability"]
        return rows.split(positive if positive.ndim == 2 else np.c_[1 - positive, positive])

    def score(self, X: Any, y: Any, tasks: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy over all the targets that are not missing."""
        rows = self._rows(X, y, tasks, sample_weight)
        predicted = self._classify(self._predict(rows)["score"])
        truth, predicted, weights = self._labelled(rows, predicted)
        if not len(truth):
            raise ValueError("no row has a target")
        strangers = set(truth.tolist()) - set(self.classes_.tolist())
        if strangers:
            raise ValueError(f"y holds {strangers.pop()!r}, but the classes are {self.classes_}")
        return float(np.average(truth == predicted, weights=weights))


def _read_classes(names: list[str]) -> NDArray[Any]:
    """Return a file's classes as pandas would read them."""
    if {name.lower() for name in names} == {"true", "false"}:
        return np.array([name.lower() == "true" for name in names])
    try:
        return np.asarray(pd.to_numeric(pd.Series(names)))
    except ValueError:
        return np.array(names, dtype=object)


def load(path: str | os.PathLike[str]) -> MultitaskRegressor | MultitaskClassifier:
    """Read a model file that ``save`` or the ``mtrl`` command wrote.

    The estimator's parameters are the settings of that fit, tuned values included. It takes data
    frames by column name, and arrays that hold the features in order.
    """
    os.stat(path)
    model = _native.Model.load(path)
    summary = json.loads(model.summary())
    roles, classes = summary["columns"], summary.get("classes")
    estimator = MultitaskClassifier() if classes else MultitaskRegressor()
    known = estimator.get_params()
    estimator.set_params(**{k: v for k, v in summary["settings"].items() if k in known})
    estimator.set_params(categorical=roles.get("categorical"))
    if isinstance(estimator, MultitaskClassifier):
        estimator.classes_ = _read_classes(classes)
    estimator._adopt(model)
    estimator._name_inputs(roles["features"], named=True)
    return estimator
