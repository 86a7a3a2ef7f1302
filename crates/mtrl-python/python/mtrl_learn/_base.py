"""What the two estimators have in common."""

import json
import threading
import weakref
from collections.abc import Mapping, Sequence
from functools import cache, partial
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _columns, _native, _roles, _sparse, _stated
from ._columns import Columns, Labels, Numbers
from ._names import default_names, fresh_name, header, spell, unspell
from ._notices import HintWarning, Notices, announce, callers, records, warn
from ._reader import ONLY_TASK, Reader
from ._report import Report, page_report, text_report
from ._tables import Rows

Self = TypeVar("Self", bound="Multitask")
Column = str | int

MIXED = ("hierarchical", "auto")
_UNSHARED = ("independent", "pooled", "auto")

#: The part of their documentation that the estimators share.
PARAMETERS = """
    Parameters
    ----------
    model : str
        ``hierarchical``, ``auto``, ``independent``, ``pooled``, ``shared-offset``, ``trace``,
        ``group-lasso``, ``dictionary``, ``sparse-coding``, ``kernel`` or ``network``.
    formula : str, optional
        A mixed model in lme4's notation, to be fitted as it is stated. ``X`` then holds all the
        columns that it names, and ``y`` may be left out.
    method : str, optional
        With a formula, ``reml`` or ``ml``.
    reference : mapping, optional
        For some categories, the level that the others are given against.
    frequency : str or int, optional
        The column of ``X`` that says how many rows each row stands for.
    task, time, group : str or int, optional
        Columns of ``X``: each row's task, in place of the ``tasks`` argument; its time, so that
        tuning holds out the latest rows; and its group, which tuning keeps together.
    features : sequence of str or int, optional
        The columns of ``X`` to use, where ``"A:B"`` is an interaction. By default, all that have
        no other role.
    slopes : sequence of str or int, or "none", optional
        The features whose effects may differ between tasks. By default, all that vary within tasks.
    task_prior : {"normal", "student", "mixture"}, optional
        How tasks are spread: normally, with outliers, or in clusters. ``auto`` chooses by default.
    clusters : int, optional
        The number of clusters, which implies a mixture. By default the evidence decides.
    neighbours : data frame or sequence of tuples, optional
        Pairs of tasks, perhaps with a weight, which are drawn together as far as that helps.
    ignore, categorical : sequence of str or int, optional
        Columns of ``X`` that are not features, and numeric ones that are categories.
    missing : sequence, optional
        Values that stand for a missing cell, here and in later tables. A repeated -999 does anyway.
    literal : sequence of str or int, optional
        Columns of ``X`` in which such a value is real.
    keep_repeats : bool
        Whether rows that look like copies of others all count.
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
    notices_ : list of dict
        What the latest fit, adaptation or update assumed, left out or suggested.
"""

# A lock cannot be copied or pickled, so it is kept outside its estimator.
_LOCKS: "weakref.WeakKeyDictionary[Multitask, threading.RLock]" = weakref.WeakKeyDictionary()


def _shares_features(estimator: "Multitask") -> bool:
    if estimator.model == "auto":
        raise AttributeError("the auto model shares curves and trees, and not a few features")
    if estimator.formula is not None:
        raise AttributeError("a model with a formula learns no shared features")
    if estimator.model in _UNSHARED:
        raise AttributeError(f"the {estimator.model} model learns no shared features")
    return True


def _forgotten_task(names: list[str], roles: dict[str, Any]) -> dict[str, Any]:
    """Return the role of a column called ``task`` that has no other, as the command finds it."""
    j = _native.find_column(names, "task")
    if j is not None and names[j] not in (*roles["ignore"], *roles["features"], *roles.values()):
        return {"task": names[j]}
    warn("no tasks were given, so all the rows are one task; pass task= or tasks=", HintWarning)
    return {}


def is_updatable(estimator: "Multitask") -> bool:
    """Return whether the estimator has ``partial_fit``, or raise the reason why not."""
    if estimator.model in MIXED or (
        hasattr(estimator, "_model") and estimator._model.is_updatable()
    ):
        return True
    raise AttributeError(f"the {estimator.model} model keeps too little of each task to update it")


