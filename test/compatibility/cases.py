"""The programs that a version's stored IR and modules are made of."""

import re
from dataclasses import dataclass

import numpy as np
from harness import ROOT, onnx_model

RNG = np.random.default_rng(0)
DEFINITIONS = "".join(path.read_text() for path in (ROOT / "dialects/graph").glob("*.td"))


@dataclass
class Case:
    """`forms` names the files to store: see `write.py`. Without `outputs`, the reference tells."""

    model: object
    inputs: dict
    forms: tuple
    flags: tuple = ()
    outputs: dict | None = None


def fractions(*shape):
    return RNG.uniform(0.1, 0.9, shape).astype(np.float32)


def kinds(enum):
    """How the IR spells the members of an enum."""
    members = re.search(rf'Graph_Enum<"{enum}", \[(.*?\])\]>', DEFINITIONS, re.DOTALL)[1]
    return re.findall(r'"(\w+)"\]', members)


def op_names():
    # A stage lasts from one pass to the next, and no text holds one.
    return set(re.findall(r'^def Graph_\w+Op\s+: \w+<[^"]*"(\w+)"', DEFINITIONS, re.M)) - {"stage"}


def _type(text):
    """`2x3xf32` as a tensor type. An `n` is a symbolic extent."""
    if text.startswith("n"):
        return f'tensor<?{text[1:]}, #graph.dims<"n[1..8]">>'
    return f"tensor<{text}>"


class Text:
    """A function that returns the result of each op that is added."""

    def __init__(self, **inputs):
        self.inputs, self.lines, self.results = inputs, [], {}
        names = {"float32": "f32", "int32": "i32"}
        self.types = {
            name: "x".join([*map(str, value.shape), names[value.dtype.name]])
            for name, value in inputs.items()
        }

    def op(self, text, result, types=None, name=None, returns=True):
        """`types` counts the operands whose types follow the colon: by default all."""
        name = name or f"r{len(self.lines)}"
        operands = [_type(self.types[n]) for n in re.findall(r"%(\w+)", text)[:types]]
        tail = " : " + ", ".join(operands) if operands else ""
        self.lines.append(f"%{name} = graph.{text}{tail}")
        self.types[name] = result
        if returns:
            self.results[name] = result

    def case(self, *forms):
        arguments = [f'%{n}: {_type(self.types[n])} {{graph.name = "{n}"}}' for n in self.inputs]
        types = ", ".join(map(_type, self.results.values()))
        lines = [*self.lines, f"return {', '.join(f'%{n}' for n in self.results)} : {types}"]
        body = "".join(f"  {line}\n" for line in lines)
        text = f"func.func @main({', '.join(arguments)}) -> ({types}) {{\n{body}}}\n"
        return Case(text, self.inputs, forms)


def elementwise():
    integers = np.int32([7, -7, 2, 0, 5])
    t = Text(x=fractions(5), y=fractions(5), i=integers, j=np.int32([2, 3, 2, 1, 4]))
    t.op("constant dense<[1.5, -2.5, 0.5, -0.75, 2.25]> : tensor<5xf32>", "5xf32", name="c")
    t.op("unary exp %x", "5xf32", name="large")
    operands = dict.fromkeys(["neg", "abs", "sign", "floor", "ceil", "round", "trunc"], "c")
    for kind in kinds("UnaryKind"):
        operand = (operands | {"not": "i", "acosh": "large"}).get(kind, "x")
        t.op(f"unary {kind} %{operand}", t.types[operand], types=1)
    for kind in kinds("BinaryKind"):
        a, b = ("x", "y") if kind in ("add", "sub", "mul", "pow", "min", "max") else ("i", "j")
        t.op(f"binary {kind} %{a}, %{b}", t.types[a], types=1)
    for kind in kinds("CompareKind"):
        t.op(f"compare {kind} %i, %j", "5xi1", types=1, name=kind)
    t.op("select %lt, %x, %y", "5xf32", types=2)
    t.op("bitcast %x to ui32", "5xui32")
    for dtype in ("i1", "i8", "i16", "i64", "ui8", "ui16", "ui32", "ui64", "f16", "bf16", "f64"):
        t.op(f"cast %i to {dtype}", f"5x{dtype}")
    return t.case("mlir")


