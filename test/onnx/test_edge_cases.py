"""Inputs on which tensor compilers tend to be silently wrong."""

import itertools
from math import inf, nan

import numpy as np
from batch import Batch
from harness import REFERENCE


def test_resize_clamps_after_rounding(backend):
    batch = Batch()
    x = batch.given([[[[1.0, 2.0, 3.0]]]])
    wanted = {"floor": [1, 1, 1, 2, 2, 3], "ceil": [1, 2, 2, 3, 3, 3]}
    for mode, want in wanted.items():
        batch.case("Resize", x, None, [1.0, 1.0, 1.0, 2.0], nearest_mode=mode, want=want)
    batch.case("Resize", x, None, None, [1, 1, 1, 1], nearest_mode="ceil", want=[2])
    batch.case(
        "Resize", x, None, [1.0, 1.0, 1.0, 2.0], mode="linear", want=[1, 1.25, 1.75, 2.25, 2.75, 3]
    )
    batch.check(backend)


def test_slices_in_both_directions(backend):
    batch = Batch()
    values = np.arange(11, dtype=np.float32)
    x, big = batch.given(values), 2**63 - 1
    for start, end, step in [
        (10, 1, -4), (-1, -big - 1, -1), (big, -12, -5), (-3, 2, -2), (4, 4, -1), (3, 8, -1),
        (5, -big, -big), (-big - 1, big, 3), (2, big, big), (-4, 100, 2), (11, big, 1),
    ]:  # fmt: skip
        batch.case("Slice", x, [start], [end], [0], [step], want=values[start:end:step])
    cube = batch.normal(3, 5, 7)
    arguments = [6, 0], [0, 9], [-1, 1], [-2, 3]
    batch.case("Slice", batch.given(cube), *arguments, want=cube[:, 0:9:3, 6:0:-2])
    batch.check(backend)


def test_negative_indices_at_run_time(backend):
    batch = Batch()
    table = batch.normal(3, 7, 5)
    x = batch.given(table)
    for dtype, axis in itertools.product([np.int32, np.int64], [0, 1, -1]):
        indices = np.array([[-1, 2], [-3, 0]], dtype)
        batch.case("Gather", x, batch.given(indices), axis=axis, want=table.take(indices, axis))
    batch.case("Gather", x, batch.given(-2), axis=1, want=table[:, -2])
    batch.case("Gather", x, -7, axis=1, want=table[:, 0])
    batch.case("GatherND", x, batch.given([[-1, -7], [0, 3]]), want=table[[2, 0], [0, 3]])
    batch.case("GatherElements", x, batch.given([[[-1, -5]]]), axis=2, want=table[0, 0, [4, 0]])
    batch.check(backend)


def test_ceil_mode_keeps_only_windows_that_start_inside(backend):
    batch = Batch(opset=22)
    x = batch.given([[[2.0, 4.0, 6.0, 8.0, 10.0]]])
    window = {"kernel_shape": [3], "strides": [3], "ceil_mode": 1}
    batch.case("AveragePool", x, **window, want=[4, 9])
    batch.case("AveragePool", x, **window, pads=[1, 1], want=[3, 8])
    batch.case("MaxPool", batch.op("Neg", x), **window, pads=[1, 2], want=[-2, -6])
    # The part of a window beyond the padding is never counted.
    batch.case("AveragePool", x, **window, count_include_pad=1, want=[4, 9])
    batch.case("AveragePool", x, **window, pads=[2, 1], count_include_pad=1, want=[2 / 3, 6, 5])
    batch.case("MaxPool", x, kernel_shape=[1], strides=[5], ceil_mode=1, want=[2])
    batch.check(backend)


def test_same_padding_with_strides(backend):
    batch = Batch()
    x, pair = batch.given([[[1.0, 2.0, 3.0, 4.0, 5.0]]]), [[[1.0, 10.0]]]
    batch.case("Conv", x, pair, strides=[2], auto_pad="SAME_UPPER", want=[21, 43, 5])
    batch.case("Conv", x, pair, strides=[2], auto_pad="SAME_LOWER", want=[10, 32, 54])
    batch.case("Conv", x, pair, strides=[3], auto_pad="SAME_LOWER", want=[21, 54])
    batch.case("Conv", x, [[[2.0]]], strides=[3], auto_pad="SAME_UPPER", want=[2, 8])
    batch.case("Conv", x, pair, strides=[2], dilations=[3], auto_pad="SAME_UPPER", want=[30, 52, 4])
    batch.case("MaxPool", x, kernel_shape=[2], strides=[2], auto_pad="SAME_LOWER", want=[1, 3, 5])
    batch.check(backend)


