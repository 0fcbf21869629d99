"""Exports a Hugging Face language model with its key-value cache, and tokenises a prompt.

python prepare.py distilbert/distilgpt2 "The quick brown fox" FOLDER
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.convert_slow_tokenizer import bytes_to_unicode


class Step(torch.nn.Module):
    """From new tokens and the cache to the last token's logits and the longer cache."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor, past: list[torch.Tensor]) -> list[torch.Tensor]:
        cache = transformers.DynamicCache(zip(past[::2], past[1::2], strict=True))
        logits = self.model(tokens, past_key_values=cache, logits_to_keep=1).logits
        return [logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))]


@torch.no_grad()
def export(model: Any, folder: Path) -> None:
    """Writes model.onnx, and empty.npy: one tensor of the cache, before the first token."""
    tokens = torch.zeros(1, 3, dtype=torch.int64)
    cache = model(torch.zeros(1, 5, dtype=torch.int64), use_cache=True).past_key_values
    past = [part for layer in cache.layers for part in (layer.keys, layer.values)]
    names = [f"{kind}{layer}" for layer in range(len(cache.layers)) for kind in ("key", "value")]
    torch.onnx.export(
        Step(model).eval(),
        (tokens, past),
        folder / "model.onnx",
        input_names=["tokens", *(f"past_{name}" for name in names)],
        output_names=["logits", *names],
        dynamic_shapes=[{1: "length"}, [{2: "past"}] * len(past)],
        verbose=False,
    )
    np.save(folder / "empty.npy", past[0][:, :, :0].numpy())


def tokenise(tokenizer: Any, prompt: str, folder: Path) -> None:
    """Writes prompt.npy, and pieces.npy: the bytes of each token of a byte-level vocabulary."""
    np.save(folder / "prompt.npy", np.array([tokenizer.encode(prompt)], np.int64))
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    pieces = np.array([bytes(byte_of[letter] for letter in token) for token in tokens])
    np.save(folder / "pieces.npy", pieces.view(np.uint8).reshape(len(pieces), -1))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Prepares a language model for `generate`.")
    parser.add_argument("model", help="a name on Hugging Face, or a folder")
    parser.add_argument("prompt")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args(arguments)
    options.folder.mkdir(parents=True, exist_ok=True)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    export(model, options.folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    tokenise(tokenizer, options.prompt, options.folder)


if __name__ == "__main__":
    main()
