"""InferenceSession and IOBinding. Most tests run the same code on onnxruntime too."""

import pickle
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import graphc
import numpy as np
import onnx
import onnxruntime
import pytest
from harness import assert_matches, onnx_model, save_model

WEIGHT = np.random.default_rng(0).standard_normal((3, 3), np.float32)
MODEL = onnx_model(
    """(float[batch, 3] x, int64[?] picks, float offset)
        => (float[batch, 3] y, float[?, 3] picked) {
        product = MatMul(x, weight)
        y = Add(product, offset)
        picked = Gather(y, picks)
    }""",
    weights={"weight": WEIGHT, "offset": np.float32(0.5)},
)
MODEL.producer_name, MODEL.domain, MODEL.doc_string, MODEL.model_version = "maker", "a.b", "Hé", 7
MODEL.graph.doc_string = "A graph"
onnx.helper.set_model_props(MODEL, {"labels": "cat,dog"})
X = np.arange(6, dtype=np.float32).reshape(2, 3)
FEEDS = {"x": X, "picks": np.int64([1, 1, 0])}
Y = X @ WEIGHT + np.float32(0.5)


@pytest.fixture(params=[onnxruntime, graphc], ids=["onnxruntime", "graphc"])
def ort(request):
    return request.param


@pytest.fixture
def session(ort):
    return ort.InferenceSession(MODEL.SerializeToString())


@pytest.fixture(scope="module")
def ours():
    return graphc.InferenceSession(MODEL.SerializeToString())


def test_descriptions(session):
    def described(ports):
        return [(port.name, port.type, port.shape) for port in ports]

    assert described(session.get_inputs()) == [
        ("x", "tensor(float)", ["batch", 3]),
        ("picks", "tensor(int64)", [None]),
    ]
    assert described(session.get_outputs()) == [
        ("y", "tensor(float)", ["batch", 3]),
        ("picked", "tensor(float)", [None, 3]),
    ]
    assert described(session.get_overridable_initializers()) == [("offset", "tensor(float)", [])]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.description) == ("maker", "a.b", "Hé")
    assert (meta.graph_name, meta.graph_description, meta.version) == ("g", "A graph", 7)
    assert meta.custom_metadata_map == {"labels": "cat,dog"}
    assert set(session.get_providers()) == session.get_provider_options().keys()


@pytest.mark.parametrize("dtype", [t for t in graphc.DType if t != "bfloat16"], ids=str)
def test_type_names(dtype):
    def names(ort):
        value = ort.OrtValue.ortvalue_from_numpy(np.zeros(3, dtype))
        return value.data_type(), value.element_type(), value.tensor_size_in_bytes()

    assert names(graphc) == names(onnxruntime)


def test_run(ort, session):
    for names in (None, []):
        outputs = session.run(names, FEEDS)
        assert type(outputs) is list
        assert_matches(dict(enumerate(outputs)), {0: Y, 1: Y[[1, 1, 0]]})
    picked, y = session.run(output_names=["picked", "y"], input_feed=FEEDS, run_options=None)
    assert (picked.shape, y.shape) == ((3, 3), (2, 3))
    assert_matches(session.run({"y": 0}.keys(), FEEDS)[0], Y)
    assert_matches(session.run(["y"], FEEDS | {"offset": np.array(0, "f")})[0], X @ WEIGHT)
    assert_matches(session.run(["y"], {"x": X.astype(int).tolist(), "picks": [0]})[0], Y)
    values = {name: ort.OrtValue.ortvalue_from_numpy(value) for name, value in FEEDS.items()}
    assert_matches(session.run(["y"], values)[0], Y)
    assert_matches(session.run_with_ort_values(["y"], values)[0].numpy(), Y)

    done, results = threading.Event(), []
    session.run_async(["y"], FEEDS, lambda *given: (results.extend(given), done.set()), "mine")
    assert done.wait(120) and results[1:] == ["mine", ""]
    assert_matches(results[0][0], Y)


