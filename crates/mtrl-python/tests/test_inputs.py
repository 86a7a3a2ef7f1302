"""Every layout of the same data gives the same model, and bad input says what is wrong."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from mtrl_learn import DataWarning, MultitaskClassifier, MultitaskRegressor, load

X = ["x1", "x2"]


def test_arrays_frames_and_lists_agree(train):
    ids = train["shop"].str[1:].astype(int)
    frame = MultitaskRegressor().fit(train[X], train["y"], tasks=ids)
    arrays = MultitaskRegressor().fit(
        train[X].to_numpy(), train["y"].to_numpy(), ids.to_numpy(float)
    )
    indexed = MultitaskRegressor(task=0).fit(np.c_[ids, train[X]], train["y"])
    parts = [part for _, part in train.groupby(ids)]
    inputs = [part[X].to_numpy() for part in parts]
    listed = MultitaskRegressor().fit(inputs, [part["y"] for part in parts])
    for other in (arrays, indexed, listed):
        assert_array_equal(other.tasks_, np.arange(30))
        assert_array_equal(other.coef_, frame.coef_)
    by_hand = inputs[12] @ listed.coef_[12] + listed.intercept_[12]
    assert_allclose(listed.predict(inputs)[12], by_hand)
    assert_allclose(listed.predict(inputs[12], tasks=12), by_hand)
    assert_allclose(listed.predict([inputs[12]], tasks=[12])[0], by_hand)


def test_memory_layout_does_not_matter(train):
    x, y = train[X].to_numpy(), train["y"].to_numpy()
    unaligned = np.frombuffer(b"?" + x.tobytes(), offset=1).reshape(x.shape)
    assert not unaligned.flags.aligned
    expected = MultitaskRegressor().fit(x, y).coef_
    for same in (unaligned, np.asfortranarray(x), x.astype(">f8"), x[::-1].copy()[::-1]):
        assert_array_equal(MultitaskRegressor().fit(same, y).coef_, expected)


def test_no_tasks_means_one_task_and_ridge_matches_its_closed_form(train):
    x, y = train[X].to_numpy(), train["y"].to_numpy()
    plain = {"intercept": False, "standardize": False, "tolerance": 1e-12}
    model = MultitaskRegressor("independent", penalty=0.5, **plain).fit(x, y)
    ridge = np.linalg.solve(x.T @ x / len(x) + 0.5 * np.eye(2), x.T @ y / len(x))
    assert_allclose(model.coef_, [ridge], rtol=1e-6)
    assert_allclose(model.predict(x), x @ ridge, atol=1e-6)


def test_categories_are_matched_by_value_and_columns_by_name(train, test):
    model = MultitaskRegressor(task="shop").fit(train[["shop", *X, "colour"]], train["y"])
    assert list(model.features_) == [*X, "colour=blue", "colour=green", "colour=red"]
    recoded = test.astype({"colour": pd.CategoricalDtype(["red", "pink", "green", "blue"])})
    assert_array_equal(model.predict(recoded.iloc[:, ::-1]), model.predict(test))
    assert_array_equal(model.predict(test[7:8]), model.predict(test)[7:8])
    with pytest.warns(DataWarning, match="never seen in training on 450 rows"):
        assert np.isfinite(model.predict(test.assign(colour="pink"))).all()
    with pytest.raises(ValueError, match="needs `x2`"):
        model.predict(test.drop(columns="x2"))


def test_gaps_are_counted(train):
    x = train[X].astype("Float64")
    x.loc[:2, "x1"] = pd.NA
    with pytest.warns(DataWarning) as caught:
        model = MultitaskRegressor().fit(x, train["y"].where(train.index != 9), train["shop"])
    assert [str(warning.message) for warning in caught] == [
        "left out 1 row with no target",
        "imputed 3 missing values of `x1` with the training mean",
    ]
    assert model.summary_["rows"] == 449


def test_unknown_tasks_warn_or_raise_and_forgotten_ones_raise(train, new):
    model = MultitaskRegressor().fit(train[X], train["y"], train["shop"])
    with pytest.warns(DataWarning, match="240 rows with an unknown task"):
        model.predict(new[X], new["shop"])
    with pytest.raises(ValueError, match="no task `s30`"):
        model.set_params(unknown_task="error").predict(new[X], new["shop"])
    with pytest.raises(ValueError, match="30 tasks, so pass tasks"):
        model.predict(train[X])


def test_adapting_adds_tasks_and_keeps_the_old_ones(train, new):
    model = MultitaskRegressor(task="shop", ignore=["y", "sold"]).fit(train, train["y"])
    before, few = model.predict(train), new.index % 12 < 5
    model.adapt(new[few], new["y"][few])
    assert len(model.tasks_) == len(model.coef_) == 50
    assert model.score(new[~few], new["y"][~few]) > 0.85
    assert_array_equal(model.predict(train), before)
    with pytest.raises(ValueError, match="already has"):
        model.adapt(new, new["y"])
    assert model.adapt(new, new["y"], replace=True).summary_["rows"] == 450 + 240


def test_intervals_cover(train, test):
    model = MultitaskRegressor(task="shop", ignore=["y", "sold"]).fit(train, train["y"])
    lower, upper = model.predict_interval(test, interval=0.9).T
    assert 0.84 < test["y"].between(lower, upper).mean() < 0.96


def test_a_matrix_of_targets_is_its_long_form():
    random = np.random.default_rng(0)
    x = random.normal(size=(40, 3))
    y = pd.DataFrame(
        x @ random.normal(size=(3, 3)) + random.normal(size=(40, 3)), columns=list("qpr")
    )
    y.loc[::4, "p"] = np.nan
    settings = {"penalty": 0.1, "intercept_penalty": 0.1, "tolerance": 1e-12}
    wide = MultitaskRegressor("independent", **settings).fit(x, y[["q", "p"]])
    rows = y[["q", "p"]].melt(ignore_index=False).dropna()
    long = MultitaskRegressor("independent", **settings).fit(
        x[rows.index], rows["value"], rows["variable"]
    )
    assert_allclose(wide.predict(x), np.c_[long.predict(x, "q"), long.predict(x, "p")], atol=1e-5)
    assert wide.score(x, y) == pytest.approx(
        long.score(x[rows.index], rows["value"], rows["variable"])
    )
    assert list(wide.adapt(x, y[["r"]]).tasks_) == ["q", "p", "r"]


@pytest.mark.parametrize(
    "classes", [[0, 1], [-1.0, 1.0], [False, True], ["no", "yes"], ["Yes", "no"]]
)
def test_classes_come_back_as_they_went_in(train, classes):
    positive = (train["sold"] == "yes").to_numpy(int)
    y = np.array(classes)[positive]
    model = MultitaskClassifier(rank=1).fit(train[X], y, train["shop"])
    expected = MultitaskClassifier(rank=1).fit(train[X], positive, train["shop"])
    assert list(model.classes_) == classes
    assert {type(c) for c in model.predict(train[X], train["shop"]).tolist()} == {type(classes[0])}
    assert_array_equal(*[own.predict_proba(train[X], train["shop"]) for own in (model, expected)])


def test_dates_order_the_folds_as_numbers_do(train):
    days = np.arange(450) % 15
    dates = pd.Timestamp("2024-01-25") + pd.to_timedelta(days, "D")
    seasons = pd.Categorical.from_codes(days, list("zyxwvutsrqponml"), ordered=True)
    with pytest.warns(DataWarning, match="`day` orders the validation .* is not a feature"):
        fits = [
            MultitaskRegressor("trace", time="day").fit(
                train[X].assign(day=day), train["y"], train["shop"]
            )
            for day in (days, dates, dates.strftime("%Y-%m-%d"), dates.to_period("D"), seasons)
        ]
    assert list(fits[0].features_) == X
    for other in fits[1:]:
        assert_array_equal(other.coef_, fits[0].coef_)


def test_only_a_column_that_was_the_weights_weighs_later_rows(train, new, tmp_path):
    random, columns = np.random.default_rng(0), ["shop", *X]
    train, new = [own.assign(weight=random.uniform(1, 50, len(own))) for own in (train, new)]
    weights = random.uniform(10, 20, len(train))

    def adapted(model, rows, **more):
        return copy.copy(model).adapt(rows, new["y"], **more).predict(new)

    ignoring = MultitaskRegressor(task="shop", ignore=["weight"])
    ignoring.fit(train[[*columns, "weight"]], train["y"], sample_weight=weights).save(
        tmp_path / "m"
    )
    unaware = MultitaskRegressor(task="shop").fit(train[columns], train["y"], sample_weight=weights)
    equal = adapted(unaware, new, sample_weight=weights.mean())
    for model in (ignoring, load(tmp_path / "m"), unaware):
        assert_allclose(adapted(model, new), equal, atol=1e-5)

    named = MultitaskRegressor(task="shop")
    named.fit(train[columns], train["y"], sample_weight=train["weight"])
    weighted = adapted(named, new[columns], sample_weight=new["weight"])
    assert_array_equal(adapted(named, new), weighted)
    assert np.abs(adapted(named, new[columns]) - weighted).max() > 0.01
    light, heavy = [np.diff(named.predict_interval(train[:9], sample_weight=w)) for w in (1, 50)]
    assert (heavy < light / 2).all()


def test_features_may_be_called_task_and_y(train):
    x = train[X].set_axis(["task", "Y"], axis=1)
    model = MultitaskRegressor().fit(x, train["y"], train["shop"].to_numpy())
    assert list(model.features_) == ["task", "Y"]
    with pytest.raises(ValueError, match="pass tasks"):
        model.predict(x)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"model": "lasso"}, "`lasso`, but must be one of hierarchical"),
        ({"model": "pooled", "rank": 2}, "pooled does not use --rank"),
        ({"rank": -1}, "rank is -1, but must be an integer"),
        ({"model": "trace", "penalty": float("nan")}, "penalty is NaN"),
        ({"threads": -1}, "threads is -1"),
        ({"task": "store"}, "task names 'store'"),
        ({"features": ["x1", "x1:x3"]}, "features names 'x3'"),
        ({"slopes": ["x3"]}, "`x3`, which is not a feature"),
        ({"loss": "ordinal"}, "classes need MultitaskClassifier"),
        ({"model": "trace", "loss": "poisson"}, "models that do: hierarchical"),
        ({"loss": "poisson"}, "row 1, column `y`: .* so it is not a count"),
    ],
)
def test_bad_settings_raise_value_errors(train, parameters, message):
    with pytest.raises(ValueError, match=message):
        MultitaskRegressor(**parameters).fit(train[X], train["y"])


def test_bad_data_raises_value_errors(train):
    x, y, model = train[X], train["y"], MultitaskRegressor()
    with pytest.raises(ValueError, match="row 4, column `x2`: `inf`"):
        model.fit(x.assign(x2=x["x2"].mask(x.index == 3, np.inf)), y)
    with pytest.raises(ValueError, match="tasks has shape"):
        model.fit(x, y, tasks=[1, 2])
    with pytest.raises(ValueError, match="one vector as long as each"):
        model.fit([x[:5], x[5:9]], [y[:4], y[4:9]])
    with pytest.raises(ValueError, match="like an id"):
        model.fit(x.assign(name=[f"n{row}" for row in x.index]), y)


def test_stopping_early_warns(train):
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        MultitaskRegressor(rank=1, max_iterations=1).fit(train[X], train["y"], train["shop"])
