"""The estimator for numbers, counts and proportions."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _columns, _native
from ._base import PARAMETERS, Column, Multitask, is_updatable
from ._columns import Labels, Numbers
from ._names import unspell
from ._notices import Notices, announce
from ._report import Report, page_report
from ._tables import Rows

Self = TypeVar("Self", bound="MultitaskRegressor")

LOSSES: tuple[str, ...] = (
    "squared",
    "student",
    "poisson",
    "negative-binomial",
    "binomial",
    "beta-binomial",
)
LOSSES += ("gamma", "lognormal", "tweedie", "beta", "probit", "cloglog")
_SUCCESSES = ("binomial", "beta-binomial", "probit", "cloglog")


def loss_name(loss: object) -> str:
    """Return a loss as the library spells it."""
    return str(loss).lower().replace("_", "-")


def _steps(horizon: int) -> int:
    if operator.index(horizon) < 1:
        raise ValueError(f"horizon is {horizon}, but must be at least 1")
    return operator.index(horizon)


def _numeric_target(column: Any) -> Numbers:
    try:
        return _columns.numbers(column)
    except ValueError as error:
        raise ValueError(f"y is not numeric ({error}); classes need MultitaskClassifier") from None


class MultitaskRegressor(RegressorMixin, Multitask):
    """Regression for many related tasks, which share what they have in common.

    ``loss`` is ``squared``, ``student``, ``poisson``, ``negative-binomial``, ``binomial``,
    ``beta-binomial``, ``probit``, ``cloglog``, ``gamma``, ``lognormal``, ``tweedie`` or ``beta``.
    ``exposure`` and ``trials`` name a column of ``X``. By default the loss is ``negative-binomial``
    with the first, ``binomial`` with the second, and otherwise ``squared`` or the choice of
    ``auto``. ``zeros`` gives extra zeros a model of their own. ``hurdle`` makes that a hurdle for
    counts too, and ``zeros_formula`` states it beside a ``formula``. ``season`` is the steps in a
    season of ``time``, where its dates do not say.
    """

    __doc__ = f"{__doc__}{PARAMETERS}"

    loss: str | None = None
    exposure: Column | None = None
    trials: Column | None = None
    zeros: bool = False
    hurdle: bool = False
    zeros_formula: str | None = None
    season: float | None = None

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
        loss: str | None = None,
        zeros: bool = False,
        hurdle: bool = False,
        zeros_formula: str | None = None,
        season: float | None = None,
        exposure: Column | None = None,
        trials: Column | None = None,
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

    def _target_cells(self, column: Any, model: _native.Model | None) -> Numbers | Labels:
        if loss_name(self.loss) not in _SUCCESSES:
            return _numeric_target(column)
        try:
            return _columns.numbers(column)
        except ValueError:
            return _columns.labels(column, model)

    def _fit(self, rows: Rows) -> Notices:
        if self.formula is not None and rows.y is None:
            # The library would take a computed target with two values for two classes.
            is_pair = self.formula.lstrip().startswith("cbind")
            has_loss = is_pair or self._implies_loss()
            return self._learn_stated(rows, self.loss or (None if has_loss else "squared"), {})
        if self.formula is not None:
            return self._learn_stated(rows, self._loss_for(rows, [rows.y]), {})
        targets, wide = rows.targets(self)
        loss = self._loss_for(rows, [column for _, column in targets.items()])
        return self._learn(rows, targets, wide, loss, {})

    def _implies_loss(self) -> bool:
        named = (self.exposure, self.trials, self.zeros_formula)
        return self.zeros or self.hurdle or any(own is not None for own in named)

    def _loss_for(self, rows: Rows, targets: "list[pd.Series[Any]]") -> str | None:
        """Return the loss, or None where the library's choice is right: it then gives hints."""
        if self.loss is not None and loss_name(self.loss) not in LOSSES:
            raise ValueError(
                f"loss is {self.loss!r}, but must be one of {', '.join(LOSSES)}; classes need "
                "MultitaskClassifier"
            )
        if self.loss is not None or self._implies_loss():
            return self.loss
        values = np.column_stack([_numeric_target(column) for column in targets])
        if rows.weights is not None:
            values = values[_columns.numbers(rows.weights) > 0]
        # The library would take two values for two classes.
        own = pd.unique(values[~np.isnan(values)])
        distinct = set(rows.everywhere(own if len(own) <= 2 else range(3)))
        return None if len(distinct) > 2 else "squared"

    @available_if(is_updatable)
    def partial_fit(
        self: Self, X: Any, y: Any = None, tasks: Any = None, sample_weight: Any = None
    ) -> Self:
        """Add rows for known and new tasks, without forgetting the earlier ones.

        The first call is ``fit``. After that, what the tasks share stays as it is, and a
        ``DataWarning`` says when the new rows no longer fit it and it is time to refit.
        """
        with self._lock():
            if not self.__sklearn_is_fitted__():
                return self.fit(X, y, tasks, sample_weight)
            notices = self._update(self._rows(X, y, tasks, sample_weight))
        announce(notices)
        return self

    def predict(self, X: Any, tasks: Any = None) -> Any:
        """Predict each row for its task or, if ``y`` was a matrix, for every task.

        A count's prediction is its expectation. A binomial model gives the expected successes if
        ``X`` has the trials, and otherwise their share.
        """
        rows = self._rows(X, tasks=tasks)
        return rows.split(self._predict(rows)["score"])

    def predict_interval(
        self, X: Any, tasks: Any = None, *, interval: float = 0.9, sample_weight: Any = None
    ) -> Any:
        """Return prediction intervals with this coverage; the last axis is lower, upper.

        Only mixed models have them. If the fit had weights, a row that weighs more has less noise.
        """
        rows = self._rows(X, tasks=tasks, weights=sample_weight)
        found = self._predict(rows, interval)
        return rows.split(np.stack([found["lower"], found["upper"]], axis=-1))

    def predict_quantiles(
        self,
        X: Any,
        tasks: Any = None,
        *,
        quantiles: Sequence[float] = (0.1, 0.5, 0.9),
        sample_weight: Any = None,
    ) -> Any:
        """Return the values that the target stays at or below with these probabilities.

        They are on the last axis. The models that have intervals have them.
        """
        wanted = [float(own) for own in np.atleast_1d(quantiles)]
        if not wanted:
            raise ValueError("quantiles is empty, but must list probabilities such as 0.5")
        rows = self._rows(X, tasks=tasks, weights=sample_weight)
        return rows.split(self._predict(rows, quantiles=wanted)["quantiles"])

    def forecast(
        self, horizon: int, *, interval: float | None = None, quantiles: Sequence[float] = ()
    ) -> pd.DataFrame:
        """Return the ``horizon`` steps after each task's last row, as ``mtrl forecast`` does.

        The model must be ``auto``, with ``time`` as its only feature. With other features, give
        ``predict`` a table of their future values.
        """
        check_is_fitted(self)
        columns, are_dates = self._model.forecast(
            _steps(horizon), interval, [float(own) for own in quantiles], self._threads()
        )
        names, values = [name for name, _ in columns], [own for _, own in columns]
        tasks, times = unspell(self._model.tasks())[values[0].astype(int)], values[1]
        if are_dates:
            stamps: Any = np.round(times * 86_400).astype("datetime64[s]")
        else:
            stamps = times.astype(int) if np.all(times % 1 == 0) else times
        return pd.DataFrame(dict(enumerate([tasks, stamps, *values[2:]]))).set_axis(names, axis=1)

    def forecast_report(
        self, horizon: int, X: Any = None, y: Any = None, tasks: Any = None
    ) -> Report:
        """Return a page of fan charts. Any earlier rows that are given are drawn too."""
        check_is_fitted(self)
        columns = None if X is None else self._examples(self._rows(X, y, tasks))[0]
        return page_report(self._model.forecast_page(_steps(horizon), columns, self._threads()))

    def score(self, X: Any, y: Any = None, tasks: Any = None, sample_weight: Any = None) -> float:
        """Return R² over all the targets that are not missing, which is one minus the nMSE."""
        rows = self._rows(X, y, tasks, sample_weight)
        if self.summary_["loss"] in _SUCCESSES or self.formula is not None:
            truth, predicted, weights = self._outcomes(rows)
        else:
            truth, predicted, weights = self._labelled(rows, self._predict(rows)["score"])
            truth = _columns.numbers(truth)
        return float(r2_score(truth, predicted, sample_weight=weights))
