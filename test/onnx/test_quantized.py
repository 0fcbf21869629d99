"""Quantised weights: they give onnxruntime's answer, and stay packed on the device."""

import harness
import ml_dtypes
import numpy as np
import pytest
from batch import Batch, onnxruntime_outputs

K, N = 160, 136


def integers(b, dtype, *shape):
    limits = ml_dtypes.iinfo(dtype)
    return b.random.integers(limits.min, limits.max + 1, shape).astype(dtype)


def scales(b, *shape, dtype=np.float32):
    return np.asarray(b.random.uniform(0.002, 0.02, shape), dtype)


def dequantized(b, dtype, shape, axis=None, block_size=0):
    if block_size:
        groups = [-(-n // block_size) if i == axis else n for i, n in enumerate(shape)]
    else:
        groups = [] if axis is None else [shape[axis]]
    parts = integers(b, dtype, *shape), scales(b, *groups), integers(b, dtype, *groups)
    return b.op("DequantizeLinear", *parts, axis=axis or 0, block_size=block_size)


def n_bits(b, x, bits, block_size, zeros=None, bias=None, k=K, dtype=np.float32):
    blocks = -(-k // block_size)
    if zeros == "packed":
        zeros = integers(b, np.uint8, N, -(-blocks * bits // 8))
    elif zeros == "float":
        zeros = b.random.uniform(5, 10, (N, blocks)).astype(dtype)
    weights = integers(b, np.uint8, N, blocks, block_size * bits // 8)
    operands = x, weights, scales(b, N, blocks, dtype=dtype), zeros, None, bias
    b.case("com.microsoft.MatMulNBits", *operands, K=k, N=N, bits=bits, block_size=block_size)


def assert_packed(b, *flags):
    """One kernel for each case, no scratch memory, and no more weights than the file has."""
    model = b.model()
    report = harness.inspect(model, *flags)
    assert (report["dispatches"], report["arena_bytes"]) == (len(model.graph.output), 0)
    # Few zero points are kept as floats.
    assert report["weight_bytes"] < 1.2 * model.ByteSize()


@pytest.mark.parametrize("rows", [2, 19])
def test_dequantized_weights(device, rows):
    b = Batch(opset=21)
    x = b.input((rows, K))
    for dtype, options in [
        (np.int8, {}),
        (np.uint8, dict(axis=1)),
        (np.int8, dict(axis=0, block_size=64)),
        (ml_dtypes.uint4, dict(axis=1)),
        (ml_dtypes.int4, dict(axis=0, block_size=32)),
    ]:
        b.case("MatMul", x, dequantized(b, dtype, (K, N), **options))
    b.case("Gemm", b.input((rows, 131)), dequantized(b, ml_dtypes.int4, (N + 1, 131)), transB=1)
    assert_packed(b)
    b.check(device)


@pytest.mark.parametrize("rows", [1, 19])
def test_matmul_n_bits(device, rows):
    b = Batch(opset=21)
    x = b.input((1, rows, K))
    n_bits(b, x, 4, 32)
    n_bits(b, x, 4, 32, "packed", b.normal(N))
    n_bits(b, b.input((rows, 150)), 4, 64, "float", k=150)
    n_bits(b, x, 8, 32, "packed")
    n_bits(b, x, 2, 32)
    assert_packed(b)
    b.check(device)


def test_two_bit_weights(backend):
    b = Batch(opset=25)
    x, codes, scale = b.normal(3, K), integers(b, ml_dtypes.int2, K, N), scales(b, N)
    weights = b.op("DequantizeLinear", codes, scale, axis=1)
    b.case("MatMul", b.given(x), weights, want=x.astype(float) @ (codes.astype(float) * scale))
    b.check(backend)


def test_weights_reach_cooperative_matrices_packed(native):
    b = Batch(opset=21)
    n_bits(b, b.input((19, K)), 4, 32, "packed")
    b.case("MatMul", b.input((19, K)), dequantized(b, np.int8, (K, N), axis=1))
    model, feeds, flags = b.model(), b.feeds(), ("--precision", "f16")
    assert_packed(b, *flags)
    kernels = harness.emit(model, "kernel", *flags, device=native).split("kernel.func")[1:]
    assert ["tile_mul_add" in kernel for kernel in kernels] == [True, True]
    got = harness.run(model, feeds, *flags, device=native)
    harness.assert_matches(got, onnxruntime_outputs(model, feeds), "f16")


def test_f16_scales_stay_f16(device):
    b = Batch(opset=21)
    n_bits(b, b.input((3, K), np.float16), 4, 16, dtype=np.float16)
    assert_packed(b)
    b.check(device)


def test_packed_weights_are_read_in_whole_vectors():
    b = Batch(opset=21)
    n_bits(b, b.input((1, 4096)), 4, 32, k=4096)
    b.case("MatMul", b.input((1, 4096)), dequantized(b, np.int8, (4096, N), axis=1))
    for kernel in harness.emit(b.model(), "kernel").split("kernel.func")[1:]:
        loads = [line for line in kernel.splitlines() if "kernel.load %arg1[" in line]
        assert loads and all("vector<4xi32>" in line for line in loads), kernel


def test_convolutions_with_quantized_filters(device):
    b = Batch(opset=21)
    x = b.input((2, 24, 1, 7))
    b.case("Conv", x, dequantized(b, np.int8, (40, 24, 3, 3), axis=0), pads=[1] * 4)
    b.case("Conv", x, dequantized(b, ml_dtypes.int4, (48, 24, 3, 3), axis=0), pads=[1] * 4)
    depthwise = dequantized(b, np.uint8, (96, 1, 7, 7), axis=0)
    b.case("Conv", b.input((1, 96, 8, 9)), depthwise, group=96)
    b.case("Conv", b.input((1, 3, 9, 9)), dequantized(b, np.int8, (32, 3, 7, 7)), strides=[2, 2])
    report = harness.inspect(b.model())
    assert report["weight_bytes"] < 1.2 * b.model().ByteSize()
    assert report["arena_bytes"] < 4 * 40 * 24 * 9
    b.check(device)


def test_quantized_embeddings(device):
    b = Batch(opset=21)
    ids = b.given([[0, 135, 7], [-1, 64, 7]], np.int64)
    b.case("Gather", dequantized(b, np.int8, (N, K), axis=0), ids)
    gather, blocks = "com.microsoft.GatherBlockQuantized", dict(block_size=32, quantize_axis=1)
    for dtype in ml_dtypes.int4, ml_dtypes.uint4:
        parts = integers(b, dtype, N, K), ids, scales(b, N, 5), integers(b, dtype, N, 5)
        b.case(gather, *parts, **blocks)
    b.case(gather, integers(b, np.uint8, N, K // 2), ids, scales(b, N, 5), **blocks)
    parts = integers(b, np.uint8, N, K // 2), ids, scales(b, N, 5), integers(b, np.uint8, N, 3)
    b.case(gather, *parts, **blocks)
    b.case(gather, integers(b, np.uint8, N, K), ids, scales(b, N, 5), bits=8, **blocks)
    assert_packed(b)
    b.check(device)


def test_a_tied_embedding_is_stored_once():
    b = Batch(opset=21)
    table = dequantized(b, np.int8, (N, K), axis=0)
    b.case("Gemm", b.op("Gather", table, b.given(range(30), np.int64)), table, transB=1)
    assert harness.inspect(b.model())["weight_bytes"] < 1.2 * N * K


def test_integer_products_are_exact(device):
    """The sums pass 2^24, where f32 would round."""
    b = Batch(opset=21)
    weights = b.random.integers(200, 256, (1001, 21)).astype(np.uint8)
    zeros = integers(b, np.uint8, 21) // 16
    for rows in 2, 13:
        x = b.random.integers(200, 256, (rows, 1001)).astype(np.uint8)
        want = (x.astype(int) - 3) @ (weights.astype(int) - zeros)
        assert want.min() > 2**24
        b.case("MatMulInteger", b.given(x), weights, np.uint8(3), zeros, want=want)
    image = b.input((1, 20, 6, 7), np.uint8, (0, 255))
    filters = integers(b, np.uint8, 24, 20, 3, 3)
    b.case("ConvInteger", image, filters, np.uint8(9), np.uint8(120), pads=[1] * 4)
    model = b.model()
    assert harness.emit(model, "optimized").count('fusion "tiled"') == 2
    assert harness.inspect(model)["weight_bytes"] < 1.2 * model.ByteSize()
    b.check(device)


def test_narrow_types_are_refused_where_their_range_would_be_lost():
    b = Batch(opset=21)
    b.case("QuantizeLinear", b.input((4,)), 0.1, np.zeros((), ml_dtypes.int4))
    with pytest.raises(harness.Refused, match="int4, which is not supported"):
        harness.inspect(b.model())
