"""Parameters that name columns, or give their positions, as the library's roles."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from pandas.api.types import is_bool, is_list_like

from . import _native
from ._names import header, spell

SINGLE = ("task", "time", "group", "exposure", "trials", "frequency")
MULTIPLE = ("features", "ignore", "categorical", "literal")


def listed(value: Any) -> list[Any]:
    """Return a parameter that may be absent, one item or several as a list."""
    return [] if value is None else list(value) if is_list_like(value) else [value]


def unmasked(role: str, value: Any, count: int) -> list[Any]:
    """Return the columns that a parameter lists, or the positions that it masks among ``count``."""
    columns = listed(value)
    if not any(map(is_bool, columns)):
        return columns
    if len(columns) != count or not all(map(is_bool, columns)):
        raise ValueError(
            f"{role} is a Boolean mask, so it needs an entry for each of {count} columns"
        )
    if role == "features" and not any(columns):
        raise ValueError("the mask of features leaves no column")
    return [j for j, is_chosen in enumerate(columns) if is_chosen]


def resolve(parameters: Mapping[str, Any], names: list[str]) -> dict[str, Any]:
    """Return the roles that ``parameters`` give to the columns with these ``names``."""
    tidied = header(names)
    by_name = dict(zip(tidied, tidied, strict=True)) | dict(zip(names, tidied, strict=True))

    def find(role: str, column: object) -> str:
        if (
            isinstance(column, Integral)
            and not is_bool(column)
            and -len(names) <= int(column) < len(names)
        ):
            return tidied[int(column)]
        if isinstance(column, str) and column in by_name:
            return by_name[column]
        if isinstance(column, str) and role == "features" and ":" in column:
            return ":".join(find(role, part) for part in column.split(":"))
        raise ValueError(f"{role} names {column!r}, but the columns of X are {names[:12]}")

    given = [role for role in SINGLE if parameters.get(role) is not None]
    roles: dict[str, Any] = {role: find(role, parameters[role]) for role in given}
    for role in MULTIPLE:
        value = parameters.get(role)
        chosen = [] if value is None else unmasked(role, value, len(names))
        roles[role] = [find(role, column) for column in chosen]
    return roles | model_roles(parameters)


def model_roles(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the roles that name no column of their own."""
    formula, reference = parameters.get("formula"), parameters.get("reference") or {}
    if not isinstance(reference, Mapping):
        raise ValueError(f"reference is {reference!r}, but must map columns to levels")
    levels = zip(header(reference), spell(reference.values()), strict=True)
    roles: dict[str, Any] = {
        "reference": dict(levels),
        "missing": spell(listed(parameters.get("missing"))),
        "keep_repeats": bool(parameters.get("keep_repeats")),
    }
    if parameters.get("zeros_formula") is not None:
        roles["zeros_formula"] = str(parameters["zeros_formula"])
    if formula is None:
        return roles
    if not isinstance(formula, str):
        raise ValueError(f"formula is {formula!r}, but must be a string")
    # With no name, the task is the formula's first grouping.
    return roles | {"formula": formula} | ({"task": ""} if parameters.get("task") is None else {})


def used(roles: Mapping[str, Any], names: list[str]) -> list[str]:
    """Return those of ``names`` that have a role, or are features for want of one."""
    named = {roles[role] for role in SINGLE if role in roles} | set(roles["categorical"])
    for feature in roles["features"] or set(names) - set(roles["ignore"]):
        named.update([feature] if feature in names else feature.split(":"))
    return [name for name in names if name in named]


def slopes(value: Any, names: list[str]) -> list[str] | None:
    """Return the names of the features with slopes, which the library checks."""
    if value is None:
        return None
    tidied = header(names)
    is_position = range(-len(names), len(names)).__contains__
    chosen = unmasked("slopes", value, len(names))
    return [tidied[own] if is_position(own) else _native.tidy([str(own)])[0] for own in chosen]


def threads(value: Any) -> int | None:
    """Return the number of threads, checked."""
    if value is None or (isinstance(value, Integral) and int(value) > 0):
        return None if value is None else int(value)
    raise ValueError(f"threads is {value!r}, but must be None or at least 1")
