"""`backtest` and its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from groundswell.api.fits import Fit, Model, resolve_model
from groundswell.api.results import HypothesisTest, Reported, Summary, files_behind
from groundswell.data.observations import Observations
from groundswell.data.times import plain_time
from groundswell.data.values import MAX_LENGTH
from groundswell.models.quantiles import RISKS
from groundswell.presentation import risk_wording as wording
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_count
from groundswell.support.lazy import cached_property
from groundswell.support.parallel import Progress
from groundswell.workflows.risk import levels, scoring
from groundswell.workflows.risk.holdings import FEWEST_CHANGES, Holdings, holdings_of
from groundswell.workflows.risk.rolling import given_risk, rolling_risk

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.presentation.report.page import Contents

_HYPOTHESES = {
    "kupiec": "breaches come as often as the level says",
    "christoffersen": "breaches come as often as the level says, and independently",
    "shortfall": "breaches are on average no larger than the expected shortfall",
}


@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Reported):
    """One-step forecasts of risk, beside what then happened."""

    _days: Observations
    _risks: Floats
    """The value at risk and the expected shortfall: two rows."""
    model: str
    level: float
    tail: str
    _origin: str
    """Where the forecasts came from, in words."""

    @property
    def _losses(self) -> Floats:
        return levels.sign_of(self.tail) * self._days.values

    @property
    def _breaches(self) -> Any:
        return self._losses > self._risks[0]

    @property
    def tests(self) -> dict[str, HypothesisTest]:
        """Kupiec's, Christoffersen's, and one of the shortfall, which is NaN under three breaches."""
        results = (
            scoring.kupiec(self._breaches, self.level),
            scoring.christoffersen(self._breaches, self.level),
            scoring.shortfall_test(self._losses, *self._risks),
        )
        named = zip(_HYPOTHESES.items(), results, strict=True)
        return {name: HypothesisTest(hypothesis, *result) for (name, hypothesis), result in named}

    @property
    def traffic_light(self) -> str:
        """Basel's "green", "yellow" or "red", from the last 250 days."""
        return scoring.traffic_light(self._breaches, self.level)

    @cached_property
    def _daily_losses(self) -> dict[str, Floats]:
        return scoring.daily_losses(self._losses, self._risks[0], self._risks[1], self.level)

    @property
    def losses(self) -> dict[str, float]:
        """The mean "quantile" and "fz0" losses. Lower is better."""
        return {name: float(daily.mean()) for name, daily in self._daily_losses.items()}

    def to_frame(self) -> "pd.DataFrame":
        """A row for each day that has a forecast."""
        columns = {"value": self._days.values, **dict(zip(RISKS, self._risks, strict=True))}
        return self._days.frame(columns | {"breach": self._breaches})

    def to_dict(self) -> dict[str, Any]:
        time = self._days.time
        return {
            "model": self.model,
            "level": self.level,
            "tail": self.tail,
            "n": self._days.count,
            "start": None if time is None else plain_time(time[0]),
            "end": None if time is None else plain_time(time[-1]),
            "breaches": int(self._breaches.sum()),
            "tests": {name: {"statistic": t.statistic, "pvalue": t.pvalue} for name, t in self.tests.items()},
            "traffic_light": self.traffic_light,
            "losses": self.losses,
        }

    def summary(self) -> Summary:
        return wording.backtest_summary(self.to_dict(), self._days, self._origin)

    def plot(self, ax: Any = None) -> Any:
        """The values, the value at risk, and its breaches."""
        from groundswell.presentation.plots.risk import draw_breaches

        limit = levels.sign_of(self.tail) * self._risks[0]
        return draw_breaches(ax, self._days, limit, self._breaches, self.level)

    def _contents(self) -> "Contents":
        from groundswell.presentation.report.risk import backtest_contents

        return backtest_contents(self.summary(), self.plot)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Reported):
    """Backtests of several models on the same days."""

    backtests: Mapping[str, Backtest]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each, best first. Diebold and Mariano's test sets its `loss` against the best one's."""
        import pandas as pd

        tests = self.backtests
        loss = "fz0" if all(np.isfinite(test.losses["fz0"]) for test in tests.values()) else "quantile"
        ranked = sorted(tests, key=lambda name: tests[name].losses[loss])
        best, rows = tests[ranked[0]]._daily_losses[loss], []
        for test in map(tests.__getitem__, ranked):
            statistic, pvalue = scoring.diebold_mariano(test._daily_losses[loss] - best)
            rows.append(
                {"breaches": int(test._breaches.sum()), "traffic_light": test.traffic_light}
                | {f"{name}_pvalue": result.pvalue for name, result in test.tests.items()}
                | {f"{name}_loss": value for name, value in test.losses.items()}
                | {"loss": loss, "diebold_mariano": statistic, "diebold_mariano_pvalue": pvalue}
            )
        return pd.DataFrame(rows, index=pd.Index(ranked, name="model"))

    def to_dict(self) -> dict[str, Any]:
        ranking = self.to_frame().reset_index().to_dict("records")
        return {"ranking": ranking, "backtests": [test.to_dict() for test in self.backtests.values()]}

    @property
    def _best(self) -> Backtest:
        return self.backtests[self.to_frame().index[0]]

    def summary(self) -> Summary:
        return wording.comparison_summary(self.to_dict()["ranking"], self._best.to_dict(), self._best._days)

    def plot(self, ax: Any = None) -> Any:
        """The best one's breaches."""
        return self._best.plot(ax)

    def _contents(self) -> "Contents":
        from groundswell.presentation.report.risk import backtest_contents

        return backtest_contents(self.summary(), self.plot)


