from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=15,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data and reference results, which is not ours to distribute."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "reference").is_dir():
        pytest.skip("the third-party data and reference results are not beside this checkout")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command line in this process, and give its exit code, output and errors."""
    from groundswell.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        output, errors = capsys.readouterr()
        lines = [line for line in errors.splitlines() if not line.startswith("Compiling")]
        return stop.value.code, output, "\n".join(lines)

    return run
