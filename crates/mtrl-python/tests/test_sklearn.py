"""The estimators work wherever scikit-learn expects one."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mtrl_learn import MultitaskClassifier, MultitaskRegressor

FOLDS = KFold(3, shuffle=True, random_state=0)
FIXED = {"penalty": 1.0, "intercept_penalty": 1.0, "tolerance": 1e-15}


def inapplicable(estimator):
    if estimator.model not in ("hierarchical", "auto"):
        return {}
    reason = "a weight scales one row's precision, and a repeated row could fall in two folds"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::mtrl_learn.DataWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        MultitaskRegressor(),
        MultitaskClassifier(),
        MultitaskRegressor("auto"),
        MultitaskClassifier("auto"),
        MultitaskRegressor("shared-offset", shared_penalty=1.0, **FIXED),
        MultitaskClassifier("independent", **FIXED),
    ],
    expected_failed_checks=inapplicable,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def pipeline(estimator, *more):
    steps = [
        ("scale", StandardScaler(), ["x1", "x2"]),
        ("colour", OneHotEncoder(sparse_output=False), ["colour"]),
    ]
    columns = ColumnTransformer([*steps, *more], verbose_feature_names_out=False)
    return Pipeline([("columns", columns.set_output(transform="pandas")), ("learn", estimator)])


CASES = [(MultitaskRegressor, "y", 0.9), (MultitaskClassifier, "sold", 0.8)]


@pytest.mark.parametrize(("kind", "target", "floor"), CASES)
def test_routed_tasks_and_a_task_column_search_alike(train, test, kind, target, floor):
    grid = {"learn__model": ["pooled", "hierarchical"]}
    named = GridSearchCV(
        pipeline(kind(task="shop"), ("task", "passthrough", ["shop"])), grid, cv=FOLDS
    )
    named.fit(train, train[target])
    assert named.best_params_ == {"learn__model": "hierarchical"}
    assert named.score(test, test[target]) > floor

    with sklearn.config_context(enable_metadata_routing=True):
        routed = GridSearchCV(pipeline(kind()), grid, cv=FOLDS)
        routed.fit(train, train[target], tasks=train["shop"])
        predicted = routed.best_estimator_.predict(test, tasks=test["shop"])
        assert routed.score(test, test[target], tasks=test["shop"]) > floor
    assert np.array_equal(
        routed.cv_results_["mean_test_score"], named.cv_results_["mean_test_score"]
    )
    assert np.array_equal(predicted, named.predict(test))


def test_a_task_column_suits_any_scorer_and_worker_processes(train):
    search = GridSearchCV(
        MultitaskClassifier(task="shop"), {"rank": [0, 1]}, scoring="roc_auc", cv=FOLDS, n_jobs=2
    )
    assert search.fit(train[["shop", "x1", "x2", "colour"]], train["sold"]).best_score_ > 0.85


def test_learned_features_feed_a_pipeline(train):
    learn = MultitaskRegressor("dictionary", rank=2).set_output(transform="pandas")
    with sklearn.config_context(enable_metadata_routing=True):
        steps = Pipeline([("learn", learn), ("scale", StandardScaler())])
        features = steps.fit_transform(train[["x1", "x2"]], train["y"], tasks=train["shop"])
    assert features.shape == (450, 2)
    assert list(learn.get_feature_names_out()) == list(learn.transform(train).columns)
    assert len(learn.tasks_) == 30
    assert not hasattr(MultitaskRegressor("independent"), "transform")


def test_pickles_predict_the_same_and_clones_are_unfitted(train, test):
    model = MultitaskRegressor(task="shop", ignore=["y", "sold"]).fit(train, train["y"])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(test), model.predict(test))
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "coef_")
