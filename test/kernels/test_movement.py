"""Loops that move data, against the reference."""

import json

import harness
import pytest
from programs import Program, symbol

WIDTHS = pytest.mark.parametrize("dtype", ["i1", "i8", "f16", "f32", "i64"])


@WIDTHS
def test_views(device, dtype):
    p = Program()
    p.output(p.transpose(p.input((2, 16, 24), dtype), [0, 2, 1]))
    p.output(p.transpose(p.input((3, 5, 7), dtype), [2, 0, 1]))
    p.output(p.reshape(p.transpose(p.input((6, 10), dtype), [1, 0]), (4, 15)))
    p.output(p.slice(p.input((9, 21), dtype), [7, 1], [3, 10], [-3, 2]))
    p.output(p.broadcast(p.input((3, 1, 5), dtype), (3, 7, 5)))
    p.output(p.concat([p.input((3, n), dtype) for n in (1, 8, 0, 6)], 1))
    p.output(p.input((13,), dtype), p.input((), dtype), p.input((0, 2), dtype))
    p.check(device)


@WIDTHS
def test_pads_and_gathers(device, dtype):
    def far_out(rng, shape):
        return rng.integers(-9, 9, shape) * 10 ** rng.integers(0, 2, shape) ** 11

    p = Program()
    for mode in ["constant", "edge", "reflect", "wrap"]:
        p.output(p.pad(mode, p.input((3, 1, 8), dtype), [4, 2, 3], [1, 0, 8], value=1))
    for axis, index_type in [(0, "i64"), (1, "i32")]:
        indices = p.input((2, 9), index_type, far_out)
        p.output(p.gather(p.input((5, 8), dtype), indices, axis))
    p.check(device)


def test_symbolic_extents(device):
    n, m = symbol("n", 0, 40), symbol("m", 1, 9)
    p = Program()
    x, y = p.input((n, m), "f16"), p.input((m, m), "f16")
    p.output(p.binary("mul", x, p.input((m,), "f16")))
    p.output(p.transpose(p.concat([x, y], 0), [1, 0]))
    p.output(p.pad("reflect", y, [2, 0], [m, 1]))
    p.output(p.slice(y, [m - 1, 0], [m, (m + 1) // 2], [-1, 2]))
    p.check(device, at=[dict(n=40, m=9), dict(n=3, m=1), dict(n=0, m=4)])


def test_a_grid_wider_than_one_axis(device, tmp_path):
    p = Program()
    with p.fusion("loop", vector=1, threads=2):
        p.output(p.unary("neg", p.input((140_001,))))
    target = tmp_path / "narrow.json"
    target.write_text(json.dumps({"name": "narrow", "max_grid_width": 65535}))
    assert "grid [32768, 3, 1]" in harness.emit(p.text(), "kernel", "--target", target)
    p.check(device, "--target", target)


def test_a_tensor_larger_than_one_binding(device):
    def ramp(rng, shape):
        values = rng.integers(0, 99, shape[1]).astype("f4")
        return values + rng.integers(0, 99, (shape[0], 1)).astype("f4")

    p = Program()
    x = p.input((4200, 8192), "f32", ramp)
    p.output(p.slice(x, [4199, 8000], [5, 192], [-1000, 1]))
    p.check(device)


def test_more_inputs_than_push_constants_hold(device):
    p = Program()
    total = p.input((3, 5))
    for _ in range(24):
        total = p.binary("add", total, p.reduce("sum", p.input((3, 2)), [1]))
    p.output(total)
    p.check(device)


def test_a_long_chain_of_shuffles_is_cut(portable):
    p = Program()
    x = p.input((6, 35))
    for _ in range(40):
        x = p.reshape(p.transpose(x, [1, 0]), (6, 35))
    p.output(x)
    assert 1 < harness.inspect(p.text())["dispatches"] < 8
    p.check(portable)


def test_threads_spread_along_a_transposed_axis(device):
    p = Program()
    for rows, spread in [(64, 4), (61, 8), (40, 2)]:
        with p.fusion("loop", vector=4, tile=4, tile_axis=1, spread=spread):
            p.output(p.transpose(p.input((3, 12, rows)), [0, 2, 1]))
    p.check(device)
