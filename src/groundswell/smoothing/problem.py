"""What is asked of a trend: the values, the other terms, and the default fit from which its error comes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groundswell.models.specification import NamedModel
from groundswell.smoothing.mixtures import StudentMixture
from groundswell.smoothing.outliers import wild_rows
from groundswell.smoothing.significance import Claims
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.fitting import Others, SplineFit, fit_spline
from groundswell.smoothing.spline.priors import default_prior
from groundswell.smoothing.terms.base import Term, slow_columns
from groundswell.smoothing.terms.breaks import Breaks, StepSearch, greatest_doubt
from groundswell.smoothing.terms.cycles import CycleTerm
from groundswell.smoothing.terms.regressors import REGRESSORS, RegressorTerm
from groundswell.support.arrays import Rows
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property


@dataclass(frozen=True, eq=False)
class TrendProblem:
    """Observed values at ascending positions from 0 to 1, less a first estimate of the other terms."""

    x: Floats
    y: Floats
    terms: tuple[CycleTerm, ...]
    rows: Rows
    """Where the values lie among the rows of the terms."""
    model: NamedModel | None
    timescale: float | None
    """As a share of the span."""
    walk_odds: float
    floor: float
    """Under which no mean can lie."""
    breaks: Breaks = ()
    is_tied: bool = False
    """Whether one value is common, as zero is in rain. Taking off a cycle hides that."""
    may_step: bool = False
    """Whether the steps are for the data to tell, so that there may be more than `breaks`."""
    regressors: RegressorTerm | None = None

    @cached_property
    def wild(self) -> NDArray[np.intp]:
        return wild_rows(self.y)

    def tame(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.delete(values, self.wild) if len(self.wild) else values

    @cached_property
    def used_rows(self) -> Rows:
        """Where the values that are not wild lie among the rows of the terms."""
        if not len(self.wild):
            return self.rows
        return self.tame(np.arange(len(self.y)) if isinstance(self.rows, slice) else self.rows)

    def _columns(self, blocks: Blocks) -> dict[Any, Floats]:
        """Regressors are solved with the spline however little the blocks see of them."""
        table = self.regressors.table[:, self.used_rows] if self.regressors else ()
        regressors = {(REGRESSORS, place): blocks.means(column) for place, column in enumerate(table)}
        cycles = slow_columns(self.terms, blocks, self.used_rows, len(regressors) + len(self.breaks))
        return {**regressors, **cycles}

    def _fit(self, first: SplineFit | None) -> SplineFit:
        known = self.regressors.known if self.regressors else np.empty((0, 1))
        others = Others(self._columns, tuple(one.place for one in self.breaks), known)
        x, y = self.tame(self.x), self.tame(self.y)
        return fit_spline(x, y, others, self.model, self.timescale, first, is_tied=self.is_tied)

    @cached_property
    def first(self) -> SplineFit:
        """A quick fit, of the pilot alone."""
        return self._fit(None)

    @cached_property
    def spline(self) -> SplineFit:
        """The default fit, from which every curve learns its error."""
        return self._fit(self.first)

    @cached_property
    def claims(self) -> Claims:
        steadier = self.steadier.claims if self.steadier else None
        return Claims(self.spline, self.walk_odds, self.breaks, steadier)

    @cached_property
    def steadier(self) -> "TrendProblem | None":
        """Without its most doubtful step, unless that doubt is negligible."""
        doubt = greatest_doubt(self.breaks)
        if doubt < tuning.RARE:
            return None
        return replace(self, breaks=tuple(step for step in self.breaks if step.doubt < doubt))

    def total(self, *terms: Term | None) -> Floats | float:
        """Of these terms, at the observed rows."""
        return sum((term.combined(term.columns())[self.rows] for term in terms if term), 0.0)

    def with_cycles(self, terms: Sequence[CycleTerm]) -> "TrendProblem":
        """With these cycles taken from the values, in place of its own."""
        dropped = (term for term in self.terms if term not in terms)
        added = (term for term in terms if term not in self.terms)
        return replace(self, terms=tuple(terms), y=self.y + self.total(*dropped) - self.total(*added))

    def with_effects(self, fit: SplineFit) -> "TrendProblem":
        """With the fit's estimate of the regressors' effects taken from the values."""
        assert self.regressors is not None
        better = self.regressors.corrected(REGRESSORS, fit.coefficients)
        return replace(self, y=self.y + self.total(self.regressors) - self.total(better), regressors=better)

    def step_search(self) -> StepSearch:
        def refit(steps: Breaks) -> SplineFit:
            return self.first if steps is self.breaks else replace(self, breaks=steps).first

        blocks = self.first.blocks
        prior = default_prior(blocks.filled, blocks.rows, self.timescale and self.timescale / blocks.width)
        return StepSearch(refit, self.tame(self.y), prior)

    @cached_property
    def effects(self) -> list[StudentMixture]:
        """The posterior of each regressor's coefficient, in the units of its term."""
        firsts = self.regressors.coefficients if self.regressors else ()
        return [self.claims.coefficient((REGRESSORS, place), first) for place, first in enumerate(firsts)]

    def total_effect(self) -> Floats:
        """Of the regressors, at every row."""
        assert self.regressors is not None
        return np.array([law.mean for law in self.effects]) @ self.regressors.table

    def effect_errors(self, rows: Rows) -> Floats:
        """The standard error of `total_effect` at these rows."""
        assert self.regressors is not None
        spline, table = self.spline, self.regressors.table[:, rows]
        variances = np.zeros(table.shape[1])
        for branch in spline.branches:
            places = [spline.keys.index((REGRESSORS, place)) for place in range(len(table))]
            covariance = branch.posterior.coefficient_covariance[np.ix_(places, places)]
            variances += branch.share * np.sum(table * (covariance @ table), axis=0)
        return spline.unit * np.sqrt(variances)

    def effective_count(self, residuals: Floats) -> float:
        """How many independent values would fix the mean level as well, given the residual at every row."""
        error = self.claims.level_error
        return max(float(np.var(residuals[self.used_rows]) / error**2), 1.0) if error else float(len(self.y))

    @cached_property
    def long_run_variance(self) -> float:
        """What each value adds to the variance of a long sum, under the noise's model from step to step."""
        noise = self.spline.noise
        if noise is None:
            return 0.0
        gain = (1 + noise.arma.ma.sum()) / (1 - noise.arma.ar.sum())
        return float((self.spline.unit * gain) ** 2 * np.mean(noise.residuals**2))
