"""What the two estimators have in common."""

import json
import warnings
from collections.abc import Sequence
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from . import _native, _tables
from ._tables import Columns, Labels, Numbers, Rows

Self = TypeVar("Self", bound="Multitask")
Column = str | int

#: The name of the only task when none is given.
ONLY_TASK = "all"


class DataWarning(UserWarning):
    """Something in the data was filled in, left out or not seen in training."""


def _announce(notices: list[tuple[str, bool, bool]]) -> None:
    for text, warning, convergence in notices:
        if warning:
            warnings.warn(text, ConvergenceWarning if convergence else DataWarning, stacklevel=3)


def _shares_features(estimator: "Multitask") -> bool:
    if estimator.model in ("independent", "pooled"):
        raise AttributeError(f"the {estimator.model} model learns no shared features")
    return True


class Multitask(TransformerMixin, BaseEstimator):
    """Turns scikit-learn's arguments into tables for the library."""

    # With metadata routing on, tasks are passed without having to be requested.
    __metadata_request__fit: ClassVar = {"tasks": True}
    __metadata_request__predict: ClassVar = {"tasks": True}
    __metadata_request__score: ClassVar = {"tasks": True}

    model: str
    task: Column | None
    ignore: Sequence[Column] | None
    categorical: Sequence[Column] | None
    time: Column | None
    group: Column | None
    unknown_task: str
    threads: int | None

    def _configure(self, parameters: dict[str, Any]) -> None:
        for name, value in parameters.items():
            if name != "self":
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        if self.model in ("independent", "pooled"):
            tags.transformer_tags = None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _target_cells(self, column: "pd.Series[Any]") -> Numbers | Labels:
        raise NotImplementedError

    def _describe_target(self, y: pd.DataFrame) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return what the target adds to the roles, and the fitted attributes that it gives."""
        return {}, {}

    def fit(self: Self, X: Any, y: Any, tasks: Any = None, sample_weight: Any = None) -> Self:
        """Learn a representation and a head for each task, tuning whatever was left as None.

        ``X`` is an array, a data frame, or a list with one of either for each task. ``y`` is a
        vector, a list of vectors, or a matrix with one task in each column; a missing target is
        left out. ``tasks`` names each row's task, or each entry of a list.
        """
        rows = Rows.gather(self, X, y, tasks, sample_weight)
        frame = rows.frame
        names = list(frame.columns) if rows.named else _tables.default_names(frame.shape[1])
        roles = self._roles(names)
        if "task" in roles and rows.tasks is not None:
            raise ValueError("give either the task column or tasks, not both")
        text = {roles.get("task"), roles.get("group"), *roles["categorical"]}
        columns: Columns = [
            (
                name,
                _tables.cells(
                    name, frame.iloc[:, j], text=name in text, time=name == roles.get("time")
                ),
            )
            for j, name in enumerate(names)
            if name not in roles["ignore"]
        ]
        del roles["ignore"]
        targets, wide = self._targets(rows)
        if wide:
            if "task" in roles:
                raise ValueError("each column of y is a task, so there can be no task column")
            roles["targets"] = list(targets.columns)
        else:
            used = [name for name, _ in columns]
            roles["target"] = _tables.fresh_name(getattr(y, "name", None), "y", used)
            targets.columns = pd.Index([roles["target"]])
            if "task" not in roles:
                taken = [*names, roles["target"]]
                roles["task"] = _tables.fresh_name(getattr(tasks, "name", None), "task", taken)
                ids = [ONLY_TASK] * len(frame) if rows.tasks is None else rows.tasks
                columns.append((roles["task"], _tables.labels(ids)))
        more, attributes = self._describe_target(targets)
        columns += [(name, self._target_cells(targets[name])) for name in targets.columns]
        if rows.weights is not None:
            roles["weight"] = _tables.fresh_name(None, "weight", [name for name, _ in columns])
            columns.append((roles["weight"], _tables.numbers(rows.weights)))
        settings = {"loss": "squared", **self.get_params()}
        model, notices = _native.Model.fit(
            columns, json.dumps(roles | more), settings, self._threads()
        )
        self.__dict__.update(attributes)
        self._adopt(model)
        self._name_inputs(names, named=rows.named)
        _announce(notices)
        return self

    def adapt(
        self: Self,
        X: Any,
        y: Any,
        tasks: Any = None,
        sample_weight: Any = None,
        *,
        replace: bool = False,
    ) -> Self:
        """Add heads for new tasks, leaving the representation and the other tasks as they are.

        The arguments are those of ``fit``. A task that the model has is an error unless
        ``replace`` is set, since its earlier rows would be forgotten.
        """
        rows = self._rows(X, y, tasks, sample_weight)
        roles, columns = self.summary_["columns"], self._features(rows)
        targets, wide = self._targets(rows, keep_wide="targets" in roles)
        if not wide:
            columns.append(self._task_column(rows))
            targets.columns = pd.Index([roles["target"]])
        columns += [(name, self._target_cells(targets[name])) for name in targets.columns]
        weights = rows.weights
        if weights is None:
            weights = rows.frame.get(roles.get("weight"), np.ones(len(targets)))
        elif "weight" not in roles:
            raise ValueError("the model was fitted without weights, so it adapts without them")
        if "weight" in roles:
            columns.append((roles["weight"], _tables.numbers(weights)))
        names = list(targets.columns) if wide else []
        model, notices = self._model.adapt(columns, names, replace, self._threads())
        self._adopt(model)
        _announce(notices)
        return self

    def transform(self, X: Any) -> Any:
        """Return the learned features, which are the same for every task."""
        rows = self._rows(X)
        features, notices = self._model.transform(self._features(rows), self._threads())
        _announce(notices)
        return rows.split(features)

    def fit_transform(self, X: Any, y: Any, tasks: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the learned features of ``X``."""
        return self.fit(X, y, tasks, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the names of the columns of ``transform``."""
        check_is_fitted(self)
        return np.array([f"h{k + 1}" for k in range(self._model.transform_width())], dtype=object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file that the ``mtrl`` command and ``mtrl_learn.load`` read."""
        check_is_fitted(self)
        self._model.save(path)

    @property
    def coef_(self) -> Numbers:
        """Weights in the units of the data, for ``tasks_`` (rows) and ``features_`` (columns)."""
        return self._coefficients()[0]

    @property
    def intercept_(self) -> Numbers:
        """The intercept of each of ``tasks_``."""
        return self._coefficients()[1]

    @property
    def components_(self) -> Numbers:
        """The shared directions in standard units, one a row, if the representation has such."""
        check_is_fitted(self)
        return self._model.atoms()

    def _coefficients(self) -> tuple[Numbers, Numbers]:
        check_is_fitted(self)
        index = {name: t for t, name in enumerate(self._model.tasks())}
        try:
            return self._model.coefficients([index[str(name)] for name in self.tasks_])
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def _adopt(self, model: _native.Model) -> None:
        self._model = model
        self.summary_: dict[str, Any] = json.loads(model.summary())
        wide = self.summary_["columns"].get("targets")
        self.tasks_ = _tables.unspell(wide) if wide else np.sort(_tables.unspell(model.tasks()))
        self.features_ = np.array(self.summary_["features"], dtype=object)
        self.rank_: int | None = self.summary_["rank"]
        self.n_iter_: int = self.summary_["iterations"]

    def _name_inputs(self, names: list[str], *, named: bool) -> None:
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _threads(self) -> int | None:
        if self.threads is None or (isinstance(self.threads, Integral) and self.threads > 0):
            return self.threads
        raise ValueError(f"threads is {self.threads!r}, but must be None or at least 1")

    def _roles(self, names: list[str]) -> dict[str, Any]:
        def find(role: str, column: object) -> str:
            if isinstance(column, Integral) and -len(names) <= int(column) < len(names):
                return names[int(column)]
            if isinstance(column, str) and column in names:
                return column
            raise ValueError(f"{role} names {column!r}, but the columns of X are {names[:12]}")

        roles: dict[str, Any] = {}
        for role in ("task", "time", "group"):
            if getattr(self, role) is not None:
                roles[role] = find(role, getattr(self, role))
        for role in ("ignore", "categorical"):
            listed = getattr(self, role)
            listed = [] if listed is None else [listed] if np.isscalar(listed) else listed
            roles[role] = [find(role, column) for column in listed]
        return roles

    def _targets(self, rows: Rows, *, keep_wide: bool = False) -> tuple[pd.DataFrame, bool]:
        """Return ``y`` as a frame, and whether each of its columns is a task."""
        y = rows.y
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        if not isinstance(y, pd.Series | pd.DataFrame):
            y = np.asarray(y)
            if y.dtype.kind == "c":
                raise ValueError("Complex data not supported")
        if y.ndim not in (1, 2) or len(y) != len(rows.frame):
            raise ValueError(f"y has shape {y.shape}, but X has {len(rows.frame)} rows")
        if y.ndim == 2 and y.shape[1] == 1 and not keep_wide:
            y = column_or_1d(y, warn=True)
        wide = y.ndim == 2
        if wide and rows.tasks is not None:
            raise ValueError("each column of y is a task, so tasks must not be given")
        if keep_wide and not wide:
            raise ValueError("the model is wide, so y must be a frame with a column for each task")
        return pd.DataFrame(y).rename(columns=str).infer_objects(), wide

    def _rows(self, X: Any, y: Any = None, tasks: Any = None, weights: Any = None) -> Rows:
        """Gather a later call's arguments. Columns go by name if both sides have names."""
        check_is_fitted(self)
        rows = Rows.gather(self, X, y, tasks, weights)
        names = getattr(self, "feature_names_in_", None)
        if names is None or not rows.named:
            if rows.frame.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"X has {rows.frame.shape[1]} features, but {type(self).__name__} is "
                    f"expecting {self.n_features_in_} features as input"
                )
            names = _tables.default_names(self.n_features_in_) if names is None else names
            rows.frame = rows.frame.set_axis(list(names), axis=1)
        return rows

    def _features(self, rows: Rows) -> Columns:
        roles = self.summary_["columns"]
        needed = {name.strip().lower() for name in roles["features"]}
        text = {name.strip().lower() for name in roles.get("categorical", [])}
        columns: Columns = []
        for name in rows.frame.columns:
            folded = name.strip().lower()
            if folded in needed:
                columns.append((name, _tables.cells(name, rows.frame[name], text=folded in text)))
        return columns

    def _task_column(self, rows: Rows) -> tuple[str, Labels]:
        name, ids = self.summary_["columns"]["task"], rows.tasks
        if ids is None:
            ids = rows.frame.get(name)
        if ids is None:
            if len(self.tasks_) > 1 and ONLY_TASK not in self._model.tasks():
                raise ValueError(
                    f"the model has {len(self.tasks_)} tasks, so pass tasks, or a data frame with "
                    f"the column `{name}`"
                )
            ids = [self.tasks_[0] if len(self.tasks_) == 1 else ONLY_TASK] * len(rows.frame)
        return name, _tables.labels(ids)

    def _predict(self, rows: Rows, interval: float | None = None) -> dict[str, Numbers]:
        """Return the columns of ``mtrl predict``: vectors or, from a wide model, matrices."""
        columns, wide = self._features(rows), "targets" in self.summary_["columns"]
        if not wide:
            columns.append(self._task_column(rows))
        elif rows.tasks is not None:
            raise ValueError("a wide model predicts every task, so tasks must not be given")
        found, notices = self._model.predict(columns, interval, self.unknown_task, self._threads())
        _announce(notices)
        return found if wide else {name: values[:, 0] for name, values in found.items()}

    def _labelled(self, rows: Rows, predictions: NDArray[Any]) -> tuple[Any, Any, Any]:
        """Return the targets that are not missing, with their predictions and weights."""
        targets, wide = self._targets(rows, keep_wide=predictions.ndim == 2)
        if wide and isinstance(rows.y, pd.DataFrame):
            targets = targets.reindex(columns=[str(task) for task in self.tasks_])
        if targets.size != predictions.size:
            raise ValueError(f"y has shape {targets.shape}, but {predictions.shape} is predicted")
        known = targets.notna().to_numpy().ravel()
        weights = rows.weights
        if weights is not None:
            weights = np.repeat(_tables.numbers(weights), targets.shape[1])[known]
        return targets.to_numpy().ravel()[known], predictions.ravel()[known], weights


# TransformerMixin wraps these as the class is made, which would discard a decorator's condition.
for _name in ("transform", "fit_transform"):
    setattr(Multitask, _name, available_if(_shares_features)(getattr(Multitask, _name)))
