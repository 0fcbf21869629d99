"""Functions, subgraphs, node order, and the ways that weights are stored."""

import subprocess

import harness
import numpy as np
import onnx
import pytest
from harness import Refused, assert_matches, onnx_model, run
from onnx import TensorProto, helper, numpy_helper

X = np.array([1, -2, 3], np.float32)


def with_functions(graph, *functions):
    header = '<ir_version: 10, opset_import: ["" : 20, "local" : 1]>'
    return onnx.parser.parse_model("\n".join([header, "g", graph, *functions]))


def function(text, opset=20, overload=""):
    imports = f'opset_import: ["" : {opset}, "local" : 1]'
    return f'<domain: "local", overload: "{overload}", {imports}> {text}'


def test_functions_take_attributes_defaults_and_overloads():
    model = with_functions(
        """(float[3] x) => (float[3] a, float[3] b, float[3] c, float[3] d, float[3] e) {
            a = local.Leak <slope = 2.0> (x)  b = local.Leak (x)  c = local.Leak:negated (x)
            d = local.Outer <amount = 3.0> (x)  e = local.Outer (x) }""",
        function(
            "Leak <slope: float = 0.5> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }"
        ),
        function("Leak (x) => (y) { y = Neg(x) }", overload="negated"),
        function("""Outer <amount> (x, least) => (y)
            { t = local.Leak <slope: float = @amount> (x)  y = Clip(t, least) }"""),
    )
    got = run(model, {"x": X})
    assert [got[name][1] for name in "abcde"] == [-4, -1, 2, -6, -1]


def test_a_function_has_its_own_opset():
    model = with_functions(
        "(float[1,2,2] x) => (float[1,2,2] y) { y = local.Old(x) }",
        function("Old (x) => (y) { y = Softmax(x) }", opset=11),
    )
    assert run(model, {"x": np.zeros((1, 2, 2), np.float32)})["y"].ravel().tolist() == [0.25] * 4


@pytest.mark.parametrize(
    "body,message",
    [
        ("y = local.F(x)", "may not call itself"),
        ("y = Transpose <perm = [4]> (x)", r'node "call/y" \(Transpose\): there is no axis 4'),
        ("y = Mystery(x)", r"unsupported operator: Mystery \(1 node\)"),
    ],
)
def test_errors_inside_functions(body, message):
    graph = "(float[3] x) => (float[3] call) { call = local.F(x) }"
    with pytest.raises(Refused, match=message):
        run(with_functions(graph, function(f"F (x) => (y) {{ {body} }}")), {"x": X})


def test_unsorted_nodes_and_captured_values():
    model = onnx_model("""(float[3] x) => (float[7] y) {
        y = If (yes) <then_branch = t () => (float[3] p) { p = Add(late, x) },
                      else_branch = e () => (float[3] q) { q = Transpose <perm = [9]> (x) }>
        yes = Equal(count, three)  count = Size(x)  three = Constant <value_int = 3> ()
        late = Mul(x, x) }""")
    assert_matches(run(model, {"x": X})["y"], X * X + X)


def test_a_condition_known_only_at_run_time(backend):
    model = onnx_model("""(float[300] x) => (float[300] y) <float zero = {0}> {
        total = ReduceSum(x)  positive = Greater(total, zero)
        y = If (positive) <then_branch = t () => (float[300] p) { p = Sqrt(x) },
                           else_branch = e () => (float[300] q) { q = Neg(x) }> }""")
    for value, want in [(9, 3), (-9, 9)]:
        got = run(model, {"x": np.full(300, value, np.float32)}, device=backend)
        assert_matches(got["y"], np.full(300, want, np.float32))


def test_short_loops():
    model = onnx_model("""(float[3] x) => (float[3] last, float[3,3] all, float sum, float[3] sums)
        <int64 many = {99}, int64 two = {2}, bool yes = {1}, float zero = {0}> {
        last, all = Loop (many, yes, x) <body = b (int64 i, bool c, float[3] v) =>
            (bool more, float[3] next, float[3] seen)
            { more = Less(i, two)  next = Add(v, v)  seen = Identity(v) }>
        sum, sums = Scan (zero, x) <num_scan_inputs = 1, scan_input_directions = [1],
            body = s (float t, float e) => (float u, float w)
            { u = Add(t, e)  w = Identity(u) }> }""")
    want = {"last": X * 8, "all": np.stack([X, X * 2, X * 4])}
    assert_matches(run(model, {"x": X}), want | {"sum": X.sum(), "sums": X[::-1].cumsum()})


def test_a_weight_listed_as_an_input_has_a_default():
    model = onnx_model(
        "(float[3] x, float[3] w) => (float[3] y) { y = Mul(x, w) }", weights={"w": X}
    )
    assert_matches(run(model, {"x": X})["y"], X * X)
    assert_matches(run(model, {"x": X, "w": -X})["y"], -X * X)


def test_an_old_subgraph_lists_its_weights_as_inputs():
    model = onnx_model("""(float[3] x) => (float[3] y) { y = Scan (x, x) <num_scan_inputs = 1,
        body = b (float[3] v, float e, float k = {2}) => (float[3] w) { w = Mul(v, k) }> }""")
    model.ir_version = 3
    assert_matches(run(model, {"x": X})["y"], X * 8)


