"""The course that every command takes with one series: read, compute, write, print."""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from typer import Context

from groundswell.cli.options import READING
from groundswell.cli.terminal import compilation_notice
from groundswell.files import describe_source, read_series, read_with_others
from groundswell.support.outputs import (
    Writer,
    check_table_name,
    check_targets,
    strict_json,
    write_table,
    write_whole,
)
from groundswell.support.text import paragraph

_NOT_REPRODUCED = ("file", "files", "json", "output", "report")


def run(context: Context, file: str, compute: Callable[..., Any], transform: str = "none") -> None:
    check_outputs([file], *targets(context))
    if names := context.params.get("regressor"):
        series, regressors = read_with_others(file, names, **reading_options(context))
        compute = partial(compute, regressors=regressors)
    else:
        series = read_series(file, **reading_options(context))
    source, chosen = series.attrs["source"], None
    with compilation_notice():
        if transform != "none":
            from groundswell.data.observations import observe
            from groundswell.workflows.transforms import transform_series

            series, chosen = transform_series(observe(series), transform)
        deliver(context, [file], source, compute(series), chosen)


def deliver(context: Context, files: Sequence[str], source: Any, result: Any, transform: Any = None) -> None:
    """Write the files that were asked for, and print. A portfolio has no one `source`."""
    output, report = targets(context)
    writers: dict[Path, Writer] = {}
    if output:
        writers[output] = partial(write_table, _with_index(result.to_frame()))
    if report:
        page = _report_page(result, source, command_of(context, files))
        writers[report] = lambda draft: draft.write_text(page, encoding="utf-8")
    if context.params["json"]:
        text = strict_json(
            {"source": source} | ({"transform": transform.name} if transform else {}) | result.to_dict()
        )
    else:
        parts = (
            transform and paragraph(f"{transform.sentence} {transform.warning}"),
            repr(result),
            source and paragraph(describe_source(source)),
        )
        text = "\n".join(filter(None, parts))
    write_whole(writers)
    print(text)


def targets(context: Context) -> list[Any]:
    """The table's path and the report's, or None for each."""
    return [context.params[name] and Path(context.params[name]) for name in ("output", "report")]


def reading_options(context: Context) -> dict[str, Any]:
    return {name: context.params[name] for name in READING}


def check_outputs(files: Sequence[str], output: Path | None, report: Path | None = None) -> None:
    if output:
        check_table_name(output)
    inputs = [Path("/dev/stdin" if file == "-" else file).expanduser() for file in files]
    check_targets(filter(None, (output, report)), inputs)


def _report_page(result: Any, source: Any, command: str) -> str:
    if hasattr(result, "_report_page"):
        return result._report_page(source, command)
    from groundswell.api.reports import report_page

    return report_page(result, source, command)


def _with_index(frame: Any) -> Any:
    if frame.index.nlevels > 1:
        return frame.reset_index()
    name = frame.index.name or "time"
    return frame.rename_axis(f"{name} (index)" if name in frame else name).reset_index()


def command_of(context: Context, files: Sequence[str]) -> str:
    """The command again, without the folders of this machine."""
    words = [*context.command_path.split(), *(Path(file).name for file in files)]
    for option in context.command.params:
        value = context.params[option.name or ""]
        if option.name in _NOT_REPRODUCED or value == option.default:
            continue
        if isinstance(value, bool):
            words.append(option.opts[0] if value else option.secondary_opts[0])
        else:
            words += [
                f"{option.opts[0]}={item}" for item in (value if isinstance(value, list | tuple) else [value])
            ]
    return shlex.join([*words, "--report", "report.html"])
