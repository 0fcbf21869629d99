#!/usr/bin/env python3
"""Times products of a few rows with f16, 8-bit and 4-bit weights, and prints a Markdown table.

Needs onnx. A model applies one product to each of several matrices, which together overflow the
device's caches. The rate counts the bytes of the weights and their scales.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

BITS = {"f16": 16, "int8": 8, "4-bit": 4}
BLOCK = 32
F16_TOLERANCE = 1e-2

Array = npt.NDArray[np.generic]
Floats = npt.NDArray[np.float32]


def make_weights(kind: str, k: int, n: int, seed: int) -> tuple[list[Array], Floats]:
    """The operands that a model stores, and the [n, k] floats that they stand for."""
    random = np.random.default_rng(seed)
    if kind == "f16":
        halves = (random.random((n, k), np.float32) / 16 - 1 / 32).astype(np.float16)
        return [halves], halves.astype(np.float32)
    if kind == "int8":
        codes = random.integers(-127, 128, (n, k), np.int8)
        scales = random.uniform(1e-4, 3e-4, n).astype(np.float16)
        return [codes, scales], codes * scales.astype(np.float32)[:, None]
    pairs = random.integers(0, 256, (n, k // BLOCK, BLOCK // 2), np.uint8)
    scales = random.uniform(2e-3, 6e-3, (n, k // BLOCK)).astype(np.float16)
    fields = np.stack([pairs & 15, pairs >> 4], -1).reshape(n, -1, BLOCK).astype(np.float32)
    return [pairs, scales], ((fields - 8) * scales[..., None]).reshape(n, k)


def make_nodes(kind: str, k: int, n: int, inputs: list[str], y: str) -> list[onnx.NodeProto]:
    x, *weights = inputs
    if kind == "4-bit":
        sizes = {"K": k, "N": n, "bits": 4, "block_size": BLOCK}
        node = helper.make_node("MatMulNBits", inputs, [y], domain="com.microsoft")
        node.attribute.extend(helper.make_attribute(*item) for item in sizes.items())
        return [node]
    if kind == "f16":
        return [helper.make_node("Gemm", inputs, [y], transB=1)]
    return [
        helper.make_node("DequantizeLinear", weights, [f"{y}_weights"], axis=0),
        helper.make_node("Gemm", [x, f"{y}_weights"], [y], transB=1),
    ]


def write_model(folder: Path, kind: str, x: Array, n: int, count: int) -> tuple[Floats, int]:
    """Gives what the first product must be, and the bytes of one product's weights."""
    k = x.shape[1]
    operands, floats = make_weights(kind, k, n, seed=0)
    nodes, weights = [], []
    for index in range(count):
        names = [f"w{index}_{part}" for part in range(len(operands))]
        # Equal matrices could be stored once.
        for name, operand in zip(names, operands, strict=True):
            weights.append(numpy_helper.from_array(np.roll(operand, index, 0), name))
        nodes += make_nodes(kind, k, n, ["x", *names], f"y{index}")
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT16, x.shape)]
    outputs = [onnx.ValueInfoProto(name=f"y{index}") for index in range(count)]
    graph = helper.make_graph(nodes, "matvec", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets), folder / "model.onnx")
    np.save(folder / "x.npy", x)
    return x.astype(np.float32) @ floats.T, sum(operand.nbytes for operand in operands)


def measure(options: argparse.Namespace, kind: str, shape: str, flags: list[str]) -> None:
    rows, k, n = map(int, shape.split("x"))
    count = min(max(int(options.megabytes * 8e6 / (k * n * BITS[kind])), 1), 32)
    x = np.random.default_rng(1).standard_normal((rows, k)).astype(np.float16)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        want, size = write_model(folder, kind, x, n, count)

        def call(command: str, *more: str) -> bytes:
            words = [options.graphc, command, f"{folder}/model.onnx", *flags, *more]
            return subprocess.check_output(words)

        times = ["--warm-up", str(options.seconds), "--duration", str(options.seconds)]
        record = json.loads(call("bench", "--json", "--profile", *times))
        call("run", "-i", f"x={folder}/x.npy", "-o", f"{folder}/out.npz")
        with np.load(folder / "out.npz") as outputs:
            got = np.stack([np.roll(outputs[f"y{i}"], -i, 1) for i in range(count)])
    error = np.linalg.norm(got - want, axis=(1, 2)).max() / np.linalg.norm(want)
    if not error <= F16_TOLERANCE:
        sys.exit(f"{shape} with {kind} weights is off by {error:.2g}")
    microseconds = statistics.median(row["us"] for row in record["profile"])
    rate = size / microseconds / 1e3
    print(
        f"| {shape} | {kind} | {microseconds:.1f} | {rate:.1f} | {record['device']} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to graphc.")
    parser.add_argument("--graphc", default="build/bin/graphc")
    shapes = ["1x768x768", "1x4096x4096", "1x4096x14336", "8x4096x4096"]
    parser.add_argument("--shapes", nargs="+", default=shapes, metavar="ROWSxKxN")
    parser.add_argument("--kinds", nargs="+", default=list(BITS), choices=list(BITS))
    parser.add_argument("--megabytes", type=float, default=200, help="of weights in a model")
    parser.add_argument("--seconds", type=float, default=0.3, help="to warm up, and to measure")
    options, flags = parser.parse_known_args()
    print("| Rows x K x N | Weights | µs | GB/s | Device |\n| --- | --- | --- | --- | --- |")
    for shape in options.shapes:
        for kind in options.kinds:
            measure(options, kind, shape, flags)


if __name__ == "__main__":
    main()
