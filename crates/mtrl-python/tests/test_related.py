"""Related tasks and the PAC-Bayes bound in Python are those of the command."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import table
from numpy.testing import assert_allclose

from mtrl_learn import MultitaskRegressor, bounds

pytestmark = pytest.mark.filterwarnings("ignore::mtrl_learn.DataWarning")

EDGES = [(t, t + 1) for t in range(59)]


@pytest.fixture
def rows(tmp_path):
    random, task = np.random.default_rng(0), np.repeat(range(60), 5)
    x = random.normal(size=300).round(3)
    y = np.where(task < 30, x, -x) + random.normal(0, 0.7, 300)
    frame = pd.DataFrame({"task": task, "x": x, "y": y.round(3)})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    pd.DataFrame(EDGES, columns=["from", "to"]).to_csv(tmp_path / "edges.csv", index=False)
    return frame


@pytest.mark.parametrize(
    ("parameters", "flags"),
    [
        ({"clusters": 2}, "--clusters 2"),
        ({"task_prior": "student"}, "--task-prior student"),
        ({"neighbours": EDGES}, "--neighbours edges.csv"),
    ],
)
def test_predictions_are_the_commands(rows, mtrl, parameters, flags):
    mtrl(f"fit rows.csv {flags} -o model.json")
    X = rows.drop(columns="y")
    ours = MultitaskRegressor(task="task", **parameters).fit(X, rows.y).predict(X)
    assert_allclose(ours, table(mtrl("predict model.json rows.csv")).prediction.astype(float))
    assert not np.allclose(ours, MultitaskRegressor(task="task").fit(X, rows.y).predict(X))


def test_the_bound_is_the_commands(rows, mtrl, tmp_path):
    classes = rows.assign(y=(rows.y > 0).astype(int))
    classes.to_csv(tmp_path / "classes.csv", index=False)
    theirs = json.loads(mtrl("bounds pac-bayes classes.csv --delta 0.1 --json"))
    assert bounds.pac_bayes(classes, delta=0.1)["bound"] == pytest.approx(theirs["bound"])
