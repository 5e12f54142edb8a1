"""From a path to a table: compression, workbooks, Parquet and text, told apart by their first bytes."""

import bz2
import csv
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from groundswell.data.years import are_years
from groundswell.files.delimited import NoTableError, read_delimited
from groundswell.files.table import FileTable, Options, find, listed, sample_rows
from groundswell.support.errors import InputError

MAX_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
_BLOCK = 1 << 24
_DECOMPRESSORS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_ZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1"
_DAMAGE = (
    ValueError,
    OSError,
    NotImplementedError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)
# A sheet of notes may hold a few numbers too.
_FEWEST_DATA_ROWS = 5


def open_table(path: Any, columns: list[Any], options: Options) -> FileTable:
    sheet, decimal = options.sheet, options.decimal
    if not isinstance(path, str | os.PathLike):
        raise InputError(
            f"A file is given by its path, or '-' for standard input, not by {type(path).__name__}."
        )
    name = "standard input" if path == "-" else os.fspath(path)
    if re.match(r"\w\w+://", name):
        raise InputError(f"{name!r} is a web address, and only local files are read: download it first.")
    try:
        data, first_day = _unpack(_read(path))
        if first_day:
            table = replace(_workbook(data, sheet, columns, decimal), first_day=first_day)
        elif sheet is not None:
            raise InputError(f"sheet={sheet!r} is for workbooks, and {name!r} is not one: leave it out.")
        elif data.startswith(_PARQUET):
            table = _parquet(data)
        else:
            data = _as_utf8(data, options.encoding)
            table = read_delimited(data, decimal)
    except InputError:
        raise
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged ({' '.join(str(error).split())})"
        raise InputError(f"Cannot read {name!r}: {cause}.") from None
    table.source = {"file": name, "sheet": None} | table.source
    return table


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"The file holds, or expands to, more than the limit of {MAX_BYTES:,} bytes: "
            "split it, or keep only the columns that you need."
        )


def _read(path: Any) -> bytes:
    if path != "-":
        path = os.path.expanduser(path)
        _check_size(os.path.getsize(path))
    data = io.BytesIO()
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as stream:
        while block := stream.read(_BLOCK):
            data.write(block)
            _check_size(data.tell())
    return data.getvalue()


def _unpack(data: bytes, may_nest: bool = True) -> tuple[bytes, str | None]:
    """The bytes inside any compression, and if they are a workbook, the day from which it counts."""
    for magic, decompress in _DECOMPRESSORS.items():
        if data.startswith(magic):
            with decompress(io.BytesIO(data)) as stream:
                # Seeking keeps nothing, so an oversized file is refused without the memory to hold it.
                _check_size(stream.seek(MAX_BYTES + 1))
                stream.seek(0)
                data = stream.read()
    if not data.startswith(_ZIP):
        return data, FileTable.first_day if data.startswith(_OLD_EXCEL) else None
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX|/$", name)]
        if "[Content_Types].xml" in names or "content.xml" in names:
            _check_sheet_sizes(archive)
            settings = archive.read("xl/workbook.xml") if "xl/workbook.xml" in names else b""
            return data, "1904-01-01" if re.search(rb'date1904="[1t]', settings) else FileTable.first_day
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & 1:
            raise InputError(f"The archive holds {listed(names)}: unpack it, and name the file to read.")
        if not may_nest:
            raise InputError("The archive holds another archive: unpack it, and name the file to read.")
        return _unpack(archive.read(names[0]), may_nest=False)


def _as_utf8(data: bytes, encoding: str | None) -> bytes:
    from turbohtml.detect import Detection, detect

    # A table has few letters to judge by. Where they leave it open, it is taken to be Western European.
    encoding = encoding or detect(data, Detection(tld="uk")).encoding or "utf-8"
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"The file cannot be read as {encoding} ({error}): name its encoding=.") from None
    if "\0" in text.rstrip("\0"):
        raise InputError(
            "The file is not text, a workbook or Parquet: export it as one, or name its encoding=."
        )
    return text.encode()


def _parquet(data: bytes) -> FileTable:
    from pyarrow import parquet

    # Arrow's threads must not hold Python's memory, which they may try to free while Python exits.
    copy = pa.BufferOutputStream()
    copy.write(data)
    buffer = copy.getvalue()
    shape = parquet.read_metadata(pa.BufferReader(buffer))
    _check_size(shape.num_rows * shape.num_columns * np.float64().nbytes)
    try:
        frame = pd.read_parquet(pa.BufferReader(buffer))
    except (KeyError, TypeError) as error:
        raise OSError(error) from None
    if len(frame) and (any(frame.index.names) or frame.index.dtype.kind != "i" or are_years(frame.index)):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)
    if frame.empty:
        raise NoTableError

    def parse(positions: list[int]) -> list[Any]:
        columns = [frame.iloc[:, position] for position in positions]
        typed = [
            cells if cells.dtype.kind in "fiuM" else cells.astype("string").fillna("") for cells in columns
        ]
        return [pa.array(cells) for cells in typed]

    sample = frame.iloc[sample_rows(len(frame))].astype("string").fillna("").to_numpy().T.tolist()
    headers = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame]
    return FileTable(headers, sample, range(1, len(frame) + 1), parse, line_word="row")


def _check_sheet_sizes(archive: zipfile.ZipFile) -> None:
    """A sheet is read as a full rectangle, so one stray cell in a far corner could exhaust memory."""
    for name in filter(lambda name: "worksheets/" in name, archive.namelist()):
        with archive.open(name) as stream:
            corner = re.search(rb'dimension ref="(?:\w+:)?([A-Z]+)(\d+)"', stream.read(4096))
        if corner:
            width = sum(26**power * (letter - ord("@")) for power, letter in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {(corner[1] + corner[2]).decode()}, over the limit of "
                    f"{MAX_SHEET_CELLS:,} cells: delete stray cells, or save the data as CSV."
                )


def _workbook(data: bytes, sheet: Any, columns: list[Any], decimal: str | None) -> FileTable:
    from python_calamine import CalamineError, CalamineWorkbook

    tables = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = book.sheet_names
        for name in names if sheet is None else [names[find("sheet", sheet, names)]]:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            with suppress(NoTableError):
                tables[name] = read_delimited(_as_csv(rows, decimal), decimal, line_word="row", delimiter=",")
    except CalamineError as error:
        raise OSError(error) from None
    if not tables:
        raise NoTableError
    ranks = {
        name: (min(len(table.lines), _FEWEST_DATA_ROWS), all(column in table.names for column in columns))
        for name, table in tables.items()
    }
    name, *others = [name for name in tables if ranks[name] == max(ranks.values())]
    if others:
        raise InputError(f"Several sheets hold data: choose sheet= from {listed([name, *others])}.")
    tables[name].source["sheet"] = name
    return tables[name]


def _as_csv(rows: list[list[Any]], decimal: str | None) -> bytes:
    """A sheet as text, so that one set of rules finds the table in both. No digit is lost."""

    def spell(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal or ".")
        return " ".join(str(cell).splitlines())

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(spell, row) if row != [""] else [] for row in rows)
    return text.getvalue().encode()
