"""Predictions can be worked out from a model file by docs/model-format.md alone."""

import json
import zlib
from statistics import NormalDist

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mtrl_learn import MultitaskRegressor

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
        ("hierarchical", {"rank": 1}),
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
    if family == "hierarchical":
        prior, spread = learned["rule"]["posterior"], learned["spreads"][t]
        v = variance(spread, h) + spread["reliance"] * variance(prior["mean_spread"], h)
        reach = NormalDist().inv_cdf(0.95) * target["scale"] * np.sqrt(v + prior["noise"])
        assert_allclose(model.predict_interval(rows)[:, 1], predicted + reach, atol=1e-5)
