"""A long-run distribution: its density, quantiles and tail risk, each with its uncertainty."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.results import DEFAULT_SEED, Band, Interval, Result, Seed, Summary
from groundswell.data.adapters import shaped_like
from groundswell.marginal.distribution import RISK_LEVELS, EstimatedLaw
from groundswell.marginal.inference.bands import ErrorsAt, density_band
from groundswell.models.quantiles import RISKS
from groundswell.presentation import density_wording as wording
from groundswell.support.arrays import read_only
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice, check_level, check_probability
from groundswell.support.lazy import cached_property
from groundswell.workflows.moving.moment import Moment

if TYPE_CHECKING:
    import pandas as pd

_ERROR_METHODS = ("auto", "asymptotic", "bootstrap")
TAILS = ("lower", "upper")
_LEAST_MASS = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class Distribution(Result):
    """An estimated distribution. Methods that take points return their shape, and a Series for a Series.

    Examples
    --------
    >>> import groundswell as gs
    >>> d = gs.density(gs.simulate("ar(1)", {"ar1": 0.6, "omega": 0.64}, 20_000))  # Standard normal.
    >>> round(d.pdf(0), 1), round(d.cdf(0), 1), round(d.value_at_risk(0.975))
    (0.4, 0.5, 2)
    >>> low, high = d.interval("expected_shortfall", 0.975)
    >>> low < d.expected_shortfall(0.975) < high
    True
    >>> d.band([0, 1.5]).estimate.round(1).tolist()
    [0.4, 0.1]
    """

    _core: EstimatedLaw
    _name: str | None
    _title: str
    _is_level: bool = field(default=False, kw_only=True)
    """Such as a river's flow, which has no value at risk to show."""

    def pdf(self, at: Any) -> Any:
        """The density. Point masses are not part of it."""
        return shaped_like(at, self._core.pdf(_numbers("at", at)))

    def cdf(self, at: Any) -> Any:
        """The probability of a value at or under `at`."""
        return shaped_like(at, self._core.share("cdf", _numbers("at", at)))

    def sf(self, at: Any) -> Any:
        """The probability of a value over `at`."""
        return shaped_like(at, self._core.share("sf", _numbers("at", at)))

    def ppf(self, p: Any) -> Any:
        """The quantiles: the inverse of `cdf`."""
        shares = _numbers("p", p)
        for share in shares[(shares < 0) | (shares > 1)][:1]:
            check_probability("p", float(share))
        return shaped_like(p, self._core.ppf(shares))

    @property
    def point_masses(self) -> dict[float, float]:
        """The values that have a probability of their own, with that probability."""
        if not (len(self._core.noise.sample.atoms) or isinstance(self._core.offset, Moment)):
            return {}
        pairs = zip(*(column.tolist() for column in self._core.table.point_masses), strict=True)
        # A floor far below the values catches only the rounding of their tail.
        return {value: mass for value, mass in pairs if mass > _LEAST_MASS}

    def supports(self, p: float) -> bool:
        """Whether the series is long enough to have reached the level `p`, in either tail."""
        return self._core.supports(check_probability("p", p))

    def value_at_risk(self, p: Any = 0.99, *, tail: str = "lower") -> Any:
        """The loss that is exceeded with probability 1 - `p` in the long run.

        In the "lower" tail a loss is a fall, so it is positive for a value below zero.
        """
        return self._risk("value_at_risk", p, tail)

    def expected_shortfall(self, p: Any = 0.99, *, tail: str = "lower") -> Any:
        """The mean of the worst 1 - `p` of losses in the long run."""
        return self._risk("expected_shortfall", p, tail)

    def _risk(self, quantity: str, p: Any, tail: str) -> Any:
        levels = _numbers("p", p)
        checked = [check_level("p", level) for level in levels.ravel().tolist()]
        if beyond := [level for level in checked if not self.supports(level)]:
            warnings.warn(wording.extrapolation(beyond[0], self._core.noise.sample.count), stacklevel=3)
        return shaped_like(p, self._core.risk(quantity, levels, check_choice("tail", tail, TAILS)))

    def interval(
        self,
        quantity: str,
        p: float = 0.99,
        *,
        tail: str = "lower",
        level: float = 0.95,
        method: str = "auto",
        rng: Seed = DEFAULT_SEED,
    ) -> Interval:
        """A confidence interval for "ppf", "value_at_risk" or "expected_shortfall" at `p`.

        Where `p` lies beyond what the data support, the far end is infinite. For "cdf" and "sf", `p` is the
        value whose probability is wanted.
        """
        check_choice("quantity", quantity, ("ppf", *RISKS, "cdf", "sf"))
        check_choice("tail", tail, TAILS)
        level = check_probability("level", level)
        if quantity in ("cdf", "sf"):
            if np.ndim(p) or not np.isfinite(_numbers("p", p)):
                raise InputError(
                    f"The interval of {quantity!r} is for one finite value, and has {str(p)[:60]}."
                )
            ends = self._core.share_interval(quantity, float(p), level, self._errors_by(method, rng))
            return Interval(*ends.tolist())
        p = check_level("p", p) if quantity in RISKS else check_probability("p", p)
        return Interval(*self._core.interval(quantity, p, tail, level, self._errors_by(method, rng)))

    def band(
        self,
        at: Any = None,
        *,
        level: float = 0.95,
        simultaneous: bool = False,
        method: str = "auto",
        rng: Seed = DEFAULT_SEED,
    ) -> Band:
        """A confidence band for the density, at each point alone or at all of them together.

        `method` is "asymptotic", which "auto" means, or "bootstrap", which refits 199 resampled series.
        """
        level, errors_at = check_probability("level", level), self._errors_by(method, rng)
        at = self._core.grid() if at is None else at
        points = _numbers("at", at)
        estimate = self._core.pdf(points)
        low, high = density_band(self._core.table, estimate, points, errors_at, level, bool(simultaneous))
        at, estimate, low, high = (
            shaped_like(at, read_only(np.array(row))) for row in (points, estimate, low, high)
        )
        return Band(at, estimate, low, high, level, bool(simultaneous), method.replace("auto", "asymptotic"))

    def std_errors(self, at: Any) -> Any:
        """The asymptotic standard errors of `pdf(at)`, without the allowance for bias that a band adds."""
        return shaped_like(at, self._core.std_errors(_numbers("at", at)))

    def _errors_by(self, method: str, rng: Seed) -> ErrorsAt:
        resamples = check_choice("method", method, _ERROR_METHODS) == "bootstrap"
        return self._core.errors(np.random.default_rng(rng) if resamples else None)

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader of the figures should know."""
        level, count = RISK_LEVELS[0], self._core.noise.sample.count
        return () if self.supports(level) else (wording.extrapolation(level, count),)

    def _facts(self) -> list[tuple[str, str]]:
        return []

    @cached_property
    def _figures(self) -> dict[str, Any]:
        return self._core.figures()

    def summary(self) -> Summary:
        return Summary(
            self._title, self._facts(), wording.figures_table(self._figures, self._is_level), self.notes
        )

    def to_dict(self) -> dict[str, Any]:
        masses = [{"value": value, "probability": mass} for value, mass in self.point_masses.items()]
        return {
            "n": self._core.noise.sample.count,
            **deepcopy(self._figures),
            "point_masses": masses,
            "notes": list(self.notes),
        }

    def to_frame(self) -> "pd.DataFrame":
        """The density, its pointwise 95% band and the distribution function, on a grid of values."""
        import pandas as pd

        band = self.band()
        columns = {"pdf": band.estimate, "low": band.low, "high": band.high, "cdf": self.cdf(band.at)}
        return pd.DataFrame(columns, index=pd.Index(band.at, name="value"))

    def _histogram_values(self) -> Floats | None:
        return None

    def plot(self, ax: Any = None) -> Any:
        """The density in its pointwise 95% band."""
        from groundswell.presentation.plots.density import draw_density

        band = self.band()
        return draw_density(
            ax, band.at, band.estimate, band.low, band.high, self._histogram_values(), self._name
        )


def checked_levels(p: Any) -> Floats:
    """One or several probabilities, for the columns of a table."""
    levels = np.atleast_1d(_numbers("p", p))
    if levels.ndim > 1 or not len(levels):
        raise InputError(f"p={str(p)[:60]} must be one probability or a list of them.")
    return np.array([check_probability("p", level) for level in levels.tolist()])


def _numbers(option: str, given: Any) -> Floats:
    try:
        if np.asarray(given).dtype.kind in "fiubO" and given is not None:
            return np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{option}={str(given)[:60]!r} must be a real number or an array of them.")
