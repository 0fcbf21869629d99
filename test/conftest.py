"""Fixtures that give a test each Vulkan stack. `pytest -k portable` selects one."""

import functools
import importlib.util
import json
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "target_limits")

import harness  # noqa: E402
from target_limits import FULL  # noqa: E402


def _present(device, reason):
    if device:
        return device
    if os.environ.get("GRAPHC_TEST_REQUIRE_STACKS"):
        pytest.fail(reason)
    pytest.skip(reason)


def pytest_sessionstart():
    if os.environ.get("GRAPHC_TEST_REQUIRE_STACKS") and not importlib.util.find_spec("torch"):
        raise pytest.UsageError("PyTorch is required: run pytest from .env/torch")


@functools.cache
def _find_gpu():
    done = harness.call("devices", "--json")
    entries = json.loads(done.stdout) if done.returncode == 0 else []
    indices = [entry["index"] for entry in entries if entry["type"] != "cpu"]
    return harness.Device("gpu", str(indices[0])) if indices else None


def _lesser_devices(file):
    """Those that a file of tests runs on as well. Elementwise kernels all have one structure."""
    left_out = ("test_elementwise", "test_half_storage", "test_fuzzer")
    wanted = FULL and file.parent.name == "kernels" and file.stem not in left_out
    return ["minimum", "split"] if wanted else []


def pytest_generate_tests(metafunc):
    both = ["portable", "native"]
    for fixture, others in (
        ("device", both + _lesser_devices(metafunc.definition.path)),
        ("backend", ["reference", *both]),
        ("matrices", ["native"]),
    ):
        if fixture in metafunc.fixturenames:
            has_gpu = harness.GRAPHC.exists() and _find_gpu()
            names = [*others, *(["gpu"] if has_gpu else [])]
            if fixture != "matrices":
                names = os.environ.get("GRAPHC_TEST_DEVICES", "").split() or names
            metafunc.parametrize(fixture, names, indirect=True)


def _named_device(request):
    if request.param in harness.LESSER_DEVICES:
        return _present(harness.LESSER_DEVICES[request.param], "its driver is not installed")
    return _find_gpu() if request.param == "gpu" else request.getfixturevalue(request.param)


@pytest.fixture
def portable():
    """Debian's lavapipe, with the portable target."""
    return _present(harness.PORTABLE, "Debian's lavapipe (mesa-vulkan-drivers) is not installed")


@pytest.fixture
def native():
    """The newer lavapipe, with its native target: subgroups, f16 and cooperative matrices."""
    return _present(harness.NATIVE, "the newer lavapipe is not installed: see docs/testing.md")


@pytest.fixture
def matrices(request):
    """Each of `native`, and the GPU if the machine has one."""
    return _named_device(request)


@pytest.fixture
def device(request):
    """Each of `portable`, `native`, and the GPU if the machine has one."""
    return _named_device(request)


@pytest.fixture
def backend(request):
    """The reference interpreter, and each `device`."""
    return harness.REFERENCE if request.param == "reference" else _named_device(request)


@pytest.fixture(scope="session")
def pretrained():
    """A folder that keeps what is made of downloaded models. Only such tests may download."""
    if not (name := os.environ.get("GRAPHC_TEST_MODELS")):
        pytest.skip("needs `tools/test --models`")
    Path(name).mkdir(parents=True, exist_ok=True)
    return Path(name)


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
