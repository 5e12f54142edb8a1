"""Numbers, missing values and times, in their many spellings."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundswell.files import describe_source, read_series
from groundswell.files.numbers import _CODES
from groundswell.support.errors import InputError

NAN = np.nan


def dated(cells, delimiter=";"):
    days = pd.date_range("2020-01-01", periods=len(cells)).strftime("%Y-%m-%d")
    return "".join(
        f'{day}{delimiter}"{cell}"\n' for day, cell in zip(["date", *days], ["x", *cells], strict=True)
    )


def timed(times, header="date"):
    return f"{header};x\n" + "".join(f"{time};{row**2}.5\n" for row, time in enumerate(times))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "12", "1.234"], [1234.5, 12, 1234]),
        (["1\xa0234,5", "1 234", "0,125"], [1234.5, 1234, 0.125]),
        (["1'234.5", "12,34,567.5", ".5"], [1234.5, 1234567.5, 0.5]),
        (["$1,234.50", "-$3.25", "$-4", "($5.50)", "US$ 6"], [1234.5, -3.25, -4, -5.5, 6]),
        (["1.234,5 €", "-3,25 €"], [1234.5, -3.25]),
        (["(1.5)", "2.5-", "−3.5", "+4.5", "1.5e-3"], [-1.5, -2.5, -3.5, 4.5, 0.0015]),
        (["1.5%", "-0.25%", "0", "(2%)"], [1.5, -0.25, 0, -2]),
        (["1.5K", "2.25M", "1.1B", "7"], [1500, 2.25e6, 1.1e9, 7]),
        (["12.5*", "13.5#", "---"], [12.5, 13.5, NAN]),
        (["1,5E-03", "-2,5E+02"], [0.0015, -250]),
        (["1.5", "NA", "#N/A", "..", "null", "", "NaN", "2"], [1.5, *[NAN] * 6, 2]),
        (["1.5", "Ice", "Ice", "2"], [1.5, NAN, NAN, 2]),
        (["315.7", "-99.99", "407.9"], [315.7, NAN, 407.9]),
        (["46", "-999", "22100", "-9999"], [46, NAN, 22100, NAN]),
        (["-0.5", "0.7", "-9.99", "99.99", "0.1"], [-0.5, 0.7, NAN, NAN, 0.1]),
        (["1013.2", "9999.9", "999.9"], [1013.2, NAN, 999.9]),
        (["18.3", "-36.98", "10.01"], [18.3, -36.98, 10.01]),
        (["-80.5", "-99.99", "120", "30"], [-80.5, -99.99, 120, 30]),
        (["79.5", "89.5", "99.99"], [79.5, 89.5, 99.99]),
        (["45.5", "-9.99", "80", "12"], [45.5, -9.99, 80, 12]),
    ],
)
def test_numbers(read, cells, values):
    series = read(dated(cells))
    np.testing.assert_array_equal(series, values)
    assert series.attrs["source"]["missing"] == np.isnan(values).sum()


@pytest.mark.parametrize(("mark", "delimiter"), [(",", ","), (",", ";"), (".", ";")])
def test_an_open_decimal_mark_is_asked_for(read, mark, delimiter):
    text = dated([f"1{mark}234", f"12{mark}500", "987"], delimiter)
    with pytest.raises(InputError, match=r"Line 2 .*decimal='\.' or decimal=','"):
        read(text)
    assert read(text, decimal=mark).tolist() == [1.234, 12.5, 987]
    assert read(text, decimal=",."[mark == ","]).tolist() == [1234, 12500, 987]


def test_another_column_settles_the_decimal_mark(read):
    assert read("t;x;y\n1;1.234;0,5\n2;2.345;0,75\n", column="x").tolist() == [1234, 2345]


def test_one_stray_comma_does_not_turn_points_into_thousands(read):
    with pytest.raises(InputError, match="'2,5'"):
        read(dated(["1.234", "2,5", "2.345", "3.456"], ","))


def test_missing_names_marks_and_codes_and_the_source_reports_them(read):
    series = read(dated(["1.5", "gone", "-1.0", "", "-9999", "2.5"]) + "Source: us\n", missing=["gone", -1])
    np.testing.assert_array_equal(series, [1.5, NAN, NAN, NAN, NAN, 2.5])
    assert describe_source(series.attrs["source"]) == (
        "Read 'x' from 'data.csv': 6 rows from 2020-01-01 to 2020-01-06 (time in 'date'). "
        "4 values missing (1 'gone', 1 '-1.0', 1 empty, 1 '-9999'); skipped 1 line below the table."
    )


# A code such as 9999999 far from the rest is missing by design, which other tests cover.
NOT_CODES = st.floats(-1e300, 1e300).filter(
    lambda value: not np.isclose(value, _CODES, rtol=1e-7, atol=0).any()
)


@given(st.lists(NOT_CODES, min_size=2, max_size=30), st.sampled_from(".,"), st.randoms())
def test_floats_return_exactly_whatever_the_order_of_rows(tmp_path_factory, values, mark, random):
    header, *lines = dated([f"{value:.17e}".replace(".", mark) for value in values]).splitlines()
    random.shuffle(lines)
    path = tmp_path_factory.mktemp("floats") / "data.csv"
    path.write_text("\n".join([header, *lines]))
    assert read_series(path).tolist() == values


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y"),
        *("%m/%d/%y", "%d.%m.%y", "%y-%m-%d", "%d %b %y", "%d-%b-%Y", "%d%b%Y", "%b %d, %Y", "%A, %B %d, %Y"),
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p"])
def test_dates(read, form, clock):
    times = pd.date_range("2019-12-20", periods=40, freq="1507min" if clock else "D")
    assert list(read(timed(times.strftime(form + clock))).index) == list(times)


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        *(
            (cells.split("|"), ["2019-10", "2020-01"])
            for cells in (
                *(
                    "2019Q4|2020Q1",
                    "2019-Q4|2020-Q1",
                    "Q4 2019|Q1 2020",
                    "2019M10|2020M01",
                    "2019-10|2020-01",
                ),
                *(
                    "201910|202001",
                    "Oct 2019|Jan 2020",
                    "2019 OCT|2020 JAN",
                    "Oct-19|Jan-20",
                    "10/2019|1/2020",
                ),
                "10.2019|01.2020",
            )
        ),
        (["2020年1月15日", "2020年1月16日"], ["2020-01-15", "2020-01-16"]),
        (["March 2nd, 2020", "March 3rd, 2020"], ["2020-03-02", "2020-03-03"]),
        (["20200101 170000", "20200101 170100"], ["2020-01-01 17:00", "2020-01-01 17:01"]),
        (["13.01.2020 01:00 - 13.01.2020 02:00"], ["2020-01-13 01:00"]),
        (["2020-W01", "2020-W02"], ["2019-12-30", "2020-01-06"]),
        (["02 Jan 65", "03 Sept 99", "04 Jan 05"], ["1965-01-02", "1999-09-03", "2005-01-04"]),
        (["1659-01-01", "1659-01-02"], ["1659-01-01", "1659-01-02"]),
        ([43831, 43832.5], ["2020-01-01", "2020-01-02 12:00"]),
        *(
            ([1577836800 * unit, 1577840400 * unit], ["2020-01-01", "2020-01-01 01:00"])
            for unit in (1, 10**3, 10**9)
        ),
        ([2020010100, 2020010101], ["2020-01-01", "2020-01-01 01:00"]),
        ([202001010030, 202001010100], ["2020-01-01 00:30", "2020-01-01 01:00"]),
        (["2020-01-01 23:00", "2020-01-01 24:00"], ["2020-01-01 23:00", "2020-01-02"]),
        (["2020-03-06 00:00:00-05:00", "2020-03-09 00:00:00-04:00"], ["2020-03-06", "2020-03-09"]),
        (["2020-10-25T02:00+02:00", "2020-10-25T02:00+01:00"], ["2020-10-25 00:00Z", "2020-10-25 01:00Z"]),
        (["25.10.2020 02:00 +0200", "25.10.2020 02:00 +0100"], ["2020-10-25 00:00Z", "2020-10-25 01:00Z"]),
        (["2020-01-01 10:00:00 UTC", "2020-01-01 11:00:00 UTC"], ["2020-01-01 10:00Z", "2020-01-01 11:00Z"]),
        (
            ["2020-01-01 10:00:00.123456789", "2020-01-01 11:00"],
            ["2020-01-01 10:00:00.123456", "2020-01-01 11:00"],
        ),
        (
            [f"1871.{month:02}".rstrip("0") for month in range(1, 13)],
            [f"1871-{month}" for month in range(1, 13)],
        ),
    ],
)
def test_other_times(read, cells, times):
    assert list(read(timed(cells)).index) == list(map(pd.Timestamp, times))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Date;Time", ["13/01/2020;09:30", "13/01/2020;10:00"]),
        ("Date;Time", ["20200113;93000", "20200113;100000"]),
        ("year;month;day;hour;minute", ["2020;1;13;9;30", "2020;1;13;10;0"]),
        ("#YY;MM;DD;hh;mm", ["2020;01;13;09;30", "2020;01;13;10;00"]),
    ],
)
def test_a_time_in_several_columns(read, header, cells):
    times = [pd.Timestamp("2020-01-13 09:30"), pd.Timestamp("2020-01-13 10:00")]
    assert list(read(timed(cells, header)).index) == times
    assert list(read(timed(cells, header), time=list(range(1, header.count(";") + 2))).index) == times


def test_an_open_order_of_day_and_month_is_asked_for(read):
    text = timed(["01/01/2024", "01/02/2024", "01/03/2024"])
    with pytest.raises(InputError, match=r"Line 3 has '01/02/2024'.*dayfirst=True or dayfirst=False"):
        read(text)
    assert read(text, dayfirst=True).index[-1] == pd.Timestamp("2024-03-01")
    assert read(text, dayfirst=False).index[-1] == pd.Timestamp("2024-01-03")


@pytest.mark.parametrize(
    "cells",
    [
        ["13/01/2024", "14/01/2024", "01/15/2024"],
        [*range(20200101, 20200110), 2020011],
        [*range(20200101, 20200110), 20200231],
        [*range(1577836800, 1577836900, 10), 157783690],
        ["2020-01-01 10:00Z", "2020-01-01 11:00Z", "2020-01-01 12:00"],
        ["2020-01-01 10:00", "2020-01-01 11:00", "2020-01-01 25:00"],
        ["13 Jan 2020", "13 Feb 2020", "13 Mär 2020"],
        [*range(1990, 2000), 200],
    ],
)
def test_a_time_unlike_the_others_is_refused(read, cells):
    with pytest.raises(InputError, match=f"Line {len(cells) + 1} has '{cells[-1]}'"):
        read(timed(cells))


@pytest.mark.parametrize(
    "cells", [["Jan 13", "Jan 14"], ["Tue Jan 14 10:00:00 2020", "Mon Jan 13 10:00:00 2020"]]
)
def test_times_that_cannot_be_read_do_not_leave_the_rows_in_file_order(read, cells):
    with pytest.raises(InputError, match="time='none' if the rows are one series"):
        read(timed(cells, "when").replace(";", ","))


def test_time_none_keeps_the_order_of_the_rows(read):
    series = read(timed(["2020-01-15", "2020-01-14"]), time="none")
    assert series.to_dict() == {1: 0.5, 2: 1.5}


def test_a_repeated_hour_is_kept_in_order_when_the_newest_comes_first(read):
    hours = [("04", "CET", 5), ("03", "CET", 4), ("02", "CET", 3.5), ("02", "CEST", 2), ("01", "CEST", 1)]
    series = read("time,zone,x\n" + "".join(f"2020-10-25 {h}:00,{zone},{x}\n" for h, zone, x in hours))
    assert series.tolist() == [1, 2, 3.5, 4, 5]
    assert "reversed; kept 1 row whose time repeats" in describe_source(series.attrs["source"])
