"""Predictions can be worked out from a model file by docs/model-format.md alone."""

import json
import zlib
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mtrl_learn import MultitaskRegressor, load

ACTIVATIONS = {"identity": lambda z: z, "relu": lambda z: z.clip(0), "tanh": np.tanh}


def matrix(saved):
    return np.reshape(saved["values"], (saved["rows"], saved["columns"]))


def layer(saved, x):
    return ACTIVATIONS[saved["activation"]](x @ matrix(saved["weights"]).T + saved["biases"])


def inputs(saved, frame):
    columns = []
    for feature in saved["encoding"]["features"]:
        cells = frame[feature["name"]]
        values = [cells == level for level in feature.get("levels", [])] or [cells]
        pairs = zip(values, feature["scales"], strict=True)
        columns += [(value - scale["center"]) / scale["scale"] for value, scale in pairs]
    return np.column_stack(columns)


def represent(saved, x):
    match saved:
        case {"dictionary": own}:
            return ACTIVATIONS[own["activation"]](x @ matrix(own["atoms"]).T)
        case {"selection": own}:
            return x[:, own["features"]] * own["scales"]
        case {"kernel": own}:
            squares = np.square(x[:, None] - matrix(own["landmarks"])).sum(axis=2)
            return layer(own["layer"], np.exp(-squares / (2 * own["bandwidth"] ** 2)))
        case {"network": own}:
            for each in own["layers"]:
                x = layer(each, x)
    return x


def variance(spread, x):
    factor = np.reshape(spread["factor"], (-1, x.shape[1]))
    return np.square(x @ factor.T).sum(axis=1) + np.square(x * spread["deviations"]).sum(axis=1)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("trace", {"penalty": 0.01}),
        ("group-lasso", {"penalty": 0.01}),
        ("dictionary", {"rank": 2, "head_norm": 2, "activation": "tanh"}),
        ("kernel", {"rank": 2, "head_norm": 2, "bandwidth": 2, "landmarks": 20}),
        ("network", {"rank": 2, "penalty": 0.01, "layers": [8]}),
    ],
)
def test_the_page_describes_the_file(train, tmp_path, family, settings):
    model = MultitaskRegressor(family, task="shop", ignore=["y", "sold"], **settings)
    model.fit(train, train["y"]).save(tmp_path / "model.json")
    contents = (tmp_path / "model.json").read_bytes()
    saved = json.loads(contents)
    summed = b"".join(contents.rpartition(b',"checksum"')[0].split())
    assert saved["checksum"] == f"{zlib.crc32(summed):08x}"

    rows, t, learned = train[train["shop"] == "s7"], saved["tasks"].index("s7"), saved["learned"]
    h = np.c_[represent(learned["representation"], inputs(saved, rows)), np.ones(len(rows))]
    target = saved["encoding"]["target"]["number"]
    predicted = target["center"] + target["scale"] * h @ matrix(learned["heads"])[t]
    assert_allclose(model.predict(rows), predicted, atol=1e-9)


def test_the_page_describes_format_1s_intervals():
    folder = Path(__file__).parents[3] / "tests/formats/1"
    saved = json.loads((folder / "hierarchical.json").read_bytes())
    rows = pd.read_csv(folder / "rows.csv").dropna()
    rows = rows[rows["task"] == saved["tasks"][0]]
    learned, target = saved["learned"], saved["encoding"]["target"]["number"]
    h = np.c_[inputs(saved, rows), np.ones(len(rows))]
    predicted = target["center"] + target["scale"] * h @ matrix(learned["heads"])[0]
    prior, spread = learned["rule"]["posterior"], learned["spreads"][0]
    v = variance(spread, h) + spread["reliance"] * variance(prior["mean_spread"], h)
    reach = NormalDist().inv_cdf(0.95) * target["scale"] * np.sqrt(v + prior["noise"])
    found = load(folder / "hierarchical.json").predict_interval(rows)
    assert len(rows) > 0
    assert_allclose(found[:, 1], predicted + reach, atol=1e-5)


def block(saved, x):
    match saved:
        case {"line": own}:
            return (x[:, [own["input"]]] - own["centre"]) * own["slope"]
        case {"levels": own}:
            levels = own["first"] + np.arange(len(own["shares"]))
            return (x[:, [own["input"]]] == levels) - np.array(own["shares"])
        case {"curve": own}:
            knots = np.array(own["knots"])
            ramps = ((x[:, [own["input"]]] - knots[:-1]) / np.diff(knots)).clip(0, 1)
            return (ramps - own["means"]) / np.sqrt(len(own["means"]))
    assert saved == "constant"
    return np.ones((len(x), 1))


def mixed_input(feature, cells):
    if "levels" in feature:
        return cells.map(feature["levels"].index)
    return (cells - feature["scales"][0]["center"]) / feature["scales"][0]["scale"]


def test_the_page_describes_a_mixed_model(train, tmp_path):
    model = MultitaskRegressor("auto", task="shop", ignore=["y", "sold"], rank=1)
    model.fit(train, train["y"] + np.abs(train["x2"])).save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_bytes())
    rows, t = train[train["shop"] == "s7"], saved["tasks"].index("s7")
    spec, posteriors = saved["mixed"]["spec"], saved["posteriors"]
    assert "forest" not in spec["inputs"] and not saved["mixed"]["population_means"]

    features = saved["encoding"]["features"]
    x = np.column_stack([mixed_input(own, rows[own["name"]]) for own in features]).astype(float)
    terms = {"population": [], "scalar": [], "factor": []}
    for term in spec["random"]:
        columns = np.hstack([block(own, x) for own in term["blocks"]])
        [(kind, covariance)] = term["covariance"].items()
        if term["grouping"] == "population":
            terms["population"].append(columns)
        elif kind == "scalar":
            terms[kind].append(columns * np.sqrt(covariance))
        else:
            terms[kind].append(columns @ matrix(covariance["atoms"]).T)
    phi = np.hstack([block(term["block"], x) for term in spec["fixed"]] + terms["population"])
    head = np.reshape(posteriors["heads"], (len(saved["tasks"]), -1))[t]
    mean = spec["response"]["origin"]["centre"] + phi @ saved["mixed"]["means"][0]["dense"]
    score = mean + np.hstack(terms["scalar"] + terms["factor"]) @ head
    target = saved["encoding"]["target"]["number"]
    assert terms["population"] and terms["factor"]
    assert_allclose(model.predict(rows), target["center"] + target["scale"] * score, atol=1e-9)
