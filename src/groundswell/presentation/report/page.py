"""Laying out a report. Everything put into the page is escaped."""

import io
import re
import threading
import warnings
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.dates import AutoDateLocator
from matplotlib.figure import Figure

from groundswell.files import describe_source
from groundswell.presentation.plots.canvas import legend
from groundswell.support.text import printable

Drawing = Callable[[Any], object]

# In inches. A phone gets its own drawing, since a wide one would shrink its lettering.
_WIDE, _NARROW = (8.0, 3.2), (4.0, 2.9)
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "groundswell",
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.usetex": False,
    "date.converter": "concise",
    "axes.formatter.limits": (-4, 6),
    "path.simplify_threshold": 0.3,
}
# Matplotlib's settings are global.
_DRAWING = threading.Lock()
_PATH, _SPARE_DIGITS = re.compile(rb'<path d="[^"]*'), re.compile(rb"(?<=\.\d)\d+")


@dataclass(frozen=True)
class Chart:
    draw: Drawing
    """Draws on the axes that it is given."""
    caption: str

    def images(self) -> list[str]:
        """The wide and the narrow drawing, as data addresses."""
        with _DRAWING, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            # The browser sets the text, and has the letters that Matplotlib's font lacks.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure = Figure(_WIDE, layout="constrained")
            ax = figure.add_subplot()
            self.draw(ax)
            wide = _address(figure)
            figure.set_size_inches(_NARROW)
            _fit_to_a_phone(ax)
            return [wide, _address(figure)]


@dataclass(frozen=True)
class Section:
    title: str
    charts: Sequence[Chart] = ()
    facts: Sequence[tuple[str, str]] = ()
    table: Sequence[Sequence[str]] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Contents:
    findings: Sequence[str]
    sections: Sequence[Section]
    title: str = ""
    """In place of the series' name."""
    warnings: Sequence[str] = ()


def render(name: str | None, source: Mapping[str, Any] | None, contents: Contents, call: str) -> str:
    """The page for a series, with what was read from its file and the `call` that makes the page again."""
    loader = PackageLoader("groundswell.presentation.report", ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, finalize=_shown
    )
    template = environment.get_template("page.html")
    return template.render(
        title=contents.title
        or (name or "Time series") + (f" in {PurePath(source['file']).name}" if source else ""),
        origin=describe_source(source) if source else "",
        warnings=contents.warnings,
        findings=contents.findings,
        sections=contents.sections,
        call=call,
        version=version("groundswell"),
    )


def _shown(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def _fit_to_a_phone(ax: Any) -> None:
    if ax.get_legend():
        legend(ax, columns=1)
    locator = ax.xaxis.get_major_locator()
    if isinstance(locator, AutoDateLocator):
        locator.minticks, locator.maxticks = 2, dict.fromkeys(locator.maxticks, 6)


def _address(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # A tenth of a point is finer than any screen or printer shows, and a third the size.
    compact = _PATH.sub(
        lambda path: b"".join(_SPARE_DIGITS.sub(b"", path[0]).split(b" \n")), image.getvalue()
    )
    return f"data:image/svg+xml;base64,{b64encode(compact).decode()}"
