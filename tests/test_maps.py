import json
import tracemalloc

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import groundswell as gs
from groundswell.batch import maps

N = 180
X, MONTHS = np.linspace(0, 1, N), pd.date_range("1990-01-01", periods=N, freq="MS")
WAVE = np.cos(np.pi * np.arange(N) / 6)
ATTRS = {"units": "K", "long_name": "air temperature", "valid_max": 400.0}


def noise(*shape, memory=0.4, seed=0):
    shocks = np.random.default_rng(seed).standard_normal((*shape, N))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)


def field_of(values, time=MONTHS):
    coords = {"lat": 10.0 * np.arange(values.shape[0]), "lon": 5.0 * np.arange(values.shape[1]), "time": time}
    return xr.DataArray(values, coords, name="tas", attrs=ATTRS).transpose("time", ...)


@pytest.fixture(scope="module")
def field():
    """The first two rows warm. One cell is masked, one constant, and one has two values."""
    values = 280 + noise(4, 6) + 3 * WAVE + 3 * X * (np.arange(4) < 2)[:, None, None]
    values[3, 5], values[3, 4], values[3, 3, 2:] = np.nan, 271.35, np.nan
    return field_of(values)


@pytest.fixture(scope="module")
def found(field):
    return gs.trend_map(field, per="decade")


@pytest.fixture
def full_fits(monkeypatch):
    """Every call of `trend` but the trial of the options."""
    calls = []
    monkeypatch.setattr(maps, "trend", lambda y, **options: calls.append(y) or gs.trend(y, **options))
    return lambda: len(calls) - 1


def test_a_map_keeps_its_labels_and_leaves_masked_cells_empty(field, found):
    assert found["slope"].dims == ("lat", "lon")
    assert found["lon"].identical(field["lon"])
    assert (found["slope"].attrs["units"], found["last"].attrs["units"]) == ("K / decade", "K")
    assert found.attrs["long_name"] == "air temperature"
    assert "valid_max" not in found["first"].attrs
    assert found["slope"][:2].mean() == pytest.approx(2, abs=0.15)
    assert (found["qvalue"][:2] < 0.05).all()
    assert (found["qvalue"][2:] < 0.05).sum() <= 1
    assert found.isel(lat=3, lon=[3, 5]).to_dataarray().isnull().all()
    assert (found["slope"][3, 4], found["pvalue"][3, 4], found["first"][3, 4]) == (0, 1, 271.35)


def test_cells_of_every_kind_agree_with_their_own_trend():
    rng, plain = np.random.default_rng(1), noise(6)
    kinds = {
        "plain": plain + 2 * X**2 + WAVE,
        "step": plain + 4 * (X > 0.4),
        "jump in slow noise": noise(6, memory=0.95) + 3 * (X > 0.6),
        "gaps": np.where(rng.random((6, N)) < 0.2, np.nan, plain + X),
        "skew": rng.exponential(size=(6, N)) + X,
        "spike": plain + 40 * (np.arange(N) == 170),
        "walk": plain.cumsum(axis=1),
        "growing cycle": plain + (2 + 6 * X) * WAVE,
    }
    field = field_of(np.array([*kinds.values()]))
    shared, exact = (gs.trend_map(field, per="year", exact=exact) for exact in (False, True))
    one = gs.trend(field[:, 1, 0])
    rate = one.rate(per="year")
    expected = [rate.value, rate.low, rate.high, rate.pvalue, one.values[0], one.values[-1]]
    assert_allclose(exact.drop_vars("qvalue").isel(lat=1, lon=0).to_dataarray(), expected)
    gaps = abs(shared - exact)[["slope", "low", "high"]].to_dataarray() / (exact["high"] - exact["low"])
    assert gaps.median() < 0.01
    assert dict(zip(kinds, gaps.max(("variable", "lon")).values < 0.15, strict=True)) == dict.fromkeys(
        kinds, True
    )


@pytest.mark.parametrize(
    "values",
    [
        noise(10, 10) * (1 + 0.5 * WAVE) + 8 * WAVE + X,
        noise(10, 10, memory=0.9) + 2 * WAVE + X,
        np.where((X > 0.3) & (X < 0.35), np.nan, noise(10, 10)),
    ],
    ids=["wild winters", "slow sea", "a gap in every cell"],
)
def test_most_cells_of_a_usual_field_share_the_work(values, full_fits):
    assert gs.trend_map(field_of(values))["slope"].notnull().all()
    assert full_fits() <= 25


def test_false_discoveries_are_few_among_correlated_cells():
    values = lfilter([0.6], [1, -0.8], noise(12, 100), axis=1)
    values[:3] += 2 * X
    is_found = gs.trend_map(field_of(values))["qvalue"].values < 0.05
    assert is_found[:3].mean() > 0.6
    assert is_found[3:].sum() < 0.1 * is_found.sum()


def test_units_level_and_the_order_of_times_change_nothing(field, found):
    shuffled = field.isel(time=np.random.default_rng(0).permutation(N)).transpose("lon", "time", "lat")
    again = gs.trend_map(1e-6 * (shuffled - 300), per="decade").transpose("lat", "lon")
    assert_allclose(1e6 * again["high"], found["high"], rtol=1e-5, atol=1e-9)
    assert_allclose(again["qvalue"], found["qvalue"], rtol=1e-4)