def backtest(
    x: Any,
    *,
    model: Model | Sequence[Model] = "auto",
    window: int = 1000,
    refit: int = 20,
    level: float = 0.99,
    tail: str = "lower",
    forecasts: Any = None,
    weights: Any = None,
    kind: str = "auto",
    on_progress: Progress | None = None,
) -> Any:
    """Forecast each day's risk from earlier days alone, and score the forecasts.

    Parameters
    ----------
    x, weights, kind, tail
        Prices or returns, of an asset or a portfolio, as in `risk`.
    model
        As in `fit`. A list gives a `Comparison` in place of a `Backtest`.
    window, refit : int
        The model is fitted to `window` values, and run on for `refit` more before the next fit.
    level : float
        Of both the value at risk and the expected shortfall.
    forecasts : table or Series, optional
        Your own `value_at_risk`, and `expected_shortfall` if you have it, as positive losses, each on the
        day that it is for. They are scored in place of a model, or beside a list of models.
    on_progress : callable, optional
        Called with the number of fits done, and the number in all.

    References
    ----------
    Kupiec (1995), Techniques for verifying the accuracy of risk measurement models, J. Derivatives 3.
    Christoffersen (1998), Evaluating interval forecasts, International Economic Review 39.
    Patton, Ziegel and Chen (2019), Dynamic semiparametric models for expected shortfall, J. Econometrics 211.

    Examples
    --------
    >>> import groundswell as gs
    >>> x = gs.simulate("garch(1,1)", {"omega": 0.02, "alpha1": 0.1, "beta1": 0.88}, 3000, df=6)
    >>> result = gs.backtest(x, refit=250)
    >>> len(result.to_frame()), result.tests["kupiec"].pvalue > 0.05
    (2000, True)
    >>> gs.backtest(x, refit=250, model=["white", "auto"]).to_frame().index.tolist()
    ['auto', 'white']
    """
    holdings, is_list = holdings_of(x, weights, kind), isinstance(model, list | tuple)
    level, sign, whole = levels.checked_level("level", level), levels.sign_of(tail), holdings.whole
    models: Any = model if is_list else [model] if forecasts is None else []
    risks, origins = {}, {"forecasts": "your own"}
    if forecasts is not None:
        risks["forecasts"] = given_risk(whole, forecasts)
    if not (models or risks):
        raise InputError("model=[] names no model: list one or more.")
    if models:
        window = check_count("window", window, MAX_LENGTH, FEWEST_CHANGES)
        if window >= whole.count:
            raise InputError(
                f"window={window} leaves none of the {whole.count:,} returns to test: shorten it."
            )
        starts = range(window, whole.count, check_count("refit", refit, MAX_LENGTH))
        specifications = {_label(one): resolve_model(one) for one in models}
        for done, (name, specification) in enumerate(specifications.items()):
            report = on_progress and partial(_report_among, on_progress, done, len(specifications))
            risks[name] = rolling_risk(holdings, specification, starts, window, level, sign, report)
            origins[name] = wording.rolling_origin(name, window, refit)
    is_scored = np.all([~np.isnan(rows[0]) for rows in risks.values()], axis=0)
    if not is_scored.any():
        raise InputError(
            "forecasts has no value for any day that is tested: give it the index of the returns."
        )
    days, inputs = whole.where(is_scored), files_behind(x)
    tests = {
        name: Backtest(days, rows[:, is_scored], name, level, tail, origins[name], _inputs=inputs)
        for name, rows in risks.items()
    }
    return Comparison(tests, _inputs=inputs) if is_list else next(iter(tests.values()))


def recent_backtest(holdings: Holdings, model: Model, level: float, tail: str) -> Backtest | None:
    """Of the last thousand steps at most, if the record is long enough for one."""
    whole, refit = holdings.whole, 50
    window = min(1000, whole.count // 2)
    if window < scoring.BASEL_DAYS:
        return None
    starts = range(max(window, whole.count - 1000), whole.count, refit)
    risks = rolling_risk(holdings, resolve_model(model), starts, window, level, levels.sign_of(tail))
    origin = wording.rolling_origin(_label(model), window, refit)
    is_scored = ~np.isnan(risks[0])
    return Backtest(whole.where(is_scored), risks[:, is_scored], _label(model), level, tail, origin)


def _report_among(on_progress: Progress, model: int, models: int, done: int, total: int) -> None:
    on_progress(model * total + done, models * total)


def _label(model: Model) -> str:
    if isinstance(model, Fit):
        return f"{model.model} with {model.shocks} shocks"
    return str(getattr(model, "name", model))
