"""Operators against onnxruntime, on awkward shapes and in each opset's form."""

import itertools

import harness
import numpy as np
import pytest
from batch import Batch

FLOAT, INT32, INT64, BOOL = 1, 6, 7, 9


def test_convolutions(backend):
    b = Batch()
    x = b.input((2, 6, 7, 9))
    b.case("Conv", x, b.normal(5, 6, 3, 2), b.normal(5), pads=[2, 0, 1, 3], strides=[2, 1])
    b.case("Conv", x, b.normal(9, 2, 2, 3), group=3, dilations=[3, 2])
    b.case("Conv", x, b.normal(12, 1, 3, 3), group=6, auto_pad="SAME_LOWER", strides=[3, 2])
    b.case("Conv", x, b.input((4, 6, 7, 1)), auto_pad="VALID")
    b.case("Conv", b.input((1, 3, 11)), b.normal(2, 3, 4), pads=[3, 1], strides=[3])
    b.case("Conv", b.input((1, 2, 4, 5, 3)), b.normal(3, 2, 2, 3, 1), pads=[1, 0, 0, 0, 2, 1])
    b.case("ConvTranspose", x, b.normal(6, 5, 3, 2), b.normal(5), strides=[2, 3], pads=[1, 0, 2, 1])
    b.case("ConvTranspose", x, b.normal(6, 4, 2, 3), group=3, dilations=[2, 1])
    for pad in ("SAME_UPPER", "SAME_LOWER"):
        b.case("ConvTranspose", x, b.normal(6, 1, 3, 4), strides=[2, 3], auto_pad=pad)
    b.case("ConvTranspose", x, b.normal(6, 2, 4, 4), strides=[2, 2], output_shape=[13, 18])
    b.case("ConvTranspose", b.input((1, 2, 2, 3, 2)), b.normal(2, 3, 2, 1, 3), strides=[1, 2, 2])
    offsets, mask = b.input((2, 24, 3, 8)), b.input((2, 12, 3, 8))
    groups = {"group": 3, "offset_group": 2, "strides": [2, 1]}
    b.case("DeformConv", x, b.normal(9, 2, 3, 2), offsets, b.normal(9), mask, **groups)
    b.check(backend)


def test_pools(backend):
    b = Batch()
    x = b.input((2, 3, 8, 11))
    window = {"kernel_shape": [3, 2], "strides": [2, 3], "pads": [1, 0, 2, 1]}
    for ceil_mode, flag in itertools.product([0, 1], [0, 1]):
        b.case("AveragePool", x, **window, ceil_mode=ceil_mode, count_include_pad=flag)
        b.case("MaxPool", x, **window, ceil_mode=ceil_mode, storage_order=flag, outputs=2)
    b.case("MaxPool", x, kernel_shape=[2, 3], dilations=[3, 2], outputs=2)
    b.case("AveragePool", x, kernel_shape=[4, 3], strides=[3, 2], auto_pad="SAME_LOWER")
    b.case("LpPool", x, **window, p=3)
    b.case("MaxPool", b.input((1, 2, 3, 4, 5)), kernel_shape=[2, 2, 3], outputs=2)
    for operator in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
        b.case(operator, x)
    tiles = {"kernel_shape": [2, 2], "strides": [2, 2]}
    b.case("MaxUnpool", *b.op("MaxPool", b.input((1, 2, 4, 6)), **tiles, outputs=2), **tiles)
    blocks = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 0, 2]}
    b.case("Col2Im", b.input((2, 12, 12)), [6, 4], [3, 2], **blocks)
    b.check(backend)


