"""What the library has to say, as warnings."""

import inspect
import json
import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

Notices = list[tuple[str, str, bool]]


class DataWarning(UserWarning):
    """Something in the data was filled in, left out or not seen in training."""


class HintWarning(UserWarning):
    """Another loss or model might suit the data better. A hint changes no result."""


def _hint(notice: dict[str, Any]) -> str:
    name, _, value = notice["flag"].removeprefix("--").partition(" ")
    keyword = f'{name}="{value}"'
    return f"{notice['reason']}; try {keyword}" + (
        ", which MultitaskClassifier takes" if value == "ordinal" else ""
    )


def records(notices: Notices) -> list[dict[str, Any]]:
    """Return each notice as the command's JSON has it, with its sentence as ``message``."""
    return [{**json.loads(fields), "message": text} for fields, text, _ in notices]


def warn(text: str, category: type[Warning]) -> None:
    """Warn at the line outside this package that called into it."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def callers(count: int) -> list[str]:
    """Return the modules of the nearest ``count`` calls that led into this package."""
    frame, modules = inspect.currentframe(), list[str]()
    while frame is not None and len(modules) < count:
        if frame.f_globals.get("__package__") != __package__:
            modules.append(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    return modules


def announce(notices: Notices) -> None:
    """Raise the warnings and the hints among ``notices``."""
    for notice, (_, text, is_warning) in zip(records(notices), notices, strict=True):
        if notice["kind"] == "hint":
            warn(_hint(notice), HintWarning)
        elif notice["kind"] == "not_converged":
            warn(text, ConvergenceWarning)
        # To leave out sample_weight is to ask for equal weights.
        elif is_warning and notice["kind"] != "unweighted":
            warn(text, DataWarning)
