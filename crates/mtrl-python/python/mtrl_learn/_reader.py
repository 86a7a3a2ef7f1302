"""The rows of a later call as the table that a fitted model expects."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import _columns, _native
from ._columns import Cells, Columns, Labels, Numbers
from ._names import header
from ._tables import Rows

#: The name of the only task when none is given.
ONLY_TASK = "all"


@dataclass
class Reader:
    """Finds each of a model's columns in ``rows``, by name."""

    model: _native.Model
    roles: dict[str, Any]
    rows: Rows
    #: Whether a column that is named as the model's weights holds weights.
    finds_weights: bool

    def __post_init__(self) -> None:
        others = [name for name in self.roles.values() if isinstance(name, str)]
        self.names = header(self.rows.frame.columns, {*self.model.feature_columns(), *others})

    def column(self, role: str) -> "pd.Series[Any] | None":
        """Return the frame's column for a role, if the model has the role and the frame has it."""
        j = _native.find_column(self.names, self.roles[role]) if role in self.roles else None
        return None if j is None else self.rows.frame.iloc[:, j]

    def needed(self, purpose: str) -> Columns:
        """Return the columns that the model reads to ``transform``, ``predict`` or ``score``."""
        kinds = enumerate(
            zip(self.names, self.model.column_kinds(self.names, purpose), strict=True)
        )
        return [
            (name, _columns.cells(name, self.rows.frame.iloc[:, j], kind, self.model))
            for j, (name, kind) in kinds
            if kind is not None
        ]

    def inputs(self) -> Columns:
        """Return the features, and any exposures or trials."""
        columns = [*self.needed("transform"), *self.rows.sparse_columns()]
        for role in ("exposure", "trials"):
            if (sizes := self.column(role)) is not None:
                name = self.roles[role]
                columns.append((name, _columns.cells(name, sizes, "number")))
        return columns

    def question(self) -> Columns:
        """Return the columns that a prediction needs."""
        if "targets" not in self.roles:
            return [*self.inputs(), self.tasks()]
        if self.rows.tasks is not None:
            raise ValueError("a wide model predicts every task, so tasks must not be given")
        return self.inputs()

    def tasks(self) -> tuple[str, Labels]:
        """Return each row's task, which may be left out if the model has only one."""
        name, ids = self.roles["task"], self.rows.tasks
        if ids is None:
            ids = self.column("task")
        if ids is None:
            known = self.model.tasks()
            if len(known) > 1 and ONLY_TASK not in known:
                raise ValueError(
                    f"the model has {len(known)} tasks, so pass tasks, or a data frame with the "
                    f"column `{name}`"
                )
            ids = [known[0] if len(known) == 1 else ONLY_TASK] * len(self.rows.frame)
        return name, _columns.labels(ids, self.model)

    def given_weights(self) -> "pd.Series[Any] | None":
        """Return ``sample_weight``, or else the frame's column of weights if it has one."""
        if self.rows.weights is None:
            return self.column("weight") if self.finds_weights else None
        if "weight" not in self.roles:
            raise ValueError(
                "the model was fitted without weights, so it adapts without them, and is scored "
                "without them"
            )
        weights: pd.Series[Any] = self.rows.weights
        return weights

    def weights(self) -> Columns:
        """Return the column of weights, or no column."""
        weights = self.given_weights()
        return [] if weights is None else [(self.roles["weight"], _columns.numbers(weights))]

    def score_weights(self) -> Numbers | None:
        """Return how much each row counts in a score: its ``sample_weight`` times its frequency."""
        factors = [own for own in (self.rows.weights, self.column("frequency")) if own is not None]
        return np.prod([_columns.numbers(own) for own in factors], axis=0) if factors else None

    def examples(
        self, estimator: object, read_target: Callable[[Any, _native.Model], Cells]
    ) -> tuple[Columns, list[str]]:
        """Return the inputs, tasks and targets, and the targets' names if each is a task."""
        targets, wide = self.rows.targets(estimator, keep_wide="targets" in self.roles)
        names = header(targets.columns, set(self.model.tasks())) if wide else [self.roles["target"]]
        columns = self.inputs() + ([] if wide else [self.tasks()])
        columns += [
            (own, read_target(targets.iloc[:, j], self.model)) for j, own in enumerate(names)
        ]
        if (frequencies := self.column("frequency")) is not None:
            columns.append((self.roles["frequency"], _columns.numbers(frequencies)))
        return columns, names if wide else []
