"""Time groundswell beside its peers, on the same data and one core, and check that the answers agree.

    python benchmarks/speed.py [trend] [fit] [density] [risk] [start] [growth] [cores]

Needs the `peers` extra. The R peers run where Rscript is installed. Each cell is the peer's median
time over ours, summed over a few series; a star marks a missed target.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from timing import curve, print_header, print_row, series, timed, use_one_core

import groundswell as gs

TREND_SIZES, MODEL_SIZES = (512, 4096, 32768, 10**6), (500, 2500, 20000, 10**6)
LAWS = ("normal", "t", "skew-t")
POINTS = np.linspace(-6, 6, 512)


def in_r(peer, data):
    with tempfile.TemporaryDirectory() as folder:
        source, answer = Path(folder, "data"), Path(folder, "answer")
        data.tofile(source)
        command = ["Rscript", Path(__file__).with_name("peers.R"), peer, source, answer]
        return float(subprocess.run(command, capture_output=True, check=True).stdout), np.fromfile(answer)


def arch(x):
    from arch import arch_model

    return arch_model(x, rescale=False).fit(disp="off").params.to_numpy()[2:]


def arch_race(model, law, process, **options):
    """Against arch's fit of the same model, on the coefficient of the past variance."""

    def ours(x):
        params = gs.fit(x, model, shocks=law).params
        return params.get("beta1", params.get("decay"))

    def arch(x):
        from arch import arch_model, univariate

        peer = arch_model(x, dist=law.replace("-", ""), rescale=False)
        peer.volatility = getattr(univariate, process)(**options)
        params = peer.fit(disp="off").params
        return params.get("beta[1]", params.get("lam"))

    return Race(f"{model}, {law}", "garch", ours, same_estimates, {arch: (10, 10, 10, 10)})


def arch_backtest(x, window=1000, refit=20):
    """The 99% value at risk from a GJR model with skewed t shocks, refitted as ours is."""
    from arch import arch_model

    risks = []
    for start in range(window, len(x), refit):
        model = arch_model(x[start - window : start + refit], o=1, dist="skewt", rescale=False)
        fit = model.fit(last_obs=window, disp="off")
        coming, shock = fit.forecast(start=window - 1), model.distribution.ppf(0.01, fit.params.iloc[-2:])
        risks.append(-(coming.mean + np.sqrt(coming.variance) * shock).to_numpy()[:-1, 0])
    return np.concatenate(risks)


def multigarch(x):
    from multigarch import GARCH

    model = GARCH().fit(x)
    return np.r_[model.alpha, model.beta]


def whittaker(y):
    from whittaker_eilers import WhittakerSmoother

    return np.array(WhittakerSmoother(1.0, 2, len(y)).smooth_optimal(y).get_optimal().get_smoothed())


def fastlowess(y):
    from fastlowess import Lowess

    smoother = Lowess(iterations=0, parallel=False, cv={"fractions": np.geomspace(0.02, 0.5, 10).tolist()})
    return smoother.fit(np.arange(len(y), dtype=float), y).y


def fft_kde(x):
    from KDEpy import FFTKDE

    return np.interp(POINTS, *FFTKDE(bw="silverman").fit(x).evaluate(512))


def gaussian_kde(x):
    from scipy.stats import gaussian_kde

    return gaussian_kde(x)(POINTS)


def estimates(model, *names):
    return lambda x: np.array([*map(gs.fit(x, model).params.get, names)])


def same_curve(ours, theirs):
    """We are no farther from the true curve than twice the peer, and the peer has found it too."""
    our_error, their_error = (np.std(fitted - curve(len(ours))) for fitted in (ours, theirs))
    return our_error < 2 * their_error < 0.6


def same_estimates(ours, theirs):
    return np.abs(ours - theirs).max() < 0.05


def same_density(ours, theirs):
    return np.abs(ours - theirs).max() < 0.25 * ours.max()


@dataclass
class Race:
    job: str
    data: str
    ours: object
    agree: object
    peers: dict
    """Each peer, as a function or the name of an R peer, with its target ratio at each size."""


