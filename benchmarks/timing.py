"""What the speed benchmarks share: one core for everyone, a timer, and series to time on."""

import os
import statistics
import time

import numpy as np

import groundswell as gs

GARCH = dict(omega=0.05, alpha1=0.1, beta1=0.85)
ARMA = dict(ar1=0.6, ma1=0.25)
THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


def use_one_core():
    """For this process and those that it starts."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def timed(call, budget=0.5):
    """The median seconds of a call after one warm-up, and its answer."""
    answer, times = call(), []
    while sum(times) < budget or (len(times) < 3 and sum(times) < 10 * budget):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times), answer


def curve(n):
    x = np.arange(1, n + 1) / n
    return np.sin(9 * x) * np.exp(-x) + x


def series(kind, n, seed=0):
    if kind == "trend":
        return curve(n) + 0.3 * np.random.default_rng(seed).standard_normal(n)
    if kind == "trend, AR-GARCH noise":
        return curve(n) + 0.2 * series("arma-garch", n, seed)
    model, params = {
        "garch": ("garch(1,1)", GARCH),
        "arma": ("arma(1,1)", ARMA | dict(omega=1.0)),
        "arma-garch": ("arma(1,1)-garch(1,1)", ARMA | GARCH),
    }[kind]
    return gs.simulate(model, params, n, df=8, rng=seed)


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
