"""SciPy's sparse matrices."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import mtrl_learn
from mtrl_learn import DataWarning, MultitaskClassifier, MultitaskRegressor

WORDS = 600


def texts(tasks, each, seed):
    """Counts of words, each of which has a shared effect and one of each task's own."""
    truth, random = np.random.default_rng(0), np.random.default_rng([seed, 1])
    weights = truth.normal(size=WORDS) + 0.5 * truth.normal(size=(40, WORDS))
    task = np.repeat(tasks, each)
    words = random.integers(WORDS, size=(len(task), 12))
    rows = np.repeat(np.arange(len(task)), 12)
    X = sparse.coo_array((np.ones(words.size), (rows, words.ravel())), (len(task), WORDS)).tocsr()
    return X, weights[task[:, None], words].sum(axis=1) + random.normal(size=len(task)), task


@pytest.fixture(scope="module")
def fitted():
    X, y, task = texts(range(30), 60, 1)
    return MultitaskClassifier().fit(X, y > 0, task)


def test_sharing_beats_a_logistic_regression_for_each_task(fitted):
    (X, y, task), (later, truth, who) = texts(range(30), 60, 1), texts(range(30), 60, 2)
    alone = [
        LogisticRegression()
        .fit(X[task == t], y[task == t] > 0)
        .score(later[who == t], truth[who == t] > 0)
        for t in range(30)
    ]
    assert fitted.summary_["sparse_width"] == WORDS == fitted.n_features_in_
    assert fitted.score(later, truth > 0, who) > np.mean(alone) + 0.1


def test_every_form_of_the_rows_and_of_the_model_predicts_alike(fitted, tmp_path):
    X, _, task = texts(range(30), 5, 2)
    right = fitted.predict_proba(X, task)
    for form in (X.tocsc(), sparse.coo_matrix(X), X.astype(np.int8), X.toarray()):
        np.testing.assert_array_equal(fitted.predict_proba(form, task), right)
    listed = fitted.predict_proba([X[task == t] for t in range(30)])
    np.testing.assert_array_equal(np.vstack(listed), right)
    fitted.save(tmp_path / "m.mtrl")
    for again in (mtrl_learn.load(tmp_path / "m.mtrl"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(again.predict_proba(X, task), right)


def test_the_coefficients_give_the_predictions_in_any_units():
    X, y, task = texts(range(10), 60, 1)
    model = MultitaskRegressor().fit(X, y, task)
    by_hand = (X.toarray() * model.coef_[task]).sum(axis=1) + model.intercept_[task]
    np.testing.assert_allclose(model.predict(X, task), by_hand, atol=1e-9)
    scaled = MultitaskRegressor().fit(1e4 * X, 7 * y + 1000, task).predict(1e4 * X, task)
    np.testing.assert_allclose((scaled - 1000) / 7, by_hand, atol=0.01)


def test_new_tasks_start_from_the_shared_weights_and_gain_by_adapting():
    model = MultitaskRegressor().fit(*texts(range(30), 100, 1))
    test = texts(range(30, 40), 100, 3)
    with pytest.warns(DataWarning, match="unknown task"):
        unseen = model.score(*test)
    assert 0.4 < unseen < model.adapt(*texts(range(30, 40), 300, 2)).score(*test) - 0.03


def test_a_column_of_large_numbers_does_not_drown_the_words(fitted):
    def with_years(X):
        return sparse.hstack([X, 2000.0 + np.arange(X.shape[0])[:, None] % 25])

    (X, y, task), (later, truth, who) = texts(range(30), 60, 1), texts(range(30), 60, 2)
    model = MultitaskClassifier().fit(with_years(X), y > 0, task)
    assert (
        model.score(with_years(later), truth > 0, who) > fitted.score(later, truth > 0, who) - 0.02
    )


def test_many_classes_and_counts():
    (X, y, task), (later, truth, who) = texts(range(30), 100, 1), texts(range(30), 30, 2)
    model = MultitaskClassifier().fit(X, np.digitize(y, [-2, 2]), task)
    assert model.score(later, np.digitize(truth, [-2, 2]), who) > 0.5
    assert model.coef_.shape == (30, 3, WORDS)
    counts = np.random.default_rng(0).poisson(np.exp(y / 4))
    rates = MultitaskRegressor(loss="poisson").fit(X, counts, task).predict(later, who)
    assert np.corrcoef(np.log(rates), truth)[0, 1] > 0.6


@pytest.mark.parametrize(("width", "settings"), [(20, {}), (300, {"model": "trace", "penalty": 1})])
def test_what_needs_an_array_gives_the_arrays_result(width, settings):
    X, y, task = texts(range(10), 60, 1)
    forms = X[:, :width], X[:, :width].toarray()
    fits = [MultitaskRegressor(**settings).fit(own, y, task).predict(own, task) for own in forms]
    np.testing.assert_array_equal(*fits)


def test_what_cannot_be_done_is_named(fitted):
    X, y, task = texts(range(10), 60, 1)
    with pytest.raises(ValueError, match="X has 599 features"):
        fitted.predict(X[:, 1:], task)
    with pytest.raises(ValueError, match="sparse rows has no intervals"):
        MultitaskRegressor().fit(X, y, task).predict_interval(X, task)
    with pytest.raises(ValueError, match="model='trace' needs X as an array"):
        MultitaskRegressor("trace").fit(sparse.csr_array((600, 10**6)), y, task)
    X.data[0] = np.nan
    with pytest.raises(ValueError, match=r"row 1, column `x\d+`"):
        fitted.predict(X, task)


def test_a_file_of_format_3_predicts_as_it_did():
    saved, rows = Path(__file__).parents[3] / "tests/formats/3", np.repeat(np.arange(12), 6)
    words = (7 * rows**2 + np.arange(72) ** 2) % WORDS
    X = sparse.coo_array((np.ones(72), (rows, words)), (12, WORDS)).tocsr()
    now = mtrl_learn.load(saved / "sparse.mtrl").predict(X, np.arange(12) % 4)
    np.testing.assert_allclose(now, np.loadtxt(saved / "sparse.csv", skiprows=1), atol=1e-6)
