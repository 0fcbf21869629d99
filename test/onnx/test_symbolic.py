"""Shape arithmetic with symbolic extents. One program serves a whole range."""

import harness
import numpy as np
import pytest
from batch import Batch
from onnx import numpy_helper

FLOAT, INT64 = 1, 7
END = 2**63 - 1


def extent(b, x, axis):
    """An extent as a vector of one element, as exporters spell it."""
    return b.op("Unsqueeze", b.op("Gather", b.op("Shape", x), axis), [0])


def vector(b, *parts):
    return b.op("Concat", *parts, axis=0)


@pytest.mark.parametrize("n,s", [(1, 1), (3, 7)])
def test_sequence_arithmetic(backend, n, s):
    b = Batch(n=(1, 4), s=(1, 9))
    x = b.input(("n", "s", 6))
    batch, length = extent(b, x, 0), extent(b, x, 1)
    b.case("Reshape", x, vector(b, batch, length, [2], b.op("Div", extent(b, x, -1), [2])))
    b.case("Reshape", x, vector(b, b.op("Mul", batch, length), [-1]))
    b.case("Reshape", x, b.op("ReduceProd", b.op("Shape", x)))
    b.case("Add", x, b.op("Slice", b.normal(1, 16, 6), [0], length, [1]))
    positions = b.case("Range", 0, b.op("Squeeze", length), 1)
    b.case("Range", b.op("Size", x), 2, -4)

    # PyTorch's expand(-1, ...).
    target = vector(b, batch, [-1])
    ones = b.op(
        "ConstantOfShape", b.op("Shape", target), value=numpy_helper.from_array(np.ones(1, int))
    )
    b.case(
        "Expand", positions, b.op("Where", b.op("Equal", target, b.op("Neg", ones)), ones, target)
    )
    b.case("Trilu", b.op("Expand", 1.0, vector(b, length, length)), 1)
    b.case("Tile", x, vector(b, [1], batch, [1]))
    b.case("Pad", x, vector(b, [0], b.op("Mod", b.op("Neg", length), [4])), None, [1])
    b.case("Gather", x, -1, axis=1)
    b.case("CumSum", x, 1)

    # Extents as data.
    b.case("Div", x, b.op("Sqrt", b.op("Cast", length, to=FLOAT)))
    b.case("Shape", x, start=-2)
    b.case("Greater", length, batch)
    b.check(backend, n=n, s=s)


@pytest.mark.parametrize("n", [0, 1, 2, 5, 8])
def test_slices_of_any_length(n):
    b = Batch(n=(0, 8))
    x = b.input(("n", 2))
    for start, end, step in [
        (1, END, 1), (0, -1, 1), (-3, END, 2), (2, 6, 3), (-1, -END, -1), (5, 0, -2), (END, -4, -1),
    ]:  # fmt: skip
        b.case("Slice", x, [start], [end], [0], [step])
    half = b.op("Div", extent(b, x, 0), [2])
    b.case("Slice", x, b.op("Neg", half), [END])
    b.case("Slice", x, b.op("Sub", half, [2]), b.op("Max", half, [3]))
    b.case("Concat", x, b.normal(1, 2), x, axis=0)
    b.case("ConstantOfShape", b.op("Add", b.op("Div", b.op("Sub", [3], extent(b, x, 0)), [2]), [4]))
    b.check(harness.REFERENCE, n=n)


@pytest.mark.parametrize("h,w", [(5, 10), (12, 7)])
def test_images_of_any_size(backend, h, w):
    b = Batch(h=(4, 32), w=(4, 32))
    x = b.input((1, 3, "h", "w"))
    b.case("Conv", x, b.normal(4, 3, 3, 4), strides=[2, 3], auto_pad="SAME_UPPER")
    b.case("ConvTranspose", x, b.normal(3, 2, 3, 3), strides=[2, 2], output_padding=[1, 0])
    b.case("MaxPool", x, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 1, 1, 1], ceil_mode=1)
    b.case("Resize", x, None, [1, 1, 2, 0.7], mode="linear")
    b.case("Flatten", b.op("GlobalAveragePool", x))

    # PyTorch's interpolate(scale_factor=...) and timm's "same" padding.
    sides = b.op("Cast", b.op("Shape", x, start=2), to=FLOAT)
    for scaled in (
        b.op("Floor", b.op("Mul", sides, [1.5, 0.7])),
        b.op("Ceil", b.op("Div", sides, 3.0)),
    ):
        sizes = vector(b, b.op("Shape", x, end=2), b.op("Cast", scaled, to=INT64))
        b.case("Resize", x, None, None, sizes, mode="linear")
    b.check(backend, h=h, w=w)


def test_what_cannot_be_proved_is_guarded(backend):
    b = Batch(side=(4, 32))
    x = b.input((1, 2, "side", "side"))
    down = b.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    joined = b.op("Concat", x, b.op("Resize", down, None, [1.0, 1.0, 2.0, 2.0]), axis=1)
    b.case("Conv", joined, b.normal(1, 4, 5, 5))
    b.check(backend, side=10)
    with pytest.raises(harness.Refused, match="cannot join"):
        b.run(backend, b.feeds(side=11))
    with pytest.raises(harness.Refused, match="window that spans 5 does not fit"):
        b.run(backend, b.feeds(side=4))


def test_shape_arithmetic_leaves_no_ops():
    model = harness.onnx_model("""(float[n,6] x) => (float[9,9] y)
        <int64[1] a = {0}, int64[2] b = {2,3}>
        { s = Shape(x)  n = Gather(s, a)  t = Concat <axis=0> (n, b)  y = Reshape(x, t) }""")
    text = harness.emit(model, "graph", "--dim", "n=1..8")
    assert [line.split()[2] for line in text.splitlines() if " = graph." in line] == [
        "graph.reshape"
    ]


def test_an_input_that_decides_a_shape():
    model = harness.onnx_model("(float[6] x, int64[2] to) => (float[a,b] y) { y = Reshape(x, to) }")
    x = np.arange(6, dtype=np.float32)
    for shape in [(2, 3), (-1, 1)]:
        harness.assert_matches(harness.run(model, {"x": x, "to": shape})["y"], x.reshape(shape))
    with pytest.raises(harness.Refused, match='value of the input "to"'):
        harness.emit(model, "graph")
