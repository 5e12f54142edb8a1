"""What all results share: a summary, and the small results for bands, intervals and tests."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from groundswell.presentation.summary import Summary
from groundswell.support.outputs import check_targets, write_whole
from groundswell.support.text import Figure, number, percent, pvalue

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.presentation.report.page import Contents

Seed = int | np.random.Generator | None
DEFAULT_SEED = 0


class Result(ABC):
    """Subclasses are `@dataclass(frozen=True, eq=False, repr=False)`."""

    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary().html()


@dataclass(frozen=True, eq=False, repr=False)
class Reported(Result):
    """A result that has a report of its own."""

    _inputs: tuple[Path, ...] = field(default=(), kw_only=True)
    """The files that its data were read from."""

    @abstractmethod
    def _contents(self) -> "Contents": ...

    def _report_page(self, source: Any, call: str) -> str:
        from groundswell.presentation.report.page import render

        return render(None, source, self._contents(), call)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one HTML file that needs nothing else, and return its path."""
        return write_report(path, self._inputs, lambda: self._report_page(None, ""))


def write_report(path: str | PathLike[str], inputs: Iterable[Path], page: Callable[[], str]) -> Path:
    """The page is drawn only once its place is known to be free."""
    target = Path(path).expanduser()
    check_targets([target], list(inputs))
    html = page()
    write_whole({target: lambda draft: draft.write_text(html, encoding="utf-8")})
    return target


def source_of(series: Any) -> Mapping[str, Any] | None:
    """What `read_series` noted of the file."""
    source = getattr(series, "attrs", {}).get("source")
    return source if isinstance(source, Mapping) and "rows" in source and "file" in source else None


def files_behind(data: Any) -> tuple[Path, ...]:
    """Of a series, or of each in a dict."""
    sources = map(source_of, data.values() if isinstance(data, dict) else [data])
    return tuple(Path(source["file"]) for source in sources if source)


@dataclass(frozen=True, eq=False, repr=False)
class Band(Result):
    """An error band around `estimate`, at the times or points `at`."""

    at: Any
    estimate: Any
    low: Any
    high: Any
    level: float
    simultaneous: bool
    method: str

    def summary(self) -> Summary:
        kind = "simultaneous" if self.simultaneous else "pointwise"
        width = float(np.nanmedian(np.asarray(self.high) - np.asarray(self.low)))
        facts = [
            ("points", f"{np.size(self.low):,}"),
            ("median width", number(width)),
            ("method", self.method),
        ]
        return Summary(f"{percent(self.level)} {kind} band", facts)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        columns = {name: np.ravel(getattr(self, name)) for name in ("estimate", "low", "high")}
        return pd.DataFrame(columns, index=self.at if isinstance(self.at, pd.Index) else np.ravel(self.at))

    def plot(self, ax: Any = None) -> Any:
        from groundswell.presentation.plots.canvas import draw_band, prepare

        frame = self.to_frame().sort_index()
        ax = prepare(ax)
        draw_band(ax, frame.index, frame["estimate"], frame["low"], frame["high"], label=self.summary().title)
        return ax


class Interval(NamedTuple):
    """A confidence interval. An end that the data cannot bound is infinite."""

    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """One number with its interval. `pvalue` tests that it is zero, where that is a hypothesis."""

    name: str
    value: float
    low: float
    high: float
    level: float = 0.95
    pvalue: float | None = None

    @property
    def _figure(self) -> Figure:
        return Figure(self.value, self.low, self.high)

    def summary(self) -> Summary:
        value, low, high = self._figure.parts()
        facts = [("value", value), (f"{percent(self.level)} interval", f"{low} to {high}")]
        if self.pvalue is not None:
            facts.append(("p-value", pvalue(self.pvalue).removeprefix("= ")))
        return Summary(self.name, facts)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, eq=False, repr=False)
class HypothesisTest(Result):
    """A small `pvalue` is evidence against `hypothesis`."""

    hypothesis: str
    statistic: float
    pvalue: float

    def summary(self) -> Summary:
        facts = [("statistic", number(self.statistic)), ("p-value", number(self.pvalue, 3))]
        return Summary(f"Test of the hypothesis that {self.hypothesis}", facts)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"statistic": self.statistic, "pvalue": self.pvalue}, index=[self.hypothesis])

    def plot(self, ax: Any = None) -> Any:
        """The p-value beside the usual levels of significance."""
        from groundswell.presentation.plots.overview import draw_pvalue

        return draw_pvalue(ax, self.pvalue, self.hypothesis)