def test_products(backend):
    b = Batch()
    for left, right in [
        ((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,)), ((2, 3, 5), (5, 7)),
        ((2, 1, 3, 5), (4, 5, 2)), ((3, 5), (2, 5, 1)), ((3, 0), (0, 2)),
    ]:  # fmt: skip
        b.case("MatMul", b.input(left), b.input(right))
    b.case("Gemm", b.input((5, 3)), b.normal(7, 5), b.normal(3, 1), transA=1, transB=1, alpha=0.5)
    b.case("Gemm", b.input((3, 5)), b.normal(5, 7), 2.0, beta=-3.0)
    for equation, *shapes in [
        ("bhid,bhjd->bjhi", (2, 3, 4, 5), (2, 3, 6, 5)),
        ("...ii,...j->j...", (2, 3, 3), (2, 4)),
        ("cb,ba", (2, 3), (3, 4)),
        ("ab,bc,cd->da", (2, 3), (3, 4), (4, 5)),
        ("abc,d->db", (2, 3, 4), (5,)),
    ]:
        b.case("Einsum", *map(b.input, shapes), equation=equation)
    b.case("com.microsoft.FusedMatMul", b.input((2, 3, 5)), b.input((2, 4, 5)), transB=1, alpha=2.0)
    b.check(backend)


@pytest.mark.parametrize("opset", [18, 21])
def test_normalizations(backend, opset):
    b = Batch(opset)
    x = b.input((2, 6, 3, 5), between=(2, 9))
    scale, shift = b.normal(6), b.normal(6)
    b.case("BatchNormalization", x, scale, shift, b.normal(6), b.normal(6) ** 2, epsilon=0.1)
    b.case("InstanceNormalization", x, scale, shift)
    each = 3 if opset == 18 else 6
    b.case("GroupNormalization", x, b.normal(each), b.normal(each), num_groups=3)
    b.case("LayerNormalization", x, b.normal(3, 5), b.normal(3, 5), axis=-2, outputs=3)
    b.case("LRN", x, size=3, alpha=0.2)
    b.case("LpNormalization", x, axis=1, p=1)
    b.case("MeanVarianceNormalization", x, axes=[1, 3])
    rows, skip = b.input((2, 3, 6)), b.input((2, 3, 6))
    b.case("com.microsoft.SkipLayerNormalization", rows, skip, scale, shift, b.normal(6))
    b.case("com.microsoft.SkipSimplifiedLayerNormalization", rows, skip, scale, epsilon=0.1)
    b.check(backend)


def test_activations(backend):
    b = Batch()
    x = b.input((3, 5, 7), between=(-4, 4))
    for operator in ("Softsign", "HardSwish", "Mish", "Selu", "Erf", "Round", "Sign", "Reciprocal"):
        b.case(operator, x)
    for operator in ("Elu", "Celu", "LeakyRelu", "ThresholdedRelu", "HardSigmoid"):
        b.case(operator, x, alpha=0.7)
    b.case("Shrink", x, bias=0.3, lambd=1.5)
    b.case("PRelu", x, b.normal(5, 1))
    b.case("Clip", x, None, b.given(0.5))
    b.case("Clip", x, 2.0, 1.0)
    b.case("Mean", x, b.input((7,)), b.input((5, 1)))
    b.case("Where", b.op("Less", x, b.input((7,))), b.input((3, 1, 1)), x)
    for to in (INT32, BOOL, 10):
        b.case("Cast", x, to=to)
    b.case("com.microsoft.Gelu", x)
    b.case("com.microsoft.QuickGelu", x)
    b.case("com.microsoft.BiasGelu", x, b.normal(7))
    b.case("com.microsoft.FastGelu", x, b.normal(7))
    b.check(backend)


def test_resize(backend):
    b = Batch()
    x = b.input((1, 2, 5, 10))
    grids = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
    for grid, mode in zip(grids * 2, ["nearest", "linear", "cubic"] * 3, strict=False):
        b.case("Resize", x, None, [1, 1, 1.7, 0.7], mode=mode, coordinate_transformation_mode=grid)
    corners = {"coordinate_transformation_mode": "align_corners"}
    b.case("Resize", x, None, None, [1, 2, 9, 1], mode="linear", **corners)
    b.case("Resize", x, None, [1, 1, 1.1, 2.0], mode="linear")
    b.case("Resize", x, None, None, [1, 2, 3, 4], mode="linear", antialias=1)
    b.case("Resize", x, None, None, [1, 2, 8, 7], mode="cubic", exclude_outside=1)
    b.case("Resize", x, None, None, [7, 7], axes=[2, 3], keep_aspect_ratio_policy="not_larger")
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    b.case(
        "Resize", x, [0, 0, -0.3, 0.2, 1, 1, 0.9, 1.4], None, [1, 2, 4, 6], mode="linear", **crop
    )
    b.check(backend)


