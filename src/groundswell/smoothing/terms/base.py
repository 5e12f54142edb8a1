"""A term of the mean beside the trend: some columns, each with a coefficient.

A column that the block means can see is solved jointly with the spline, so that its error reaches every band.
One that averages out within a block cannot move the trend, and keeps its first estimate.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.spline.gaussians import LINE_COLUMNS
from groundswell.support.arrays import Rows
from groundswell.support.compiled import Floats, compiled

# Block means keep this share of the variance of a wave that takes four blocks, the fastest that a trend can
# be.
_SEEN = 0.8
# A column with less than this share left by the earlier ones adds nothing to them.
INDEPENDENT = 1e-3


@dataclass(frozen=True, eq=False)
class Term(ABC):
    name: str
    coefficients: Floats

    @abstractmethod
    def columns(self, times: Any = None) -> Iterator[Floats]:
        """At parsed times, or at every row of the series. The slowest come first."""

    def combined(self, columns: Iterator[Floats]) -> Floats:
        return np.asarray(sum(map(np.multiply, self.coefficients, columns)))

    def corrected(self, key: Any, corrections: Mapping[Any, float]) -> Self:
        """With what the joint solution adds to the coefficients, under the term's key and their places."""
        own = [corrections.get((key, place), 0.0) for place in range(len(self.coefficients))]
        return replace(self, coefficients=self.coefficients + own) if any(own) else self


def slow_columns(
    terms: Sequence[Term], blocks: Blocks, rows: Rows, taken: int = 0
) -> dict[tuple[int, int], Floats]:
    """The block means of the columns that the blocks can see, by the place of the term and of the column.

    They are no more than the blocks can bear, once other columns have `taken` their share.
    """
    found = {}
    for place, term in enumerate(terms):
        for position, whole in enumerate(term.columns()):
            column = whole[rows]
            means = blocks.means(column)
            if means**2 @ blocks.sizes < _SEEN * (column @ column):
                break
            found[place, position] = means
    if not found:
        return found
    table = np.array([*blocks.means_of(blocks.line), *found.values()])
    gram = table @ table.T
    # Rounding alone is left of a column that is zero at every time, so each is judged against the largest.
    of_line, of_terms = np.split(gram.diagonal(), [LINE_COLUMNS])
    least = INDEPENDENT * np.append(of_line, np.full(len(found), of_terms.max()))
    keys, room = [*found], blocks.filled - 1 - taken
    kept = [keys[column - LINE_COLUMNS] for column in independent_columns(gram, least)[LINE_COLUMNS:room]]
    return {key: found[key] for key in kept}


def independent_columns(gram: Floats, least: Floats) -> list[int]:
    """The columns whose sum of squares exceeds `least` once the earlier ones are regressed out."""
    left = gram.copy()
    _eliminate(left, least)
    return np.flatnonzero(left.diagonal() > least).tolist()


@compiled
def _eliminate(gram: Floats, least: Floats) -> None:
    for column in range(len(gram)):
        for i in range(column + 1, len(gram) if gram[column, column] > least[column] else 0):
            factor = gram[column, i] / gram[column, column]
            for j in range(i, len(gram)):
                gram[i, j] -= factor * gram[column, j]
