import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest


def draw(tasks, rows, seed):
    """Shops whose slopes differ along one direction, with a category and a class."""
    parts = []
    for t in tasks:
        own = np.random.default_rng(t).normal()
        random = np.random.default_rng([t, seed, 1])
        x1, x2 = random.normal(size=(2, rows))
        colour = np.arange(rows) % 3
        y = own + (1 + 2 * own) * x1 - own * x2 + colour + 0.3 * random.normal(size=rows)
        names = np.array(["red", "green", "blue"])[colour]
        parts.append(pd.DataFrame({"shop": f"s{t}", "x1": x1, "x2": x2, "colour": names, "y": y}))
    frame = pd.concat(parts, ignore_index=True)
    frame["sold"] = np.where(frame["y"] > 1, "yes", "no")
    return frame


@pytest.fixture
def train():
    return draw(range(30), 15, 0)


@pytest.fixture
def test():
    return draw(range(30), 15, 1)


@pytest.fixture
def new():
    return draw(range(30, 50), 12, 0)


@pytest.fixture
def mtrl(tmp_path):
    """Runs the command in the test's folder and returns what it printed."""
    program = os.environ.get("MTRL") or shutil.which("mtrl")
    if program is None:
        pytest.skip("set MTRL to the mtrl command")

    def run(line):
        done = subprocess.run(
            [program, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
