"""The package and the mtrl command share model files, and give the same numbers."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import get_scorer

import mtrl_learn
from mtrl_learn import MultitaskClassifier, MultitaskRegressor, bounds


def test_both_write_the_same_model_file(train, mtrl, tmp_path):
    train = train.assign(open=train.index % 4 == 0)
    train.to_csv(tmp_path / "train.csv", index=False)
    mtrl("fit train.csv --task shop --ignore sold -o command.json")
    model = MultitaskRegressor(task="shop", ignore=["y", "sold"]).fit(train, train["y"])
    model.save(tmp_path / "python.json")
    assert (tmp_path / "python.json").read_text() == (tmp_path / "command.json").read_text()


def test_a_loaded_classifier_predicts_as_the_command_does(train, test, mtrl, tmp_path):
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    mtrl("fit train.csv --task shop --target sold --ignore y --positive no -o model.json")
    expected = pd.read_csv(io.StringIO(mtrl("predict model.json test.csv")))
    model = mtrl_learn.load(tmp_path / "model.json")
    assert isinstance(model, MultitaskClassifier)
    assert list(model.classes_) == ["no", "yes"]
    assert_array_equal(model.predict(test), expected["prediction"])
    assert_allclose(model.predict_proba(test)[:, 0], expected["probability"], atol=1e-12)


@pytest.mark.parametrize("settings", ["", "--model pooled --loss hinge"])
def test_the_positive_class_of_a_file_does_not_turn_scores_round(train, mtrl, tmp_path, settings):
    train.to_csv(tmp_path / "train.csv", index=False)
    models = []
    for positive in ("yes", "no"):
        roles = f"--task shop --target sold --ignore y --positive {positive}"
        mtrl(f"fit train.csv {roles} {settings} -o model.json")
        models.append(mtrl_learn.load(tmp_path / "model.json"))
        assert get_scorer("roc_auc")(models[-1], train, train["sold"]) > 0.7
    usual, turned = models
    assert_allclose(turned.decision_function(train), usual.decision_function(train), atol=0.05)
    assert_allclose(turned.coef_, usual.coef_, atol=0.05)
    assert_allclose(turned.intercept_, usual.intercept_, atol=0.05)


def test_decision_function_is_the_log_odds_and_not_the_commands_score(train, mtrl, tmp_path):
    train.to_csv(tmp_path / "train.csv", index=False)
    mtrl("fit train.csv --task shop --target sold --ignore y -o model.json")
    expected = pd.read_csv(io.StringIO(mtrl("predict model.json train.csv")))
    found = mtrl_learn.load(tmp_path / "model.json").decision_function(train)
    assert_allclose(1 / (1 + np.exp(-found)), expected["probability"], atol=1e-12)
    assert (found / expected["score"]).between(0, 1, inclusive="neither").all()


def test_file_errors(train, tmp_path):
    with pytest.raises(FileNotFoundError):
        mtrl_learn.load(tmp_path / "model.json")
    model = MultitaskRegressor().fit(train[["x1"]], train["y"])
    with pytest.raises(OSError, match="does not exist"):
        model.save(tmp_path / "absent" / "model.json")
    (tmp_path / "model.json").write_text('{"format": 1, "settings": {')
    with pytest.raises(ValueError, match="cut short"):
        mtrl_learn.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("plan", {"dim": 50, "rank": 2, "target_error": 0.1}),
        ("bounds halfspace", {"dim": 50, "rank": 2, "delta": 0.01}),
        (
            "bounds subspace",
            {
                "rank": 2,
                "head_norm": 10,
                "trace": 1,
                "top_eigenvalue": 0.03,
                "population_eigenvalue": 0.02,
            },
        ),
        (
            "bounds general",
            {
                "lipschitz": 3.5,
                "gaussian_average": 108,
                "head_complexity": 3.1,
                "mean_sup_norm": 2.2,
            },
        ),
        (
            "bounds stability",
            {
                "lipschitz": 2,
                "convexity": 1,
                "reconstruction_norm": 0.01,
                "other_samples": 500,
                "loss_bound": 3,
            },
        ),
    ],
)
def test_theory_matches_the_command(mtrl, command, keywords):
    keywords = {"samples": 20, "tasks": 150, **keywords}
    line = command + "".join(
        f" --{key.replace('_', '-')} {value}" for key, value in keywords.items()
    )
    report = getattr(bounds, command.split()[-1])(**keywords)
    assert report == json.loads(mtrl(f"{line} --json"))
    assert str(report).strip() == mtrl(line).strip()


def test_data_bounds_measure_the_inputs():
    inputs = list(np.random.default_rng(0).normal(size=(6, 30, 4)))
    report = bounds.data(inputs, rank=2, head_norm=1)
    assert report["figures"]["trace"] == pytest.approx(np.square(inputs).sum(axis=2).mean())
    with pytest.raises(ValueError, match="features"):
        bounds.data([inputs[0], inputs[1][:, :3]], rank=2, head_norm=1)
    with pytest.raises(ValueError, match="delta is 2"):
        bounds.halfspace(dim=5, rank=2, samples=10, tasks=10, delta=2)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        (
            "--zeros --loss lognormal --features x1",
            {"zeros": True, "loss": "lognormal", "features": ["x1"]},
        ),
        (
            "--formula 'y ~ x1 + (1 | shop)' --zeros-formula '~ x2'",
            {"formula": "y ~ x1 + (1 | shop)", "zeros_formula": "~ x2"},
        ),
    ],
)
def test_both_give_the_same_zeros_and_quantiles(train, mtrl, tmp_path, flags, parameters):
    train = train.assign(y=np.exp(train["y"] / 4) * (train["x2"] + train.index % 3 > 0.5))
    train.to_csv(tmp_path / "train.csv", index=False)
    mtrl(f"fit train.csv --task shop {flags} -o model.mtrl")
    expected = pd.read_csv(io.StringIO(mtrl("predict model.mtrl train.csv --quantiles 0.2,0.95")))
    fitted = MultitaskRegressor(task="shop", **parameters).fit(train, train["y"])
    for model in fitted, mtrl_learn.load(tmp_path / "model.mtrl"):
        found = model.predict_quantiles(train, quantiles=[0.2, 0.95])
        assert_allclose(found, expected[["quantile_0.2", "quantile_0.95"]], atol=1e-9)
        assert_allclose(model.predict(train), expected["prediction"])
        assert model.summary()["zero_effects"][0]["feature"] == "intercept"
