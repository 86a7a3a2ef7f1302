"""Every kind of target, and every kind of model, does in Python what it does in the command."""

import copy
import json
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from conftest import FEATURES, RATINGS, draw, table, with_every_target
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import get_scorer, r2_score

from mtrl_learn import DataWarning, HintWarning, MultitaskClassifier, MultitaskRegressor, load


@pytest.fixture
def rows(train):
    return with_every_target(train)


def test_both_fit_adapt_and_update_to_the_same_file(kind, mtrl, tmp_path):
    def assert_same(model, name):
        model.save(tmp_path / "python.json")
        assert (tmp_path / "python.json").read_bytes() == (tmp_path / name).read_bytes()

    batch = pd.concat([kind.test, kind.new])
    for name, frame in [("train", kind.train), ("new", kind.new), ("batch", batch)]:
        frame.to_csv(tmp_path / f"{name}.csv", index=False)
    mtrl(f"fit train.csv {kind.flags} -o fitted.json")
    mtrl("adapt fitted.json new.csv -o adapted.json")
    mtrl("update fitted.json batch.csv -o updated.json")
    assert_same(kind.model, "fitted.json")
    assert_same(copy.copy(kind.model).adapt(kind.new, kind.new[kind.target]), "adapted.json")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*time to refit")
        assert_same(copy.copy(kind.model).partial_fit(batch, batch[kind.target]), "updated.json")


def test_both_predict_and_score_alike(kind, mtrl, tmp_path):
    test = kind.test
    test.to_csv(tmp_path / "test.csv", index=False)
    kind.model.save(tmp_path / "model.mtrl")
    assert not (tmp_path / "model.mtrl").read_bytes().startswith(b"{")
    interval = "" if kind.classifies else "--interval 0.8"
    expected = table(mtrl(f"predict model.mtrl test.csv {interval}"))
    scores = json.loads(mtrl("score model.mtrl test.csv --json"))
    for model in (
        kind.model,
        load(tmp_path / "model.mtrl"),
        pickle.loads(pickle.dumps(kind.model)),
    ):
        assert_array_equal(model.predict(test), expected["prediction"])
        right = 1 - scores["error_rate"] if kind.classifies else scores["r2"]
        assert model.score(test, test[kind.target]) == pytest.approx(right)
        if not kind.classifies:
            assert_allclose(
                model.predict_interval(test, interval=0.8), expected[["lower", "upper"]]
            )
            continue
        assert list(model.classes_) == sorted(set(test[kind.target]))
        log_loss = -get_scorer("neg_log_loss")(model, test, test[kind.target])
        assert log_loss == pytest.approx(scores["log_loss"])


def test_a_loaded_estimator_can_be_fitted_again(kind, tmp_path):
    kind.model.save(tmp_path / "model.json")
    loaded, train = load(tmp_path / "model.json"), kind.train
    again = clone(loaded).fit(train[loaded.feature_names_in_], train[kind.target], train["shop"])
    assert again.summary_["columns"] == kind.model.summary_["columns"]
    assert again.summary_["loss"] == kind.model.summary_["loss"]


def test_exposure_scales_counts_and_trials_scale_successes(rows):
    counts = MultitaskRegressor(task="shop", features=FEATURES, exposure="hours")
    counts.fit(rows, rows["visits"])
    with pytest.warns(DataWarning, match="for an exposure of 1"):
        rates = counts.predict(rows.drop(columns="hours"))
    assert_allclose(counts.predict(rows), rates * rows["hours"])

    shares = rows["hits"] / rows["tries"]
    model = MultitaskRegressor(task="shop", features=FEATURES, trials="tries").fit(rows, shares)
    successes = model.predict(rows)
    assert_allclose(successes, model.predict(rows.drop(columns="tries")) * rows["tries"])
    weights = rows.index % 3
    assert model.score(rows, shares, sample_weight=weights) == pytest.approx(
        r2_score(rows["hits"], successes, sample_weight=weights)
    )


def test_arrays_name_their_exposure_and_slopes_by_position(rows):
    columns, y = ["hours", "x1", "x2"], rows["visits"]
    named = MultitaskRegressor(exposure="hours", slopes=["x2"]).fit(rows[columns], y, rows["shop"])
    placed = MultitaskRegressor(exposure=0, slopes=[2])
    placed.fit(rows[columns].to_numpy(), y, rows["shop"])
    assert_array_equal(placed.coef_, named.coef_)
    assert np.ptp(named.coef_[:, 0]) < 1e-9
    none = MultitaskRegressor(slopes="none").fit(rows[["x1", "x2"]], rows["y"], rows["shop"])
    assert np.ptp(none.coef_, axis=0).max() < 1e-9 < np.ptp(none.intercept_)


def test_each_class_has_coefficients_in_the_order_of_classes(rows):
    x = rows[["x1", "x2"]]
    model = MultitaskClassifier("pooled").fit(x, rows["brand"])
    assert model.coef_.shape == (1, 3, 2)
    by_hand = x.to_numpy() @ model.coef_[0].T + model.intercept_[0]
    assert np.mean(model.classes_[by_hand.argmax(axis=1)] == model.predict(x)) > 0.98
    assert_allclose(np.exp(model.decision_function(x)), model.predict_proba(x))


