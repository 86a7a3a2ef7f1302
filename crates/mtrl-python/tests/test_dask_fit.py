"""A fit on two worker processes is the fit of one process."""

import os
import signal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mtrl_learn import DataWarning, MultitaskClassifier, MultitaskRegressor
from mtrl_learn.dask import _cluster, fit


def shops(tasks=80, rows=15, seed=0):
    """Tasks that share one direction, in no order, with a crossed category and a lone level."""
    random, count = np.random.default_rng(seed), tasks * rows
    shop, item = np.repeat(np.arange(tasks), rows), random.integers(40, size=count)
    x = random.normal(size=(count, 3))
    score = random.normal(size=tasks)[shop] + random.normal(size=tasks)[shop] * (x @ [1, -1, 1])
    score += x[:, 0] + random.normal(size=40)[item]
    frame = pd.DataFrame(x, columns=["a", "b", "c"]).assign(
        shop=[f"s{own}" for own in shop],
        item=np.where(shop == 3, "lone", [f"i{own}" for own in item]),
        y=score + random.normal(size=count),
    )
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def lazy(frame):
    return dd.from_pandas(frame, npartitions=5)


def assert_same(whole, spread, frame):
    predict = "predict_proba" if hasattr(whole, "predict_proba") else "predict"
    expected, found = (getattr(own, predict)(frame) for own in (whole, spread))
    assert_allclose(found, expected, atol=1e-3 * expected.std())
    assert spread.rank_ == whole.rank_
    assert_array_equal(spread.tasks_, whole.tasks_)
    assert_array_equal(spread.feature_names_in_, whole.feature_names_in_)


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        (MultitaskRegressor, {}, lambda y: y),
        (MultitaskRegressor, {"loss": "negative-binomial"}, lambda y: np.floor(np.exp(y / 4))),
        (MultitaskClassifier, {}, lambda y: np.where(y > 0, "yes", "no")),
        (MultitaskClassifier, {"loss": "ordinal"}, lambda y: np.digitize(y, [-1, 1])),
    ],
)
@pytest.mark.parametrize(
    "model", [{"task": "shop"}, {"formula": "y ~ a + b + (1 | shop) + (1 | item)"}]
)
def test_the_fit_is_that_of_one_process(client, kind, options, target, model):
    frame = shops().assign(y=lambda own: target(own["y"]))
    X = frame if "formula" in model else frame.drop(columns="y")
    estimator = kind(**model, **options)
    assert fit(estimator, lazy(frame), "y", progress=False) is estimator
    assert_same(kind(**model, **options).fit(X, frame["y"]), estimator, X)


def test_weights_an_index_of_tasks_and_unread_columns(client):
    frame = shops().assign(w=lambda own: 1 + own["c"].abs(), note=[[1]] * 1200)
    options = {"task": "shop", "ignore": ["note"]}
    indexed = lazy(frame).set_index("shop")
    spread = fit(MultitaskRegressor(**options), indexed, "y", weight="w", shuffle=False)
    X = frame[spread.feature_names_in_]
    whole = MultitaskRegressor(**options).fit(X, frame["y"], sample_weight=frame["w"])
    assert_same(whole, spread, X)
    assert spread.rank_ == 1


def test_a_class_or_a_value_that_one_task_has_and_tasks_with_no_target(client):
    frame = shops(tasks=12).assign(y=lambda own: np.where(own["y"] > 0, "b", "c"))
    frame.loc[(frame["shop"] == "s1") & (frame["a"] > 0), "y"] = "a"
    frame["y"] = frame["y"].where(frame["shop"].isin(["s1", "s2", "s4"]))
    X = frame.drop(columns=["y", "item"])
    with pytest.warns(DataWarning) as said:
        spread = fit(MultitaskClassifier(task="shop", rank=0), lazy(X.assign(y=frame["y"])), "y")
    assert "left out 135 rows with no target" in [str(own.message) for own in said]
    with pytest.warns(DataWarning):
        assert_same(MultitaskClassifier(task="shop", rank=0).fit(X, frame["y"]), spread, X)
    assert [*spread.classes_] == ["a", "b", "c"]


@pytest.mark.parametrize("categorical", [None, ["size"]])
def test_a_category_is_text_everywhere_if_one_part_has_a_word(client, categorical):
    frame = shops().drop(columns="item")
    frame["size"] = np.array(["1.0", "2.0", "3.0"])[np.digitize(frame["c"], [-0.5, 0.5])]
    frame.loc[700, "size"] = "other"
    options, X = {"task": "shop", "categorical": categorical}, frame.drop(columns="y")
    spread = fit(MultitaskRegressor(**options), lazy(frame), "y", progress=False)
    assert_same(MultitaskRegressor(**options).fit(X, frame["y"]), spread, X)


