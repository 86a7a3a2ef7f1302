"""Summaries, evaluations and plans are the command's, and display in a notebook."""

import json
import pickle

import pandas as pd
import polars as pl
import pytest
from conftest import FEATURES, flags, table, with_every_target
from sklearn.exceptions import ConvergenceWarning

from mtrl_learn import MultitaskRegressor, evaluate, plan


def test_summary_and_effects_are_those_of_inspect(kind, mtrl, tmp_path):
    kind.model.save(tmp_path / "model.json")
    summary = kind.model.summary()
    assert summary == json.loads(mtrl("inspect model.json --json"))
    assert str(summary).strip() == mtrl("inspect model.json --report page.html").strip()
    assert summary.to_html() == (tmp_path / "page.html").read_text(encoding="utf-8")
    if kind.model.model == "auto":
        with pytest.raises(ValueError, match="fit --model hierarchical"):
            kind.model.effects()
        return
    expected = table(mtrl("inspect model.json --effects -"))
    pd.testing.assert_frame_equal(kind.model.effects(), expected, check_dtype=False)


def test_a_summary_with_rows_has_their_scores(train, test, mtrl, tmp_path):
    train, test = with_every_target(train), with_every_target(test)
    model = MultitaskRegressor(task="shop", features=FEATURES, exposure="hours")
    model.fit(train, train["visits"]).save(tmp_path / "model.json")
    test.to_csv(tmp_path / "test.csv", index=False)
    summary = model.summary(test, test["visits"])
    assert summary == json.loads(mtrl("inspect model.json --data test.csv --json --report p.html"))
    assert summary.to_html() == (tmp_path / "p.html").read_text(encoding="utf-8")
    assert 0.85 < summary["scores"]["coverage"] < 1


@pytest.mark.parametrize("study", [evaluate, plan])
@pytest.mark.parametrize(
    "keywords",
    [
        {"task": "shop", "target": "y", "ignore": ["sold", "visits", "hits", "rating", "brand"]},
        {"task": "shop", "target": "visits", "features": FEATURES, "exposure": "hours", "rank": 0},
        {"task": "shop", "target": "sold", "features": FEATURES, "positive": "no", "seed": 3},
    ],
    ids=["numbers", "counts", "classes"],
)
def test_studies_are_the_commands(train, mtrl, tmp_path, study, keywords):
    train = with_every_target(train)
    train.to_csv(tmp_path / "train.csv", index=False)
    line, report = f"{study.__name__} train.csv {flags(keywords)}", study(train, **keywords)
    assert report == json.loads(mtrl(f"{line} --json"))
    assert str(report).strip() == mtrl(f"{line} --report page.html").strip()
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert report.to_html() == page.replace("train.csv", "this table")


def test_evaluate_takes_a_test_table_and_several_models(train, test, new, mtrl, tmp_path):
    test = pd.concat([test, new])
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    keywords = {"task": "shop", "features": FEATURES, "models": ["auto", "hierarchical"]}
    report = evaluate(pl.from_pandas(train), test=test.drop(columns="sold"), **keywords)
    assert report == json.loads(
        mtrl(f"evaluate train.csv --test test.csv {flags(keywords)} --json")
    )
    assert (report["verdict"], report["model"]) == ("helps", "auto")


def test_names_stay_text_in_a_notebook(train):
    name = "<img src=x>"
    train = train.rename(columns={"x1": name}).assign(shop=name + train["shop"])
    roles = {"task": "shop", "features": [name, "x2"]}
    summary = MultitaskRegressor(**roles).fit(train, train["y"]).summary(train, train["y"])
    for report in (summary, evaluate(train, **roles)):
        shown = pickle.loads(pickle.dumps(report))._repr_html_()
        assert "&lt;img src=x&gt;" in shown and "<img" not in shown and "<svg" in shown
    assert "<table>" in plan(train, **roles)._repr_html_()
    assert plan(dim=50, rank=2, samples=20)._repr_html_().startswith("<pre>")


def test_an_evaluation_that_did_not_converge_says_so(train):
    with pytest.warns(ConvergenceWarning, match="some fits did not converge"):
        evaluate(train, task="shop", ignore="sold", max_iterations=1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rows: evaluate(rows), ValueError, "--task: there is no column `task`"),
        (lambda rows: evaluate(rows, task="shop", rnak=1), TypeError, "no keyword 'rnak'"),
        (lambda rows: evaluate(rows, task="shop", folds=1), ValueError, "--folds is 1"),
        (lambda rows: evaluate("train.csv"), ValueError, "must be a data frame, not a str"),
        (lambda rows: plan(rows, task="shop", dim=3), TypeError, "no keyword 'dim' with a table"),
        (lambda rows: plan(dim=3, rank=1), TypeError, "needs a table, or else"),
        (lambda rows: plan(dim=3, rank=1, samples=9, task="a"), TypeError, "without a table"),
    ],
)
def test_mistakes_are_named(train, call, error, message):
    with pytest.raises(error, match=message):
        call(train)
