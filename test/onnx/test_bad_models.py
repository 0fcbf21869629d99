"""A file that cannot be imported gets a message that names the cause."""

import random

import harness
import numpy as np
import pytest
from harness import Refused, emit, onnx_model


def refusal(model):
    with pytest.raises(Refused) as caught:
        emit(model, "graph")
    assert "tensor<" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    "content,message",
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        (b"PK\x03\x04" + bytes(40), "PyTorch checkpoint"),
        (b"\n<!DOCTYPE html><html></html>", "HTML"),
        (b"\x20\0\0\0\0\0\0\0" + b'{"w":{}}', "safetensors"),
        (b"Entry not found", "ONNX|damaged"),
        (b"\x08\x09", "no graph"),
    ],
)
def test_foreign_files(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(Refused, match=f"m.onnx: .*({message})"):
        emit(tmp_path / "m.onnx", "graph")


def sample_bytes():
    graph = """(float[1,2,5,5] x) => (float[1,3] y) <int64[2] s = {1,-1}> {
        c = Conv <pads = [1,1,1,1], strides = [2,2]> (x, w)  p = MaxPool <kernel_shape = [3,3]> (c)
        r = Reshape(p, s)  y = Softmax <axis = 1> (r) }"""
    return onnx_model(graph, weights={"w": np.ones((3, 2, 1, 1), np.float32)}).SerializeToString()


def test_cut_files(tmp_path):
    whole = sample_bytes()
    for length in [*range(1, len(whole), 37), len(whole) - 6, len(whole) - 1]:
        (tmp_path / "m.onnx").write_bytes(whole[:length])
        assert "cut short" in refusal(tmp_path / "m.onnx")


def test_damaged_files_never_crash(tmp_path):
    generator, statuses = random.Random(1), set()
    for _ in range(60):
        content = bytearray(sample_bytes())
        content[generator.randrange(len(content))] = generator.choice([0, 1, 3, 9, 127, 255])
        (tmp_path / "m.onnx").write_bytes(content)
        done = harness.call("compile", tmp_path / "m.onnx", "--emit=graph", "--target=portable")
        assert done.returncode == 0 or "m.onnx" in done.stderr
        statuses.add(done.returncode)
    assert statuses == {0, 1}


def test_all_unsupported_operators_are_listed_first():
    model = onnx_model("""(string[2] x) => (float[2] y) {
        a = Transpose <perm = [7]> (x)  b = StringSplit(a)  c = StringSplit(b)
        y = com.example.Thing(c) }""")
    assert "operators: StringSplit (2 nodes), com.example.Thing (1 node)" in refusal(model)


@pytest.mark.parametrize("opset", [6, 99])
def test_opsets_out_of_range(opset):
    model = onnx_model("(float[2] x) => (float[2] y) { y = Relu(x) }", opset)
    assert f"opset {opset} is not supported" in refusal(model)


@pytest.mark.parametrize(
    "nodes,message",
    [
        ("y = MatMul(m, m)", 'node "y" (MatMul): cannot multiply [2, 3] by [2, 3]'),
        ("y = Add(x, m)", 'node "y" (Add): cannot broadcast'),
        ("y = Add(m)", "input 1 is required"),
        ("y = Relu(ghost)", '"ghost" is not an input'),
        ("y = Relu(z)  z = Relu(y)", "cycle"),
        ("y = Relu(m)  y = Neg(m)", 'two nodes have the output "y"'),
        ("z, y = Relu(m)", 'output "y" is not supported'),
        ("y = Concat(m, m)", "attribute axis is required"),
        ("y = Concat <axis = 1.5> (m, m)", "axis must be an integer"),
        ("y = Concat <axis = 0> (m, x)", "cannot join"),
        ("y = Conv(m, m)", "at least 3 axes"),
        ("y = Conv <group = 2> (x, x)", "channels"),
        ("y = Conv <strides = [0,1]> (x, x)", "strides is [0, 1]"),
        ("y = MaxPool <kernel_shape = [9,9]> (x)", "does not fit"),
        ("y = Cast <to = 17> (m)", "float8e4m3fn"),
        ("y = Gather(m, big)", "outside axis 0"),
        ("y = Reshape(m, wide)", "numbers of elements"),
        ("y = Reshape(m, big)", "too large"),
        ("y = ConstantOfShape(big)", "too large"),
        ("y = Tile(m, big)", "too large"),
        ('y = Resize <mode = "area"> (m, , two)', "must be one of: nearest, linear, cubic"),
        ('y = Einsum <equation = "ab,bc"> (m)', "has 2 terms"),
    ],
)
def test_bad_nodes(nodes, message):
    weights = {"big": [2**40, 2**40], "wide": [2, 4], "two": np.float32([2, 2])}
    graph = f"(float[1,4,5,6] x, float[2,3] m) => (float[1] y) {{ {nodes} }}"
    assert message in refusal(onnx_model(graph, weights=weights))


@pytest.mark.parametrize(
    "dims,message",
    [([2**40, 2**40], "too large"), ([1] * 99, "99 axes"), ([-3], "negative"), ([9], "12 bytes")],
)
def test_weights_that_lie_about_their_size(dims, message):
    model = onnx_model("() => (float[3] y) { y = Neg(w) }", weights={"w": np.ones(3, np.float32)})
    model.graph.initializer[0].dims[:] = dims
    assert message in refusal(model)
