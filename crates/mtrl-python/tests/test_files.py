"""Files that other libraries wrote give the command what their authors meant."""

import datetime
import gzip
import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from conftest import draw, table
from numpy.testing import assert_allclose

DOSES = ["placebo", "half", "full"]
FIT = "--task shop --model pooled --penalty 0.01 -o model.json"


@pytest.fixture
def plain():
    frame = draw(range(8), 12, 0)[["shop", "x1", "y"]].round(3)
    steps = np.arange(len(frame))
    return frame.assign(
        dose=pd.Categorical.from_codes(steps % 3, DOSES, ordered=True),
        day=pd.Timestamp("1958-11-30") + pd.to_timedelta(steps * 37 % 900, unit="D"),
    )


@pytest.fixture
def assert_read_as(mtrl, tmp_path):
    """Checks that a model of a file, or of a frame's CSV, predicts the same for both."""

    def check(name, frame):
        frame.to_csv(tmp_path / "plain.csv", index=False)
        found = []
        for trained in ("plain.csv", name):
            mtrl(f"fit {trained} {FIT}")
            for asked in ("plain.csv", name):
                rows = table(mtrl(f"predict model.json {asked} --keep y"))
                found.append(rows.sort_values(["task", "y"])["prediction"])
        assert_allclose(found, [found[0]] * 4, atol=1e-5)

    return check


def features(mtrl, name):
    return json.loads(mtrl(f"fit {name} --task shop -o model.json --json"))["features"]


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_has_labels_in_order_dates_and_blanks(plain, assert_read_as, mtrl, tmp_path, version):
    plain.loc[[3, 40], "x1"] = np.nan
    path = tmp_path / "panel.dta"
    plain.to_stata(path, write_index=False, version=version, convert_dates={"day": "td"})
    assert_read_as("panel.dta", plain)
    assert features(mtrl, "panel.dta")[1:4] == [f"dose={dose}" for dose in DOSES]


@pytest.mark.parametrize(("code", "period"), [("tm", "M"), ("tq", "Q")])
def test_statas_periods_are_their_first_days(plain, assert_read_as, tmp_path, code, period):
    plain["day"] = plain["day"].dt.to_period(period).dt.start_time
    plain.to_stata(tmp_path / "panel.dta", write_index=False, convert_dates={"day": code})
    assert_read_as("panel.dta", plain)


@pytest.mark.parametrize("packing", [{}, {"row_compress": True}, {"compress": True}])
def test_spss_has_labels_and_missing_codes(plain, assert_read_as, tmp_path, packing):
    coded = plain.assign(dose=plain["dose"].cat.codes + 1.0)
    coded.loc[[5, 6], "dose"], coded.loc[[7, 8], "x1"] = 9, [97, 98]
    plain.loc[[5, 6], "dose"], plain.loc[[7, 8], "x1"] = np.nan, np.nan
    pyreadstat.write_sav(
        coded,
        str(tmp_path / "panel.sav"),
        variable_value_labels={"dose": {**dict(enumerate(DOSES, 1)), 9: "not asked"}},
        missing_ranges={"dose": [9], "x1": [{"lo": 90, "hi": 99}]},
        **packing,
    )
    assert_read_as("panel.sav", plain)


def test_a_folder_has_its_partition_columns(plain, assert_read_as, tmp_path):
    plain["shop"] = plain["shop"].replace("s0", "s/0 & co")
    dd.from_pandas(plain, 2).to_parquet(tmp_path / "parts", partition_on="shop", write_index=False)
    assert_read_as("parts", plain)


def test_parquet_keeps_the_types_of_its_arrow_schema(plain, assert_read_as, mtrl, tmp_path):
    typed = plain.assign(day=plain["day"].dt.to_period("M"), wait=pd.to_timedelta(plain.index, "h"))
    typed.to_parquet(tmp_path / "typed.parquet")
    assert_read_as("typed.parquet", typed)

    columns = {name: plain[name].tolist() for name in ["shop", "dose", "y"]}
    polars = pl.DataFrame(columns, schema_overrides={"dose": pl.Enum(DOSES)})
    polars.reverse().write_parquet(tmp_path / "enum.parquet")
    assert features(mtrl, "enum.parquet") == [f"dose={dose}" for dose in DOSES]


def test_a_sheets_times_of_day_are_those_of_text(plain, assert_read_as, tmp_path):
    import xlsxwriter

    plain = plain[["shop", "y"]].assign(at=[datetime.time(i % 24, 30) for i in plain.index])
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "hh:mm"}) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([list(plain), *plain.to_numpy().tolist()]):
            sheet.write_row(i, 0, row)
    assert_read_as("book.xlsx", plain)


def test_a_formula_that_was_never_computed_is_refused(plain, mtrl, tmp_path):
    sums = plain.assign(x1=[f"=1+{i}" for i in plain.index])
    sums.to_excel(tmp_path / "book.xlsx", index=False, engine="xlsxwriter")
    with pytest.raises(AssertionError, match=r"`x1`.*formula"):
        mtrl(f"fit book.xlsx {FIT}")


def test_an_output_is_what_its_name_says(plain, mtrl, tmp_path):
    plain.to_csv(tmp_path / "plain.csv", index=False)
    mtrl(f"fit plain.csv {FIT}")
    text = mtrl("predict model.json plain.csv --keep dose")
    for ending in ("csv.gz", "csv.zst", "parquet"):
        mtrl(f"predict model.json plain.csv --keep dose -o out.{ending}")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == text
    assert pa.input_stream(tmp_path / "out.csv.zst", compression="zstd").read().decode() == text
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), table(text))

    for line in ("predict model.json plain.csv -o p.xlsx", "fit plain.csv -o m.json.gz"):
        with pytest.raises(AssertionError, match="is not written as"):
            mtrl(line)
        assert not (tmp_path / line.split()[-1]).exists()


def test_a_space_inside_a_name_is_covered_by_the_checksum(plain, mtrl, tmp_path):
    plain.replace({"shop": {"s1": "s 1"}}).to_csv(tmp_path / "plain.csv", index=False)
    mtrl(f"fit plain.csv {FIT}")
    path = tmp_path / "model.json"
    path.write_text(path.read_text().replace('"s 1"', '"s1"'))
    with pytest.raises(AssertionError, match=r"checksum|edited|changed"):
        mtrl("inspect model.json")
