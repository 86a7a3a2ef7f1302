"""Fit over a Dask data frame, whose rows stay on the workers."""

import copy
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import distributed
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _columns, _native, _roles
from .._estimators import MultitaskClassifier, MultitaskRegressor
from .._frames import decimals_restored
from .._names import fresh_name, header
from .._notices import Notices, announce
from .._parts import Part
from ._cluster import Run
from ._progress import Line, Progress

Estimator = TypeVar("Estimator", MultitaskRegressor, MultitaskClassifier)
_Either = MultitaskRegressor | MultitaskClassifier
#: A row's origin is its partition times this, plus its place there.
_PARTITION = 1 << 40


def fit(
    estimator: Estimator,
    frame: Any,
    target: str | None = None,
    *,
    weight: str | None = None,
    shuffle: bool = True,
    progress: bool | Callable[[Progress], None] = True,
    client: Any = None,
) -> Estimator:
    """Fit an estimator on a cluster, as its own ``fit`` would on all the rows, and return it.

    Each worker's thread keeps some whole tasks in memory, and sends only sums. If a worker is lost,
    Dask makes its rows again, and the fit goes on.

    Parameters
    ----------
    estimator : MultitaskRegressor or MultitaskClassifier
        A ``hierarchical`` or ``auto`` model with its ``task``, or one with a ``formula``.
    frame : dask.dataframe.DataFrame
        Tasks, targets and features. The task may be the index.
    target : str, optional
        Its column, which a formula names by itself.
    weight : str, optional
        The column that ``sample_weight`` would be.
    shuffle : bool
        Whether to bring each task's rows together first. Turn it off only if no task spans two
        partitions.
    progress : bool or callable
        Whether to show progress on the standard error, or a function that takes a ``Progress``.
    client : distributed.Client, optional
        By default the current one. With none, the frame is computed and fitted in this process.
    """
    if not hasattr(frame, "npartitions"):
        raise TypeError("frame is no Dask data frame; the estimator's own fit takes other tables")
    if not all(isinstance(name, str | int | None) for name in (target, weight)):
        raise TypeError("target and weight are the names of the frame's columns")
    if frame.index.name is not None and frame.index.name not in frame.columns:
        frame = _with_index(estimator, frame)
    job = _Job.plan(estimator, list(frame.columns), target, weight)
    frame, client = frame[job.used], client or _current_client()
    if client is None:
        notices = job.fit(estimator, frame.compute(), None)
    else:
        count = max(1, min(frame.npartitions, sum(client.nthreads().values())))
        run = Run(client, job.partition(frame, count, shuffle).to_delayed(), job.run)
        notices = _join(estimator, _watch(run, progress))
    announce(notices)
    return estimator


def _current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def _with_index(estimator: _Either, frame: Any) -> Any:
    """Make the index a column if the estimator names it."""
    in_formula = re.search(rf"\b{re.escape(str(frame.index.name))}\b", estimator.formula or "")
    is_named = in_formula or frame.index.name == (estimator.task or "task")
    return frame.reset_index() if is_named else frame


def _watch(run: Run, progress: bool | Callable[[Progress], None]) -> list[Any]:
    if progress is not True:
        return run.results(progress or (lambda _: None))
    line = Line()
    line.write("mtrl: bringing each task's rows together", end="" if line.is_live else "\n")
    try:
        return run.results(line)
    finally:
        line.write(str(run.progress))


def _join(estimator: _Either, parts: list[tuple[_Either, Notices]]) -> Notices:
    """Give ``estimator`` the tasks of all the fitted ``parts``, and return each notice once."""
    first, notices = parts[0][0], dict[Any, Any]()
    for fields, text, is_warning in (notice for _, own in parts for notice in own):
        about = json.loads(fields)
        is_of_one_part = "place" in about or about["kind"] == "lookalikes"
        key = (about["kind"], about.get("column")) if is_of_one_part else text
        notices.setdefault(key, (fields, text, is_warning))
    model = _native.Model.join([own._model for own, _ in parts])
    estimator.__dict__.update(vars(first), **estimator.get_params(deep=False))
    estimator._adopt(model, list(notices.values()))
    return list(notices.values())


