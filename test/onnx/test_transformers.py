"""Transformer layers, spelled as exporters spell them."""

import harness
import numpy as np
import pytest
from batch import Batch, onnxruntime_outputs

RANGES = ["--dim=batch=1..4", "--dim=length=1..40"]


def linear(b, x, inputs, outputs):
    product = b.op("MatMul", x, b.normal(inputs, outputs) / inputs**0.5)
    return b.op("Add", b.normal(outputs), product)


def layer_norm(b, x, size):
    centred = b.op("Sub", x, b.op("ReduceMean", x, axes=[-1]))
    variance = b.op("ReduceMean", b.op("Pow", centred, 2.0), axes=[-1])
    normal = b.op("Div", centred, b.op("Sqrt", b.op("Add", variance, 1e-12)))
    return b.op("Add", b.op("Mul", normal, b.normal(size)), b.normal(size))


def bert_layer(size=16):
    """It follows a layer norm, as in a model."""
    b = Batch(opset=14)
    x = layer_norm(b, b.input(("batch", "length", size)), size)
    kept = b.op("Unsqueeze", b.input(("batch", "length"), np.int64, between=(0, 2)), [1, 2])
    mask = b.op("Mul", b.op("Sub", 1.0, b.op("Cast", kept, to=1)), np.finfo(np.float32).min)
    q, k, v = (
        b.op("Transpose", b.op("Reshape", linear(b, x, size, size), [0, 0, -1, 8]), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = b.op("Add", b.op("Div", b.op("MatMul", q, k), 8**0.5), mask)
    heads = b.op("MatMul", b.op("Softmax", scores, axis=-1), v)
    attended = b.op("Reshape", b.op("Transpose", heads, perm=[0, 2, 1, 3]), [0, 0, size])
    x = layer_norm(b, b.op("Add", linear(b, attended, size, size), x), size)
    wide = linear(b, x, size, 4 * size)
    share = b.op("Add", b.op("Erf", b.op("Div", wide, 2**0.5)), 1.0)
    wide = b.op("Mul", b.op("Mul", wide, share), 0.5)
    b.case("Identity", layer_norm(b, b.op("Add", linear(b, wide, 4 * size, size), x), size))
    return b


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_a_bert_layer_matches_onnxruntime(portable, precision):
    b = bert_layer()
    feeds = b.feeds(batch=3, length=21)
    feeds["x1"][2] = 0
    policy = ["--precision", "f16"] * (precision == "f16")
    got = harness.run(b.model(), feeds, *RANGES, *policy, device=portable)
    harness.assert_matches(got, onnxruntime_outputs(b.model(), feeds), precision)


@pytest.mark.parametrize("policy", [[], ["--precision", "f16"]], ids=["f32", "f16"])
def test_a_bert_layer_takes_at_most_eight_dispatches(policy):
    # One more is the layer norm before it.
    assert harness.inspect(bert_layer(384).model(), *RANGES, *policy)["dispatches"] <= 1 + 8


def test_the_attention_operator_is_one_causal_kernel(portable):
    b = Batch(opset=23)
    q, k, v = (b.input(("batch", heads, "length", 8)) for heads in (4, 2, 2))
    b.case("Attention", q, k, v, is_causal=1)
    text = harness.emit(b.model(), "optimized", *RANGES)
    assert text.count("graph.fusion") == 1 and "causal [0]" in text
    feeds = b.feeds(batch=2, length=19)
    got = harness.run(b.model(), feeds, *RANGES, device=portable)
    harness.assert_matches(got, onnxruntime_outputs(b.model(), feeds))


def test_attention_in_a_cache_of_a_fixed_size(backend):
    b = Batch(opset=24)
    q, k, v = (b.input((2, 2, length, 8)) for length in (2, 7, 7))
    b.case("Attention", q, k, v, None, None, None, b.given([5, 3]), is_causal=1)
    b.check(backend)


def test_padding_that_sees_no_key_does_not_spoil_the_next_layer(backend):
    b = Batch(opset=23)
    x = b.input((2, 2, 5, 8))
    mask = b.given(np.tri(5, dtype=bool) & (np.arange(5) >= np.reshape([0, 2], (2, 1, 1, 1))))
    y = b.case("Attention", x, x, x, mask)
    b.case("Attention", y, y, y, mask)
    b.check(backend)
    # One finds the rows that see no key, for both layers.
    assert harness.inspect(b.model())["dispatches"] == 1 + 2


def test_only_rows_that_see_no_key_become_zeros(backend):
    b = Batch(opset=24)
    query = b.normal(1, 1, 4, 8)
    query[0, 0, [0, 2], 0] = np.nan
    q, k, v = b.given(query), b.input((1, 1, 4, 8)), b.given(np.ones((1, 1, 4, 1), np.float32))
    kept = np.arange(4) >= 1
    for mask in (kept, np.where(kept, np.float32(0), -np.inf)):
        b.case("Attention", q, k, v, b.given(mask), is_causal=1, want=[0, 1, np.nan, 1])
    b.case("Attention", q, k, v, None, None, None, b.given([3]), want=[np.nan, 1, np.nan, 1])
    b.case("Attention", q, k, v, None, None, None, b.given([0]), want=[0] * 4)
    b.check(backend)


def test_a_mask_may_be_shorter_than_symbolic_keys():
    b = Batch(opset=24, keys=(1, 9), used=(1, 9))
    q, k = b.given(np.zeros((1, 1, 1, 8), np.float32)), b.input((1, 1, "keys", 8))
    v = b.op("CumSum", b.input((1, 1, "keys", 1), between=(1, 1)), 2)
    b.case("Attention", q, k, v, b.input((1, 1)), want=[1])
    mask = b.input((1, "used"), between=(0, 0))
    b.case("Attention", q, k, v, mask, None, None, b.given([3]), want=[2])
    b.check(harness.REFERENCE, keys=6, used=4)
