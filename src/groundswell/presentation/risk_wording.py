"""A risk and a backtest in words. `figures` are as in the JSON."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from groundswell.data.markets import step_name
from groundswell.data.observations import Observations
from groundswell.data.times import spoken_time
from groundswell.presentation.summary import Summary
from groundswell.presentation.wording import volatility_finding
from groundswell.support.text import number, percent, pvalue
from groundswell.workflows.risk.holdings import Holdings
from groundswell.workflows.risk.scoring import BASEL_DAYS

Figures = Mapping[str, Any]
_KINDS = {
    "prices": "prices",
    "returns": "log returns, as fractions",
    "percent": "log returns, in percent",
    "amounts": "gains and losses in money",
}
_RISKS = {"value_at_risk": "value at risk", "expected_shortfall": "expected shortfall"}
_SIGNIFICANCE = 0.05


def risk_summary(figures: Figures, holdings: Holdings) -> Summary:
    facts = [*risk_findings(figures, holdings).items(), *method_facts(figures, holdings)[:2]]
    if parts := figures["contributions"]:
        shares = (f"{row[0]} {row[-1]}" for row in contribution_table(parts, figures)[1:])
        facts.insert(1, ("of the shortfall", ", ".join(shares)))
    return Summary(
        risk_title(figures, holdings), facts, risk_table(figures, holdings), warnings=figures["notes"]
    )


def risk_title(figures: Figures, holdings: Holdings) -> str:
    name = "the portfolio" if figures["contributions"] else figures["name"] or "the series"
    name = f"{name} in {figures['files'][0]}" if len(figures["files"]) == 1 else name
    time = holdings.changes[0].time
    when = "" if time is None or isinstance(time, np.ndarray) else f", as of {spoken_time(time[-1])}"
    return f"Risk of {'a rise in ' * (figures['tail'] == 'upper')}{name}{when}"


def risk_findings(figures: Figures, holdings: Holdings) -> dict[str, str]:
    first, step, ratio = figures["risk"][0], step_name(holdings.changes[0]), figures["volatility_ratio"]
    loss = _size(first["value_at_risk_percent"], first["value_at_risk"])
    if position := figures["position"]:
        loss += f", or {_money(first['value_at_risk_money'])} of {number(position)},"
    span = _steps(first["horizon"], step).removeprefix("1 ")
    odds = number(1 / (1 - first["level"]), 3)
    return {
        "risk": f"There is 1 chance in {odds} of losing more than {loss} in the next {span}.",
        "volatility": volatility_finding(ratio),
        "backtest": verdict(figures["backtest"], step)
        if figures["backtest"]
        else "The record is too short to backtest.",
    }


def risk_table(figures: Figures, holdings: Holdings) -> list[tuple[str, ...]]:
    step, sign = step_name(holdings.changes[0]), 1 if figures["tail"] == "upper" else -1
    table: dict[str, tuple[str, ...]] = {}
    for row in figures["risk"]:
        for (risk, name), level in zip(_RISKS.items(), ("level", "es_level"), strict=True):
            ends = np.array([row[risk], row[f"{risk}_low"], row[f"{risk}_high"]])
            shares = holdings.fraction(sign * ends)
            # A mean of percentages is not the percentage of the mean.
            value, low, high = map(_size, row[f"{risk}_percent"] * shares / shares[0], ends)
            money = (_money(row[f"{risk}_money"]),) if figures["position"] else ()
            label = f"{_steps(row['horizon'], step)}, {percent(row[level])} {name}"
            table[label] = (label, value, *money, f"{low} to {high}")
    return [("", "loss", *["money"] * bool(figures["position"]), "95% interval"), *table.values()]


def contribution_table(parts: Sequence[Figures], figures: Figures) -> list[tuple[str, ...]]:
    total = sum(part["expected_shortfall"] for part in parts)
    rows = [
        (
            str(part["asset"]),
            f"{100 * part['weight']:.3g}%",
            _money(part["expected_shortfall_money"])
            if figures["position"]
            else f"{part['expected_shortfall_percent']:.2f}%",
            f"{part['expected_shortfall'] / total:.0%}",
        )
        for part in sorted(parts, key=lambda part: -part["expected_shortfall"])
    ]
    return [("asset", "weight", "part of the shortfall", "share"), *rows]


def method_facts(figures: Figures, holdings: Holdings) -> list[tuple[str, str]]:
    changes, models = holdings.changes[0], dict.fromkeys(fit["model"] for fit in figures["fits"])
    read = f"{_KINDS[holdings.kind]}, with {changes.count:,} changes{_period(changes)}"
    if holdings.last_price is not None:
        read += ". They reach zero, so changes are differences, and percentages are of the last price"
    method = (
        "Each return is divided by its fitted volatility. The law of those shocks, with smoothed tails, is "
        "scaled to today's volatility, and drives simulated paths for longer horizons."
    )
    joint = " The assets' shocks are drawn from the same dates." * bool(figures["contributions"])
    meaning = "A 99% value at risk is passed 1 time in 100. A 97.5% shortfall is the mean of the worst 2.5%."
    return [("read as", read), ("model", ", ".join(models)), ("method", method + joint), ("terms", meaning)]


def verdict(figures: Figures, step: str) -> str:
    count, tests = figures["breaches"], {name: test["pvalue"] for name, test in figures["tests"].items()}
    expected = figures["n"] * (1 - figures["level"])
    faults = []
    if tests["kupiec"] < _SIGNIFICANCE:
        faults.append("too many" if count > expected else "too few")
    elif tests["christoffersen"] < _SIGNIFICANCE:
        faults.append("bunched together")
    if tests["shortfall"] < _SIGNIFICANCE:
        faults.append("larger than forecast")
    outcome = f"fails, since they were {' and '.join(faults)}" if faults else "passes"
    return (
        f"In {_steps(figures['n'], step)} of backtest, the {percent(figures['level'])} value at risk "
        f"had {count:,} breach{'es' * (count != 1)}, where {number(expected, 2)} were expected: "
        f"it {outcome}. The Basel light for the last {min(figures['n'], BASEL_DAYS)} is "
        f"{figures['traffic_light']}."
    )


def rolling_origin(model: str, window: int, refit: int) -> str:
    return f"model {model}, fitted to the last {window:,} values, anew every {refit:,}"


def backtest_summary(figures: Figures, days: Observations, origin: str) -> Summary:
    names = {
        "kupiec": "Kupiec, count",
        "christoffersen": "Christoffersen, count and timing",
        "shortfall": "shortfall, size",
    }
    rows = [
        (names[name], number(test["statistic"], 3), _p(test["pvalue"]))
        for name, test in figures["tests"].items()
    ]
    losses = f"quantile {number(figures['losses']['quantile'])}, FZ0 {number(figures['losses']['fz0'], 5)}"
    facts = [("verdict", verdict(figures, step_name(days))), ("forecasts", origin), ("mean losses", losses)]
    return Summary(
        _backtest_title(figures, days), facts, [("test of breaches", "statistic", "p-value"), *rows]
    )


def comparison_summary(ranking: Sequence[Figures], best: Figures, days: Observations) -> Summary:
    loss, behind = (
        ranking[0]["loss"],
        [row["model"] for row in ranking if row["diebold_mariano_pvalue"] < _SIGNIFICANCE],
    )
    lead = f"clearly ahead of {', '.join(behind)}" if behind else "but clearly ahead of no other"
    header = (
        "model",
        "breaches",
        "Kupiec p",
        "Basel",
        f"{loss.replace('fz', 'FZ')} loss",
        "p against the best",
    )
    rows = [
        (
            row["model"],
            str(row["breaches"]),
            _p(row["kupiec_pvalue"]),
            row["traffic_light"],
            number(row[f"{loss}_loss"], 5),
            _p(row["diebold_mariano_pvalue"]),
        )
        for row in ranking
    ]
    expected = number(best["n"] * (1 - best["level"]), 2)
    finding = f"{best['model']} has the lowest loss, {lead}. Each should have about {expected} breaches."
    return Summary(_backtest_title(best, days), [("verdict", finding)], [header, *rows])


def _backtest_title(figures: Figures, days: Observations) -> str:
    risk = f"{percent(figures['level'])} risk{' of a rise' * (figures['tail'] == 'upper')}"
    return f"Backtest of the {risk} in {days.name or 'the series'}{_period(days)}"


def _period(series: Observations) -> str:
    if series.time is None or isinstance(series.time, np.ndarray):
        return ""
    return f", {spoken_time(series.time[0])} to {spoken_time(series.time[-1])}"


def _steps(count: int, step: str) -> str:
    return f"{count:,} {step}{'s' * (count != 1)}"


def _size(percentage: float, amount: float) -> str:
    if math.isnan(percentage):
        return _money(amount)
    return (
        f"{number(percentage, 2)}%"
        if abs(percentage) < 0.1
        else f"{percentage:.{1 + (abs(percentage) < 2)}f}%"
    )


def _money(amount: float) -> str:
    return number(float(f"{amount:.3g}"), 3)


def _p(chance: float) -> str:
    return "" if math.isnan(chance) else pvalue(chance).removeprefix("= ")