NAMED_TREND, BEAT, TWICE = (1, 2, 2, 10), (1, 1, 1, 1), (2, 2, 2, 2)
RACES = {
    "trend": [
        Race(
            "local linear, GCV",
            "trend",
            lambda y: gs.trend(y, method="local-linear", bandwidth="gcv", noise="white").values,
            same_curve,
            dict.fromkeys(["KernSmooth", "smooth.spline", whittaker, fastlowess], NAMED_TREND),
        ),
        Race("default trend", "trend", lambda y: gs.trend(y).values, same_curve, {"mgcv": TWICE}),
        Race(
            "default trend, ARMA-GARCH noise",
            "trend, AR-GARCH noise",
            lambda y: gs.trend(y).values,
            same_curve,
            {"mgcv": TWICE},
        ),
    ],
    "fit": [
        Race(
            "GARCH(1,1)",
            "garch",
            estimates("garch(1,1)", "alpha1", "beta1"),
            same_estimates,
            {arch: (20, 20, 20, 20), "tseries": (0, 2, 2, 2), multigarch: BEAT},
        ),
        Race(
            "ARMA(1,1)", "arma", estimates("arma(1,1)", "ar1", "ma1"), same_estimates, {"arima": (5, 5, 5, 5)}
        ),
        Race(
            "ARMA(1,1)-GARCH(1,1)",
            "arma-garch",
            estimates("arma(1,1)-garch(1,1)", "ar1", "ma1", "alpha1", "beta1"),
            same_estimates,
            {"fGarch": (30, 30, 30, None)},
        ),
        *(arch_race("garch(1,1)", law, "GARCH") for law in LAWS[1:]),
        *(arch_race("gjr(1,1)", law, "GARCH", o=1) for law in LAWS),
        *(arch_race("egarch(1,1)", law, "EGARCH", o=1) for law in LAWS),
        *(arch_race("aparch(1,1)", law, "APARCH", o=1) for law in LAWS),
        *(arch_race("ewma", law, "EWMAVariance", lam=None) for law in LAWS),
    ],
    "density": [
        Race(
            "density, GARCH(1,1)",
            "garch",
            lambda x: gs.density(x, "garch(1,1)").pdf(POINTS),
            same_density,
            {gaussian_kde: (0, 2, 2, 2), fft_kde: (0, 0, 0, 0.1)},
        ),
        Race(
            "published density, GARCH(1,1)",
            "garch",
            lambda x: gs.density(x, "garch(1,1)", method="convolution").pdf(POINTS),
            same_density,
            {gaussian_kde: (0, 2, 2, 2), fft_kde: (0, 0, 0, 0.1)},
        ),
        Race(
            "published density, ARMA-GARCH",
            "arma-garch",
            lambda x: gs.density(x, "arma(1,1)-garch(1,1)", method="convolution").pdf(POINTS),
            same_density,
            {gaussian_kde: (0, 2, 2, 2), fft_kde: (0, 0, 0, 0.1)},
        ),
        Race("default density", "garch", lambda x: gs.density(x).pdf(POINTS), None, {arch: TWICE}),
        Race(
            "default density, ARMA-GARCH",
            "arma-garch",
            lambda x: gs.density(x).pdf(POINTS),
            None,
            {arch: TWICE},
        ),
    ],
    "risk": [
        Race(
            "default backtest",
            "garch",
            lambda x: gs.backtest(x).to_frame()["value_at_risk"].to_numpy(),
            lambda ours, theirs: np.median(np.abs(ours / theirs - 1)) < 0.1,
            {arch_backtest: (20, 20)},
        )
    ],
}
SIZES = {"trend": TREND_SIZES, "fit": MODEL_SIZES, "density": MODEL_SIZES, "risk": (1500, 5000)}


def run_race(race, sizes):
    # Short series differ most in the work that they need, so several are timed.
    data = [[series(race.data, n, seed) for seed in range(3 if n < 10**4 else 1)] for n in sizes]
    ours = [[timed(lambda x=x: race.ours(x), 0.1) for x in group] for group in data]
    print_row(race.job, "ours, ms", *(f"{1e3 * np.mean([t for t, _ in runs]):.3g}" for runs in ours), "")
    for peer, targets in race.peers.items():
        if isinstance(peer, str) and not shutil.which("Rscript"):
            continue
        cells = [
            "" if target is None else compare(race, peer, group, runs, target)
            for group, runs, target in zip(data, ours, targets, strict=True)
        ]
        name = f"R {peer}" if isinstance(peer, str) else peer.__name__
        print_row("", name, *cells, " / ".join(f"{target or '-'}" for target in targets))


def compare(race, peer, group, ours, target):
    theirs = [in_r(peer, x) if isinstance(peer, str) else timed(lambda x=x, f=peer: f(x), 0.1) for x in group]
    ratio = sum(seconds for seconds, _ in theirs) / sum(seconds for seconds, _ in ours)
    differing = (
        sum(not race.agree(a, b) for (_, a), (_, b) in zip(ours, theirs, strict=True)) if race.agree else 0
    )
    remark = f" ({differing} of {len(group)} answers differ)" if differing else ""
    return f"{ratio:.3g}×{'*' * (ratio < target)}{remark}"


