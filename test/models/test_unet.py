"""One module of the benchmark's U-Net, made narrow, at many sizes."""

import os
import warnings

import harness
import numpy as np
import pytest
from target_limits import check_model, modelled_gpus

torch = pytest.importorskip("torch")
unet = pytest.importorskip("benchmark.unet")

# Every valid side is a height and a width. tools/benchmark/unet_sides.py runs all the squares.
SIDES = range(64, 1025, 16) if os.environ.get("GRAPHC_TEST_FULL") == "true" else [64, 208, 1024]
SHAPES = [(80, 112)] + [shape for side in SIDES for shape in ((side, 64), (64, side))]


@torch.no_grad()
def test_one_module_serves_every_side(portable, program, tmp_path):
    torch.manual_seed(0)
    network, source, module = unet.make_unet(4), tmp_path / "m.onnx", tmp_path / "m.gcm"
    # Untrained statistics would let the coarse levels fade, and their faults with them.
    for _ in range(20):
        network(torch.randn(1, 3, 64, 64))
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            (torch.zeros(1, 3, 64, 64),),
            source,
            input_names=["x"],
            dynamic_axes={"x": {2: "height", 3: "width"}},
            dynamo=False,
        )
    ranges = ["--dim=height=64..1024", "--dim=width=64..1024"]
    harness.graphc("compile", source, "-o", module, *ranges, device=portable)
    check_model(source, tmp_path, *ranges, "--precision=f16", targets=modelled_gpus("amd-polaris"))

    images = [torch.randn(1, 3, *shape) for shape in SHAPES]
    for i, image in enumerate(images):
        np.save(tmp_path / f"x{i}.npy", image.numpy())
    program("sweep", module, tmp_path, len(images), device=portable)
    for i, image in enumerate(images):
        harness.assert_matches(np.load(tmp_path / f"y{i}.npy"), network(image).numpy())
    with pytest.raises(harness.Refused, match="cannot join"):
        harness.run(module, {"x": np.zeros((1, 3, 64, 72), np.float32)}, device=portable)
