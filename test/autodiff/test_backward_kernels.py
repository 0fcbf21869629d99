"""What the backward passes of whole blocks store, in f16 with f32 weights."""

import json
import math
import re

import harness
import pytest
from gradient_cases import conv
from gradient_programs import Rerun
from programs import names

MATRIX_GPU = dict(
    name="matrices", compute_units=132, subgroup_size=32, max_workgroup_size=1024,
    shared_memory_bytes=49152, float16=True, storage16=True, matrix_m=16, matrix_n=16, matrix_k=16,
)  # fmt: skip


class Network(Rerun):
    def __init__(self):
        super().__init__()
        self.variables = []

    def parameter(self, *shape, dtype="f16"):
        x = self.input(shape, "f32", lambda rng, s: rng.normal(0, math.prod(s[1:]) ** -0.5, s))
        self.variables.append(self.op(f"variable {x.name}", [x], shape))
        return self.cast(self.variables[-1], dtype)

    def normed(self, x, axes, shape):
        y = self.normalize(self.cast(x, "f32"), axes)
        for kind in ("mul", "add"):
            y = self.binary(kind, y, self.parameter(*shape, dtype="f32"))
        return self.cast(y, "f16")

    def unit(self, x, channels, taps, stride):
        w = self.parameter(channels, x.shape[1], taps, taps)
        y = conv(self, x, w, [stride] * 2, [taps // 2] * 2, [taps // 2] * 2)
        return self.normed(y, [0, 2, 3], (channels, 1, 1))

    def linear(self, x, width):
        w = self.transpose(self.parameter(width, x.shape[-1]), [1, 0])
        y = self.matmul(x, self.broadcast(w, x.shape[:1] + w.shape))
        return self.binary("add", y, self.parameter(width))

    def finish(self, y):
        loss = self.project(self.cast(y, "f32"))
        for v in self.variables:
            self.output(self.op(f"gradient {names([loss, v])}", [loss, v], v.shape))
        return self


def residual_block(batch, side, width):
    p = Network()
    x = p.binary("max", p.unit(p.input((batch, 3, side, side), "f16"), width, 3, 1), 0)
    x = p.pool("max", x, [1, 1, 3, 3], [1, 1, 2, 2], [0, 0, 1, 1])
    y = p.unit(p.binary("max", p.unit(x, width, 3, 2), 0), width, 3, 1)
    y = p.binary("max", p.binary("add", y, p.unit(x, width, 1, 2)), 0)
    return p.finish(p.reduce("mean", y, [2, 3]))


def transformer_block(batch, length, width):
    p = Network()
    x = p.linear(p.input((batch, length, 8), "f16"), width)
    split = (batch, length, 4, width // 4)
    y = p.normed(x, [2], (width,))
    qkv = [p.transpose(p.reshape(p.linear(y, width), split), [0, 2, 1, 3]) for _ in range(3)]
    y = p.reshape(p.transpose(p.attention(*qkv, causal=0), [0, 2, 1, 3]), x.shape)
    x = p.binary("add", x, p.linear(y, width))
    y = p.linear(p.normed(x, [2], (width,)), 2 * width)
    y = p.linear(p.op(f"gelu {y.name}", [y], y.shape), width)
    return p.finish(p.reduce("mean", p.binary("add", x, y), [1]))


@pytest.mark.parametrize(
    ("network", "activation"),
    [
        (lambda: residual_block(32, 112, 64), 32 * 28 * 28 * 64),
        (lambda: transformer_block(16, 512, 256), 16 * 512 * 256),
    ],
    ids=["residual", "transformer"],
)
def test_activations_are_stored_narrow_and_channels_last(network, activation, tmp_path):
    target = tmp_path / "target.json"
    target.write_text(json.dumps(MATRIX_GPU))
    text = harness.emit(network().text(), "optimized", "--target", target)
    # A filter gradient's partial sums are no activations, and must be f32.
    fusions = text.split("graph.fusion")[1:]
    fusions = [f for f in fusions if "to f32 {graph.for_storage, graph.stored}" not in f]
    results = " ".join(re.search(r" -> (.*) \{", fusion)[1] for fusion in fusions)
    stored = [tensor.split("x") for tensor in re.findall(r"tensor<(\w+)>", results)]
    large = [t for t in stored if math.prod(map(int, t[:-1])) >= activation]
    assert large and all(dtype in ("f16", "ui8", "i1") for *_, dtype in large), large
    assert not any(t[:2] == ["32", "64"] for t in large), large
    # The stem's convolution, its activation, and their two cotangents.
    assert sum(math.prod(map(int, t[:-1])) >= 16 * activation for t in large) <= 4, large
