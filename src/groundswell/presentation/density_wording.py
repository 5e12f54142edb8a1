"""What a reader of a distribution sees: its table of figures, and notes on how it was reached."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from groundswell.support.compiled import Floats
from groundswell.support.text import Figure, number, percent

_METHOD_NAMES = {
    "auto": "the model's density, checked against the data",
    "convolution": "residual-based convolution, as published",
    "kde": "kernel estimate",
}
_LOW_RELIANCE = 0.3
_ATOMS_SHOWN = 3


def method_facts(method: str, model: str) -> list[tuple[str, str]]:
    return [("method", _METHOD_NAMES[method]), ("model", model)]


def figures_table(figures: Mapping[str, Any], is_level: bool) -> list[tuple[str, str, str]]:
    """Only gains and losses have risks."""
    quantiles = figures["quantiles"]
    labelled = [(f"{percent(row['p'])} quantile", row) for row in quantiles]
    if not is_level and quantiles[1]["estimate"] < 0 < quantiles[-2]["estimate"]:
        for risk in ("value_at_risk", "expected_shortfall"):
            labelled.append(
                (f"long-run {percent(figures[risk]['p'])} {risk.replace('_', ' ')}", figures[risk])
            )
    rows = []
    for label, row in labelled:
        value, low, high = Figure.of(row).parts()
        rows.append((label, value, "" if low == high else f"{low} to {high}".replace("?", "unbounded")))
    return [("", "estimate", "95% interval"), *rows]


def extrapolation(p: float, count: int) -> str:
    return (
        f"The {percent(p)} level lies beyond what {count:,} values support: the "
        "figure is an extrapolation, and its interval has no far end."
    )


def model_notes(model: str, reliance: float) -> Iterator[str]:
    if reliance < _LOW_RELIANCE:
        yield f"The density of {model} departs from the data, so the estimate sets it aside."


def sample_notes(
    atoms: Floats, masses: Floats, rounding: float, strays: Floats, bulk: float, zeros: int
) -> Iterator[str]:
    """`bulk` is any value that is no stray, and `zeros` counts those that had no logarithm."""
    if len(atoms):
        largest = np.argsort(-masses)[:_ATOMS_SHOWN]
        shares = (f"{100 * masses[i]:.3g}% at {number(atoms[i], 6)}" for i in largest)
        counted = "a point mass" if len(atoms) == 1 else f"{len(atoms)} point masses"
        yield (
            f"The data have {counted} ({', '.join(shares)}). Quantiles and risk count that; "
            f"pdf describes the other {100 * (1 - masses.sum()):.3g}%."
        )
    if rounding:
        yield f"The values are rounded in steps of {number(rounding)}, and each is spread over its step."
    if len(strays):
        worst = strays[np.argmax(np.abs(strays - bulk))]
        yield (
            f"Values far from all the rest ({len(strays)}, out to {number(worst)}) keep their share "
            "of the probability and do not shape the bulk. Check that they are real."
        )
    if zeros:
        yield f"Exact zeros have no logarithm, and {zeros:,} were left out."
