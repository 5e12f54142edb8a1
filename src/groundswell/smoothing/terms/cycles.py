"""Cycles of known length: which of them the series shows, and their shape as a sum of harmonics.

Harmonics are fitted beside a polynomial, under autoregressive errors that stand for the noise and
for the rest of the trend. A cycle that was not asked for is sure if it passes two tests: it stands out from
those errors, and it repeats from one turn to the next. One that only seems to repeat is doubtful.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from groundswell.data.cycles import Cycle, turns
from groundswell.data.timeline import Timeline
from groundswell.smoothing.terms.base import Term, independent_columns
from groundswell.smoothing.terms.whitening import TINY, autoregression, whitened
from groundswell.support.arrays import Indices, Rows, spread_runs
from groundswell.support.compiled import Floats

_FALSE_ALARM, _FALSE_REPEAT, _SEEMS_TO_REPEAT = 1e-4, 0.02, 0.1
# What a harmonic's sine or cosine must add to the chi-squared statistic to be worth keeping.
_PRICE = 2.5
_MOST_DEGREE = 8
# Cycles are chosen on so many rows, in stretches spread over a longer series.
_STRETCHES, _STRETCH = 64, 512
_LEAST_GROUPS, _MOST_GROUPS = 1.5, 32
# A column with less than this mean square left by the earlier ones adds nothing to them.
_INDEPENDENT = 5e-3
_PHASE_BINS = 360


class _Trial(NamedTuple):
    turns: Floats
    """How many cycles have passed at each value."""
    harmonics: int
    is_required: bool


def _harmonics(turns: Floats, count: int) -> Iterator[Floats]:
    """The cosine and the sine of each."""
    # From the tangent of half the angle, which takes a fraction of the time of a cosine and a sine.
    tangent = np.tan(np.pi * (turns - np.rint(turns)))
    wave = rotation = 2 / (1 + tangent**2) * (1 + 1j * tangent) - 1
    for _ in range(count):
        yield wave.real
        yield wave.imag
        wave = wave * rotation


@dataclass(frozen=True, eq=False)
class CycleTerm(Term):
    timeline: Timeline
    cycle: Cycle
    centres: Floats
    """Each column's mean over the phases that occur, however often each does."""
    is_doubtful: bool
    """Whether it is for the trend's own posterior to say that the cycle is there."""

    def columns_at(self, turns: Floats) -> Iterator[Floats]:
        return map(np.subtract, _harmonics(turns, len(self.centres) // 2), self.centres)

    def columns(self, times: Any = None) -> Iterator[Floats]:
        return self.columns_at(self.turns(times))

    def turns(self, times: Any = None) -> Floats:
        return turns(self.timeline, self.cycle, times)

    def variance(self, rows: Rows, residuals: Floats, solved: Floats) -> Floats:
        """At every row, from the scatter between runs of turns. No coefficient's is under `solved`.

        It is that of Student's law for so few runs.
        """
        turns = self.turns()
        starts, size = runs_of(turns[rows]), len(self.centres)
        gram, sums = np.zeros((size, size)), []
        for own, left in zip(np.split(turns[rows], starts[1:]), np.split(residuals, starts[1:]), strict=True):
            table = np.array([*self.columns_at(own)])
            gram += table @ table.T
            sums.append(table @ left)
        errors = sums @ np.linalg.pinv(gram, _INDEPENDENT, hermitian=True)
        covariance = errors.T @ errors * len(starts) / max(len(starts) - 3, 1)
        covariance += np.diag(np.maximum(solved - covariance.diagonal(), 0.0))
        tables = (np.array([*self.columns_at(own)]) for own in np.array_split(turns, _MOST_GROUPS))
        return np.concatenate([np.sum(covariance @ table * table, axis=0) for table in tables])


def runs_of(turns: Floats) -> NDArray[np.intp]:
    """Where each of a few runs of equally many whole turns starts."""
    passed = turns - turns.min()
    groups = np.floor(passed / np.ceil((passed.max() + 1e-9) / _MOST_GROUPS) + 1e-9)
    return np.flatnonzero(np.diff(groups, prepend=-1) > 0)


class _Regression(NamedTuple):
    """Columns are the polynomial's, then the cosine and sine of each harmonic of each cycle, then y."""

    x: Floats
    y: Floats
    degree: int
    candidates: Sequence[_Trial]

    @property
    def owners(self) -> NDArray[np.intp]:
        """The cycle of each column but the last, or -1."""
        widths = [self.degree + 1, *(2 * candidate.harmonics for candidate in self.candidates)]
        return np.repeat(np.arange(-1, len(self.candidates)), widths)

    def columns(self, rows: NDArray[np.intp]) -> Floats:
        """Of shape (columns, *rows.shape)."""
        table = np.empty((len(self.owners) + 1, *rows.shape))
        table[: self.degree + 1] = np.moveaxis(
            np.polynomial.chebyshev.chebvander(2 * self.x[rows] - 1, self.degree), -1, 0
        )
        waves = (wave for one in self.candidates for wave in _harmonics(one.turns[rows], one.harmonics))
        for column, wave in enumerate(waves, self.degree + 1):
            table[column] = wave
        table[-1] = self.y[rows]
        return table


def fit_cycles(timeline: Timeline, cycles: Sequence[Cycle], rows: Rows, y: Floats) -> tuple[CycleTerm, ...]:
    """Those of the cycles that the values `y` show, at these `rows` of the timeline."""
    x = timeline.positions[rows]
    candidates = [
        _Trial(turns(timeline, cycle)[rows], cycle.harmonics, cycle.is_required) for cycle in cycles
    ]
    centred = y - y[0] - np.mean(y - y[0])
    unit = float(centred.std()) or 1.0
    fewest_turns = min(candidate.turns[-1] - candidate.turns[0] for candidate in candidates)
    degree = int(min(max(round(fewest_turns), 1), _MOST_DEGREE, len(y) // 4))
    regression = _Regression(x, centred / unit, degree, candidates)
    sample = np.arange(len(y))[None]
    if len(y) > _STRETCHES * _STRETCH:
        sample = spread_runs(len(y), _STRETCHES, _STRETCH)
    taps, harmonics, doubts = _choose(regression, sample)
    if not any(harmonics):
        return ()
    chosen = [
        candidate._replace(harmonics=count) for candidate, count in zip(candidates, harmonics, strict=True)
    ]
    regression = regression._replace(candidates=chosen)
    coefficients = unit * _coefficients(regression, taps)
    return tuple(
        CycleTerm(
            cycle.name,
            coefficients[regression.owners == place],
            timeline,
            cycle,
            _centres(trial),
            doubts[place],
        )
        for place, (cycle, trial) in enumerate(zip(cycles, chosen, strict=True))
        if trial.harmonics
    )


def _gram(table: Floats) -> Floats:
    flat = table.reshape(len(table), -1)
    return flat @ flat.T


def _usable(gram: Floats) -> list[int]:
    """Of the columns before y. The first is the constant, whose sum of squares counts the rows."""
    return independent_columns(gram[:-1, :-1], np.full(len(gram) - 1, _INDEPENDENT * gram[0, 0]))


def _still_usable(whitened_gram: Floats, kept: list[int]) -> list[int]:
    """A filter can remove a wave."""
    own = whitened_gram[kept][:, kept]
    return [kept[i] for i in independent_columns(own, 1e-10 * own.diagonal())]


def _solved(gram: Floats, kept: list[int]) -> Floats:
    coefficients = np.zeros(len(gram) - 1)
    coefficients[kept] = np.linalg.solve(gram[kept][:, kept], gram[kept, -1])
    return coefficients


def _choose(regression: _Regression, rows: NDArray[np.intp]) -> tuple[Floats, list[int], list[bool]]:
    """The filter that whitens the errors, how many harmonics each cycle has, and whether it is doubtful."""
    table = regression.columns(rows)
    gram = _gram(table)
    kept = _usable(gram)
    residuals = table[-1] - np.tensordot(_solved(gram, kept), table[:-1], 1)
    taps = autoregression(residuals, len(kept))
    lags, white = len(taps) - 1, whitened(table, taps).reshape(len(table), -1)
    gram = _gram(white)
    kept = _still_usable(gram, kept)
    rotation = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(kept, kept)]))
    effects = rotation @ gram[kept, -1]
    errors = white[-1] - _solved(gram, kept) @ white[:-1]
    freedom = len(errors) - len(kept) - lags
    variance = errors @ errors / max(freedom, 1) + TINY
    owners, harmonics, doubts = regression.owners, [], []
    for cycle, candidate in enumerate(regression.candidates):
        own = np.flatnonzero(owners[kept] == cycle)
        gains = np.cumsum(np.square(effects[own]) / variance - _PRICE)
        own = own[: gains.argmax() + 1 + (gains.argmax() == 0)] if len(own) else own
        turns = candidate.turns[rows[:, lags:]].ravel()
        alarm, repeat = (0.0, 0.0) if len(own) else (1.0, 1.0)
        if len(own) and not candidate.is_required:
            runs = [*pairwise([*runs_of(turns), len(turns)])]
            by_run = np.array([white[:, start:stop] @ errors[start:stop] for start, stop in runs])
            alarm, repeat = _pvalues(
                effects[own], variance, freedom, by_run[:, kept] @ rotation[own].T, np.diff(runs)[:, 0]
            )
        is_shown = repeat < _SEEMS_TO_REPEAT
        doubts.append(alarm >= _FALSE_ALARM or repeat >= _FALSE_REPEAT)
        harmonics.append((kept[own[-1]] - int(np.argmax(owners == cycle))) // 2 + 1 if is_shown else 0)
    return taps, harmonics, doubts


def _pvalues(
    effects: Floats, variance: float, freedom: int, by_run: Floats, sizes: Indices
) -> tuple[float, float]:
    """For effects so large beside the errors' variance, and beside their scatter between runs of turns."""
    from scipy.special import fdtrc

    count = sizes.sum() ** 2 / (sizes @ sizes)
    if count < _LEAST_GROUPS or freedom < 1:
        return 1.0, 1.0
    size, power = len(effects), np.mean(np.square(effects))
    scatter = np.square(by_run).sum() / size * count / (count - 1) + TINY
    return fdtrc(size, freedom, power / max(variance, scatter)), fdtrc(
        size, size * (count - 1), power / scatter
    )


def _coefficients(regression: _Regression, taps: Floats) -> Floats:
    length, size, lags = len(regression.y), len(regression.owners) + 1, len(taps) - 1
    plain, white, chunk = np.zeros((size, size)), np.zeros((size, size)), _STRETCHES * _STRETCH
    for start in range(0, length - lags, chunk):
        table = regression.columns(np.arange(start, min(start + chunk + lags, length)))
        plain += _gram(table)
        white += _gram(whitened(table, taps))
    return _solved(white, _still_usable(white, _usable(plain)))


def _centres(trial: _Trial) -> Floats:
    turns, stride = trial.turns, -(-len(trial.turns) // (_STRETCHES * _STRETCH))
    phases = np.concatenate(
        [turns[start : start + _STRETCH] for start in range(0, len(turns), stride * _STRETCH)]
    )
    bins = np.rint(phases * _PHASE_BINS).astype(np.intp) % _PHASE_BINS
    return np.average(list(_harmonics(phases, trial.harmonics)), axis=1, weights=1 / np.bincount(bins)[bins])
