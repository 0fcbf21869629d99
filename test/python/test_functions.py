"""jit, pictures and timing."""

import dataclasses
import enum
import functools
import pickle
from collections import OrderedDict, namedtuple

import graphc as gc
import numpy as np
import pytest
from harness import assert_matches, graphc, onnx_model, save_model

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


def test_numbers_index_under_jit():
    @gc.jit
    def move(x, i, j):
        x[j, i] = x[i, j]
        return x, gc.tensor(i / 10, gc.float64, x.device)

    for i, j in (0, 1), (1, 0), (-1, 0):
        want = X.copy()
        want[j, i] = X[i, j]
        got, tenth = gc.read(move(X, i, j))
        assert got.tolist() == want.tolist() and tenth == i / 10


@pytest.mark.parametrize(
    "formula",
    [
        "(n > 0) + (n > 1)",
        "-(n > 0) - (n > 1) * (n > 2)",
        "10.0**-n > 0.5",
        "2**n % 1000",
        "(2**n + 5 - 1) // 7 % 1000",
        "(-2) ** n // 2**40",
        "(1 << n) >> (n - 1)",
        "(-1) ** (n * 1001) + 0 ** n + ~n + abs(-n)",
    ],
)
def test_integer_arguments_compute_as_in_python(formula):
    plain = eval(f"lambda n: {formula}")
    traced = gc.jit(plain)
    for n in (1, 2, 31, 40, 63):
        assert traced(n).item() == plain(n)


@pytest.mark.parametrize(
    ("formula", "n", "message"),
    [
        ("10**-n", 2, "10 cannot be raised to the power -2"),
        ("2**n", 64, "does not fit 64 bits"),
        ("(-3) ** n", 10**6, "does not fit 64 bits"),
        ("1 << n", 64, "does not fit 64 bits"),
        ("n * n * n", 2**22, "does not fit 64 bits"),
        ("n + n", 2**63, "does not fit 64 bits"),
        ("-n - n", 2**62 + 1, "does not fit 64 bits"),
        ("-n", 2**63 + 1, "does not fit 64 bits"),
        ("1 >> n", -1, "shifted by -1"),
        ("7 // n", 0, "divided by zero"),
        ("7 % n", 0, "divided by zero"),
        ("~(n > 0)", 1, "ambiguous"),
    ],
)
def test_integer_arguments_never_wrap_around(formula, n, message):
    with pytest.raises(gc.Error, match=message):
        gc.jit(eval(f"lambda x, n: x * ({formula})"))(X, n)


def test_a_tensor_of_a_number_is_the_same_under_jit():
    def convert(n, rate):
        half = gc.ones((), gc.float16)
        return gc.tensor(n) * n, gc.tensor(n.astype("int32")), gc.tensor(rate) * half

    squared, narrow, product = gc.jit(convert)(100_000, 0.5)
    assert squared.item() == 10**10
    assert (narrow.dtype, product.dtype) == (gc.int32, gc.float32)
    with pytest.raises(gc.Error, match="300 does not fit u8"):
        gc.jit(lambda n: gc.tensor(n, "uint8"))(300)
    with pytest.raises(gc.Error, match="10000000000 does not fit i32"):
        gc.jit(lambda n: gc.tensor(n * n, "int32"))(100_000)


def test_a_dict_whose_items_are_its_attributes():
    class Weights(dict):
        def __init__(self, **items):
            super().__init__(items)
            self.__dict__ = self

    doubled = gc.jit(lambda weights: Weights(w=weights.w * 2))(Weights(w=X))
    assert_matches(gc.read(doubled).w, X * 2)


def test_enums_stay_themselves():
    first, second = (enum.IntEnum("Mode", "A B") for _ in range(2))
    traced = gc.jit(lambda x, mode: x * 2 if mode is first.A else x)
    for mode, factor in (first.A, 2), (first.B, 1), (second.A, 1):
        assert_matches(traced(X, mode).numpy(), X * factor)
    rate = enum.Enum("Rate", {"HALF": 0.5}, type=float)
    assert gc.grad(lambda pair: pair[0].sum())((X, rate.HALF))[1] is rate.HALF


@dataclasses.dataclass
class Fields:
    w: gc.Tensor
    scale = 2.0

    @functools.cached_property
    def twice(self):
        return self.w * 2


class Slots(Layer):
    __slots__ = ("scale",)
    w = property(lambda self: self.weight)


class Named(namedtuple("Named", "w")):
    scale = 2.0


class Items(dict):
    scale = 2.0
    w = property(lambda self: self["w"])


class OrderedItems(Items, OrderedDict):
    pass


@pytest.mark.parametrize(
    "nest", [Fields(X), Slots(X, 1), Named(X), Items(w=X), OrderedItems(w=X)], ids=type
)
def test_nests_keep_their_attributes(nest):
    def loss(nest):
        return (nest.w * nest.scale).sum()

    traced = gc.jit(loss)
    for scale in (3.0, 4.0):
        object.__setattr__(nest, "scale", scale)
        assert traced(nest).item() == X.sum() * scale
        gradient = gc.grad(loss)(nest)
        assert type(gradient) is type(nest) and gradient.scale == scale
        assert (gradient.w.numpy() == scale).all()
    for value, message in (X, "holds a tensor"), (object(), "is not a tensor"):
        object.__setattr__(nest, "scale", value)
        with pytest.raises(TypeError, match=f"'scale' of a {type(nest).__name__}.*{message}"):
            traced(nest)


def test_what_classes_add_to_nests():
    layer = Fields(gc.tensor(X))
    assert layer.twice is layer.twice
    assert (gc.grad(lambda layer: layer.twice.sum())(layer).w.numpy() == 2).all()

    class Negated(dict):
        def __getitem__(self, key):
            return -super().__getitem__(key)

    assert_matches(gc.jit(lambda d: d["w"])(Negated(w=X)).numpy(), -X)

    class Tagged(int):
        pass

    number = Tagged(1)
    number.tag = "a"
    with pytest.raises(TypeError, match="Tagged has attributes"):
        doubled(number)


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


def test_a_compiled_module_has_no_picture(tmp_path):
    model = save_model(onnx_model("(float[3] x) => (float[3] y) { y = Exp(x) }"), tmp_path)
    graphc("compile", model, "--target", "portable", "-o", tmp_path / "m.gcm")
    for load in (gc.Model, gc.InferenceSession):
        assert "compiled module has no picture" in load(tmp_path / "m.gcm")._repr_html_()
        with pytest.raises(ValueError, match="needs tune=True"):
            load(model, tune_seconds=5)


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
