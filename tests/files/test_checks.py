"""Files that read two ways: the reading is checked, and one that fails is refused with the cause."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from groundswell import InputError
from groundswell.files import describe_source, read_series, read_table

VALUES = np.random.default_rng(3).normal(20, 3, 20_000).round(1)


def rows(header, times, values=VALUES, mark=","):
    return "".join([f"{header}\n", *(f"{t}{mark}{v}\n" for t, v in zip(times, values, strict=False))])


@pytest.mark.parametrize("code", [-1, "-1", -1.0, "-1,0"])
def test_a_missing_code_matches_by_its_value(read, code):
    series = read(rows("year,v", range(1950, 1960), ["-1.00", "-1", *VALUES]), missing=code)
    assert series.isna().tolist() == [True] * 2 + [False] * 8


@pytest.mark.parametrize(("change", "expected"), [("-0,11%", 119_380), ("-0.11%", 119.38)])
def test_the_other_columns_tell_the_decimal_mark(read, change, expected):
    text = rows(
        "day,index,change", [f"2020-01-{day},119.38{day - 10}" for day in range(10, 19)], [f'"{change}"'] * 9
    )
    assert read(text, column="index").iloc[0] == expected


@pytest.mark.parametrize(
    ("header", "times", "spelling"),
    [
        ("date", pd.date_range("1921-01-01", periods=1230, freq="MS"), "%m/%d/%y"),
        ("date", pd.date_range("1921-01-01", periods=1230, freq="MS"), "%b-%y"),
        ("date", pd.bdate_range("1998-06-01", periods=900), "%y%m%d"),
        ("date", pd.bdate_range("2011-01-03", periods=400), "%y%m%d"),
        ("date", pd.date_range("2019-11-01", periods=500), "%Y%j"),
        ("period", pd.date_range("2014-12-29", periods=200, freq="7D"), "%G%V"),
        ("week", pd.date_range("2019-12-30", periods=9, freq="7D"), "%G%V"),
        ("year,week", pd.date_range("2014-12-29", periods=200, freq="7D"), "%G,%V"),
        ("period", pd.period_range("1991Q1", periods=30, freq="Q"), "%Y0%q"),
        ("period", pd.period_range("1991Q1", periods=30, freq="Q"), "%Y%q"),
        ("period", pd.period_range("2001-01", periods=30, freq="M"), "%Y%m"),
        ("period", pd.period_range("2001-12", periods=9, freq="12M"), "%Y%m"),
        ("month", pd.to_datetime([f"{y}-0{m}" for y in range(2001, 2009) for m in range(1, 5)]), "%Y%m"),
    ],
)
@pytest.mark.parametrize("direction", [1, -1])
def test_regular_times_come_out_regular(read, header, times, spelling, direction):
    cells = times.strftime(spelling.replace("%m/%d", "%m/15"))
    series = read(rows(f"{header},v", cells[::direction], VALUES[: len(times)][::direction]))
    expected = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    assert list(series.index) == list(expected + pd.Timedelta(days=14 * ("/" in spelling)))
    assert series.tolist() == VALUES[: len(times)].tolist()


@pytest.mark.parametrize("spelling", ["{}/{:02}", "{}-{:02}", "{}-20{:02}"])
def test_a_season_stands_at_its_first_year(read, spelling):
    seasons = [spelling.format(year, year - 1999) for year in range(2000, 2011)]
    assert read(rows("winter,snow", seasons)).index.tolist() == [*range(2000, 2011)]


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("calibrated date (yr BP)", range(3000, 40_000, 100)),
        ("radiocarbon date", range(3000, 12_000, 100)),
        ("Julian date", range(44_000, 44_200)),
        ("date", range(59_000, 59_200)),
        ("time (years)", range(2 * 10**8, 4 * 10**8, 10**6)),
        ("t", range(100_101, 100_400)),
    ],
)
def test_numbers_on_another_scale_stay_numbers(read, header, times):
    assert read(rows(f"{header},v", times)).index.tolist() == [*times]


def test_stacked_tables_are_refused_and_overlapping_copies_are_not(read):
    first = rows("year,v", range(1900, 1960))
    with pytest.raises(InputError, match=r"Line 63 has '1940' .* start again"):
        read(first + rows("year,v", range(1940, 1960), VALUES + 1))
    assert read(first + rows("year,v", range(1940, 1970), VALUES[40:])).index.nunique() == 70
    clock_change = pd.date_range("2021-10-30", periods=300, freq="15min", tz="Europe/Rome").tz_localize(None)
    assert len(read(rows("time,v", clock_change))) == 300


@pytest.mark.parametrize(
    ("header", "months", "others"),
    [
        ("period", "{}-{:02}", ["{}-Q1", "{}-Q2", "{}"]),
        ("period", "{}{:02}", ["{}13"]),
        ("year,period", "{},M{:02}", ["{},M13", "{},S01"]),
        ("year,month", "{},{}", ["{},13"]),
        ("year,month", "{},{}", ["{},Annual"]),
    ],
)
def test_only_the_finest_periods_are_kept(read, header, months, others):
    years = range(2001, 2021)
    times = [cell.format(year, at) for year in years for at, cell in enumerate([months] * 12 + others, 1)]
    series = read(rows(f"{header},v", times))
    assert list(series.index) == list(pd.date_range("2001", periods=240, freq="MS"))
    assert series.iloc[12] == VALUES[12 + len(others)]
    assert f"out {20 * len(others)} rows for longer periods" in describe_source(series.attrs["source"])


def test_a_sentence_with_as_many_words_as_columns_is_no_header(read):
    body = rows("", range(1900, 1930), mark=" 1 2 3 ")
    assert read("Values are from the gauge\n" + body, column=5).name == "column 5"
    assert read("Note: depth in whole metres\n\nage a b c depth" + body, column="depth").iloc[0] == VALUES[0]


@pytest.mark.parametrize("mark", ["T", "trace", "<0.1", "BDL", "below detection", "<LOQ"])
def test_a_value_too_small_to_measure_is_not_dropped_unasked(read, mark):
    text = rows("year,v", range(1900, 1940), [1.5, mark, 0.3, 0] * 10)
    with pytest.raises(InputError, match="too small or too large to measure"):
        read(text)
    assert read(text, missing=mark).count() == 30


@pytest.mark.parametrize(
    "zone", ["Europe/Madrid", "America/Denver", "Australia/Sydney", "Asia/Kolkata", "UTC"]
)
@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S%z", "%d.%m.%Y %H:%M %z", "%Y-%m-%d,%H:%M%z"])
def test_offsets_keep_the_instants_and_the_local_clock(read, zone, spelling):
    hours = pd.date_range("2021-01-13", periods=3000, freq="5h", tz=zone)
    index = read(rows("date,time,v" if "," in spelling else "time,v", hours.strftime(spelling))).index
    assert (index == hours).all()
    assert list(index.tz_localize(None)) == list(hours.tz_localize(None))


def test_offsets_that_no_zone_has_give_utc(read):
    times = [f"2021-01-{day}T12:00+0{day % 3}:00" for day in range(10, 20)]
    assert str(read(rows("time,v", times)).index.tz) == "UTC"


@pytest.mark.parametrize(("index", "first"), [(range(1871, 1901), 1871), (range(60, 0, -2), 1)])
def test_an_unnamed_parquet_index_is_the_time_if_it_holds_years(tmp_path, index, first):
    pd.DataFrame({"v": VALUES[:30]}, index).to_parquet(tmp_path / "data.parquet")
    assert read_series(tmp_path / "data.parquet").index[0] == first


def test_a_workbook_may_count_its_days_from_1904(read):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in [("Date", "v"), *zip(range(42_369, 42_379), VALUES, strict=False)]:
        book.active.append(row)
    book.save(buffer := io.BytesIO())
    assert read(buffer.getvalue()).index[0] == pd.Timestamp("2020-01-01")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Цена рубля", "cp1251"), ("気温の平均", "shift_jis"), ("收盘价", "gbk"), ("µg/m³", "cp1252")],
)
def test_a_header_keeps_its_letters(read, name, encoding):
    assert read(rows(f"t,{name}", range(5000)).encode(encoding)).name == name


def test_an_encoding_may_be_named_and_nothing_is_replaced(read):
    text = rows("t,Zamknięcie", range(50))
    assert read(text.encode("cp1250"), encoding="cp1250").name == "Zamknięcie"
    assert read(text.encode("utf-16-le"), encoding="utf-16-le").name == "Zamknięcie"
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(InputError, match=f"cannot be read as {encoding}"):
            read(text.encode("cp1250"), encoding=encoding)


def test_what_a_message_suggests_works(write):
    times = [f"{land},{item},{year}" for land in "AB" for item in "xy" for year in range(2000, 2010)]
    path = write(rows("land,item,year,v", times))
    with pytest.raises(InputError, match="by='land,item'"):
        read_series(path)
    assert [*read_table(path, by="land,item")] == ["A x", "A y", "B x", "B y"]


DAYS, MONTHS = pd.date_range("2020", periods=500), pd.date_range("2011", periods=140, freq="MS")
WATER_YEARS = [f"{year},{month % 12 + 1}" for year in range(1990, 2000) for month in range(9, 21)]


@pytest.mark.parametrize(
    ("header", "times", "cause"),
    [
        *(("date", DAYS.strftime(form), "uneven if sorted") for form in ("%d%m%Y", "%m%d%y", "%d%m%y")),
        ("year", [f"{year % 100:02}" for year in range(1980, 2020)], "uneven if sorted"),
        ("date", MONTHS.strftime("%y%m"), "jump as each year starts"),
        ("date", MONTHS.strftime("%m.%d.%Y"), "seem swapped"),
        ("date", MONTHS.strftime("%Y-%d-%m"), "seem swapped"),
        ("time", pd.date_range("2020", periods=99, freq="h").strftime("%Y-%m-%d %I:%M"), "start again"),
        ("year,month", WATER_YEARS, "does not start in January"),
    ],
)
def test_a_regular_file_that_would_come_out_irregular_is_refused(read, header, times, cause):
    with pytest.raises(InputError, match=cause):
        read(rows(f"{header},v", times))


def test_a_grid_of_water_years_is_refused(read):
    header = "year,Oct,Nov,Dec,Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep"
    with pytest.raises(InputError, match="does not start in January"):
        read(rows(header, range(1990, 2000), mark=",1" * 11 + ","))


@pytest.mark.parametrize("key", [lambda t: t.month, lambda t: -t.year, lambda t: f"{t.month}/{t.year}"])
def test_rows_in_another_order_are_only_sorted(read, key):
    assert list(read(rows("date,v", [month.date() for month in sorted(MONTHS, key=key)])).index) == list(
        MONTHS
    )


def test_a_year_and_its_quarter_may_be_parted_by_a_point(read):
    series = read(rows("time,v", [f"{year}.{quarter}" for year in range(1990, 1995) for quarter in "1234"]))
    assert list(series.index) == list(pd.date_range("1990", periods=20, freq="QS"))


def test_a_dash_for_a_unit_is_no_row(read):
    assert len(read(rows("year,v\n,-", range(1900, 1910)))) == 10