def movement():
    t = Text(x=fractions(3, 5), rows=fractions(4, 5), i=np.int32([4, -5, 4]), u=fractions(3, 3))
    t.types["rows"] = "nx5xf32"
    t.lines.append('graph.guard le ["n[1..8]", 6] "too many rows"')
    t.lines.append('graph.guard eq ["n[1..8]%2", 0] "an odd number of rows"')
    t.op('iota ["n[1..8]"]', "nxi32")
    t.op('extent ["(n[1..8] + 1)/2"]', "i64")
    t.op("constant dense<7.0> : tensor<f32>", "f32", name="value")
    t.op("reshape %x [3, 1, 5]", "3x1x5xf32", name="deep")
    t.op("transpose %deep [2, 0, 1]", "5x3x1xf32")
    t.op("broadcast %deep [3, 2, 5]", "3x2x5xf32")
    t.op("slice %x starts [2, 1] sizes [2, 2] steps [-2, 3]", "2x2xf32")
    t.op("concat %x, %u axis 1", "3x8xf32")
    t.op("gather %rows, %i axis 1", "nx3xf32")
    t.op("saved %x", "3x5xf32")
    t.op("unfold %x axis 1 sizes [2, 2] stride 2 dilation 2", "3x2x2xf32")
    for mode in kinds("PadMode"):
        t.op(f"pad {mode} %x, %value low [1, 0] high [0, 2]", "4x7xf32")
    for kind in kinds("ScatterKind"):
        t.op(f"scatter {kind} %x, %i, %u axis 1", "3x5xf32")
    resizes = [(mode, "half_pixel") for mode in kinds("ResizeMode")]
    for mode, grid in resizes + [("linear", grid) for grid in kinds("ResizeGrid")]:
        crop = " {crop = array<f64: 0.25, 1.0>}" * (grid == "tf_crop_and_resize")
        t.op(f"resize {mode} {grid} %x axis 1 size [7]{crop}", "3x7xf32")
    options = "{scale = 0.6, cubic_a = -0.5, exclude_outside, antialias}"
    t.op(f"resize cubic half_pixel %x axis 1 size [3] {options}", "3x3xf32")
    return t.case("mlir")


def reductions():
    keys, groups = np.int32([5, 1, 4, 1, 9, 2, 6]), np.int32([0, 0, 1, 1, 1, 4, 4])
    t = Text(x=fractions(3, 5), keys=keys, groups=groups)
    for kind in kinds("ReduceKind"):
        t.op(f"reduce {kind} %x [1]", "3x1xf32")
        if kind != "mean":
            t.op(f"scan {kind} %x axis 0", "3x5xf32")
    t.op("scan sum %keys, %groups axis 0", "7xi32")
    t.op("arg_reduce max %x axis 0", "1x5xi64")
    t.op("arg_reduce min %keys axis 0 {last}", "1xi64")
    window = "window [2, 2] strides [1, 2] dilations [2, 1] low [0, 1] high [1, 0] sizes [2, 3]"
    for kind in kinds("PoolKind"):
        t.op(f"pool {kind} %x {window}", "2x3xf32")
    t.op("sort %x axis 1 {descending}", "3x5xi32")
    t.op("sort %keys axis 0 {run = 4}", "7xi32", name="runs")
    t.op("merge_runs %keys, %runs axis 0 run 4", "7xi32")
    t.op("search %groups, %keys", "7xi32")
    for options in ("", " {log}"):
        t.op(f"softmax %x [1]{options}", "3x5xf32")
    for options in ("", " {rms}"):
        t.op(f"normalize %x [1] epsilon 0.125{options}", "3x5xf32")
    for options in ("", " {approximate}"):
        t.op(f"gelu %x{options}", "3x5xf32")
    return t.case("mlir")


def contractions():
    shapes = {"x": (1, 6, 4), "w": (2, 3, 2), "f": (2, 6, 3), "m": (1, 4, 3), "mask": (1, 6, 5)}
    t = Text(**{name: fractions(*s) for name, s in (shapes | {"k": (1, 5, 4)}).items()})
    window = "strides [2] dilations [1] low [1] high [0]"
    t.op(f"conv %x, %w {window} {{channels_last, groups = 2}}", "1x3x2xf32")
    t.op(f"conv_transpose %x, %f {window}", "1x2x8xf32")
    t.op("matmul %x, %m", "1x6x3xf32")
    t.op("attention %x, %k, %k scale 0.5 causal [-1] {guarded}", "1x6x4xf32")
    t.op("attention %x, %k, %k, %mask scale 0.5", "1x6x4xf32", name="y")
    t.op("attention_statistics %x, %k, %mask scale 0.5", "1x6x2xf32", name="statistics")
    t.op("binary mul %y, %x", "1x6x4xf32", types=1, name="product", returns=False)
    t.op("reduce sum %product [2]", "1x6x1xf32", name="delta", returns=False)
    t.op(
        "attention_gradient of 1 %x, %k, %k, %x, %statistics, %delta, %mask scale 0.5", "1x5x4xf32"
    )
    return t.case("mlir")


