"""Fit, adapt and predict over a Dask data frame. This needs ``pip install "mtrl-learn[dask]"``."""

from ._adapt import adapt_and_predict
from ._fit import fit
from ._progress import Progress

__all__ = ["Progress", "adapt_and_predict", "fit"]