def test_a_pandas_frame_and_a_series_as_the_target_are_named():
    frame, estimator = shops(), MultitaskRegressor(task="shop")
    with pytest.raises(TypeError, match="no Dask data frame"):
        fit(estimator, frame, "y")
    with pytest.raises(TypeError, match="names of the frame's columns"):
        fit(estimator, lazy(frame), lazy(frame)["y"])


def test_only_sums_reach_the_client_and_they_do_not_grow_with_the_rows(client, monkeypatch):
    heard, combine = [], _cluster._combine
    monkeypatch.setattr(_cluster, "_combine", lambda own: heard.append(own) or combine(own))
    sizes = []
    for rows in (50, 500):
        frame = shops(rows=rows)
        heard.clear()
        fit(MultitaskRegressor(task="shop", rank=1), lazy(frame), "y", progress=False)
        contents = [(own.step, bytes(own.content)) for each in heard for own in each]
        sizes.append(sum(len(content) for step, content in contents if step == 2))
    assert 0 < sizes[1] < 1.5 * sizes[0]

    everything = b"".join(content for _, content in contents)
    cells = frame[["a", "b", "c", "y"]].to_numpy()[:300]
    is_told = [
        [own.tobytes() in everything or own.byteswap().tobytes() in everything for own in row]
        for row in cells
    ]
    # A column's ends are told, and so there may be a cell or two.
    assert np.sum(is_told) <= 2


@pytest.mark.parametrize(
    "model", [{"task": "shop"}, {"formula": "y ~ a + (a | shop) + (1 | item)"}]
)
def test_the_fit_survives_the_loss_of_a_worker(client, model):
    frame, seen = shops(), []

    def kill_one(progress):
        if progress.step == 3 and seen[-1].step < 3:
            holders = client.run(lambda: (os.getpid(), len(_cluster._parts._PARTS)))
            os.kill(next(pid for pid, parts in holders.values() if parts), signal.SIGKILL)
        seen.append(progress)

    spread = fit(MultitaskRegressor(**model), lazy(frame), "y", progress=kill_one)
    assert seen[0].restarts == 0 < seen[-1].restarts
    X = frame if "formula" in model else frame.drop(columns="y")
    assert_same(MultitaskRegressor(**model).fit(X, frame["y"]), spread, X)
    client.wait_for_workers(2)
    assert not any(client.run(lambda: len(_cluster._parts._PARTS)).values())


def test_auto_says_what_came_from_a_sample_and_progress_is_shown(client, capsys):
    frame = shops().assign(y=lambda own: own["y"] + 3 * np.sin(2 * own["b"]))
    spread = fit(MultitaskRegressor("auto", task="shop"), lazy(frame), "y")
    (notice,) = [own for own in spread.notices_ if own["kind"] == "from_sample"]
    assert notice["rows"] < notice["all"] == len(frame)
    X = frame.drop(columns="y")
    whole = MultitaskRegressor("auto", task="shop").fit(X, frame["y"])
    assert spread.score(X, frame["y"]) > whole.score(X, frame["y"]) - 0.02
    assert "mtrl: step " in capsys.readouterr().err


def test_errors_name_their_cause_and_place(client):
    frame = shops().assign(y=lambda own: np.floor(np.exp(own["y"] / 4)))
    frame.loc[250, "y"] = -1
    with pytest.raises(ValueError, match="partition 1, row 11, column `y`"):
        fit(MultitaskRegressor(task="shop", loss="poisson"), lazy(frame), "y")
    with pytest.raises(ValueError, match="has rows in two parts"):
        fit(MultitaskRegressor(task="shop"), lazy(shops()), "y", shuffle=False)
    with pytest.raises(ValueError, match="does not take a model other than"):
        fit(MultitaskRegressor("trace", task="shop"), lazy(frame), "y")
    with pytest.raises(ValueError, match="needs task="):
        fit(MultitaskRegressor(), lazy(frame), "y")
    with pytest.raises(ValueError, match="no column `z`"):
        fit(MultitaskRegressor(task="shop"), lazy(frame), "z")
    assert not any(client.run(lambda: len(_cluster._parts._PARTS)).values())
