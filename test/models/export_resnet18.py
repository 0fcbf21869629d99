"""Writes the pretrained timm/resnet18.a1_in1k as resnet18.onnx, and a photograph, into a folder."""

import sys
from pathlib import Path

import skimage.data
import timm
import torch
from PIL import Image

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
torch.onnx.export(
    timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval(),
    (torch.zeros(2, 3, 224, 224),),
    folder / "resnet18.onnx",
    input_names=["image"],
    output_names=["logits"],
    dynamic_shapes=[{0: torch.export.Dim("batch")}],
    external_data=False,
    verbose=False,
)
# Written last, so that it marks a finished export.
Image.fromarray(skimage.data.chelsea()).save(folder / "cat.png")