def test_options_reach_every_cell(field):
    options = {"regressors": pd.Series(noise(seed=5), MONTHS), "breaks": "1999"}
    mapped = gs.trend_map(field[:, 0, :2], **options)
    assert mapped["high"][1] == pytest.approx(gs.trend(field[:, 0, 1], **options).rate().high)


def test_a_chunked_field_stays_lazy_and_runs_on_a_cluster(field, found):
    from distributed import Client

    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        lazy = gs.trend_map(field.chunk(lat=2, time=50), per="decade")
    assert all(variable.chunks for variable in lazy.values())
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        computed = lazy.compute()
    xr.testing.assert_allclose(computed, found)
    assert computed.attrs == found.attrs


def test_a_file_is_read_a_slab_at_a_time(tmp_path, monkeypatch):
    values = np.full((200, 200, N), np.nan, np.float32)
    values[::50, 7] = noise(4) + 5 * X
    field_of(values).to_netcdf(tmp_path / "large.nc")
    monkeypatch.setattr(maps, "_SLAB", 2**18)
    # What a first call imports is no part of the peak.
    gs.trend_map(field_of(values[:1, 7:8]), exact=True)
    with xr.open_dataarray(tmp_path / "large.nc", cache=False) as field:
        tracemalloc.start()
        slopes = gs.trend_map(field, exact=True)["slope"]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert np.argwhere(slopes.values > 0).tolist() == [[0, 7], [50, 7], [100, 7], [150, 7]]
    assert peak < 0.5 * values.nbytes


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda field: field.values, {}, "must be an xarray DataArray"),
        (lambda field: field, {"dim": "month"}, "not one of the field's dimensions"),
        (lambda field: field[:2], {}, "at least 3"),
        (lambda field: field.chunk(), {"timescale": "1 day"}, "timescale"),
        (lambda field: field, {"braeks": None}, "breaks"),
        (lambda field: field, {"per": "often"}, "per"),
        (lambda field: field.where(field["lat"] > 0, np.inf), {}, "A cell of the field cannot be used"),
    ],
)
def test_refusals(field, change, options, words):
    with pytest.raises(gs.InputError, match=words):
        gs.trend_map(change(field), **options)


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_the_command_line_maps_a_file(cli, field, found, tmp_path, calendar):
    time = xr.date_range(
        "0001-01-01" if calendar == "noleap" else "1990", periods=N, freq="MS", calendar=calendar
    )
    grid = field.copy().assign_coords(time=time).to_dataset()
    grid["tas"].attrs |= {"units": "<script>K$", "grid_mapping": "crs"}
    grid.assign(pr=grid["tas"], crs=0).assign_attrs(source="a model").to_netcdf(tmp_path / "in.nc")
    output, report = tmp_path / "map.nc", tmp_path / "map.html"
    options = "--column", "tas", "--per", "decade", "--output", output, "--report", report, "--json"
    code, printed, errors = cli("trend", tmp_path / "in.nc", *options)
    assert (code, errors) == (0, "")
    written, page = xr.load_dataset(output), report.read_text(encoding="utf-8")
    xr.testing.assert_allclose(written.drop_vars("crs"), found)
    assert written["slope"].attrs["grid_mapping"] == "crs"
    assert (written.attrs["source"], written["slope"].attrs["units"]) == ("a model", "<script>K$ / decade")
    assert (json.loads(printed)["cells"], json.loads(printed)["empty"]) == (24, 2)
    assert "&lt;script&gt;K$" in page
    assert "<script>K" not in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Several variables"),
        (["--column", "tass"], "tas"),
        (["--column", "tas", "--time", "depth"], "depth"),
        (["--column", "tas", "--sheet", "1"], "--sheet is not for a NetCDF grid"),
        (["--column", "tas", "--output", "map.csv"], "must end in .nc"),
        (["--column", "tas", "--output", "in.nc"], "in.nc"),
    ],
)
def test_the_command_line_refuses_and_writes_nothing(cli, field, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    xr.Dataset({"tas": field, "pr": field}).to_netcdf("in.nc")
    code, _, errors = cli("trend", "in.nc", "--report", "map.html", *options)
    assert code == 2
    assert words in errors
    assert [path.name for path in tmp_path.iterdir()] == ["in.nc"]


def test_a_file_that_is_not_netcdf(cli, tmp_path):
    (tmp_path / "text.nc").write_text("a,b\n1,2\n")
    assert "cannot be read as NetCDF" in cli("trend", tmp_path / "text.nc")[2]


def test_many_series_have_q_values_and_several_columns_name_them():
    values = noise(2, 2) + 3 * X * np.array([[1, 0], [0, 0]])[..., None]
    long = field_of(values).to_dataframe().reset_index()
    long.loc[(long["lat"] > 0) & (long["lon"] > 0), "tas"] = np.nan
    table = gs.analyze_many(long, by=["lat", "lon"], transform="none")
    assert table["series"].tolist() == ["0.0 0.0", "0.0 5.0", "10.0 0.0", "10.0 5.0"]
    assert table["pvalue"][1] == pytest.approx(gs.trend(pd.Series(values[0, 1], MONTHS)).test_flat().pvalue)
    assert table["qvalue"][0] == pytest.approx(3 * table["pvalue"][0])
    assert (table["qvalue"] < 0.05).tolist() == [True, False, False, False]
    assert np.isnan(table["qvalue"][3])
