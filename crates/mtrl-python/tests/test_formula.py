"""Stated models in Python are those of the command."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
from conftest import RATINGS, draw, table, with_every_target
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score

import mtrl_learn
from mtrl_learn import MultitaskClassifier, MultitaskRegressor

pytestmark = pytest.mark.filterwarnings("ignore::mtrl_learn.DataWarning")

SLOPES = "y ~ x1 * colour + (x1 | shop)"
STATED = [
    (MultitaskRegressor(formula=SLOPES), ""),
    (MultitaskRegressor(formula="y ~ 1 + (1 | shop / colour)", method="ml"), "--method ml"),
    (MultitaskRegressor(formula="log(hours) ~ x1 + factor(tries)"), ""),
    (MultitaskRegressor(formula="cbind(hits, tries - hits) ~ x1 + (1 | shop)"), ""),
    (MultitaskRegressor(formula="y ~ x1 + (1 | shop)", frequency="tries"), "--frequency tries"),
    (
        MultitaskRegressor(formula="visits ~ offset(log(hours)) + (1 | shop)", loss="poisson"),
        "--loss poisson",
    ),
    (
        MultitaskClassifier(formula="sold ~ colour + (1 | shop)", reference={"colour": "red"}),
        "--reference colour=red",
    ),
    (MultitaskClassifier(formula="I(y > 0) ~ x1 + (1 | shop)"), ""),
    (
        MultitaskClassifier(formula="rating ~ x1 + (1 | shop)", order=RATINGS),
        "--order poor,fair,good",
    ),
    (MultitaskClassifier(formula="brand ~ x2 + (1 | shop)"), ""),
]


@pytest.fixture
def rows():
    return with_every_target(draw(range(20), 15, 0))


@pytest.mark.parametrize(("estimator", "flags"), STATED, ids=[own.formula for own, _ in STATED])
def test_a_stated_model_is_the_commands(estimator, flags, rows, mtrl, tmp_path):
    later = with_every_target(draw(range(10, 30), 6, 1))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    later.to_csv(tmp_path / "later.csv", index=False)
    mtrl(f"fit rows.csv --formula {shlex.quote(estimator.formula)} {flags} -o command.json")
    model = clone(estimator).fit(rows)
    assert model.summary()["effects"] == json.loads(mtrl("inspect command.json --json"))["effects"]

    expected = table(mtrl("predict command.json later.csv"))["prediction"]
    loaded = mtrl_learn.load(tmp_path / "command.json")
    for own in (model, loaded, pickle.loads(pickle.dumps(model)), clone(loaded).fit(rows)):
        assert_array_equal(own.predict(later), expected)

    scores = json.loads(mtrl("score command.json later.csv --json"))
    assert model.score(later) == pytest.approx(scores.get("r2") or 1 - scores["error_rate"])

    mtrl("update command.json later.csv -o updated.json")
    expected = table(mtrl("predict updated.json later.csv"))["prediction"]
    assert_array_equal(model.partial_fit(later).predict(later), expected)


def test_means_comparisons_and_effects_are_the_commands(rows, mtrl, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    formulas = {"large": f"{SLOPES} + (1 | tries)", "small": "y ~ x1 + (1 | shop)"}
    large, small = (MultitaskRegressor(formula=f, method="ml").fit(rows) for f in formulas.values())
    for name, formula in formulas.items():
        mtrl(f"fit rows.csv --formula '{formula}' --method ml -o {name}.json")
    assert large.compare(small) == json.loads(mtrl("compare large.json small.json --json"))
    means = large.means("colour", by="x1", at={"x1": [0, 1.5]})
    assert means == json.loads(mtrl("means large.json --of colour --by x1 --at x1=0,1.5 --json"))
    assert f"{large.means('colour', slope='x1')}\n" == mtrl(
        "means large.json --of colour --slope x1"
    )

    mtrl("inspect large.json --effects effects.csv")
    expected, found = pd.read_csv(tmp_path / "effects.csv"), large.effects()
    assert list(found.columns) == list(expected.columns)
    assert_array_equal(found["task"].astype(str), expected["task"])
    assert_allclose(found["deviation"], expected["deviation"])


def test_the_target_and_the_tasks_may_come_as_arguments(rows):
    whole = MultitaskRegressor(formula=SLOPES).fit(rows)
    X, y, shop = rows[["x1", "colour"]], rows["y"].to_numpy(), rows["shop"]
    parts = MultitaskRegressor(formula=SLOPES).fit(X, y, tasks=shop)
    assert_array_equal(parts.predict(X, tasks=shop), whole.predict(rows))
    folds = KFold(3, shuffle=True, random_state=0)
    assert cross_val_score(whole, rows.drop(columns="y"), y, cv=folds).mean() > 0.7


def test_a_typed_column_keeps_its_order_of_levels(rows, mtrl, tmp_path):
    typed = rows.assign(colour=pd.Categorical(rows["colour"], ["grey", "red", "blue", "green"]))
    for model in (
        MultitaskRegressor(formula="y ~ colour + (1 | shop)"),
        MultitaskRegressor(task="shop", features=["colour"]),
    ):
        effects = model.fit(typed, typed["y"]).summary()["effects"]
        assert [own["feature"] for own in effects] == ["intercept", "colour=blue", "colour=green"]
    typed.to_parquet(tmp_path / "typed.parquet")
    mtrl("fit typed.parquet --task shop --features colour -o model.json")
    assert json.loads(mtrl("inspect model.json --json"))["effects"] == effects


def test_weights_are_precisions(rows):
    weights = rows["hours"].to_numpy()
    model = MultitaskRegressor(formula="y ~ x1").fit(rows, sample_weight=weights)
    slope, intercept = np.polyfit(rows["x1"], rows["y"], 1, w=np.sqrt(weights))
    assert_allclose([own["estimate"] for own in model.summary()["effects"]], [intercept, slope])


def test_evaluate_takes_a_formula(rows):
    assert "Sharing helps" in mtrl_learn.evaluate(rows, formula=SLOPES)["summary"]


@pytest.mark.parametrize(
    ("formula", "words"),
    [("y ~ x1 + (1 | shop", "\\^"), ("y ~ colur", "`colour`"), ("x ~ x1", "no column `x`")],
)
def test_a_bad_formula_is_explained(rows, formula, words):
    with pytest.raises(ValueError, match=words):
        MultitaskRegressor(formula=formula).fit(rows)
