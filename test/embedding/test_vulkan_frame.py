"""The example in docs/examples/vulkan-frame, against NumPy and onnxruntime."""

import os
import re
import subprocess
import sys

import numpy as np
import onnxruntime
from harness import BUILD, ROOT, graphc, onnx_model, save_model
from PIL import Image

WIDTH, HEIGHT = 150, 100


def draw():
    """What Draw.comp draws."""
    y, x = np.indices((HEIGHT, WIDTH))
    planes = np.stack([x / WIDTH, y / HEIGHT, np.full(x.shape, 0.75)])
    planes[:, (x // 12 + y // 12) % 2 == 0] *= 0.5
    ring = ((x - WIDTH // 2) ** 2 + (y - HEIGHT // 2) ** 2) // 200
    planes[:, (ring < 7) & (ring % 2 == 0)] = [[0.9], [0.6], [0.1]]
    return planes[None].astype(np.float32)


def run_example(module, picture, device):
    variables = {
        "GRAPHC_CACHE_DIR": str(BUILD / "test/cache"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
        "VK_LOADER_DEBUG": "layer",
    }
    done = subprocess.run(
        [BUILD / "bin/vulkan-frame", module, picture],
        capture_output=True,
        text=True,
        env=os.environ | variables | device.environment,
    )
    printed = done.stdout + done.stderr
    # The loader passes over a missing layer that only the environment asks for.
    assert re.search('Insert instance layer "?VK_LAYER_KHRONOS_validation', printed), printed
    assert not re.search("VUID-|SYNC-HAZARD|Validation Error", printed), printed
    return done


def test_picture(device, tmp_path):
    model, module, picture = (tmp_path / name for name in ("net.onnx", "net.gcm", "frame.png"))
    script = ROOT / "docs/examples/vulkan-frame/make_model.py"
    subprocess.run([sys.executable, script, model], check=True)
    ranges = ["--dim", "height=16..540", "--dim", "width=16..960"]
    targets = ["--target", "native", "--target", "portable"]
    graphc("compile", model, *ranges, *targets, "-o", module, device=device)
    done = run_example(module, picture, device)
    assert done.returncode == 0, done.stderr

    (sharp,) = onnxruntime.InferenceSession(model).run(None, {"image": draw()})
    want = 255 * sharp[0].transpose(1, 2, 0).clip(0, 1)
    got = np.asarray(Image.open(picture))
    assert got.shape == (2 * HEIGHT, 2 * WIDTH, 4)
    assert (got[:, :, 3] == 255).all()
    # Half a level for rounding to bytes, and a little for the order of the sums.
    np.testing.assert_allclose(got[:, :, :3], want, rtol=0, atol=0.51)


def test_a_network_that_gives_no_image_is_refused(portable, tmp_path):
    model = onnx_model(
        f"(float[1, 3, {HEIGHT}, {WIDTH}] x) => (float[1, ?] y) {{ y = Flatten(x) }}"
    )
    module, picture = tmp_path / "net.gcm", tmp_path / "frame.png"
    graphc("compile", save_model(model, tmp_path), "-o", module, device=portable)
    done = run_example(module, picture, portable)
    assert done.returncode == 1
    assert "output must be f32[1, 3, height, width]" in done.stderr
    assert not picture.exists()