def test_sampling(backend):
    b = Batch()
    x, grid = b.input((2, 3, 4, 7)), b.input((2, 5, 3, 2), between=(-2.5, 2.5))
    for mode, padding, corners in [
        ("linear", "zeros", 0), ("linear", "reflection", 1), ("nearest", "border", 1),
        ("nearest", "reflection", 0), ("cubic", "zeros", 1), ("cubic", "reflection", 0),
        ("cubic", "border", 0),
    ]:  # fmt: skip
        b.case("GridSample", x, grid, mode=mode, padding_mode=padding, align_corners=corners)
    b.case("GridSample", b.input((1, 2, 3, 4, 5)), b.input((1, 2, 3, 2, 3), between=(-1.2, 1.2)))
    b.case("AffineGrid", b.input((2, 2, 3)), [2, 3, 4, 5])
    b.case("AffineGrid", b.input((2, 3, 4)), [2, 1, 3, 2, 4], align_corners=1)
    boxes = b.given([[1.0, 0.5, 11.0, 6.0], [-5.0, 2.0, 20.0, 2.5], [3.0, 3.0, 4.0, 12.0]])
    bins = {"output_height": 2, "output_width": 3, "sampling_ratio": 2, "spatial_scale": 0.5}
    b.case("RoiAlign", x, boxes, b.given([1, 0, 1]), **bins)
    b.check(backend)


def test_data_movement(backend):
    b = Batch()
    x = b.input((2, 12, 4, 6))
    for mode in ("constant", "edge", "reflect", "wrap"):
        b.case("Pad", x, [3, 0, 1, 2], 1.5, [-1, 2], mode=mode)
    b.case("Pad", x, [0, -3, 1, 0, 1, -2, -1, 0])
    for mode in ("DCR", "CRD"):
        b.case("DepthToSpace", x, blocksize=2, mode=mode)
    b.case("SpaceToDepth", x, blocksize=2)
    b.case("Split", b.input((2, 13)), axis=1, num_outputs=5, outputs=5)
    b.case("Split", x, [1, 0, 5], axis=-1, outputs=3)
    b.case("Tile", x, [2, 1, 3, 1])
    b.case("Expand", b.input((3, 1)), [2, 1, 4])
    b.case("Reshape", x, [0, -1, 0, 3])
    b.case("Squeeze", b.op("Unsqueeze", x, [-1, 0, 3]), [3, -1])
    b.case("Flatten", x, axis=4)
    b.case("CenterCropPad", x, [7, 7], axes=[1, -2])
    b.case("Trilu", x, b.given(-1), upper=0)
    b.case("OneHot", b.given([[0, -1], [7, 2]]), 4, [2.0, 5.0], axis=1)
    b.case("EyeLike", b.input((3, 5)), k=1, dtype=INT64)
    b.case("Range", 10.0, 3.5, -1.5)
    b.check(backend)


def test_the_last_part_of_a_split_may_be_empty(backend):
    """In a model of its own, which onnxruntime 1.30 would refuse."""
    b = Batch()
    parts = b.op("Split", b.given([1, 2, 3, 4]), num_outputs=3, outputs=3)
    for part, want in zip(parts, [[1, 2], [3, 4], []], strict=True):
        b.case("Identity", part, want=want)
    b.check(backend)