def test_every_storage_of_every_type():
    weights, want = [], {}
    for dtype in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]:
        values = np.array([-1, 0, 77, -128] * 25).astype(dtype)
        weights.append(numpy_helper.from_array(values[:5], f"short{dtype}"))
        want[f"short{dtype}"] = values[:5]
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        # Names of different lengths misalign the raw bytes in different ways.
        raw = [numpy_helper.from_array(values, f"raw{dtype}{'_' * n}") for n in range(3)]
        for tensor in [helper.make_tensor(f"typed{dtype}", kind, [100], values), *raw]:
            weights.append(tensor)
            want[tensor.name] = values
    sparse = []
    for name, indices in {"offsets": [1, 5], "coordinates": [[0, 1], [1, 2]]}.items():
        parts = numpy_helper.from_array(X[:2], name), numpy_helper.from_array(np.array(indices))
        sparse.append(helper.make_sparse_tensor(*parts, [2, 3]))
        want[name] = np.array([[0, 1, 0], [0, 0, -2]], np.float32)
    outputs = [onnx.ValueInfoProto(name=name) for name in want]
    graph = helper.make_graph([], "g", [], outputs, weights, sparse_initializer=sparse)
    assert_matches(run(helper.make_model(graph), {}), want)


def external_model(folder, location, **entries):
    model = onnx_model("(float[3] x) => (float[3] y) { y = Add(x, w) }")
    weight = model.graph.initializer.add(name="w", dims=[3], data_type=TensorProto.FLOAT)
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    folder.mkdir(parents=True, exist_ok=True)
    return harness.save_model(model, folder)


def test_external_data(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/w.bin").write_bytes(b"odd" + X.tobytes() + b"rest")
    assert_matches(run(external_model(tmp_path, "data/w.bin", offset=3), {"x": X})["y"], X + X)


def test_external_data_in_a_hugging_face_cache(tmp_path):
    snapshot = tmp_path / "snapshots/main/onnx"
    blobs = tmp_path / "blobs"
    external_model(blobs, "model.onnx_data")
    (blobs / "0123").write_bytes(X.tobytes())
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/model.onnx")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/0123")
    assert_matches(run(snapshot / "model.onnx", {"x": X})["y"], X + X)


def test_external_data_in_the_store_that_a_cache_shares(tmp_path):
    repository, blob = tmp_path / "models--a--b", tmp_path / "blobs/ab/abcd"
    model = external_model(repository / "snapshots/main", "w.bin")
    (repository / "blobs").mkdir()
    blob.parent.mkdir(parents=True)
    blob.write_bytes(X.tobytes())
    (repository / "blobs/0123").symlink_to("../../blobs/ab/abcd")
    (model.parent / "w.bin").symlink_to("../../blobs/0123")
    with pytest.raises(Refused, match="outside the model's folder"):
        run(model, {"x": X})
    (tmp_path / "blobs/.huggingface-shared-blobs").write_text("1\n")
    assert_matches(run(model, {"x": X})["y"], X + X)


@pytest.mark.parametrize("place", ["secret", "repository/secret", "other/blobs/secret"])
def test_a_snapshot_links_only_to_its_blobs(tmp_path, place):
    model = external_model(tmp_path / "repository/snapshots/main", "w.bin")
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / place).write_bytes(X.tobytes())
    (model.parent / "w.bin").symlink_to(tmp_path / place)
    with pytest.raises(Refused, match="outside the model's folder"):
        run(model, {"x": X})


@pytest.mark.parametrize(
    "location,entries,message",
    [
        ("gone.bin", {}, '"gone.bin", which is missing'),
        ("w.bin", {"offset": 4}, '"w.bin" is cut short'),
        ("w.bin", {"offset": 2**64 - 1}, '"w.bin" is cut short'),
        ("w.bin", {"offset": "-1"}, "invalid external offset"),
        ("w.bin", {"length": 8}, "holds 8 bytes"),
        (".", {}, "not a regular file"),
        ("../other.bin", {}, "outside the model's folder"),
        ("{root}/other.bin", {}, "outside the model's folder"),
        ("link.bin", {}, "outside the model's folder"),
        ("up/other.bin", {}, "outside the model's folder"),
        ("a/../../other.bin", {}, "outside the model's folder"),
        ("w.bin\0/x", {}, "is no file's name"),
    ],
)
def test_bad_external_data(tmp_path, location, entries, message):
    path = external_model(tmp_path / "model", location.format(root=tmp_path), **entries)
    (tmp_path / "other.bin").write_bytes(X.tobytes())
    (tmp_path / "model/w.bin").write_bytes(X.tobytes())
    (tmp_path / "model/link.bin").symlink_to("../other.bin")
    (tmp_path / "model/up").symlink_to("..")
    with pytest.raises(Refused, match=message):
        run(path, {"x": X})


def test_the_page_of_operators_is_current():
    page = subprocess.check_output([harness.BUILD / "bin/graphc-operators"], text=True)
    assert (harness.ROOT / "docs/operators.md").read_text() == page
