"""Drives the `graphc` command from tests.

    def test_relu(device):
        model = onnx_model("(float[3] x) => (float[3] y) { y = Relu(x) }")
        x = np.array([-1, 0, 2], np.float32)
        assert_matches(run(model, {"x": x}, device=device)["y"], np.maximum(x, 0))

A model is an `onnx.ModelProto`, MLIR text, or the `Path` of a file.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("GRAPHC_TEST_BUILD", ROOT / "build")).resolve()
GRAPHC = BUILD / "bin" / "graphc"
# The prefix of the newer lavapipe, validation layers and SPIRV-Tools, if installed.
NEW_STACK = os.environ.get("GRAPHC_TEST_NEW_STACK")

# The largest relative L2 error that counts as a match.
TOLERANCE = {"f32": 1e-4, "f16": 1e-2}


@dataclass(frozen=True)
class Device:
    """Where a model runs: flags for the command, and the environment that finds the driver."""

    name: str
    selector: str
    target: str | None = None
    environment: dict = field(default_factory=dict, hash=False)

    def flags(self, arguments):
        """The flags to add to `arguments`. Their own --target wins, and a module has its own."""
        chosen = "--target" in arguments or any(a.endswith(".gcm") for a in arguments[1:2])
        target = ["--target", self.target] if self.target and not chosen else []
        return ["--device", self.selector, *target]


def _lavapipe(name, target, prefix, **environment):
    manifests = sorted(Path(prefix, "share/vulkan/icd.d").glob("lvp_icd*.json"))
    if not manifests:
        return None
    return Device(name, "llvmpipe", target, {"VK_ICD_FILENAMES": str(manifests[0]), **environment})


REFERENCE = Device("reference", "reference")
# Debian's lavapipe, with the portable target.
PORTABLE = _lavapipe(
    "portable", "portable", "/usr", VK_LAYER_PATH="/usr/share/vulkan/explicit_layer.d"
)
# The newer lavapipe with its native target, which has cooperative matrices.
NATIVE = NEW_STACK and _lavapipe(
    "native",
    None,
    NEW_STACK,
    VK_LAYER_PATH=f"{NEW_STACK}/share/vulkan/explicit_layer.d",
    # Its libraries need a newer libstdc++ than Debian's.
    LD_LIBRARY_PATH=f"{NEW_STACK}/lib",
)


def with_variables(device, **variables):
    return device and replace(device, environment=device.environment | variables)


def restricted(device, **limits):
    """`device` with features hidden and limits lowered, as docs/gpus.md describes."""
    settings = ",".join(f"{key}={value}" for key, value in limits.items())
    return with_variables(device, GRAPHC_VULKAN_RESTRICT=settings)


_SWIFTSHADER = os.environ.get("GRAPHC_TEST_SWIFTSHADER")
# Tests take a device named "portable" to have no matrices.
_PLAIN = NATIVE and replace(NATIVE, name="portable")
LESSER_DEVICES = {
    "minimum": restricted(
        _PLAIN and replace(_PLAIN, target="portable"),
        **dict.fromkeys(["float16", "float64", "int64", "storage8", "storage16"], 0),
        **dict.fromkeys(["subgroup_size", "float_atomic_add", "scalar_layout"], 0),
        max_workgroup_size=128,
        shared_memory_bytes=16384,
    ),
    "split": restricted(PORTABLE, submit_microseconds=8, coherent_memory=0),
    "subgroups4": with_variables(_PLAIN, LP_NATIVE_VECTOR_WIDTH="128"),
    # At this width, lavapipe 26.2 crashes on its matrices and on 64-bit division.
    "subgroups16": restricted(
        with_variables(_PLAIN, LP_NATIVE_VECTOR_WIDTH="512"), matrix_m=0, int64=0, float64=0
    ),
    "swiftshader": _SWIFTSHADER
    and Device("portable", "swiftshader", None, {"VK_ICD_FILENAMES": _SWIFTSHADER}),
}


class Refused(Exception):
    """The command gave a message and exit status 1."""


def sh(*command, folder=None, **variables):
    """Runs any program, which must succeed, and returns its standard output."""
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_clean(printed):
    """Fails on a message from the validation layers or a sanitizer."""
    assert not re.search(r"VUID-|SYNC-HAZARD|Validation (Error|Warning)", printed), printed
    assert not re.search(r"Sanitizer|: runtime error:", printed), printed


def call(*arguments, device=None, environment=None, timeout=600):
    """Runs the command and returns its `CompletedProcess`, whatever the exit status.

    Fails the test on a crash or a message from the validation layers.
    """
    arguments = [str(argument) for argument in arguments]
    variables = {"GRAPHC_VULKAN_VALIDATION": "1", "GRAPHC_CACHE_DIR": str(BUILD / "test/cache")}
    variables |= os.environ
    if device:
        if arguments[0] not in ("devices", "cache"):
            arguments += device.flags(arguments)
        variables |= device.environment
    variables |= environment or {}
    done = subprocess.run(
        [GRAPHC, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        env=variables,
        timeout=timeout,
    )
    assert done.returncode in (0, 1, 2), f"graphc crashed ({done.returncode}):\n{done.stderr}"
    assert_clean(done.stdout + done.stderr)
    return done


def graphc(*arguments, **options):
    """Like `call`, but returns the standard output, and raises `Refused` on status 1."""
    done = call(*arguments, **options)
    if done.returncode == 1 and done.stderr.strip():
        raise Refused(done.stderr.strip())
    assert done.returncode == 0, f"exit status {done.returncode}:\n{done.stderr}"
    return done.stdout


def import_package():
    """The Python package of the build folder."""
    os.environ.setdefault("GRAPHC_CACHE_DIR", str(BUILD / "test/cache"))
    os.environ.setdefault("GRAPHC_VULKAN_VALIDATION", "1")
    if str(BUILD / "python") not in sys.path:
        sys.path.insert(0, str(BUILD / "python"))
    return importlib.import_module("graphc")


def onnx_model(graph, opset=20, weights=None):
    """A model from a graph in ONNX's text syntax, with `weights` (name: array) as initialisers."""
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]> g {graph}')
    for name, value in (weights or {}).items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def save_model(model, folder):
    """The path of `model`, which is written into `folder` unless it is a file already."""
    if isinstance(model, Path):
        return model
    path = Path(folder, "model.mlir" if isinstance(model, str) else "model.onnx")
    path.write_bytes(model.encode() if isinstance(model, str) else model.SerializeToString())
    return path