def test_reductions(backend):
    b = Batch()
    x = b.input((3, 5, 7), between=(0.5, 2))
    for name in ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "SumSquare"):
        b.case(f"Reduce{name}", x, [2, -3], keepdims=0)
    b.case("ReduceSum", x, noop_with_empty_axes=1)
    b.case("ReduceSum", b.input((3, 0, 2)), [1])
    ties = b.input((4, 9), np.int32, between=(-3, 3))
    b.case("ReduceMean", ties, [1])
    for last in (0, 1):
        b.case("ArgMin", ties, axis=1, select_last_index=last, keepdims=0)
        b.case("TopK", ties, [4], largest=last, outputs=2)
        b.case("CumSum", x, 1, exclusive=last, reverse=1 - last)
    b.case("TopK", x, [2], axis=0, outputs=2)
    b.check(backend)


def test_indexing(backend):
    b = Batch()
    x = b.input((4, 3, 5))
    indices = b.input((2, 2, 5), np.int64, between=(-3, 3))
    b.case("GatherElements", x, indices, axis=1)
    b.case("GatherND", x, b.input((4, 2, 1), np.int64, between=(-3, 3)), batch_dims=1)
    for reduction in ("add", "mul", "max"):
        b.case("ScatterElements", x, indices, b.input((2, 2, 5)), axis=1, reduction=reduction)
    b.case("ScatterND", x, b.given([[3, 0], [-3, 2]]), b.input((2, 5)))
    b.case("ReverseSequence", x, b.given([4, 1, 3]))
    targets = b.input((4, 5), np.int64, between=(0, 3))
    b.case("SoftmaxCrossEntropyLoss", x, targets, [0.2, 1.0, 3.0], ignore_index=1, outputs=2)
    b.check(backend)


def test_quantization(backend):
    b = Batch(opset=21)
    x = b.input((2, 5, 3), between=(-40, 40))
    zeros = np.array([3, -9, 0, 100, -100], np.int8)
    scales = [0.5, 0.25, 0.125, 1.0, 2.0]
    b.case("DequantizeLinear", b.case("QuantizeLinear", x, scales, zeros), scales, zeros)
    b.case("QuantizeLinear", b.given([0.5, 1.5, 2.5, -3.0, 999.0]), 1.0)
    packed = b.input((3, 5), np.int8, between=(-128, 127))
    b.case("DequantizeLinear", packed, b.normal(3, 3), block_size=2)
    b.case("DynamicQuantizeLinear", x, outputs=3)
    image = b.input((1, 2, 4, 5), np.uint8, between=(0, 255))
    taps = b.random.integers(0, 255, (3, 2, 2, 3), np.uint8)
    middle = np.uint8(120)
    b.case("ConvInteger", image, taps, middle, middle, pads=[1, 1, 1, 1])
    b.case("MatMulInteger", image, taps.reshape(6, 6)[:5], middle, taps.ravel()[:6])
    bias = np.array([100, -2000, 7], np.int32)
    b.case("QLinearConv", image, 0.5, middle, taps, scales[:3], middle, 64.0, middle, bias)
    nibbles = b.random.integers(0, 255, (5, 3, 8), np.uint8)
    sizes = {"K": 40, "N": 5, "bits": 4, "block_size": 16}
    for zero_points in (None, nibbles.ravel()[:10]):
        operands = b.input((2, 40)), nibbles, b.normal(15), zero_points
        b.case("com.microsoft.MatMulNBits", *operands, **sizes)
    b.check(backend)


def test_attention(backend):
    b = Batch(opset=23)
    query, key, value = b.input((2, 4, 3, 6)), b.input((2, 2, 5, 6)), b.input((2, 2, 5, 7))
    b.case("Attention", query, key, value, is_causal=1)
    b.case("Attention", query, key, value, b.input((3, 5)), scale=0.3)
    past = b.input((2, 2, 2, 6)), b.input((2, 2, 2, 7))
    b.case("Attention", query, key, value, None, *past, outputs=3)
    positions = b.input((2, 3), np.int64, between=(0, 9))
    for interleaved in (0, 1):
        caches = b.normal(9, 2), b.normal(9, 2)
        options = {"interleaved": interleaved, "rotary_embedding_dim": 4, "num_heads": 4}
        b.case("RotaryEmbedding", query, *caches, positions, **options)
    b.case("RMSNormalization", query, b.normal(6))
    b.check(backend)


