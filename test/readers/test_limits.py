"""A small file that asks for too much is refused, within a cap on memory and on time."""

import os
import resource
import subprocess

import numpy as np
import onnx
import pytest
from harness import BUILD, GRAPHC, assert_clean, onnx_model, save_model
from onnx import helper

slow = pytest.mark.skipif(os.environ.get("GRAPHC_TEST_FULL") != "true", reason="takes seconds")


def cap():
    # AddressSanitizer maps terabytes, and is several times slower.
    if "sanitized" not in BUILD.name:
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.fixture
def capped(tmp_path):
    """Compiles a model up to a phase, and gives the exit status and all that was printed."""

    def compile(model, phase="graph"):
        path = tmp_path / "model.onnx" if isinstance(model, bytes) else save_model(model, tmp_path)
        if isinstance(model, bytes):
            path.write_bytes(model)
        command = [GRAPHC, "compile", path, "--emit", phase, "--target", "portable"]
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
        assert_clean(done.stderr)
        return done.returncode, done.stdout + done.stderr

    return compile


def chain(step, count):
    """`step` with {0} as the number of the value before it, and {1} as its own."""
    return " ".join(step.format(i, i + 1) for i in range(count))


def calls(depth, fan):
    model = onnx_model("(float[1] x) => (y) { y = own.f0(x) }")
    model.opset_import.add(domain="own", version=1)
    for level in range(depth):
        callee = {"op_type": f"f{level + 1}", "domain": "own"}
        callee = {"op_type": "Neg"} if level == depth - 1 else callee
        nodes = [
            helper.make_node(inputs=[f"v{i}"], outputs=[f"v{i + 1}"], **callee) for i in range(fan)
        ]
        model.functions.append(
            helper.make_function("own", f"f{level}", ["v0"], [f"v{fan}"], nodes, model.opset_import)
        )
    return model


def field(number, contents):
    """Protobuf's own writer refuses to nest as deeply."""
    length = bytes(len(contents) >> shift & 127 | 128 * (shift < 28) for shift in range(0, 35, 7))
    return bytes([number << 3 | 2]) + length + contents


def subgraphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return field(7, graph)


def loops(depth):
    """A long name counts as many nodes, which spares the test the time of making them."""
    nodes = f'["{"n" * 200_000}"] w{depth} = Neg(v{depth})'
    for i in reversed(range(depth)):
        nodes = f"""w{i} = Loop(four, , v{i}) <body = b (int64 i{i}, bool c{i}, v{i + 1})
            => (c{i}, w{i + 1}) {{ {nodes} }}>"""
    return onnx_model(f"(float[1] v0) => (w0) <int64 four = {{4}}> {{ {nodes} }}")


def sparse(elements, graph="() => (y) { y = Neg(w) }"):
    model = onnx_model(graph)
    values = onnx.numpy_helper.from_array(np.int8([1]), "w")
    indices = onnx.numpy_helper.from_array(np.int64([0]))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [elements]))
    return model


def with_lists(graph, **lists):
    return onnx_model(graph, weights={name: np.int64(value) for name, value in lists.items()})


