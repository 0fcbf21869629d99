"""Writes the demo's network, which tells the direction of stripes, and a picture for it.

Its weights are designed, not trained: a bank of Gabor filters, whose responses are smoothed,
pooled and summed for each direction. Class k is a direction of k * 22.5 degrees.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from numpy.typing import NDArray
from PIL import Image

CLASSES = 8
PHASES = 4
CHANNELS = CLASSES * PHASES
WAVELENGTH = 6
PICTURE_CLASS = 3

GRAPH = f"""<ir_version: 9, opset_import: ["" : 20]>
stripes (float[batch, 3, 64, 64] image) => (float[batch, {CLASSES}] direction) {{
    ["filters"] a = Conv <strides = [2, 2], pads = [3, 3, 3, 3]> (image, gabor)
    ["norm"] b = BatchNormalization(a, ones, zeros, zeros, variance)
    ["rectify"] c = Relu(b)
    ["smooth"] d = Conv <pads = [1, 1, 1, 1]> (c, blur)
    ["residual"] e = Add(c, d)
    ["pool"] f = GlobalAveragePool(e)
    ["flatten"] g = Flatten(f)
    ["vote"] h = Gemm(g, votes)
    ["softmax"] direction = Softmax(h)
}}"""

Array = NDArray[np.float64]


def stripes(size: int, direction: int, phase: float) -> Array:
    y, x = np.indices((size, size)) - size // 2
    angle = np.pi * direction / CLASSES
    distance = x * np.cos(angle) + y * np.sin(angle)
    return np.asarray(np.cos(2 * np.pi * (distance / WAVELENGTH + phase)))


def gabor(direction: int, phase: float) -> Array:
    taps = stripes(7, direction, phase) * np.outer(np.hamming(7), np.hamming(7))
    return np.stack([taps - taps.mean()] * 3)


def make_model() -> onnx.ModelProto:
    weights = {
        "gabor": np.stack([gabor(k, p / PHASES) for k in range(CLASSES) for p in range(PHASES)]),
        "ones": np.ones(CHANNELS),
        "zeros": np.zeros(CHANNELS),
        "variance": np.full(CHANNELS, 4.0),
        "blur": np.eye(CHANNELS)[:, :, None, None] * np.full((3, 3), 1 / 9),
        "votes": np.repeat(np.eye(CLASSES), PHASES, axis=0) * 8,
    }
    model = onnx.parser.parse_model(GRAPH)
    for name, value in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.astype(np.float32), name))
    return model


def make_picture() -> Image.Image:
    noise = np.random.default_rng(0).normal(0, 0.15, (64, 64, 3))
    pixels = 0.5 + 0.25 * stripes(64, PICTURE_CLASS, 0)[:, :, None] + noise
    return Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(make_model(), folder / "stripes.onnx")
    make_picture().save(folder / "stripes.png")
    print(f"stripes.png has noisy stripes of class {PICTURE_CLASS}, which should come first.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
