"""Products with few rows or columns, against the reference."""

import re

import harness
import pytest
from programs import Program, symbol

FLOATS = pytest.mark.parametrize("dtype", ["f32", "f16"])


def product(p, m, k, n, dtype, along_depth, batch=()):
    """With a prologue on the rows, and a bias, a residual and an activation after it."""
    x = p.binary("mul", p.input((*batch, m, k), dtype), 0.5)
    if along_depth:
        rank = len(batch)
        w = p.transpose(p.input((*batch, n, k), dtype), [*range(rank), rank + 1, rank])
    else:
        w = p.input((*batch, k, n), dtype)
    y = p.binary("add", p.matmul(x, w), p.input((n,), dtype))
    p.output(p.binary("max", p.binary("add", y, p.input(y.shape, dtype)), 0))


def emitters(p):
    return re.findall(r'graph\.fusion "(\w+)"', harness.emit(p.text(), "optimized"))


@FLOATS
def test_default_plans(device, dtype):
    p = Program()
    product(p, 1, 1096, 37, dtype, along_depth=True)
    product(p, 1, 333, 72, dtype, along_depth=False)
    product(p, 3, 67, 5, dtype, along_depth=True, batch=(2, 3))
    product(p, 8, 40, 43, dtype, along_depth=False, batch=(2,))
    product(p, 29, 136, 2, dtype, along_depth=False)
    p.output(p.conv(p.input((2, 1, 1, 48), dtype), 10, (1, 1)))
    assert emitters(p) == ["matvec"] * 6
    p.check(device)


@FLOATS
def test_forced_plans(device, dtype):
    names = ["threads", "depth_threads", "vectors", "lines", "chunk", "unroll"]
    p = Program()
    for shape, along_depth, plan in [
        ((1, 1000, 13), True, (64, 32, 1, 4, 8, 3)),
        ((5, 132, 70), True, (32, 1, 3, 3, 4, 2)),
        ((3, 90, 7), True, (128, 4, 3, 2, 2, 1)),
        ((2, 301, 24), False, (128, 64, 2, 8, 1, 2)),
        ((11, 52, 77), False, (32, 2, 4, 3, 4, 1)),
        ((1, 19, 3), False, (4, 4, 1, 1, 1, 8)),
    ]:
        with p.fusion("matvec", **dict(zip(names, plan, strict=True))):
            product(p, *shape, dtype, along_depth)
    p.check(device)


def test_symbolic_extents(device):
    rows, length = symbol("rows", 0, 8), symbol("length", 0, 300)
    p = Program()
    product(p, rows, 72, 19, "f32", along_depth=True)
    product(p, 1, 16, length, "f32", along_depth=True, batch=(rows,))
    product(p, 2, length, 16, "f32", along_depth=False, batch=(3,))
    assert emitters(p) == ["matvec"] * 3
    p.check(device, at=[dict(rows=r, length=n) for r, n in [(1, 300), (5, 37), (8, 0), (0, 1)]])


def test_many_rows_stay_tiled():
    p = Program()
    product(p, 9, 256, 64, "f32", along_depth=True)
    product(p, symbol("rows", 1, 64), 256, 64, "f32", along_depth=True)
    product(p, 500, 32, 4, "f32", along_depth=True)
    assert emitters(p) == ["tiled"] * 3


def test_a_chunk_must_divide_the_depth():
    p = Program()
    with p.fusion("matvec", chunk=4):
        product(p, 1, 66, 8, "f32", along_depth=True)
    with pytest.raises(harness.Refused, match="does not divide evenly"):
        harness.emit(p.text(), "kernel")