AXES = ", ".join(f"n{i}" for i in range(30))
ONES = "<value = int64[1] {1}>"
REFUSED = {
    "calls": (lambda: calls(40, 2), "more than 2000000 nodes"),
    "deep calls": (lambda: calls(5000, 1), "nested more than 64 deep"),
    "deep subgraphs": (lambda: subgraphs(5000), "nested more than 64 deep"),
    "loops": (lambda: loops(14), "more than 2000000 nodes"),
    "constants together": (
        lambda: sparse(7 << 25, "(float[1, 4096, 2] x) => (y, z) { y = Neg(w)  z = DFT(x) }"),
        "the transform's matrix is too large",
    ),
    "sparse": (lambda: sparse(1 << 30), '"w", which is sparse, is too large'),
    "rank": (
        lambda: with_lists(
            f"() => (y) {{ s = ConstantOfShape {ONES} (n) y = ConstantOfShape(s) }}", n=[50000]
        ),
        "50000 axes",
    ),
    "axes": (
        lambda: with_lists(
            "(float x) => (y) { a = Range(z, n, o) y = Unsqueeze(x, a) }", z=0, n=50000, o=1
        ),
        "50000 axes",
    ),
    "list": (
        lambda: with_lists(
            f"(float[1] x) => (y) {{ s = ConstantOfShape {ONES} (n) y = Pad(x, s) }}", n=[70000]
        ),
        "more than 65536 elements",
    ),
    "work for a shape": (
        lambda: with_lists(
            f"""() => (y) {{ a = ConstantOfShape {ONES} (n)  b = MatMul(a, a)
                c = ReduceMin <keepdims = 0> (b, z)  y = ConstantOfShape(c) }}""",
            n=[1024, 1024],
            z=[0],
        ),
        "a value that decides a shape is too large to compute",
    ),
    "product of sums": (
        lambda: with_lists(f"(float[{AXES}] x) => (y) {{ p = Pad(x, n) y = Size(p) }}", n=[1] * 60),
        "expressions too long",
    ),
    "powers of an extent": (
        lambda: onnx_model(
            "(float[n] v0) => (v40) {"
            + chain("s{0} = Shape(v{0})  v{1} = Tile(v{0}, s{0})", 40)
            + "}"
        ),
        "expressions too long",
    ),
    "deep text": (lambda: "#a = " + "[" * 100_000, "nested too deeply"),
    "long extent in text": (
        lambda: '#a = #graph.dims<"' + "*".join(f"(n{i} + 1)" for i in range(40)) + '">',
        "a shorter expression",
    ),
}
SLOWLY_REFUSED = {
    "attributes": (lambda: field(7, field(1, b"\x2a\0" * (5 << 20))), "more than 4194304 nodes"),
}


@pytest.mark.parametrize(
    "case", [*REFUSED, *(pytest.param(case, marks=slow) for case in SLOWLY_REFUSED)]
)
def test_refusals(capped, case):
    make, message = (REFUSED | SLOWLY_REFUSED)[case]
    status, printed = capped(make())
    assert status == 1 and message in printed, printed[-500:]


def test_arithmetic_on_extents_that_grows_too_long_is_left_to_the_device(capped):
    squares = chain("v{1} = Mul(v{0}, v{0})", 40)
    status, printed = capped(onnx_model(f"(float[n] x) => (v40) {{ v0 = Shape(x) {squares} }}"))
    assert status == 0 and "graph.binary mul" in printed, printed[-500:]


def test_positions_that_grow_too_long_are_not_followed(capped):
    squares = chain("v{1} = Mul(v{0}, v{0})", 40)
    graph = (
        f"(float[n] x) => (y) {{ n = Size(x) v0 = Range(z, n, o) {squares} y = Gather(x, v40) }}"
    )
    status, printed = capped(with_lists(graph, z=0, o=1))
    assert status == 0 and "graph.gather" in printed, printed[-500:]


@pytest.mark.parametrize(
    "nodes, kept",
    [
        (
            "a = ConstantOfShape <value = float[1] {2}> (n)  b = MatMul(a, a)  y = ReduceSum(b)",
            "matmul",
        ),
        (
            """a = Constant <value = float[1, 1, 1] {2}> ()
            b = AveragePool <kernel_shape = [2000000001], pads = [1000000000, 1000000000]> (a)
            y = Cast <to = 7> (b)""",
            "pool",
        ),
    ],
    ids=["product", "pool"],
)
def test_costly_constants_are_left_to_the_device(capped, nodes, kept):
    status, printed = capped(with_lists(f"() => (y) {{ {nodes} }}", n=[8192, 8192]), "optimized")
    assert status == 0 and f"graph.{kept}" in printed, printed[-500:]


@slow
def test_constants_that_double_are_not_all_folded(capped):
    doublings = chain("v{1} = Concat <axis = 0> (v{0}, v{0})", 30)
    model = onnx_model(f"() => (y) <int8[1] v0 = {{1}}> {{ {doublings} y = ReduceMax(v30) }}")
    status, printed = capped(model, "optimized")
    assert status == 0 and "graph.reduce" in printed, printed[-500:]
