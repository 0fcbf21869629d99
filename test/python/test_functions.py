"""jit, pictures and timing."""

import dataclasses
import pickle
from collections import namedtuple

import graphc as gc
import numpy as np
import pytest
from harness import assert_matches, onnx_model

X = np.arange(6, dtype=np.float32).reshape(2, 3)
Pair = namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True)
class Layer:
    weight: gc.Tensor
    repeats: int


@gc.jit
def doubled(x):
    return x * 2


def test_jit_over_nests():
    traces = []

    @gc.jit
    def step(nest, rate, *, negate):
        traces.append(negate)
        total = sum(nest["layer"].weight * x for x in nest["xs"]) * nest["layer"].repeats * rate
        return {"pair": Pair(-total if negate else total, None), "same": [nest["layer"], "text"]}

    def call(count, rate, repeats=1, negate=False):
        nest = {"xs": [X] * count, "layer": Layer(gc.tensor(X), repeats)}
        result = gc.read(step(nest, rate, negate=negate))
        assert_matches(result["pair"].left, X * X * count * repeats * rate * (-1) ** negate)
        assert_matches(result["same"][0].weight, X)
        assert result["pair"].right is None and result["same"][0].repeats == repeats
        return len(traces)

    assert call(2, 0.5) == 1
    compiles = gc.stats().compiles
    assert call(2, 0.25) == 1 and gc.stats().compiles == compiles
    assert [call(3, 0.5), call(2, 0.5, repeats=2), call(2, 0.5, negate=True)] == [2, 3, 4]
    assert call(2, 4.0) == 4


def test_jit_refuses_what_it_cannot_follow():
    with pytest.raises(TypeError, match="jit: .*object is not a tensor"):
        doubled(object())
    with pytest.raises(gc.Error, match="no value"):
        gc.jit(lambda x: x if x.sum() > 0 else -x)(X)

    def fail(x):
        raise KeyError(repr(x))

    with pytest.raises(KeyError, match=r"<no value>, shape=\(2, 3\)"):
        gc.jit(fail)(X)
    assert_matches(pickle.loads(pickle.dumps(doubled))(X).numpy(), X * 2)


def test_jit_on_methods():
    @dataclasses.dataclass
    class Scale:
        weight: gc.Tensor

        @gc.jit
        def apply(self, x):
            return self.weight * x

    for weight in (X, -X):
        assert_matches(Scale(weight).apply(X).numpy(), weight * X)


def test_indexing_can_be_traced():
    @gc.jit
    def edit(x, rows):
        x[x > 3] = 0
        x[rows, 1:] = x[::-1, :2]
        return x[rows]

    given = gc.tensor(X)
    assert edit(given, np.int32([1, 0])).tolist() == [[3, 3, 0], [0, 0, 1]]
    assert_matches(given.numpy(), X)


def test_map_nest():
    a, b = {"w": [gc.tensor(X)], "name": "a"}, {"w": [X], "name": "a"}
    assert_matches(gc.leaves(gc.map_nest(lambda x, y: x - 2 * y, a, b))[0].numpy(), -X)
    with pytest.raises(ValueError, match="differ"):
        gc.map_nest(max, {"a": X, "b": X}, {"b": X, "a": X})


@pytest.mark.parametrize("graphviz", [True, False])
def test_pictures(graphviz, monkeypatch):
    if not graphviz:
        monkeypatch.setenv("PATH", "")
    model = onnx_model(
        '(float[n, 3] x) => (float[n, 3] y) { ["a<b"] e = Exp(x)  [norm] y = Softmax(e) }'
    )
    doubled(X)
    for shown, words in (
        (gc.InferenceSession(model.SerializeToString()), ["Softmax", "norm", "f32"]),
        (gc.picture(gc.tanh(gc.tensor(X) @ X.T)), ["matmul", "tanh"]),
        (doubled, ["mul"]),
    ):
        page = shown._repr_html_()
        assert page.startswith("<svg" if graphviz else "<table") and "a<b" not in page
        assert all(word in page for word in words), page


def test_explain_and_benchmark():
    assert "graph.matmul" in gc.explain(gc.tensor(X) @ X.T)
    assert "schedule." in gc.explain(gc.exp(X), "schedule")
    calls = []
    timing = gc.benchmark(lambda: calls.append(0) or doubled(X), runs=3)
    assert len(calls) == 4 and 0 < timing.min_ms <= timing.median_ms <= timing.max_ms


SCALE = """#version 450
layout(local_size_x = 4) in;
layout(binding = 0) readonly buffer In { float x[]; };
layout(binding = 1) writeonly buffer Out { float y[]; };
layout(push_constant) uniform Constants { uint count; float factor; };
void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i < count) y[i] = x[i] * factor + OFFSET;
}
"""


def test_kernels(tmp_path):
    (tmp_path / "scale.comp").write_text(SCALE)
    kernel = gc.Kernel.load(tmp_path / "scale.comp", {"OFFSET": 0.5})

    def scale(x, claimed=3):
        (y,) = kernel(
            x,
            outputs=[gc.KernelOutput(x.shape)],
            grid=x.size,
            constants={"count": x.size, "factor": 3.0},
            backward=lambda inputs, outputs, back: back[0] * claimed,
        )
        return y

    assert_matches(scale(X).numpy(), X * 3 + 0.5)
    assert gc.grad_check(scale, [X]) < 1e-3
    with pytest.raises(gc.Error, match="input 0"):
        gc.grad_check(lambda x: scale(x, claimed=2), [X])
    with pytest.raises(gc.Error, match="OFFSET"):
        gc.Kernel.from_glsl(SCALE, "scale")
    with pytest.raises(gc.Error, match="SPIR-V"):
        gc.Kernel.from_spirv(bytes(40))
