"""From a table to its series, each in time order and with an account of what was read."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from groundswell.compiled import Floats
from groundswell.errors import InputError
from groundswell.files import roles
from groundswell.files.cells import MONTHS
from groundswell.files.numbers import Numbers, blank_codes, parse_numbers
from groundswell.files.table import Table, find, listed, quoted
from groundswell.files.times import parse_times


@dataclass
class Extraction:
    table: Table
    time: Any
    missing: list[str]
    dayfirst: bool | None
    decimal: str | None

    def one(self, column: Any) -> pd.Series:
        """The named series, or else the evident one."""
        is_grid_name = isinstance(column, str) and ".." in column and column not in self.table.names
        chosen = [] if column is None or is_grid_name else [find("column", column, self.table.names)]
        self._find_time(chosen)
        if (
            not chosen
            and (grid := roles.grid_columns(self.table, self.parts))
            and column in (None, self._grid_name(grid))
        ):
            return self._unrolled(grid)
        if is_grid_name:
            find("column", column, self.table.names)
        candidates = chosen or self._candidates([], prefer_closing=True)
        roles.refuse_long_table(
            self.table, self.times, self._load(candidates) if chosen else self._load(candidates, keep=False)
        )
        return self._series(self._numbers(self._only(candidates, "column")))

    def many(self, columns: list[Any] | None, by: Any) -> dict[str, Any]:
        """Every column, or every group's part of the named or evident columns."""
        names = self.table.names
        chosen = [find("columns", column, names) for column in columns or []]
        groups = [] if by is None else [find("by", by, names)]
        self._find_time(chosen + groups)
        grid = [] if chosen else roles.grid_columns(self.table, self.parts)
        positions = chosen or grid or self._candidates(groups, prefer_closing=by is not None)
        self._load(positions + groups)
        if by is None:
            if grid:
                return {self._grid_name(grid): _or_error(self._unrolled, grid)}
            roles.refuse_long_table(self.table, self.times, [*self.parts.values(), *positions])
            return {names[at]: _or_error(lambda at: self._series(self._numbers(at)), at) for at in positions}
        labels, codes = roles.group_codes(self.table, groups[0])
        members = dict(
            zip(
                labels,
                np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))),
                strict=False,
            )
        )
        if grid:
            return {label: _or_error(self._unrolled, grid, rows, label) for label, rows in members.items()}
        positions = chosen or [self._only(positions, "columns")]
        found = {}
        for position in positions:
            for label, rows in members.items():
                key = label if len(positions) == 1 else f"{label} {names[position]}"
                found[key] = _or_error(
                    lambda *args: self._series(self._numbers(args[0]), *args[1:]), position, rows, label
                )
        return found

    def _find_time(self, reserved: list[int]) -> None:
        self.parts = roles.time_parts(self.table, self.time, reserved)
        self._parsed: dict[int, Numbers | InputError] = {}

    def _load(self, positions: list[int], keep: bool = True) -> list[int]:
        self.table.load([*self.parts.values(), *positions])
        return [*self.parts.values(), *(positions if keep or len(positions) == 1 else [])]

    @cached_property
    def times(self) -> pd.Index:
        return parse_times(self.table, self.parts, self.dayfirst, self.decimal)

    def _numbers(self, position: int) -> Numbers:
        if position not in self._parsed:
            self._parsed[position] = _or_error(
                parse_numbers, self.table, position, self.missing, self.decimal
            )
        if isinstance(numbers := self._parsed[position], InputError):
            raise numbers
        return numbers

    def _candidates(self, groups: list[int], prefer_closing: bool) -> list[int]:
        positions = roles.value_columns(self.table, [*self.parts.values(), *groups])
        if not positions:
            raise InputError(
                f"The file has no column of numbers besides the time: it has {listed(self.table.names)}."
            )
        return (roles.closing_prices(self.table, positions) if prefer_closing else []) or positions

    def _only(self, positions: list[int], option: str) -> int:
        def is_series(position: int) -> bool:
            numbers = _or_error(self._numbers, position)
            # A damaged column still counts, or another would quietly be read in its place.
            return (
                isinstance(numbers, InputError)
                or numbers.is_damaged.any()
                or roles.is_series(numbers.values, self.times)
            )

        if len(positions) > 1:
            positions = list(filter(is_series, positions)) or positions
        if len(positions) == 1:
            return positions[0]
        if any(self.table.headers):
            raise InputError(
                f"The file holds several series: choose {option}= from {listed([self.table.names[at] for at in positions])}."
            )
        choices = ", ".join(f"{at + 1} (starts {self.table.sample[at][0]!r})" for at in positions[:12])
        hint = (
            " If each line is one number, set decimal=','."
            if positions == [0, 1] and len(self.table.names) == 2
            else ""
        )
        raise InputError(
            f"The file holds several series and no header: choose {option}= from {choices}.{hint}"
        )

    def _series(self, numbers: Numbers, rows: Any = slice(None), group: str | None = None) -> pd.Series:
        values, marks = numbers.take(rows)
        times = self.times[rows] if self.parts else pd.RangeIndex(1, len(values) + 1)
        return self._assemble(self.table.names[numbers.position], values, marks, times, group)

    def _grid_name(self, grid: list[int]) -> str:
        return f"{self.table.headers[grid[0]] or 'Jan'}..{self.table.headers[grid[-1]] or 'Dec'}"

    def _unrolled(self, grid: list[int], rows: Any = slice(None), group: str | None = None) -> pd.Series:
        taken = self._load(grid)
        if group is None:
            roles.refuse_long_table(self.table, self.times, taken)
        years = self.times[rows]
        if years.dtype.kind != "i" or years.has_duplicates:
            row = np.arange(len(self.times))[rows][np.argmax(years.duplicated() | (years % 1 != 0))]
            raise self.table.fault(
                self.parts["time"], row, "and a grid needs one row for each whole year: correct it."
            )
        columns, marks = zip(*(self._numbers(position).take(rows) for position in grid), strict=True)
        months = (years.to_numpy()[:, None] - 1970) * len(MONTHS) + np.arange(
            0, len(MONTHS), len(MONTHS) // len(grid)
        )
        values = np.column_stack(columns)
        if years.is_monotonic_decreasing:
            months, values = months[:, ::-1], values[:, ::-1]
        times = pd.DatetimeIndex(months.ravel().astype("datetime64[M]").astype("datetime64[us]"), name="time")
        return self._assemble(
            self._grid_name(grid), values.ravel(), sum(map(Counter, marks), Counter()), times, group
        )

    def _assemble(
        self, name: str, values: Floats, marks: dict[str, int], times: pd.Index, group: str | None
    ) -> pd.Series:
        values, codes = blank_codes(values)
        if np.isnan(values).all():
            raise InputError(
                f"All {len(values):,} values of {quoted(name)} are missing: choose another column=."
            )
        series = pd.Series(values, index=times, name=name if group is None else group, copy=False)
        order = (
            "ascending"
            if times.is_monotonic_increasing
            else "descending"
            if times.is_monotonic_decreasing
            else "mixed"
        )
        if order != "ascending":
            # Turning the rows first keeps those with equal times in the order in which they happened.
            series = (series.iloc[::-1] if times[0] > times[-1] else series).sort_index(kind="stable")
        series.attrs["source"] = self.table.source | {
            "column": name,
            "group": group,
            "time": [self.table.names[position] for position in self.parts.values()],
            "first": _plain(series.index[0]),
            "last": _plain(series.index[-1]),
            "rows": len(series),
            "missing": sum(marks.values()) + sum(codes.values()),
            "marks": dict(marks) | codes,
            "order": order,
            "repeated_times": int(np.count_nonzero(series.index[1:] == series.index[:-1])),
        }
        return series


def _or_error(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        return error.with_traceback(None)


def _plain(time: Any) -> Any:
    return (
        time.isoformat().removesuffix("T00:00:00")
        if isinstance(time, pd.Timestamp)
        else np.asarray(time).item()
    )