def test_output_padding_is_computed(backend):
    batch = Batch()
    x, taps = batch.given([[[1.0, 2.0]]]), [[[1.0, 10.0, 100.0, 1000.0]]]
    full = [1, 10, 100, 1002, 20, 200, 2000]
    common = {"strides": [3], "output_padding": [2]}
    batch.case("ConvTranspose", x, taps, **common, pads=[2, 2], want=full[2:])
    batch.case("ConvTranspose", x, taps, **common, pads=[0, 1], want=[*full, 0])
    batch.case("ConvTranspose", x, taps, [0.5], **common, want=np.add([*full, 0, 0], 0.5))
    batch.case("ConvTranspose", x, taps, strides=[3], output_shape=[6], want=full[1:])
    batch.check(backend)


def test_softmax_flattens_before_opset_13(backend):
    values = Batch().normal(2, 3, 5)
    for opset, attributes, axes in [
        (11, [{}, {"axis": 0}, {"axis": -1}], [(1, 2), (0, 1, 2), 2]),
        (13, [{}, {"axis": 0}, {"axis": 1}], [2, 0, 1]),
    ]:
        batch = Batch(opset)
        x = batch.given(values)
        for given, over in zip(attributes, axes, strict=True):
            want = np.exp(values) / np.exp(values).sum(over, keepdims=True)
            batch.case("Softmax", x, **given, want=want)
            batch.case("LogSoftmax", x, **given, want=np.log(want))
            batch.case("Hardmax", x, **given, want=values == values.max(over, keepdims=True))
        batch.check(backend)


def test_integer_division_of_negatives(backend):
    batch = Batch()
    for dtype in (np.int8, np.int32, np.int64):
        a = batch.given([13, -13, 13, -13, -10, 0], dtype)
        b = batch.given([5, 5, -5, -5, 5, -7], dtype)
        batch.case("Mod", a, b, want=[3, 2, -2, -3, 0, 0])
        batch.case("Mod", a, b, fmod=1, want=[3, -3, 3, -3, 0, 0])
        batch.case("Div", a, b, want=[2, -2, -2, 2, -2, 0])
    wide = batch.given([-(2**40) - 1, 2**53 + 1])
    batch.case("Mod", wide, batch.given([2**33, -2]), want=[2**33 - 1, -1])
    batch.case("Mod", batch.given([-5.5, 5.5]), batch.given([2.0, -2.0]), fmod=1, want=[-1.5, 1.5])
    batch.check(backend)


def test_nan_propagates(backend):
    batch = Batch()
    x = batch.given([nan, -3.0, 3.0])
    batch.case("Relu", x, want=[nan, 0, 3])
    batch.case("LeakyRelu", x, alpha=0.5, want=[nan, -1.5, 3])
    batch.case("Clip", x, -1.0, 1.0, want=[nan, -1, 1])
    batch.case("HardSwish", x, want=[nan, 0, 3])
    batch.case("Max", [1.0], x, want=[nan, 1, 3])
    batch.case("Min", x, [1.0], want=[nan, -3, 1])
    batch.case("ReduceMax", x, want=[nan])
    batch.case("Softmax", x, want=[nan] * 3)
    image = batch.given([[[1.0, nan, -2.0, -4.0]]])
    batch.case("MaxPool", image, kernel_shape=[2], want=[nan, nan, -2])
    batch.case("Relu", batch.op("Conv", image, [[[-1.0]]]), want=[0, nan, 2, 4])
    batch.check(backend)


def test_exponentials_saturate(backend):
    batch = Batch()
    x = batch.given([-1e4, -95.0, -17.5, 17.5, 95.0, 1e4])
    positive = [0, 0, 0, 17.5, 95, 1e4]
    batch.case("Tanh", batch.op("Mul", x, 3.0), want=[-1, -1, -1, 1, 1, 1])
    batch.case("Sigmoid", x, want=[0, 0, 0, 1, 1, 1])
    batch.case("Elu", x, want=[-1, -1, -1, 17.5, 95, 1e4])
    for approximate in ("none", "tanh"):
        batch.case("Gelu", x, approximate=approximate, want=positive)
    batch.case("Softplus", x, want=positive)
    batch.case("Mish", x, want=positive)
    batch.case("Softmax", x, want=[0, 0, 0, 0, 0, 1])
    rows = batch.given([[-inf, -inf], [1e4, -inf], [inf, 0.0]])
    batch.case("ReduceLogSumExp", rows, [1], want=[-inf, 1e4, inf])
    batch.check(backend)


def test_powers_of_negative_bases(backend):
    batch = Batch()
    base = batch.given([-3.0, -3.0, -0.5, -4.0, 0.0, -7.0])
    exponent = batch.given([4.0, 5.0, -3.0, 1.5, 0.0, 0.0])
    batch.case("Pow", base, exponent, want=[81, -243, -8, nan, 1, 1])
    batch.case("Pow", base, 2.0, want=[9, 9, 0.25, 16, 0, 49])
    batch.case("Pow", base, 3, want=[-27, -27, -0.125, -64, 0, -343])
    integers = batch.given([-3, 7, 10], np.int32)
    batch.case("Pow", integers, batch.given([3.0, 9.0, 0.5]), want=[-27, 40353607, 3])
    batch.case("Pow", integers, batch.given([2, 0, 9]), want=[9, 1, 10**9])
    units = batch.given([-1, 0, 1], np.int32)
    batch.case("Pow", units, batch.given([2.0**32] * 3), want=[1, 0, 1])
    batch.case("Pow", units, batch.given([2**32] * 3, np.int64), want=[1, 0, 1])
    batch.check(backend)


