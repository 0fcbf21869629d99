"""Matrix products and convolutions, tiled and direct, against the reference."""

import harness
import pytest
from programs import Program, symbol, tiling, with_epilogue

FLOATS = pytest.mark.parametrize("dtype", ["f32", "f16"])


@FLOATS
def test_matmul_with_ragged_edges(device, dtype):
    p = Program()
    for m, k, n in [(9, 67, 1), (9, 136, 40), (37, 24, 9), (65, 33, 72), (5, 3, 7), (3, 0, 4)]:
        p.output(with_epilogue(p, p.matmul(p.input((m, k), dtype), p.input((k, n), dtype))))
    p.check(device)


@FLOATS
def test_batched_matmul_in_every_operand_layout(device, dtype):
    def operand(rows, columns, transposed):
        if not transposed:
            return p.input((2, 3, rows, columns), dtype)
        return p.transpose(p.input((2, 3, columns, rows), dtype), [0, 1, 3, 2])

    p = Program()
    for left, right, m in [(0, 0, 19), (0, 1, 24), (1, 0, 24), (1, 1, 19)]:
        p.output(p.matmul(operand(m, 40, left), operand(40, 43 - m, right)))
    p.check(device)


def test_integer_matmul(device):
    p = Program()
    for dtype in ["i32", "i64"]:
        p.output(p.matmul(p.input((5, 13), dtype), p.input((13, 6), dtype)))

    def large(shape):
        """Sums of their products have more digits than f32 holds."""
        return p.input(shape, "i32", lambda rng, s: rng.integers(-3000, 5000, s))

    for m, k, n in [(37, 75, 19), (3, 200, 21)]:
        p.output(p.matmul(large((m, k)), large((k, n))))
    assert '"tiled"' in harness.emit(p.text(), "optimized")
    p.check(device)


@FLOATS
@pytest.mark.parametrize("op", ["conv", "conv_transpose"])
def test_convolutions(device, dtype, op):
    p = Program()
    for shape, channels, taps, options in [
        ((2, 9, 7, 16), 24, (3, 3), dict(low=1, high=1)),
        ((1, 11, 8, 3), 10, (3, 2), dict(stride=2, low=2, high=1)),
        ((1, 6, 7, 8), 8, (1, 1), dict(stride=2)),
        ((2, 23, 5), 7, (4,), dict(stride=3, dilation=2, high=2)),
        ((1, 4, 5, 3, 4), 9, (2, 3, 2), dict(low=1)),
        ((1, 5, 6, 16), 32, (3, 3), dict(low=1, groups=2)),
        ((1, 5, 6, 12), 6, (2, 2), dict(stride=2, groups=3)),
        ((2, 7, 9, 16), 16, (3, 3), dict(low=1, high=1, groups=16)),
        ((1, 9, 9, 5), 10, (5, 5), dict(stride=2, low=2, high=2, groups=5)),
    ]:
        x = p.conv(p.input(shape, dtype), channels, taps, op=op, **options)
        p.output(with_epilogue(p, x))
    p.check(device)


@FLOATS
def test_producers_and_views_fuse_into_a_convolution(device, dtype):
    p = Program()
    joined = p.concat([p.input((2, 5, 6, n), dtype) for n in (8, 16, 3)], 3)
    p.output(p.conv(joined, 8, (3, 3), low=1, high=1))
    scaled = p.binary("mul", p.input((2, 5, 6, 24), dtype), p.input((2, 1, 1, 24), dtype))
    y = p.conv(scaled, 16, (1, 1))
    p.output(y, p.transpose(p.cast(p.unary("tanh", y), "f32"), [0, 3, 1, 2]))
    assert harness.inspect(p.text())["dispatches"] == 2
    p.check(device, precision=dtype)


@FLOATS
def test_symbolic_extents(device, dtype):
    n, side = symbol("n", 0, 5), symbol("side", 3, 20)
    p = Program()
    x = p.input((n, side, side, 8), dtype)
    p.output(p.binary("max", p.conv(x, 12, (3, 3), stride=2, low=1, high=1), 0))
    p.output(p.conv(x, 8, (3, 3), groups=8))
    p.output(p.matmul(p.input((side, n), dtype), p.input((n, side), dtype)))
    p.check(device, at=[dict(n=5, side=20), dict(n=1, side=3), dict(n=0, side=7)])


def forced_convolution(p, emitter, dtype, groups=1, **config):
    with p.fusion(emitter, **config):
        x = p.conv(p.input((2, 9, 7, 24), dtype), 24, (3, 3), low=1, high=1, groups=groups)
        p.output(with_epilogue(p, x))


def test_forced_thread_tilings(device):
    p = Program()
    for tile, units, stages in [
        ((32, 32, 16), (8, 8, 1), 2),
        ((16, 8, 32), (4, 4, 4), 1),
        ((12, 24, 8), (3, 8, 2), 1),
    ]:
        forced_convolution(p, "tiled", "f32", **tiling(tile, units, stages, matrices=0))
    p.check(device)


@FLOATS
def test_sliding_taps_share_their_rows(device, dtype):
    matrices = dtype == "f16" and device.name != "portable"
    width, p = symbol("width", 7, 30), Program()
    for shape, taps, units_k, options in [
        ((2, 5, 7, 24), (3, 3), 1, dict(low=1, high=1)),
        ((2, 6, width, 16), (2, 4), 2, dict(low=0, high=2)),
        ((3, 11, 5), (3,), 1, dict(low=5, high=4, dilation=2)),
        ((1, 3, 4, 9, 32), (2, 2, 3), 3, dict(groups=2)),
    ]:
        units = (2, 1, units_k) if matrices else (8, 4, units_k)
        with p.fusion("tiled", **tiling((32, 16, 16), units, 1, int(matrices), taps[-1])):
            p.output(with_epilogue(p, p.conv(p.input(shape, dtype), 24, taps, **options)))
    p.check(device, at=[dict(width=13)])


def test_forced_matrix_tilings(native):
    p = Program()
    for tile, units, stages in [
        ((64, 32, 16), (2, 2, 1), 2),
        ((16, 16, 64), (1, 1, 4), 1),
        ((32, 48, 32), (1, 3, 2), 2),
    ]:
        forced_convolution(p, "tiled", "f16", **tiling(tile, units, stages, matrices=1))
    assert "kernel.tile_mul_add" in harness.emit(p.text(), "kernel", device=native)
    p.check(native)


@FLOATS
def test_forced_register_tiles(device, dtype):
    p = Program()
    for groups, vector, tile, axis in [(24, 8, 4, 2), (24, 2, 3, 1), (1, 4, 2, 2), (3, 5, 1, 0)]:
        forced_convolution(
            p, "loop", dtype, groups, vector=vector, tile=tile, tile_axis=axis, rows=1
        )
    p.check(device)


@FLOATS
def test_forced_tiles_of_several_rows(device, dtype):
    p = Program()
    for groups, vector, tile, rows in [(24, 2, 3, 2), (24, 4, 1, 4), (1, 8, 2, 3)]:
        config = dict(vector=vector, tile=tile, tile_axis=2, rows=rows)
        forced_convolution(p, "loop", dtype, groups, **config)
    p.check(device)


def test_a_tiling_beyond_the_target_is_refused():
    p = Program()
    forced_convolution(p, "tiled", "f32", tile_m=256, tile_n=256, tile_k=64)
    with pytest.raises(harness.Refused, match="exceeds this target"):
        harness.emit(p.text(), "kernel")
