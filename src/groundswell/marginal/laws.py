"""What an estimate needs from a smoothed sample: its table, and how the table responds to the data."""

from typing import NamedTuple, Protocol

from groundswell.marginal.tables import TabulatedLaw
from groundswell.support.arrays import Indices
from groundswell.support.compiled import Floats


class LinearResponse(NamedTuple):
    """How some linear summaries of a density, one for each column, depend on the sample."""

    by_bin: Floats
    """The influence of a value in each bin, up to a constant."""
    bias: Floats
    """Rows whose sum of squares allows for what smoothing hides."""


class Law(Protocol):
    @property
    def table(self) -> TabulatedLaw: ...

    @property
    def half_width(self) -> float:
        """That of the kernel, or of a biweight kernel that smooths as much."""

    @property
    def nodes(self) -> Floats:
        """Ascending points between which the density is near enough to linear for its errors."""

    @property
    def node_widths(self) -> Floats:
        """How much of the line each node stands for."""

    def bins(self, values: Floats) -> Indices:
        """The node that stands for each."""

    def respond(self, weights: Floats) -> LinearResponse:
        """For summaries `weights @ density(nodes)`."""
