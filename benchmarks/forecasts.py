"""Forecasts from many origins of real series, beside statsforecast's AutoETS and AutoARIMA.

    python benchmarks/forecasts.py peers FOLDER peers.json     needs statsforecast; slow, and resumes
    python benchmarks/forecasts.py score FOLDER peers.json     needs groundswell

FOLDER holds CSV files of `date` and `value`, whose names end in their frequency, as in co2_monthly.csv.
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

LEVELS = np.array([0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975])
# The steps ahead, which are a year or a day; the most values seen; and the season given to the peers.
PLANS = {
    "annual": (1, 300, 1),
    "quarterly": (4, 300, 4),
    "monthly": (12, 360, 12),
    "weekly": (52, 1560, None),
    "daily": (365, 2200, 7),
    "hourly": (24, 2200, None),
}
# On daily series the peers are slow, and forecast from every third origin.
ORIGINS, DAILY_STRIDE = 24, 3


def cases(folder):
    """Origins spread over the last 40% of each record."""
    for path in sorted(Path(folder).glob("*.csv")):
        table, kind = pd.read_csv(path), path.stem.rpartition("_")[2]
        y = pd.Series(table["value"].to_numpy(float), np.array(table["date"], "datetime64[s]"))
        steps, window, _ = PLANS[kind]
        ends = np.flatnonzero(y.notna().to_numpy()[:-steps]) + 1
        ends = ends[np.linspace(0.6 * len(ends), len(ends) - 1, ORIGINS).astype(int)]
        for place, end in enumerate(ends):
            yield path.stem, kind, place, y.iloc[max(end - window, 0) : end], y.iloc[end : end + steps]


def losses(quantiles, later):
    """The quantile loss at the first step, and its mean over all steps."""
    excess = later.to_numpy()[:, None] - quantiles
    by_step = (excess * (LEVELS - (excess < 0))).mean(axis=1)
    return [by_step[0], np.nanmean(by_step)]


def peers(folder, file):
    from statsforecast.models import AutoARIMA, AutoETS

    results = json.loads(Path(file).read_text()) if Path(file).exists() else {}
    columns = ["lo-95", "lo-80", "lo-50", "mean", "hi-50", "hi-80", "hi-95"]
    for name, kind, place, seen, later in cases(folder):
        season, is_skipped = PLANS[kind][2], kind == "daily" and place % DAILY_STRIDE
        if season and not is_skipped and f"{name}/{place}" not in results:
            values, row = seen.interpolate().dropna().to_numpy(), []
            for model in (AutoETS(season), AutoARIMA(season_length=season, approximation=True)):
                ahead = model.forecast(values, len(later), level=[50, 80, 95])
                row += losses(np.column_stack([ahead[column] for column in columns]), later)
            results[f"{name}/{place}"] = row
            Path(file).write_text(json.dumps(results))


def score(folder, file):
    import groundswell as gs

    theirs, rows = json.loads(Path(file).read_text()), []
    for name, kind, place, seen, later in cases(folder):
        quantiles = gs.analyze(seen).forecast(len(later)).quantiles(LEVELS).to_numpy()
        inside = later.between(quantiles[:, 0], quantiles[:, -1]).astype(float).where(later.notna())
        rivals = theirs.get(f"{name}/{place}")
        compared = [*losses(quantiles, later), *rivals] if rivals else [np.nan] * 6
        rows.append([name, kind, inside.iloc[0], inside.iloc[-1], *compared])
    scores = [f"{who} {when}" for who in ("ours", "ETS", "ARIMA") for when in ("first", "all")]
    table = pd.DataFrame(rows, columns=["name", "kind", "covers first", "covers last", *scores])
    table = table.groupby(["kind", "name"]).mean()
    for column in scores[2:]:
        table[column] /= table[f"ours {column.split()[1]}"]
    coverage, ratios = table[["covers first", "covers last"]], table[scores[2:]].dropna()
    print("Coverage of 95% ranges, and each peer's quantile loss over ours")
    print(coverage.join(ratios).to_string(float_format="{:.3g}".format))
    # Medians, since a peer's range sometimes explodes.
    summary = coverage.groupby("kind").mean().join(ratios.groupby("kind").median())
    summary.loc["all"] = [*coverage.mean(), *ratios.median()]
    summary.loc["share won"] = [np.nan, np.nan, *(ratios > 1).mean()]
    print(summary.round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"peers": peers, "score": score}[sys.argv[1]](*sys.argv[2:])