def test_axes_of_one_name_may_differ(ort):
    model = onnx_model("(float[n] a, float[n] b) => (float[?] y) { y = Concat <axis = 0> (a, b) }")
    session = ort.InferenceSession(model.SerializeToString())
    for lengths in [(2, 2), (1, 3), (4, 3), (3, 3)]:
        a, b = (np.arange(n, dtype=np.float32) for n in lengths)
        assert_matches(session.run(None, {"a": a, "b": b})[0], np.concatenate([a, b]))


def test_feeds_may_change_after_run_async():
    session, results = graphc.InferenceSession(MODEL.SerializeToString()), queue.Queue()
    run, changed, x = session.run, threading.Event(), X.copy()
    session.run = lambda *given: changed.wait() and run(*given)
    session.run_async(["y"], FEEDS | {"x": x}, lambda outputs, *_: results.put(outputs), None)
    x[...] = 0
    changed.set()
    assert_matches(results.get(timeout=120)[0], Y)


def test_options(ort, tmp_path):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_free_dimension_override_by_name("batch", 2)
    with pytest.raises(AttributeError):
        options.misspelled = True
    providers = [("CPUExecutionProvider", {})]
    session = ort.InferenceSession(save_model(MODEL, tmp_path), options, providers=providers)
    options.add_free_dimension_override_by_name("batch", 5)
    assert session.get_inputs()[0].shape == [2, 3]
    run_options = ort.RunOptions()
    assert_matches(session.run(None, FEEDS, run_options)[0], Y)
    run_options.terminate = True
    with pytest.raises(Exception, match="terminate"):
        session.run(None, FEEDS, run_options)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_options_have_onnxruntimes_attributes(name):
    theirs, ours = getattr(onnxruntime, name)(), getattr(graphc, name)()
    for attribute in dir(theirs):
        if attribute[0] != "_" and not callable(value := getattr(theirs, attribute)):
            assert getattr(ours, attribute) == getattr(value, "value", value)


@pytest.mark.parametrize(
    ("names", "feeds", "error", "message"),
    [
        (None, {"x": X}, ValueError, "picks"),
        (None, FEEDS | {"extra": X}, ValueError, "extra"),
        (["z"], FEEDS, ValueError, "output.*z"),
        (None, FEEDS | {"x": X.astype(np.float64)}, ValueError, r"\bx\b.*f64"),
        (None, FEEDS | {"x": X.T}, ValueError, r"\bx\b.*3"),
        (None, FEEDS | {"x": X[0]}, ValueError, r"\bx\b"),
        (None, FEEDS | {"x": "text"}, TypeError, "input 'x'"),
        (None, FEEDS | {"x": None}, TypeError, "input 'x'"),
        (None, FEEDS | {"x": [[1, 2, 3], [4]]}, TypeError, "input 'x'"),
        (None, FEEDS | {"picks": [0.5]}, ValueError, "picks"),
        (None, {0: X}, TypeError, "names"),
        (None, [X], TypeError, "must be a dict"),
        ("y", FEEDS, TypeError, "output_names"),
    ],
)
def test_mistakes_name_the_input(ours, names, feeds, error, message):
    with pytest.raises(error, match=message):
        ours.run(names, feeds)
    assert_matches(ours.run(None, FEEDS)[0], Y)


