"""The public readers. They import pandas and Arrow only when they are called."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

from groundswell.support.errors import InputError, check_choice

if TYPE_CHECKING:
    import pandas as pd

    from groundswell.files.extraction import Extraction

Column = str | int
Columns = Column | Iterable[Column]
Marks = str | float | Iterable[str | float]


def read_series(
    path: str | PathLike[str],
    *,
    column: Column | None = None,
    time: Column | Sequence[Column] | None = None,
    missing: Marks | None = None,
    sheet: str | int | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> "pd.Series":
    """Read one series from delimited text, a workbook or Parquet; "-" is standard input.

    The result holds floats in time order, NaN where missing. Its index is dates, numbers such as
    years, or row numbers from 1. `attrs["source"]` says what was read; see `describe_source`.
    Whatever the file leaves open raises InputError with the choices.

    Parameters
    ----------
    column : str or int, optional
        A header, or a position from 1. By default, the one evident series.
    time : str, int or list, optional
        The same, or a list such as ["year", "month"], or "none" to keep the rows' order.
    missing : str, float or list, optional
        Further marks or codes of a missing value.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    dayfirst : bool, optional
        Whether 01/02/2024 is in February.
    decimal : {".", ","}, optional
        The decimal mark.
    encoding : str, optional
        Of a text file, such as "cp1250". By default it is detected.

    References
    ----------
    .. [1] Y. Shafranovich, "Common Format and MIME Type for Comma-Separated Values (CSV) Files", RFC 4180,
       2005.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import groundswell as gs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "flow.csv")
    ...     _ = path.write_text("year;flow\\n2001;3,5\\n2002;NA\\n2003;4,25\\n")
    ...     flow = gs.read_series(path)
    >>> flow.name, flow.to_dict()
    ('flow', {2001: 3.5, 2002: nan, 2003: 4.25})
    """
    return _open(path, column, None, time, missing, sheet, dayfirst, decimal, encoding).one()


def read_table(
    path: str | PathLike[str], *, by: Columns | None = None, columns: Columns | None = None, **options: Any
) -> "dict[str, pd.Series | InputError]":
    """Read many series from one file: each column of numbers, or each group of the column or columns `by`.

    A series that cannot be read has its InputError for an entry; a fault of the whole file is raised.
    `columns` limits the columns. With `by` it defaults to the evident one, and if it names several,
    the keys are "group column". The other options are those of `read_series`.
    """
    return _open(path, columns, by, **options).many()


def read_with_others(
    path: Any, others: Sequence[Column], column: Column | None = None, **options: Any
) -> tuple[Any, dict[str, Any]]:
    """One series, and the `others` beside it in the file. Without a `column`, it is the one that is left."""
    opened = _open(path, column, None, **options, reserved=others)
    return opened.one(), opened.reserved_series()


def _open(
    path: Any,
    columns: Any,
    by: Any,
    time: Any = None,
    missing: Any = None,
    sheet: Any = None,
    dayfirst: Any = None,
    decimal: Any = None,
    encoding: Any = None,
    reserved: Sequence[Column] = (),
) -> "Extraction":
    from groundswell.files.extraction import Extraction
    from groundswell.files.formats import open_table
    from groundswell.files.table import Options, as_list

    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if dayfirst not in (None, True, False):
        raise InputError(f"dayfirst={dayfirst!r} must be True or False.")
    options = Options(
        time, [str(mark).strip() for mark in as_list(missing)], dayfirst, decimal, sheet, encoding
    )
    return Extraction(open_table(path, as_list(columns), options), options, as_list(columns), by, reserved)
