"""A global grid from a NetCDF file, beside a loop of pymannkendall.

    python benchmarks/maps.py [--size 180 360 500] [--sample 300]

Writes a monthly field with a yearly cycle, trends, and AR(1) noise whose memory varies from cell to cell, and
runs `groundswell trend` on it in a process of its own, on every core. Prints its time and peak memory,
start-up included. The loop's time is that of a sample of the cells, scaled up. The same sample shows how far
the map is from `gs.trend`.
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
import pymannkendall
import xarray as xr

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


def main(size, sample):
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
    main(**vars(parser.parse_args()))
