"""An analysis as one row of a table of many."""

from typing import Any

from groundswell.api.analysis import Analysis

_LEVEL = 0.99
_TEXT, _NUMBER, _FLAG = "string", "float64", "boolean"
COLUMNS = {
    "n": "Int64",
    "transform": _TEXT,
    "flat": _FLAG,
    "bandwidth": _NUMBER,
    "periods": _TEXT,
    "slope": _NUMBER,
    "slope_low": _NUMBER,
    "slope_high": _NUMBER,
    "slope_per": _TEXT,
    "pvalue": _NUMBER,
    "qvalue": _NUMBER,
    "model": _TEXT,
    "converged": _FLAG,
    "persistence": _NUMBER,
    "ljung_box_pvalue": _NUMBER,
    "ljung_box_squares_pvalue": _NUMBER,
    "root_n": _FLAG,
    "reliance": _NUMBER,
    "quantile_01": _NUMBER,
    "median": _NUMBER,
    "quantile_99": _NUMBER,
    "value_at_risk": _NUMBER,
    "expected_shortfall": _NUMBER,
    "next_volatility": _NUMBER,
    "next_value_at_risk": _NUMBER,
    "next_expected_shortfall": _NUMBER,
}


def row_of(analysis: Analysis) -> dict[str, Any]:
    """The `COLUMNS`, then the model's parameters. Only gains and losses have risks."""
    fit, law, slope = analysis.fit, analysis.distribution(), analysis.smooth.slope()
    slope_low, slope_high = slope.overall_interval()
    row = {
        "n": analysis.trend._observations.count,
        "transform": analysis.transform,
        "flat": analysis.is_flat,
        "bandwidth": analysis.smooth.bandwidth,
        "periods": ", ".join(analysis.trend.periods),
        "slope": slope.overall,
        "slope_low": slope_low,
        "slope_high": slope_high,
        "slope_per": slope.per,
        "pvalue": analysis.smooth.test_flat().pvalue,
        "model": fit.model,
        "converged": fit.converged,
        **{name: value for name, value in fit.diagnostics.to_dict().items() if name in COLUMNS},
        "reliance": analysis.density.reliance,
        "median": law.ppf(0.5),
        "next_volatility": analysis.next_step["volatility"],
    }
    if law.supports(_LEVEL):
        row["quantile_01"], row["quantile_99"] = law.ppf([1 - _LEVEL, _LEVEL]).tolist()
    if law.supports(_LEVEL) and analysis._model.has_losses:
        row["value_at_risk"], row["expected_shortfall"] = -row["quantile_01"], law.expected_shortfall(_LEVEL)
        row |= {f"next_{risk}": analysis.next_step[risk] for risk in ("value_at_risk", "expected_shortfall")}
    return row | fit.params
