import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from samples import prices

import groundswell as gs

WIDE = pd.DataFrame({f"s{seed}": prices(seed, 400) for seed in range(3)})
LONG = WIDE.reset_index().melt("date", var_name="ticker").sort_values("date")


@pytest.fixture(scope="module")
def expected():
    return gs.analyze_many(WIDE)


def write_files(folder, count):
    paths = [folder / f"{seed}.csv" for seed in range(count)]
    for seed, path in enumerate(paths):
        prices(seed, 400).to_csv(path)
    return paths


def test_a_row_holds_the_analysis_of_its_series(expected):
    analysis, row = gs.analyze(WIDE["s1"]), expected.iloc[1]
    assert (row["series"], row["transform"], row["model"]) == ("s1", "log-returns", analysis.fit.model)
    assert row["value_at_risk"] == pytest.approx(analysis.distribution().value_at_risk(0.99))
    assert row["sigma"] == analysis.fit.params["sigma"]
    assert expected["error"].isna().all()


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (WIDE.reset_index(), {}),
        (WIDE.reset_index().astype({"date": str})[::-1], {"time": "date"}),
        (pl.from_pandas(WIDE.reset_index()), {}),
        (dict(WIDE.items()), {}),
        (LONG, {"by": "ticker"}),
        (LONG.set_index(["ticker", "date"]), {"by": "ticker"}),
        (WIDE, {"executor": ThreadPoolExecutor(1)}),
    ],
)
def test_every_shape_gives_the_same_table(expected, data, options):
    assert_frame_equal(gs.analyze_many(data, **options).sort_values("series", ignore_index=True), expected)


def test_the_command_line_takes_files_columns_and_groups(cli, expected, tmp_path):
    WIDE.to_csv(tmp_path / "wide.csv")
    LONG.to_csv(tmp_path / "long.csv", index=False)
    for arguments in (
        write_files(tmp_path, 3),
        [tmp_path / "wide.csv", "--all-columns"],
        [tmp_path / "long.csv", "--by", "ticker"],
    ):
        code, output, _ = cli("analyze", *arguments, "--output", tmp_path / "table.parquet")
        assert (code, output) == (0, "Analysed 3 of 3 series\n")
        table = pd.read_parquet(tmp_path / "table.parquet").sort_values("series")
        assert table["value_at_risk"].tolist() == pytest.approx(expected["value_at_risk"].tolist())


def test_a_bad_series_costs_one_row(tmp_path):
    data = {"good": WIDE["s0"], "flat": np.ones(50), "absent": tmp_path / "absent.csv", "text": ["a", "b"]}
    errors = gs.analyze_many(data).set_index("series")["error"]
    assert pd.isna(errors["good"])
    assert [
        word in errors[name]
        for name, word in (("flat", "Every value is 1"), ("absent", "absent.csv"), ("text", "text"))
    ] == [True] * 3


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (WIDE, {"modle": "auto"}, "Did you mean 'model'"),
        (WIDE, {"model": "garch"}, "is not a model"),
        (LONG, {"by": "tickr"}, "Did you mean 'ticker'"),
        (LONG, {}, "by='ticker'"),
        (WIDE["s0"], {}, "use analyze"),
        ({}, {}, "no series"),
        (WIDE, {"executor": 4}, "Executor"),
    ],
)
def test_a_mistake_in_the_call_is_raised_at_once(data, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.analyze_many(data, **options)


def test_a_large_job_runs_on_processes_and_gives_the_same_table(expected):
    table = gs.analyze_many([*(series for _, series in WIDE.items()), *[[1.0]] * 200])
    assert_frame_equal(table[:3].drop(columns="series"), expected.drop(columns="series"))
    assert table["error"][3:].str.contains("at least").all()


def test_ctrl_c_keeps_the_finished_rows(expected):
    def interrupt(done, total):
        if done == 3:
            signal.raise_signal(signal.SIGINT)

    with pytest.warns(UserWarning, match="Interrupted after 3 of 200"):
        table = gs.analyze_many([WIDE["s0"]] * 200, on_progress=interrupt)
    finished = table["error"].isna()
    # Code that a worker loads from the cache may round otherwise than that just compiled.
    assert table["value_at_risk"][finished].tolist() == pytest.approx(
        [expected["value_at_risk"][0]] * 3, 1e-12
    )
    assert set(table["error"][~finished]) == {"not run: interrupted"}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes on loopback, started as the manual says."""
    from distributed import Client

    dask, address = [sys.executable, "-m", "dask"], f"--scheduler-file={tmp_path / 'scheduler.json'}"
    local = [address, "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    commands = [["scheduler", *local, "--port=0"], *[["worker", *local, "--no-nanny", "--nthreads=1"]] * 2]
    processes = [
        subprocess.Popen([*dask, *command], cwd=tmp_path, stderr=subprocess.DEVNULL) for command in commands
    ]
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_table_even_if_a_worker_is_killed(cli, cluster, tmp_path):
    client, worker = cluster
    paths = write_files(tmp_path, 24)
    on_threads = gs.analyze_many(paths)
    assert on_threads["error"].isna().all()
    assert_frame_equal(gs.analyze_many(paths, executor=client), on_threads)
    killed = gs.analyze_many(paths, executor=client, on_progress=lambda done, _: done == 5 and worker.kill())
    assert len(client.nthreads()) == 1
    assert_frame_equal(killed, on_threads)
    remote = cli("analyze", *paths[:3], "--scheduler", client.scheduler.address, "--json")[1]
    # Code that was just compiled can differ in the last bits from the cached copy that a worker loads.
    local = cli("analyze", *paths[:3], "--json")[1]
    assert json.loads(remote) == json.loads(local, parse_float=lambda text: pytest.approx(float(text)))
