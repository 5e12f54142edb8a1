"""`analyze_many`: one row of results for each of many series."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from groundswell.api.analysis import analyze, check_options
from groundswell.batch.rows import COLUMNS, row_of
from groundswell.data.times import as_times
from groundswell.files import read_series, read_table
from groundswell.files.table import as_list
from groundswell.smoothing.mixtures import qvalues
from groundswell.support.errors import InputError, suggestion
from groundswell.support.parallel import Progress, as_finished, run_tasks

_ROWS_SAMPLED = 20
INTERRUPTED = "not run: interrupted"
_TOO_LARGE = "The worker died or ran out of memory: aggregate this series, or use a larger machine."
_READING = frozenset(signature(read_series).parameters) - {"path", "column", "time"}
_ANALYSING = frozenset(signature(analyze).parameters) - {"y", "time"}

Row = dict[str, Any]
Entry = tuple[Any, Any]
"""A name, and a series, a file's path, or the error met in reading it."""


def analyze_many(
    data: Any,
    *,
    executor: Any = None,
    time: Any = None,
    by: Any = None,
    column: Any = None,
    all_columns: bool = False,
    on_progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Analyse many series, and give a row for each. A bad series costs its own row, with an `error`.

    After Ctrl-C the finished rows are returned, and the others have the error "not run: interrupted".

    Parameters
    ----------
    data
        A wide table, a long table with `by`, a mapping of names to series or files, or a list of either.
    executor : dask.distributed.Client or concurrent.futures.Executor, optional
        By default, every core is used.
    time
        The column of times. By default it is a table's one column of dates, or else its index.
    by
        The column that names the series of a long table, or a list of such columns.
    column
        The column of values. By default, every numeric column of a table and the evident one of a file.
    all_columns : bool
        Take every numeric column of each file.
    on_progress : callable, optional
        Called with the number of series or files done, and the number in all.
    **options
        Those of `analyze`, and for files those of `read_series`.

    References
    ----------
    .. [1] K. Benhenni, D. Girard and S. Louhichi, "On bandwidth selection problems in nonparametric trend
       estimation under martingale difference errors".
    .. [2] L. Truquet, "Root-n consistent estimation of the marginal density in some time series models".

    Examples
    --------
    >>> import numpy as np
    >>> import groundswell as gs
    >>> noise = np.random.default_rng(0).standard_normal(300)
    >>> table = gs.analyze_many({"rising": 0.02 * np.arange(300) + noise, "empty": []})
    >>> print(f"{table['slope'][0]:.2f}")
    0.02
    >>> table["error"][1]
    'The series is empty.'
    """
    for name in options.keys() - _READING - _ANALYSING:
        raise InputError(f"analyze_many has no option {name!r}.{suggestion(name, _READING | _ANALYSING)}")
    analysing = {name: options[name] for name in options.keys() & _ANALYSING}
    check_options(**analysing)
    reading = {name: options[name] for name in options.keys() & _READING} | {"time": time}
    read: Callable[[Any], Any] = partial(read_series, column=column, **reading)
    entries = _entries(data, time, by, column)
    if by is not None or all_columns:
        read = partial(read_table, by=by, columns=column, **reading)
        if len(entries) == 1 and _is_path(entries[0][1]):
            # A worker reads the one file, and its series are then shared out.
            entries = list(run_tasks(read, [entries[0][1]], executor)[0].items())
    rows = _run(partial(_rows, read, analysing), entries, executor, on_progress)
    table = pd.DataFrame(rows)
    parameters = [name for name in table if name not in ("series", *COLUMNS, "error")]
    table = table.reindex(columns=["series", *COLUMNS, *parameters, "error"])
    table["qvalue"] = qvalues(table["pvalue"].to_numpy(float))
    return table.astype(COLUMNS | {"error": "string"})


def _run(
    rows_of: Callable[[Entry], list[Row]], entries: list[Entry], executor: Any, on_progress: Progress | None
) -> list[Row]:
    finished: dict[int, list[Row]] = {}
    try:
        with closing(as_finished(rows_of, entries, executor)) as futures:
            for position, future in futures:
                # The task itself fails only where its worker died or could not load it.
                error = future.exception()
                finished[position] = [_failure(entries[position][0], error)] if error else future.result()
                if on_progress:
                    on_progress(len(finished), len(entries))
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted after {len(finished):,} of {len(entries):,}.", stacklevel=3)
    return [
        row
        for position, (name, _) in enumerate(entries)
        for row in finished.get(position, [{"series": name, "error": INTERRUPTED}])
    ]


def _rows(read: Callable[[Any], Any], options: Mapping[str, Any], entry: Entry) -> list[Row]:
    name, source = entry
    try:
        source = read(source) if _is_path(source) else source
        if isinstance(source, dict):
            return [
                row for key, part in source.items() for row in _rows(read, options, (f"{name}: {key}", part))
            ]
        if isinstance(source, InputError):
            raise source
        return [{"series": name, **row_of(analyze(source, **options))}]
    except Exception as error:
        return [_failure(name, error)]


def _failure(name: Any, error: BaseException) -> Row:
    if isinstance(error, BrokenExecutor | MemoryError):
        return {"series": name, "error": _TOO_LARGE}
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return {"series": name, "error": f"{kind}{error}"}


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _entries(data: Any, time: Any, by: Any, column: Any) -> list[Entry]:
    if hasattr(data, "columns") or (isinstance(data, np.ndarray) and data.ndim == 2):
        table = data.to_pandas() if hasattr(data, "to_pandas") else pd.DataFrame(data)
        entries = _table_entries(table, time, by, column)
    elif isinstance(data, Mapping):
        entries = list(data.items())
    elif _is_path(data):
        entries = [(os.fspath(data), data)]
    elif isinstance(data, Iterable) and not hasattr(data, "dtype"):
        entries = [(os.fspath(item) if _is_path(item) else place, item) for place, item in enumerate(data)]
    else:
        raise InputError(
            "analyze_many takes a table, a mapping, or a list of series or files: for one, use analyze."
        )
    if not entries:
        raise InputError("There are no series to analyse: the data are empty, or no column holds numbers.")
    # A worker's own folder may be another.
    return [
        (name, os.path.abspath(item) if _is_path(item) and item != "-" else item) for name, item in entries
    ]


def _table_entries(table: pd.DataFrame, time: Any, by: Any, column: Any) -> list[Entry]:
    wanted = column if isinstance(column, list) else [] if column is None else [column]
    keys = _group_columns(table, by)
    table = table.reset_index([key for key in keys if key in table.index.names and key not in list(table)])
    for option, names in {"time": [] if time is None else [time], "by": keys, "column": wanted}.items():
        if unknown := [name for name in names if name not in list(table)]:
            raise InputError(
                f"{option}={unknown[0]!r} is not a column.{suggestion(unknown[0], [*map(str, table)])}"
            )
    time = _time_column(table.drop(columns=keys)) if time is None else time
    if time is not None:
        table = table.set_index(time)
    if not keys:
        _refuse_long_table(table)
        return list((table[wanted] if wanted else table).items())
    numeric = wanted or [name for name in table.select_dtypes("number") if name not in keys]
    if len(numeric) != 1:
        raise InputError(
            f"A long table needs one column of values, and this has {numeric}: name it with column=."
        )
    groups = table.groupby(keys, sort=False, dropna=False, observed=True)[numeric[0]]
    return [(" ".join(map(str, key)) if key[1:] else key[0], series) for key, series in groups]


def _group_columns(table: pd.DataFrame, by: Any) -> list[Any]:
    if by in [*table, *table.index.names] and by is not None:
        return [by]
    return by.split(",") if isinstance(by, str) else as_list(by)


def _refuse_long_table(table: pd.DataFrame) -> None:
    """Taken as wide, its groups would be mixed into one series."""
    if table.index.nlevels > 1:
        raise InputError(
            f"The index has the levels {list(table.index.names)}: name the series' level with by=."
        )
    if table.index.dtype.kind == "M" and table.index.has_duplicates:
        for name in table.select_dtypes(exclude="number"):
            if not pd.MultiIndex.from_arrays([table.index, table[name]]).has_duplicates:
                raise InputError(f"Times repeat across the groups of a long table: pass by={name!r}.")


def _time_column(table: pd.DataFrame) -> Any:
    """The one column of dates, in a table whose index holds none."""
    if isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        return None
    heads = table.head(_ROWS_SAMPLED).select_dtypes(exclude=["number", "bool"])
    dated = [name for name, head in heads.items() if as_times(head) is not None]
    if len(dated) > 1:
        raise InputError(f"The columns {dated} all hold times: name one with time=.")
    return dated[0] if dated else None
