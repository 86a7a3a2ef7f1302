import io
import os
import shlex
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from mtrl_learn import MultitaskClassifier, MultitaskRegressor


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


def with_every_target(frame):
    """Adds counts, successes, ratings and brands that follow ``y``, and their sizes."""
    random, rows = np.random.default_rng(len(frame)), len(frame)
    score = (frame["y"].to_numpy() - 1) / 3
    hours, tries = random.uniform(1, 4, rows).round(2), random.integers(3, 9, rows)
    steps = np.digitize(3 * score + random.logistic(size=rows), [-1, 1.5])
    tastes = np.c_[2 * score, -2 * score, frame["x2"]] + random.gumbel(size=(rows, 3))
    return frame.assign(
        hours=hours,
        tries=tries,
        visits=random.poisson(hours * np.exp(np.tanh(score)) * random.gamma(8, 1 / 8, rows)),
        spent=np.exp(np.tanh(score) + 0.4 * frame["x2"].to_numpy()).round(2)
        * (frame.index % 4 > 0),
        hits=random.binomial(tries, 1 / (1 + np.exp(-2 * score))),
        rating=np.array(["poor", "fair", "good"])[steps],
        # The command sorts these without regard to case, and NumPy does not.
        brand=np.array(["acme", "Zest", "bolt"])[tastes.argmax(axis=1)],
    )


FEATURES = ["x1", "x2", "colour"]
RATINGS = ["poor", "fair", "good"]
#: Each kind of model: its target, and its parameters, which are also the command's flags.
KINDS = {
    "student": ("y", {"loss": "student"}),
    "poisson": ("visits", {"loss": "poisson", "exposure": "hours"}),
    "negative-binomial": ("visits", {"exposure": "hours"}),
    "binomial": ("hits", {"trials": "tries"}),
    "beta-binomial": ("hits", {"trials": "tries", "loss": "beta-binomial"}),
    "tweedie": ("spent", {"loss": "tweedie"}),
    "ordinal": ("rating", {"order": RATINGS}),
    "multiclass": ("brand", {}),
    "slopes": ("y", {"features": [*FEATURES, "x1:colour"], "slopes": ["x1"]}),
    "pooled-counts": ("visits", {"model": "pooled", "loss": "poisson"}),
    "auto": ("y", {"model": "auto"}),
    "auto-counts": ("visits", {"model": "auto", "exposure": "hours"}),
    "auto-two-classes": ("sold", {"model": "auto"}),
    "auto-multiclass": ("brand", {"model": "auto"}),
}


def flags(parameters):
    """The command's flags for an estimator's parameters."""
    return " ".join(
        f"--{name} {','.join(value) if isinstance(value, list) else value}"
        for name, value in parameters.items()
    )


@pytest.fixture(scope="session", params=KINDS)
def kind(request):
    """A fitted model of each kind, which tests must not change, and the rows that go with it."""
    target, own = KINDS[request.param]
    parameters = {"task": "shop", "features": FEATURES, **own}
    classifies = target in ("rating", "brand", "sold")
    train = with_every_target(draw(range(30), 15, 0))
    model = (MultitaskClassifier if classifies else MultitaskRegressor)(**parameters)
    return SimpleNamespace(
        model=model.fit(train, train[target]),
        target=target,
        classifies=classifies,
        flags=flags({**parameters, "target": target}),
        train=train,
        test=with_every_target(draw(range(30), 14, 1)),
        new=with_every_target(draw(range(30, 50), 12, 0)),
    )


def table(text):
    """The command's CSV."""
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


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
            [program, *shlex.split(line)], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        Client(cluster) as own,
    ):
        assert len(set(own.run(os.getpid).values()) - {os.getpid()}) == 2
        yield own