def test_recurrences(backend):
    b = Batch()
    x, lengths = b.input((3, 2, 5)), b.given([3, 2], np.int32)

    def weights(gates, directions):
        width = 4 * gates
        shapes = (directions, width, 5), (directions, width, 4), (directions, 2 * width)
        return [b.normal(*shape) for shape in shapes]

    both = {"hidden_size": 4, "direction": "bidirectional"}
    states = b.input((2, 2, 4)), b.input((2, 2, 4))
    b.case("LSTM", x, *weights(4, 2), lengths, *states, b.normal(2, 12), **both, outputs=3)
    for flag in (0, 1):
        b.case("GRU", x, *weights(3, 1), hidden_size=4, linear_before_reset=flag, outputs=2)
    b.case("RNN", x, *weights(1, 1), hidden_size=4, direction="reverse", clip=1.0, outputs=2)
    b.check(backend)


def test_recurrences_with_other_activations():
    b = Batch()
    x, both = b.input((3, 2, 5)), {"hidden_size": 4, "direction": "bidirectional", "outputs": 2}
    gru = b.normal(2, 12, 5), b.normal(2, 12, 4)
    b.case("GRU", x, *gru, activations=["HardSigmoid", "Elu", "Softsign", "LeakyRelu"], **both)
    names = ["Sigmoid", "LeakyRelu", "ScaledTanh", "HardSigmoid", "ThresholdedRelu", "Affine"]
    numbers = {"activation_alpha": [0.3, 1.5, 0.4, 0.1, 0.7], "activation_beta": [0.6, 0.3, -0.2]}
    b.case("LSTM", x, b.normal(2, 16, 5), b.normal(2, 16, 4), activations=names, **numbers, **both)
    b.case("RNN", x, b.normal(2, 4, 5), b.normal(2, 4, 4), activations=["Softplus", "Relu"], **both)
    b.check(harness.REFERENCE)


def test_signals(backend):
    b = Batch()
    b.case("DFT", b.input((2, 6, 3, 2)), 7, 1, inverse=1)
    b.case("DFT", b.input((2, 9, 1)), onesided=1)
    b.case("STFT", b.input((2, 21, 1)), 3, b.case("HannWindow", 8))
    b.check(backend)


@pytest.mark.parametrize("opset", [7, 9, 10])
def test_older_forms(opset):
    b = Batch(opset)
    x = b.input((2, 3, 4, 5))
    b.case("Clip", x, min=-0.5)
    b.case("Pad", x, pads=[0, 0, 1, 2, 0, 1, 0, -1], value=3.0)
    b.case("ReduceSum", x, axes=[1, 3], keepdims=0)
    b.case("Squeeze", b.op("Unsqueeze", x, axes=[0, 2]), axes=[2])
    b.case("Split", x, axis=3, split=[2, 3], outputs=2)
    b.case("Dropout", x, ratio=0.5)
    if opset == 7:
        b.case("Upsample", x, scales=[1.0, 1.0, 2.0, 1.5])
        statistics = [b.normal(3, 4, 5) ** 2 for _ in range(4)]
        b.case("BatchNormalization", x, *statistics, spatial=0)
    if opset == 9:
        b.case("Upsample", x, [1.0, 1.0, 2.0, 3.0], mode="linear")
        b.case("Slice", x, starts=[1, -3], ends=[99, -1], axes=[1, 3])
        b.case("TopK", x, k=2, outputs=2)
    if opset == 10:
        b.case("Resize", x, [1.0, 1.0, 0.6, 1.5])
    b.check(harness.REFERENCE)