@contextmanager
def _scratch(model):
    with tempfile.TemporaryDirectory() as folder:
        yield save_model(model, folder), Path(folder)


def run(model, feeds, *flags, device=REFERENCE):
    """The outputs of `graphc run`, by name and in order.

    `feeds` maps input names to arrays. A list feeds the inputs of MLIR text that does not name
    them, which are then `input0`, `input1`, ... as its results are `output0`, `output1`, ...
    """
    if not isinstance(feeds, dict):
        feeds = {f"input{index}": value for index, value in enumerate(feeds)}
    with _scratch(model) as (path, folder):
        inputs = []
        for index, (name, value) in enumerate(feeds.items()):
            np.save(folder / f"{index}.npy", value)
            inputs += ["-i", f"{name}={folder}/{index}.npy"]
        graphc("run", path, *inputs, "-o", folder / "out.npz", *flags, device=device)
        with np.load(folder / "out.npz") as outputs:
            return dict(outputs)


def inspect(model, *flags, device=None):
    """What `graphc inspect --json` says: of the portable target, if no device is given."""
    if not device and "--target" not in flags and getattr(model, "suffix", "") != ".gcm":
        flags += ("--target", "portable")
    with _scratch(model) as (path, _):
        return json.loads(graphc("inspect", path, "--json", *flags, device=device))


def emit(model, form, *flags, device=None):
    """The text of `graphc compile --emit FORM`: of the portable target, if no device is given."""
    if not device and "--target" not in flags:
        flags += ("--target", "portable")
    with _scratch(model) as (path, _):
        return graphc("compile", path, "--emit", form, *flags, device=device)


def assert_matches(got, want, precision="f32"):
    """Checks shape and type, then integers exactly and floats by their relative L2 error.

    NaNs and infinities must be the same, in the same places. Dictionaries are compared by key.
    """
    if isinstance(want, dict):
        assert got.keys() == want.keys()
        for name in want:
            assert_matches(got[name], want[name], precision)
        return
    want = np.asarray(want)
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind != "f":
        np.testing.assert_array_equal(got, want)
        return
    limit = TOLERANCE["f16" if want.dtype == np.float16 else precision]
    got, want = got.astype(np.float64), want.astype(np.float64)
    finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~finite], want[~finite])
    error, size = np.linalg.norm(got[finite] - want[finite]), np.linalg.norm(want[finite])
    assert error <= limit * size, f"L2 error {error:.3g} of {size:.3g}\ngot {got}\nwant {want}"


def assert_matches_reference(model, feeds, *flags, device, precision="f32"):
    """Checks a run on `device` against the reference interpreter, and returns its outputs."""
    policy = ["--precision", "f16"] if precision == "f16" else []
    got = run(model, feeds, *flags, *policy, device=device)
    assert_matches(got, run(model, feeds), precision)
    return got
