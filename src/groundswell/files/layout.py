"""Where the table lies among a file's lines: its delimiter, its first and last rows, and its header."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from groundswell.files.cells import CLOSING_NAMES, Kind, column_kind, is_time_name, kind, shape_of, words
from groundswell.files.table import quoted
from groundswell.support.errors import InputError

SPACES = " "
ONE_COLUMN = "\x1f"
_VALUES = (Kind.DATE, Kind.CLOCK, Kind.NUMBER)
_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt|average|mean)\b")
_UNITS = re.compile(r"(?i)[(\[].*[)\]]|[%°].*|-|units?|percent|usd|eur|kg|[ckm]?m|\d+[sdn]")
_DAMAGED_NUMBER = re.compile(r"(?:\S+ )?\S?\d*[.,]\d\S*(?: \S+)?|-?\d\S*\d")
_PROSE = re.compile(r"\w: \w+ \w+ |\b(?:the|are|is|were|was|from|for|with) \w+ \w|[a-z]{3} [a-z]{3,}\.$")
_FEWEST_PERIODS_ACROSS = 4
# Spaces must do clearly better than another delimiter.
_SPACES_DISCOUNT = 0.8
_MOST_TOTALS = 2


def split(line: str, delimiter: str) -> list[str]:
    line = line.replace("\t", " ").strip() if delimiter == SPACES else line.rstrip("\n")
    if delimiter != SPACES and '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)] if line else []
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def choose_delimiter(lines: list[str], decimal: str | None) -> str:
    """The delimiter that leaves the most digits inside dates and numbers."""

    shapes = Counter(map(shape_of, lines))

    def understood(delimiter: str) -> float:
        rows = [
            (split(line, delimiter), count)
            for line, count in shapes.items()
            if delimiter in line + SPACES + ONE_COLUMN
        ]
        cells = [
            (cell, count) for row, count in rows if len(row) > 1 or delimiter == ONE_COLUMN for cell in row
        ]
        digits = sum(count * _count_digits(cell) for cell, count in cells if kind(cell) in _VALUES)
        if delimiter != SPACES:
            return digits
        # Spaces also part the words of a date or a note, and then leave the true delimiter inside a cell.
        uncut = sum(count for cell, count in cells if kind(cell) is Kind.TEXT and re.search(r"[;,|]\S", cell))
        return digits * _SPACES_DISCOUNT if 2 * uncut < sum(count for _, count in rows) else min(digits, 1)

    scores = {delimiter: understood(delimiter) for delimiter in ("\t", ";", "|", ",", SPACES, ONE_COLUMN)}
    best = max(scores, key=scores.__getitem__)
    if best == SPACES and scores[","] and all("," in line for line in lines) and " " not in lines[0].strip():
        return ","
    if best not in (",", SPACES, ONE_COLUMN) or scores[ONE_COLUMN] < scores[best] / 2:
        return best
    # "1,5" is one number or two. It is two under a header of two cells, or where the first counts on.
    rival = max((",", SPACES), key=scores.__getitem__)
    numbers = [line for line in lines if kind(line.strip()) is Kind.NUMBER]
    if not numbers or scores[rival] < scores[ONE_COLUMN] * _SPACES_DISCOUNT:
        return best
    above = lines[: lines.index(numbers[0])]
    has_one_header = bool(above) and (rival == SPACES or len(split(above[-1], rival)) == 1)
    is_one = (has_one_header or decimal == ",") and not counts_on([split(n, rival)[0] for n in numbers[:9]])
    return ONE_COLUMN if is_one else rival


def counts_on(cells: list[str]) -> bool:
    """Whether these are numbers that rise, or fall, in equal steps."""
    try:
        steps = {float(f"{later - earlier:.6g}") for earlier, later in pairwise(map(float, cells))}
    except ValueError:
        return False
    return len(steps) == 1 and steps != {0} and len(cells) > 2


@dataclass(frozen=True)
class Shape:
    """What a row of data looks like."""

    kinds: list[Kind]
    anchor: int
    """The column that tells data from other rows: the first of dates, or else of numbers."""
    is_timed: bool
    """Whether the anchor looks like a time, so that a last row without it is a total."""
    has_totals: bool
    """Whether a label such as Total is common, and so names a group and not a footer."""

    @classmethod
    def of(cls, rows: list[list[str]]) -> "Shape | None":
        counted = [(row, count) for row in rows if (count := sum(kind(cell) in _VALUES for cell in row))]
        widths: Counter[int] = Counter()
        # The later rows are clear of any details that stand above the data.
        for row, count in counted[len(counted) // 4 :]:
            widths[len(row)] += count
        width = max(widths, key=widths.__getitem__, default=0)
        rows = [row for row, _ in counted if len(row) == width]
        kinds = [column_kind(cells) for cells in zip(*rows[len(rows) // 3 :], strict=True)]
        anchors = [kinds.index(wanted) for wanted in (Kind.DATE, Kind.NUMBER) if wanted in kinds]
        totals = sum(any(map(_TOTAL.match, row)) for row in rows)
        if not anchors:
            return None
        is_timed = counts_on([row[anchors[0]] for row in rows if kind(row[anchors[0]]) is Kind.NUMBER][:5])
        return cls(kinds, anchors[0], is_timed and width > 1, totals > _MOST_TOTALS)

    def _is_total(self, row: list[str]) -> bool:
        return not self.has_totals and any(map(_TOTAL.match, row[: self.anchor + 1]))

    def _others(self, row: list[str]) -> list[Kind]:
        pairs = enumerate(zip(row, self.kinds, strict=False))
        return [kind(cell) for at, (cell, usual) in pairs if usual is Kind.NUMBER and at != self.anchor]

    def holds(self, row: list[str]) -> bool:
        if len(row) <= self.anchor or kind(row[self.anchor]) is not self.kinds[self.anchor]:
            return False
        if self.kinds[self.anchor] is Kind.DATE:
            return len(row) >= min(2, len(self.kinds))
        others = self._others(row)
        is_prose = len(row) != len(self.kinds) and (not others or Kind.TEXT in others)
        return not is_prose and not self._is_total(row)

    def opens(self, row: list[str]) -> bool:
        """Whether the data may start here: not with a note of their span, nor with columns' numbers."""
        width = len(self.kinds)
        is_stub = 2 * len(row) < width and self.kinds[self.anchor] is Kind.NUMBER
        is_numbering = width > 2 and row == [str(at) for at in range(width)]
        return self.holds(row) and not is_stub and not is_numbering

    def nearly_holds(self, row: list[str], beyond: list[str] | None) -> bool:
        """Whether a row next to the data is one of them, with its anchor missing or damaged.

        `beyond` is the row on its other side: empty below the data, and None at the top of the file.
        """
        if len(row) != len(self.kinds) or self._is_total(row) or Kind.TEXT in (others := self._others(row)):
            return False
        cell = row[self.anchor]
        if kind(cell) is Kind.MISSING and self.kinds[self.anchor] is Kind.NUMBER:
            if "-" in row and set(row) <= {"", "-"} and beyond and kind(beyond[0]) is Kind.TEXT:
                return False  # The unit of a pure number, under its header.
            return bool(cell) or (beyond is not None and not (beyond == [] and self.is_timed))
        if not cell:
            return Kind.NUMBER in others and any(map(is_time_name, beyond or []))
        if not others:
            return beyond is not None and _DAMAGED_NUMBER.fullmatch(cell) is not None
        return Kind.NUMBER in others and re.search(r"\d", cell) is not None


