"""A table found in a file, whose columns are parsed only when they are asked for."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from groundswell.files.cells import NUMBER, Kind, column_kind
from groundswell.support.errors import InputError
from groundswell.support.lazy import cached_property

# A column is judged by its first rows, and by as many again from all over the file.
SAMPLE_ROWS = 50
_LISTED_CHOICES = 12
_QUOTED_CHARACTERS = 60


@dataclass(frozen=True)
class Options:
    time: Any
    missing: list[str]
    dayfirst: bool | None
    decimal: str | None
    sheet: str | int | None
    encoding: str | None


@dataclass
class FileTable:
    headers: list[str]
    """Empty where a column has none."""
    sample: list[list[str]]
    """Some cells of each column, as text."""
    lines: Any
    """Each row's 1-based place in the file."""
    parse: Callable[[list[int]], list[Any]]
    """Arrow arrays for the columns at these positions, in one pass."""
    line_word: str = "line"
    has_semicolons: bool = False
    source: dict[str, Any] = field(default_factory=dict)
    first_day: str = "1899-12-30"
    """From which a spreadsheet counts."""
    _parsed: dict[int, Any] = field(default_factory=dict, init=False)

    @cached_property
    def names(self) -> list[str]:
        names: dict[str, None] = {}
        for position, header in enumerate(self.headers, 1):
            name = header.replace("\n", " ") or f"column {position}"
            names[f"{name} ({position})" if name in names else name] = None
        return list(names)

    @cached_property
    def kinds(self) -> list[Kind]:
        return [column_kind(cells) for cells in self.sample]

    @cached_property
    def leads(self) -> list[int]:
        """Each column's `lead_of_point`."""
        columns = zip(self.sample, self.kinds, strict=True)
        return [lead_of_point(pa.array(cells)) if held is Kind.NUMBER else 0 for cells, held in columns]

    def point_may_group(self, position: int) -> bool:
        """Whether 1.234 may stand for a thousand and more: between semicolons, or beside decimal commas."""
        has_others = Kind.NUMBER in self.kinds[:position] + self.kinds[position + 1 :]
        return self.has_semicolons or (has_others and sum(self.leads) < self.leads[position])

    def without(self, is_coarse: Any) -> "FileTable":
        """Less these rows, which sum up the others."""
        kept = np.flatnonzero(~is_coarse)
        self.load(every := range(len(self.names)))
        columns = [self.cells(position).take(kept) for position in every]
        return replace(
            self,
            sample=[self.text(position).take(kept[sample_rows(len(kept))]).to_pylist() for position in every],
            lines=np.asarray(self.lines)[kept],
            parse=lambda positions: [columns[position] for position in positions],
            source=self.source | {"coarser_rows": len(is_coarse) - len(kept)},
        )

    def find_all(self, option: str, wanted: Any) -> list[int]:
        """The positions of a list of columns, or of one text with commas between them."""
        wanted = wanted.split(",") if isinstance(wanted, str) and wanted not in self.names else wanted
        return [find(option, one, self.names) for one in as_list(wanted)]

    def load(self, positions: Iterable[int]) -> None:
        if wanted := sorted(set(positions) - self._parsed.keys()):
            self._parsed.update(zip(wanted, self.parse(wanted), strict=True))

    def cells(self, position: int) -> Any:
        self.load([position])
        return self._parsed[position]

    def text(self, position: int) -> Any:
        return self.cells(position).cast(pa.string()).fill_null("")

    def groups(self, positions: list[int]) -> tuple[list[str], Any]:
        return distinct(pc.binary_join_element_wise(*map(self.text, positions), " "))

    def fault(self, position: int, row: Any, problem: str) -> InputError:
        cell = quoted(self.text(position)[int(row)])
        place = f"{self.line_word.capitalize()} {self.lines[row]}"
        return InputError(f"{place} has {cell} under {quoted(self.names[position])}, {problem}")


def matches(cells: Any, pattern: str) -> Any:
    if not len(cells):
        # Arrow takes as long to compile a pattern as to match a thousand cells.
        return np.zeros(0, bool)
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False), dtype=bool)


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def lead_of_point(cells: Any) -> int:
    """How many more cells are numbers with a decimal point than with a decimal comma."""
    return int(matches(cells, NUMBER["."]).sum() - matches(cells, NUMBER[","]).sum())


def distinct(cells: Any) -> tuple[list[str], Any]:
    """The different cells, and which of them each row holds."""
    different = pc.unique(cells)
    return different.to_pylist(), np.asarray(pc.index_in(cells, different))


def sample_rows(count: int) -> list[int]:
    spread = (step * (count - 1) // SAMPLE_ROWS for step in range(SAMPLE_ROWS + 1))
    return sorted({*range(min(count, SAMPLE_ROWS)), *spread}) if count else []


def find(option: str, wanted: object, names: Sequence[str]) -> int:
    """The position of a column or sheet that is given by name, or by its place counted from 1."""
    text = str(wanted).strip()
    if isinstance(wanted, str) or not re.fullmatch(r"\d+", text) or int(text) > len(names):
        alike = [name for name in names if name.casefold() == text.casefold()]
        if text in alike or len(alike) == 1:
            return names.index(text if text in alike else alike[0])
    if re.fullmatch(r"\d+", text) and 1 <= int(text) <= len(names):
        return int(text) - 1
    nearest = "".join(f" Did you mean {quoted(name)}?" for name in get_close_matches(text, names, n=1))
    choices = f"a position from 1 to {len(names)} nor one of {listed(names)}"
    raise InputError(f"{option}={wanted!r} is neither {choices}.{nearest}")


def quoted(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "...")


def listed(names: Sequence[str], show: Callable[[str], str] = quoted) -> str:
    more = len(names) - _LISTED_CHOICES
    return ", ".join(map(show, names[:_LISTED_CHOICES])) + (f" and {more:,} more" if more > 0 else "")
