"""Small networks with random weights, and their export by both of PyTorch's exporters."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
import transformers as hf
from harness import ROOT
from torch import nn

sys.path.append(str(ROOT / "docs/examples/generate"))
import prepare  # noqa: E402

EXPORTERS = ["dynamo", "torchscript"]
LAYERS, WIDTH, HEADS, VOCABULARY = 2, 64, 4, 99


class VisionBlock(nn.Module):
    """Spelled as timm's is: one projection gives the queries, keys and values."""

    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 96), nn.GELU(), nn.Linear(96, WIDTH)
        )

    def forward(self, x):
        batch, length, _ = x.shape
        heads = self.qkv(self.norm(x)).reshape(batch, length, 3, HEADS, WIDTH // HEADS)
        seen = nn.functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4).unbind())
        x = x + self.out(seen.transpose(1, 2).reshape(batch, length, WIDTH))
        return x + self.mlp(x)


class Vit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, 8, 8)
        self.token = nn.Parameter(torch.randn(1, 1, WIDTH))
        self.places = nn.Parameter(torch.randn(1, 17, WIDTH))
        self.blocks = nn.Sequential(*(VisionBlock() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, 10)

    def forward(self, image):
        x = self.patches(image).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1) + self.places
        return [self.head(self.blocks(x)[:, 0])]


class Bert(nn.Module):
    def __init__(self, **options):
        super().__init__()
        self.model = hf.BertModel(config(hf.BertConfig, intermediate_size=96, **options))

    def forward(self, tokens, mask):
        return [self.model(tokens, attention_mask=mask)[0]]


class Gpt2(nn.Module):
    """The blocks alone, since the older exporter cannot write the mask that GPT2Model makes."""

    def __init__(self, **options):
        super().__init__()
        self.model = hf.GPT2Model(config(hf.GPT2Config, use_cache=False, **options))

    def forward(self, tokens):
        x = self.model.wte(tokens) + self.model.wpe.weight[: tokens.shape[1]]
        for block in self.model.h:
            x = block(x)
        return [self.model.ln_f(x)]


class Cached(prepare.Step):
    def forward(self, tokens, *past):
        return super().forward(tokens, past)


def config(kind, **options):
    common = dict(
        vocab_size=VOCABULARY,
        hidden_size=WIDTH,
        num_hidden_layers=LAYERS,
        num_attention_heads=HEADS,
        max_position_embeddings=256,
        # The default would leave attention almost uniform, which hides faults.
        initializer_range=0.15,
        bos_token_id=None,
        eos_token_id=None,
    )
    return kind(**common | options)


def llama(**options):
    settings = config(hf.LlamaConfig, intermediate_size=96, num_key_value_heads=2, **options)
    return Cached(hf.LlamaForCausalLM(settings))


def tokens(batch, length):
    return torch.randint(VOCABULARY, (batch, length))


def padded(batch, length):
    """Each row is shorter than the one before."""
    return (torch.arange(length) < length - 2 * torch.arange(batch)[:, None]).long()


def cache(batch, heads, past, size):
    return torch.randn(batch, heads, past, size)


@dataclass
class Network:
    make: Callable
    # By name: a function that makes the input of a shape, and that shape, with names for extents.
    inputs: dict

    @torch.no_grad()
    def build(self, **options):
        """Norms start as identities and biases as zeros, which would hide faults."""
        torch.manual_seed(0)
        model = self.make(**options).eval()
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.2 * torch.randn_like(parameter)
        return model

    def feeds(self, **extents):
        torch.manual_seed(1)
        return {
            name: make(*(extents.get(extent, extent) for extent in shape))
            for name, (make, *shape) in self.inputs.items()
        }

    def export(self, model, exporter, path):
        feeds = self.feeds(batch=2, length=7, past=5)
        axes = {
            name: {axis: extent for axis, extent in enumerate(shape) if isinstance(extent, str)}
            for name, (_, *shape) in self.inputs.items()
        }
        if exporter == "dynamo":
            shapes = torch.export.ShapesCollection()
            for name, feed in feeds.items():
                shapes[feed] = axes[name]
            options = {"dynamic_shapes": shapes.dynamic_shapes(model, tuple(feeds.values()))}
        else:
            options = {"dynamo": False, "dynamic_axes": axes}
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model, tuple(feeds.values()), path, input_names=[*feeds], verbose=False, **options
            )


TOKENS = {"tokens": (tokens, "batch", "length")}
PAST = {f"past{i}": (cache, "batch", 2, "past", WIDTH // HEADS) for i in range(2 * LAYERS)}
NETWORKS = {
    "vit": Network(Vit, {"image": (torch.randn, "batch", 3, 32, 32)}),
    "bert": Network(Bert, TOKENS | {"mask": (padded, "batch", "length")}),
    "gpt2": Network(Gpt2, TOKENS),
    "llama": Network(llama, TOKENS | PAST),
}
