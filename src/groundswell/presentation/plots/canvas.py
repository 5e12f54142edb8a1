"""The look that all figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from groundswell.data.timeline import YEAR
from groundswell.support.text import printable

INK = "#14507a"
ACCENT = "#c8552d"
CONTRAST = "#1b9e8a"
DATA = "#9aa5ad"
# More marks than this cannot be told apart on a page.
MAX_MARKS = 2000
_LEGIBLE_TURNS = 60
# Matplotlib's dates start in year 1, as climate models' runs do, and an axis needs a margin before its data.
_YEARS_DATED = (500, 9500)


def prepare(ax: Any = None) -> Any:
    """The caller's axes or new ones, in the house style."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6eaed", linewidth=0.6)
    ax.set_axisbelow(True)
    return ax


def legend(ax: Any, columns: int = 3) -> None:
    """Under the axes, where it hides neither data nor a title, if the figure will make room there."""
    if ax.get_figure().get_layout_engine() is None:
        ax.legend(labelspacing=0.15)
        return
    below = {
        "loc": "upper center",
        "bbox_to_anchor": (0.5, 0),
        "borderaxespad": 3.2 if ax.get_xlabel() else 2.2,
    }
    ax.legend(frameon=False, ncols=columns, labelspacing=0.15, **below)


def literal(text: object) -> str:
    """A user's words, escaped so that Matplotlib does not read them as mathematics."""
    return printable(text).replace("$", r"\$")


def positions(at: Any) -> Any:
    """Times or points as an array that Matplotlib can place."""
    if isinstance(at, pd.PeriodIndex):
        at = at.to_timestamp()
    if isinstance(at, pd.DatetimeIndex):
        at = at.tz_localize(None)
        if at.min().year < _YEARS_DATED[0] or at.max().year > _YEARS_DATED[1]:
            return 1970 + np.asarray(at, "datetime64[s]").astype(np.float64) / YEAR
    if isinstance(at, pd.TimedeltaIndex):
        at = at.total_seconds()
    return np.asarray(at)


def time_axis(time: Any, length: int) -> Any:
    """Where a series' rows are drawn. Rows without times are numbered from 0, as `predict` takes them."""
    return np.arange(length) if time is None else positions(time)


def legible_cycle(turns: Sequence[Any]) -> int:
    """Of cycles with these turns at each row, the longest in which the shorter ones can still be seen."""
    lengths = np.array([len(own) / np.ptp(own) for own in turns])
    return int(np.argmax(np.where(lengths < _LEGIBLE_TURNS * lengths.min(), lengths, 0)))


def outline(values: Any) -> Any:
    """Rows that draw like the whole series: the lowest and highest of each short stretch."""
    values = np.asarray(values)
    if len(values) <= MAX_MARKS:
        return np.arange(len(values))
    stretch = -(-2 * len(values) // MAX_MARKS)
    table = np.pad(values, (0, -len(values) % stretch), "edge").reshape(-1, stretch)
    lowest = np.where(np.isnan(table), np.inf, table).argmin(axis=1)
    highest = np.where(np.isnan(table), -np.inf, table).argmax(axis=1)
    starts = stretch * np.arange(len(table))
    return np.unique(np.concatenate([starts + lowest, starts + highest, [0, len(values) - 1]]))


def draw_band(ax: Any, at: Any, estimate: Any, low: Any, high: Any, *, label: str, color: str = INK) -> None:
    rows = outline(estimate)
    x, estimate, low, high = (np.asarray(column)[rows] for column in (positions(at), estimate, low, high))
    ax.fill_between(x, low, high, color=color, alpha=0.22, linewidth=0, zorder=3)
    ax.plot(x, estimate, color=color, linewidth=1.8, label=label, zorder=4)
