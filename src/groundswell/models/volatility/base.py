"""What a volatility process supplies, and the filter and the simulator that follow from its step."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.models.blocks import (
    BLOCK,
    CEILING,
    GAP,
    MEAN,
    MEMO,
    PAST,
    SHOCK,
    Layout,
    carry_over,
    dot,
    unchanged,
    variance_row,
)
from groundswell.models.parts import call_mean
from groundswell.support.compiled import Floats, compiled, specialised, stepwise, template

# Each step waits for the last of its own path, so the processor is given several paths to work on.
_PATHS_TOGETHER = 8

# What a process puts in the templates.
step: Any = None


@compiled
def mean_square(mean: int, x: Floats, theta: Floats, layout: Layout, work: Floats, out: Floats) -> None:
    """Write over zeros the mean squared shock, then its derivatives in the whole model's parameters."""
    slopes, observed = min(len(out) - 1, layout.means), 0
    for start in range(0, len(x), BLOCK):
        block = x[start : start + BLOCK]
        carry_over(work[: variance_row(layout)], start)
        observed += len(block) - call_mean(mean, block, theta, layout, work, slopes)[0]
        out[0] += dot(work, SHOCK, SHOCK, len(block))
        for i in range(1, 1 + slopes):
            out[i] -= 2 * dot(work, SHOCK, MEAN + i, len(block))
    for i in range(1 + slopes):
        out[i] /= max(observed, 1)


@dataclass(frozen=True)
class Volatility(ABC):
    """`theta` is the process's own parameters. The search sees data of variance 1."""

    form = ""
    """How it is written, such as "egarch(P,Q)". The numbers go to the constructor."""
    is_linear = False
    """Whether steps across missing values give the expected variance, so that forecasts need no paths."""
    usual_law = "normal"
    is_asymmetric = False
    has_corners = False
    """Whether the step has no derivative at a shock of zero."""
    to_parameters = staticmethod(unchanged)
    """Compiled. From coordinates, in which the admissible region is a box, to `theta` and its Jacobian."""
    presample = staticmethod(mean_square)
    """Compiled. The variance before the sample, given the address of the mean's block."""

    @staticmethod
    @abstractmethod
    def step(theta: Floats, layout: Layout, state: Floats, shock: float, partials: Floats) -> None:
        """`@stepwise`. Move the state past a shock, NaN if missing. `theta` ends with the law's shape.

        `state[0]` is the variance of that shock, and becomes that of the next; the rest starts at zero.
        Row i of `partials` takes the derivatives of the new `state[i]`: in the old state, in the shock,
        then in `theta`. What is never written stays zero.
        """

    @property
    @abstractmethod
    def parameter_names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def bounds(self) -> list[tuple[float, float]]:
        """Of each coordinate."""

    @abstractmethod
    def start(self, variance: float, reaction: float, memory: float) -> Floats:
        """Parameters that act like a GARCH(1,1) of this variance, alpha and beta."""

    @abstractmethod
    def rescaled(self, theta: Floats, unit: float) -> Floats:
        """The parameters for a series that is `unit` times as large."""

    @abstractmethod
    def persistence(self, theta: Floats) -> float: ...

    @abstractmethod
    def requirements(self, theta: Floats) -> dict[str, bool]:
        """Whether a caller's parameters meet each condition, worded to follow "params must"."""

    @property
    def name(self) -> str:
        return self.form

    @property
    def moves(self) -> bool:
        return True

    @property
    def states(self) -> int:
        return 1

    @property
    def lags(self) -> tuple[int, int, int]:
        """How many alphas, gammas and betas there are."""
        return 0, 0, 0

    @property
    def last_lags(self) -> tuple[tuple[str, ...], ...]:
        """Groups of parameters. The process is too large if all of one group are near zero."""
        return ()

    def prior(self, x: Floats, zero: float) -> dict[str, tuple[float, float]]:
        """The centre and the spread of any of the whole model's coordinates, for data `x` less their mean."""
        return {}

    def coordinates(self, theta: Floats) -> list[float]:
        """The inverse of `to_parameters`."""
        return theta.tolist()

    def first_variance(self, theta: Floats) -> float:
        """Where a simulation starts if there are no data."""
        return 1.0

    def nested(self) -> Iterator["Volatility"]:
        """The processes one step simpler, whose parameters keep their names and meanings here."""
        return iter(())

    def obstacles(self, theta: Floats, shocks: Floats, has_moving_mean: bool) -> list[str]:
        """To the root-n rate of the density estimate."""
        return [f"the theory does not treat {self.form.partition('(')[0].upper()} volatility"]

    @property
    def variance_block(self) -> Any:
        return specialised(_variance_block, step=self.step)

    def scales(self, theta: Floats, layout: Layout, variance: float, past: Floats, draws: Floats) -> Floats:
        """The scale of each standardised draw, in paths that follow the shocks `past` from `variance`."""
        scales = np.array(draws, dtype=np.float64, order="C")
        specialised(_scales, step=self.step)(theta, layout, variance, past, scales)
        return scales


