"""A small file that asks for too much is refused, within a cap on memory and on time."""

import os
import resource
import struct
import subprocess
import zlib

import numpy as np
import onnx
import pytest
from harness import BUILD, GRAPHC, NATIVE, assert_clean, onnx_model, run, save_model
from onnx import helper

slow = pytest.mark.skipif(os.environ.get("GRAPHC_TEST_FULL") != "true", reason="takes seconds")


def cap():
    # AddressSanitizer maps terabytes, and is several times slower.
    if "sanitized" not in BUILD.name:
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def run_capped(*words):
    done = subprocess.run([GRAPHC, *words], capture_output=True, text=True, preexec_fn=cap)
    assert_clean(done.stderr)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def capped(tmp_path):
    """Compiles a model up to a phase, and gives the exit status and all that was printed."""

    def compile(model, phase="graph"):
        path = tmp_path / "model.onnx" if isinstance(model, bytes) else save_model(model, tmp_path)
        if isinstance(model, bytes):
            path.write_bytes(model)
        return run_capped("compile", path, "--emit", phase, "--target", "portable")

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
    "parentheses in an extent": (
        lambda: '#a = #graph.dims<"' + "(" * 100_000 + 'n">',
        "expected less nesting",
    ),
    "deep extent in text": (
        lambda: (
            '#a = #graph.dims<"'
            + "".join(f"min(n{i}, 1 + " for i in range(300))
            + "m"
            + ")" * 300
            + '">'
        ),
        "a shorter expression",
    ),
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


def test_deep_extents_are_read_back(capped, tmp_path):
    """Each step nests the extent once more: n becomes (n + 1)/2 + m."""
    steps = chain("s{0} = Slice(v{0}, z, end, z, two)  v{1} = Concat <axis = 0> (s{0}, v)", 100)
    graph = f"(float[n] v0, float[m] v) => (y) {{ {steps} y = Size(v100) }}"
    model = with_lists(graph, z=[0], end=[2**62], two=[2])
    status, printed = capped(model)
    assert status == 0 and ")/2" * 100 in printed.replace(" + 1", ""), printed[-500:]
    (tmp_path / "deep.mlir").write_text(printed)
    assert run_capped("compile", tmp_path / "deep.mlir", "--emit", "graph") == (0, printed)

    feeds = {"v0": np.zeros(50, np.float32), "v": np.zeros(3, np.float32)}
    assert run(model, feeds, "--dim=n=1..99", "--dim=m=1..9", device=NATIVE)["y"] == 7


MEGABYTE = 1 << 20


def aliases(folder, places, dtype=onnx.TensorProto.FLOAT, use="Cast <to = 1> (w{0})"):
    """Each (location, offset) is a weight of a megabyte, and w.bin is hardly longer."""
    (folder / "w.bin").write_bytes(np.random.default_rng(0).bytes(MEGABYTE + 16384))
    elements = MEGABYTE // helper.tensor_dtype_to_np_dtype(dtype).itemsize
    nodes = chain(
        "k{0} = Constant <value_float = {0}.5> ()  c{0} = " + use + "  v{1} = Add(v{0}, c{0})",
        len(places),
    )
    model = onnx_model(f"(float[{elements}] v0) => (v{len(places)}) {{ {nodes} }}")
    for index, (location, offset) in enumerate(places):
        weight = model.graph.initializer.add(name=f"w{index}", dims=[elements], data_type=dtype)
        weight.data_location = weight.EXTERNAL
        weight.external_data.add(key="location", value=location)
        weight.external_data.add(key="offset", value=str(offset))
    return model


@pytest.mark.parametrize(
    "dtype, place",
    [
        (onnx.TensorProto.FLOAT, lambda i: ("w.bin", 4 * i + 1)),
        (onnx.TensorProto.FLOAT, lambda i: ("w.bin", 4 * i)),
        (onnx.TensorProto.BOOL, lambda i: ("w.bin", i)),
        (onnx.TensorProto.FLOAT, lambda i: (f"{i}/../w.bin", 4 * i)),
    ],
    ids=["unaligned", "aligned", "bool", "many names"],
)
def test_weights_that_overlap(capped, tmp_path, dtype, place):
    status, printed = capped(aliases(tmp_path, [place(i) for i in range(3000)], dtype))
    assert status == 1 and "whose external data overlaps that of others" in printed, printed[-500:]


@pytest.mark.parametrize("offset", [0, 1])
def test_tied_weights_are_held_and_written_once(tmp_path, offset):
    path = save_model(aliases(tmp_path, [("w.bin", offset)] * 2200), tmp_path)
    status, printed = run_capped("compile", path, "--target", "portable", "-o", tmp_path / "m.gcm")
    assert status == 0, printed[-500:]
    assert (tmp_path / "m.gcm").stat().st_size < 3 * MEGABYTE


@slow
def test_tied_weights_are_not_all_folded(tmp_path):
    model = aliases(tmp_path, [("w.bin", 0)] * 2200, use="Mul(w{0}, k{0})")
    path = save_model(model, tmp_path)
    status, printed = run_capped("compile", path, "--target", "portable", "-o", tmp_path / "m.gcm")
    assert status == 0, printed[-500:]


def blank_png(width, height, depth, colour_type, samples):
    def chunk(kind, data):
        return struct.pack(">I4s", len(data), kind) + data + zlib.crc32(kind + data).to_bytes(4)

    deflater, row = zlib.compressobj(1), bytes(1 + width * samples * depth // 8)
    data = b"".join(deflater.compress(row) for _ in range(height)) + deflater.flush()
    header = chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, colour_type))
    palette = chunk(b"PLTE", b"\x33" * 3)
    return b"\x89PNG\r\n\x1a\n" + header + palette + chunk(b"IDAT", data) + chunk(b"IEND", b"")


@pytest.mark.parametrize(
    "height, form, value",
    [
        pytest.param(8192, (1, 3, 1), 0.2, id="palette"),
        pytest.param(8192, (8, 6, 4), 0, id="RGBA", marks=slow),
        pytest.param(4096, (16, 6, 4), 0, id="16-bit RGBA", marks=slow),
    ],
)
def test_the_largest_images_fit(tmp_path, height, form, value):
    model = save_model(onnx_model("(float[1, 1, 8, 8] x) => (y) { y = Identity(x) }"), tmp_path)
    image, out = tmp_path / "blank.png", tmp_path / "out.npz"
    contents = blank_png(16384, height, *form)
    words = ["run", model, "-i", image, "-o", out, "--device", "reference"]
    image.write_bytes(contents)
    status, printed = run_capped(*words)
    assert status == 0, printed
    np.testing.assert_allclose(np.load(out)["y"], value, rtol=1e-5)
    image.write_bytes(contents.replace((16384).to_bytes(4), (16385).to_bytes(4), 1))
    status, printed = run_capped(*words)
    assert status == 1 and f"more than the {16384 * height} pixels" in printed, printed
