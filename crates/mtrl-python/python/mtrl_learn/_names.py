"""Values as the names of tasks, levels, classes and columns. Rust does the spelling."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _native, _times


def spell(values: Iterable[Any], model: _native.Model | None = None) -> list[str]:
    """Return each value's name as the command spells it, so that 7.0 and " 7" are both ``7``.

    A ``model`` may hold a name as Python itself writes the value, and that spelling then stands.
    """
    if not isinstance(values, pd.Index):
        values = list(values)
        if model is None and all(isinstance(value, str | int | np.integer) for value in values):
            return _native.tidy([str(value) for value in values])
    index = values if isinstance(values, pd.Index) else pd.Index(values, dtype=object)
    if isinstance(index, pd.CategoricalIndex):
        index = index.categories.take(index.codes)
    names = _spell_objects(index) if index.dtype == object else _spell_typed(index)
    if model is not None:
        written = [_as_written(value) for value in index]
        differing = [k for k, name in enumerate(names) if name != written[k]]
        for k, held in zip(
            differing, model.has_names([written[k] for k in differing]), strict=True
        ):
            if held:
                names[k] = written[k]
    return names


def _as_written(value: object) -> str:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value)) if is_whole else str(value)  # type: ignore[call-overload]


def _spell_typed(index: "pd.Index[Any]") -> list[str]:
    if isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return _native.spell_times(_times.Ticks.of(index))
    if index.dtype.kind == "f":
        is_single = str(index.dtype).lower() == "float32"
        return _native.spell_numbers(np.array(index, np.float64), is_single)
    return _native.tidy([str(value) for value in index.tolist()])


def _spell_objects(index: "pd.Index[Any]") -> list[str]:
    """Spell together the values that have one type and one time zone."""
    values, groups = index.to_numpy(), defaultdict(list)
    for k, value in enumerate(values):
        groups[_times.kind(value)].append(k)
    names = np.empty(len(values), dtype=object)
    for places in groups.values():
        names[places] = _spell_alike(values[places].tolist())
    return list(names)


def _spell_alike(values: list[Any]) -> list[str]:
    first = values[0]
    if (times := _times.of_objects(values)) is not None:
        return _spell_typed(times)
    if isinstance(first, float | np.floating):
        return _native.spell_numbers(np.array(values, np.float64), type(first) is np.float32)
    if isinstance(first, Decimal):
        texts = [format(value, "f") for value in values]
        return [text.rstrip("0").rstrip(".") if "." in text else text for text in texts]
    if isinstance(first, bytes):
        values = [value.decode(errors="backslashreplace") for value in values]
    return _native.tidy([str(value) for value in values])


def unspell(names: list[str]) -> NDArray[Any]:
    """Return labels as integers if that changes none of them, and otherwise as strings."""
    try:
        whole = np.array([int(name) for name in names], dtype=np.int64)
    except (ValueError, OverflowError):
        return np.array(names, dtype=object)
    return whole if list(map(str, whole)) == names else np.array(names, dtype=object)


def header(columns: Iterable[Any], known: Collection[str] = ()) -> list[str]:
    """Return the names of columns, tidied unless they are ``known`` as they are or would clash."""
    given = list(map(str, columns.tolist() if isinstance(columns, pd.Index) else columns))
    tidied = _native.tidy(given)
    if tidied == given:
        return given
    counts = Counter(tidied)
    pairs = zip(given, tidied, strict=True)
    return [name if name in known or counts[tidy] > 1 else tidy for name, tidy in pairs]


def fresh_name(wanted: object, default: str, taken: Collection[str]) -> str:
    """Return ``wanted`` if it is a name, or else ``default``, changed to clash with nothing."""
    name = _native.tidy([wanted])[0] if isinstance(wanted, str) else default
    folded = {other.strip().lower() for other in taken}
    while name.lower() in folded:
        name += "_"
    return name


def default_names(count: int) -> list[str]:
    """Return the names of an array's columns."""
    return [f"x{j}" for j in range(count)]
