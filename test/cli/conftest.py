"""The files that the tests of the command work on."""

import demo_model
import numpy as np
import pytest
from harness import save_model


@pytest.fixture
def net(tmp_path):
    """The demo's network: `image` f32[batch, 3, 64, 64] to `direction` f32[batch, 8]."""
    return save_model(demo_model.make_model(), tmp_path)


@pytest.fixture
def images():
    """32 inputs for `net`, with stripes too faint to saturate its softmax."""
    random = np.random.default_rng(0)
    stripes = np.stack([demo_model.stripes(64, k % 8, k / 7) for k in range(32)])
    return (0.04 * stripes[:, None] + random.random((32, 3, 64, 64))).astype(np.float32)


@pytest.fixture
def no_driver(tmp_path):
    """An environment in which Vulkan finds no driver."""
    missing = str(tmp_path / "missing.json")
    return {"VK_ICD_FILENAMES": missing, "VK_DRIVER_FILES": missing}
