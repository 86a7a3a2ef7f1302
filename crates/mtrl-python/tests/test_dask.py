"""Two worker processes give what one process does."""

import copy
import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

from mtrl_learn import MultitaskClassifier, MultitaskRegressor
from mtrl_learn.dask import adapt_and_predict

COLUMNS = ["shop", "x1", "x2", "colour"]


@pytest.fixture(scope="module")
def client():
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


def partly_labelled(train, new, target):
    """New tasks with some targets hidden, and one known task, in no order."""
    frame = pd.concat([new, train[:15]], ignore_index=True)
    frame[target] = frame[target].where(frame.index % 12 < 7)
    return frame.assign(id=frame.index).sample(frac=1, random_state=0, ignore_index=True)


def alone(model, frame, target):
    learn = frame[frame[target].notna() & (frame["shop"] != "s0")]
    return copy.deepcopy(model).adapt(learn, learn[target])


@pytest.mark.parametrize("layout", ["scattered", "indexed"])
def test_regression_matches_one_process(client, train, new, layout):
    model = MultitaskRegressor(task="shop").fit(train[COLUMNS], train["y"])
    frame = partly_labelled(train, new, "y")
    parts = dd.from_pandas(
        frame if layout == "scattered" else frame.set_index("shop"), npartitions=5
    )
    found = adapt_and_predict(model, parts, keep=["id"], interval=0.9).compute().sort_values("id")
    whole, frame = alone(model, frame, "y"), frame.sort_values("id")
    assert_array_equal(found["id"], frame["id"])
    assert_allclose(found["prediction"], whole.predict(frame), atol=1e-9)
    assert_allclose(found[["lower", "upper"]], whole.predict_interval(frame), atol=1e-9)
    assert len(model.tasks_) == 30


def test_classification_matches_one_process(client, train, new):
    model = MultitaskClassifier(task="shop").fit(train[COLUMNS], train["sold"])
    frame = partly_labelled(train, new, "sold")
    # With more partitions than tasks, some are empty.
    lazy = adapt_and_predict(model, dd.from_pandas(frame, npartitions=25))
    found, whole = lazy.compute().sort_index(), alone(model, frame, "sold")
    assert (
        list(found.columns) == list(lazy.columns) == ["shop", "prediction", "score", "probability"]
    )
    assert_array_equal(found["prediction"], whole.predict(frame))
    assert_allclose(found["probability"], whole.predict_proba(frame)[:, 1], atol=1e-6)


def test_mistakes_are_refused_before_any_work(train, new):
    model = MultitaskRegressor("pooled", task="shop").fit(train[COLUMNS], train["y"])
    parts = dd.from_pandas(new, npartitions=2)
    with pytest.raises(ValueError, match="no column `x2`"):
        adapt_and_predict(model, parts.drop(columns="x2"))
    with pytest.raises(ValueError, match="needs a hierarchical model"):
        adapt_and_predict(model, parts, interval=0.9)
    with pytest.raises(ValueError, match="fitted on a data frame"):
        adapt_and_predict(MultitaskRegressor().fit(np.eye(3), [1, 2, 4]), parts)
