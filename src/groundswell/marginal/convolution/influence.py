"""The error of an estimate as an average over time (Truquet's Corollary 1).

At a point v, time t adds g_v(ε_t) through its shock, f(L_t(v)) / σ_t through its state, and
h'(v)·IF_t through the parameters. Each is a table over bins, looked up and summed in blocks of time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from groundswell.marginal.convolution.bandwidths import linear_bins
from groundswell.marginal.convolution.estimator import Component, Dynamics
from groundswell.marginal.convolution.mixtures import States, compress
from groundswell.marginal.laws import Law
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats
from groundswell.support.lazy import cached_property

# In half-widths of the law: how close states may be to merge, and the step of a numerical derivative.
_STATE_RESOLUTION = 0.25
_SLOPE_STEP = 0.1
_MAX_NODES = 4000
_ONE_STATE = States(np.zeros(1), np.ones(1), np.ones(1))


class Influence(NamedTuple):
    """A column for each point."""

    sums: Floats
    """The influence summed within each block of time, and centred."""
    bias: Floats


class _Modelled(NamedTuple):
    """What a model's states and parameters add."""

    unit: float
    states: States
    counts: Any
    """Of the times in each block and at each node."""
    of_means: Floats
    of_scales: Floats
    """How each parameter moves each node, times the node's weight."""
    errors: Floats
    """What each block adds to the error in each parameter, times the count."""


@dataclass(frozen=True, eq=False)
class Linearisation:
    """Of a part, with its passes over the series made once. Block i runs from bounds[i] to bounds[i + 1]."""

    part: Component
    bounds: Indices

    def at(self, at: Floats, cumulative: bool) -> Influence:
        """On the density or the distribution function."""
        if not self.part.of_logs:
            return self._at(at, cumulative)
        points = np.where(at > 0, at, 1.0)
        factor = (at > 0) / (1.0 if cumulative else points)
        sums, bias = self._at(np.log(points), cumulative)
        return Influence(sums * factor, bias * factor)

    def _at(self, at: Floats, cumulative: bool) -> Influence:
        law, model = self.part.law, self._modelled
        states = model.states if model else _ONE_STATE
        shocks = (at - states.means[:, None]) / states.scales[:, None]
        response = law.respond(_node_weights(law, states, shocks, cumulative))
        sums = self._in_bins @ response.by_bin
        if model:
            scales, step = states.scales[:, None], _SLOPE_STEP * model.unit
            curve, divisor = (law.table.cdf, 1.0) if cumulative else (law.table.pdf, scales)
            terms = curve(shocks) / divisor
            by_mean = (curve(shocks - step) - curve(shocks + step)) / (2 * step * scales * divisor)
            by_scale = by_mean * shocks - (0.0 if cumulative else terms / scales)
            sums += model.counts @ terms + model.errors.T @ (
                model.of_means @ by_mean + model.of_scales @ by_scale
            )
        return Influence(
            sums - np.outer(np.diff(self.bounds) / self.bounds[-1], sums.sum(axis=0)), response.bias
        )

    @cached_property
    def _in_bins(self) -> Any:
        return self._counts(self.part.law.bins(self.part.values), len(self.part.law.nodes))

    def _counts(self, labels: Indices, count: int) -> Any:
        """A row for each block, and a column for each label."""
        from scipy.sparse import csr_array

        table = csr_array((np.ones(len(labels)), labels, self.bounds), shape=(len(self.bounds) - 1, count))
        # Counted out, a long series takes less room and time.
        return table.toarray() if table.shape[0] * count < len(labels) else table

    @cached_property
    def _modelled(self) -> _Modelled | None:
        """The residuals move with the parameters too, against the states.

        Being independent of them, they move by one shift and one factor on average, which the states bear.
        """
        law, dynamics = self.part.law, self.part.dynamics
        if not dynamics:
            return None
        unit = min(law.half_width, law.table.centre_and_spread[1] / 2)
        states, nodes = compress(dynamics.means, dynamics.scales, _STATE_RESOLUTION * unit, _MAX_NODES)
        slopes = ((rows, np.vstack(both)) for rows, *both in dynamics.sensitivities())
        totals = _sums_by(nodes, dynamics, slopes) / len(nodes)
        shifts = totals - np.outer(totals @ (1 / states.scales), states.weights * states.scales)
        blocks = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds))
        errors = len(nodes) * dynamics.fit.influence @ _sums_by(blocks, dynamics, dynamics.fit.scores())
        of_means, of_scales = np.split(shifts, 2)
        return _Modelled(unit, states, self._counts(nodes, len(states.means)), of_means, of_scales, errors)


def _sums_by(labels: Indices, dynamics: Dynamics, stretches: Iterator[tuple[slice, Floats]]) -> Floats:
    """Of each row of a table over the fit's times, by the label of those that the sample has."""
    count, totals = int(labels.max()) + 1, np.zeros(1)
    of_times = np.full(len(dynamics.fit.data), count)
    of_times[dynamics.rows] = labels
    for rows, table in stretches:
        totals = totals + [np.bincount(of_times[rows], row, count + 1)[:count] for row in table]
    return totals


def _node_weights(law: Law, states: States, shocks: Floats, cumulative: bool) -> Floats:
    """A row for each point: the estimate there, as a weighted sum of the law's density at its nodes."""
    size, points = len(law.nodes), shocks.shape[1]
    positions = np.interp(shocks, law.nodes, np.arange(size, dtype=np.float64))
    mass = np.repeat(states.weights if cumulative else states.weights / states.scales, points)
    weights = linear_bins((positions + size * np.arange(points)).ravel(), size * points, mass).reshape(
        points, size
    )
    if cumulative:
        return (np.cumsum(weights[:, ::-1], axis=1)[:, ::-1] - weights / 2) * law.node_widths
    return weights
