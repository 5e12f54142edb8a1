"""Series a second from `analyze_many`, on one core and on all, beside a loop over arch.

    python benchmarks/many.py [FILES]

Each run is a fresh process, start-up included, on files of 2,500 daily prices. Linux only.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_header, print_row, series

ARCH_LOOP = """
import sys, numpy, pandas, arch
for path in sys.argv[1:]:
    prices = pandas.read_csv(path, index_col=0, parse_dates=True)["close"]
    arch.arch_model(100 * numpy.log(prices).diff().dropna(), rescale=False).fit(disp="off")
"""


def measure(label, command, files, cores):
    start = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, *command, *files],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    rate = len(files) / (time.perf_counter() - start)
    print_row(label, f"{len(files):,}", len(cores), f"{rate:.0f}", f"{usage.ru_maxrss / 1024:.0f}")


if __name__ == "__main__":
    count, cores = int(sys.argv[1]) if len(sys.argv) > 1 else 2000, sorted(os.sched_getaffinity(0))
    days = pd.bdate_range("2010-01-01", periods=2500, name="date")
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{seed}.csv") for seed in range(count)]
        for seed, path in enumerate(files):
            pd.Series(100 * np.exp(series("garch", 2500, seed).cumsum() / 100), days, name="close").to_csv(
                path
            )
        ours = ["-m", "groundswell", "analyze", "--output", Path(folder, "table.parquet")]
        print_header("job", "files", "cores", "series a second", "largest process, MB")
        measure("`groundswell analyze`", ours, files[: count // 10], cores)
        measure("`groundswell analyze`", ours, files, cores)
        measure("`groundswell analyze`", ours, files, cores[:1])
        measure("a loop of arch GARCH(1,1) fits alone", ["-c", ARCH_LOOP], files, cores[:1])
