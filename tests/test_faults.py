"""Dead workers, a cache that cannot be used, signals and scarce memory cost no finished work."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import groundswell as gs
from groundswell.support.outputs import write_table, write_whole
from groundswell.support.parallel import as_finished

NOISE = np.random.default_rng(0).standard_normal(60)
COMPILED = """
from groundswell.support.compiled import compiled

@compiled
def answer():
    return 42

print(answer(), sum(answer.stats.cache_hits.values()))
"""
STOPPED_WHILE_WRITING = """
import os, signal, sys
import pandas as pd
from groundswell.cli import main

def write_half(table, path, **options):
    path.write_text("half")
    os.kill(os.getpid(), signal.SIGTERM)

pd.DataFrame.to_csv = write_half
main(sys.argv[1:])
"""


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_dead_worker_costs_only_the_series_that_killed_it():
    data = [NOISE, NOISE, Fatal(), *[[1.0]] * 30, NOISE]
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        table = gs.analyze_many(data, executor=pool, model="white")
    assert table["n"].dropna().to_dict() == {0: 60, 1: 60, 33: 60}
    assert table.index[table["error"].str.contains("worker died", na=False)].tolist() == [2]


def test_lost_work_is_done_again_once(tmp_path):
    def dies_at_first(task):
        if task == 100 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return 2 * task

    if os.cpu_count() == 1:
        pytest.skip("one core runs every task in this process")
    finished = [(position, future.result()) for position, future in as_finished(dies_at_first, range(200))]
    assert sorted(finished) == [(task, 2 * task) for task in range(200)]
    assert (tmp_path / "died").exists()


def run_compiled(folder, **environment):
    (folder / "script.py").exists() or (folder / "script.py").write_text(COMPILED)
    own = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | environment
    return subprocess.check_output([sys.executable, folder / "script.py"], env=own, text=True).split()


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path, pattern, kept):
    run_compiled(tmp_path)
    (damaged,) = tmp_path.rglob(pattern)
    damaged.write_bytes(damaged.read_bytes()[:kept])
    assert [run_compiled(tmp_path) for _ in range(2)] == [["42", "0"], ["42", "1"]]


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache lies elsewhere")
def test_no_place_for_the_cache_is_no_fault(tmp_path):
    (blocked := tmp_path / "__pycache__").touch()
    run = partial(run_compiled, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))
    assert [run(), run()] == [["42", "0"]] * 2


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows ends a process without telling it")
def test_sigterm_leaves_the_old_output_and_no_draft(tmp_path):
    pd.Series(NOISE, name="x").to_csv(tmp_path / "in.csv")
    (tmp_path / "out.csv").write_text("old")
    command = [
        sys.executable,
        "-c",
        STOPPED_WHILE_WRITING,
        "fit",
        "in.csv",
        "--model=white",
        "--output=out.csv",
    ]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_draft_lies_beside_its_target_and_is_no_more_open(tmp_path):
    (target := tmp_path / "private.csv").touch(0o600)
    seen = []
    write_whole({target: lambda draft: seen.append((draft.parent, draft.stat().st_mode))})
    assert seen == [(tmp_path.resolve(), target.stat().st_mode)]


def test_running_out_of_memory_has_a_plain_message(cli, tmp_path, monkeypatch):
    pd.Series(NOISE, name="x").to_csv(tmp_path / "in.csv")
    monkeypatch.setattr("groundswell.api.analysis.call.observe", lambda *_, **__: np.empty(2**57))
    code, _, errors = cli("analyze", tmp_path / "in.csv")
    assert (code, "not enough memory" in errors) == (2, True)
    assert "out of memory" in gs.analyze_many([NOISE])["error"][0]


@pytest.mark.parametrize("character", ["\x1b", "\x9b", "\u202e", "\u2066", "\u2028"])
def test_a_header_can_neither_steer_a_terminal_nor_turn_a_line(cli, tmp_path, character):
    series = pd.Series(
        NOISE, pd.Index(range(1900, 1960), name=f"year {character}x"), name=f"a{character}[2Jb"
    )
    series.to_csv(source := tmp_path / "in.csv")
    _, output, _ = cli("trend", source, "--output", tmp_path / "out.csv", "--report", tmp_path / "out.html")
    write_table(pd.DataFrame({series.name: [series.name]}), tmp_path / "cells.csv")
    written = [(tmp_path / name).read_text("utf-8") for name in ("out.csv", "out.html", "cells.csv")]
    assert "[2Jb" in output
    assert [character in text for text in (output, *written)] == [False] * 4
