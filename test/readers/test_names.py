"""Whatever a model calls its tensors, nodes and extents stays text in all that graphc writes."""

import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import Refused, emit, graphc, inspect, onnx_model, run, save_model, sh

X = np.float32([1, -2, 3])
AWKWARD = "/a\"b\\c\n#error d*/ <e>&{f}|[g]; 'h' %s {0} $(i) größe"


def named(name, output=None):
    """Its input, node, extent and output are each called `name`, and a digit."""
    model = onnx_model("(float[n] x) => (float[n] y) { y = Neg(x) }")
    graph, node = model.graph, model.graph.node[0]
    graph.input[0].name = node.input[0] = name + "1"
    graph.output[0].name = node.output[0] = output or name + "2"
    node.name = name + "3"
    graph.input[0].type.tensor_type.shape.dim[0].dim_param = name + "4"
    return model


RANGE = ["--dim", f"{AWKWARD}4=1..9"]


def test_json(portable, tmp_path):
    path = save_model(named(AWKWARD), tmp_path)
    graphc("compile", path, *RANGE, "--target", "portable", "-o", tmp_path / "m.gcm")
    facts = inspect(tmp_path / "m.gcm")
    found = [facts["inputs"], facts["outputs"], facts["schedule"][0]["nodes"], facts["symbols"]]
    assert [entries[0]["name"] for entries in found] == [AWKWARD + digit for digit in "1234"]

    flags = ["--json", "--profile", "--trace", tmp_path / "t.json", "--warm-up=0", "--duration=0"]
    record = json.loads(graphc("bench", tmp_path / "m.gcm", *flags, device=portable))
    assert record["profile"][0]["nodes"][0]["name"] == AWKWARD + "3"
    assert json.loads((tmp_path / "t.json").read_text())["traceEvents"]


def test_ir_text():
    text = emit(named(AWKWARD), "graph", *RANGE)
    np.testing.assert_array_equal(run(text, {AWKWARD + "1": X})[AWKWARD + "2"], -X)


def test_graphviz(tmp_path):
    emit(named(AWKWARD), "dot", *RANGE, "-o", tmp_path / "m.dot")
    picture = ElementTree.fromstring(sh("dot", "-Tsvg", tmp_path / "m.dot"))
    assert len(picture.findall(".//*[@class='node']")) == 3
    shown = " ".join(picture.itertext())
    assert all(AWKWARD.replace("\n", " ") + digit in shown for digit in "1234")


@pytest.mark.parametrize("form", ["glsl", "hlsl", "msl"])
def test_shader_source(form, tmp_path):
    emit(named(AWKWARD), form, *RANGE, "-o", tmp_path / "kernels")
    (file,) = (tmp_path / "kernels").iterdir()
    assert re.fullmatch(r"\w+\.\w+", file.name, re.ASCII)
    assert not re.search(r"#error|\$|%s|ö", file.read_text())
    if form == "glsl":
        sh("glslangValidator", "--target-env", "vulkan1.2", file, "-o", tmp_path / "k.spv")


@pytest.mark.parametrize("form", ["spirv", "glsl"])
def test_kernels_stay_in_their_folder(form, tmp_path):
    model = onnx_model("(float[3] x, float[5] z) => (a, b) { a = Neg(x)  b = Abs(z) }")
    text = emit(model, "kernel")
    first, second = re.findall(r"kernel.func (@\w+)", text)
    text = text.replace(first, '@"../up"').replace(second, '@"..\\nup"')
    emit(text, form, "-o", tmp_path / "out/kernels")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.parent.name for path in files] == ["kernels"] * 2


def test_archive_entries(tmp_path):
    np.save(tmp_path / "x.npy", X)
    model = save_model(named(AWKWARD), tmp_path)
    graphc("run", model, "-i", tmp_path / "x.npy", "-o", tmp_path / "y.npz", "--device=reference")
    assert zipfile.ZipFile(tmp_path / "y.npz").namelist() == [AWKWARD + "2.npy"]


@pytest.mark.parametrize(
    "output, message",
    [("../y", "unpacked outside"), ("a\\..\\..\\y", "unpacked outside"), ("y" * 70000, "at most")],
    ids=["slash", "backslash", "long"],
)
def test_names_that_no_archive_may_hold(output, message):
    with pytest.raises(Refused, match=message):
        run(named("x", output), {"x1": X})


def test_names_that_are_not_text_stay_distinct(tmp_path):
    model = onnx_model(
        "(float[3] x) => (AAA, BBB, CCC) { AAA = Neg(x) BBB = Abs(x) CCC = Relu(x) }"
    )
    contents = model.SerializeToString()
    for old, new in {b"AAA": b"y\xe9z", b"BBB": b"y\xe8z", b"CCC": b"y\0z"}.items():
        contents = contents.replace(old, new)
    (tmp_path / "m.onnx").write_bytes(contents)
    got = {name: y.tolist() for name, y in run(tmp_path / "m.onnx", {"x": X}).items()}
    assert got == {r"y\xe9z": [-1, 2, -3], r"y\xe8z": [1, 2, 3], r"y\x00z": [1, 0, 3]}
