"""Files as people save them give the clean result, or a message that names the cause."""

import codecs
import json
import os
import subprocess

import numpy as np
import onnx
import pytest
from foreign_files import COMMON, IMAGES, PAGE, POINTER
from harness import GRAPHC, REFERENCE, Refused, call, emit, graphc, inspect, onnx_model, save_model

X = np.float32([1, -2, 3])
TEXT = """// Größe: a "comment" with an open ( and an odd " in it.
func.func @main(%x: tensor<3xf32> {graph.name = "größe"}) -> tensor<3xf32> {
  return %x : tensor<3xf32>
}
"""


def adder(weight=X):
    kind = f"float[{len(weight)}]"
    return onnx_model(f"({kind} x) => ({kind} y) {{ y = Add(x, w) }}", weights={"w": weight})


def save_with_data(model, path, location):
    onnx.save(model, path, save_as_external_data=True, location=location, size_threshold=0)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(adder(), tmp_path)
    return tmp_path


@pytest.mark.parametrize("kind", COMMON)
@pytest.mark.parametrize(
    "line",
    [
        "run FILE.onnx",
        "run FILE.pt",
        "run FILE.gcm",
        "run FILE.mlir",
        "run model.onnx -i FILE.npy",
        "run model.onnx -i FILE.pb",
        "inspect model.onnx --target FILE.json",
        "cache --import FILE.json",
    ],
)
def test_other_files_are_called_by_name(folder, line, kind):
    name = next(word for word in line.split() if word.startswith("FILE"))
    (folder / name).write_bytes(COMMON[kind])
    with pytest.raises(Refused, match=f"^{name}: the file is a {kind}"):
        graphc(*line.split())


@pytest.mark.parametrize("kind", IMAGES)
def test_other_images_are_called_by_name(folder, kind):
    (folder / "photo.jpg").write_bytes(IMAGES[kind])
    with pytest.raises(Refused, match=f"is a {kind}, not .*\nnote: save it as PNG"):
        graphc("run", "model.onnx", "-i", "photo.jpg")


@pytest.mark.parametrize(
    "contents, message",
    [(POINTER, "a Git LFS pointer"), (PAGE, "a saved web page"), (None, "which is missing")],
)
def test_data_that_did_not_arrive(folder, contents, message):
    save_with_data(adder(), "split.onnx", "split.data")
    (folder / "split.data").unlink()
    if contents:
        (folder / "split.data").write_bytes(contents)
    with pytest.raises(Refused, match=f'"split.data".*{message}'):
        emit(folder / "split.onnx", "graph")


@pytest.mark.parametrize("start", [b"<", b"{", b"BM", b"\x80\2", b"\x1f\x8b", b"PK\3\4"])
def test_weights_may_start_like_another_file(folder, start):
    weight = np.frombuffer(start.ljust(12, b"?"), np.float32)
    save_with_data(adder(weight), "split.onnx", "split.data")
    np.save("x.npy", np.zeros(3, np.float32))
    graphc("run", "split.onnx", "-i", "x.npy", "-o", "y.npz", device=REFERENCE)
    np.testing.assert_array_equal(np.load("y.npz")["y"], weight)


@pytest.mark.parametrize("name", ["My Models (2)", "größe 画像", os.fsdecode(b"caf\xe9")])
def test_awkward_paths(folder, portable, name):
    save_with_data(adder(), "M.ONNX", "wéights 1.DATA")
    (folder / name).mkdir()
    for file in ["M.ONNX", "wéights 1.DATA"]:
        (folder / file).rename(folder / name / file)
    with open(f"{name}/{name}.NPY", "wb") as file:
        np.save(file, X)
    (folder / name / f"{name}.JSON").write_text("{}")
    module, out = f"{name}/{name}.GCM", f"{name}/{name}.NPZ"
    graphc("compile", f"{name}/M.ONNX", "--target", f"{name}/{name}.JSON", "-o", module)
    graphc("run", module, "-i", f"x={name}/{name}.NPY", "-o", out, device=portable)
    np.testing.assert_array_equal(np.load(out)["y"], X + X)
    assert inspect(folder / module, "--target", "portable")["dispatches"] == 1


def test_a_module_is_known_by_its_contents(folder):
    graphc("compile", "model.onnx", "--target", "portable", "-o", "model.bin")
    assert json.loads(graphc("inspect", "model.bin", "--json"))["targets"] == ["portable"]
    (folder / "git.gcm").write_bytes((folder / "model.bin").read_bytes().replace(b"\r\n", b"\n"))
    with pytest.raises(Refused, match="its line ends were converted"):
        graphc("inspect", "git.gcm")


@pytest.mark.parametrize(
    "mark, encoding",
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_text_from_windows(folder, mark, encoding):
    def write(name, text):
        text = text if isinstance(text, str) else json.dumps(text, indent=1, ensure_ascii=False)
        (folder / name).write_bytes(mark + text.replace("\n", "\r\n").encode(encoding))
        return folder / name

    facts = inspect(write("M.MLIR", TEXT), "--target", write("t.json", {"name": "Gerät"}))
    assert (facts["inputs"][0]["name"], facts["targets"]) == ("größe", ["Gerät"])

    tuning = write("tuning.json", {"format": "graphc-tuning", "version": 1, "results": []})
    assert "imported 0" in call("cache", "--import", tuning).stderr
    record = write("bench.json", {"median_ms": 2, "p10_ms": 1, "p90_ms": 3})
    assert json.loads(graphc("compare", record, record, "--json"))["before_ms"] == 2


def test_a_model_that_is_cut_short_while_it_is_read(folder):
    weight = np.arange(1 << 16, dtype=np.float32)
    save_model(adder(weight), folder)
    os.mkfifo("x.pb")
    command = [GRAPHC, "run", "model.onnx", "-i", "x.pb", "--device", "reference"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        # The pipe opens once the command has mapped the model, and turned to its inputs.
        with open("x.pb", "wb") as pipe:
            os.truncate("model.onnx", 0)
            pipe.write(onnx.numpy_helper.from_array(weight).SerializeToString())
        assert "a file was cut short" in process.communicate()[1]
    assert process.returncode == 1
