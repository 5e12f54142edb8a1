"""Other series that move the mean, such as an index of El Niño.

Each enters as its departure from its own mean and cycles, which stay in the trend and the season. What it
does within the blocks gives a first estimate, and the block means, solved with the spline, add the rest.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from groundswell.smoothing.spline.blocks import Blocks
from groundswell.smoothing.terms.base import INDEPENDENT, Term, independent_columns
from groundswell.smoothing.terms.cycles import CycleTerm, fit_cycles
from groundswell.smoothing.terms.whitening import SMALL, TINY, autoregression, whitened
from groundswell.support.arrays import Rows
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError

# A regressor that a polynomial of this degree follows is as smooth as a trend.
_SMOOTH_DEGREE = 5
# Of least squares, each under the autoregression that the one before leaves.
_ROUNDS = 3
REGRESSORS = "regressors"


@dataclass(frozen=True, eq=False)
class RegressorTerm(Term):
    names: tuple[Any, ...]
    table: Floats
    """A row for each regressor, divided by its entry in `units`."""
    units: Floats
    within: Floats
    """Rows of weights on the coefficients and the sum that they give, to within ± 1."""

    def columns(self, times: Any = None) -> Iterator[Floats]:
        """Away from the series' own rows, a regressor is at its usual value."""
        return iter(self.table if times is None else np.zeros((len(self.table), len(times))))

    @property
    def known(self) -> Floats:
        """`within`, for what is still to be added to the coefficients."""
        return np.column_stack((self.within[:, :-1], self.within @ np.append(-self.coefficients, 1.0)))


def fit_regressors(
    regressors: Mapping[Any, Floats],
    cycles: Sequence[CycleTerm],
    steps: Sequence[float],
    blocks: Blocks,
    rows: Rows,
    y: Floats,
) -> RegressorTerm:
    """For the values `y`, less their cycles, which lie at these `rows` of the regressors."""
    table = np.array([column - column[rows].mean() for column in regressors.values()])
    spreads = table[:, rows].std(axis=1)
    if cycles:
        asked = [term.cycle._replace(is_required=True) for term in cycles]
        for column in table:
            for term in fit_cycles(cycles[0].timeline, asked, rows, column[rows]):
                column -= term.combined(term.columns())
            column -= column[rows].mean()
    table /= spreads[:, None]
    _check_distinct([*regressors], table[:, rows], steps, blocks)
    within = _within_blocks(table[:, rows], y, blocks)
    return RegressorTerm(REGRESSORS, np.zeros(len(table)), (*regressors,), table, spreads, within)


def _check_distinct(names: list[Any], table: Floats, steps: Sequence[float], blocks: Blocks) -> None:
    x, count, room = blocks.x, len(names), max(blocks.filled // 2 - 1 - len(steps), 0)
    if count > room:
        raise InputError(f"The series can bear {room} regressors, and has {count}: leave some out.")
    smooth = np.polynomial.legendre.legvander(2 * x - 1, min(_SMOOTH_DEGREE, blocks.filled // 4)).T
    columns = np.vstack((table, smooth, np.less_equal.outer(steps, x)))
    gram, curve = columns @ columns.T / len(x), range(count, len(columns))

    def is_explained(place: int, rivals: Sequence[int]) -> bool:
        order, least = [*rivals, place], np.append(np.full(len(rivals), SMALL), INDEPENDENT)
        return len(rivals) not in independent_columns(gram[np.ix_(order, order)], least)

    for place, name in enumerate(names):
        if is_explained(place, []):
            fault = "repeats with the series' cycles: leave it out, or pass period=None"
        elif is_explained(place, range(place)):
            fault = f"is collinear with {', '.join(map(repr, names[:place]))}: leave one out"
        elif is_explained(place, [*curve, *range(place)]):
            fault = "cannot be told from a smooth trend, with any steps: leave it out"
        else:
            continue
        raise InputError(f"The regressor {name!r} {fault}.")


def _within_blocks(table: Floats, y: Floats, blocks: Blocks) -> Floats:
    """Least squares on the whitened values less their block means, with errors that may cluster by block."""
    unit, taps = y.std() or 1.0, np.ones(1)
    both = np.vstack((table, (y - y.mean()) / unit))
    for _ in range(_ROUNDS):
        white = whitened(both, taps)
        own = Blocks(blocks.x[len(taps) - 1 :], blocks.origin, blocks.width, blocks.count)
        white = white - [own.spread(own.means(row)) for row in white]
        sizes, directions = np.linalg.eigh(white[:-1] @ white[:-1].T)
        is_seen = sizes > SMALL * len(y)
        scaled = (directions[:, is_seen] / np.sqrt(sizes[is_seen])).T
        columns = scaled @ white[:-1]
        effects = columns @ white[-1]
        taps = autoregression((both[-1] - effects @ scaled @ both[:-1])[None], len(table))
    errors, freedom = white[-1] - effects @ columns, len(own.x) - own.filled - len(effects)
    if freedom < blocks.filled / 4:
        return np.empty((0, len(both)))
    clustered = [np.sum((own.means(column * errors) * own.sizes) ** 2) for column in columns]
    spreads = np.sqrt(np.maximum(clustered, errors @ errors / freedom + TINY))
    return np.column_stack((sizes[is_seen, None] * scaled / unit, effects)) / spreads[:, None]
