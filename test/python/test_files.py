"""Files as people save them, through the library. test/readers has the same for the command."""

import os

import graphc
import numpy as np
import onnx
import pytest
from foreign_files import COMMON
from harness import onnx_model

X = np.float32([1, -2, 3])
GLSL = """layout(local_size_x = 3) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
#include "größe.glsl"
void main() { y[gl_LocalInvocationIndex] = SCALE * x[gl_LocalInvocationIndex]; }
"""


def adder():
    return onnx_model("(float[3] x) => (float[3] NAME) { NAME = Add(x, w) }", weights={"w": X})


@pytest.mark.parametrize("kind", COMMON)
@pytest.mark.parametrize(
    "load, name",
    [
        (graphc.Model, "m.onnx"),
        (graphc.Model, "m.gcm"),
        (graphc.InferenceSession, "m.onnx"),
        (graphc.load_safetensors, "w.safetensors"),
        (graphc.load_checkpoint, "w.pt"),
        (graphc.Kernel.load, "k.comp"),
    ],
)
def test_other_files_are_called_by_name(tmp_path, load, name, kind):
    (tmp_path / name).write_bytes(COMMON[kind])
    with pytest.raises(graphc.Error, match=f"{name}: the file is a {kind}"):
        load(tmp_path / name)


@pytest.mark.parametrize("name", ["My größe 画像 (2)", os.fsdecode(b"caf\xe9")])
def test_awkward_paths(tmp_path, name):
    (tmp_path / "new").mkdir()
    options = {"save_as_external_data": True, "location": "wéights 1.DATA", "size_threshold": 0}
    onnx.save(adder(), tmp_path / "new/M.ONNX", "protobuf", **options)
    folder = (tmp_path / "new").rename(tmp_path / name)
    (y,) = graphc.InferenceSession(folder / "M.ONNX").run(None, {"x": X})
    np.testing.assert_array_equal(y, X + X)

    graphc.save_safetensors(folder / "W.SAFETENSORS", {"größe": X})
    arrays, _ = graphc.load_safetensors(folder / "W.SAFETENSORS")
    np.testing.assert_array_equal(arrays["größe"], X)

    (folder / "wéights 1.DATA").unlink()
    with pytest.raises(graphc.Error, match='"wéights 1.DATA", which is missing'):
        graphc.InferenceSession(folder / "M.ONNX").run(None, {"x": X})


def test_names_and_descriptions_that_are_not_utf8():
    model = adder()
    model.doc_string = "NAME"
    session = graphc.InferenceSession(model.SerializeToString().replace(b"NAME", b"caf\xe9"))
    assert session.get_outputs()[0].name == session.get_modelmeta().description == r"caf\xe9"
    np.testing.assert_array_equal(session.run([r"caf\xe9"], {"x": X})[0], X + X)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_shaders_from_windows(tmp_path, encoding):
    (tmp_path / "größe.glsl").write_text("#define SCALE \\\n 2.0\n", encoding, newline="\r\n")
    (tmp_path / "Twice.COMP").write_text(GLSL, encoding, newline="\r\n")
    kernel = graphc.Kernel.load(tmp_path / "Twice.COMP")
    (y,) = kernel(X, outputs=[graphc.KernelOutput(X.shape)], grid=3)
    np.testing.assert_array_equal(y.numpy(), 2 * X)
