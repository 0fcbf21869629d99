"""The models and programs that the tests of faults run."""

import os
import subprocess

import numpy as np
import pytest
from harness import assert_clean, onnx_model, save_model


@pytest.fixture
def model(tmp_path):
    """Sums x * [2, 3, 4]. `x.npy` beside it gives 14."""
    np.save(tmp_path / "x.npy", np.float32([1, 0, 3]))
    graph = "(float[3] x) => (float[1] y) { products = Mul(x, w) y = ReduceSum(products) }"
    return save_model(onnx_model(graph, weights={"w": np.float32([2, 3, 4])}), tmp_path)


@pytest.fixture
def launch(tmp_path):
    """Runs a program on a device's stack with the test's own cache, whatever its exit status."""

    def run(device, *command, **variables):
        own = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(tmp_path / "cache")}
        variables = os.environ | own | device.environment | variables
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, env=variables, timeout=900
        )
        assert_clean(done.stderr)
        return done

    return run
