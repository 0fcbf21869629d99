"""One small program that gives each emitter, and each kind of narrow or wide type, some work."""

from gradient_programs import Rerun
from programs import symbol, with_epilogue

ROWS = symbol("rows", 1, 70)


def add_products(p, dtype):
    for rows, depth, columns in [(ROWS, 37, 45), (9, 20, 11), (3, 300, 41)]:
        a, b = p.input((rows, depth), dtype), p.input((depth, columns), dtype)
        p.output(with_epilogue(p, p.matmul(a, b)))
    p.output(p.conv(p.input((2, 9, 7, 8), dtype), 12, (3, 3), low=1, high=1))


def add_attention(p, dtype, backward=True):
    shapes = [(2, ROWS, 8), (2, 39, 8), (2, 39, 11)]
    mask = p.input((2, 1, 39))
    p.output(p.attention(*p.operands(shapes, dtype), mask, causal=2))
    if backward:
        p.output(*p.gradients(lambda *qkv: p.project(p.attention(*qkv)), p.operands(shapes, dtype)))


def add_the_rest(p, dtype):
    x = p.input((ROWS, 301), dtype)
    p.output(p.softmax(x, [1]), p.reduce("sum", x, [0]), p.arg_reduce("max", x, 1))
    p.output(p.scan("sum", p.input((3, 700), dtype), 1), p.sort(p.input((2, 530), dtype), 1))
    p.output(p.pool("max", p.input((2, 9, 11, 3), dtype), [1, 3, 3, 1], [1, 2, 2, 1], [0] * 4))
    for integer in ("i8", "i16", "i64"):
        a, b = p.input((13, 7), integer), p.input((7, 13), integer)
        p.output(p.binary("mod", a, p.transpose(b, [1, 0])))


def every_emitter(dtype, backward=True):
    p = Rerun()
    add_products(p, dtype)
    add_attention(p, dtype, backward)
    add_the_rest(p, dtype)
    return p
