import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from samples import prices, returns, warming

import groundswell as gs
from groundswell.support.outputs import write_whole

COMMAND = [sys.executable, "-m", "groundswell"]


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "returns.csv"
    returns().to_csv(path)
    return path


def strict(text):
    return json.loads(text, parse_constant=lambda constant: pytest.fail(f"{constant} is not JSON"))


@pytest.mark.parametrize("command", ["analyze", "trend", "fit", "density"])
def test_each_command_gives_what_python_gives(cli, file, tmp_path, command):
    result, table, page = getattr(gs, command)(returns()), tmp_path / "out.csv", tmp_path / "out.html"
    code, output, errors = cli(command, file, "--output", table, "--report", page)
    assert (code, errors) == (0, "")
    assert output.startswith(repr(result))
    assert "Read 'return' from 'returns.csv': 1,500 rows" in output
    assert_allclose(pd.read_csv(table, index_col=0), result.to_frame(), rtol=1e-9, atol=1e-15)
    assert f"groundswell {command} returns.csv --report report.html" in page.read_text(encoding="utf-8")
    assert strict(cli(command, file, "--json")[1]).keys() == {"source", *result.to_dict()}
    assert "Examples:" in cli(command, "--help")[1]


def test_json_is_strict_where_an_interval_has_no_end(cli, tmp_path):
    returns(n=60).to_csv(tmp_path / "short.csv")
    result = strict(cli("analyze", tmp_path / "short.csv", "--json")[1])
    assert result["distribution"]["quantiles"][0]["low"] is None


def test_options_carry_the_python_names(cli, tmp_path):
    path = tmp_path / "warming.csv"
    warming().to_csv(path)
    options = dict(method="local-cubic", bandwidth="mallows", variance=0.06, noise="ar(1)", period=12)
    flags = [f"--{name}={value}" for name, value in options.items()]
    result = strict(cli("trend", path, *flags, "--search", "0.05,0.4", "--json")[1])
    assert result["bandwidth"] == pytest.approx(gs.trend(warming(), search=(0.05, 0.4), **options).bandwidth)
    prices().to_csv(path)
    result = strict(
        cli("fit", path, "--transform=log-returns", "--model=garch(1,1)", "--no-mean", "--json")[1]
    )
    assert result["params"] == pytest.approx(gs.fit(returns()[1:], "garch(1,1)", mean=False).params, rel=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", "absent.csv"], "absent.csv"),
        (["analyze", "FILE", "--column", "retrun"], "Did you mean 'return'"),
        (["analyze", "FILE", "--transform", "dif"], "--transform 'dif' is not one of"),
        (["fit", "FILE", "--model", "garhc(1,1)"], "Did you mean 'garch(1,1)'"),
        (["trend", "FILE", "--bandwidth", "7"], "--bandwidth 7.0 is wider than the whole span"),
        (["trend", "FILE", "--bandwidth", "1e-5"], "smooth nothing"),
        (["trend", "FILE", "--search", "wide"], "--search 'wide' must be numbers"),
        (["density", "FILE", "--output", "table.xls"], "must end in .csv or .parquet"),
        (["analyze", "FILE", "--report", "absent/report.html"], "folder does not exist"),
        (["analyze", "FILE", "--report", os.devnull], "device"),
        (["analyze", "FILE", "--all-columns", "--report", "report.html"], "for one series"),
        (["study", "density", "--model", "ar(2)"], "lacks ar1, ar2, omega"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, file, arguments, message):
    code, output, errors = cli(*(file if argument == "FILE" else argument for argument in arguments))
    assert (code, output, errors.count("\n")) == (2, "", 0)
    assert message in errors


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([], ""),
        (["NA"] * 50, ""),
        ([3.5] * 50, "3.5"),
        ([1, 2, "inf"] * 20, "inf"),
        (["a", "b"] * 20, ""),
        ([1, 2], "at least"),
    ],
)
def test_hard_files_are_refused_by_every_command(cli, tmp_path, values, message):
    path = tmp_path / "hard.csv"
    path.write_text("\n".join(map(str, ["x", *values])))
    for command in ("analyze", "fit", "density"):
        code, output, errors = cli(command, path)
        assert (code, output) == (2, "")
        assert errors.startswith("Error: ")
        assert message in errors


def test_density_refuses_a_price_and_names_the_way_out(cli, tmp_path):
    prices().to_csv(tmp_path / "prices.csv")
    code, _, errors = cli("density", tmp_path / "prices.csv")
    assert code == 2
    assert "returns" in errors
    assert "analyze" in errors


def test_the_input_is_never_overwritten(cli, file, tmp_path):
    before, link = file.read_bytes(), tmp_path / "link.csv"
    link.symlink_to(file)
    for option, target in (("--output", file), ("--report", link)):
        code, _, errors = cli("analyze", file, option, target)
        assert code == 2
        assert "never overwritten" in errors
    with pytest.raises(gs.InputError, match="never overwritten"):
        gs.analyze(gs.read_series(file)).report(file)
    assert file.read_bytes() == before


def test_outputs_are_written_whole_or_not_at_all(tmp_path):
    def fail(draft):
        draft.write_text("half")
        raise OSError("the disk is full")

    kept = tmp_path / "kept.csv"
    kept.write_text("old")
    with pytest.raises(OSError, match="full"):
        write_whole({kept: lambda draft: draft.write_text("new"), tmp_path / "other.csv": fail})
    assert list(tmp_path.iterdir()) == [kept]
    assert kept.read_text() == "old"


@pytest.mark.parametrize("name", ["<script>", "$x^$", "[red]", "=1+1", "\x1b[2Jx"])
def test_a_columns_name_stays_text(cli, tmp_path, name):
    path, table, page = (tmp_path / file for file in ("in.csv", "out.csv", "out.html"))
    returns(n=300).rename(name).rename_axis(f"{name} day").to_csv(path)
    code, output, _ = cli("analyze", path, "--output", table, "--report", page)
    assert code == 0
    assert name.replace("\x1b", r"\x1b") in output
    assert "\x1b" not in output
    assert "<script>" not in page.read_text(encoding="utf-8")
    assert not table.read_text().startswith("=")
    assert cli("analyze", path, "--all-columns", "--output", table)[0] == 0
    assert pd.read_csv(table)["series"][0] == ("'=1+1" if name == "=1+1" else name.replace("\x1b", r"\x1b"))


def test_standard_input_and_parquet_output(file, tmp_path):
    with file.open() as source:
        subprocess.run([*COMMAND, "fit", "-", "--output", tmp_path / "fit.parquet"], stdin=source, check=True)
    assert_allclose(pd.read_parquet(tmp_path / "fit.parquet")["volatility"], gs.fit(returns()).volatility)


def test_help_imports_nothing_heavy():
    errors = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    ).stderr
    imported = {line.rpartition("|")[2].strip() for line in errors.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "scipy", "matplotlib"}