def test_an_order_may_come_from_numbers_or_from_the_type(rows):
    x, tasks = rows[["x1", "x2"]], rows["shop"]
    listed = MultitaskClassifier(order=RATINGS).fit(x, rows["rating"], tasks)
    typed = rows["rating"].astype(pd.CategoricalDtype(RATINGS, ordered=True))
    by_type = MultitaskClassifier(loss="ordinal").fit(x, typed, tasks)
    by_number = MultitaskClassifier(loss="ordinal").fit(x, typed.cat.codes, tasks)
    expected = listed.predict_proba(x, tasks)
    assert_array_equal(by_type.predict_proba(x, tasks), expected)
    assert_array_equal(by_number.predict_proba(x, tasks)[:, [1, 2, 0]], expected)
    with pytest.raises(
        ValueError, match=r"row \d+, column `rating`: `good` is none of the classes"
    ):
        MultitaskClassifier(order=RATINGS[:2]).fit(x, rows["rating"], tasks)
    with pytest.raises(ValueError, match="list them with --order"):
        MultitaskClassifier(loss="ordinal").fit(x, rows["rating"], tasks)


def test_a_matrix_of_many_classes_has_probabilities_by_task_and_class(rows):
    x, y = rows[["x1", "x2"]], pd.DataFrame({"a": rows["brand"], "b": rows["brand"][::-1].array})
    model = MultitaskClassifier().fit(x, y)
    assert model.predict_proba(x).shape == (450, 2, 3)
    assert_array_equal(model.classes_[model.predict_proba(x).argmax(axis=2)], model.predict(x))
    assert model.score(x, y) == np.mean(model.predict(x) == y.to_numpy())


def test_what_cannot_take_many_classes_names_what_can(rows):
    x = rows[["x1", "x2"]]
    with pytest.raises(ValueError, match="models that do: hierarchical"):
        MultitaskClassifier("trace").fit(x, rows["brand"])
    with pytest.raises(ValueError, match="which is the limit"):
        MultitaskClassifier().fit(x, rows.index)
    with pytest.raises(ValueError, match="needs MultitaskRegressor"):
        MultitaskClassifier(loss="poisson").fit(x, rows["visits"])


@pytest.mark.parametrize(
    ("target", "parameters", "hint"),
    [
        (lambda x, random: random.poisson(np.exp(x / 3)), {}, 'loss="negative-binomial"'),
        (lambda x, random: random.integers(1, 6, len(x)), {}, '"ordinal", which MultitaskClass'),
        (lambda x, random: x + random.standard_t(1.5, len(x)), {}, 'loss="student"'),
        (lambda x, random: random.geometric(0.1, len(x)), {"loss": "poisson"}, "as much as Poi"),
        (lambda x, random: np.sin(3 * x) + random.normal(0, 0.1, len(x)), {}, 'model="auto"'),
    ],
)
@pytest.mark.filterwarnings("ignore:.*far from the other values")
def test_hints_name_the_parameter_to_try(train, target, parameters, hint):
    y = target(train["x1"].to_numpy(), np.random.default_rng(0))
    with pytest.warns(HintWarning, match=hint) as caught:
        model = MultitaskRegressor(**parameters).fit(train[["x1"]], y, train["shop"])
    assert {warning.filename for warning in caught} == {__file__}
    assert "hint" in [notice["kind"] for notice in model.notices_]


def test_a_regressor_keeps_two_values_as_numbers(train):
    y = np.where(train.index == 0, 9.0, 2.0 * (train["y"] > 1))
    model = MultitaskRegressor().fit(train[["x1"]], y, sample_weight=train.index > 0)
    assert model.summary_["loss"] == "squared" and "classes" not in model.summary_


def test_batches_add_up_to_the_whole_history(train, test):
    batches = [draw(range(20, 40), 6, seed) for seed in (2, 3, 4)]
    model = MultitaskRegressor(task="shop", features=FEATURES).partial_fit(train, train["y"])
    history = pd.concat([train, *batches])
    whole = copy.copy(model).adapt(history, history["y"], replace=True)
    for batch in batches:
        model.partial_fit(batch, batch["y"])
    assert (len(model.tasks_), model.summary_["rows"]) == (40, len(history))
    assert_allclose(model.predict(test), whole.predict(test), atol=0.05)

    with pytest.warns(DataWarning, match="time to refit"):
        model.partial_fit(test, test["y"] + 5 * test["x2"] ** 2)
    assert [notice["kind"] for notice in model.notices_] == ["drift"]
    assert not hasattr(MultitaskRegressor("trace"), "partial_fit")


def test_a_first_batch_may_lack_a_class(rows):
    early = rows[rows["brand"] != "Zest"]
    model = MultitaskClassifier(task="shop", features=FEATURES)
    model.partial_fit(early, early["brand"], classes=["acme", "bolt", "Zest"])
    assert list(model.classes_) == ["Zest", "acme", "bolt"]
    assert model.predict_proba(rows)[:, 0].mean() < 0.05
    with pytest.raises(ValueError, match="classes holds 'other'"):
        model.partial_fit(rows, rows["brand"], classes=["other"])


@pytest.mark.parametrize("model", [{"task": "shop"}, {"formula": "y ~ x + (1 | shop)"}])
def test_two_words_are_a_failure_and_a_success(model):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"shop": np.arange(300) % 20, "x": random.normal(size=300)})
    y = X["x"] + X["shop"] / 10 + random.normal(size=300) > 1
    targets = [y.astype(int), y.map({False: "no", True: "yes"})]
    fits = [MultitaskRegressor(loss="probit", **model).fit(X, own) for own in targets]
    scores = [fit.partial_fit(X, own).score(X, own) for fit, own in zip(fits, targets, strict=True)]
    assert scores[1] == pytest.approx(scores[0], abs=1e-9)
    with pytest.raises(ValueError, match="classes need MultitaskClassifier"):
        MultitaskRegressor(**model).fit(X, targets[1])
