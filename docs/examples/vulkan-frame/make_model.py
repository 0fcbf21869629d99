"""Writes a network that doubles an image's size and sharpens it: make_model.py FILE.onnx

Its weights are designed, not trained. The first convolution finds the detail above and below the
local mean, the ReLU drops what is faint, and the second convolution weighs the rest.
"""

import sys

import numpy as np
import onnx
import onnx.parser

GRAPH = """<ir_version: 9, opset_import: ["" : 20]>
upscale (float[1, 3, height, width] image) => (float[1, 3, ?, ?] sharp) {
    large = Resize <mode = "linear"> (image, , scales)
    detail = Conv <pads = [1, 1, 1, 1]> (large, high_pass, threshold)
    strong = Relu(detail)
    correction = Conv(strong, gain)
    sharp = Add(large, correction)
}"""


def make_model() -> onnx.ModelProto:
    taps = np.pad([[1.0]], 1) - 1 / 9
    signs = np.concatenate([np.eye(3), -np.eye(3)])[:, :, None, None]
    weights = {
        "scales": np.array([1, 1, 2, 2]),
        "high_pass": signs * taps,
        "threshold": np.full(6, -0.01),
        "gain": 2 * signs.swapaxes(0, 1),
    }
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(array.astype(np.float32), name)
        for name, array in weights.items()
    )
    return model


if __name__ == "__main__":
    onnx.save(make_model(), sys.argv[1])
