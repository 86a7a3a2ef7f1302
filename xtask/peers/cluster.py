"""Fits a planted Parquet table on two worker processes, and prints a Markdown row for each model.

Usage: cluster.py ROWS TASKS. The table has five numbers whose slopes differ between tasks, and a
crossed category of 500 levels. Its rows come in no order of task.
"""

import resource
import sys
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from mtrl_learn import MultitaskRegressor
from mtrl_learn.dask import Progress, fit

NUMBERS, LEVELS, FILE_ROWS = 5, 500, 500_000
MODELS = {
    "No flags": {"task": "task"},
    "Stated": {"formula": "y ~ x0 + x1 + x2 + x3 + x4 + (1 + x0 | task) + (1 | item)"},
}


def plant(folder: Path, rows: int, tasks: int) -> None:
    random = np.random.default_rng(0)
    shared, atom = random.normal(size=(2, NUMBERS)) / np.sqrt(NUMBERS)
    (intercepts, codes), effects = random.normal(size=(2, tasks)), random.normal(size=LEVELS)
    folder.mkdir(exist_ok=True)
    for number, first in enumerate(range(0, rows, FILE_ROWS)):
        count = min(FILE_ROWS, rows - first)
        task, item = random.integers(tasks, size=count), random.integers(LEVELS, size=count)
        x = random.normal(size=(count, NUMBERS))
        own = intercepts[task] + codes[task] * (x @ atom) + effects[item]
        frame = pd.DataFrame(x, columns=[f"x{j}" for j in range(NUMBERS)])
        y = x @ shared + 0.5 * (own + random.normal(size=count))
        frame.assign(task=task, item=item, y=y).to_parquet(folder / f"{number}.parquet")


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def measure(folder: Path, options: dict[str, Any]) -> str:
    sent, seen = Counter[int](), list[Progress]()

    def count(progress: Progress) -> None:
        sent[progress.step] += progress.bytes - sent.total()
        seen[:] = [progress]

    local = {"host": "127.0.0.1", "dashboard_address": None, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as own, Client(own) as client:
        estimator = MultitaskRegressor(categorical=["item"], **options)
        fit(estimator, dd.read_parquet(folder), "y", progress=count)
        workers = " and ".join(f"{own:,}" for own in client.run(peak_megabytes).values())
    sweep, (last,) = median(size for step, size in sent.items() if step), seen
    return (
        f"{last.seconds:.0f} s | {workers} MB | {peak_megabytes():,} MB | {last.step} "
        f"| {sweep / 1e3:,.0f} kB | {last.bytes / 1e6:.1f} MB"
    )


def main() -> None:
    rows, tasks = map(int, sys.argv[1:])
    folder = Path(f"rows-{rows}")
    plant(folder, rows, tasks)
    for name, options in MODELS.items():
        print(f"| {name} | {rows:,} | {tasks:,} | {measure(folder, options)} |", flush=True)


if __name__ == "__main__":
    main()
