"""Row programs, column reductions and pools, against the reference."""

import harness
import numpy as np
import pytest
from programs import Program, symbol

LAYOUTS = [
    ((7, 33), [1]),
    ((3, 1000), [1]),
    ((300, 24), [0]),
    ((2, 7, 7, 40), [1, 2]),
    ((5, 3, 7), [0, 2]),
    ((2, 3, 5), [0, 1, 2]),
    ((4, 1, 6), [1]),
]


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_rows_and_columns(device, dtype):
    p = Program()
    kinds = ["sum", "mean", "max", "mean", "min", "sum", "prod"]
    for (shape, axes), kind in zip(LAYOUTS, kinds, strict=True):
        x = p.input(shape, dtype)
        p.output(p.unary("abs", p.reduce(kind, p.binary("mul", x, x), axes)))
    p.check(device)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_softmax_and_norms_of_one_shape_share_a_kernel(device, dtype):
    p = Program()
    for shape, axes in LAYOUTS[:5]:
        p.output(p.softmax(p.input(shape, dtype), axes))
        y = p.normalize(p.input(shape, dtype), axes)
        p.output(p.binary("mul", y, p.input(shape[-1:], dtype)))
    assert harness.inspect(p.text())["dispatches"] == 5
    p.check(device)


def test_integers_and_bools(device):
    p = Program()
    for dtype, kind in [
        ("i8", "sum"),
        ("ui8", "max"),
        ("i64", "min"),
        ("i64", "sum"),
        ("i1", "max"),
    ]:
        p.output(p.reduce(kind, p.input((3, 150), dtype), [1]))
        p.output(p.reduce(kind, p.input((5, 16), dtype), [0]))
    p.check(device)


def test_nothing_reduces_to_the_identity(device):
    p = Program()
    for kind in ["sum", "mean", "prod", "max"]:
        p.output(p.reduce(kind, p.input((3, 0)), [1]))
    p.output(p.reduce("sum", p.input((0, 3)), [1]))
    p.check(device)


def test_arg_reductions_break_ties_and_find_nan(device):
    def tied(rng, shape):
        values = rng.integers(0, 4, shape).astype(float)
        values[0, [5, 60]] = np.nan
        values[1] = -np.inf
        return values

    p = Program()
    for kind, last, axis in [("max", False, 1), ("min", True, 1), ("max", True, 0)]:
        p.output(p.arg_reduce(kind, p.input((6, 200), "f32", tied), axis, last))
    p.output(p.arg_reduce("min", p.input((70, 4), "i64"), 0))
    p.output(p.reduce("max", p.input((6, 200), "f32", tied), [1]))
    p.check(device)


def test_long_reductions(device):
    p = Program()
    p.output(p.reduce("sum", p.input((1_000_003,)), [0]))
    p.output(p.reduce("mean", p.input((100_001, 3), "f16"), [0]))
    p.output(p.reduce("max", p.input((2, 300_001), "i64"), [0, 1]))
    p.output(p.arg_reduce("max", p.input((300_001,)), 0))
    p.check(device)


def test_forced_sharing(device):
    p = Program()
    for axis, vector, row_threads, threads in [(1, 4, 1, 32), (1, 2, 128, 128), (0, 4, 16, 64)]:
        with p.fusion("row", vector=vector, row_threads=row_threads, threads=threads):
            x = p.input((90, 300))
            top = p.reduce("max", x, [axis])
            p.output(top, p.binary("sub", x, top))
    p.check(device)


def test_symbolic_extents(device):
    rows, length = symbol("rows", 1, 9), symbol("length", 1, 200_000)
    p = Program()
    x = p.input((rows, length))
    p.output(p.softmax(x, [1]), p.reduce("mean", x, [0]), p.reduce("mean", x, [0, 1]))
    p.check(device, at=[dict(rows=9, length=1), dict(rows=2, length=70_001)])


def test_axes_that_may_all_be_empty(device):
    n = symbol("n", 0, 1)
    p = Program()
    p.output(p.reduce("sum", p.input((n, n, n * 2)), [0, 1, 2]))
    p.check(device, at=[dict(n=0), dict(n=1)])


def test_a_mean_of_no_taps_is_nan_beside_an_empty_axis(backend):
    program = """func.func @main(%x: tensor<2x0xf32> {graph.name = "x"})
        -> (tensor<2x1xf32> {graph.name = "y"}) {
      %y = graph.pool mean_with_pads %x window [1, 3] strides [2, 2] dilations [1, 1]
        low [0, 2] high [0, 2] sizes [2, 1] : tensor<2x0xf32>
      return %y : tensor<2x1xf32>
    }"""
    got = harness.run(program, {"x": np.zeros((2, 0), np.float32)}, device=backend)
    np.testing.assert_array_equal(got["y"], [[0], [np.nan]])


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_pools(device, dtype):
    p = Program()
    for kind in ["max", "sum", "mean", "mean_with_pads"]:
        x = p.input((2, 9, 7, 8), dtype)
        p.output(p.pool(kind, x, [1, 3, 3, 1], [1, 2, 2, 1], [0, 1, 1, 0]))
        p.output(p.pool(kind, p.input((3, 90), dtype), [1, 37], [1, 5], [0, 9], [1, 2]))
    side = symbol("side", 2, 30)
    p.output(p.pool("mean", p.input((side, 5), dtype), [3, 2], [2, 1], [1, 0]))
    p.check(device, at=[dict(side=2), dict(side=29)])
