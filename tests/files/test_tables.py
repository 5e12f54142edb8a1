"""Many series from one file."""

import pickle

import pandas as pd
import pytest

from groundswell.files import describe_source, read_series, read_table
from groundswell.support.errors import InputError

WIDE = "date,a,b,c,note,\n2020-01-03,3,1x,,p,\n2020-01-02,2.5,6,,q,\n2020-01-01,1,5,,r,\n"
LONG = "date,ticker,open,close\n" + "".join(
    f"2020-01-0{day},{ticker},{day * day}.25,{base + day * day}.5\n"
    for day in (1, 2, 3)
    for ticker, base in (("A", 10), ("NA", 20))
)


def test_a_bad_column_costs_only_its_own_entry(write):
    table = pickle.loads(pickle.dumps(read_table(write(WIDE))))
    assert list(table) == ["a", "b", "c"]
    pd.testing.assert_series_equal(table["a"], read_series(write(WIDE), column="a"))
    assert table["a"].tolist() == [1, 2.5, 3]
    assert "Line 2 has '1x'" in str(table["b"])
    assert "are missing" in str(table["c"])
    assert list(read_table(write(WIDE), columns=[3, "a"])) == ["b", "a"]


@pytest.mark.parametrize("text", [LONG, LONG.replace(",A,", ",101,").replace(",NA,", ",202,")])
@pytest.mark.parametrize("reader", [read_series, read_table])
def test_a_long_table_is_not_one_series(write, reader, text):
    with pytest.raises(InputError, match="by='ticker'"):
        reader(write(text))


def test_groups(write):
    table = read_table(write(LONG), by="ticker")
    assert {key: series.tolist() for key, series in table.items()} == {
        "A": [11.5, 14.5, 19.5],
        "NA": [21.5, 24.5, 29.5],
    }
    assert list(table["A"].index) == list(pd.date_range("2020-01-01", periods=3))
    assert describe_source(table["A"].attrs["source"]).startswith("Read 'close' for 'A'")
    both = read_table(write(LONG), by=2, columns=["open", "close"])
    assert list(both) == ["A open", "NA open", "A close", "NA close"]


def test_a_bad_cell_costs_only_its_own_group(write):
    table = read_table(write(LONG.replace("24.5", "2?.5").replace("14.5", "")), by="ticker")
    assert table["A"].attrs["source"]["marks"] == {"": 1}
    assert "Line 5 has '2?.5'" in str(table["NA"])


def test_groups_that_need_a_second_column_are_refused(write):
    rows = (
        f"{year},{land},{item},{year % 7}.5\n"
        for year in (2018, 2019, 2020)
        for land in "AB"
        for item in "xy"
    )
    path = write("year,land,item,value\n" + "".join(rows))
    with pytest.raises(InputError, match="by='land,item'"):
        read_table(path, by="land")
    assert list(read_table(path, by=["land", "item"])) == ["A x", "A y", "B x", "B y"]


def test_a_row_for_each_country(write):
    path = write("Country,Code,2017,2018,2019,2020\nChad,TCD,1,5,2,4\nPeru,PER,..,7,9,8\n")
    assert read_table(path)["Chad"].to_dict() == {2017: 1, 2018: 5, 2019: 2, 2020: 4}
    assert read_series(path, column="Peru").dropna().to_dict() == {2018: 7, 2019: 9, 2020: 8}
