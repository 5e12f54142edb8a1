"""Prices or returns, of one asset or a table of them, as changes on shared dates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from groundswell.data import markets
from groundswell.data.observations import Observations, observe
from groundswell.data.times import spoken_time
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError, check_choice, suggestion
from groundswell.support.lazy import cached_property
from groundswell.workflows.returns import Rhythm
from groundswell.workflows.transforms import changes_of
from groundswell.workflows.wandering import is_level

KINDS = ("prices", "returns", "percent", "amounts")
MOST_ASSETS, FEWEST_CHANGES = 200, 60
# Mean sizes. No asset moves by 12% on an ordinary step as a fraction, or by 20 as a percentage.
_LARGEST_FRACTION, _LARGEST_PERCENT = 0.12, 20.0
_MOST_LEVERAGE, _STEADY, _MOST_LOG = 20.0, 0.05, 50.0


@dataclass(frozen=True, eq=False)
class Holdings:
    names: tuple[Any, ...]
    changes: tuple[Observations, ...]
    """Of each asset, on the same rows: log returns, or else differences."""
    kind: str
    weights: Floats | None
    """None for one asset alone."""
    last_price: float | None
    """Where a price reached zero, so that its changes are differences."""

    def fraction(self, change: Floats) -> Floats:
        """The share of a position that is gained."""
        if self.last_price is not None or self.kind == "amounts":
            return change / (self.last_price or np.nan)
        return np.expm1(np.minimum(change / self._unit, _MOST_LOG))

    def change(self, fraction: Floats) -> Floats:
        """The inverse of `fraction`, for a portfolio. It cannot lose more than all."""
        return self._unit * np.log1p(np.maximum(fraction, 1e-9 - 1))

    @property
    def _unit(self) -> float:
        return 100.0 if self.kind == "percent" else 1.0

    @cached_property
    def rhythms(self) -> tuple[Rhythm, ...]:
        return tuple(Rhythm.of(asset.timeline, markets.blanked(asset).values) for asset in self.changes)

    def steadied(self) -> list[Observations]:
        """What each asset's model is fitted to: its changes less any time of day, with stale ones missing."""
        pairs = zip(self.rhythms, map(markets.blanked, self.changes), strict=True)
        return [
            asset.with_values(asset.values / rhythm.own) if rhythm.profile.parts else asset
            for rhythm, asset in pairs
        ]

    def while_moving(self) -> "Holdings":
        """Without the rows on which every price was stale."""
        is_stale = np.all([markets.stale_rows(asset.values) for asset in self.changes], axis=0)
        return replace(self, changes=tuple(asset.where(~is_stale) for asset in self.changes))

    @property
    def whole(self) -> Observations:
        """The changes of the asset, or of the portfolio if it had been held at these weights."""
        if self.weights is None:
            return self.changes[0]
        gains = self.weights @ [self.fraction(asset.values) for asset in self.changes]
        return self.changes[0].with_values(self.change(gains), "portfolio")


def holdings_of(data: Any, weights: Any = None, kind: str = "auto", as_of: Any = None) -> Holdings:
    columns = _columns(data)
    shares = _weights(weights, list(columns)) if weights is not None or len(columns) > 1 else None
    if len(names := tuple(shares or columns)) > MOST_ASSETS:
        raise InputError(f"The portfolio has {len(names):,} assets, over the limit of {MOST_ASSETS}.")
    assets = _on_shared_rows([observe(columns[name]) for name in names], as_of)
    if check_choice("kind", kind, ("auto", *KINDS)) == "auto":
        kind = _kind_of(assets)
    reaches_zero = kind == "prices" and min(asset.low for asset in assets) <= 0
    if shares and (reaches_zero or kind == "amounts"):
        raise InputError("A portfolio needs returns, or prices above zero: pass a period without the others.")
    last_price = max(float(assets[0].values[-1]), 0.0) if reaches_zero else None
    if kind == "prices":
        assets = [changes_of(asset, "diff" if reaches_zero else "log-returns") for asset in assets]
    is_open = ~np.all([markets.closed_rows(asset) for asset in assets], axis=0)
    changes = tuple(replace(asset, are_changes=True).where(is_open) for asset in assets)
    for asset in changes:
        if (moves := np.count_nonzero(asset.values)) < FEWEST_CHANGES // 2:
            raise InputError(
                f"The {asset.name or 'series'} is other than zero on only {moves} rows, and a risk needs "
                f"{FEWEST_CHANGES // 2}: use a longer record."
            )
    return Holdings(names, changes, kind, np.array([*shares.values()]) if shares else None, last_price)