@dataclass
class _Job:
    """What is done with each partition."""

    estimator: _Either
    #: The columns of ``X``, those of the frame that are read, and those that say a row's task.
    columns: list[Any]
    used: list[Any]
    tasks: list[Any]
    target: Any
    weight: Any
    #: The name of the column of origins.
    origin: str

    @classmethod
    def plan(cls, estimator: _Either, given: list[Any], target: Any, weight: Any) -> "_Job":
        """Find the columns that the estimator reads."""
        for name in (target, weight):
            if name is not None and name not in given:
                raise ValueError(f"there is no column `{name}`")
        formula = estimator.formula
        if formula is None and target is None:
            raise ValueError("name the target's column, or give the estimator a formula")
        if formula is not None and target in _native.target_columns(formula):
            target = None
        columns = [name for name in given if name not in (target, weight)]
        names = header(columns)
        roles = _roles.resolve(estimator.get_params(), [str(name) for name in columns])
        if formula is None:
            found = _native.find_column(names, roles.get("task", "task"))
            if found is None:
                raise ValueError("the estimator needs task=, the column that names each row's task")
            tasks = [names[found]]
            read = [*_roles.used(roles, names), *tasks]
        else:
            everything = names + (_native.target_columns(formula) if target is not None else [])
            kinds = _native.column_kinds(everything, json.dumps(roles))
            read = [name for name, kind in zip(everything, kinds, strict=True) if kind]
            tasks = _native.task_columns(everything, formula, json.dumps(roles))
        by_name = dict(zip(names, columns, strict=True))
        wanted = {target, weight, *(by_name.get(name) for name in read)}
        # A fit that the estimator already has would only be sent to every worker.
        return cls(
            estimator=type(estimator)(**estimator.get_params(deep=False)),
            columns=columns,
            used=[name for name in given if name in wanted],
            tasks=[by_name[name] for name in tasks],
            target=target,
            weight=weight,
            origin=fresh_name(None, "origin", [str(name) for name in given]),
        )

    def partition(self, frame: Any, count: int, shuffle: bool) -> Any:
        """Return the frame as ``count`` partitions of whole tasks."""
        key = f"{self.origin}_task" if shuffle and self.tasks and count > 1 else None
        meta = self.marked(frame._meta, key, {"number": 0})
        frame = frame.map_partitions(self.marked, key, meta=meta)
        if key is None:
            return frame.repartition(npartitions=count)
        return frame.shuffle(on=key, npartitions=count, ignore_index=True).drop(columns=key)

    def marked(self, rows: pd.DataFrame, key: str | None, partition_info: Any = None) -> Any:
        """Add each row's origin, and as ``key`` a hash that all spellings of its task share."""
        marks: dict[str, NDArray[Any]] = {
            self.origin: _PARTITION * partition_info["number"] + np.arange(len(rows))
        }
        if key is not None:
            marks[key] = np.sum([_hashes(rows[name]) for name in self.tasks], axis=0)
        return rows.assign(**marks)

    def run(self, rows: pd.DataFrame, part: Part) -> tuple[_Either, Notices]:
        """Fit a copy of the estimator as one ``part``."""
        if rows.empty:
            raise _native.EmptyPart
        estimator, origins = copy.copy(self.estimator), rows[self.origin].to_numpy()
        # The cluster runs the parts side by side already.
        estimator.threads = estimator.threads or 1
        try:
            notices = self.fit(estimator, rows, part)
        except ValueError as error:
            raise type(error)(_relocated(str(error), origins)) from None
        return estimator, [
            (_relocated(a, origins), _relocated(b, origins), c) for a, b, c in notices
        ]

    def fit(self, estimator: _Either, rows: pd.DataFrame, part: Part | None) -> Notices:
        """Fit on the used columns of some rows. Zeros keep the places of the others."""
        unread = pd.Series(np.zeros(len(rows), np.int8), rows.index)
        everywhere = list if part is None else part.everywhere
        cells = {
            own: decimals_restored(rows[own], everywhere) if own in rows else unread
            for own in self.columns
        }
        y, weights = (None if own is None else rows[own] for own in (self.target, self.weight))
        given = estimator._training_rows(pd.DataFrame(cells, copy=False), y, None, weights)
        given.part = part
        return estimator._fit(given)


def _hashes(column: "pd.Series[Any]") -> NDArray[np.uint64]:
    if column.dtype.kind in "iuf":
        # Adding zero turns -0 into 0.
        return pd.util.hash_array(_columns.numbers(column) + 0.0)
    names, codes = _columns.labels(column)
    return pd.util.hash_array(np.array([*names, ""], object))[codes]


def _relocated(text: str, origins: NDArray[np.int64]) -> str:
    """Return a message with each row's place in the part replaced by that in the frame."""

    def place(found: re.Match[str]) -> str:
        partition, row = divmod(int(origins[int(found[1]) - 1]), _PARTITION)
        return f"partition {partition}, row {row + 1}"

    return re.sub(r'(?:^|(?<=")|(?<=at ))row (\d+)', place, text)