def test_bad_models(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.onnx"):
        graphc.InferenceSession(tmp_path / "absent.onnx")
    for damaged in (b"", b"\xff" * 9, MODEL.SerializeToString()[:-90]):
        with pytest.raises(graphc.Error):
            graphc.InferenceSession(damaged)
    with pytest.raises(TypeError, match="path or bytes"):
        graphc.InferenceSession(MODEL)
    with pytest.raises(TypeError, match="precison"):
        graphc.InferenceSession(b"", precison="f16")


def test_graphcs_own_options(ours):
    device = graphc.Device.create()
    half = graphc.InferenceSession(
        MODEL.SerializeToString(), precision="f16", device=device, dims={"batch": np.int64([1, 9])}
    )
    assert not device.is_open
    y, _ = half.run(None, FEEDS | {"x": graphc.tensor(X)})
    assert_matches(y, Y, "f16")
    assert not np.allclose(y, Y, 1e-5) and device.stats().dispatches > 0
    compiles = device.stats().compiles
    half.run(None, FEEDS | {"x": np.ones((7, 3), np.float32)})
    assert device.stats().compiles == compiles


def test_sizes_that_depend_on_data():
    model = onnx_model("(float[6] x) => (int64[1, ?] y) { [found] y = NonZero(x) }")
    session = graphc.InferenceSession(model.SerializeToString())
    for x in (np.float32([0, 2, 0, 0, 1, 3]), np.zeros(6, np.float32)):
        assert_matches(session.run(None, {"x": x})[0], np.stack(x.nonzero()))
    model = onnx_model("""(int64[2] x) => (float[?] y) {
        n = ReduceMax(x)  [fill] y = ConstantOfShape(n) }""")
    session = graphc.InferenceSession(model.SerializeToString(), bounds={"fill.size": 5})
    assert session.run(None, {"x": [1, 5]})[0].shape == (5,)
    with pytest.raises(graphc.Error, match="fill.size 6"):
        session.run(None, {"x": [1, 6]})


def test_a_model_is_a_lazy_function():
    model = graphc.Model(MODEL.SerializeToString())
    assert model.inputs[0] == graphc.Port("x", graphc.float32, ("batch", 3))
    y, _ = model(graphc.tensor(X), FEEDS["picks"])
    (again,) = model.run(FEEDS, ["y"])
    assert_matches((y + again).numpy(), 2 * Y)
    slopes = graphc.grad(lambda weights: model(X, [0], parameters=weights)[0].sum())
    assert_matches(graphc.read(slopes(model.parameters())), {"weight": X.T @ np.ones_like(X)})


def test_a_model_takes_host_data_in_its_declared_types():
    model = onnx_model("(double[2] x, int32[1] i) => (double[1] y) { y = Gather(x, i) }")
    model, x = graphc.Model(model.SerializeToString()), np.array([0.1, 0.2])
    assert model(x, [1])[0].tolist() == model.run({"x": [0.1, 0.2], "i": [1]})[0].tolist() == [0.2]


def test_pickles_hold_the_model(tmp_path):
    path = save_model(MODEL, tmp_path)
    session = graphc.InferenceSession(path, precision="f16", device=0)
    pickled = pickle.dumps(session)
    path.unlink()
    clone = pickle.loads(pickled)
    assert np.array_equal(clone.run(None, FEEDS)[0], session.run(None, FEEDS)[0])
    assert clone.get_session_options() == session.get_session_options()
    with pytest.raises(pickle.PicklingError, match="changed or gone"):
        pickle.dumps(session)


def test_pickles_of_external_weights_hold_the_path(tmp_path):
    copy = onnx.load_from_string(MODEL.SerializeToString())
    onnx.save(copy, tmp_path / "a.onnx", save_as_external_data=True, size_threshold=0)
    clone = pickle.loads(pickle.dumps(graphc.InferenceSession(tmp_path / "a.onnx")))
    assert_matches(clone.run(None, FEEDS)[0], Y)


def test_threads_share_a_session():
    session = graphc.InferenceSession(MODEL.SerializeToString())

    def work(index):
        x = np.full((2 + index % 3, 3), index, np.float32)
        y, _ = session.run(None, FEEDS | {"x": x})
        assert_matches(y, x @ WEIGHT + np.float32(0.5))
        assert_matches((graphc.tensor(x) * 2).numpy(), x * 2)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(120)))


