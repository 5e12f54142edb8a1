"""What was read from a file, in words."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

_ORDERS = {
    "descending": "the newest came first, so the rows were reversed",
    "mixed": "the rows were sorted by time",
}
_LISTED_MARKS = 5


def describe_source(source: Mapping[str, Any]) -> str:
    """A sentence or two from the `attrs["source"]` of a series that was read from a file."""
    what = repr(source["column"]) + (f" for {source['group']!r}" if source["group"] is not None else "")
    where = repr(PurePath(source["file"]).name) + (f", sheet {source['sheet']!r}" if source["sheet"] else "")
    times = ", ".join(map(repr, source["time"]))
    span = (
        f"from {source['first']} to {source['last']} (time in {times})"
        if times
        else "in file order, with no time"
    )
    first = f"Read {what} from {where}: {_count(source['rows'], 'row')} {span}."
    notes = "; ".join(filter(None, _notes(source)))
    return f"{first} {notes[0].upper()}{notes[1:]}." if notes else first


def _notes(source: Mapping[str, Any]) -> list[str | None]:
    marks = sorted(source["marks"].items(), key=lambda item: -item[1])
    shown = ", ".join(f"{count:,} {repr(mark) if mark else 'empty'}" for mark, count in marks[:_LISTED_MARKS])
    places = [(source.get(f"lines_{place}"), place) for place in ("above", "within", "below")]
    skipped = " and ".join(f"{_count(count, 'line')} {place}" for count, place in places if count)
    return [
        source["missing"] and f"{_count(source['missing'], 'value')} missing ({shown})",
        skipped and f"skipped {skipped} the table",
        source.get("coarser_rows") and f"left out {_count(source['coarser_rows'], 'row')} for longer periods",
        _ORDERS.get(source["order"]),
        source["repeated_times"] and f"kept {_count(source['repeated_times'], 'row')} whose time repeats",
    ]


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
