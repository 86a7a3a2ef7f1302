"""The two estimators, and reading them from model files."""

import json
import os

from . import _native
from ._classifier import MultitaskClassifier, read_classes
from ._regressor import MultitaskRegressor

__all__ = ["MultitaskClassifier", "MultitaskRegressor", "load"]


def load(path: str | os.PathLike[str]) -> MultitaskRegressor | MultitaskClassifier:
    """Read a model file, of either form, that ``save`` or the ``mtrl`` command wrote.

    The estimator's parameters are the settings of that fit, tuned values included. It takes data
    frames by column name, and arrays that hold the features in order and then any exposure or
    trials.
    """
    os.stat(path)
    model = _native.Model.load(path)
    summary = json.loads(model.summary())
    roles, classes = summary["columns"], summary.get("classes")
    estimator = MultitaskClassifier() if classes else MultitaskRegressor()
    known, inputs = estimator.get_params(), model.feature_columns()
    estimator.set_params(**{k: v for k, v in summary["settings"].items() if k in known})
    sizes = {role: roles[role] for role in ("exposure", "trials") if role in roles}
    estimator.set_params(
        **{role: roles.get(role) for role in ("formula", "reference", "frequency", "missing")},
        keep_repeats=roles.get("keep_repeats", False),
    )
    if "zeros_formula" in roles:
        estimator.set_params(zeros_formula=roles["zeros_formula"])
    if "formula" in roles:
        # The formula itself makes some categories, and any trials of `cbind`.
        sizes = {} if roles["formula"].startswith("cbind") else sizes
        roles["categorical"] = [name for name in roles.get("categorical", []) if name in inputs]
    estimator.set_params(categorical=roles.get("categorical") or None, **sizes)
    if "formula" not in roles and roles.get("features", []) != inputs:
        estimator.set_params(features=roles["features"])
    if isinstance(estimator, MultitaskClassifier):
        own = read_classes(classes)
        estimator._name_classes(own)
        estimator.set_params(order=own.tolist() if summary["loss"] == "ordinal" else None)
    estimator._adopt(model, [])
    is_sparse = "sparse_width" in summary
    names = summary["features"] if is_sparse else [*inputs, *sizes.values()]
    estimator._name_inputs(names, named=not is_sparse)
    return estimator
