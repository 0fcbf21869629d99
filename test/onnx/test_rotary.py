"""Rotary embeddings, in each spelling that the compiler rewrites."""

import harness
import pytest
from batch import Batch

END = 2**63 - 1


def halves(b, x, interleaved):
    if interleaved:
        return [b.op("Slice", x, [start], [END], [-1], [2]) for start in (0, 1)]
    return b.op("Slice", x, [0], [6], [-1]), b.op("Slice", x, [6], [END], [-1])


def join(b, x, parts, interleaved):
    if not interleaved:
        return b.op("Concat", *parts, axis=-1)
    pairs = b.op("Concat", *(b.op("Unsqueeze", part, [-1]) for part in parts), axis=-1)
    return b.op("Reshape", pairs, b.op("Shape", x))


@pytest.mark.parametrize("interleaved", [False, True])
def test_spellings(device, interleaved):
    b = Batch(opset=23, n=(1, 9))
    x = b.input((2, 3, "n", 12))
    first, second = halves(b, x, interleaved)
    turned = join(b, x, [b.op("Neg", second), first], interleaved)
    b.case("Add", b.op("Mul", x, b.input(("n", 12))), b.op("Mul", b.input(("n", 12)), turned))

    cos, sin = b.input(("n", 6)), b.input((2, 1, "n", 6))
    real = b.op("Sub", b.op("Mul", first, cos), b.op("Mul", second, sin))
    imaginary = b.op("Add", b.op("Mul", second, cos), b.op("Mul", first, sin))
    b.case("Identity", join(b, x, [real, imaginary], interleaved))

    tables = b.input((2, "n", 6)), b.input((2, "n", 6))
    b.case("RotaryEmbedding", x, *tables, interleaved=int(interleaved))
    b.check(device, n=5)
    assert "graph.concat" not in harness.emit(b.model(), "optimized", "--dim=n=1..9")
