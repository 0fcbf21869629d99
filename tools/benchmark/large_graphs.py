"""ONNX models of any size, for measuring the compiler."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import helper


class Builder:
    """Collects nodes, and writes each weight to an external file as it is made."""

    def __init__(self, data: BinaryIO) -> None:
        self.data = data
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def weight(self, *shape: int, spread: float = 0.1, centre: float = 0) -> str:
        values = self.random.random(shape, np.float32)
        values *= 2 * spread
        values += centre - spread
        tensor = onnx.TensorProto(name=f"w{len(self.weights)}", dims=shape)
        tensor.data_type, tensor.data_location = tensor.FLOAT, tensor.EXTERNAL
        tensor.external_data.add(key="location", value=Path(self.data.name).name)
        tensor.external_data.add(key="offset", value=str(self.data.tell()))
        tensor.external_data.add(key="length", value=str(values.nbytes))
        self.data.write(values.data)
        self.weights.append(tensor)
        return tensor.name

    def linear(self, x: str, width: int) -> str:
        product = self.op("MatMul", x, self.weight(width, width, spread=width**-0.5))
        return self.op("Add", product, self.weight(width))


# Each adds one block behind `x`, which has `width` channels. The model's input is "x".


def elementwise(b: Builder, x: str, width: int) -> str:
    scaled = b.op("Mul", x, b.weight(width, spread=0.002, centre=1))
    return b.op("Max", b.op("Add", scaled, b.weight(1, spread=0.01)), b.weight(1, centre=-9))


def moves(b: Builder, x: str, width: int) -> str:
    return b.op("Neg", b.op("Transpose", b.op("Transpose", x, perm=[1, 0, 2]), perm=[0, 2, 1]))


def branch(b: Builder, x: str, width: int) -> str:
    return b.op("Add", x, b.op("Relu", b.linear("x", width)))


def attention(b: Builder, x: str, width: int) -> str:
    normal = b.op("LayerNormalization", x, b.weight(width, centre=1), b.weight(width))
    query, key, value = (b.linear(normal, width) for _ in range(3))
    scores = b.op("MatMul", query, b.op("Transpose", key, perm=[0, 2, 1]))
    weights = b.op("Softmax", b.op("Mul", scores, b.weight(spread=0, centre=width**-0.5)))
    return b.op("Add", x, b.linear(b.op("MatMul", weights, value), width))


def convolution(b: Builder, x: str, width: int) -> str:
    y = b.op("Conv", x, b.weight(width, width, 3, spread=width**-0.5), pads=[1, 1])
    statistics = [b.weight(width, centre=centre) for centre in (0.1, 0, 0, 1)]
    return b.op("Add", x, b.op("Tanh", b.op("BatchNormalization", y, *statistics)))


Block = Callable[[Builder, str, int], str]


def write(
    folder: Path, block: Block, shape: list[int], nodes: int = 0, size: int = 0, width: int = 0
) -> None:
    """Writes x.npy, and a model.onnx with at least `nodes` nodes and `size` bytes of weights.

    The `width` is the longest axis unless it is given.
    """
    with (folder / "weights.bin").open("wb") as data:
        b, y = Builder(data), "x"
        while len(b.nodes) < nodes or data.tell() < size:
            y = block(b, y, width or max(shape))
    b.nodes.append(helper.make_node("Identity", [y], ["y"]))
    x, y_info = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, extents)
        for name, extents in (("x", shape), ("y", None))
    )
    graph = helper.make_graph(b.nodes, "large", [x], [y_info], b.weights)
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    np.save(folder / "x.npy", b.random.standard_normal(shape, np.float32))
