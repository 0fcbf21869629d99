"""Writes the fuzzers' seeds into FOLDER/READER/: `python test/readers/seeds.py FOLDER`.

They are ONNX's node cases, and the files that the tests would give to the command.
"""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

sys.path.insert(0, str(Path(__file__).parent.parent))

import harness  # noqa: E402

LARGEST = 16384
SUITES = ["test/io", "test/onnx", "--ignore=test/onnx/test_conformance.py"]
SIGNATURES = {b"\x93NUMPY": "npy", b"PK": "npz", b"\x89PNG": "image", b"\xff\xd8": "image"}


def save(reader, contents):
    folder = Path(sys.argv[1], reader)
    folder.mkdir(parents=True, exist_ok=True)
    if len(contents) <= LARGEST:
        (folder / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def names_read(node):
    yield from node.input
    for attribute in node.attribute:
        yield from (output.name for output in attribute.g.output)
        for inner in attribute.g.node:
            yield from names_read(inner)


def save_each_output(model):
    """A test puts many cases into one model, and a fuzzer is quicker with one."""
    graph = model.graph
    for output in graph.output:
        needed, nodes = {output.name}, []
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(names_read(node))
                nodes.insert(0, node)
        inputs, weights = (
            [v for v in part if v.name in needed] for part in (graph.input, graph.initializer)
        )
        part = onnx.helper.make_graph(nodes, "", inputs, [output], weights)
        alone = onnx.ModelProto(
            graph=part, opset_import=model.opset_import, functions=model.functions
        )
        save("onnx", alone.SerializeToString())


def save_node_cases():
    """One with its integer inputs as weights, since they may decide shapes, and one symbolic."""
    for case in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/*")):
        if "expanded" in case.name or not (case / "model.onnx").exists():
            continue
        model = onnx.load(case / "model.onnx")
        for index, value in enumerate(model.graph.input):
            file = case / f"test_data_set_0/input_{index}.pb"
            if index > 0 and value.type.HasField("tensor_type") and file.stat().st_size < 90:
                model.graph.initializer.append(onnx.load_tensor(file))
                model.graph.initializer[-1].name = value.name
                save("pb", file.read_bytes())
        if len(case.name) % 3 == 0 and model.graph.input:
            for axis, extent in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
                extent.dim_param = "nchw"[axis % 4]
        save_each_output(model)


def save_arguments(*arguments, **options):
    """Stands in for `harness.call`, and ends the test."""
    if arguments[0] == "devices":
        return subprocess.CompletedProcess(arguments, 1)
    for path in (Path(str(argument).rpartition("=")[2]) for argument in arguments):
        contents = path.read_bytes() if path.is_file() else b""
        for signature, reader in SIGNATURES.items():
            if contents.startswith(signature):
                save(reader, contents)
        if contents and path.suffix == ".onnx":
            save("onnx", contents)
            save_each_output(onnx.load_from_string(contents))
    pytest.skip("only its files are wanted")


def save_modules():
    graphs = [
        "(float[n, 3] x) => (y) <float[3] w = {1, 2, 3}> { y = Add(x, w) }",
        "(int8[n] x, int8[m] z) => (y, s) { y = Max(x, z)  s = Shape(y) }",
        """(float[n] x, bool c) => (y) { y = If(c) <then_branch = a () => (p) { p = Neg(x) },
            else_branch = b () => (q) { q = Concat <axis = 0> (x, x) }> }""",
        """(float[n] x) => (y) <int64 steps = {9}> {
            y = Loop(steps, , x) <body = b (int64 i, bool c, v) => (c, w) { w = Neg(v) }> }""",
    ]
    for graph in graphs:
        path = harness.save_model(harness.onnx_model(graph), sys.argv[1])
        ranges = [f"--dim={name}=1..9" for name in "nm" if f"[{name}" in graph]
        harness.graphc("compile", path, *ranges, "--target=portable", "-o", f"{path}.gcm")
        save("module", Path(f"{path}.gcm").read_bytes())


def save_json():
    matrices = {f"matrix_{axis}": 8 for axis in "mnk"} | {"subgroup_size": 8, "float16": True}
    result = dict(key="0" * 32, config={"threads": 64}, us=1.5, default_us=2)
    result |= dict.fromkeys(["emitter", "op", "device", "driver"], "größe")
    documents = [
        *(("target", entry) for entry in json.loads(harness.graphc("devices", "--json"))),
        ("target", matrices),
        ("tuning", {"format": "graphc-tuning", "version": 1, "results": [result]}),
    ]
    for reader, document in documents:
        for encoding in ["utf-8", "utf-16"]:
            save(reader, json.dumps(document).encode(encoding))

    header = {
        "__metadata__": {"graphc.version": "1"},
        "a": {"dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8]},
        "b": {"dtype": "BOOL", "shape": [], "data_offsets": [8, 9]},
        "c": {"dtype": "BF16", "shape": [0, 5], "data_offsets": [9, 9]},
    }
    text = json.dumps(header).ljust(320).encode()
    save("checkpoint", len(text).to_bytes(8, "little") + text + bytes(9))


if __name__ == "__main__":
    save_json()
    save_modules()
    save_node_cases()
    harness.call = save_arguments
    # Tests fail whose files are damaged on purpose.
    pytest.main([*SUITES, "-qq", "-rN", "--tb=no", "--disable-warnings", "-k", "not native"])
