from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from hedgeprobe.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def real_data():
    """The folder of third-party data, which a bare clone does not have."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data is not beside this clone")
    return folder


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process; gives .code, .out and .err."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run
