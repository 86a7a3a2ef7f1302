"""Learn many small related tasks at once, with scikit-learn estimators.

>>> from mtrl_learn import MultitaskRegressor
>>> X, y = [[1], [2], [3], [1], [2], [3]], [9.1, 6.8, 5.0, 12.0, 10.2, 7.9]
>>> model = MultitaskRegressor().fit(X, y, tasks=["north"] * 3 + ["south"] * 3)
>>> model.predict([[2.5]], tasks=["south"]).round()
array([9.])
"""

from . import bounds
from ._estimators import MultitaskClassifier, MultitaskRegressor, load
from ._native import __version__
from ._notices import DataWarning, HintWarning
from ._studies import evaluate, plan

__all__ = [
    "DataWarning",
    "HintWarning",
    "MultitaskClassifier",
    "MultitaskRegressor",
    "__version__",
    "bounds",
    "evaluate",
    "load",
    "plan",
]
