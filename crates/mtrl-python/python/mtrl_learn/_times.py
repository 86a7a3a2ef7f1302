"""Dates, times of day and durations in the form that the library takes them."""

import datetime
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times: TypeAlias = pd.DatetimeIndex | pd.TimedeltaIndex

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


@dataclass
class Ticks:
    """Times as counts of so many nanoseconds, with the seconds that any zone is ahead of UTC."""

    counts: NDArray[np.int64]
    nanoseconds: int
    are_spans: bool
    offsets: NDArray[np.int32] | None

    @classmethod
    def of(cls, times: Times) -> "Ticks":
        """Return the ticks of ``times``."""
        offsets = None
        if isinstance(times, pd.DatetimeIndex) and times.tz is not None:
            local, times = times.tz_localize(None), times.tz_convert(None)
            offsets = np.nan_to_num((local - times).total_seconds()).astype(np.int32)
        counts = times.to_numpy().view(np.int64).copy()
        return cls(counts, _NANOSECONDS[times.unit], isinstance(times, pd.TimedeltaIndex), offsets)


def kind(value: object) -> tuple[type, str]:
    """Return what values must share to go in one index: their type and their zone."""
    return type(value), repr(getattr(value, "tzinfo", None))


def of_objects(values: list[Any]) -> Times | None:
    """Return Python's ``values``, which are of one ``kind``, as an index if they are times."""
    first = values[0]
    if isinstance(first, datetime.time) and first.tzinfo is None:
        ticks = [((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond for t in values]
        return pd.TimedeltaIndex(np.array(ticks, "timedelta64[us]"))
    if type(first) in (datetime.date, datetime.datetime) and not getattr(first, "tzinfo", None):
        # Nanoseconds would not reach the year 9999, which often stands for "never".
        return pd.DatetimeIndex(np.array(values, "datetime64[us]"))
    if isinstance(first, datetime.date | np.datetime64):
        return pd.DatetimeIndex(values)
    if isinstance(first, datetime.timedelta | np.timedelta64):
        return pd.TimedeltaIndex(values)
    return None


def of_column(column: "pd.Series[Any]") -> Times | None:
    """Return a column as an index if it holds times of one kind. A period is its first moment."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind in "mM":
        return pd.DatetimeIndex(column) if column.dtype.kind == "M" else pd.TimedeltaIndex(column)
    if not pd.api.types.infer_dtype(column).startswith(("date", "time")):
        return None
    codes, levels = pd.factorize(column)
    times = of_objects(levels.tolist()) if len(set(map(kind, levels))) == 1 else None
    return None if times is None else times.take(codes, allow_fill=True, fill_value=np.nan)


def days(times: Times) -> NDArray[np.float64]:
    """Return the lengths of durations in days, or the days since 1970 began in UTC."""
    ticks = Ticks.of(times)
    return np.where(times.isna(), np.nan, ticks.counts / (86_400 * 10**9 // ticks.nanoseconds))
