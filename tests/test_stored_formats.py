"""Programs store the JSON and the tables of each release, so none of its keys or columns may go."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from samples import prices, returns, warming

import groundswell as gs


def keys(names, **nested):
    """Dotted paths. A list stands for each of its items."""
    return {*names.split(), *(f"{name}.{key}" for name, inner in nested.items() for key in inner)}


FIGURE, TEST, PARAMETERS = keys("p estimate low high"), keys("statistic pvalue"), keys("mean omega")
SOURCE = keys(
    "file sheet column group time rows first last order repeated_times missing marks "
    "lines_above lines_within lines_below"
)
FIT = keys(
    "model n loglik converged at_bound",
    params=PARAMETERS,
    std_errors=PARAMETERS,
    candidates=keys("model parameters loglik bic"),
    diagnostics=keys(
        "ljung_box_lags ljung_box_pvalue ljung_box_squares_pvalue persistence mean_persistence tail_index "
        "root_n verdict"
    ),
)
TREND = keys(
    "method n bandwidth window periods outliers first last",
    selection=keys("criterion bandwidth at_edge"),
    slope=keys("per overall overall_interval rising falling"),
    test_flat=TEST,
    test_linear=TEST,
)
DISTRIBUTION = keys("n notes point_masses", quantiles=FIGURE, value_at_risk=FIGURE, expected_shortfall=FIGURE)
DENSITY = DISTRIBUTION | keys("method model kernel bandwidth reliance")
KEYS = {
    "analyze": keys(
        "name transform reason",
        trend=TREND | {"flat"},
        fit=FIT,
        density=DENSITY,
        distribution=DISTRIBUTION,
        next_step=keys("p low median high volatility value_at_risk expected_shortfall"),
    ),
    "trend": TREND | keys("", noise=FIT),
    "fit": FIT,
    "density": DENSITY,
}
COLUMNS = {
    "analyze": "month value trend low high seasonal residuals volatility geometric_mean",
    "trend": "month value trend low high seasonal residuals",
    "fit": "month value conditional_mean volatility residuals standardized_residuals",
    "density": "value pdf low high cdf",
}
COLUMNS_OF_MANY = (
    "series n transform flat bandwidth periods slope slope_low slope_high slope_per model converged "
    "persistence ljung_box_pvalue ljung_box_squares_pvalue root_n reliance quantile_01 median quantile_99 "
    "value_at_risk expected_shortfall next_volatility next_value_at_risk next_expected_shortfall "
    "mean ar1 ma1 omega alpha1 gamma1 beta1 error"
)


def paths(value):
    if isinstance(value, list):
        return set.intersection(*map(paths, value)) if value else set()
    if isinstance(value, dict):
        return set(value) | keys("", **{name: paths(inner) for name, inner in value.items()})
    return set()


@pytest.fixture
def file(tmp_path):
    warming().to_csv(tmp_path / "warming.csv")
    return tmp_path / "warming.csv"


@pytest.mark.parametrize("command", KEYS)
def test_a_command_keeps_its_keys_and_columns(cli, file, tmp_path, command):
    transform = "diff" if command == "density" else "log"
    _, output, _ = cli(command, file, "--transform", transform, "--json", "--output", tmp_path / "out.csv")
    assert (KEYS[command] | keys("transform", source=SOURCE)) - paths(json.loads(output)) == set()
    assert keys(COLUMNS[command]) - set(pd.read_csv(tmp_path / "out.csv")) == set()
    result = getattr(gs, command)(warming().diff() if command == "density" else warming())
    assert KEYS[command] - paths(result.to_dict()) == set()


def test_many_series_keep_their_columns(cli, file, tmp_path):
    model = "arma(1,1)-gjr(1,1)"
    _, output, _ = cli("analyze", file, file, "--model", model, "--json", "--output", tmp_path / "out.csv")
    assert keys(COLUMNS_OF_MANY) - paths(json.loads(output)) == set()
    assert keys(COLUMNS_OF_MANY) - set(pd.read_csv(tmp_path / "out.csv")) == set()


def test_an_analysis_keeps_its_moving_distribution_and_forecast(cli, file, tmp_path):
    _, output, _ = cli("analyze", file, "--horizon", "1 year", "--json", "--output", tmp_path / "out.csv")
    added = keys("spread", latest=DISTRIBUTION, forecast=keys("level time median low high"))
    assert added - paths(json.loads(output)) == set()
    assert list(pd.read_csv(tmp_path / "out.csv"))[1:] == ["median", "low", "high"]
    analysis = gs.analyze(warming())
    assert "scale" in analysis.to_frame()
    assert keys("name value low high level") - paths(analysis.return_level(10).to_dict()) == set()


# What version 0.2.0 added is listed in stored_keys.json.
COMMANDS = {
    "analyze": "analyze warming.csv",
    "analyze ahead": "analyze warming.csv --horizon 12",
    "analyze many": "analyze warming.csv warming.csv",
    "trend": "trend driven.csv --column temperature --regressor index --breaks 2000-01",
    "fit": "fit prices.csv --column a --transform log-returns --model two-speed",
    "risk": "risk prices.csv --column a --position 1000",
    "risk of a portfolio": "risk prices.csv --weights a=0.5,b=0.5",
    "backtest": "backtest prices.csv --column a",
    "comparison": "backtest prices.csv --column a --model auto --model ewma",
    "map": "trend field.nc",
}
RESULTS = {
    "return level": lambda: gs.analyze(warming()).return_level(10),
    "rate": lambda: gs.trend(warming()).rate(),
}
ADDED = json.loads(Path(__file__).with_name("stored_keys.json").read_text(encoding="utf-8"))


def written_by(cli, command):
    """The keys of its JSON and the columns of its table, in the working directory."""
    series = warming()
    series.to_csv("warming.csv")
    series.to_frame().assign(index=returns()[:600].to_numpy()).to_csv("driven.csv")
    pd.DataFrame({"a": prices(0), "b": prices(1)}).to_csv("prices.csv")
    cells = np.column_stack([warming(seed) for seed in range(4)]).reshape(-1, 2, 2)
    coords = {"time": series.index.to_numpy(), "lat": [0, 10], "lon": [0, 10]}
    xr.DataArray(cells, coords, name="tas").to_netcdf("field.nc")
    target = "out.nc" if ".nc" in command else "out.csv"
    _, output, _ = cli(*command.split(), "--json", "--output", target)
    return paths(json.loads(output)), set((xr.load_dataset if ".nc" in command else pd.read_csv)(target))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_keeps_what_was_added(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    found, columns = written_by(cli, COMMANDS[name])
    assert keys(ADDED[name]["keys"]) - found == set()
    assert keys(ADDED[name]["columns"]) - columns == set()


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_keeps_what_was_added(name):
    assert keys(ADDED[name]["keys"]) - paths(RESULTS[name]().to_dict()) == set()


def test_point_masses_and_forecasts_keep_their_keys():
    density = gs.density(returns().mask(returns().index.day < 5, 0.0))
    assert keys("", point_masses=keys("value probability")) - paths(density.to_dict()) == set()
    forecast = density.fit.forecast(2).to_dict()
    assert keys("level mean volatility value_at_risk expected_shortfall") - paths(forecast) == set()