def is_miscut(row: list[str], neighbour: list[str]) -> bool:
    """Whether a row has the digits of its neighbour and no words, but has lost or gained a delimiter."""
    text = "".join(row)
    has_digits = _count_digits(text) >= _count_digits("".join(neighbour)) - 1
    return len(row) != len(neighbour) and has_digits and not any(map(str.isalpha, text))


def _count_digits(text: str) -> int:
    return sum(map(text.count, "0123456789"))


def periods_across(row: list[str]) -> range:
    """The cells of a header that are periods, as in a table with a row for each country."""
    is_year = [re.fullmatch(r"[12]\d{3}", cell) is not None for cell in row]
    found = [at for at, cell in enumerate(row) if is_year[at] or kind(cell) is Kind.DATE]
    if len(found) < _FEWEST_PERIODS_ACROSS or found[0] == 0 or kind(row[0]) is Kind.NUMBER:
        return range(0)
    span = range(found[0], found[-1] + 1)
    is_run = counts_on(row[span.start : span.stop]) if any(is_year) else len(span) == len(found)
    return span if is_run and not any(kind(cell) is Kind.NUMBER for cell in row[span.stop :]) else range(0)


def choose_header(above: list[str], shape: Shape, delimiter: str, first_cells: list[str]) -> list[str]:
    """The names of the columns, from the lines above the data. Empty names where there is no header."""
    width = len(shape.kinds)
    numeric = [at for at, usual in enumerate(shape.kinds) if usual is Kind.NUMBER]
    needed = [at for at in numeric if at not in (0, shape.anchor)] or [shape.anchor]
    rows = [row for line in above if (row := _header_cells(line, shape, delimiter, first_cells))]
    rows = [row + [""] * (width - len(row)) for row in rows]
    full = [row for row in rows if 2 * sum(bool(row[at]) for at in needed) > len(needed)]
    if not full:
        # "2020-01-13,1,5" under "date,price" is not two series.
        cells = split(above[-1], delimiter) if above and delimiter == "," else []
        if (
            1 < len(cells) < width
            and {kind(cell) for cell in cells} == {Kind.TEXT}
            and above[-1][0] not in "#%"
        ):
            raise InputError(
                f"The header {quoted(above[-1].strip())} has {len(cells)} cells and the rows have {width}: "
                "name every column, or put quotes round numbers that hold commas."
            )
        return [""] * width

    def merit(place: int) -> tuple[int, ...]:
        row = full[place]
        is_labelled = is_time_name(row[shape.anchor]) or not row[shape.anchor]
        return (
            not any(row[width:]) or is_time_name(row[shape.anchor]),
            not all(_UNITS.fullmatch(cell) for cell in row if cell),
            kind(row[needed[0]]) is not Kind.DATE,
            any(CLOSING_NAMES[-1].fullmatch(words(cell)) for cell in row) and width > 1,
            is_time_name(row[shape.anchor]),
            is_labelled,
            len(set(row[:width]) - {""}),
            # Details of a narrow table look like its header, and usually stand above it.
            -place if is_labelled or width > 2 else place,
        )

    header = list(full[max(range(len(full)), key=merit)])
    if is_time_name(rows[-1][shape.anchor]) and sum(map(bool, rows[-1])) == 1:
        header[shape.anchor] = rows[-1][shape.anchor]
    repeated = {name for name, count in Counter(header).items() if name and count > 1}
    for other in reversed(full):
        joined = [f"{a} {b}" if a in repeated else a for a, b in zip_longest(header, other, fillvalue="")]
        if repeated and len(set(joined)) > len(set(header)):
            return joined
    return header


def _header_cells(line: str, shape: Shape, delimiter: str, first_cells: list[str]) -> list[str]:
    width = len(shape.kinds)
    if delimiter == SPACES:
        if _PROSE.search(line.strip()) and not re.search(r"\S(?:\s\s+|\t)\S.*\s\s", line.strip()):
            return []
        line = re.sub(r"^[#%]+\s|,(?=\s)", " ", line)
    row = split(line.removeprefix("# ") if width > 1 else line, delimiter)
    if delimiter == SPACES and len(row) != width:
        wide_apart = re.split(r"\s\s+|\t", line.strip())
        row = wide_apart if len(wide_apart) == width else row
    filled = max(at for at, usual in enumerate(shape.kinds) if usual in _VALUES) + 1
    if not row or len(row) >= filled:
        return row if delimiter != SPACES or filled <= len(row) <= width else []
    # R leaves its row names without a header.
    has_row_names = line.startswith('"') and (counts_on(first_cells) or shape.kinds[0] is not Kind.NUMBER)
    return ["", *row] if has_row_names and len(row) == width - 1 else []
