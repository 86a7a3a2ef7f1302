"""Typed values mean in Python what they mean to their libraries."""

from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_selection import RFE, SelectFromModel

from mtrl_learn import HintWarning, MultitaskClassifier, MultitaskRegressor
from mtrl_learn.dask import adapt_and_predict

COLUMNS = ["shop", "x1", "x2"]


def predictions(frame, y):
    return MultitaskRegressor(task="shop").fit(frame[COLUMNS], y).predict(frame)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_target_is_in_days(train, unit):
    days = train["y"].round()
    waits = pd.to_timedelta(days, unit="D").dt.as_unit(unit)
    assert_allclose(predictions(train, waits), predictions(train, days))


@pytest.mark.filterwarnings("ignore::mtrl_learn.DataWarning")
def test_masked_values_and_nan_among_text_are_blanks(train):
    hidden = train.index % 5 == 0
    masked = np.ma.masked_array(train["y"].mask(hidden, 1e6), hidden)
    assert_allclose(predictions(train, masked), predictions(train, train["y"].mask(hidden)))
    classes = train["sold"].mask(hidden).tolist()
    assert list(MultitaskClassifier(task="shop").fit(train[COLUMNS], classes).classes_) == [
        "no",
        "yes",
    ]


def test_a_boolean_mask_chooses_columns(train):
    model = MultitaskRegressor(task="shop", ignore=[False, True, False])
    assert list(model.fit(train[COLUMNS], train["y"]).features_) == ["x2"]


def test_tasks_are_not_forgotten_in_silence(train):
    named = train[COLUMNS].rename(columns={"shop": "task"})
    assert len(MultitaskRegressor().fit(named, train["y"]).tasks_) == 30
    with pytest.warns(HintWarning, match="one task"):
        MultitaskRegressor().fit(train[["x1"]], train["y"])


def test_selectors_keep_the_column_that_matters(train):
    X = train[["colour", "shop", "x2", "x1"]].assign(x1=1000 * train["x1"])
    y = train["x1"] + 0.05 * train["y"]
    model = MultitaskRegressor(task="shop")
    assert list(SelectFromModel(model, max_features=1).fit(X, y).get_feature_names_out()) == ["x1"]
    numbers, tasks = train[["x2", "x1"]].assign(x3=train.index % 7), train["shop"]
    kept = RFE(MultitaskRegressor(), n_features_to_select=1).fit(numbers, y, tasks=tasks)
    assert list(kept.get_feature_names_out()) == ["x1"]


def test_a_lazy_result_is_that_of_the_fit_it_was_made_from(train):
    rows = train[[*COLUMNS, "y"]].assign(shop=[Decimal(f"{own[1:]}.10") for own in train["shop"]])
    model = MultitaskRegressor(task="shop").fit(rows[COLUMNS], rows["y"])
    expected, lazy = model.predict(rows), adapt_and_predict(model, dd.from_pandas(rows, 3))
    model.fit(rows[COLUMNS], -rows["y"])
    assert_allclose(lazy.compute(scheduler="synchronous").sort_index()["prediction"], expected)
