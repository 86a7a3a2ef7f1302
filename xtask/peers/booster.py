"""Fits a booster at its defaults, and prints the fit's CPU seconds and the test nMSE.

Usage: booster.py lightgbm|catboost TRAIN.csv TEST.csv. The task and all text are categories.
"""

import sys
import time
from typing import Any

import pandas as pd


def booster(package: str, categories: list[str]) -> Any:
    if package == "lightgbm":
        from lightgbm import LGBMRegressor

        return LGBMRegressor(n_estimators=500, n_jobs=1, verbose=-1)
    from catboost import CatBoostRegressor

    return CatBoostRegressor(
        cat_features=categories, thread_count=1, verbose=False, allow_writing_files=False
    )


def main() -> None:
    package, *files = sys.argv[1:]
    rows = pd.concat([pd.read_csv(file, dtype={"task": str}) for file in files], keys=[0, 1])
    targets = rows.pop("y")
    categories = list(rows.select_dtypes(exclude="number").columns)
    rows[categories] = rows[categories].fillna("").astype(str).astype("category")
    model = booster(package, categories)
    start = time.process_time()
    model.fit(rows.loc[0], targets.loc[0])
    seconds = time.process_time() - start
    errors = model.predict(rows.loc[1]) - targets.loc[1]
    print(seconds, (errors**2).mean() / targets.loc[1].var(ddof=0))


if __name__ == "__main__":
    main()
