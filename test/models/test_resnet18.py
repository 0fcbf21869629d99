"""The pretrained ResNet-18 on a photograph, against onnxruntime. Run by `tools/test --models`."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from harness import assert_matches, graphc
from PIL import Image
from target_limits import TARGETS, check_model

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
EGYPTIAN_CAT = 285


@pytest.fixture(scope="module")
def folder(pretrained, once):
    script = Path(__file__).with_name("export_resnet18.py")
    return once(
        "resnet18", lambda at: subprocess.check_call([sys.executable, script, at]), pretrained
    )


@pytest.fixture(scope="module")
def expected(folder):
    bands = [band.convert("F") for band in Image.open(folder / "cat.png").split()]
    pixels = np.stack([band.resize((224, 224), Image.BILINEAR) for band in bands], -1) / 255
    image = ((pixels - MEAN) / STD).transpose(2, 0, 1)[None].astype(np.float32)
    return onnxruntime.InferenceSession(folder / "resnet18.onnx").run(None, {"image": image})[0]


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_photograph(folder, expected, precision, device, tmp_path):
    command = ["run", folder / "resnet18.onnx", "-i", f"image={folder}/cat.png"]
    command += ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
    command += ["--precision", precision]
    graphc(*command, "-o", tmp_path / "out.npz", device=device)
    assert_matches(np.load(tmp_path / "out.npz")["logits"], expected, precision)

    top_five = [int(index) for index in re.findall(r"(\d+) \(", graphc(*command, device=device))]
    assert top_five == list(np.argsort(-expected[0])[:5])
    assert top_five[0] == EGYPTIAN_CAT


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_stays_inside_the_limits_of_modelled_gpus(folder, precision, tmp_path):
    flags = ["--precision", precision, "--dim", "batch=1..32"]
    check_model(folder / "resnet18.onnx", tmp_path, *flags, targets=TARGETS.values())
