"""A call's rows as one table, in which a formula finds its target and its groupings by name."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import pandas as pd

from . import _columns, _native, _roles
from ._columns import Cells, Columns
from ._frames import as_series
from ._names import default_names, fresh_name, header
from ._reader import Reader
from ._tables import Rows


def _with_column(frame: pd.DataFrame, name: str, values: Any) -> pd.DataFrame:
    j = _native.find_column(header(frame.columns), name)
    return frame.assign(**{name if j is None else frame.columns[j]: as_series(values).array})


def joined(estimator: object, rows: Rows, formula: str, task: str | None = None) -> Rows:
    """Return ``rows`` with ``y`` and ``tasks`` among the frame's columns.

    ``y`` takes the place of the column that the formula's left side reads. If that side is a
    column and no more, the result has it as its ``y`` too.
    """
    frame, targets = rows.frame, _native.target_columns(formula)
    if not rows.named:
        frame = frame.set_axis(default_names(frame.shape[1]), axis=1)
    if rows.y is not None:
        given, _ = rows.targets(estimator)
        if given.shape[1] != len(targets):
            raise ValueError(f"the formula's target is made of {targets}, so y must hold those")
        for j, name in enumerate(targets):
            frame = _with_column(frame, name, given.iloc[:, j])
    if rows.tasks is not None:
        frame = _with_column(frame, task or fresh_name(rows.tasks.name, "task", []), rows.tasks)
    names = frame.columns.tolist()
    own = _native.find_column(header(names), formula.partition("~")[0].strip(" `"))
    return replace(rows, frame=frame, y=None if own is None else frame[names[own]], tasks=None)


def training_table(
    rows: Rows, parameters: dict[str, Any], more: dict[str, Any], read_target: Callable[..., Cells]
) -> tuple[Columns, str]:
    """Return the columns of ``joined`` rows that the formula uses, and the roles."""
    given = rows.frame.columns.tolist()
    names, roles = header(given), _roles.resolve(parameters, given) | more
    if rows.weights is not None:
        roles["weight"] = fresh_name(None, "weight", names)
        names.append(roles["weight"])
    target = None if rows.y is None else given.index(rows.y.name)

    def column(j: int) -> "pd.Series[Any]":
        own = rows.y if j == target else rows.frame[given[j]] if j < len(given) else rows.weights
        return cast("pd.Series[Any]", own)

    used, roles = _columns.training_kinds(names, column, roles, learns_time=False)
    return [
        (name, read_target(own, None) if own is rows.y else _columns.cells(name, own, kind))
        for name, own, kind in used
    ], json.dumps(roles)


class StatedReader(Reader):
    """Reads ``joined`` rows."""

    def _others(self, purpose: str) -> Columns:
        """Return all the columns that are needed but the weights."""
        return [own for own in self.needed(purpose) if own[0] != self.roles.get("weight")]

    def question(self) -> Columns:
        """Return the columns that a prediction needs."""
        return self._others("predict")

    def examples(
        self, estimator: object, read_target: Callable[[Any, _native.Model], Cells]
    ) -> tuple[Columns, list[str]]:
        """Return those and the target's."""
        return self._others("score"), []