def test_layout_does_not_leak(backend):
    batch = Batch()
    # Equal extents let a permuted axis through every shape check.
    x = batch.input((1, 3, 3, 3))
    y = batch.op("Conv", x, batch.normal(3, 3, 1, 1))
    for shape in [(3,), (3, 1), (3, 1, 1), (3, 3), (2, 1, 3, 1, 3)]:
        batch.case("Mul", y, batch.normal(*shape))
    for axis in (-3, -2, 3):
        batch.case("Flatten", batch.op("Concat", y, x, axis=axis))
    batch.case("Softmax", y, axis=2)
    batch.case("ReduceMax", y, [1, 3], keepdims=0)
    batch.case("Pad", y, [0, 1, 0, 2, 0, 0, 1, 0])
    batch.case("ArgMax", y, axis=-1)
    batch.case("MatMul", y, batch.normal(3, 2))
    batch.check(backend)


def test_reductions_after_transposes(backend):
    batch = Batch()
    x = batch.input((3, 3, 130))
    for order in [(2, 0, 1), (1, 0, 2), (2, 1, 0)]:
        turned = batch.op("Transpose", x, perm=order)
        batch.case("ReduceSum", batch.op("ReduceMax", turned, [1]), [0])
        batch.case("ReduceMean", batch.op("ReduceMin", turned, [2], keepdims=0), [1])
    batch.check(backend)


def test_two_reductions_combined_and_then_broadcast(backend):
    batch = Batch()
    x = batch.input((3, 37))
    spread = batch.op("Sub", batch.op("ReduceMax", x, [1]), batch.op("ReduceMin", x, [1]))
    batch.case("Div", x, spread)
    batch.check(backend)


def test_long_reductions(backend):
    batch = Batch()
    values = np.ones((2, 200_003), np.float32)
    values[1, -1] = 501
    x = batch.given(values)
    batch.case("ReduceSum", x, want=[400_506])
    batch.case("ReduceSum", x, [1], want=[200_003, 200_503])
    batch.case("ReduceMax", batch.op("Transpose", x), [0], want=[1, 501])
    batch.case("ArgMax", x, axis=1, want=[0, 200_002])
    halves = batch.op("Cast", x, to=10)
    batch.case("ReduceMean", batch.op("Slice", halves, [0], [1]), want=[1])
    batch.check(backend)


def test_scales_that_change_no_extent_copy(backend):
    batch = Batch()
    batch.case("Resize", batch.input((1, 2, 4, 8)), None, [1, 1, 1.1, 1.1], mode="linear")
    batch.check(backend)


def test_old_scales_that_change_no_extent_copy():
    for operator, opset in [("Upsample", 9), ("Resize", 10)]:
        batch = Batch(opset)
        batch.case(operator, batch.input((1, 2, 4, 8)), [1, 1, 1.1, 1.1])
        batch.check(REFERENCE)


def test_a_grid_may_point_far_outside(backend):
    batch = Batch()
    x = batch.given([[[[1.0, 2.0], [3.0, 4.0]]]])
    grid = batch.given([[[[1e9, -1e20], [-inf, 3e7], [inf, inf], [-3e7, 0.0]]]])
    for mode in ("linear", "cubic"):
        batch.case("GridSample", x, grid, mode=mode, padding_mode="border", want=[2, 3, 4, 2])
    batch.case("GridSample", x, grid, want=[0] * 4)
    ones, far = np.ones((1, 1, 3, 3), np.float32), batch.given([[[[1e9, -3e7]]]])
    batch.case("GridSample", ones, far, padding_mode="reflection", want=[1])
    batch.check(backend)


def test_intermediates_may_exceed_the_type(backend):
    batch = Batch()
    half = np.float16
    statistics = half([1]), half([2]), half([1000]), half([2**-14])
    x = batch.given([1000.5, 999, 1000], half)
    batch.case("BatchNormalization", x, *statistics, epsilon=0.0, want=[66, -126, 2])
    statistics = [1.0], [0.0], [1000.25], [0.25]
    batch.case("BatchNormalization", x, *statistics, epsilon=0.0, want=[0.5, -2.5, -0.5])
    batch.case("Mean", batch.given([60000], half), batch.given([40000], half), want=[49984])
    batch.case("ReduceMean", batch.given([2**30] * 3, np.int32), want=[2**30])
    exponents = [2**24 + 1, 2**24 + 2, -(2**40) - 1, 2**24 - 1]
    for exponent in (exponents, batch.given(exponents)):
        batch.case("Pow", batch.given([-1.0]), exponent, want=[-1, 1, -1, -1])
    batch.case("Hardmax", batch.input((3, 0)), want=[])
    batch.check(backend)
