"""Writes the pretrained timm/resnet18.a1_in1k as resnet18.onnx, and a photograph, into a folder."""

import re
import sys
from pathlib import Path

import safetensors.torch
import skimage.data
import torch
import transformers
from huggingface_hub import hf_hub_download
from PIL import Image

# timm needs torchvision, so its weights go into the same network of transformers, by these names.
RENAMES = {
    r"^conv1": "resnet.embedder.embedder.convolution",
    r"^bn1": "resnet.embedder.embedder.normalization",
    r"^layer(\d)": lambda match: f"resnet.encoder.stages.{int(match[1]) - 1}.layers",
    r"conv(\d)": lambda match: f"layer.{int(match[1]) - 1}.convolution",
    r"bn(\d)": lambda match: f"layer.{int(match[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
    r"^fc": "classifier.1",
}

weights = safetensors.torch.load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
for pattern, replacement in RENAMES.items():
    weights = {re.sub(pattern, replacement, name): value for name, value in weights.items()}
network = transformers.ResNetForImageClassification(
    transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
)
network.load_state_dict(weights)

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
torch.onnx.export(
    network.eval(),
    (torch.zeros(2, 3, 224, 224),),
    folder / "resnet18.onnx",
    input_names=["image"],
    output_names=["logits"],
    dynamic_shapes=[{0: torch.export.Dim("batch")}],
    external_data=False,
    verbose=False,
)
Image.fromarray(skimage.data.chelsea()).save(folder / "cat.png")
