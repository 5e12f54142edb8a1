"""What the command line says on standard error: causes, progress and notices."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from groundswell.support.errors import InputError
from groundswell.support.parallel import Progress
from groundswell.support.text import printable

BAD_INPUT = 2
_OPTIONS = (
    "alphas|by|column|decimal|df|kernel|missing|model|noise|params|period|search|seed|sheet|sigma|sizes|time"
    "|encoding|breaks|per|regressor|as_of|(?:es_)?level|forecasts|horizon|kind|position|refit|tail|weights"
    "|timescale|transform|trend|variance|window|(?:trend_|density_)?(?:method|bandwidth)"
    "|(?:default_)?replicates"
)
# Quoted text is the user's own, and is passed over.
_PYTHON_OPTION = re.compile(rf"""(?<!\w)'[^']*'|(?<![\w/-])(?P<name>{_OPTIONS})=(?=(?P<value>[^\s.,:)])?)""")


def as_flags(message: str) -> str:
    """A message about Python options, such as column='a', in the command line's spelling."""

    def flag(match: re.Match[str]) -> str:
        return (
            f"--{match['name'].replace('_', '-')}{' ' * bool(match['value'])}" if match["name"] else match[0]
        )

    message = message.replace("dayfirst=True", "--dayfirst").replace("dayfirst=False", "--no-dayfirst")
    return _PYTHON_OPTION.sub(flag, message.replace("dayfirst=", "--dayfirst or --no-dayfirst"))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    say(f"Error: {as_flags(message)}")
    sys.exit(BAD_INPUT)


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Explain the one slow run, at the moment that it turns out to be slow."""
    from numba.core import event

    class Notice(event.Listener):
        is_given = False

        def on_start(self, _: Any) -> None:
            if not self.is_given:
                self.is_given = True
                say("Compiling the numerical routines. They are kept if possible, so later runs are fast.")

        def on_end(self, _: Any) -> None:
            return None

    with event.install_listener("numba:compile", Notice()):
        yield


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def cluster(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at `address`, or None to work on this machine."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install groundswell with its extra, 'dask'.") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from None
    with client:
        if not client.nthreads():
            say("The scheduler has no workers yet: waiting for one.")
        yield client
