#!/usr/bin/env python3
"""Times single operations, tuned, and prints a Markdown table. Needs torch, which checks them.

A time is that of all the operation's dispatches, on the device's clock.
"""

import argparse
import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from graphc_side import Graphc
from torch.nn import functional

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Case:
    # Ops of the graph dialect that define %y. {0}, {1}... stand for the types of %x0, %x1...
    body: str
    shapes: list[Shape]
    reference: Callable[..., torch.Tensor]
    precision: str = "f16"
    # Without it, the rate is that of the bytes that are read and written.
    flops: float = 0
    # Whether %x1 is a constant, which is packed when it is compiled and not in each run.
    has_weights: bool = False


def matmul(side: int, precision: str, has_weights: bool) -> Case:
    body = "%w = graph.transpose %x1 [1, 0] : {1}\n%y = graph.matmul %x0, %w : {0}, {1}"
    return Case(body, [(side, side)] * 2, functional.linear, precision, 2 * side**3, has_weights)


def window(op: str, stride: int, more: str = "") -> str:
    sizes = f"strides [{stride}, {stride}] dilations [1, 1] low [1, 1] high [1, 1]"
    return f"%y = graph.{op} %x0, %x1 {sizes} {{{{channels_last{more}}}}} : {{0}}, {{1}}"


def convolution(batch: int, side: int, channels: int) -> Case:
    def reference(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        return functional.conv2d(x.movedim(3, 1), w.movedim(3, 1), padding=1).movedim(1, 3)

    shapes: list[Shape] = [(batch, side, side, channels), (channels, 3, 3, channels)]
    return Case(
        window("conv", 1), shapes, reference, "f16", 18 * batch * (side * channels) ** 2, True
    )


def transposed(batch: int, side: int, channels: int, algorithm: str) -> Case:
    def reference(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        filters = w.permute(3, 0, 1, 2)
        return functional.conv_transpose2d(x.movedim(3, 1), filters, None, 2, 1).movedim(1, 3)

    shapes: list[Shape] = [(batch, side, side, channels), (channels // 2, 4, 4, channels)]
    body = window("conv_transpose", 2, f', algorithm = "{algorithm}"')
    return Case(body, shapes, reference, "f16", 16 * batch * (side * channels) ** 2, True)


def attention(*shape: int) -> Case:
    body = f"%y = graph.attention %x0, %x1, %x2 scale {shape[-1] ** -0.5:e} : {{0}}, {{1}}, {{2}}"
    flops = 4 * math.prod(shape) * shape[-2]
    return Case(body, [shape] * 3, functional.scaled_dot_product_attention, flops=flops)


def streaming(op: str, reference: Callable[..., torch.Tensor], side: int) -> Case:
    return Case(f"%y = graph.{op} : {{0}}", [(side, side)], reference, "f32")


def make_cases(shrink: int) -> dict[str, Case]:
    batch, side = 32 // shrink, 8192 // shrink
    cases = {
        f"matmul {side // 2}³ in f16, by weights": matmul(side // 2, "f16", True),
        f"matmul {side // 2}³ in f16, of two inputs": matmul(side // 2, "f16", False),
        f"matmul {side // 2}³ in f32, of two inputs": matmul(side // 2, "f32", False),
    }
    for pixels, channels in [(56, 64), (28, 128), (14, 256)]:
        name = f"conv 3x3, {batch} x {pixels}² x {channels}"
        cases[name] = convolution(batch, pixels, channels)
    cases[f"attention 8 x 16 x {side // 4} x 64"] = attention(8, 16, side // 4, 64)
    for algorithm in ("phases", "col2im", "implicit", "direct"):
        name = f"transposed conv 4x4 / 2, {batch} x 32² x 128 to 64: {algorithm}"
        cases[name] = transposed(batch, 32, 128, algorithm)
    return cases | {
        "copy": streaming(f"reshape %x0 [{side}, {side}]", torch.clone, side),
        "softmax": streaming("softmax %x0 [1]", lambda x: x.softmax(1), side),
        "layer norm": streaming(
            "normalize %x0 [1] epsilon 1.0e-5", lambda x: functional.layer_norm(x, [side]), side
        ),
        "sum": streaming("reduce sum %x0 [1]", lambda x: x.sum(1, keepdim=True), side),
        "transpose": streaming("transpose %x0 [1, 0]", torch.t, side),
    }


def write_case(case: Case, folder: Path) -> int:
    """Gives the bytes of the inputs and the output."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    dtype = torch.half if case.precision == "f16" else torch.float
    inputs = [torch.randn(shape, device=device).to(dtype) for shape in case.shapes]
    output = case.reference(*(x.float() for x in inputs)).to(dtype).contiguous()
    tensors = {f"input{number}": x for number, x in enumerate(inputs)} | {"y": output}
    for name, tensor in tensors.items():
        np.save(folder / f"{name}.npy", tensor.cpu().numpy())
    *types, result = (
        f"tensor<{'x'.join(map(str, x.shape))}x{case.precision}>" for x in tensors.values()
    )
    arguments = [f"%x{number}: {text}" for number, text in enumerate(types)]
    lines = [case.body.format(*types)]
    if case.has_weights:
        digits = inputs[1].cpu().numpy().tobytes().hex()
        lines.insert(0, f'%x1 = graph.constant dense<"0x{digits}"> : {types[1]}')
        del arguments[1]
    lines.insert(0, f"func.func @main({', '.join(arguments)}) -> {result} {{")
    (folder / "case.mlir").write_text("\n".join([*lines, f"return %y : {result}", "}"]))
    return sum(tensor.nbytes for tensor in tensors.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--only", nargs="+", default=[""], help="words that a row's name holds")
    parser.add_argument("--shrink", type=int, default=1, choices=[1, 32], help="for a quick try")
    parser.add_argument("--untuned", action="store_true")
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False

    print("| Operation | µs | Rate |\n| --- | --- | --- |")
    for name, case in make_cases(options.shrink).items():
        if not any(word in name for word in options.only):
            continue
        with tempfile.TemporaryDirectory() as folder:
            size = write_case(case, Path(folder))
            graphc = Graphc(options.graphc, Path(folder), case.precision)
            record = graphc.measure("case.mlir", *["--tune"] * (not options.untuned))
        time = sum(dispatch["us"] for dispatch in record["profile"])
        rate = f"{case.flops / time / 1e6:.0f} TFLOP/s"
        print(
            f"| {name} | {time:.1f} | {rate if case.flops else f'{size / time / 1e3:.0f} GB/s'} |"
        )
    print(f"\nOn {record['device']}.")


if __name__ == "__main__":
    main()
