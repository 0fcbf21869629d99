"""The node cases of the installed onnx package: each passes or is an expected refusal.

A fixed sample runs by default, and all of them with GRAPHC_TEST_FULL=true. On a machine with
another version of onnx, GRAPHC_TEST_ONNX_WHEEL names the wheel of the pinned one, which has them.
"""

import fnmatch
import functools
import os
import re
import zipfile
import zlib
from pathlib import Path

import harness
import numpy as np
import onnx
import pytest
from batch import onnxruntime_outputs

HERE = Path(__file__).parent
WHEEL = os.environ.get("GRAPHC_TEST_ONNX_WHEEL")
VERSION = Path(WHEEL).name.split("-")[1] if WHEEL else onnx.__version__
PACKAGES = zipfile.Path(WHEEL) if WHEEL else Path(onnx.__file__).parent.parent
CASES = PACKAGES / "onnx/backend/test/data/node/"
NAMES = sorted(f.name.removeprefix("test_") for f in CASES.iterdir() if (f / "model.onnx").exists())
# One case in this many runs by default.
SAMPLING = {"reference": 8, "portable": 32, "native": 32, "gpu": 8}
# The cases are dealt out to this many tests, which `pytest -n` can spread.
SHARES = 16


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


def copy_case(name, scratch):
    """The folder of a case's model, inputs and outputs, as files that the command can open."""
    case, folder = CASES / f"test_{name}", scratch / name
    folder.mkdir()
    for file in [case / "model.onnx", *(case / "test_data_set_0").iterdir()]:
        (folder / file.name).write_bytes(file.read_bytes())
    return folder


def unsupported_type(model):
    """What the refusal must say of a case whose inputs or outputs are not plain tensors."""
    ordinary = {*range(1, 8), *range(9, 14), onnx.TensorProto.BFLOAT16}
    values = [*model.graph.input, *model.graph.output]
    plain = all(value.type.tensor_type.elem_type in ordinary for value in values)
    return None if plain else "supported"


def read_arrays(folder, kind, values):
    paths = (folder / f"{kind}_{i}.pb" for i in range(len(values)))
    arrays = (onnx.numpy_helper.to_array(onnx.load_tensor(path)) for path in paths)
    return {value.name: array for value, array in zip(values, arrays, strict=True)}


def run_command(backend, folder, model):
    inputs, scratch = [], folder / "out.npz"
    for index, value in enumerate(model.graph.input):
        inputs += ["-i", f"{value.name}={folder}/input_{index}.pb"]
    harness.graphc("run", folder / "model.onnx", *inputs, "-o", scratch, device=backend)
    with np.load(scratch) as outputs:
        return [outputs[value.name] for value in model.graph.output]


def run_session(package, device, folder, model):
    try:
        session = package.InferenceSession(folder / "model.onnx", device=device)
        outputs = session.run(None, read_arrays(folder, "input", model.graph.input))
    except package.Error as error:
        raise harness.Refused(str(error)) from None
    return [y.astype(np.float32) if y.dtype.name == "bfloat16" else y for y in outputs]


def wanted_outputs(folder, model):
    if fnmatch.fnmatchcase(folder.name, AS_ONNXRUNTIME):
        return onnxruntime_outputs(model, read_arrays(folder, "input", model.graph.input)).values()
    return read_arrays(folder, "output", model.graph.output).values()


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


def expected_refusal(name):
    model = onnx.load_from_string((CASES / f"test_{name}/model.onnx").read_bytes())
    return lookup(REFUSALS, name) or unsupported_type(model)


def check_case(name, run, needs_f64, scratch):
    """How the case ends, if that is as it should."""
    folder = copy_case(name, scratch)
    model = onnx.load(folder / "model.onnx")
    refusal = expected_refusal(name)
    if refusal:
        with pytest.raises(harness.Refused, match=refusal):
            run(folder, model)
        return "refused"
    try:
        outputs = run(folder, model)
    except harness.Refused as error:
        # Not every device has f64, and none has all of its functions.
        if needs_f64 or "f64" not in str(error):
            raise
        return "refused"
    rounds = lookup(ROUNDING, name) is not None
    for got, want in zip(outputs, wanted_outputs(folder, model), strict=True):
        compare(got, want, rounds)
    return "rounded" if rounds else "passed"


def test_the_suite_is_the_pinned_one():
    assert (VERSION, len(NAMES)) == ("1.22.0", 1765)


def test_every_listed_pattern_names_a_case():
    assert [p for p, _ in REFUSALS + ROUNDING if not fnmatch.filter(NAMES, p)] == []


def test_few_cases_are_excused():
    assert sum(not expected_refusal(n) and lookup(ROUNDING, n) is None for n in NAMES) >= 1400


def runner(backend):
    """A GPU takes far longer to open than to run a case, so it stays open in this process."""
    if backend.name == "gpu":
        return functools.partial(run_session, harness.import_package(), backend.selector)
    return functools.partial(run_command, backend)


@pytest.mark.parametrize("share", range(SHARES))
def test_node_cases(backend, share, tmp_path):
    run, needs_f64 = runner(backend), backend is harness.REFERENCE
    step = 1 if os.environ.get("GRAPHC_TEST_FULL") == "true" else SAMPLING[backend.name]
    pattern = os.environ.get("GRAPHC_TEST_CASES")
    sample = [name for name in NAMES if zlib.crc32(name.encode()) % step == 0]
    chosen = [name for name in NAMES if re.search(pattern, name)] if pattern else sample
    problems = []
    for name in chosen[share::SHARES]:
        try:
            # `pytest -rP` shows these lines.
            print(f"conformance: {check_case(name, run, needs_f64, tmp_path)} {name}")
        except (AssertionError, harness.Refused, pytest.fail.Exception) as error:
            message = " ".join(str(error).replace(str(tmp_path), "").split())
            problems.append(f"{name}: {message[:300]}")
    assert not problems, "\n".join(problems)
