"""Forecasts in Python are those of the command."""

import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import table
from numpy.testing import assert_allclose

from mtrl_learn import MultitaskRegressor

pytestmark = pytest.mark.filterwarnings("ignore::mtrl_learn.DataWarning")


@pytest.fixture
def sales():
    random, months = np.random.default_rng(0), pd.date_range("2020-01-01", periods=40, freq="MS")
    frame = pd.DataFrame({"task": np.repeat(range(12), 40), "month": np.tile(months, 12)})
    usual = (1 + frame.task) * (10 + 5 * (frame.month.dt.month == 6))
    return frame.assign(y=(usual * random.lognormal(0, 0.05, len(frame))).round(2))


def fit(frame):
    model = MultitaskRegressor("auto", task="task", time="month")
    return model.fit(frame.drop(columns="y"), frame.y)


def test_forecasts_are_the_commands(sales, mtrl, tmp_path):
    sales.to_csv(tmp_path / "sales.csv", index=False)
    mtrl("fit sales.csv --model auto --time month -o model.json")
    theirs = table(mtrl("forecast model.json --horizon 3 --interval 0.8 --quantiles 0.5"))
    ours = pickle.loads(pickle.dumps(fit(sales))).forecast(3, interval=0.8, quantiles=[0.5])
    assert list(ours.columns) == list(theirs.columns)
    assert list(ours.month[:3]) == list(pd.date_range("2023-05-01", periods=3, freq="MS"))
    assert_allclose(ours.iloc[:, 2:], theirs.iloc[:, 2:].astype(float))
    assert_allclose(ours.prediction[ours.task == 0], [10, 15, 10], rtol=0.1)


def test_more_rows_move_the_forecast_on(sales):
    is_late = sales.month == sales.month.max()
    model = fit(sales[~is_late])
    model.partial_fit(sales[is_late].drop(columns="y"), sales.y[is_late])
    assert model.forecast(1).month[0] == pd.Timestamp("2023-05-01")
    assert "<svg" in model.forecast_report(2, sales.drop(columns="y"), sales.y).to_html()
    with pytest.raises(ValueError, match="horizon"):
        model.forecast(-1)
