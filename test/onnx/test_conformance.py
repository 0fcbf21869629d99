"""The node cases of the installed onnx package: each passes or is an expected refusal.

A fixed sample runs by default, and all of them with GRAPHC_TEST_FULL=true.
"""

import fnmatch
import os
import zlib
from pathlib import Path

import harness
import numpy as np
import onnx
import pytest
from batch import onnxruntime_outputs

HERE = Path(__file__).parent
CASES = Path(onnx.__file__).parent / "backend/test/data/node"
NAMES = sorted(path.parent.name.removeprefix("test_") for path in CASES.glob("*/model.onnx"))
# One case in this many runs by default.
SAMPLING = {"reference": 8, "portable": 32, "native": 32, "gpu": 8}


def read_list(name):
    """The lines of a file beside this one, as (pattern of case names, rest of the line)."""
    lines = (HERE / name).read_text().splitlines()
    pairs = (line.partition(" ") for line in lines if line and not line.startswith("#"))
    return [(pattern, rest.strip()) for pattern, _, rest in pairs]


REFUSALS = read_list("refusals.txt")
ROUNDING = read_list("rounding.txt")
# These cases align the corners of a fractional length. onnxruntime and PyTorch, whose
# exported models rely on it, align those of the actual output, and graphc does as they do.
AS_ONNXRUNTIME = "resize_downsample_scales_*_align_corners"


def lookup(entries, name):
    return next((rest for pattern, rest in entries if fnmatch.fnmatchcase(name, pattern)), None)


def unsupported_type(model):
    """What the refusal must say of a case whose inputs or outputs are not plain tensors."""
    ordinary = {*range(1, 8), *range(9, 14), onnx.TensorProto.BFLOAT16}
    values = [*model.graph.input, *model.graph.output]
    plain = all(value.type.tensor_type.elem_type in ordinary for value in values)
    return None if plain else "supported"


def run_case(folder, model, backend, scratch):
    inputs = []
    for index, value in enumerate(model.graph.input):
        inputs += ["-i", f"{value.name}={folder}/test_data_set_0/input_{index}.pb"]
    harness.graphc("run", folder / "model.onnx", *inputs, "-o", scratch, device=backend)
    with np.load(scratch) as outputs:
        return [outputs[value.name] for value in model.graph.output]


def wanted_outputs(name, model):
    def read(kind, values):
        paths = (CASES / f"test_{name}/test_data_set_0/{kind}_{i}.pb" for i in range(len(values)))
        arrays = (onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths)
        return {value.name: array for value, array in zip(values, arrays, strict=True)}

    if fnmatch.fnmatchcase(name, AS_ONNXRUNTIME):
        return onnxruntime_outputs(model, read("input", model.graph.input)).values()
    return read("output", model.graph.output).values()


def compare(got, want, rounds):
    # These are the suite's own tolerances.
    rtol, atol = 1e-3, 1e-7
    if want.dtype.name == "bfloat16":
        want, rtol = want.astype(np.float32), 2**-6
    if rounds:
        rtol, atol = (1e-2 if want.dtype == np.float16 else rtol), 1e-4
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(got, want, rtol, atol)
    else:
        np.testing.assert_array_equal(got, want)


def check_case(name, backend, scratch):
    folder = CASES / f"test_{name}"
    model = onnx.load(folder / "model.onnx")
    refusal = lookup(REFUSALS, name) or unsupported_type(model)
    if refusal:
        with pytest.raises(harness.Refused, match=refusal):
            run_case(folder, model, backend, scratch)
        return
    try:
        outputs = run_case(folder, model, backend, scratch)
    except harness.Refused as error:
        # Not every device has f64, and none has all of its functions.
        if backend is harness.REFERENCE or "f64" not in str(error):
            raise
        return
    rounds = lookup(ROUNDING, name) is not None
    for got, want in zip(outputs, wanted_outputs(name, model), strict=True):
        compare(got, want, rounds)


def test_the_suite_is_the_pinned_one():
    assert (onnx.__version__, len(NAMES)) == ("1.22.0", 1765)


def test_every_listed_pattern_names_a_case():
    assert [p for p, _ in REFUSALS + ROUNDING if not fnmatch.filter(NAMES, p)] == []


def test_node_cases(backend, tmp_path):
    step = 1 if os.environ.get("GRAPHC_TEST_FULL") == "true" else SAMPLING[backend.name]
    problems = []
    for name in NAMES:
        if zlib.crc32(name.encode()) % step == 0:
            try:
                check_case(name, backend, tmp_path / "out.npz")
            except (AssertionError, harness.Refused, pytest.fail.Exception) as error:
                message = " ".join(str(error).replace(str(CASES), "").split())
                problems.append(f"{name}: {message[:300]}")
    assert not problems, "\n".join(problems)
