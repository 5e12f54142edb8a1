"""Run groundswell from a checkout, setting up a private environment in .venv on first use.

python run.py analyze FILE [OPTIONS]    any groundswell command
python run.py test [PYTEST OPTIONS]     the tests
python run.py lint                      ruff, mypy and the import layers
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def install(extra: str = "") -> None:
    """Install the checkout with an extra, unless that was done for the present pyproject.toml."""
    stamp = ENVIRONMENT / f"installed-{extra}"
    wanted = os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print("Installing groundswell and its dependencies into .venv ...", file=sys.stderr)
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, symlinks=os.name != "nt")
    target = f".[{extra}]" if extra else "."
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        str(ENVIRONMENT),
        "install",
        "--quiet",
        "--editable",
        target,
    ]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed: see pip's message above.")
    stamp.write_bytes(wanted)


def run(program: str, *arguments: str, folder: Path | None = None) -> int:
    child = subprocess.Popen([PROGRAMS / program, *arguments], cwd=folder)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    try:
        return child.wait()
    except KeyboardInterrupt:
        # Ctrl-C reached the child too, which may have finished rows to save.
        return child.wait()


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["test"]:
        install("test")
        return run("pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments[1:], folder=ROOT)
    if arguments == ["lint"]:
        install("lint")
        return int(any([run(*check, folder=ROOT) for check in CHECKS]))  # noqa: C419 - all must run
    install()
    return run("groundswell", *arguments)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before pip can check
        sys.exit("groundswell needs Python 3.11 or later.")
    sys.exit(main(sys.argv[1:]))
