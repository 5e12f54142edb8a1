"""How honest the answers about a trend are, under records of real noise.

    python benchmarks/questions.py {intervals,steps,cycles,maps} NOISE.npz [--lengths LENGTHS.json]

NOISE.npz holds long records of noise, by name. Windows of each are added to known trends, whose range is six
times the spread of the noise's slow swings. Everything is seeded. LENGTHS.json lists the lengths of the
windows for each record. By default they are the two longest of `LENGTHS` that it holds three times.
"""

import argparse
import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from accuracy_trend import show
from scipy.signal import lfilter

import groundswell as gs

LENGTHS = (60, 240, 900, 3650)
TRENDS = {
    "flat": np.zeros_like,
    "line": lambda x: x,
    "warming": lambda x: x**2 + 0.08 * np.sin(12 * x),
    "bump": lambda x: (np.sin(8 * x - 4) + 2 * np.exp(-256 * (x - 0.5) ** 2) + 1) / 3,
}


def settings(records):
    """Each record at each of its lengths, with the size of a trend and a source of its windows."""
    for name, (record, lengths) in records.items():
        for n in lengths:
            rng = np.random.default_rng(zlib.crc32(f"{name}/{n}".encode()))
            size = 6 * np.convolve(record, np.ones(n // 10) / (n // 10), "valid").std()
            yield name, n, size, np.lib.stride_tricks.sliding_window_view(record, n), rng


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def covers(band, truth):
    return np.all((band.low <= truth) & (truth <= band.high))


def derivative(truth, start, end, degree):
    return degree * np.polyfit(np.arange(end - start + 1), truth[start : end + 1], degree)[0]


def intervals(records, replicates=12):
    """Periods are drawn at random, from a tenth of the record to all of it."""
    rows = []
    for _, n, size, windows, rng in settings(records):
        for shape, curve in [*TRENDS.items()] * replicates:
            truth, noise = size * curve(np.arange(n) / n), rng.choice(windows)
            fit, length = gs.trend(truth + noise), rng.integers(n // 10, n)
            start, tenth, half = rng.integers(n - length), n // 10, n // 2
            end, step = start + length, truth[-tenth:].mean() - truth[:tenth].mean()
            faster = derivative(truth, half, n - 1, 1) - derivative(truth, 0, half, 1)
            row = {
                "rate": holds(fit.rate(start, end), derivative(truth, start, end, 1)),
                "change between two times": holds(fit.change(start, end), truth[end] - truth[start]),
                "change from first to last tenth": holds(fit.change((0, tenth - 1), (n - tenth, None)), step),
                "change in rate between halves": holds(fit.rate_change((0, half), (half, None)), faster),
                "acceleration, whole record": holds(fit.acceleration(), derivative(truth, 0, n - 1, 2)),
                "acceleration": holds(fit.acceleration(start, end), derivative(truth, start, end, 2)),
            }
            pool = [record for record, _ in records.values() if len(record) > n]
            other = pool[rng.integers(len(pool))]
            regressors = {
                "coefficient of another real noise": other[rng.integers(len(other) - n) :][:n],
                "coefficient of white noise": rng.standard_normal(n),
            }
            for label, regressor in regressors.items():
                y = truth + noise + regressor
                row[label] = holds(gs.trend(y, regressors=regressor).coefficients.iloc[0], 1)
            rows.append({"trend": shape} | row)
    table = pd.DataFrame(rows).set_index("trend").astype(float)
    show(f"{len(table):,} series", table.groupby("trend", sort=False).mean().T.assign(all=table.mean()), 3)


def steps(records, replicates=12):
    """A step of three standard deviations of the noise falls anywhere in the middle three fifths."""
    rows = []
    for _, n, size, windows, rng in settings(records):
        for shape, curve in [*TRENDS.items()] * replicates:
            truth, noise = size * curve(np.arange(n) / n), rng.choice(windows)
            smooth = gs.trend(truth + noise)
            row = {"trend": shape, "false step": bool(smooth.breaks)}
            row["with no step, the simultaneous band covers"] = covers(smooth.band(simultaneous=True), truth)
            time, height = rng.integers(n // 5, 4 * n // 5), 3 * noise.std()
            truth = truth + height * (np.arange(n) >= time)
            fit = gs.trend(truth + noise)
            row["found"] = bool(fit.breaks)
            row["simultaneous band covers"] = covers(fit.band(simultaneous=True), truth)
            if fit.breaks:
                step = min(fit.breaks, key=lambda step: abs(step.time - time))
                row["where found, the band covers"] = row["simultaneous band covers"]
                row["the date's interval covers"] = step.earliest <= time <= step.latest
                row["the size's interval covers"] = holds(step.size, height)
            rows.append(row)
    table = pd.DataFrame(rows).set_index("trend").astype(float)
    show(f"{len(table):,} series", table.groupby("trend", sort=False).mean().T.assign(all=table.mean()), 3)


def cycles(records, replicates=6):
    """A yearly cycle three times as large as the noise, which holds still, or grows and shifts."""
    rows = []
    for _, n, size, windows, rng in settings(records):
        x, period = np.arange(n) / n, 12 if n < 1000 else 365.25
        for kind, drift in [("still", 0), ("grows by a third, and shifts", 1)] * replicates:
            phase = 2 * np.pi * (np.arange(n) / period + 0.02 * drift * x)
            truth = 4 * (1 + drift * x / 3) * (np.sin(phase) + 0.3 * np.cos(2 * phase))
            fit = gs.trend(size * TRENDS["warming"](x) + truth + rng.choice(windows), period=period)
            band, error = fit.seasonal_band(), np.std(fit.seasonal - truth)
            share = np.mean((band.low <= truth) & (truth <= band.high))
            rows.append((kind, bool(fit.drifting), share, error))
    table = pd.DataFrame(rows, columns=["cycle", "drift found", "band covers", "error"])
    show("cycle", table.groupby("cycle", sort=False).mean(), 3)


def maps(records, replicates=10, side=12):
    """Each cell mixes windows of one record with its neighbours'. A share of the rows has a linear trend."""
    rows = []
    for _, n, size, windows, rng in settings(records):
        for share in [0, 1 / 4, 3 / 4] * replicates:
            noise = rng.choice(windows, (side + 4, side + 4)) * rng.choice([-1, 1], (side + 4, side + 4, 1))
            for axis in (0, 1):
                noise = lfilter([0.6], [1, -0.8], noise, axis=axis)
            is_real = np.arange(side)[:, None, None] < share * side
            field = noise[4:, 4:] + is_real * size * np.arange(n) / n
            found = gs.trend_map(xr.DataArray(field, dims=("y", "x", "time")))["qvalue"].values < 0.05
            false = np.sum(found & ~is_real[..., 0]) / max(found.sum(), 1)
            rows.append((f"{share:.0%}", false, found[is_real.ravel()].mean() if share else np.nan))
    table = pd.DataFrame(rows, columns=["cells with a trend", "false discovery rate", "found"])
    show(
        f"cells with a trend, in {len(table)} maps", table.groupby("cells with a trend", sort=False).mean(), 3
    )


if __name__ == "__main__":
    boards = {board.__name__: board for board in (intervals, steps, cycles, maps)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("board", choices=boards)
    parser.add_argument("noise")
    parser.add_argument("--replicates", type=int)
    parser.add_argument("--lengths", type=Path)
    options = parser.parse_args()
    with np.load(options.noise) as file:
        noises = {name: file[name].astype(float) for name in file}
    lengths = {name: [n for n in LENGTHS if 3 * n <= len(noise)][-2:] for name, noise in noises.items()}
    if options.lengths:
        lengths = json.loads(options.lengths.read_text())
    boards[options.board](
        {name: (noises[name], lengths[name]) for name in lengths}, *filter(None, [options.replicates])
    )
