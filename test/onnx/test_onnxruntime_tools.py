"""Small networks as onnxruntime's quantisers and its optimiser write them."""

import harness
import numpy as np
import onnx
import onnxruntime
import pytest
from batch import onnxruntime_outputs
from onnxruntime import quantization
from quantizers import assert_matches_between_roundings, operators, quantize_weights

QUANTIZED_TOLERANCE = 3e-2
TOKENS = {"ids": np.random.default_rng(1).integers(0, 150, (2, 7))}
IMAGE = {"x": np.random.default_rng(1).standard_normal((2, 3, 9, 8), np.float32)}


def network(text, **shapes):
    random = np.random.default_rng(0)
    weights = {
        name: random.standard_normal(shape, np.float32) / 6 for name, shape in shapes.items()
    }
    return harness.onnx_model(text, weights=weights)


def encoder():
    text = """(int64[2, 7] ids) => (float[2, 7, 96] y) {
        x = Gather(table, ids)
        wide = MatMul(x, up)
        biased = Add(wide, up_bias)
        active = Gelu(biased)
        narrow = MatMul(active, down)
        sum = Add(narrow, x)
        y = LayerNormalization(sum, gamma, beta)
    }"""
    vectors = dict(up_bias=128, gamma=96, beta=96)
    return network(text, table=(150, 96), up=(96, 128), down=(128, 96), **vectors)


def classifier():
    text = """(float[2, 3, 9, 8] x) => (float[2, 10] y) {
        a = Conv<pads = [1, 1, 1, 1]>(x, first, first_bias)
        b = Relu(a)
        c = Conv<pads = [1, 1, 1, 1]>(b, second)
        d = Add(c, b)
        e = GlobalAveragePool(d)
        f = Flatten(e)
        y = Gemm<transB = 1>(f, head, head_bias)
    }"""
    filters = dict(first=(24, 3, 3, 3), first_bias=24, second=(24, 24, 3, 3))
    return network(text, **filters, head=(10, 24), head_bias=10)


@pytest.mark.parametrize("bits", [4, 8])
def test_weight_only_quantization(bits, portable):
    model = quantize_weights(encoder(), bits)
    assert "MatMulNBits" in operators(model)
    # Few zero points are kept as floats.
    assert harness.inspect(model)["weight_bytes"] < 1.2 * model.ByteSize()
    got = harness.run(model, TOKENS, device=portable)
    harness.assert_matches(got, onnxruntime_outputs(model, TOKENS))


def test_dynamic_quantization(portable, tmp_path):
    # With 8-bit weights, onnxruntime's products saturate on some processors.
    path = tmp_path / "quantized.onnx"
    quantization.quantize_dynamic(encoder(), path, per_channel=True, reduce_range=True)
    model = onnx.load(path)
    assert "MatMulInteger" in operators(model)
    assert harness.inspect(model)["weight_bytes"] < 1.1 * model.ByteSize()
    assert_matches_between_roundings(model, TOKENS, device=portable)


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([IMAGE])

    def get_next(self):
        return next(self.batches, None)


@pytest.mark.parametrize("form, expected", [("QDQ", "Conv"), ("QOperator", "QLinearConv")])
def test_static_quantization(form, expected, portable, tmp_path):
    path = tmp_path / "quantized.onnx"
    quantization.quantize_static(
        classifier(),
        path,
        Calibration(),
        quantization.QuantFormat[form],
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    model = onnx.load(path)
    assert expected in operators(model)
    got, want = harness.run(model, IMAGE, device=portable), onnxruntime_outputs(model, IMAGE)
    assert np.linalg.norm(got["y"] - want["y"]) <= QUANTIZED_TOLERANCE * np.linalg.norm(want["y"])


@pytest.mark.parametrize(
    "make, feeds, expected",
    [(encoder, TOKENS, "SkipLayerNormalization"), (classifier, IMAGE, "FusedConv")],
)
def test_optimized_graphs(make, feeds, expected, portable, tmp_path):
    options, path = onnxruntime.SessionOptions(), tmp_path / "optimized.onnx"
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(make().SerializeToString(), options)
    assert expected in operators(onnx.load(path))
    got = harness.run(path, feeds, device=portable)
    harness.assert_matches(got, onnxruntime_outputs(make(), feeds))
