"""What f16 rounds, and what it need not."""

import math

import harness
import numpy as np
from programs import Program


def test_gelu_is_within_the_rounding_of_every_half(device):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    x = halves[np.isfinite(halves)]
    p = Program()
    tensor = p.input(x.shape, "f16")
    p.output(p.op(f"gelu {tensor.name}", [tensor], x.shape))
    want = np.array([v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()])
    error = np.abs(harness.run(p.text(), [x], device=device)["output0"] - want)
    assert (error <= np.abs(want) * 2**-11 + 2e-5 * np.maximum(np.abs(want), 0.01)).all()


def test_only_a_cast_for_storage_may_skip_its_rounding(device):
    p = Program()
    x = p.input((1,))
    for mark in ["", "{graph.for_storage}"]:
        half = p.op(f"cast {x.name} to f16 {mark}", [x], x.shape, "f16")
        p.output(p.binary("sub", half, 1))
    got = harness.run(p.text(), [np.float32([1 + 2**-12])], device=device)
    assert [value[0] for value in got.values()] == [0, 2**-12]


def test_a_value_equals_its_stored_maximum(device):
    p = Program()
    y = p.unary("sigmoid", p.input((5, 9), "f16"))
    for wide in [y, p.cast(y, "f32")]:
        peaks = p.cast(p.pool("max", y, [1, 3], [1, 1], [0, 1]), wide.dtype)
        p.output(p.compare("eq", wide, peaks))
    # Rounded, the sums tie, and so the first wins.
    close = p.binary("add", p.input((3, 7), "f16", lambda rng, s: rng.uniform(0, 0.4, s)), 2048)
    p.output(p.arg_reduce("max", close, 1), p.unary("ceil", close))
    p.check(device)


def test_a_scale_is_not_folded_out_of_range(device):
    """Every value here is a normal f16, but the products of weight and scale are not."""
    p = Program()
    for x, w, scale in [(1000, 1e-4, 1e-3), (1e-3, 100, 1000)]:
        rows = p.input((2, 3), "f16", lambda _, shape, x=x: np.full(shape, x))
        y = p.matmul(rows, p.broadcast(p.scalar(w, "f16"), (3, 2)))
        p.output(p.binary("mul", y, scale))
    p.check(device)
