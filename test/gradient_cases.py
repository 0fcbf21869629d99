"""Functions whose gradients are checked, by the family of their rule.

A case is a function of a `Program` and of tensors, followed by the shape of each tensor, or by a
pair of its shape and its maker.
"""

import numpy as np
from programs import Program, listed, names, symbol

N, W = symbol("n", 1, 5), symbol("w", 5, 12)
# The extents at which programs with symbols run.
EXTENTS = [dict(n=3, w=8), dict(n=1, w=11)]


def between(low, high, shape=(3, 5)):
    return shape, lambda rng, s: rng.uniform(low, high, s)


def with_zeros(shape):
    return shape, lambda rng, s: rng.normal(0, 1, s) * (rng.random(s) > 0.25)


def constant(p, values, dtype="i32"):
    result = p.fresh(np.shape(values), dtype)
    p.lines.append(f"{result.name} = graph.constant dense<{values}> : {result.type}")
    return result


def given(p, values, dtype="i32"):
    return p.input(np.shape(values), dtype, lambda *_: values)


def elementwise():
    domains = dict.fromkeys(["sqrt", "rsqrt", "log", "log1p"], (0.3, 3))
    domains |= dict.fromkeys(["asin", "acos", "atanh", "tan"], (-0.9, 0.9)) | {"acosh": (1.2, 4)}
    anywhere = "neg abs sign floor ceil round trunc exp expm1 sin cos atan sinh cosh tanh asinh erf"
    for kind in [*anywhere.split(), "sigmoid", "softplus", *domains]:
        yield (lambda p, x, k=kind: p.unary(k, x)), between(*domains.get(kind, (-2, 2)))
    for kind in ["add", "sub", "mul", "min", "max"]:
        yield (lambda p, x, y, k=kind: p.binary(k, x, y)), (N, 3, 5), (3, 1)
    for kind in ["div", "rem", "mod"]:
        yield (lambda p, x, y, k=kind: p.binary(k, x, y)), between(-4, 4), between(0.5, 2)
    yield (lambda p, x, y: p.binary("pow", x, y)), between(0.3, 2), between(-2, 2)
    yield (lambda p, x: p.binary("pow", x, 5)), (3, 5)
    yield (lambda p, x: p.binary("pow", x, 0)), with_zeros((3, 5))
    yield (lambda p, x: p.binary("max", x, 0)), (3, 5)
    yield (lambda p, x: p.binary("mul", x, x)), ()
    yield (lambda p, x, y: p.select(p.compare("lt", x, y), p.unary("sin", x), y)), (7,), (7,)


