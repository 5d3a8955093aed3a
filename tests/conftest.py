import subprocess
import sys
from pathlib import Path

import pytest

from pymagic.core import _runtime
lazy from pymagic.cli import main

ROOT = Path(__file__).parent.parent


@pytest.fixture(params=_runtime.available_isas())
def isa(request):
    """Run the test under each instruction set that this machine has."""
    before = _runtime.isa()
    _runtime.use_isa(request.param)
    yield request.param
    _runtime.use_isa(before)


@pytest.fixture(scope="session")
def data():
    """The folder of reference data beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the reference data in ../shared/data")
    return folder


@pytest.fixture
def run(capfd):
    """Run the command in this process, or in a new one if it is given standard input."""

    def run(*arguments, stdin=None):
        arguments = [str(argument) for argument in arguments]
        if stdin is not None:
            command = [sys.executable, "-m", "pymagic", *arguments]
            return subprocess.run(command, input=stdin, capture_output=True, text=True)
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return subprocess.CompletedProcess(arguments, stop.value.code, *capfd.readouterr())

    return run
