#!/usr/bin/env python3
"""Compiles one U-Net module, and compares it with PyTorch at every valid side.

Needs what race.py does, and the Python package: PYTHONPATH=build/python.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import graphc
import numpy as np
import torch
from networks import NETWORKS

TOLERANCE = {"f32": 1e-4, "f16": 1e-2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graphc", type=Path, default=Path("build/bin/graphc"))
    parser.add_argument("--precision", choices=TOLERANCE, default="f16")
    parser.add_argument("--largest", type=int, default=1024)
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = NETWORKS["unet"].build()
    errors = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        torch.onnx.export(
            model,
            (torch.zeros(1, 3, 64, 64),),
            folder / "unet.onnx",
            input_names=["x"],
            output_names=["y"],
            dynamic_axes={"x": {2: "height", 3: "width"}},
            dynamo=False,
        )
        sides = f"64..{options.largest}"
        words = f"compile unet.onnx -o unet.gcm --precision {options.precision}".split()
        words += ["--dim", f"height={sides}", "--dim", f"width={sides}"]
        subprocess.run([options.graphc.resolve(), *words], cwd=folder, check=True)
        module = graphc.Model(folder / "unet.gcm")
        model.to(device)
        for side in range(64, options.largest + 1, 16):
            x = torch.randn(1, 3, side, side)
            got, want = module(x.numpy())[0].numpy(), model(x.to(device)).cpu().numpy()
            errors[side] = float(np.linalg.norm(got - want) / np.linalg.norm(want))
            if not errors[side] <= TOLERANCE[options.precision]:
                sys.exit(f"At the side {side}, the output is off by {errors[side]:.2g}")
    print(graphc.Device(), end=": ")
    print(f"one module served {len(errors)} sides, with errors up to {max(errors.values()):.2g}.")


if __name__ == "__main__":
    main()
