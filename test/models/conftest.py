"""Fixtures for tests of whole models."""

import os
import re
import subprocess

import pytest
from harness import BUILD


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """`once(name, fill)` is a folder that `fill` has written, once for all of pytest's workers.

    One that is made `under` a lasting folder serves later runs too.
    """
    filelock = pytest.importorskip("filelock")
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, fill, under=shared):
        folder = under / name
        folder.mkdir(exist_ok=True)
        with filelock.FileLock(folder / ".lock"):
            if not (folder / ".filled").exists():
                fill(folder)
                (folder / ".filled").touch()
        return folder

    return get


@pytest.fixture
def program(tmp_path):
    """Runs one of the programs of CMakeLists.txt, with an empty cache of compiled programs."""

    def run(name, *arguments, device):
        variables = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [BUILD / "test/bin" / name, *map(str, arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | variables | device.environment,
        )
        assert done.returncode == 0, done.stderr
        assert not re.search("VUID-|SYNC-HAZARD|Validation (Error|Warning)", done.stderr)
        return done

    return run
