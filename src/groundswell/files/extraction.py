"""From a table to its series, each in time order and with an account of what was read."""

from collections import Counter
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from groundswell.files import roles
from groundswell.files.cells import MONTHS
from groundswell.files.checks import OTHER_YEAR, misreading, order_of
from groundswell.files.numbers import Numbers, blank_codes, parse_numbers
from groundswell.files.table import FileTable, Options, find, listed, quoted
from groundswell.files.times import finest_rows, parse_times
from groundswell.support.compiled import Floats
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property

_ALL_ROWS = slice(None)


class Extraction:
    """The series in these columns, or else in the evident ones, for each group of the columns `by`."""

    def __init__(
        self, table: FileTable, options: Options, columns: list[Any], by: Any, reserved: Any
    ) -> None:
        # A grid's series is named by its first and last columns, and may be asked for by that name.
        self.wants_grid = len(columns) == 1 and str(columns[0]).partition("..")[2] in table.names
        self.chosen = [] if self.wants_grid else [find("column", name, table.names) for name in columns]
        self.groups = table.find_all("by", by)
        self.reserved = table.find_all("regressor", reserved)
        self.parts = roles.time_parts(table, options.time, self.chosen + self.groups + self.reserved)
        self.table, self.options = finest_rows(table, self.parts), options
        self.grid = [] if self.chosen else roles.grid_columns(table, self.parts)
        if self.wants_grid and not self.grid:
            self.chosen = [find("column", columns[0], table.names)]
        self._parsed: dict[int, Numbers | InputError] = {}

    def one(self) -> pd.Series:
        positions = self._load(wants_one=True)
        return self._unrolled() if self.grid else self._series(self._only(positions))

    def reserved_series(self) -> dict[str, pd.Series]:
        if self.grid or set(self.reserved) & {*self.chosen, *self.parts.values()}:
            raise InputError("The time, the series and each regressor= must have a column of their own.")
        return {self.table.names[position]: self._series(position) for position in self.reserved}

    def many(self) -> dict[str, Any]:
        positions, names = self._load(wants_one=bool(self.groups)), self.table.names
        if not self.groups:
            if self.grid:
                return {self._grid_name: _or_error(self._unrolled)}
            return {names[position]: _or_error(self._series, position) for position in positions}
        labels, codes = self.table.groups(self.groups)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        groups = list(zip(labels, members, strict=True))
        if self.grid:
            return {label: _or_error(self._unrolled, rows, label) for label, rows in groups}
        positions = self.chosen or [self._only(positions)]
        suffixes = {position: f" {names[position]}" if len(positions) > 1 else "" for position in positions}
        return {
            label + suffix: _or_error(self._series, position, rows, label)
            for position, suffix in suffixes.items()
            for label, rows in groups
        }

    @cached_property
    def times(self) -> pd.Index:
        return parse_times(self.table, self.parts, self.options)

    def _load(self, wants_one: bool) -> list[int]:
        """The columns that may hold what is wanted, parsed in one pass with the time and the groups."""
        table, keys = self.table, [*self.parts.values(), *self.groups, *self.reserved]
        positions = self.chosen or self.grid or roles.value_columns(table, keys, wants_one)
        table.load(keys + positions)
        taken = keys + (positions if self.chosen or self.grid or len(positions) == 1 else [])
        roles.refuse_long_table(table, self.times, self.groups, taken)
        return positions

    def _numbers(self, position: int) -> Numbers:
        if position not in self._parsed:
            self._parsed[position] = _or_error(parse_numbers, self.table, position, self.options)
        if isinstance(numbers := self._parsed[position], InputError):
            raise numbers
        return numbers

    def _only(self, positions: list[int]) -> int:
        def may_be_series(position: int) -> bool:
            numbers = _or_error(self._numbers, position)
            # A column that cannot be read still counts, or another would quietly take its place.
            return isinstance(numbers, InputError) or roles.is_series(numbers.values, self.times)

        if len(positions) > 1:
            positions = list(filter(may_be_series, positions)) or positions
        if len(positions) == 1:
            return positions[0]
        table = self.table
        choices = listed([table.names[at] for at in positions])
        if not any(table.headers):
            choices = listed(
                [f"{at + 1} (starts {quoted(table.sample[at][0])})" for at in positions], show=str
            )
            if len(table.names) == 2 and all(cell.isdigit() for cell in table.sample[1]):
                choices += ", or set decimal=',' if each line is one number"
        raise InputError(f"The file holds several series: choose column= from {choices}.")

    def _series(self, position: int, rows: Any = _ALL_ROWS, group: str | None = None) -> pd.Series:
        values, marks = self._numbers(position).take(rows)
        times = self._checked_times(rows, values) if self.parts else pd.RangeIndex(1, len(values) + 1)
        return self._assemble(self.table.names[position], values, marks, times, group)

    def _checked_times(self, rows: Any, values: Floats | None = None) -> pd.Index:
        times = self.times if rows is _ALL_ROWS else self.times[rows]
        if fault := misreading(times, values):
            raise self._time_fault(rows, *fault)
        return times

    def _time_fault(self, rows: Any, row: int, problem: str) -> InputError:
        return self.table.fault(
            next(iter(self.parts.values())), np.arange(len(self.times))[rows][row], problem
        )

    @property
    def _grid_name(self) -> str:
        first, *_, last = (self.table.headers[position] for position in self.grid)
        return f"{first or 'Jan'}..{last or 'Dec'}"

    def _unrolled(self, rows: Any = _ALL_ROWS, group: str | None = None) -> pd.Series:
        years = self._checked_times(rows)
        if (is_bad := years.duplicated() | (years % 1 != 0)).any():
            raise self._time_fault(
                rows, is_bad.argmax(), "and a grid needs one row for each year: correct it."
            )
        if np.count_nonzero(np.diff(self.grid) != 1) == 1 and self.grid[0] > self.grid[-1]:
            raise self._time_fault(rows, 0, OTHER_YEAR)
        columns, marks = zip(*(self._numbers(position).take(rows) for position in self.grid), strict=True)
        starts = (years.to_numpy(np.int64) - 1970).astype("datetime64[Y]")
        months = starts[:, None] + np.arange(0, len(MONTHS), len(MONTHS) // len(self.grid)).astype("m8[M]")
        values = np.column_stack(columns)
        if order_of(years) == "descending":
            months, values = months[:, ::-1], values[:, ::-1]
        times = pd.DatetimeIndex(months.ravel().astype("datetime64[us]"), name="time")
        series = self._assemble(self._grid_name, values.ravel(), sum(marks, Counter()), times, group)
        # The months' headers say nothing of what was measured.
        return series.rename(group or PurePath(self.table.source["file"]).stem)

    def _assemble(
        self, name: str, values: Floats, marks: Counter[str], times: pd.Index, group: str | None
    ) -> pd.Series:
        values, codes = blank_codes(values)
        marks += codes
        if marks.total() == len(values):
            raise InputError(
                f"All {len(values):,} values of {quoted(name)} are missing: choose another column=."
            )
        series = pd.Series(values, index=times, name=name if group is None else group, copy=False)
        if order_of(times) != "ascending":
            # Turning the rows first keeps those with equal times in the order in which they happened.
            series = (series.iloc[::-1] if times[0] > times[-1] else series).sort_index(kind="stable")
        series.attrs["source"] = self.table.source | {
            "column": name,
            "group": group,
            "time": [self.table.names[position] for position in self.parts.values()],
            "first": _plain(series.index[0]),
            "last": _plain(series.index[-1]),
            "rows": len(series),
            "missing": marks.total(),
            "marks": dict(marks),
            "order": order_of(times),
            "repeated_times": int(np.count_nonzero(series.index[1:] == series.index[:-1])),
        }
        return series


def _or_error(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        return error.with_traceback(None)


def _plain(time: Any) -> Any:
    if isinstance(time, pd.Timestamp):
        return time.isoformat().removesuffix("T00:00:00")
    return np.asarray(time).item()
