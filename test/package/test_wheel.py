"""The Python package in new environments: from a repository, and as a repaired wheel.

graphc is compiled once, since pip keeps the wheel that it builds from a commit.
"""

import json
import os
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from harness import PORTABLE, ROOT, assert_matches, graphc, sh

pytestmark = pytest.mark.package

# From the test data of the onnx package.
MODEL = f"{onnx.__path__[0]}/backend/test/data/light/light_squeezenet.onnx"
SCRIPT = """
import json, sys, numpy as np
ort = __import__(sys.argv[1])
session = ort.InferenceSession(sys.argv[2])
(port,) = session.get_inputs()
image = np.random.default_rng(0).random(port.shape, np.float32)
print(json.dumps(session.run(None, {port.name: image})[0].tolist()))
"""


def environment(folder, *packages, **variables):
    sh(sys.executable, "-m", "venv", folder)
    sh(folder / "bin/pip", "install", *packages, **variables)
    return folder


@pytest.fixture(scope="module")
def from_git(repository, tmp_path_factory):
    """An environment, and the wheel that pip built for it."""
    folder = tmp_path_factory.mktemp("git")
    commit = sh("git", "ls-remote", repository, "HEAD").split()[0]
    environment(folder / "env", f"git+{repository}@{commit}", "--cache-dir", folder / "cache")
    (wheel,) = folder.glob("cache/wheels/**/graphc-*.whl")
    return folder / "env", wheel


@pytest.fixture(scope="module")
def wheel(from_git, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repaired")
    # Debian's patchelf is too old, so it must find the one beside it.
    programs = Path(sys.executable).parent
    repair = [programs / "auditwheel", "repair", "--wheel-dir", folder, from_git[1]]
    sh(*repair, PATH=f"{programs}:{os.environ['PATH']}")
    (path,) = folder.glob("*.whl")
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """SqueezeNet's logits. The file has constants for weights, which random ones replace."""
    network, rng = onnx.load(MODEL), np.random.default_rng(0)
    graph = network.graph
    given = {value.name: onnx.numpy_helper.to_array(value) for value in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = given[node.input[0]]
        weight = rng.normal(0, np.sqrt(2 / shape[1:].prod()), shape).astype(np.float32)
        node.CopyFrom(
            onnx.helper.make_node(
                "Constant", [], node.output, value=onnx.numpy_helper.from_array(weight)
            )
        )
    assert graph.node[-1].op_type == "Softmax"
    graph.node[-1].op_type = "Identity"
    path = tmp_path_factory.mktemp("model") / "squeezenet.onnx"
    onnx.save(network, path)
    return path


def check(prefix, model):
    variables = {
        "GRAPHC_CACHE_DIR": str(prefix / "cache"),
        "folder": prefix,
        **PORTABLE.environment,
    }
    got = json.loads(sh(prefix / "bin/python", "-I", "-c", SCRIPT, "graphc", model, **variables))
    want = np.array(json.loads(sh(sys.executable, "-c", SCRIPT, "onnxruntime", model)))
    assert want.std() > 0.1 * abs(want).mean()
    assert_matches(np.array(got), want)

    assert sh(prefix / "bin/graphc", "--version") == graphc("--version")
    assert "llvmpipe" in sh(prefix / "bin/graphc", "devices", **variables)
    installed = json.loads(sh(prefix / "bin/pip", "list", "--format=json"))
    assert {package["name"] for package in installed} - {"pip", "setuptools"} == {"graphc", "numpy"}


def test_install_from_git(from_git, model, portable):
    check(from_git[0], model)


def test_install_the_wheel(wheel, model, portable, tmp_path):
    check(environment(tmp_path, wheel), model)
    (extension,) = tmp_path.glob("lib/*/site-packages/graphc/_core.*.so")
    found = re.findall(r"(\S+) => (\S+)", sh("ldd", extension))
    system = {name.partition(".")[0] for name, path in found if str(tmp_path) not in path}
    assert system <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}


def test_what_the_wheel_holds(wheel):
    assert "manylinux" in wheel.name
    assert wheel.stat().st_size <= 15_000_000
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    assert {"graphc/py.typed", "graphc/_core/__init__.pyi"} <= set(names)
    assert len([name for name in names if "libgraphc" in name]) == 1

    notices = " ".join(name for name in names if "/licenses/notices/" in name)
    copied = re.findall(r"graphc\.libs/(lib[a-z]+)", " ".join(names))
    for library in ["nanobind", "mlir", *copied]:
        assert library.replace("libcrypto", "libssl") in notices


def test_a_missing_dependency_is_named(repository, tmp_path):
    """CMake looks for headers in a copy of the system's that lacks one."""
    headers = tmp_path / "root/usr/include"
    headers.mkdir(parents=True)
    for entry in Path("/usr/include").iterdir():
        if entry.name != "zip.h":
            (headers / entry.name).symlink_to(entry)
    flags = f"-DCMAKE_IGNORE_PATH=/usr/include;/include -DCMAKE_INCLUDE_PATH={headers}"
    with pytest.raises(AssertionError, match=r"On Debian 12, install:\s+libzip-dev\s+tools/"):
        sh(
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--no-deps",
            f"git+{repository}",
            folder=tmp_path,
            CMAKE_ARGS=flags,
        )


def test_the_packages_that_are_named_are_listed():
    named = re.findall(r"^ +\w+:\S+:([\w.-]+)", (ROOT / "cmake/WheelNeeds.cmake").read_text(), re.M)
    assert named and set(named) <= set((ROOT / "tools/packages.txt").read_text().split())
