"""The command line: options in, text out. Nothing heavy is imported until a command runs."""

import signal
import sys
from typing import Any

import typer

from groundswell.cli import analysis, commands, risk, studies
from groundswell.cli.options import with_reading_options
from groundswell.cli.terminal import fail
from groundswell.support.errors import InputError

# Plain help starts several times faster, and leaves square brackets in users' text alone.
_PLAIN: dict[str, Any] = {
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
    "no_args_is_help": True,
}

app = typer.Typer(
    help="The trend and the distribution of a noisy time series, with honest error bands.",
    epilog="Example: groundswell analyze prices.csv --report report.html",
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    **_PLAIN,
)
for command in (analysis.analyze, risk.risk, risk.backtest, commands.trend, commands.fit, commands.density):
    app.command()(with_reading_options(command))

study = typer.Typer(help="Rerun the simulation study of one of the two papers.", **_PLAIN)
study.command()(studies.bandwidth)
study.command()(studies.density)
app.add_typer(study, name="study")


def main(arguments: list[str] | None = None) -> None:
    # A narrow encoding must not cost the results.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # Asked to end, stop as for Ctrl-C: drafts are removed, and finished rows are kept.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(arguments, prog_name="groundswell")
    except (InputError, OSError) as error:
        fail(str(error))
    except MemoryError:
        fail("There is not enough memory for these data: aggregate or split them, or use a larger machine.")
