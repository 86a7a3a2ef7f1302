"""Two worker processes give what one process does."""

import copy

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from conftest import table
from numpy.testing import assert_allclose, assert_array_equal

from mtrl_learn import DataWarning, MultitaskClassifier, MultitaskRegressor
from mtrl_learn.dask import adapt_and_predict

COLUMNS = ["shop", "x1", "x2", "colour"]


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


def test_every_kind_of_model_matches_the_command(client, kind, mtrl, tmp_path):
    frame = partly_labelled(kind.train, kind.new, kind.target)
    interval = None if kind.classifies else 0.8
    lazy = adapt_and_predict(kind.model, dd.from_pandas(frame, npartitions=3), interval=interval)
    found = lazy.compute().sort_index()
    kind.model.save(tmp_path / "model.mtrl")
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame[frame["shop"] != "s0"].to_csv(tmp_path / "new.csv", index=False)
    mtrl("adapt model.mtrl new.csv -o adapted.mtrl")
    expected = table(mtrl("predict adapted.mtrl all.csv" + (" --interval 0.8" if interval else "")))
    assert dict(lazy.dtypes) == dict(found.dtypes)
    expected = expected.rename(columns={"task": "shop"})
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)


def test_booleans_with_gaps_and_dates_survive_dasks_strings(client, train, new):
    def extend(frame):
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index % 5, "D")
        flag = (frame["x1"] > 0).astype(object).mask(frame.index % 7 == 0, None)
        return frame.assign(open=flag, day=days.date)

    train, frame = extend(train), extend(partly_labelled(train, new, "y"))
    with pytest.warns(DataWarning, match="missing values of `open`"):
        model = MultitaskRegressor(task="shop", ignore=["y", "sold"]).fit(train, train["y"])
        expected = alone(model, frame, "y").predict(frame)
    found = adapt_and_predict(model, dd.from_pandas(frame, npartitions=2)).compute()
    assert_allclose(found["prediction"].sort_index(), expected, atol=1e-9)


def test_a_kept_column_is_not_overwritten(client, train, new):
    model = MultitaskClassifier(task="shop").fit(train[COLUMNS], train["sold"])
    parts = dd.from_pandas(new.assign(score=new.index, prediction=-new.index), npartitions=2)
    found = adapt_and_predict(model, parts, keep=["score", "prediction"]).compute().sort_index()
    assert_array_equal(found[["input_score", "input_prediction"]], np.c_[new.index, -new.index])
    assert_array_equal(found["score"] > 0, found["prediction"] == "yes")


def test_all_spellings_of_a_task_meet_in_one_partition(client, train, new):
    model = MultitaskRegressor(task="shop").fit(train[COLUMNS], train["y"])
    frame = partly_labelled(train, new, "y")
    padded = frame.assign(shop=frame["shop"].mask(frame.index % 2 == 0, frame["shop"] + " "))
    found = adapt_and_predict(model, dd.from_pandas(padded, npartitions=4)).compute().sort_index()
    assert_allclose(found["prediction"], alone(model, frame, "y").predict(frame), atol=1e-9)


def test_weights_come_from_the_named_column(client, train, new):
    model = MultitaskRegressor(task="shop")
    model.fit(train[COLUMNS], train["y"], sample_weight=1 + train.index % 3)
    frame = new.assign(trust=new.index % 4)
    lazy = adapt_and_predict(model, dd.from_pandas(frame, npartitions=2), weight="trust")
    whole = copy.copy(model).adapt(frame, frame["y"], sample_weight=frame["trust"])
    assert_allclose(lazy.compute().sort_index()["prediction"], whole.predict(frame), atol=1e-9)


def test_mistakes_are_refused_before_any_work(train, new):
    model = MultitaskRegressor("pooled", task="shop").fit(train[COLUMNS], train["y"])
    parts = dd.from_pandas(new, npartitions=2)
    with pytest.raises(ValueError, match="no column `x2`"):
        adapt_and_predict(model, parts.drop(columns="x2"))
    with pytest.raises(ValueError, match="needs a hierarchical model"):
        adapt_and_predict(model, parts, interval=0.9)
    with pytest.raises(ValueError, match="fitted on a data frame"):
        adapt_and_predict(MultitaskRegressor().fit(np.eye(3), [1, 2, 4]), parts)
