"""The tests of the Python package, which they import from the build folder."""

import os
import subprocess
import sys
import textwrap

import pytest
from harness import BUILD, assert_clean, import_package

import_package()


@pytest.fixture(autouse=True)
def _validation_layer_is_silent(capfd):
    yield
    assert_clean("".join(capfd.readouterr()))


@pytest.fixture
def python():
    """Runs code in a new interpreter, which must exit well, and gives what it printed."""

    def run(code, *arguments, device=None, **variables):
        variables |= {"PYTHONPATH": str(BUILD / "python"), **(device.environment if device else {})}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=900,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert_clean(done.stdout + done.stderr)
        return done.stdout

    return run
