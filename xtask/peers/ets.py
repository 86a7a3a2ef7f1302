"""Forecasts each task of a panel by AutoETS from each cut-off, and prints the CPU seconds.

Usage: ets.py PANEL.csv PERIOD HORIZON CUTOFFS. Gaps are interpolated. A season of over 24 steps is
taken out by MSTL first, if the series has it two and a half times.
"""

import sys
import time

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsforecast.models import MSTL, AutoETS

FEWEST_ROWS = 8


def forecast(values: NDArray[np.float64], period: int, horizon: int) -> None:
    model: AutoETS | MSTL
    if period <= 24:
        model = AutoETS(season_length=period)
    elif len(values) >= 2.5 * period:
        model = MSTL(season_length=period)
    else:
        model = AutoETS()
    model.forecast(values, h=horizon, level=[90])


def main() -> None:
    period, horizon, cutoffs = map(int, sys.argv[2:])
    panel = pd.read_csv(sys.argv[1]).pivot_table(values="y", index="time", columns="task")
    start = time.process_time()
    for k in range(1, cutoffs + 1):
        for _, series in panel.iloc[: -k * horizon].items():
            values = series.interpolate(limit_area="inside").dropna().to_numpy()
            if len(values) >= FEWEST_ROWS:
                forecast(values, period, horizon)
    print(time.process_time() - start)


if __name__ == "__main__":
    main()
