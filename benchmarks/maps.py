"""A global grid from a NetCDF file, beside a loop of pymannkendall.

    python benchmarks/maps.py [--size 180 360 500] [--sample 300]
    python benchmarks/maps.py --agreement

Writes a monthly field with a yearly cycle, trends, and AR(1) noise whose memory varies from cell to cell, and
runs `groundswell trend` on it in a process of its own, on every core. Prints its time and peak memory,
start-up included. The loop's time is that of a sample of the cells, scaled up. The same sample shows how far
the map is from `gs.trend`.

--agreement compares the shared posterior with the full fit instead, on cells of many kinds.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr
from accuracy_trend import show
from scipy.signal import lfilter

import groundswell as gs


def write_field(path, rows, columns, months):
    """A month at a time, so that this process stays small."""
    rng, dates = np.random.default_rng(0), pd.date_range("1980", periods=months, freq="MS")
    lat, lon = np.linspace(-89.5, 89.5, rows), np.linspace(0, 360, columns, endpoint=False)
    memory = rng.uniform(0, 0.8, (rows, columns))
    rates = 0.002 * np.outer(np.cos(np.radians(lat)), 0.5 + np.sin(np.radians(lon)))
    xr.Dataset(coords={"time": dates, "lat": lat, "lon": lon}).to_netcdf(path)
    with netCDF4.Dataset(path, "a") as file:
        field, noise = file.createVariable("tas", "f4", ("time", "lat", "lon")), rng.normal(size=rates.shape)
        field.units = "K"
        for month in range(months):
            noise = memory * noise + np.sqrt(1 - memory**2) * rng.normal(size=rates.shape)
            field[month] = 285 + rates * month + lat[:, None] / 10 * np.cos(np.pi * month / 6) + 0.5 * noise


def run(*arguments):
    """Wall seconds, CPU seconds and peak megabytes."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "groundswell", "trend", *arguments])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("groundswell failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def kinds_of_cell(cells, months):
    rng, x, wave = np.random.default_rng(2), np.arange(months) / months, np.cos(np.pi * np.arange(months) / 6)

    def noise(memory):
        shocks = rng.normal(size=(cells, 2 * months))
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], shocks)[:, months:]

    return {
        "AR(0.5), a curve and a cycle": noise(0.5) + 2 * x**2 + 4 * wave,
        "AR(0.95)": noise(0.95) + x,
        "a random walk": noise(0).cumsum(axis=1),
        "winters four times as variable": noise(0.2) * (1 + 0.6 * wave) + x + 8 * wave,
        "sea ice, cut off at 0 and 1": np.clip(0.5 + 0.8 * wave + 0.2 * noise(0.6) - 0.3 * x, 0, 1),
        "wet climate's rain, gamma(4)": rng.gamma(4, size=(cells, months)) * (1 + 0.4 * wave) * (1 + x / 5),
        "dry climate's rain, gamma(1)": rng.gamma(1, size=(cells, months)) * (1 + 0.8 * wave) * (1 + x / 5),
        "a step of two deviations": noise(0.2) + 2 * (x > 0.4),
    }


def agreement(cells=200, months=500):
    """Percentiles over the cells. Distances are in widths of the full fit's interval."""
    rows, dates = {}, pd.date_range("1980", periods=months, freq="MS")
    for kind, values in kinds_of_cell(cells, months).items():
        field = xr.DataArray(values, {"cell": np.arange(cells), "time": dates})
        ours, full = (gs.trend_map(field, exact=exact).to_dataframe() for exact in (False, True))
        width = full["high"] - full["low"]
        ratios = (ours["high"] - ours["low"]) / width
        rows[kind] = {
            "shared": np.mean(ours["slope"] != full["slope"]),
            "slope's distance, 95%": np.quantile(np.abs(ours["slope"] - full["slope"]) / width, 0.95),
            **{f"width's ratio, {share:.0%}": ratios.quantile(share) for share in (0.05, 0.5, 0.95)},
        }
    show("cells", pd.DataFrame(rows).T, 2)


def main(size, sample):
    import pymannkendall

    with TemporaryDirectory() as folder:
        path, output = Path(folder, "field.nc"), Path(folder, "map.nc")
        write_field(path, *size)
        wall, cpu, peak = run(path, "--per", "decade", "--output", output)
        rng, found = np.random.default_rng(1), xr.load_dataset(output)
        places = [{"lat": rng.integers(size[0]), "lon": rng.integers(size[1])} for _ in range(sample)]
        with xr.open_dataset(path) as file:
            cells = [file["tas"].isel(place).load() for place in places]
        megabytes = path.stat().st_size / 2**20
    anomalies = [(cell.groupby("time.month") - cell.groupby("time.month").mean()).values for cell in cells]
    start = time.process_time()
    with np.errstate(invalid="ignore"):
        for values in anomalies:
            pymannkendall.hamed_rao_modification_test(values)
    loop = (time.process_time() - start) / sample * size[0] * size[1]
    print(f"map: {wall:.1f} s, {cpu:.1f} s of CPU, peak {peak:.0f} MB for a file of {megabytes:.0f} MB")
    print(f"pymannkendall: {loop:.1f} s of CPU, which is {loop / wall:.1f}x, and {loop / cpu:.1f}x by CPU")
    rates = pd.DataFrame([gs.trend(cell).rate(per="decade").to_dict() for cell in cells])
    mapped = pd.DataFrame([{name: own.item() for name, own in found.isel(at).items()} for at in places])
    width = rates["high"] - rates["low"]
    for ours, theirs in (("slope", "value"), ("low", "low"), ("high", "high")):
        gaps = np.quantile(np.abs(mapped[ours] - rates[theirs]) / width, [0.5, 0.95])
        print("{}: from gs.trend by {:.1%} of the interval's width; 95% within {:.1%}".format(ours, *gaps))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--size", type=int, nargs=3, default=[180, 360, 500], metavar=("LAT", "LON", "MONTHS")
    )
    parser.add_argument("--sample", type=int, default=300)
    parser.add_argument("--agreement", action="store_true")
    options = parser.parse_args()
    if options.agreement:
        agreement()
    else:
        main(options.size, options.sample)
