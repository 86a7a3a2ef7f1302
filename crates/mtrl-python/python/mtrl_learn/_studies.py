"""``mtrl evaluate`` and ``mtrl plan`` on a data frame, with their flags as keywords."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from . import _columns, _native, _roles
from ._columns import Columns
from ._frames import as_frame, as_pandas
from ._names import header, spell
from ._notices import warn
from ._report import Report, page_report, text_report

_SINGLE = (*_roles.SINGLE, "target", "weight")
_MULTIPLE = (*_roles.MULTIPLE, "targets")
_SETTINGS: dict[str, Any] = {
    "model": "hierarchical",
    "intercept": True,
    "standardize": True,
    "seed": 0,
    **dict.fromkeys(("loss", "rank", "slopes", "margin", "constraint", "activation", "solver")),
    **dict.fromkeys(("penalty", "shared_penalty", "head_norm", "intercept_penalty", "layers")),
    **dict.fromkeys(("bandwidth", "landmarks", "tolerance", "max_iterations", "threads")),
    **dict.fromkeys(("formula", "method", "reference", "missing", "keep_repeats")),
    **dict.fromkeys(("zeros", "hurdle", "zeros_formula", "season")),
    **dict.fromkeys(("task_prior", "clusters", "neighbours")),
}


def _named_columns(data: Any) -> list[tuple[str, "pd.Series[Any]"]]:
    data = as_pandas(data)
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"the table must be a data frame, not a {type(data).__name__}")
    frame, _ = as_frame(data, None)
    return [(name, frame.iloc[:, j]) for j, name in enumerate(header(frame.columns))]


def _given_roles(flags: dict[str, Any]) -> dict[str, Any]:
    given = {role: value for role, value in flags.items() if value is not None}
    roles: dict[str, Any] = {role: header([given[role]])[0] for role in _SINGLE if role in given}
    roles |= {role: header(_roles.listed(given.get(role))) for role in _MULTIPLE}
    roles["order"] = spell(_roles.listed(given.get("order")))
    if "positive" in given:
        roles["positive"] = spell([given["positive"]])[0]
    return roles | _roles.model_roles(flags)


@dataclass
class _Study:
    """A table and the flags that say what to fit on it, as the library takes them."""

    columns: Columns
    #: How each of those columns was read.
    kinds: dict[str, str]
    roles: str
    settings: dict[str, Any]
    threads: int | None

    @classmethod
    def read(cls, data: Any, flags: dict[str, Any], models: Sequence[str] = ()) -> "_Study":
        for name in flags.keys() - {*_SINGLE, *_MULTIPLE, *_SETTINGS, "order", "positive"}:
            raise TypeError(f"there is no keyword {name!r}")
        table, settings = _named_columns(data), _SETTINGS | flags
        settings["slopes"] = _roles.slopes(settings["slopes"], [name for name, _ in table])
        settings["edges"] = _columns.edges(settings["neighbours"])
        learns_time = "auto" in [*models, settings["model"]]
        used, roles = _columns.training_kinds(
            [name for name, _ in table],
            lambda j: table[j][1],
            _given_roles(flags),
            learns_time=learns_time,
        )
        kinds = {name: kind for name, _, kind in used}
        columns = [(own[0], _columns.cells(*own)) for own in used]
        return cls(columns, kinds, json.dumps(roles), settings, _roles.threads(settings["threads"]))

    def read_alike(self, data: Any) -> Columns:
        """Return the columns of another table that this one has, read in the same way."""
        table = _named_columns(data)
        names = [name for name, _ in table]
        places = {name: _native.find_column(names, name) for name in self.kinds}
        return [
            (name, _columns.cells(name, table[j][1], self.kinds[name]))
            for name, j in places.items()
            if j is not None
        ]


def evaluate(
    data: Any,
    *,
    models: Sequence[str] | None = None,
    test: Any = None,
    folds: int = 3,
    **flags: Any,
) -> Report:
    """Find out whether sharing helps, against a model for each task and one model for all.

    Parameters
    ----------
    data : data frame
        Tasks, targets and features.
    models : sequence of str, optional
        Those to compare with ``independent`` and ``pooled``. The verdict is on the first.
    test : data frame, optional
        Rows to score in place of folds. Tasks that only it has are the new tasks.
    folds : int
        The number of folds, of rows and of tasks alike.
    **flags
        ``task``, ``target`` or ``targets``, ``weight``, ``positive``, and the parameters of the
        estimators. As in the command, the target decides the loss unless ``loss`` is given.
    """
    models = _roles.listed(models)
    study = _Study.read(data, flags, models)
    held_out = None if test is None else study.read_alike(test)
    keywords = study.settings | {"models": models, "folds": folds}
    report = page_report(
        _native.evaluate(study.columns, held_out, study.roles, keywords, study.threads)
    )
    if report["unconverged"]:
        warn("some fits did not converge; raise max_iterations or tolerance", ConvergenceWarning)
    return report


def plan(
    data: Any = None,
    *,
    dim: int | None = None,
    rank: int | None = None,
    samples: float | None = None,
    tasks: float | None = None,
    target_error: float | None = None,
    **flags: Any,
) -> Report:
    """Find out whether to collect more tasks, or more rows for each.

    With ``data``, a data frame, the error is measured on subsamples of it, and ``flags`` are those
    of ``evaluate``. With ``dim``, ``rank`` and ``samples`` instead, theory estimates how many tasks
    and rows it takes for sharing to pay.
    """
    sizes = {"dim": dim, "samples": samples, "tasks": tasks, "target_error": target_error}
    if data is None:
        for name in flags:
            raise TypeError(f"plan takes no keyword {name!r} without a table")
        if dim is None or rank is None or samples is None:
            raise TypeError("plan needs a table, or else dim, rank and samples")
        return text_report(_native.plan(sizes | {"rank": rank}))
    for name in (name for name, size in sizes.items() if size is not None):
        raise TypeError(f"plan takes no keyword {name!r} with a table")
    study = _Study.read(data, flags | {"rank": rank})
    return page_report(_native.growth(study.columns, study.roles, study.settings, study.threads))


def pac_bayes(data: Any, *, delta: float = 0.05, **flags: Any) -> Report:
    """Bound the error on further rows of a table with two classes, without holding any row out.

    The keywords name the columns, as for ``evaluate``.
    """
    study = _Study.read(data, flags)
    seed = study.settings["seed"]
    return text_report(_native.pac_bayes(study.columns, study.roles, delta, seed, study.threads))
