"""The two estimators, and reading them from model files."""

import json
import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _native
from ._classifier import MultitaskClassifier
from ._regressor import MultitaskRegressor

__all__ = ["MultitaskClassifier", "MultitaskRegressor", "load"]


def _read_classes(names: list[str]) -> NDArray[Any]:
    """Return a file's classes as pandas would read them, if that keeps them apart."""
    if sorted(name.lower() for name in names) == ["false", "true"]:
        return np.array([name.lower() == "true" for name in names])
    numbers = pd.to_numeric(pd.Series(names), errors="coerce")
    return np.asarray(numbers) if numbers.nunique() == len(names) else np.array(names, dtype=object)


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
    estimator.set_params(categorical=roles.get("categorical"), **sizes)
    if roles["features"] != inputs:
        estimator.set_params(features=roles["features"])
    if isinstance(estimator, MultitaskClassifier):
        own = _read_classes(classes)
        estimator._name_classes(own)
        estimator.set_params(order=own.tolist() if summary["loss"] == "ordinal" else None)
    estimator._adopt(model, [])
    estimator._name_inputs([*inputs, *sizes.values()], named=True)
    return estimator
