"""A DataArray gives the answers of the same pandas Series, under its own labels."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from samples import prices, warming

import groundswell as gs


def labelled(series):
    coords = {"time": series.index.to_numpy(), "lat": 52.5}
    return xr.DataArray(series.to_numpy(), coords, "time", "tas", {"units": "K"})


@given(st.integers(0, 1000))
def test_results_come_back_on_the_callers_rows(seed):
    series = warming().sample(frac=0.9, random_state=seed).rename_axis("time")
    array = labelled(series)
    ours, theirs = gs.trend(array, noise="ar(1)"), gs.trend(series, noise="ar(1)")
    xr.testing.assert_identical(ours.values, array.copy(data=theirs.values))
    xr.testing.assert_identical(ours.noise.residuals, array.copy(data=theirs.noise.residuals))
    for table in (lambda t: t.to_frame(), lambda t: t.slope().to_frame(), lambda t: t.noise.to_frame()):
        pd.testing.assert_frame_equal(table(ours), table(theirs))


def test_attributes_stay_only_where_they_are_true():
    array = labelled(warming()).assign_attrs(valid_range=[5, 20])
    array.encoding["dtype"] = "int16"
    trend, logged = gs.trend(array), gs.analyze(array, transform="log")
    assert (trend.residuals.attrs, trend.residuals.encoding) == ({"units": "K"}, {})
    slope = trend.slope()
    for other in (slope.values, slope.band().low, trend.noise.standardized_residuals, logged.trend.values):
        assert other.attrs == {}
        assert other.name != "tas"
        assert other.indexes["time"].equals(array.indexes["time"])


def test_a_result_shares_nothing_with_the_caller():
    array = labelled(warming())
    trend = gs.trend(array)
    before = trend.values.copy()
    for changed in (array, trend.values):
        changed.attrs["units"] = "F"
        changed["lat"].values[...] = 0
    trend.values[:] = 0
    xr.testing.assert_identical(trend.values, before)


def test_an_analysis_of_changes_tabulates_plots_and_pickles(tmp_path):
    array, expected = labelled(prices()), gs.analyze(prices())
    analysis = pickle.loads(pickle.dumps(gs.analyze(array.to_dataset())))
    assert analysis.distribution().summary().title.startswith("Distribution of log return of tas")
    assert_array_equal(analysis.fit.volatility["time"], array["time"][1:])
    assert_array_equal(analysis.to_frame().reset_index(), expected.to_frame().reset_index())
    assert_array_equal(analysis.plot().lines[0].get_xdata(), array["time"][1:])
    plt.close("all")
    assert "<h1>tas</h1>" in analysis.report(tmp_path / "report.html").read_text(encoding="utf-8")


def test_answers_take_the_labels_of_the_points_asked():
    array = labelled(warming())
    trend = gs.trend(array)
    xr.testing.assert_allclose(trend.predict(array["time"][5:8]), trend.values[5:8])
    assert trend.predict(array["time"][5]) == pytest.approx(trend.values[5].item())
    law, grid = gs.density(trend.residuals), xr.DataArray([[0.0, 0.1], [0.2, 0.3]], {"y": [1, 2]}, ("y", "x"))
    xr.testing.assert_identical(law.cdf(grid), grid.copy(data=law.cdf(grid.to_numpy())))


def test_a_fit_is_extended_along_the_time():
    array = labelled(warming())
    fit = gs.fit(array[:500], "ar(1)")
    xr.testing.assert_identical(fit.extend(array[500:]).volatility["time"], array["time"])
    assert type(fit.extend([12.0]).volatility) is np.ndarray
    with pytest.raises(gs.InputError, match="must come after"):
        fit.extend(array[400:])


@pytest.mark.parametrize(
    ("dims", "coords", "periods"),
    [
        (["year"], {"year": 1970 + np.arange(600) / 12}, ("year",)),
        (["row"], {"row": np.arange(600), "time": ("row", warming().index)}, ("year",)),
        (["time", "lat"], {"time": warming().index.to_numpy(), "lat": [52.5]}, ("year",)),
        (["row"], {}, ()),
    ],
)
def test_the_time_is_found(dims, coords, periods):
    values = warming().to_numpy().reshape(600, *[1] * (len(dims) - 1))
    trend = gs.trend(xr.DataArray(values, coords, dims))
    assert (trend.periods, trend.values.dims, len(trend.to_frame())) == (periods, (dims[0],), 600)


@pytest.mark.parametrize("calendar", ["noleap", "360_day", "julian"])
def test_months_of_a_model_calendar_are_months(calendar):
    pytest.importorskip("cftime")
    time = xr.date_range("0001-01-01", periods=600, freq="MS", calendar=calendar, use_cftime=True)
    array = xr.DataArray(warming().to_numpy(), {"time": time})
    trend = gs.trend(array)
    assert_allclose(trend.values, gs.trend(warming()).values)
    assert trend.values.indexes["time"].equals(time)
    assert trend.to_frame().index.equals(time)
    assert trend.predict(time[7]) == pytest.approx(trend.values[7].item())
    ax = trend.plot()
    ax.figure.canvas.draw()
    assert_allclose(ax.lines[0].get_xdata(), 1 + np.arange(600) / 12, atol=0.01)
    plt.close("all")


@pytest.mark.parametrize(("calendar", "days"), [("360_day", 360), ("noleap", 365), ("all_leap", 366)])
def test_a_climate_model_s_year_is_a_year_whatever_its_days(calendar, days):
    pytest.importorskip("cftime")
    time = xr.date_range("2001-01-01", periods=12 * days, calendar=calendar, use_cftime=True)
    years = np.arange(len(time)) / days
    noise = np.random.default_rng(0).normal(0, 0.1, len(time))
    fit = gs.trend(xr.DataArray(0.5 * years + 3 * np.sin(2 * np.pi * years) + noise, {"time": time}))
    assert fit.periods == ("year",)
    assert fit.rate(per="year").value == pytest.approx(0.5, rel=0.005)
    assert float(fit.residuals.std()) < 0.105
    assert fit.values.indexes["time"].equals(time)


def test_stacked_dimensions_only_label_the_rows():
    table = xr.DataArray(warming().to_numpy().reshape(50, 12), {"year": range(50), "month": range(12)})
    stacked = table.stack(row=("year", "month"))
    assert gs.trend(stacked).values.unstack().shape == (50, 12)
    assert gs.analyze(stacked, transform="diff").to_frame().index.equals(stacked.indexes["row"][1:])


def test_a_field_is_not_one_series():
    field = xr.DataArray(np.ones((30, 2)), dims=("time", "lat"))
    with pytest.raises(gs.InputError, match=r"'time': 30, 'lat': 2.*sel"):
        gs.trend(field)
    with pytest.raises(gs.InputError, match="2 columns"):
        gs.trend(xr.Dataset({"a": field[:, 0], "b": field[:, 1]}))
