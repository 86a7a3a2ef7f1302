"""The estimator for two classes, many classes and ordered classes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from . import _columns, _native, _regressor, _roles
from ._base import MIXED, PARAMETERS, Column, Multitask, is_updatable
from ._columns import Labels, Numbers
from ._frames import as_series
from ._names import spell
from ._notices import Notices, announce
from ._tables import Rows

Self = TypeVar("Self", bound="MultitaskClassifier")

_SUREST = np.finfo(np.float64).epsneg
#: More classes than the library takes.
_TOO_MANY = 101
_MANY = ("multiclass", "ordinal")


def _sorting(classes: NDArray[Any]) -> NDArray[np.intp]:
    """Return the order that sorts classes, as text if they are of types that do not compare."""
    try:
        return np.argsort(classes, kind="stable")
    except TypeError:
        return np.argsort(classes.astype(str), kind="stable")


def _distinct(y: "list[pd.Series[Any]]", more: list[Any]) -> dict[str, Any]:
    """Return the classes of ``y`` and ``more`` by name, sorted. One name is one class."""
    distinct = [as_series(column).unique() for column in y]
    seen = [np.asarray(own[~pd.isna(own)]) for own in distinct]
    found = np.concatenate([own for own in seen if len(own)] or seen)
    if found.dtype.kind == "f" and not np.isfinite(found).all():
        raise ValueError("y holds an infinite value")
    classes: dict[str, Any] = {}
    values = [*found[_sorting(found)], *more]
    for name, value in zip(spell(values), values, strict=True):
        if name not in classes or (isinstance(value, str) and value == name):
            classes[name] = value
    names = list(classes)
    return {names[k]: classes[names[k]] for k in _sorting(_as_array(list(classes.values())))}


def _as_array(classes: list[Any]) -> NDArray[Any]:
    """Return classes in an array that changes none of them, as one of numbers and text would."""
    return np.array(classes, dtype=object if any(isinstance(c, str) for c in classes) else None)


def read_classes(names: list[str]) -> NDArray[Any]:
    """Return a model's classes as pandas would read them, if that keeps them apart."""
    if sorted(name.lower() for name in names) == ["false", "true"]:
        return np.array([name.lower() == "true" for name in names])
    numbers = pd.to_numeric(pd.Series(names), errors="coerce")
    return np.asarray(numbers) if numbers.nunique() == len(names) else np.array(names, dtype=object)


