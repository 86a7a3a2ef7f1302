"""A table is the same table in every file and in every library's data frame."""

import datetime
import json
import unicodedata
import zlib
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import table
from numpy.testing import assert_allclose, assert_array_equal

from mtrl_learn import MultitaskClassifier, MultitaskRegressor, load

ROWS = 240
START = pd.Timestamp("2024-03-20")


def decomposed(text):
    return unicodedata.normalize("NFD", text)


#: Ways to name twelve tasks.
TASKS = {
    "text": lambda t: [
        [f"café {k}", decomposed(f" café {k}\u00a0")][i % 2] for i, k in enumerate(t)
    ],
    "integers": lambda t: t + 7,
    "doubles": lambda t: t / 2,
    "dates": lambda t: (START + pd.to_timedelta(t, "D")).date,
    "moments": lambda t: START + pd.to_timedelta(9 * t, "h"),
}


def every_kind(seed):
    """A table with a random kind of task, in which each column has an effect and some have gaps."""
    random = np.random.default_rng(seed)
    task, draws = random.permutation(ROWS) % 12, random.integers(0, 24, (13, ROWS))
    unit = ["s", "ms", "us", "ns"][seed % 4]
    frame = pd.DataFrame(
        {
            "double": draws[0] / 7,
            "single": (draws[1] / 8).astype(np.float32),
            "integer": pd.array(draws[2] - 9, "Int64"),
            "decimal": [Decimal(int(k)) / 100 for k in draws[3]],
            "flag": pd.array(draws[4] > 11, "boolean"),
            "text": np.array(["crème", decomposed("crème "), "plain", " nut"])[draws[5] // 6],
            "category": pd.Categorical.from_codes(draws[6] // 8, ["z", "m", "a"]),
            "code": 10 * (draws[7] // 8),
            "date": (START + pd.to_timedelta(draws[8], "D")).date,
            "moment": (START + pd.to_timedelta(draws[9] * 40_000, "s")).as_unit(unit),
            # These span the day on which the clocks go forward.
            "zoned": (START + pd.to_timedelta(17 * draws[10], "h")).tz_localize("UTC"),
            "clock": [datetime.time(k, 2 * k) for k in draws[11]],
            "duration": pd.to_timedelta(draws[12] * 9_000, "s").as_unit(unit),
        }
    )
    frame["zoned"] = frame["zoned"].dt.tz_convert("Europe/Paris")
    for name in random.choice(frame.columns.drop("code"), 7, replace=False):
        frame[name] = frame[name].mask(random.random(ROWS) < 0.05)
    effects = random.choice([-1, 1], 13) @ draws / 10
    frame["y"] = (effects + random.normal(size=12)[task] + random.normal(0, 0.2, ROWS)).round(6)
    frame["task"] = list(TASKS.values())[seed % len(TASKS)](task)
    return frame


def write_workbook(frame, path):
    """Spreadsheets have no zones, and pandas would write times and decimals as text."""
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(list(frame.columns))
    for row in frame.assign(zoned=frame["zoned"].dt.tz_convert(None)).astype(object).to_numpy():
        book.active.append([None if pd.isna(cell) else cell for cell in row])
    book.save(path)


@pytest.mark.filterwarnings("ignore:imputed")
@pytest.mark.parametrize("seed", range(10))
def test_files_and_frames_give_the_same_predictions(seed, mtrl, tmp_path):
    frame = every_kind(seed)
    arrow = pa.Table.from_pandas(frame)
    frames = {
        "pandas": frame,
        "pandas on Arrow": arrow.to_pandas(types_mapper=pd.ArrowDtype),
        "Arrow": arrow,
        "Polars": pl.from_arrow(arrow),
        "Arrow from Polars": pl.from_arrow(arrow).to_arrow(compat_level=pl.CompatLevel.newest()),
    }
    frame.to_csv(tmp_path / "table.csv", index=False)
    frame.to_parquet(tmp_path / "pandas.parquet")
    frames["Polars"].write_parquet(tmp_path / "polars.parquet")
    write_workbook(frame, tmp_path / "table.xlsx")
    files = ["table.csv", "table.xlsx", "pandas.parquet", "polars.parquet"]

    def fit(own):
        model = MultitaskRegressor(task="task", ignore="y", categorical="code", slopes="none")
        return model.fit(own, own["y"])

    first = fit(frame)
    first.save(tmp_path / "python.json")
    expected = first.predict(frame)
    assert len(first.tasks_) == 12 and len(first.features_) == 10 + 3 * 3
    assert first.score(frame, frame["y"]) > 0.85
    for name, own in frames.items():
        assert_allclose(first.predict(own), expected, atol=1e-9, err_msg=name)
        assert_allclose(fit(own).predict(frame), expected, atol=1e-9, err_msg=name)
    for name in files:
        found = table(mtrl(f"predict python.json {name} --unknown-task error"))
        assert_allclose(found["prediction"], expected, atol=1e-6, err_msg=name)
        mtrl(f"fit {name} --categorical code --slopes none -o command.json")
        found = table(mtrl(f"predict command.json {name}"))
        assert_allclose(found["prediction"], expected, atol=1e-6, err_msg=name)
        # A sheet's times are plain numbers of days, so its model takes no clock.
        if name != "table.xlsx":
            found = load(tmp_path / "command.json").predict(frame)
            assert_allclose(found, expected, atol=1e-6, err_msg=name)


NAMES = {
    **TASKS,
    "singles": lambda t: (t / 10).astype(np.float32),
    "tiny": lambda t: t * 1e-7,
    "large": lambda t: t + 2**62,
    "decimals": lambda t: [Decimal(10**17 + int(k)) / 100 for k in t],
    "fine moments": lambda t: START.as_unit("ns") + pd.to_timedelta(250_000 * t + t % 2, "ns"),
    "zoned": lambda t: (START + pd.to_timedelta(2 * t, "D")).tz_localize("Europe/Paris"),
    "utc": lambda t: (START + pd.to_timedelta(12 * t, "h")).tz_localize("UTC"),
    "clocks": lambda t: [datetime.time(k, 30, 0, 250_000 * (k % 2)) for k in t],
    "durations": lambda t: pd.to_timedelta(9.5 * t - 24, "h"),
}


@pytest.mark.parametrize("naming", NAMES)
def test_tasks_are_spelled_as_the_command_spells_them(train, mtrl, tmp_path, naming):
    frame = train[["x1", "y"]].assign(task=NAMES[naming](np.arange(450) % 12))
    frame.to_parquet(tmp_path / "table.parquet")
    mtrl("fit table.parquet --rank 0 -o model.json")
    expected = json.loads(mtrl("inspect model.json --json"))["task_names"]
    assert len(expected) == 12
    for own in (frame, pa.Table.from_pandas(frame), pl.from_pandas(frame)):
        model = MultitaskRegressor(task="task", ignore="y", rank=0).fit(own, own["y"])
        assert model.summary()["task_names"] == expected


def renamed(path, names):
    """Gives the tasks of a model file other names, as a program that tidied none had them."""
    saved = json.loads(path.read_text(encoding="utf-8"))
    del saved["checksum"]
    text = json.dumps(saved | {"tasks": names}, separators=(",", ":"))[:-1]
    checksum = zlib.crc32(text.encode())
    path.write_text(f'{text},"checksum":"{checksum:08x}"}}', encoding="utf-8")


@pytest.mark.parametrize(
    "tasks",
    [
        ["a", " a", "a ", "", decomposed("é"), "é"],
        pd.date_range("2024-01-01", periods=6),
        pd.Index(np.arange(1, 7) * 1e-5),
        pd.Index(np.arange(1, 7) / 11, dtype=np.float32),
    ],
    ids=["text", "dates", "tiny", "singles"],
)
def test_names_that_were_saved_as_python_writes_them_still_match(train, tmp_path, tasks):
    x, codes = train[["x1"]], np.arange(450) // 75
    model = MultitaskRegressor("independent").fit(x, train["y"], codes)
    model.save(tmp_path / "model.json")
    renamed(tmp_path / "model.json", [str(task) for task in tasks])
    saved, ids = load(tmp_path / "model.json"), pd.Series(tasks).take(codes)
    assert_array_equal(saved.predict(x, ids), model.predict(x, codes))
    assert len(saved.adapt(x, train["y"], ids, replace=True).tasks_) == 6


def test_large_integers_stay_apart(train):
    ids, x = 2**60 + np.arange(450) % 3, (10 * train["x1"]).astype(int).to_numpy()
    mixed = [[int(task), float(value)] for task, value in zip(ids, x, strict=True)]
    for rows in (np.c_[ids, x], np.array(mixed, dtype=object), mixed):
        assert_array_equal(MultitaskRegressor(task=0).fit(rows, train["y"]).tasks_, ids[:3])
    gappy, y = [None, *ids[1:].tolist()], train["y"].mask(train.index == 0)
    for tasks in (gappy, pl.Series(gappy), pa.array(gappy)):
        with pytest.warns(match="left out 1 row"):
            assert_array_equal(MultitaskRegressor().fit(train[["x1"]], y, tasks).tasks_, ids[:3])


def test_the_names_of_columns_and_classes_are_tidied_too(train):
    x = train[["x1", "x2"]].set_axis([decomposed("durée "), "x2"], axis=1)
    y = train["sold"].mask(train.index % 2 == 0, train["sold"] + " ")
    model = MultitaskClassifier().fit(x, y, train["shop"])
    assert (list(model.features_), list(model.classes_)) == (["durée", "x2"], ["no", "yes"])
    tidy = x.set_axis(["durée", "x2"], axis=1)
    assert model.score(x, y, train["shop"]) == model.score(tidy, train["sold"], train["shop"]) > 0.7


def test_a_date_is_a_number_of_days_unless_it_is_made_a_category(train):
    months = pd.Series(pd.date_range("2020-01-01", periods=15, freq="MS")[train.index % 15])
    y = 0.5 * (months - months[0]).dt.days + train["x1"] / 100
    later = pd.Series(pd.to_datetime(["2021-06-01"]))
    for form in (lambda d: d, lambda d: d.dt.to_period("M"), lambda d: d.dt.strftime("%Y-%m")):
        model = MultitaskRegressor().fit(form(months).to_frame("month"), y)
        assert model.predict(form(later).to_frame("month")) == pytest.approx(0.5 * 517, abs=0.1)
    typed = MultitaskRegressor().fit(months.astype("category").to_frame("month"), y)
    named = MultitaskRegressor(categorical="month").fit(months.to_frame("month"), y)
    assert typed.features_[0] == named.features_[0] == "month=2020-01-01"
    assert_array_equal(typed.coef_, named.coef_)


def test_other_libraries_columns_serve_as_targets_tasks_and_weights(train):
    train = train.assign(weight=1 + train.index % 3)
    fits = [
        MultitaskClassifier(features=["x1", "x2"]).fit(own, own["sold"], own["shop"], own["weight"])
        for own in (train, pl.from_pandas(train), pa.Table.from_pandas(train))
    ]
    for other in fits[1:]:
        assert_array_equal(other.coef_, fits[0].coef_)
        assert_array_equal(other.classes_, ["no", "yes"])


def test_an_arrow_table_leaves_out_the_index_of_the_frame_that_it_was(train):
    shuffled = train.sample(frac=1, random_state=0)
    arrow = pa.Table.from_pandas(shuffled[["x1"]])
    assert list(MultitaskRegressor().fit(arrow, shuffled["y"]).features_) == ["x1"]


def test_a_column_of_lists_is_refused_only_if_it_is_used(train):
    frame = pl.from_pandas(train[["x1"]]).with_columns(tags=pl.Series([[1, 2]] * 450))
    for own in (frame, frame.to_arrow(), frame.to_pandas()):
        assert list(MultitaskRegressor(ignore="tags").fit(own, train["y"]).features_) == ["x1"]
        with pytest.raises(ValueError, match="column `tags` holds"):
            MultitaskRegressor().fit(own, train["y"])