def gradients():
    text = """!t = tensor<f32>
func.func @main(%x: !t {graph.name = "x"}) -> !t {
  %v = graph.variable %x : !t
  %c = graph.stop_gradient %v : !t
  %f = graph.unary exp %c : !t
  %y = graph.hole : !t
  %dy = graph.hole : !t
  %dx = graph.binary div %dy, %y : !t
  %l = graph.custom_gradient (%f) holes (%y, %dy) inputs (%v) gradients (%dx)
      : (!t, !t, !t, !t, !t) -> !t
  %d = graph.gradient %l, %v : !t, !t
  return %d : !t
}
"""
    return Case(text, {"x": fractions()}, ("source.mlir",))


def network(*flags, forms):
    model = onnx_model(
        """(float[batch, 3, side, 8] x) => (float[batch, ?, 16] y) {
        [stem] c = Conv <pads = [1, 1, 1, 1]> (x, filter)
        r = Relu(c)
        t = Transpose <perm = [0, 2, 3, 1]> (r)
        s = Reshape(t, shape)
        [head] p = MatMul(s, weight)
        y = Softmax(p)
    }""",
        weights={
            "filter": fractions(16, 3, 3, 3) - 0.5,
            "shape": np.int64([0, -1, 16]),
            "weight": fractions(16, 16) - 0.5,
        },
    )
    ranges = "--dim", "batch=1..4", "--dim", "side=4..16"
    return Case(model, {"x": fractions(3, 3, 5, 8)}, forms, (*ranges, *flags))


def control_flow():
    model = onnx_model("""(float[5] x, int64 count) => (float[5] y, int64[1, ?] found) {
        [steps] grown = Loop(count, , x) <body = body (int64 i, bool go, float[5] a)
            => (bool on, float[5] b) { on = Identity(go)  b = Add(a, a) }>
        total = ReduceSum <keepdims = 0> (grown)
        zero = Constant <value_float = 0.0> ()
        positive = Greater(total, zero)
        y = If(positive) <then_branch = yes () => (float[5] p) { p = Relu(grown) },
                          else_branch = no () => (float[5] q) { q = Neg(grown) }>
        found = NonZero(y)
    }""")
    inputs = {"x": np.float32([1, -2, 0, 4, 0.5]), "count": np.array(3)}
    return Case(model, inputs, ("mlir", "gcm"), ("--dim", "steps.steps=0..8"))


def shader():
    code = (
        "layout(local_size_x = 16) in; layout(binding = 0) readonly buffer X { float x[]; }; "
        "layout(binding = 1) buffer Y { float y[]; }; "
        "layout(push_constant) uniform C { float factor; }; void main() { "
        "uint i = gl_GlobalInvocationID.x; if (i < x.length()) y[i] += x[i] * factor; }"
    )
    text = f"""!x = tensor<?xf32, #graph.dims<"n[1..99]">>
    func.func @main(%x: !x {{graph.name = "x"}}, %c: tensor<2xf32> {{graph.name = "c"}}) -> !x {{
      %y = graph.shader "scale"(%x) constants(%c) grid ["n[1..99]", 1, 1] zeroed [0] offsets [1]
          {{code = "{code}"}} : (!x, tensor<2xf32>) -> !x
      return %y : !x
    }}"""
    x = fractions(37)
    return Case(text, {"x": x, "c": np.float32([2, 3])}, ("mlir", "gcm"), (), {"output0": x * 3})


def row_sums():
    model = onnx_model("(float[3, 9] x) => (float[3, 1] y) { y = ReduceL1 <axes = [1]> (x) }", 13)
    return Case(model, {"x": fractions(3, 9)}, ("tuned.mlir",))


def all_cases():
    simple = elementwise, movement, reductions, contractions, gradients, control_flow, shader
    return {make.__name__: make() for make in (*simple, row_sums)} | {
        "network": network(forms=("mlir", "optimized.mlir", "gcm")),
        "network_f16": network("--precision", "f16", forms=("gcm",)),
    }
