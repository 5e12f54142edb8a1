"""The result of `Fit.forecast`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.results import Interval, Result, Summary
from groundswell.models.fitted import FittedModel
from groundswell.models.forecasting import future_paths, next_law
from groundswell.models.quantiles import RISKS, Quantiles
from groundswell.support.arrays import read_only
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice, check_probability
from groundswell.support.lazy import cached_property
from groundswell.support.text import number, percent
from groundswell.workflows.risk.levels import checked_level, error_factor, interval, sign_of
from groundswell.workflows.wandering import is_level

if TYPE_CHECKING:
    import pandas as pd

_LEVELS = (0.99, 0.95, 0.9, 0.5)
_STEPS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """The coming steps, given everything up to the last value. Each array has one entry a step."""

    _core: FittedModel
    horizon: int
    _seed: int

    @property
    def mean(self) -> Floats:
        return read_only(self._moments[0])

    @property
    def volatility(self) -> Floats:
        """The expected size of each step's own shock, as a standard deviation."""
        return read_only(self._moments[1])

    def quantile(self, p: Any, *, cumulative: bool = False) -> Floats:
        """For a list of levels, here and below, there is a row for each."""
        shares = [check_probability("p", share) for share in np.ravel(p).tolist()]
        rows = [law.at(np.array(shares)) for law in self._laws(cumulative)]
        return read_only(np.transpose(rows).reshape(*np.shape(p), -1))

    def value_at_risk(self, p: Any = 0.99, *, tail: str = "lower", cumulative: bool = False) -> Floats:
        """The loss that a step exceeds with probability 1 - p; `cumulative` sums the steps so far."""
        return self._risk(p, tail, cumulative)[0]

    def expected_shortfall(self, p: Any = 0.99, *, tail: str = "lower", cumulative: bool = False) -> Floats:
        """The mean loss beyond the value at risk."""
        return self._risk(p, tail, cumulative)[1]

    def interval(
        self, quantity: str, p: float = 0.99, *, tail: str = "lower", level: float = 0.95
    ) -> Interval:
        """A confidence interval for the next step's "value_at_risk" or "expected_shortfall"."""
        risk, sign = check_choice("quantity", quantity, RISKS), sign_of(tail)
        value = self._risk(checked_level("p", p), tail, False)[RISKS.index(risk), 0]
        factor = error_factor(self._core, risk, p, sign, confidence=check_probability("level", level))
        return Interval(*interval(value, sign * self.mean[0], factor))

    def supports(self, p: float) -> bool:
        """Whether any residual lies beyond level `p`. Past them, a fitted tail answers."""
        return len(self._core.shocks) * min(p, 1 - p) >= 1 - 1e-9

    @cached_property
    def _simulated(self) -> tuple[Floats, Floats]:
        return future_paths(self._core, self.horizon, np.random.default_rng(self._seed))

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return self._core.expected(self.horizon) or self._core.moments_of_paths(*self._simulated)

    def _laws(self, cumulative: bool) -> Iterator[Quantiles]:
        yield next_law(self._core)
        if self.horizon > 1:
            paths = self._simulated[1]
            yield from map(Quantiles.of_sample, (paths.cumsum(axis=1) if cumulative else paths).T[1:])

    @cached_property
    def _is_of_levels(self) -> bool:
        return is_level(self._core.data) and bool(np.nanquantile(self._core.data, 0.05) > 0)

    def _risk(self, p: Any, tail: str, cumulative: bool) -> Floats:
        sign = sign_of(tail)
        levels = [checked_level("p", level, self.horizon) for level in np.ravel(p).tolist()]
        if self._is_of_levels and sign < 0:
            raise InputError(
                "The series is a level, such as a price, and a value at risk needs gains and losses: "
                "call risk, fit its returns, or ask for this forecast's quantile."
            )
        losses = (law.mapped(lambda values: sign * values) for law in self._laws(cumulative))
        figures = np.transpose([[law.risk(level) for level in levels] for law in losses])
        return read_only(figures.reshape(2, *np.shape(p), -1))

    @property
    def level(self) -> float:
        """The highest of the usual levels that the residuals support."""
        return next(filter(self.supports, _LEVELS))

    def _columns(self) -> dict[str, Floats]:
        level, unknown = self.level, np.full((2, self.horizon), np.nan)
        risk, shortfall = unknown if self._is_of_levels else self._risk(level, "lower", cumulative=False)
        low, high = self.quantile([1 - level, level])
        return {
            "mean": self.mean,
            "volatility": self.volatility,
            "value_at_risk": risk,
            "expected_shortfall": shortfall,
            "low": low,
            "high": high,
        }

    def to_dict(self) -> dict[str, Any]:
        return {"level": self.level} | {name: column.tolist() for name, column in self._columns().items()}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each step. The risk columns are for the lower tail, at the level in `attrs["level"]`."""
        import pandas as pd

        frame = pd.DataFrame(self._columns(), index=pd.RangeIndex(1, self.horizon + 1, name="step"))
        frame.attrs["level"] = self.level
        return frame

    def summary(self) -> Summary:
        level, columns = percent(self.level), self._columns()
        shown = {"value_at_risk": f"{level} value at risk", "expected_shortfall": f"{level} shortfall"}
        notes = ["Risk is the loss in each step alone, given the latest values. It is not the long-run risk."]
        if self._is_of_levels:
            shown, notes = {"low": f"{percent(1 - self.level)} quantile", "high": f"{level} quantile"}, []
        shown = {"mean": "mean", "volatility": "volatility"} | shown
        steps = sorted({*range(min(self.horizon, _STEPS_SHOWN)), self.horizon - 1})
        rows = [(str(step + 1), *(number(columns[name][step]) for name in shown)) for step in steps]
        return Summary(
            f"Forecast from {self._core.model.name}", (), [("step", *shown.values()), *rows], notes
        )

    def plot(self, ax: Any = None) -> Any:
        from groundswell.presentation.plots.model import draw_forecast

        level = self.level
        low, high = self.quantile([1 - level, level])
        return draw_forecast(ax, self._core.data, self.mean, low, high, level)
