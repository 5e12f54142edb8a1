"""The trend given its moments: an average over priors, each weighted by its evidence."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from groundswell.compiled import Floats
from groundswell.smoothing.penalised import REACH, invert, solve
from groundswell.smoothing.priors import CURVES, MAX_STIFFNESS, Priors, curve_priors, offset_priors
from groundswell.smoothing.splines import BAND, Moments

K = dict(shapes=np.array([0,0,1]), q=np.array([2.,12.,2.]), steps=8, clip=2.5, pen=0.0, fisher=0.4, temper=1.0, cramp=0.25, btemper=1.0)
_NEGLIGIBLE = 1e-4
_WALK = np.zeros((1, BAND, BAND))
_WALK[0, 1:, :2] = 1, -1


class Components(NamedTuple):
    """Gaussian posteriors, a row for each."""

    coefficients: Floats
    evidence: Floats
    factor: Floats
    stencils: Floats
    finest: Floats
    """The degrees of freedom in a cell, where they lie thickest."""


@dataclass(frozen=True, eq=False)
class Posterior:
    """A mixture. Its first components are those whose stiffness is the same everywhere."""

    moments: Moments
    components: Components
    uniform: int

    @cached_property
    def evidence(self) -> float:
        return float(np.logaddexp.reduce(self.components.evidence))

    @cached_property
    def weights(self) -> Floats:
        return np.exp(self.components.evidence - self.evidence)

    @cached_property
    def coefficients(self) -> Floats:
        return self.weights @ self.components.coefficients

    @property
    def is_cramped(self) -> bool:
        """Whether the curve may have detail that the cells are too wide for."""
        return bool(self.weights @ self.components.finest > K["cramp"])

    @cached_property
    def _mean_inverse(self) -> Floats:
        kept = self.weights > _NEGLIGIBLE
        bands = invert(self.components.factor[kept], self.components.stencils[kept])[0]
        return np.tensordot(self.weights[kept], bands, 1)

    @cached_property
    def freedom(self) -> float:
        """The trace of the smoother."""
        return float(self._traces(self._mean_inverse))

    def component_freedoms(self) -> Floats:
        return self._traces(invert(self.components.factor, self.components.stencils)[0])

    def evidence_by_cutoff(self, labels: Floats) -> tuple[Floats, Floats]:
        """For the uniform priors of each cutoff, the mean of their `labels` and their total evidence."""
        _, groups = np.unique(-self.components.finest[: self.uniform], return_inverse=True)
        evidence = np.full(groups.max() + 1, -np.inf)
        np.logaddexp.at(evidence, groups, self.components.evidence[: self.uniform])
        means = np.bincount(groups, labels[: self.uniform]) / np.bincount(groups)
        order = np.argsort(means, kind="stable")
        return means[order], evidence[order]

    def _traces(self, inverses: Floats) -> Floats:
        terms = (inverses * self.moments.gram).sum(axis=-2)
        return 2 * terms.sum(axis=-1) - terms[..., 0]

    @cached_property
    def covariance(self) -> Floats:
        """The band of the coefficients' covariance, with the doubt about which prior is right."""
        covariance, deviations = self._mean_inverse.copy(), self.components.coefficients - self.coefficients
        for d in range(BAND):
            covariance[d:, d] += self.weights @ (deviations[:, d:] * deviations[:, : len(covariance) - d])
        return covariance

    def draw(self, rng: np.random.Generator) -> Floats:
        """The coefficients of one curve from the posterior."""
        from scipy.linalg.lapack import dtbtrs

        chosen = rng.choice(len(self.weights), p=self.weights / self.weights.sum())
        factor = self.components.factor[chosen, REACH:-REACH]
        scaled = np.sqrt(factor[:, 0]) * rng.standard_normal(len(factor))
        return self.components.coefficients[chosen] + dtbtrs(factor.T[::-1], scaled, diag="U")[0]


def curve_posterior(moments: Moments) -> Posterior:
    priors = curve_priors(moments.cells)
    even = _uniform(moments, priors)
    rows = [np.argmax(np.where(priors.shapes == shape, even.evidence, -np.inf)) for shape in K["shapes"]]
    varying = _varying(moments, Priors(*(field[rows] for field in priors)))
    return Posterior(moments, Components(*map(np.concatenate, zip(even, varying, strict=True))), len(even[0]))


def offset_posterior(moments: Moments) -> Posterior:
    """For a correction that is most likely a constant."""
    even = _uniform(moments, offset_priors(moments.cells))
    return Posterior(moments, even, len(even[0]))


def _solved(moments: Moments, priors: Priors, stiffness: Floats) -> tuple[Components, Floats]:
    solutions = solve(moments.gram[None], moments.products[None], priors.stencils, stiffness)
    penalised = np.log(stiffness[:, priors.differences[0] :]).sum(axis=1)
    evidence = solutions.evidence + priors.constants + 0.5 * penalised
    finest = priors.cutoffs / moments.cells
    return Components(solutions.coefficients, evidence, solutions.factor, priors.stencils, finest), solutions.roughness


def _stiffness(moments: Moments, priors: Priors) -> Floats:
    return np.repeat(priors.stiffness[:, None] * (moments.weight / moments.cells), len(moments.products), axis=1)


def _uniform(moments: Moments, priors: Priors) -> Components:
    return _solved(moments, priors, _stiffness(moments, priors))[0]


def _varying(moments: Moments, priors: Priors) -> Components:
    logs, free = np.log(_stiffness(moments, priors)), priors.differences[0]
    count, size = logs.shape
    orders = 2.0 + K["shapes"]
    unit = np.log(moments.weight / moments.cells)
    most = unit + np.log(MAX_STIFFNESS / (priors.stencils[:, -1] ** 2).sum(axis=1))[:, None]
    walks, gram = np.repeat(_WALK, count, axis=0), np.zeros((count, size, BAND))
    for step in range(K["steps"] + 1):
        stiffness = np.exp(logs)
        part, roughness = _solved(moments, priors, stiffness)
        used = np.maximum(1 - stiffness * invert(part.factor, priors.stencils)[1], 1e-6)
        gradient = 0.5 * (used - stiffness * roughness**2)
        gradient[:, :free] = 0; used[:, :free] = used[:, free:free+1]
        gram[:, :, 0] = information = K["fisher"] * used + 1e-3 / size
        density = np.minimum(np.exp((unit - logs) / (2 * orders[:, None])) / np.pi, 1.0)
        ties = 1 / (K["q"][:, None] * np.maximum(density, 1 / size))
        update = solve(gram, information * logs + gradient, walks, ties)
        if step < K["steps"]:
            logs = np.clip(logs + np.clip(update.coefficients - logs, -K["clip"], K["clip"]), unit - 10, most)
    occam = 0.5 * (np.log(ties[:, 1:] ) - ties[:, 1:] * np.diff(logs) ** 2).sum(axis=1) + 0.5 * np.log(update.factor[:, 4:-4, 0]).sum(axis=1)
    occam += np.log(np.sqrt(2 * np.pi) / (2 * orders * np.log(2) / 4)) - K["pen"]
    return part._replace(evidence=part.evidence + occam, finest=used.max(axis=1))
