"""Writing results: whole or not at all, never over an input, and with users' text kept as text."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from groundswell.support.errors import InputError, suggestion
from groundswell.support.text import printable

if TYPE_CHECKING:
    import pandas as pd

Writer = Callable[[Path], object]
TABLE_SUFFIXES = (".csv", ".parquet")
# A spreadsheet runs a cell that starts with one of these.
_FORMULA_STARTS = ("=", "+", "-", "@")


def check_targets(targets: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written or must not be."""
    taken, sources = set(), [source for source in inputs if os.path.exists(source)]
    for target in targets:
        real = os.path.realpath(target)
        if os.path.exists(target) and any(target.samefile(source) for source in sources):
            raise InputError(f"{target} is an input, and is never overwritten: name another file.")
        if real in taken:
            raise InputError(f"{target} is named for two outputs: give each its own file.")
        if os.path.exists(target) and not target.is_file():
            raise InputError(f"{target} is a folder or a device: name an ordinary file.")
        if not os.path.isdir(os.path.dirname(real)):
            raise InputError(f"{target} cannot be written, since its folder does not exist.")
        if not os.access(real if os.path.exists(real) else os.path.dirname(real), os.W_OK):
            raise InputError(f"{target} cannot be written without permission: name another file.")
        taken.add(real)


def check_table_name(target: Path) -> None:
    if target.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"{target} must end in .csv or .parquet.{suggestion(target.suffix, TABLE_SUFFIXES)}")


def write_whole(writers: Mapping[Path, Writer]) -> None:
    """Write every file beside its target, and move them into place once all are complete."""
    with ExitStack() as cleanup:
        drafts = {}
        for target, write in writers.items():
            real = target.resolve()
            # Not in a temporary folder: on Windows a file keeps that folder's owner-only access.
            drafts[real] = draft = real.with_name(f".groundswell-{secrets.token_hex(8)}{target.suffix}")
            cleanup.callback(draft.unlink, missing_ok=True)
            draft.touch(exist_ok=False)
            if real.exists():
                shutil.copymode(real, draft)
            write(draft)
        for real, draft in drafts.items():
            draft.replace(real)


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """CSV or Parquet, by the name's ending. The index is not written."""
    if path.suffix.lower() == ".parquet":
        table.to_parquet(path, index=False)
        return
    text = {name: table[name].map(_inert) for name in table if table[name].dtype.kind in "OU"}
    table.assign(**text).rename(columns=_inert).to_csv(path, index=False)


def _inert(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return f"'{printable(cell)}" if cell.lstrip().startswith(_FORMULA_STARTS) else printable(cell)


def strict_json(value: Any) -> str:
    """JSON in which an undefined or infinite number is null, and a date is ISO 8601 text."""
    return json.dumps(_plain(value), indent=2, allow_nan=False)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