def _columns(data: Any) -> dict[Any, Any]:
    """Each asset's values by its name. A table's column of dates is its time."""
    if not isinstance(data, Mapping) and getattr(data, "ndim", 1 + hasattr(data, "columns")) != 2:
        return {getattr(data, "name", None): data}
    import pandas as pd

    try:
        table = pd.DataFrame(data.to_pandas() if hasattr(data, "to_pandas") else data)
    except ValueError as error:
        raise InputError(f"The assets cannot be laid side by side: {error}.") from None
    dates = [name for name in table if pd.api.types.infer_dtype(table[name]).startswith("date")]
    table = table.set_index(pd.DatetimeIndex(table.pop(dates[0]))) if dates else table
    if table.columns.has_duplicates or not len(table.columns):
        raise InputError(f"The columns {list(table.columns)[:8]} must name one or more assets, each once.")
    return {name: table[name] for name in table}


def _weights(weights: Any, names: list[Any]) -> dict[Any, float]:
    if weights is None:
        return dict.fromkeys(names, 1 / len(names))
    if not hasattr(weights, "keys"):
        if np.shape(weights) != (len(names),):
            raise InputError(f"weights={weights!r} needs one number for each of {names[:8]}, or their names.")
        weights = dict(zip(names, weights, strict=True))
    for name in set(weights.keys()) - set(names):
        raise InputError(f"weights names {name!r}, and no asset does.{suggestion(name, [*map(str, names)])}")
    try:
        shares = {name: float(weights[name]) for name in names if name in weights}
    except (TypeError, ValueError):
        shares = {}
    if not 0 < sum(map(abs, shares.values())) <= _MOST_LEVERAGE:
        raise InputError(
            f"weights={str(weights)[:60]} must be shares of the position, not all zero: write 60% as 0.6, "
            "and give the money as position=."
        )
    return shares


def _on_shared_rows(assets: list[Observations], as_of: Any) -> list[Observations]:
    is_kept = np.all([~np.isnan(asset.values) for asset in assets], axis=0)
    is_kept &= ~np.all([markets.repeated_rows(asset) for asset in assets], axis=0)
    if as_of is not None:
        is_kept[_rows_until(assets[0], as_of) :] = False
    if (count := np.count_nonzero(is_kept)) <= FEWEST_CHANGES:
        where = " that all the assets share" * (len(assets) > 1) + f" up to {as_of}" * (as_of is not None)
        raise InputError(f"A risk needs over {FEWEST_CHANGES} values, and there are {count}{where}.")
    assets = [asset.where(is_kept) for asset in assets]
    markets.check_one_pace(assets[0])
    time = assets[0].time
    if time is not None and 0 < len(twice := np.flatnonzero(time[1:] == time[:-1])) < len(time) / 2:
        raise InputError(f"There are two different values at {spoken_time(time[twice[0]])}: keep one.")
    return assets


def _rows_until(series: Observations, as_of: Any) -> int:
    """A year, a month or a day includes all of itself."""
    import pandas as pd

    time = pd.Index(np.arange(len(series.values)) if series.time is None else series.time)
    try:
        is_text = isinstance(as_of, int) and time.dtype.kind not in "iuf"
        label = str(as_of) if is_text else float(as_of) if time.dtype.kind in "iuf" else as_of
        return int(time.slice_locs(end=label)[1])
    except (TypeError, ValueError, KeyError):
        raise InputError(
            f"as_of={as_of!r} must be a time like the last one, {spoken_time(time[-1])}."
        ) from None


def _is_steady_price(asset: Observations) -> bool:
    """As under a peg, or in a short range. Values about 1 may be gross returns."""
    middle = float(np.median(asset.values))
    is_steady = np.median(np.abs(np.diff(asset.values))) < _STEADY * middle
    return bool(asset.low > 0 and is_steady and abs(middle - 1) > _STEADY)


def _kind_of(assets: list[Observations]) -> str:
    are_levels = [is_level(asset.values) or _is_steady_price(asset) for asset in assets]
    if all(are_levels):
        return "prices"
    for asset, is_price in zip(assets, are_levels, strict=True):
        if is_price or not asset.low < 0 < asset.high:
            fault = (
                "is a price among returns" if is_price else "has one sign, and does not move as a price does"
            )
            raise InputError(
                f"{asset.name or 'The series'} {fault}: pass prices alone or returns alone, or say which "
                f"they are with kind=, one of {', '.join(KINDS)}."
            )
    size = max(float(np.mean(np.abs(asset.values))) for asset in assets)
    return "returns" if size < _LARGEST_FRACTION else "percent" if size < _LARGEST_PERCENT else "amounts"