def test_binding_host_memory(ort, session):
    binding, x, picked = session.io_binding(), X.copy(), np.zeros((3, 3), np.float32)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("picks", FEEDS["picks"])
    binding.bind_output("picked", "cpu", 0, onnx.TensorProto.FLOAT, [3, 3], picked.ctypes.data)
    binding.bind_output("y")
    for scale in (1, 2):
        x[...] = X * scale
        want = x @ WEIGHT + np.float32(0.5)
        session.run_with_iobinding(binding)
        assert_matches(picked, want[[1, 1, 0]])
        assert_matches(binding.copy_outputs_to_cpu()[1], want)
    y = binding.get_outputs()[1]
    assert (y.shape(), y.device_name(), y.is_tensor()) == ([2, 3], "cpu", True)

    binding.clear_binding_outputs()
    target = np.zeros((2, 3), np.float32)
    binding.bind_ortvalue_output("y", ort.OrtValue.ortvalue_from_numpy(target))
    source = ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32)
    binding.bind_ortvalue_input("x", source)
    source.update_inplace(X)
    session.run_with_iobinding(binding)
    assert_matches(target, Y)


@pytest.mark.parametrize("device_type", ["cuda", "cpu"])
def test_outputs_stay_on_the_device(ours, device_type):
    binding, value, want = ours.io_binding(), graphc.OrtValue.ortvalue_from_numpy(X, device_type), X
    binding.bind_cpu_input("picks", FEEDS["picks"])
    before = graphc.stats().readbacks
    for _ in range(3):
        binding.bind_ortvalue_input("x", value)
        binding.bind_output("y", device_type)
        ours.run_with_iobinding(binding)
        (value,), want = binding.get_outputs(), want @ WEIGHT + np.float32(0.5)
    assert graphc.stats().readbacks == before and value.device_name() == device_type
    assert_matches(value.numpy(), want)


def test_binding_device_pointers(ours):
    binding = ours.io_binding()
    x = graphc.OrtValue.ortvalue_from_numpy(np.concatenate([X, X + 9]), "cuda", 0)
    y = graphc.OrtValue.ortvalue_from_numpy(np.full(8, 7, np.float32), "cuda", 0)
    binding.bind_input("x", x.device_name(), 0, np.float32, [2, 3], x.data_ptr())
    binding.bind_cpu_input("picks", FEEDS["picks"])
    binding.bind_output("y", "cuda", 0, np.float32, [2, 3], y.data_ptr())
    ours.run_with_iobinding(binding)
    assert_matches(y.numpy(), np.float32([*Y.flat, 7, 7]))
    assert_matches(binding.copy_outputs_to_cpu()[0], Y)

    with pytest.raises(ValueError, match="CUDA"):
        binding.bind_input("x", "cuda", 0, np.float32, [2, 3], 4096)
    with pytest.raises(ValueError, match="does not fit"):
        binding.bind_input("x", "cuda", 0, np.float32, [5, 3], x.data_ptr())
    with pytest.raises(ValueError, match="no output 'z'"):
        binding.bind_output("z")
    binding.bind_ortvalue_output("y", y)
    with pytest.raises(ValueError, match=r"'y' is float32\[2, 3\], but .* float32\[8\]"):
        ours.run_with_iobinding(binding)


def test_a_branch_broadcasts_after_other_shapes_were_seen():
    model = onnx_model(
        """(float[a] x, float[b] y, bool c) => (float[?] z) {
            z = If(c) <then_branch = t() => (float[?] p) { p = Add(x, y) },
                       else_branch = e() => (float[?] q) { q = Sub(x, y) }>
        }"""
    )
    session = graphc.InferenceSession(model.SerializeToString())
    for a, b in [(2, 2), (3, 3), (4, 1), (4, 4)]:
        x, y = np.arange(a, dtype=np.float32), np.arange(1, b + 1, dtype=np.float32)
        assert_matches(session.run(None, {"x": x, "y": y, "c": np.array(True)})[0], x + y)
