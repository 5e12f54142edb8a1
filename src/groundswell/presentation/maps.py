"""A map of trends in words, and as a report."""

from functools import partial
from typing import Any

import numpy as np

from groundswell.presentation.summary import Summary
from groundswell.support.text import number

_FALSE_DISCOVERIES = 0.05


def map_figures(found: Any) -> dict[str, Any]:
    slopes, is_clear = found["slope"].values, found["qvalue"].values < _FALSE_DISCOVERIES
    fitted = slopes[~np.isnan(slopes)]
    return {
        "period": found.attrs["trend_period"],
        "units": found["slope"].attrs["units"],
        "cells": slopes.size,
        "empty": slopes.size - fitted.size,
        "rising": np.count_nonzero(is_clear & (slopes > 0)),
        "falling": np.count_nonzero(is_clear & (slopes < 0)),
        "median_slope": float(np.median(fitted)) if fitted.size else np.nan,
    }


def map_summary(found: Any, name: str) -> Summary:
    figures = map_figures(found)
    facts = [(key, f"{figures[key]:,}") for key in ("cells", "empty", "rising", "falling")]
    facts.append(("median slope", f"{number(figures['median_slope'], 3)} {figures['units']}"))
    note = f"Cells rise or fall at a false discovery rate of {_FALSE_DISCOVERIES:.0%}. Areas are not weighed."
    return Summary(f"Trends of {name}, {figures['period']}", facts, notes=[note])


def map_page(found: Any, name: str, call: str) -> str:
    from groundswell.presentation.plots.maps import draw_map
    from groundswell.presentation.report.page import Chart, Contents, Section, render

    summary, slope = map_summary(found, name), found["slope"].squeeze()
    drawing = partial(draw_map, slope=slope, is_clear=found["qvalue"].values.squeeze() < _FALSE_DISCOVERIES)
    caption = f"The slope of each cell. Those with a q-value over {_FALSE_DISCOVERIES} are faded."
    section = Section(summary.title, [Chart(drawing, caption)], summary.facts, notes=summary.notes)
    return render(name, None, Contents([], [section]), call)
