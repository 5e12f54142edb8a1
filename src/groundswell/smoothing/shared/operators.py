"""The pairs of a prior as matrices, which act on the block means of any series."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.smoothing.shared.series import Split
from groundswell.smoothing.spline import tuning
from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.gaussians import LINE_COLUMNS, Gaussians
from groundswell.smoothing.spline.priors import Prior
from groundswell.smoothing.terms.whitening import TINY
from groundswell.support.compiled import Floats


class _Kind(NamedTuple):
    """One kind of trend under each noise, for block means m with covariance V and columns X."""

    precision: Floats
    """V⁻¹."""
    whitened: Floats
    """V⁻¹ X."""
    doubt: Floats
    """(X' V⁻¹ X)⁻¹."""
    form: Floats
    """Q, where m' Q m is the whitened residuals' sum of squares."""
    constants: Floats
    """The log of each pair's share, and its evidence but for the term in m."""


class Pairs(NamedTuple):
    """A prior's pairs, as operators on the means of the filled blocks. The first axis counts them."""

    forms: Floats
    """The upper triangle of each Q, doubled off the diagonal."""
    constants: Floats
    weights: Floats
    """On the means, of the slope and of the trend's two ends."""
    variances: Floats
    """Of the slope, at scale 1."""

    def posterior(self, series: Split, freedom: int) -> "Weighed":
        squares = np.maximum(series.products @ self.forms.T, TINY)
        estimates, scales = np.tensordot(series.means, self.weights, (1, 2)), squares / freedom
        joint = self.constants - freedom / 2 * np.log(squares)
        return Weighed(joint, scales, estimates[..., 0], scales * self.variances, estimates[..., 1:])


class Weighed(NamedTuple):
    """A row for each series, and a column for each pair."""

    joint: Floats
    """The log of the pair's share times its evidence."""
    scales: Floats
    """The noise's variance."""
    slopes: Floats
    variances: Floats
    ends: Floats


class Steps(NamedTuple):
    """For each pair, and each edge that leaves two long levels."""

    weights: NDArray[np.float32]
    """On the means, of a step's size over its error. They only screen, so few digits will do."""
    information: Floats

    def best(self, series: Split) -> tuple[Floats, Floats]:
        """For each series and pair: the score and the information at the best edge."""
        sizes = np.tensordot(series.means.astype(np.float32), self.weights, (1, 2))
        edges = np.abs(sizes, out=sizes).argmax(axis=2)
        information = self.information[np.arange(len(self.weights)), edges]
        return np.take_along_axis(sizes, edges[..., None], 2)[..., 0] * np.sqrt(information), information


class Design(NamedTuple):
    blocks: Blocks
    columns: Floats
    """A row for each filled block: the level, the line and the slow cycles."""

    def _kinds(self, prior: Prior) -> Iterator[_Kind]:
        """The line comes first. A unit column for each block makes the filter invert V."""
        blocks, count = self.blocks, len(prior.noises.shares)
        units = np.eye(blocks.count).compress(blocks.sizes > 0, axis=1)
        for start in range(0, len(prior.noise), count):
            pairs = slice(start, start + count)
            gram, log_determinant = Gaussians(blocks.design(), units, prior.models[:, pairs]).sums
            precision = np.ascontiguousarray(gram.T)
            whitened = precision @ self.columns
            doubt = np.linalg.inv(self.columns.T @ whitened).astype(np.float64)
            constants = (np.linalg.slogdet(doubt)[1] - log_determinant) / 2 + prior.log_shares[pairs]
            yield _Kind(precision, whitened, doubt, precision - whitened @ doubt @ whitened.mT, constants)

    def pairs(self, prior: Prior) -> Pairs:
        size, parts = len(self.columns), list[tuple[Floats, ...]]()
        for kind in self._kinds(prior):
            if not parts:
                # With a line for a trend, V is the noise's own.
                noise = np.linalg.inv(kind.precision).astype(np.float64)
            packed = (kind.form * (2 - np.eye(size)))[:, *np.triu_indices(size)]
            parts.append((packed, kind.constants, *self._slope_and_ends(kind, noise)))
        return Pairs(*map(np.concatenate, zip(*parts, strict=True)))

    def _slope_and_ends(self, kind: _Kind, noise: Floats) -> tuple[Floats, Floats]:
        """The trend's least-squares slope, and each of its ends from the two blocks beside that."""
        line, sizes = self.columns[:, :LINE_COLUMNS], self.blocks.sizes[self.blocks.sizes > 0]
        middles, wanted = line[:, 1], np.zeros((len(line), 3))
        wanted[:, 0] = middles * sizes / (middles**2 @ sizes)
        for end, beside in enumerate(([0, 1], [-2, -1])):
            wanted[beside, 1 + end] = np.linalg.solve(line[beside].T, [1, end - self.blocks.x.mean()])
        # The spline's covariance is V less the noise's, and the cycles are no part of the trend.
        of_noise = noise @ wanted
        gains = wanted - kind.precision @ of_noise
        left = -self.columns.T @ gains
        left[:, :LINE_COLUMNS] += line.T @ wanted
        variances = (of_noise * gains).sum(axis=1) + (left * (kind.doubt @ left)).sum(axis=1)
        return (gains + kind.whitened @ kind.doubt @ left).mT, variances[:, 0]

    def steps(self, prior: Prior) -> Steps:
        parts = zip(*map(self._steps, self._kinds(prior)), strict=True)
        return Steps(*map(np.concatenate, parts))

    def _steps(self, kind: _Kind) -> tuple[NDArray[np.float32], Floats]:
        blocks = np.arange(len(self.columns))
        steps = np.less_equal.outer(blocks[tuning.SHORTEST_LEVEL : 1 - tuning.SHORTEST_LEVEL], blocks)
        scores = steps.astype(np.float64) @ kind.form
        information = (scores * steps).sum(axis=2)
        return (scores / np.sqrt(information)[..., None]).astype(np.float32), information
