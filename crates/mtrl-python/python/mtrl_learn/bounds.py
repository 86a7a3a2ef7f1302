"""The bounds of ``mtrl bounds`` and the planner of ``mtrl plan``, with their flags as keywords.

``samples`` is the number of rows in each task, and a bound fails with probability ``delta``.
Formulas are the corrected ones unless ``as_printed`` is set.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from . import _native
from ._columns import aligned
from ._report import Report, text_report
from ._studies import pac_bayes, plan

__all__ = ["Report", "data", "general", "halfspace", "pac_bayes", "plan", "stability", "subspace"]


def halfspace(
    *,
    dim: int,
    rank: int,
    samples: float,
    tasks: float,
    delta: float = 0.05,
    as_printed: bool = False,
) -> Report:
    """Bound the errors of shared and of independent learning on half-spaces."""
    return text_report(_native.bounds("halfspace", locals()))


def subspace(
    *,
    rank: int,
    samples: float,
    tasks: float,
    head_norm: float,
    trace: float,
    top_eigenvalue: float,
    delta: float = 0.05,
    population_eigenvalue: float | None = None,
    activation_lipschitz: float = 1.0,
    c1: float | None = None,
    c2: float | None = None,
    as_printed: bool = False,
) -> Report:
    """Bound a dictionary's risk from the trace and top eigenvalue of the inputs' covariance."""
    return text_report(_native.bounds("subspace", locals()))


def general(
    *,
    samples: float,
    tasks: float,
    delta: float = 0.05,
    lipschitz: float | None = None,
    gaussian_average: float | None = None,
    head_complexity: float | None = None,
    head_complexity_at_zero: float | None = None,
    sup_norm: float | None = None,
    mean_sup_norm: float | None = None,
    second_moment: float | None = None,
    loss_gaussian_average: float | None = None,
    c1: float | None = None,
    c2: float | None = None,
) -> Report:
    """Give every bound that follows from the complexities supplied for your own classes."""
    return text_report(_native.bounds("general", locals()))


def stability(
    *,
    lipschitz: float,
    convexity: float,
    reconstruction_norm: float,
    samples: float,
    other_samples: float,
    tasks: float,
    reconstruction_error: float = 0.0,
    diameter: float | None = None,
    delta: float = 0.05,
    loss_bound: float | None = None,
    as_printed: bool = False,
) -> Report:
    """Bound how far one row can move a shared offset, and the gap that follows."""
    return text_report(_native.bounds("stability", locals()))


def data(
    X: Iterable[ArrayLike],
    *,
    rank: int,
    head_norm: float,
    delta: float = 0.05,
    constraint: str = "ball",
    activation_lipschitz: float = 1.0,
    seed: int = 0,
) -> Report:
    """Bound a dictionary's risk from one array of inputs for each task, taken as they are."""
    keywords = dict(locals())
    inputs = [aligned(check_array(rows, dtype=np.float64)) for rows in X]
    return text_report(_native.data_bounds(inputs, keywords))
