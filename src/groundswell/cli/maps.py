"""`groundswell trend` on a NetCDF grid."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from typer import Context

import groundswell as gs
from groundswell.cli.running import command_of, targets
from groundswell.cli.terminal import cluster, compilation_notice, progress_bar
from groundswell.support.errors import InputError
from groundswell.support.outputs import Writer, check_targets, strict_json, write_whole

SUFFIXES = (".nc", ".nc4", ".netcdf")
# Small enough that a global grid keeps a cluster busy.
_CHUNK = "8MiB"


def map_file(context: Context, file: str, options: Mapping[str, Any]) -> None:
    from groundswell.files.grids import open_grid
    from groundswell.presentation.maps import map_figures, map_page, map_summary

    given, (output, report) = context.params, targets(context)
    if output and output.suffix.lower() not in SUFFIXES:
        raise InputError(f"{output} is for a map, and must end in .nc.")
    check_targets(filter(None, (output, report)), [Path(file).expanduser()])
    with (
        open_grid(file, given["column"], given["time"]) as (grid, name, dim),
        cluster(given["scheduler"]) as client,
    ):
        field = grid[name]
        if client:
            field = field.chunk(dict.fromkeys(field.dims, _CHUNK) | {dim: -1})
        with compilation_notice(), progress_bar("Mapping") as on_progress:
            found = gs.trend_map(field, dim=dim, **options, on_progress=on_progress).compute()
        found = found.assign_coords(grid.drop_dims(dim).coords).load()
    found.attrs = grid.attrs | found.attrs
    writers: dict[Path, Writer] = {output: found.to_netcdf} if output else {}
    if report:
        page = map_page(found, name, command_of(context, [file]))
        writers[report] = partial(Path.write_text, data=page, encoding="utf-8")
    write_whole(writers)
    if given["json"]:
        print(strict_json({"name": name} | map_figures(found)))
    else:
        print(map_summary(found, name).text())
