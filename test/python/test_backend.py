"""ONNX's own test runner drives graphc.backend: on a sample, or all with GRAPHC_TEST_FULL=true."""

import importlib
import os
import unittest
import warnings
import zlib
from pathlib import Path

import graphc.backend
import numpy as np
import onnx
import onnx.backend.test
import pytest
from harness import assert_matches, onnx_model


def conformance_lists():
    """test/onnx's module, whose folder has the name of the onnx package."""
    path = Path(__file__).parent.parent / "onnx/test_conformance.py"
    spec = importlib.util.spec_from_file_location("conformance", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_the_runners_node_cases():
    lists = conformance_lists()
    step = 1 if os.environ.get("GRAPHC_TEST_FULL") == "true" else 40
    with warnings.catch_warnings(action="ignore"):
        cases = onnx.backend.test.BackendTest(graphc.backend).test_cases["OnnxBackendNodeModelTest"]
    problems, passed = [], 0
    for name in lists.NAMES:
        if zlib.crc32(name.encode()) % step != step // 2:
            continue
        # The command's test checks these, against other values or tolerances.
        if lists.lookup([*lists.ROUNDING, (lists.AS_ONNXRUNTIME, "")], name) is not None:
            continue
        model = onnx.load(lists.CASES / f"test_{name}/model.onnx")
        refused = lists.lookup(lists.REFUSALS, name) or lists.unsupported_type(model)
        result = unittest.TestResult()
        cases(f"test_{name}_cpu").run(result)
        assert not result.skipped
        last = "".join(text for _, text in result.errors + result.failures)
        if "graphc.Error: " in last and (refused or "f64" in last):
            continue
        passed += not last
        if last or refused:
            problems.append(f"{name}: {last[-400:] or 'not refused'}")
    assert not problems, "\n".join(problems)
    assert passed > 1000 // step


def test_the_interface():
    a, b = np.float32([1, 2]), np.float32([10, 20])
    model = onnx_model("(float[2] a, float[2] b) => (float[2] c) { c = Sub(a, b) }")
    assert_matches(graphc.backend.run_model(model, [a, b])[0], a - b)
    assert_matches(graphc.backend.prepare(model).run({"b": a, "a": b})["c"], b - a)
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert_matches(graphc.backend.run_node(node, [b, np.float32(15)])[0], np.float32([10, 15]))
    assert not graphc.backend.supports_device("CUDA")
    with pytest.raises(ValueError, match="1 were given"):
        graphc.backend.prepare(model).run(a)
