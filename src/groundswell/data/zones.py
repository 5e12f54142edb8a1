"""The time zone behind times that were written with their offsets from UTC."""

import re
import zoneinfo
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Any

import numpy as np

_OFFSET = re.compile(r"([-+])(\d\d?):?(\d\d)?$")
# Zones with the same clock are alike for our purpose, so the familiar ones name it.
_FAMILIAR = ("Europe/London", "Europe/Paris", "America/New_York", "America/Chicago", "America/Los_Angeles")


def local_zone(instants: Any, endings: list[str], ending_of_row: Any) -> tzinfo:
    """A zone that shows these UTC instants on the clock that they were written in, or else UTC.

    `endings` are the different last characters of the times' text.
    """
    offsets = np.array([_minutes(ending) for ending in endings])[ending_of_row]
    changes = np.flatnonzero(np.diff(offsets))
    if not len(changes):
        return timezone(timedelta(minutes=int(offsets[0]))) if offsets[0] else UTC
    rows = np.unique([0, *changes[:1000], *changes[:1000] + 1, len(offsets) - 1])
    moments = [moment.replace(tzinfo=UTC) for moment in instants[rows].astype("datetime64[us]").tolist()]
    wanted = [timedelta(minutes=minutes) for minutes in offsets[rows].tolist()]
    known = zoneinfo.available_timezones()
    for zone in map(zoneinfo.ZoneInfo, sorted(known, key=lambda name: (name not in _FAMILIAR, name))):
        if all(
            moment.astimezone(zone).utcoffset() == own for moment, own in zip(moments, wanted, strict=True)
        ):
            return zone
    return UTC


def _minutes(ending: str) -> int:
    found = _OFFSET.search(ending)
    return int(f"{found[1]}1") * (60 * int(found[2]) + int(found[3] or 0)) if found else 0
