"""The runtime as a library: its C API, its exports, and its own tests on each Vulkan stack."""

import json
import os
import re
import subprocess

import numpy as np
import pytest
from harness import BUILD, ROOT, graphc, onnx_model, save_model

LIBRARY = BUILD / "lib" / "libgraphc-runtime.so"


def run_program(name, *arguments, device):
    variables = {
        "GRAPHC_VULKAN_VALIDATION": "1",
        "GRAPHC_CACHE_DIR": str(BUILD / "test/cache"),
        "GRAPHC_TEST_DEVICE": device.selector,
    }
    done = subprocess.run(
        [BUILD / "test" / "bin" / name, *arguments],
        capture_output=True,
        text=True,
        env=os.environ | variables | device.environment,
    )
    printed = done.stdout + done.stderr
    assert done.returncode == 0, printed
    assert not re.search("vulkan validation|VUID-|SYNC-HAZARD|Validation Error", printed), printed


def test_programs(device):
    run_program("ModuleTest", "--gtest_filter=ProgramTest.*", device=device)


SUMS = {
    "straight": "sums = ReduceSum(x, axis)",
    "loop": """zeros = Sub(w, w)
        sums = Scan <num_scan_inputs = 1, body = add (float[3] a, float[3] b) => (float[3] c)
            { c = Add(a, b) }> (zeros, x)""",
}


@pytest.mark.parametrize("sums", SUMS)
def test_c_api(sums, device, tmp_path):
    # The f16 value makes a plan use a feature that the host leaves off, where it may.
    model = onnx_model(
        f"""(float[rows, 3] x) => (float[rows, 3] y) {{
            {SUMS[sums]}
            halves = Cast<to = 10>(sums)
            floats = Cast<to = 1>(halves)
            scaled = Mul(x, w)
            y = Add(scaled, floats)
        }}""",
        weights={"w": np.float32([1, 2, 3]), "axis": np.int64([0])},
    )
    halves = tmp_path / "halves.json"
    halves.write_text(json.dumps({"name": "halves", "float16": True}))
    module = tmp_path / "model.gcm"
    targets = ["--target", halves, "--target", "portable"]
    graphc("compile", save_model(model, tmp_path), "--dim", "rows=1..8", *targets, "-o", module)
    run_program("EmbeddingTest", module, device.selector, device=device)


def test_a_program_that_waits_runs_but_is_not_recorded(device, tmp_path):
    model = save_model(onnx_model("(float[5] x) => (int64[1,n] y) { y = NonZero(x) }"), tmp_path)
    graphc("compile", model, "--target", "portable", "-o", tmp_path / "model.gcm")
    run_program("WaitingTest", tmp_path / "model.gcm", device.selector, device=device)


def test_library_exports_exactly_the_c_api():
    header = (ROOT / "include/graphc/runtime.h").read_text()
    declared = set(re.findall(r"^GRAPHC_API [^(;]*?(graphc_\w+)\(", header, re.MULTILINE))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LIBRARY], text=True)
    assert "graphc_program_record" in declared
    assert set(symbols.split()) == declared


def test_library_needs_neither_llvm_nor_a_vulkan_loader():
    headers = subprocess.check_output(["readelf", "--dynamic", LIBRARY], text=True)
    needed = re.findall(r"NEEDED.*\[(.*)\]", headers)
    assert needed
    assert not [name for name in needed if re.search("LLVM|MLIR|vulkan", name)]
