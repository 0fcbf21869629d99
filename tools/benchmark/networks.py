"""The benchmark's networks, with seeded random weights."""

from collections.abc import Callable
from dataclasses import dataclass

import timm
import torch
import torchvision
import transformers
from torch import Tensor, nn
from unet import make_unet


class Transformer(nn.Module):
    """Embeddings and layers without an attention mask, whose construction slows PyTorch."""

    def __init__(self, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        if causal:
            self.model = transformers.GPT2Model(transformers.GPT2Config(use_cache=False))
        else:
            self.model = transformers.BertModel(transformers.BertConfig())

    def forward(self, tokens: Tensor) -> Tensor:
        model = self.model
        if not self.causal:
            return model.encoder(model.embeddings(tokens)).last_hidden_state
        hidden = model.wte(tokens) + model.wpe.weight[: tokens.size(1)]
        for layer in model.h:
            result = layer(hidden)
            hidden = result if torch.is_tensor(result) else result[0]
        return model.ln_f(hidden)


@dataclass(frozen=True)
class Network:
    title: str
    construct: Callable[[], nn.Module]
    # The shape of one image, or the length of one sequence of tokens.
    item: tuple[int, ...]
    batch: int

    def make_input(self, batch: int) -> Tensor:
        shape = (batch, *self.item)
        return torch.randn(shape) if len(self.item) > 1 else torch.randint(1000, 30000, shape)

    def build(self) -> nn.Module:
        """Fresh networks have zero biases and identity norms, which would hide faults."""
        torch.manual_seed(1)
        model = self.construct().eval().requires_grad_(False)
        for name, value in model.named_parameters():
            if "layer_scale" in name:
                value.fill_(0.4)
            elif value.dim() == 1:
                value += 0.1 * torch.randn_like(value)
        for name, norm in model.named_modules():
            if isinstance(norm, nn.BatchNorm2d):
                # Random layers amplify rounding unless branches are weak and most units active.
                ends_branch = name.endswith("bn3")
                norm.weight *= 0.2 if ends_branch else 0.7
                norm.bias += 0 if ends_branch else 0.7
                norm.train().momentum = None
        model(self.make_input(4))
        return model.eval()


IMAGE = (3, 224, 224)
NETWORKS = {
    "resnet50": Network("ResNet-50", torchvision.models.resnet50, IMAGE, 32),
    "mobilenet": Network("MobileNetV3-Large", torchvision.models.mobilenet_v3_large, IMAGE, 32),
    "convnext": Network("ConvNeXt-Tiny", torchvision.models.convnext_tiny, IMAGE, 32),
    "unet": Network("U-Net 256²", lambda: make_unet(32), (3, 256, 256), 8),
    "vit": Network("ViT-B/16", lambda: timm.create_model("vit_base_patch16_224"), IMAGE, 32),
    "bert": Network("BERT-base, 128 tokens", lambda: Transformer(causal=False), (128,), 32),
    "gpt2": Network("GPT-2, 512 tokens", lambda: Transformer(causal=True), (512,), 8),
}