class Multitask(TransformerMixin, BaseEstimator):
    """Turns scikit-learn's arguments into tables for the library."""

    # With metadata routing on, tasks are passed without having to be requested.
    __metadata_request__fit: ClassVar = {"tasks": True}
    __metadata_request__partial_fit: ClassVar = {"tasks": True}
    __metadata_request__predict: ClassVar = {"tasks": True}
    __metadata_request__score: ClassVar = {"tasks": True}

    model: str
    unknown_task: str
    threads: int | None
    # A pickle may lack these.
    formula: str | None = None
    method: str | None = None
    reference: Mapping[str, Any] | None = None
    frequency: Column | None = None
    missing: Sequence[Any] | None = None
    literal: Sequence[Column] | None = None
    keep_repeats: bool = False
    features: Sequence[Column] | None = None
    slopes: Sequence[Column] | str | None = None
    task_prior: str | None = None
    clusters: int | None = None
    neighbours: Any = None
    _finds_weights = True

    def _configure(self, parameters: dict[str, Any]) -> None:
        del parameters["self"]
        self.__dict__.update(parameters)

    @classmethod
    @cache
    def _get_param_names(cls) -> Any:
        """Return scikit-learn's list, which takes it longer to make than a small fit takes."""
        return super()._get_param_names()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        tags.target_tags.required = self.formula is None
        if self.model in _UNSHARED or self.formula is not None:
            tags.transformer_tags = None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _target_cells(self, column: Any, model: _native.Model | None) -> Numbers | Labels:
        raise NotImplementedError

    def fit(
        self: Self, X: Any, y: Any = None, tasks: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn a representation and a head for each task, tuning whatever was left as None.

        ``X`` is an array, a sparse matrix, a data frame, or a list with one such for each task.
        ``y`` is a vector, a list of vectors, or a matrix with one task in each column; a missing
        target is left out. ``tasks`` names each row's task, or each entry of a list.
        """
        announce(self._fit(self._training_rows(X, y, tasks, sample_weight)))
        return self

    def _training_rows(self, X: Any, y: Any, tasks: Any, weights: Any) -> Rows:
        form = partial(_sparse.for_fit, parameters=vars(self))
        rows = Rows.gather(self, X, y, tasks, weights, form)
        return rows if self.formula is None else _stated.joined(self, rows, str(self.formula))

    def _fit(self, rows: Rows) -> Notices:
        raise NotImplementedError

    def _settings(self, loss: str | None, names: list[str]) -> dict[str, Any]:
        """Return the parameters as the library takes them, for a table with these ``names``."""
        slopes, edges = _roles.slopes(self.slopes, names), _columns.edges(self.neighbours)
        return {**vars(self), "loss": loss, "slopes": slopes, "edges": edges}

    def _learn_stated(self, rows: Rows, loss: str | None, more: dict[str, Any]) -> Notices:
        """Fit the formula with this ``loss``, and with ``more`` roles."""
        settings = self._settings(loss, [])
        columns, roles = _stated.training_table(rows, settings, more, self._target_cells)
        model, notices = _native.Model.fit(columns, roles, settings, self._threads(), rows.part)
        self._adopt(model, notices)
        self._name_inputs(rows.frame.columns.tolist(), named=True)
        self._finds_weights = getattr(rows.weights, "name", None) == "weight"
        return notices

    def _learn(
        self, rows: Rows, targets: pd.DataFrame, wide: bool, loss: str | None, more: dict[str, Any]
    ) -> Notices:
        """Fit with this ``loss``, and with ``more`` roles besides those of the parameters."""
        given = list(rows.frame.columns) if rows.named else default_names(rows.frame.shape[1])
        settings = self._settings(loss, given)
        roles, names = _roles.resolve(settings, given) | more, header(given)
        if not wide and "task" not in roles and rows.tasks is None:
            roles |= _forgotten_task(names, roles)
        used = set(_roles.used(roles, names))
        table = [(name, rows.frame.iloc[:, j]) for j, name in enumerate(names) if name in used]
        labels, named = self._label_columns(rows, targets, wide, roles, names)
        roles |= named | {"ignore": [name for name in roles["ignore"] if name in used]}
        columns: Columns = []
        if rows.matrix is None:
            every = [*table, *labels]
            read, roles = _columns.training_kinds(
                [name for name, _ in every],
                lambda j: every[j][1],
                roles,
                learns_time=self.model == "auto",
            )
            inputs = [own for own in read if isinstance(own[1], pd.Series)]
            columns = [(own[0], _columns.cells(*own)) for own in inputs]
        model, notices = _native.Model.fit(
            [*columns, *labels, *rows.sparse_columns()],
            json.dumps(roles),
            settings,
            self._threads(),
            rows.part,
        )
        self._adopt(model, notices)
        self._name_inputs(given if rows.matrix is None else [*self.features_], named=rows.named)
        self._finds_weights = getattr(rows.weights, "name", None) == roles.get("weight")
        return notices

    def _label_columns(
        self, rows: Rows, targets: pd.DataFrame, wide: bool, roles: dict[str, Any], names: list[str]
    ) -> tuple[Columns, dict[str, Any]]:
        """Return the targets, tasks and weights beside X's columns, and their roles."""
        if "task" in roles and rows.tasks is not None:
            raise ValueError("give either the task column or tasks, not both")
        if "task" in roles and wide:
            raise ValueError("each column of y is a task, so there can be no task column")
        target = fresh_name(getattr(rows.y, "name", None), "y", _roles.used(roles, names))
        own = header(targets.columns) if wide else [target]
        named: dict[str, Any] = {"targets": own} if wide else {"target": target}
        columns: Columns = [
            (name, self._target_cells(targets.iloc[:, j], None)) for j, name in enumerate(own)
        ]
        if not wide and "task" not in roles:
            named["task"] = fresh_name(getattr(rows.tasks, "name", None), "task", [*names, *own])
            ids = [ONLY_TASK] * len(rows.frame) if rows.tasks is None else rows.tasks
            columns.append((named["task"], _columns.labels(ids)))
        if rows.weights is not None:
            named["weight"] = fresh_name(None, "weight", [*names, *(name for name, _ in columns)])
            columns.append((named["weight"], _columns.numbers(rows.weights)))
        return columns, named

    def adapt(
        self: Self,
        X: Any,
        y: Any = None,
        tasks: Any = None,
        sample_weight: Any = None,
        *,
        replace: bool = False,
    ) -> Self:
        """Add heads for new tasks, leaving the representation and the other tasks as they are.

        The arguments are those of ``fit``. A task that the model has is an error unless
        ``replace`` is set, since its earlier rows would be forgotten.
        """
        with self._lock():
            columns, names = self._examples(self._rows(X, y, tasks, sample_weight))
            model, notices = self._model.adapt(columns, names, replace, self._threads())
            self._adopt(model, notices)
        announce(notices)
        return self

    def _update(self, rows: Rows) -> Notices:
        columns, names = self._examples(rows)
        model, notices = self._model.update(columns, names, self._threads())
        self._adopt(model, notices)
        return notices

    def _lock(self) -> "threading.RLock":
        """Return the lock under which a model is replaced by one that was made from it."""
        return _LOCKS.setdefault(self, threading.RLock())

    def transform(self, X: Any) -> Any:
        """Return the learned features, which are the same for every task."""
        rows = self._rows(X)
        columns = self._reader(rows).needed("transform")
        features, notices = self._model.transform(columns, self._threads())
        announce(notices)
        return rows.split(features)

    def fit_transform(self, X: Any, y: Any, tasks: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the learned features of ``X``."""
        return self.fit(X, y, tasks, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the names of the columns of ``transform``."""
        check_is_fitted(self)
        return np.array([f"h{k + 1}" for k in range(self._model.transform_width())], dtype=object)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file that the ``mtrl`` command and ``mtrl_learn.load`` read.

        A name that ends in ``.mtrl`` gets the compact form, and any other JSON.
        """
        check_is_fitted(self)
        self._model.save(path)

    def summary(
        self, X: Any = None, y: Any = None, tasks: Any = None, sample_weight: Any = None
    ) -> Report:
        """Return what ``mtrl inspect`` shows: effects with their standard errors, and spreads.

        With rows, given as to ``score``, it also holds their ``scores``, and its page shows their
        residuals and some tasks' fits.
        """
        check_is_fitted(self)
        if X is None and not (y is None and tasks is None and sample_weight is None):
            raise ValueError("y, tasks and sample_weight need X")
        columns = None if X is None else self._examples(self._rows(X, y, tasks, sample_weight))[0]
        return page_report(self._model.inspect(columns, self._threads()))

    def effects(self) -> pd.DataFrame:
        """Return each task's own effects, with their standard errors and 95% intervals.

        A stated model lists the levels of every ``group``, each with its ``deviation`` too.
        """
        check_is_fitted(self)
        return pd.concat(map(self._level_effects, self._model.group_effects()), ignore_index=True)

    def _level_effects(self, found: dict[str, Any]) -> pd.DataFrame:
        frame = pd.DataFrame({"task": unspell(found["levels"]), "feature": found["feature"]})
        if found["class"] is not None:
            frame["class"] = self._classes_named([found["class"]] * len(frame))
        frame[["estimate", "standard_error", "lower", "upper"]] = found["values"][:, :4]
        if "formula" in self.summary_["columns"]:
            frame["group"] = found["group"]
            frame[["deviation", "deviation_sd"]] = found["values"][:, 4:]
        return frame

    def means(
        self,
        of: str | Sequence[str] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        slope: str | None = None,
    ) -> Report:
        """Return a stated model's marginal ``means``, or slopes, and their pairwise ``contrasts``.

        ``at`` maps a column to the value, or the values, to hold it at.
        """
        check_is_fitted(self)
        given = (at or {}).items()
        held = [(name, own) for name, values in given for own in spell(_roles.listed(values))]
        return text_report(self._model.means(_roles.listed(of), _roles.listed(by), held, slope))

    def compare(self, other: "Multitask") -> Report:
        """Return the likelihood-ratio test between two stated models of the same rows."""
        check_is_fitted(self)
        check_is_fitted(other)
        return text_report(self._model.compare(other._model))

    def _classes_named(self, names: list[Any]) -> NDArray[Any]:
        raise NotImplementedError

    @property
    def coef_(self) -> Numbers:
        """Weights in the units of the data, for ``tasks_`` (rows) and ``features_`` (columns)."""
        # scikit-learn's selectors take these for X's columns, or else `feature_importances_`.
        is_selecting = callers(1)[0].startswith("sklearn.feature_selection")
        if is_selecting and [*self.features_] != self._input_names():
            raise AttributeError("coef_ is not by the columns of X; use feature_importances_")
        return self._coefficients()[0]

    @property
    def feature_importances_(self) -> Numbers:
        """How much each column of ``X`` matters, whatever its units; 0 if it is no feature."""
        check_is_fitted(self)
        found = self._model.column_importances()
        if found is None:
            raise AttributeError("only a chosen mixed model or a linear one has importances")
        if "sklearn.feature_selection._rfe" in callers(2):
            # It refits without the least important, so it must not drop the task or the exposure.
            found |= {
                own: np.inf for own in self.summary_["columns"].values() if isinstance(own, str)
            }
        return np.array([found.get(name, 0.0) for name in self._input_names()])

    def _input_names(self) -> list[str]:
        return header(getattr(self, "feature_names_in_", default_names(self.n_features_in_)))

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
        tasks, index = self.tasks_, {name: t for t, name in enumerate(self._model.tasks())}
        try:
            weights, intercepts = self._model.coefficients([index[str(name)] for name in tasks])
        except ValueError as error:
            raise AttributeError(str(error)) from None
        return self._by_class(weights), self._by_class(intercepts)

    def _by_class(self, coefficients: Numbers) -> Numbers:
        """Arrange the axis of scores, which follows that of tasks, as users expect it."""
        return coefficients[:, 0]

    def _adopt(self, model: _native.Model, notices: Notices) -> None:
        self._model = model
        self.summary_: dict[str, Any] = json.loads(model.summary())
        wide = self.summary_["columns"].get("targets")
        self.tasks_ = unspell(wide) if wide else np.sort(unspell(model.tasks()))
        self.features_ = np.array(self.summary_["features"], dtype=object)
        self.rank_: int | None = self.summary_["rank"]
        self.n_iter_: int = self.summary_["iterations"]
        self.notices_ = records(notices)

    def _name_inputs(self, names: list[str], *, named: bool) -> None:
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if named:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _threads(self) -> int | None:
        return _roles.threads(self.threads)

    def _rows(self, X: Any, y: Any = None, tasks: Any = None, weights: Any = None) -> Rows:
        """Gather a later call's arguments. Columns go by name if both sides have names."""
        check_is_fitted(self)
        form = partial(_sparse.for_model, width=self.summary_.get("sparse_width"))
        rows, roles = Rows.gather(self, X, y, tasks, weights, form), self.summary_["columns"]
        if "formula" in roles:
            return _stated.joined(self, rows, roles["formula"], roles["task"])
        names = getattr(self, "feature_names_in_", None)
        if names is None or not rows.named:
            if rows.width != self.n_features_in_:
                raise ValueError(
                    f"X has {rows.width} features, but {type(self).__name__} is "
                    f"expecting {self.n_features_in_} features as input"
                )
            names = default_names(rows.frame.shape[1]) if names is None else names
            rows.frame = rows.frame.set_axis(list(names), axis=1)
        return rows

    def _reader(self, rows: Rows) -> Reader:
        roles = self.summary_["columns"]
        reader = _stated.StatedReader if "formula" in roles else Reader
        return reader(self._model, roles, rows, self._finds_weights)

    def _examples(self, rows: Rows) -> tuple[Columns, list[str]]:
        reader = self._reader(rows)
        columns, names = reader.examples(self, self._target_cells)
        return columns + reader.weights(), names

    def _predict(
        self, rows: Rows, interval: float | None = None, quantiles: Sequence[float] = ()
    ) -> dict[str, Numbers]:
        """Return the results of ``mtrl predict``, by row and, from a wide model, by task."""
        reader = self._reader(rows)
        columns, wide = reader.question(), "targets" in reader.roles
        if interval is not None or quantiles:
            columns += reader.weights()
        found, notices = reader.model.predict(
            columns, interval, [*quantiles], self.unknown_task, self._threads()
        )
        announce(notices)
        return found if wide else {name: values[:, 0] for name, values in found.items()}

    def _labelled(self, rows: Rows, predictions: NDArray[Any]) -> tuple[Any, Any, Any]:
        """Return the targets that are not missing, with their predictions and weights."""
        targets, wide = rows.targets(self, keep_wide=predictions.ndim == 2)
        if wide and isinstance(rows.y, pd.DataFrame):
            tasks = [str(task) for task in self.tasks_]
            targets = targets.set_axis(header(targets.columns, set(tasks)), axis=1)
            targets = targets.reindex(columns=tasks)
        if targets.size != predictions.size:
            raise ValueError(f"y has shape {targets.shape}, but {predictions.shape} is predicted")
        known = targets.notna().to_numpy().ravel()
        weights = self._reader(rows).score_weights()
        if weights is not None:
            weights = np.repeat(weights, targets.shape[1])[known]
        return targets.to_numpy().ravel()[known], predictions.ravel()[known], weights

    def _outcomes(self, rows: Rows) -> tuple[Numbers, Numbers, Numbers | None]:
        """Return the same in the model's own units, which only it may know."""
        reader = self._reader(rows)
        columns, names = reader.examples(self, self._target_cells)
        once = [own for own in columns if own[0] != reader.roles.get("frequency")]
        places, pairs = self._model.outcomes(once, names, self._threads())
        weights = reader.score_weights()
        return pairs[:, 0], pairs[:, 1], None if weights is None else weights[places]


# TransformerMixin wraps these as the class is made, which would discard a decorator's condition.
for _name in ("transform", "fit_transform"):
    setattr(Multitask, _name, available_if(_shares_features)(getattr(Multitask, _name)))
