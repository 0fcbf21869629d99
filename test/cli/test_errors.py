"""Wrong usage has status 2. Bad input has status 1, and a message that names the cause."""

import re
import resource
import shlex
import subprocess

import numpy as np
import pytest
from harness import GRAPHC, REFERENCE, Refused, call, emit, graphc, onnx_model

COMMANDS = ["compile", "run", "bench", "compare", "inspect", "devices", "cache"]


@pytest.fixture
def files(net, images, tmp_path, monkeypatch):
    """A working folder with good files and bad ones."""
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", images[:1])
    np.save("flat.npy", images[0])
    np.save("small.npy", images[:1, :, :32])
    np.save("bytes.npy", images[:1].astype(np.uint8))
    graphc("compile", net, "--dim", "batch=1", "--target", "portable", "-o", "model.gcm")
    module = (tmp_path / "model.gcm").read_bytes()
    contents = {
        "empty.onnx": b"",
        "cut.onnx": net.read_bytes()[:-999],
        "page.onnx": b"<!DOCTYPE html>\n<html>Not found</html>\n",
        "weights.pt": b"PK\3\4" + bytes(99),
        "cut.gcm": module[: len(module) // 2],
        "foreign.gcm": net.read_bytes(),
        "foreign.mlir": net.read_bytes(),
        "old.npz": b"the old output",
    }
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples(command):
    assert f"Examples:\n  graphc {command}" in graphc(*command.split(), "--help")


@pytest.mark.parametrize(
    "line, message",
    [
        ("", "Subcommands"),
        ("launch m.onnx", '"launch" is not one of the commands: bench, cache, compare, compile,'),
        ("help run", '"help" is not one of the commands'),
        ("run", "MODEL is required"),
        ("run m.onnx x.npy", "x.npy\nnote: each input is given as -i FILE"),
        ("compile m.onnx m.gcm", "m.gcm\nnote: the output is given as -o FILE"),
        ("run m.onnx --fast", "--fast\nRun with --help"),
        ("run m.onnx --precision f8", "f8"),
        ("run m.onnx --dim batch", "NAME=N"),
        ("run m.onnx --dim batch=-1", "neither an extent"),
        ("run m.onnx --dim batch=1..", "neither an extent"),
        ("run m.onnx --dim batch=8..2", "is empty"),
        ("run m.onnx --dim batch=99999999999", "beyond the limit"),
        ("run m.onnx --dim batch=1 --dim batch=2", "given twice"),
        ("run m.onnx --shape x=1,3", "not like INPUT=1x3"),
        ("run m.onnx --shape x=1xn", "neither an extent"),
        ("run m.onnx --std 1,0,1", "cannot be 0"),
        ("run m.onnx --mean red", "red"),
        ("run m.onnx --target native --target portable", "several targets"),
        ("run m.onnx --device reference --check", "which the reference lacks"),
        ("bench m.onnx --device reference", "only `graphc run`"),
        ("bench m.onnx --duration inf", "number of seconds"),
        ("compile m.onnx", "needs -o"),
        ("compile m.onnx --emit cuda", "cuda"),
    ],
)
def test_wrong_usage(line, message):
    done = call(*line.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize(
    "line, message",
    [
        ("run absent.onnx", "absent.onnx: cannot read it: No such file"),
        ("run absent.gcm", "absent.gcm: .*No such file"),
        ("run .", r"\.: cannot read it: Is a directory"),
        ("run empty.onnx", "empty.onnx: the file is empty"),
        ("run cut.onnx", "cut.onnx: .*cut"),
        ("run page.onnx", "page.onnx: .*ONNX"),
        ("run weights.pt", "a model is an .onnx, .mlir or .gcm file"),
        ("run cut.gcm", "cut.gcm: .*cut"),
        ("run foreign.gcm", "foreign.gcm: .*not a"),
        ("run foreign.mlir", r"foreign.mlir:1:\d+: "),
        ("run model.onnx", r'missing input: "image" f32\[batch, 3, 64, 64\]'),
        ("run model.onnx -i photo=x.npy", 'no input "photo"\nnote: its inputs are: "image"'),
        ("run model.onnx -i image=absent.npy", "absent.npy: cannot read it"),
        ("run model.onnx -i image=", "names no file"),
        ("run model.onnx -i x.npy -i image=x.npy", '"image" is given twice'),
        ("run model.onnx -i flat.npy", r"flat.npy: .*holds f32\[3, 64, 64\]: it must have 4 axes"),
        ("run model.gcm -i small.npy", "small.npy: .*axis 2 must be 64, not 32"),
        ("run model.onnx -i bytes.npy", r'bytes.npy: input "image" is f32.*holds u8\['),
        ("run model.onnx -i x.npy --dim batch=2", "axis 0 must be 2, not 1"),
        ("run model.onnx -i x.npy --dim size=2", '"size"\nnote: the names are: batch'),
        ("run model.onnx -i x.npy --shape photo=1x3", "photo"),
        ("run model.onnx -i x.npy --mean 0.5", "no input is one"),
        ("run model.onnx -i x.npy --device 99", "99"),
        ("run model.onnx -i x.npy --device voodoo", "voodoo"),
        ("run model.onnx -i x.npy --target protable", "is not `native`, `portable` or a file"),
        ("run model.gcm -i x.npy --check", "--check needs the .onnx"),
        ("run model.gcm -i x.npy --device reference", "the reference needs the .onnx"),
        ("run model.gcm -i x.npy --precision f16", "compiled already, so --precision"),
        ("run model.gcm -i x.npy --no-nhwc", "compiled already, so --no-nhwc"),
        ("compile model.gcm", "compiling needs the .onnx"),
        ("compile model.onnx", 'no upper bound is known for "batch"(.|\n)*--dim batch=1..32'),
    ],
)
def test_bad_input_leaves_the_output_whole(files, line, message):
    before = snapshot(files)
    done = call(*shlex.split(line), "-o", "old.npz" if line.startswith("run") else "cut.gcm")
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(message, done.stderr), done.stderr
    assert snapshot(files) == before


@pytest.mark.parametrize(
    "output, message",
    [
        ("absent/out", "there is no folder absent"),
        (".", "it is a folder"),
        ("/dev/full", "No space left"),
        ("model.onnx", "would replace the model"),
    ],
)
@pytest.mark.parametrize("line", ["run -i x.npy", "compile --dim batch=1"])
def test_outputs_that_cannot_be_written(files, line, output, message):
    with pytest.raises(Refused, match=message):
        graphc(*line.split(), "model.onnx", "-o", output)


@pytest.mark.parametrize(
    "line, message",
    [
        ("run model.onnx -i x.npy -o out.png", "saved as .npz or .npy"),
        ("run model.gcm -i x.npy -o cut.onnx", "saved as .npz or .npy"),
        ("compile model.onnx --dim batch=1 -o cut.onnx", "the result is a module"),
        ("compile model.onnx --dim batch=1 -o kernels.SPV", "another form with --emit"),
    ],
)
def test_an_output_is_what_its_name_says(files, line, message):
    before = snapshot(files)
    with pytest.raises(Refused, match=message):
        graphc(*line.split())
    assert snapshot(files) == before


def test_a_write_that_fails_halfway_leaves_the_output_whole(files):
    before = snapshot(files)
    done = subprocess.run(
        [GRAPHC, "compile", "model.onnx", "--emit", "graph", "-o", "old.npz"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert (done.returncode, done.stderr) == (1, b"old.npz: cannot write it: File too large\n")
    assert snapshot(files) == before


def test_an_output_keeps_its_link_and_permissions(files):
    (files / "old.npz").chmod(0o640)
    (files / "link.npz").symlink_to("old.npz")
    graphc("run", "model.onnx", "-i", "x.npy", "-o", "link.npz", device=REFERENCE)
    assert (files / "link.npz").is_symlink()
    assert (files / "old.npz").stat().st_mode & 0o777 == 0o640
    assert np.load("old.npz")["direction"].shape == (1, 8)


@pytest.mark.parametrize(
    "line",
    ["devices", "run model.gcm -i x.npy", "bench model.gcm", "inspect model.gcm --target native"],
)
def test_no_driver(files, line, no_driver):
    with pytest.raises(Refused, match="Vulkan driver"):
        graphc(*line.split(), environment=no_driver)


def test_all_unsupported_operators_are_listed():
    model = onnx_model("(float[4] x) => (float[4] y) { a = Frob(x)  b = Relu(a)  y = Nicate(b) }")
    with pytest.raises(Refused, match="(?s)model.onnx: .*Frob.*Nicate"):
        emit(model, "graph")


def test_an_error_names_the_node_and_prints_no_ir():
    model = onnx_model(
        '(float[2, 3] a, float[4, 5] b) => (float[2, 5] y) { ["layer/proj"] y = MatMul(a, b) }'
    )
    with pytest.raises(Refused, match=r'model.onnx: node "layer/proj" \(MatMul\): .*3.*4') as error:
        emit(model, "graph")
    assert not re.search(r"tensor<|graph\.|loc\(", str(error.value))


@pytest.mark.parametrize(
    "text, message",
    [
        ("// nothing", "model.mlir: there is no function @main"),
        ("func.func @main(", r"model.mlir:1:\d+: expected"),
        ("func.func private @main()", "body is one block"),
        ("func.func @main(%x: f32) { return }", "are tensors"),
        ("func.func @main(%x: tensor<?xf32>) { return }", "expression for each"),
        ("func.func @main() { %0 = arith.constant 1 : i32 return }", "not an op of the graph"),
        (
            'func.func @main(%a: tensor<f32>, %b: tensor<f32> {graph.name = "input0"}) { return }',
            'two inputs are called "input0"',
        ),
    ],
)
def test_bad_mlir(text, message):
    with pytest.raises(Refused, match=message):
        emit(text, "graph")