def start_up():
    def run(*command, **settings):
        return lambda: subprocess.run(command, capture_output=True, check=True, env=os.environ | settings)

    program = Path(sys.executable).with_name("groundswell")
    unit = timed(run(sys.executable, "-c", "import arch"), 5)[0]
    print_header("command", "seconds", f"over `import arch` ({unit:.2f} s)", "target")
    with tempfile.TemporaryDirectory() as folder:
        prices = 100 * np.exp(series("garch", 10_000).cumsum() / 100)
        path = Path(folder, "prices.csv")
        pd.Series(prices, pd.bdate_range("1980-01-01", periods=10_000, name="date"), name="close").to_csv(
            path
        )
        start = time.perf_counter()
        run(program, "analyze", path, NUMBA_CACHE_DIR=folder)()
        first = time.perf_counter() - start
        plain, page = timed(run(program, "analyze", path), 5)[0], Path(folder, "report.html")
        for job, seconds, target in (
            ("`groundswell --help`", timed(run(program, "--help"), 2)[0], 1 / 3),
            ("`groundswell analyze`, 10,000 rows", plain, 2),
            ("what its report adds", timed(run(program, "analyze", path, "--report", page), 5)[0] - plain, 1),
            ("its first run", first, 10),
        ):
            print_row(
                job,
                f"{seconds:.2f}",
                f"{seconds / unit:.2f}{'*' * (seconds > target * unit)}",
                f"{target:.2g}",
            )


def growth():
    import tracemalloc

    jobs = {
        "local linear, GCV": ("trend", RACES["trend"][0].ours),
        "default trend": ("trend, AR-GARCH noise", lambda y: gs.trend(y).values),
        "GARCH(1,1)": ("garch", lambda x: gs.fit(x, "garch(1,1)").std_errors()),
        "default density": ("arma-garch", lambda x: gs.density(x).pdf(POINTS)),
        "analyze": ("trend, AR-GARCH noise", lambda y: gs.analyze(y).to_dict()),
    }
    print_header(
        "job", "10⁵ to 10⁶", "10⁶ to 10⁷ (at most 13)", "peak memory at 10⁷ over the input (at most 25)"
    )
    for job, (kind, call) in jobs.items():
        times = []
        for n in (10**5, 10**6, 10**7):
            x = series(kind, n)
            times.append(timed(lambda x=x, call=call: call(x) is None)[0])
        tracemalloc.start()
        call(x)
        memory = 1 + tracemalloc.get_traced_memory()[1] / x.nbytes
        tracemalloc.stop()
        ratios = [f"{ratio:.1f}×{'*' * int(ratio > 13)}" for ratio in np.divide(times[1:], times[:-1])]
        print_row(job, *ratios, f"{memory:.1f}×{'*' * (memory > 25)}")


def two_cores():
    x, y = series("arma-garch", 10**6), series("trend, AR-GARCH noise", 10**6)
    jobs = {
        "GARCH(1,1)": lambda: gs.fit(x, "garch(1,1)"),
        "ARMA(1,1)-GARCH(1,1)": lambda: gs.fit(x, "arma(1,1)-garch(1,1)"),
        "default density": lambda: gs.density(x).pdf(POINTS),
        "default trend": lambda: gs.trend(y).values,
    }
    print_header("job on 10⁶ values", "two cores over one (target 1.5)")
    for job, call in jobs.items():
        times = []
        for count in (2, 1):
            os.sched_setaffinity(0, CORES[-count:])
            times.append(timed(call, 2)[0])
        print_row(job, f"{times[1] / times[0]:.2f}×{'*' * (times[1] < 1.5 * times[0])}")


def band_costs():
    print_header("an estimate with its band, in estimates (at most 11)", *(f"n = {n:,}" for n in MODEL_SIZES))
    for model in ("garch(1,1)", "auto"):
        cells = []
        for x in (series("garch", n) for n in MODEL_SIZES):
            estimate = timed(lambda x=x, model=model: gs.density(x, model).pdf(POINTS))[0]
            both = timed(lambda x=x, model=model: gs.density(x, model).band(POINTS, simultaneous=True))[0]
            cells.append(f"{both / estimate:.1f}{'*' * (both > 11 * estimate)}")
        print_row(model, *cells)


if __name__ == "__main__":
    CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    use_one_core()
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or [*RACES, "start", "growth", *["cores"] * (len(CORES) > 1)]:
        if part in RACES:
            sizes = SIZES[part]
            print_header("job", "peer", *(f"n = {n:,}" for n in sizes), "targets")
            for race in RACES[part]:
                run_race(race, sizes)
        others = {"density": band_costs, "start": start_up, "growth": growth, "cores": two_cores}
        others.get(part, lambda: None)()