def movement():
    yield (lambda p, x: p.reshape(p.transpose(x, [2, 0, 1]), (5, N * 3))), (N, 3, 5)
    yield (lambda p, x: p.broadcast(x, (N, 3, 4, W))), (3, 1, W)
    yield (lambda p, x: p.slice(x, [1, 6, 2], [3, 3, 1], [2, -3, 5])), (7, 8, 4)
    yield (lambda p, x: p.slice(x, [W - 1, 1], [(W + 1) // 2, W - 2], [-2, 1])), (W, W)
    yield (lambda p, x, y: p.concat([x, y, x], 1)), (2, W, 3), (2, 1, 3)
    for mode in ["edge", "reflect", "wrap"]:
        yield (lambda p, x, m=mode: p.pad(m, x, [2, 0, 1], [1, 0, 3])), (3, 2, W)
        yield (lambda p, x, m=mode: p.pad(m, x, [7, 2], [4, 1])), (3, 1)

    def pad_with(p, x, fill):
        return p.op(
            f"pad constant {names([x, fill])} low [1, 0] high [2, 3]", [x, fill], (6, W + 3)
        )

    yield pad_with, (3, W), ()


def indexing():
    repeated = [[4, 0, -1, 2], [2, 2, 9, -8], [4, 1, 2, 0]]
    yield (lambda p, x: p.gather(x, given(p, repeated, "i64"), 1)), (2, 5, 3)
    yield (lambda p, x: p.gather(x, constant(p, repeated), 1)), (N, 5, 3)
    yield (lambda p, x: p.gather(x, constant(p, [1] * 11), 0)), (3, 2)
    yield (lambda p, x: p.gather(x, given(p, -2), 0)), (W, 2)
    yield (lambda p, x: p.gather(x, p.sort(x, 0, descending=True), 0)), (W,)
    for kind in ["replace", "add", "mul", "min", "max"]:
        for indices in [repeated, [3, 7, 3]]:
            updates = (2, *np.shape(indices), 3)
            yield (
                lambda p, x, u, k=kind, i=indices: p.scatter(k, x, given(p, i), u, 1),
                (2, 6, 3),
                with_zeros(updates) if kind == "mul" else updates,
            )


def reductions():
    for kind in ["sum", "mean", "min", "max"]:
        yield (lambda p, x, k=kind: p.reduce(k, x, [0, 2])), (N, 3, W)
    yield (lambda p, x: p.reduce("prod", x, [0, 2])), with_zeros((2, 9, 3))
    segments = [[0, 0, 0, 1, 4, 4, 2], [0] * 7]
    for kind in ["sum", "prod", "min", "max"]:
        make = with_zeros if kind == "prod" else tuple
        yield (lambda p, x, k=kind: p.scan(k, x, 1)), make((3, W, 2))
        yield (lambda p, x, k=kind: p.scan(k, x, 1, given(p, segments))), make((2, 7))


def pools():
    windows = [
        ([1, 3, 3, 1], [1, 2, 2, 1], [0, 1, 1, 0], None),
        ([1, 2, 2, 1], [1, 3, 2, 1], [0, 0, 0, 0], None),
        ([1, 2, 3, 2], [1, 1, 2, 1], [0, 1, 2, 0], [1, 3, 2, 1]),
        ([1, 6, 5, 1], [1, 1, 1, 1], [0, 2, 2, 0], None),
    ]
    for kind in ["max", "mean", "mean_with_pads", "sum"]:
        for window in windows[: 1 if kind == "sum" else None]:
            yield (lambda p, x, k=kind, w=window: p.pool(k, x, *w)), (2, 7, W, 3)


def conv(p, x, w, strides, low, high, dilations=None, groups=1, op="conv", last=False):
    dilations = dilations or [1] * len(strides)
    space = slice(1, -1) if last else slice(2, None)
    sizes = []
    for n, taps, s, d, a, b in zip(
        x.shape[space], w.shape[space], strides, dilations, low, high, strict=True
    ):
        span = (taps - 1) * d + 1
        sizes.append((n + a + b - span) // s + 1 if op == "conv" else (n - 1) * s + span - a - b)
    lists = map(listed, (strides, dilations, low, high))
    text = "{} {} strides {} dilations {} low {} high {}".format(op, names([x, w]), *lists)
    text += f" {{{'channels_last, ' * last}groups = {groups} : i64}}"
    return p.op(
        text, [x, w], [x.shape[0], *([*sizes, w.shape[0]] if last else [w.shape[0], *sizes])]
    )


def matmuls():
    yield Program.matmul, (N, 3, W), (N, W, 9)
    yield (lambda p, x, w: p.matmul(x, p.broadcast(w, (N, 2, 5, 9)))), (N, 2, 3, 5), (5, 9)
    yield (lambda p, w, x: p.matmul(p.broadcast(w, (2, 3, 4, 5)), x)), (3, 4, 5), (2, 3, 5, 2)
    yield (lambda p, x, w: p.matmul(x, p.broadcast(w, (2, 5, 3)))), (2, 4, 5), (1, 3)
    yield (
        lambda p, x, w: p.matmul(x, p.broadcast(p.transpose(w, [1, 0]), (N, 5, 9))),
        (N, 3, 5),
        (9, 5),
    )


def convolutions():
    def case(x, w, *arguments, **options):
        return (lambda p, x, w: conv(p, x, w, *arguments, **options)), x, w

    yield case((N, 3, 7, W), (9, 3, 3, 3), [2, 2], [1, 1], [1, 1])
    yield case((2, 8, 6, 5), (8, 8, 1, 1), [2, 2], [0, 0], [0, 0])
    yield case((2, 5, 8, 7), (3, 5, 2, 3), [3, 1], [0, 4], [2, 0], [1, 2])
    yield case((2, 6, 9), (16, 3, 3), [2], [1], [0], groups=2)
    yield case((2, 5, 6, 4), (8, 3, 3, 1), [1, 2], [1, 1], [1, 1], groups=4, last=True)
    yield case((1, 2, 4, 3, 5), (3, 2, 2, 1, 3), [2, 1, 1], [0, 0, 1], [1, 0, 1])
    yield case((N, 2, 230), (3, 2, 2), [1], [1], [0])
    yield case((1, 2, 1100), (16, 1, 2), [1], [0], [0], groups=2)
    back = dict(op="conv_transpose")
    yield case((N, 3, 4, W), (5, 3, 3, 4), [2, 2], [1, 1], [-1, 1], **back)
    yield case((2, 5, 4), (6, 2, 2), [3], [-1], [2], [2], groups=2, last=True, **back)


def resize(p, x, mode, grid, size, options=""):
    text = f"resize {mode} {grid} {x.name} axis 1 size {listed([size])} {options}"
    return p.op(text, [x], (x.shape[0], size, x.shape[2]))


def composites():
    def op(text, shape):
        return (lambda p, x: p.op(text.replace("X", x.name), [x], x.shape)), shape

    yield op("softmax X [0, 2]", (N, 3, W))
    yield op("softmax X [1] {log}", (3, W))
    yield op("normalize X [0, 2] epsilon 1.0e-03", (N, 3, W))
    yield op("normalize X [1] epsilon 1.0e-01 {rms}", (3, W))
    yield op("gelu X", (3, 7))
    yield op("gelu X {approximate}", (3, 7))
    for *arguments, extent in [
        ("floor", "asymmetric", 12, 5),
        ("round_prefer_floor", "half_pixel", 3, 8),
        ("linear", "half_pixel", 13, 5),
        ("linear", "align_corners", 40, 3),
        ("linear", "half_pixel", W * 2, W),
        ("cubic", "half_pixel", 4, "{antialias}", 11),
    ]:
        yield (lambda p, x, a=arguments: resize(p, x, *a)), (2, extent, 3)


def attentions():
    def hiding(rng, shape):
        return np.where(rng.random(shape) < 0.3, -1e35, rng.normal(0, 1, shape))

    def masked(p, q, k, v):
        return p.attention(q, k, v, p.input((1, 7, 6), q.dtype, hiding), causal=-1, guarded=True)

    yield (lambda p, *qkv: p.attention(*qkv, causal=W - 4)), (N, 4, 3), (N, W, 3), (N, W, 5)
    yield masked, (3, 7, 2), (3, 6, 2), (3, 6, 2)
    yield Program.attention, (2, 4, 3), (2, 5, 3), (2, 5, 2), (4, 5)


FAMILIES = [elementwise, movement, indexing, reductions, pools, matmuls, convolutions, composites]
FAMILIES += [attentions]