@stepwise
def remember(state: Floats, variance: float, source: float) -> None:
    """Set the variance, and keep what it is a function of. A logarithm would hold up the next step."""
    state[0] = state[-2] = variance
    state[-1] = source


@stepwise
def remembers(state: Floats) -> bool:
    """Whether `state[-1]` is still the source of the variance, which the filter may have reset."""
    return bool(state[0] == state[-2])


@stepwise
def _finite(variance: float) -> float:
    return min(max(variance, 1 / CEILING), CEILING)


@stepwise
def _chain(
    states: int, means: int, slopes: int, partials: Floats, work: Floats, t: int, memory: Floats
) -> None:
    """The chain rule. Row 2 + i of `memory` has the state's slopes in parameter i, and row 1 is spare."""
    for i in range(slopes):
        column, factor = (states, -work[MEAN + 1 + i, t]) if i < means else (states + 1 + i - means, 1.0)
        for row in range(states):
            total = factor * partials[row, np.uint64(column)]
            for j in range(states):
                total += partials[row, j] * memory[2 + i, j]
            memory[1, row] = total
        for row in range(states):
            memory[2 + i, row] = memory[1, row]


@template
def _variance_block(
    theta: Floats,
    layout: Layout,
    work: Floats,
    memory: Floats,
    start: int,
    size: int,
    has_gaps: bool,
    slopes: int,
) -> None:
    """Fill the conditional variance and `slopes` derivatives. `memory` carries the state between blocks."""
    own, state, states, base = theta[layout.means :], memory[0], layout.states, variance_row(layout)
    partials, variance = np.zeros((states, states + 1 + len(own))), work[base:]
    for t in range(PAST - (0 if start else states), PAST + size):
        if t < PAST:
            # Before the sample the variance is held, while the rest of the state fills.
            state[0] = variance[0, t]
            for i in range(slopes):
                memory[2 + i, 0] = variance[1 + i, t]
        variance[0, t] = state[0] = _finite(state[0])
        for i in range(slopes):
            variance[1 + i, t] = memory[2 + i, 0]
        step(own, layout, state, np.nan if work[GAP, t] else work[SHOCK, t], partials)
        # With the usual lengths as constants, the compiler drops three loops.
        if states == 1:
            _chain(np.int64(1), layout.means, slopes, partials, work, t, memory)  # type: ignore[arg-type]
        elif states == 2:
            _chain(np.int64(2), layout.means, slopes, partials, work, t, memory)  # type: ignore[arg-type]
        else:
            _chain(states, layout.means, slopes, partials, work, t, memory)


@template
def _scales(theta: Floats, layout: Layout, variance: float, past: Floats, paths: Floats) -> None:
    states = layout.states
    origin, partials = np.zeros(states + MEMO), np.zeros((states, states + 1 + len(theta)))
    for t in range(-states, len(past)):
        origin[0] = _finite(variance if t < 0 else origin[0])
        step(theta, layout, origin, np.nan if t < 0 else past[t], partials)
    together = np.zeros((_PATHS_TOGETHER, len(origin)))
    for first in range(0, len(paths), _PATHS_TOGETHER):
        for t in range(paths.shape[1]):
            for path in range(first, min(first + _PATHS_TOGETHER, len(paths))):
                state = together[path - first]
                for i in range(0 if t else len(origin)):
                    state[i] = origin[i]
                draw, scale = paths[path, t], math.sqrt(state[0])
                paths[path, t] = scale
                step(theta, layout, state, scale * draw, partials)
