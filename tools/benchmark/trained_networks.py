"""ResNet-50 and GPT-2 in PyTorch, with the names that graphc-train-bench gives their layers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Settings = dict[str, Any]

FULL: dict[str, Settings] = {
    "resnet50": dict(width=64, layer1=3, layer2=4, layer3=6, layer4=3, classes=1000)
    | dict(batch=32, size=224, rate=0.02, weight_decay=1e-4),
    "gpt2": dict(width=768, layers=12, heads=12, classes=50257, positions=1024)
    | dict(batch=8, size=512, rate=1e-4, weight_decay=0.1),
}
# What `--tiny` changes.
TINY: dict[str, Settings] = {
    "resnet50": dict(width=8, layer1=2, layer2=1, layer3=0, layer4=0, classes=10, batch=4, size=32),
    "gpt2": dict(width=32, layers=1, heads=2, classes=101, batch=2, size=16, rate=3e-3),
}


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, width, 1, bias=False)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.conv3 = nn.Conv2d(width, 4 * width, 1, bias=False)
        self.bn1, self.bn2, self.bn3 = (nn.BatchNorm2d(n) for n in (width, width, 4 * width))
        # With ones here, the untrained network magnifies rounding until no two runs agree.
        nn.init.constant_(self.bn3.weight, 0.1)
        self.downsample = nn.Sequential()
        if inputs != 4 * width:
            self.downsample.append(nn.Conv2d(inputs, 4 * width, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(4 * width))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x)).relu_()
        y = self.bn2(self.conv2(y)).relu_()
        return self.bn3(self.conv3(y)).add_(self.downsample(x)).relu_()


class ResNet(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        channels = settings["width"]
        self.conv1 = nn.Conv2d(3, channels, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.blocks = []
        for stage in range(4):
            name, width, layer = f"layer{stage + 1}", settings["width"] << stage, nn.Sequential()
            for block in range(settings[name]):
                layer.append(Bottleneck(channels, width, 2 if stage and not block else 1))
                channels = 4 * width
            self.add_module(name, layer)
            self.blocks += list(layer)
        self.fc = nn.Linear(channels, settings["classes"])

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        for block in self.blocks:
            x = block(x)
        return self.fc(F.adaptive_avg_pool2d(x, 1).flatten(1))


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.ln_1, self.ln_2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.attn = nn.MultiheadAttention(width, heads)
        self.fc, self.proj = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        # The module's own forward would copy its operands to put the positions first.
        attn = self.attn
        parts = F.linear(self.ln_1(x), attn.in_proj_weight, attn.in_proj_bias).chunk(3, -1)
        q, k, v = (part.unflatten(-1, (attn.num_heads, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + attn.out_proj(mixed.transpose(1, 2).flatten(2))
        return x + self.proj(F.gelu(self.fc(self.ln_2(x)), approximate="tanh"))


class Gpt(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        width = settings["width"]
        self.wte = nn.Embedding(settings["classes"], width)
        self.wpe = nn.Embedding(settings["positions"], width)
        self.h = nn.Sequential(
            *(Block(width, settings["heads"]) for _ in range(settings["layers"]))
        )
        self.ln_f = nn.LayerNorm(width)
        for parameter in self.parameters():
            if parameter.ndim == 2:
                nn.init.normal_(parameter, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.wte(tokens) + self.wpe(torch.arange(tokens.shape[1], device=tokens.device))
        return F.linear(self.ln_f(self.h(x)), self.wte.weight)


def build(settings: Settings) -> tuple[nn.Module, Tensor, Tensor]:
    """The network, and a batch of inputs and labels."""
    torch.manual_seed(0)
    batch, size, classes = settings["batch"], settings["size"], settings["classes"]
    if settings["network"] == "resnet50":
        return ResNet(settings), torch.randn(batch, 3, size, size), torch.randint(classes, (batch,))
    tokens = torch.randint(classes, (batch, size + 1))
    return Gpt(settings), tokens[:, :-1].contiguous(), tokens[:, 1:].contiguous()
