"""Fixtures for tests of whole models."""

import os
import re
import subprocess

import pytest
from harness import BUILD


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