class MultitaskClassifier(ClassifierMixin, Multitask):
    """Classification for many related tasks, which share what they have in common.

    ``loss`` is ``logistic``, which takes any number of classes, ``multiclass`` or ``ordinal``, or
    for two classes ``hinge``, ``truncated-hinge`` or ``squared``. ``margin`` is the hinges'.
    ``order`` lists ordered classes, lowest first, and makes the loss ``ordinal``. ``classes_`` is
    always sorted, and results by class follow it.
    """

    __doc__ = f"{__doc__}{PARAMETERS}"
    __metadata_request__predict_proba: ClassVar = {"tasks": True}
    __metadata_request__decision_function: ClassVar = {"tasks": True}

    loss: str
    order: Sequence[Any] | None = None
    classes_: NDArray[Any]
    #: The place of each of ``classes_`` among the model's classes.
    _places: NDArray[np.intp] = np.arange(2)

    def __init__(
        self,
        model: str = "hierarchical",
        *,
        formula: str | None = None,
        method: str | None = None,
        task: Column | None = None,
        time: Column | None = None,
        group: Column | None = None,
        features: Sequence[Column] | None = None,
        ignore: Sequence[Column] | None = None,
        categorical: Sequence[Column] | None = None,
        reference: Mapping[str, Any] | None = None,
        frequency: Column | None = None,
        missing: Sequence[Any] | None = None,
        literal: Sequence[Column] | None = None,
        keep_repeats: bool = False,
        loss: str = "logistic",
        order: Sequence[Any] | None = None,
        margin: float | None = None,
        slopes: Sequence[Column] | str | None = None,
        task_prior: str | None = None,
        clusters: int | None = None,
        neighbours: Any = None,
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
        tags.classifier_tags.multi_class = self._why_only_two() is None
        tags.classifier_tags.multi_label = True
        return tags

    def _why_only_two(self) -> str | None:
        """Return why these parameters allow no more than two classes, if they do not."""
        if self.loss not in ("logistic", *_MANY):
            return f"the {self.loss} loss takes two"
        slopes = None if self.slopes is None else ["none"]
        try:
            _native.check_settings(self.get_params() | {"loss": "multiclass", "slopes": slopes})
        except ValueError as error:
            return str(error)
        return None

    def _target_cells(self, column: Any, model: _native.Model | None) -> Numbers | Labels:
        return _columns.labels(column, model, blank=True)

    def _fit(self, rows: Rows, expected: Any = None) -> Notices:
        if self.formula is not None and rows.y is None:
            notices = self._learn_stated(
                rows, self.loss, {"order": spell(_roles.listed(self.order))}
            )
            self._name_classes(read_classes(self.summary_["classes"]))
            return notices
        if self.formula is not None:
            classes, loss, roles = self._classes_of(rows, [rows.y], expected)
            notices = self._learn_stated(rows, loss, roles)
        else:
            targets, wide = rows.targets(self)
            classes, loss, roles = self._classes_of(rows, [y for _, y in targets.items()], expected)
            notices = self._learn(rows, targets, wide, loss, roles)
        own = _as_array([classes[name] for name in self.summary_["classes"]])
        self._name_classes(own)
        return notices

    def _classes_of(
        self, rows: Rows, targets: "list[pd.Series[Any]]", expected: Any
    ) -> tuple[dict[str, Any], str, dict[str, Any]]:
        """Return the classes by name, their loss, and the roles that give their order."""
        order, first = _roles.listed(self.order), as_series(targets[0]).dtype
        if self.loss == "ordinal" and isinstance(first, pd.CategoricalDtype) and first.ordered:
            order = order or first.categories.tolist()
        classes = _distinct(targets, order + _roles.listed(expected))
        if rows.part is not None:
            classes = _distinct(targets, rows.everywhere([*classes.values()][:_TOO_MANY]))
        has_weightless = any(rows.everywhere([_has_zeros(rows.weights)]))
        loss = self._loss_for(list(classes.values()), is_ordered=bool(order))
        roles: dict[str, Any] = {"order": spell(order)}
        if loss not in _MANY and not order:
            roles["positive"] = list(classes)[1]
        elif not order and (expected is not None or has_weightless):
            # A class may have no row that counts, and must be one of the model's all the same.
            by_value = loss == "multiclass" or _as_array([*classes.values()]).dtype.kind in "iuf"
            roles["order"] = list(classes) if by_value else []
        return classes, loss, roles

    def _loss_for(self, classes: list[Any], *, is_ordered: bool) -> str:
        if _regressor.loss_name(self.loss) in _regressor.LOSSES[1:]:
            raise ValueError(f"the {self.loss} loss needs MultitaskRegressor")
        if is_ordered:
            return "ordinal" if self.loss == "logistic" else self.loss
        found = f"{len(classes)} classes: {_as_array(classes[:10]).tolist()}"
        if len(classes) < 2:
            raise ValueError(f"y must have more than one class, but has {found}")
        if len(classes) == 2:
            return self.loss
        if any(isinstance(own, float | np.floating) and own % 1 for own in classes) and (
            self.loss != "ordinal"
        ):
            raise ValueError("y is continuous, so it needs MultitaskRegressor")
        if (why := self._why_only_two()) is not None:
            raise ValueError(f"Only binary classification is supported. y has {found}, but {why}")
        return "multiclass" if self.loss == "logistic" else self.loss

    def _name_classes(self, classes: NDArray[Any]) -> None:
        """Take the classes in the model's order. scikit-learn's scorers need them sorted."""
        self._places = _sorting(classes)
        self.classes_ = classes[self._places]

    def _own_classes(self) -> NDArray[Any]:
        """Return the classes in the model's order."""
        return self.classes_[np.argsort(self._places)]

    def _classes_named(self, names: list[Any]) -> NDArray[Any]:
        return self._own_classes()[[self.summary_["classes"].index(name) for name in names]]

    def _sign(self) -> float:
        """Return -1 if the positive class of a two-class model is not ``classes_[1]``."""
        return -1.0 if self.summary_["loss"] not in _MANY and self._places[0] == 1 else 1.0

    def _by_class(self, coefficients: Numbers) -> Numbers:
        if coefficients.shape[1] > 1:
            return coefficients[:, self._places]
        return self._sign() * coefficients[:, 0]

    @available_if(is_updatable)
    def partial_fit(
        self: Self,
        X: Any,
        y: Any = None,
        tasks: Any = None,
        sample_weight: Any = None,
        *,
        classes: Any = None,
    ) -> Self:
        """Add rows for known and new tasks, without forgetting the earlier ones.

        The first call is ``fit``, and ``classes`` may list some that its rows lack. After that,
        what the tasks share stays as it is, and a ``DataWarning`` says when the new rows no longer
        fit it and it is time to refit.
        """
        with self._lock():
            if not self.__sklearn_is_fitted__():
                notices = self._fit(self._training_rows(X, y, tasks, sample_weight), classes)
            else:
                self._indices(_roles.listed(classes), "classes")
                notices = self._update(self._rows(X, y, tasks, sample_weight))
        announce(notices)
        return self

    def _indices(self, values: Any, argument: str) -> NDArray[np.intp]:
        """Return each value's place in ``classes_``, by its value or else by its name."""
        codes, levels = pd.factorize(pd.Series(values, dtype=object))
        by_value = {own: k for k, own in enumerate(self.classes_.tolist())}
        names = [self.summary_["classes"][k].lower() for k in self._places]
        places = []
        for level, name in zip(levels, spell(levels, self._model), strict=True):
            if level not in by_value and names.count(name.lower()) != 1:
                raise ValueError(f"{argument} holds {level!r}, but the classes are {self.classes_}")
            places.append(by_value[level] if level in by_value else names.index(name.lower()))
        found: NDArray[np.intp] = np.array(places, dtype=np.intp)[codes]
        return found

    def _chosen(self, found: dict[str, Numbers]) -> NDArray[np.intp]:
        """Return the place in ``classes_`` of each predicted class."""
        own = found["score"] if "probabilities" in found else found["score"] > 0
        return np.argsort(self._places)[own.astype(np.intp)]

    def predict(self, X: Any, tasks: Any = None) -> Any:
        """Predict each row's class for its task or, if ``y`` was a matrix, for every task."""
        rows = self._rows(X, tasks=tasks)
        return rows.split(self.classes_[self._chosen(self._predict(rows))])

    def _probabilities(self, found: dict[str, Numbers]) -> Numbers:
        """Return probabilities whose last axis is ``classes_``."""
        if "probabilities" in found:
            return found["probabilities"][..., self._places]
        return np.stack([1 - found["probability"], found["probability"]], -1)[..., self._places]

    def decision_function(self, X: Any, tasks: Any = None) -> Any:
        """Return scores above zero for ``classes_[1]``, or many classes' log probabilities.

        A mixed model's scores are the log-odds of its probabilities, which allow for its doubt
        about each head. They lie nearer zero than the ``score`` of ``mtrl predict``.
        """
        rows = self._rows(X, tasks=tasks)
        found = self._predict(rows)
        is_mixed = self.summary_["model"] in MIXED and "probability" in found
        if not is_mixed and "probabilities" not in found:
            return rows.split(self._sign() * found["score"])
        least = _SUREST if len(self.classes_) == 2 else np.finfo(np.float64).tiny
        logs = np.log(self._probabilities(found).clip(least))
        return rows.split(logs[..., 1] - logs[..., 0] if len(self.classes_) == 2 else logs)

    @available_if(lambda self: self.loss in ("logistic", *_MANY))
    def predict_proba(self, X: Any, tasks: Any = None) -> Any:
        """Return each class's probability.

        If ``y`` was a matrix, they are by row, task and class. With two classes they are then by
        row and task, for ``classes_[1]``.
        """
        rows = self._rows(X, tasks=tasks)
        found = self._probabilities(self._predict(rows))
        return rows.split(found[..., 1] if found.shape[2:] == (2,) else found)

    def score(self, X: Any, y: Any = None, tasks: Any = None, sample_weight: Any = None) -> float:
        """Return the accuracy over all the targets that are not missing."""
        rows = self._rows(X, y, tasks, sample_weight)
        if self.formula is not None:
            truth, scores, weights = self._outcomes(rows)
            chosen = scores if self.summary_["loss"] in _MANY else np.where(scores > 0, 1, -1)
            return float(np.average(truth == chosen, weights=weights))
        truth, predicted, weights = self._labelled(rows, self._chosen(self._predict(rows)))
        if not len(truth):
            raise ValueError("no row has a target")
        return float(np.average(self._indices(truth, "y") == predicted, weights=weights))


def _has_zeros(weights: Any) -> bool:
    return weights is not None and bool((_columns.numbers(weights) == 0).any())
