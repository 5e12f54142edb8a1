"""Encodings, compression, workbooks, Parquet, standard input and the limits of size."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from groundswell.files import formats, read_series
from groundswell.support.errors import InputError

TEXT = "date,x\n2020-01-01,1.5\n2020-01-02,2.5\n"
SERIES = pd.Series(
    np.random.default_rng(1).normal(size=8).round(12), pd.date_range("2020-01-01", periods=8), name="x"
)


def zipped(data, names=("data.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Größe °C", "Price €", "Débit (m³/s)"])
def test_encodings(read, encoding, name):
    series = read(f"date;{name}\r\n2020-01-01;1\xa0234,5\r\n2020-01-02;2,5\r\n".encode(encoding))
    assert (series.name, series.tolist()) == (name, [1234.5, 2.5])


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zipped])
def test_compression(read, compress, monkeypatch):
    assert read(compress(TEXT.encode())).tolist() == [1.5, 2.5]
    with pytest.raises(InputError, match="damaged"):
        read(compress(TEXT.encode())[:-9])
    monkeypatch.setattr(formats, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="limit of 1,000 bytes"):
        read(compress(TEXT.encode() * 100))


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit"):
        read_series(tmp_path / "huge.csv")


def test_what_is_not_one_local_file_is_refused(read, tmp_path):
    for path, message in [
        (tmp_path / "no.csv", "No such file"),
        (tmp_path, "Cannot read"),
        (3, "by its path"),
    ]:
        with pytest.raises(InputError, match=message):
            read_series(path)
    with pytest.raises(InputError, match="only local files"):
        read_series((tmp_path / "no.csv").as_uri())
    with pytest.raises(InputError, match=r"'a\.csv', 'b\.csv'"):
        read(zipped(TEXT, ["a.csv", "b.csv"]))
    with pytest.raises(InputError):
        read(np.random.default_rng(0).bytes(5000))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    series = read_series("-")
    assert (series.tolist(), series.attrs["source"]["file"]) == ([1.5, 2.5], "standard input")


def test_the_data_sheet_is_found_or_asked_for(read):
    rows = [[], [None, "Title"], [None, "date", "x"], *([None, *row] for row in SERIES.items())]
    notes = [["Read me"], ["Version", 2], ["Rows", 8]]
    series = read(workbook(Notes=notes, Daily=rows))
    assert (series.to_dict(), series.attrs["source"]["sheet"]) == (SERIES.to_dict(), "Daily")
    both = workbook(A=rows, B=rows[:-1])
    with pytest.raises(InputError, match="sheet= from 'A', 'B'"):
        read(both)
    assert len(read(both, sheet="B")) == len(read(both, sheet=3)) == 7


def test_numbers_in_a_workbook_do_not_depend_on_the_decimal_mark(read):
    assert read(workbook(A=[["x"], [1.234], ["2,5"], [3.456]]), decimal=",").tolist() == [1.234, 2.5, 3.456]


def test_a_stray_cell_in_a_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD100000"] = 1
    book.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="XFD100000"):
        read(buffer.getvalue())


@pytest.mark.parametrize(
    "index",
    [
        SERIES.index,
        SERIES.index.tz_localize("Asia/Tokyo").rename("when"),
        pd.Index(SERIES.index.date, name="day"),
        pd.period_range("2020-01", periods=8, freq="M"),
        pd.RangeIndex(1990, 1998, name="year"),
    ],
)
def test_parquet(read, index):
    series = read(SERIES.set_axis(index).to_frame().assign(note="a").to_parquet())
    expected = index.to_timestamp() if isinstance(index, pd.PeriodIndex) else index
    assert list(series.index) == list(pd.to_datetime(expected) if index.dtype == object else expected)
    assert series.tolist() == SERIES.tolist()


@pytest.mark.parametrize("dtype", ["Int64", "float32", "Float64", "string"])
def test_parquet_types(read, dtype):
    np.testing.assert_array_equal(
        read(pd.DataFrame({"x": [1, None, 7]}, dtype=dtype).to_parquet()), [1, np.nan, 7]
    )


@pytest.mark.parametrize(("name", "rows"), [("wti", 8611), ("co2", 2284), ("nile", 100)])
def test_the_examples(name, rows):
    path = Path(__file__).parents[2] / "examples" / f"{name}.csv"
    series = read_series(path)
    assert len(series) == rows
    np.testing.assert_array_equal(series, pd.read_csv(path).iloc[:, 1])


def test_importing_the_readers_leaves_pandas_and_arrow_alone():
    code = "import sys, groundswell.files; sys.exit('pandas' in sys.modules or 'pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
